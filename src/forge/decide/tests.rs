//! What must hold of a step, whatever the situation.

use std::collections::HashSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;
use crate::github::report;
use crate::model::ids::{LandingId, TaskId, Token};
use crate::model::pull::{Answer, CatchUp, Remark};

/// Turns bytes into choices, mostly the first, so that the steps behind many conditions are reached too.
struct Dice(std::vec::IntoIter<u8>);

impl Dice {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        let roll = usize::from(self.0.next().unwrap());
        options[if roll < 200 { 0 } else { roll % options.len() }].clone()
    }

    fn rarely(&mut self) -> bool {
        self.pick(&[false, true])
    }

    fn often(&mut self) -> bool {
        self.0.next().unwrap().is_multiple_of(2)
    }

    fn commit(&mut self) -> CommitId {
        CommitId::new(self.pick(&["a", "b", "c"]))
    }

    fn branch(&mut self) -> Branch {
        Branch::new(self.pick(&["trunk", "parent"]))
    }
}

fn report(dice: &mut Dice) -> Report {
    use CheckResult::{Green, Pending, Red, Stalled};
    let mut checks = Vec::new();
    for id in dice.pick(&[&["x", "y"][..], &[]]) {
        let (id, result, job) = (id.to_string(), dice.pick(&[Green, Red, Red, Pending, Stalled]), dice.often());
        let job = job.then_some(report::Job { id: 1, run: 1 });
        checks.push(Check { name: id.clone(), id, result, url: None, summary: None, job });
    }
    let (url, body, thread) = (String::new(), String::new(), Some("thread".to_owned()));
    let comment = Comment { id: "said".into(), url, author: None, body, is_answer: dice.rarely(), thread, place: None };
    Report {
        id: String::new(),
        state: dice.pick(&[State::Open, State::Merged, State::Closed]),
        is_draft: dice.rarely(),
        branch: Branch::new("own"),
        head: dice.commit(),
        base: dice.branch(),
        merge_commit: Some(CommitId::new("merge")),
        mergeable: dice.pick(&[Mergeable::Mergeable, Mergeable::Conflicting, Mergeable::Unknown]),
        is_behind: dice.rarely(),
        needs_review: dice.rarely(),
        changes_requested: dice.rarely(),
        approvals: dice.pick(&[1, 0]),
        has_queue: dice.often(),
        is_queued: dice.rarely(),
        checks,
        comments: Vec::from_iter(dice.rarely().then_some(comment)),
    }
}

fn situation(mut dice: Dice) -> (Situation, Moment) {
    let report = Some(report(&mut dice)).filter(|_| !dice.rarely());
    let answer = dice.often().then(|| Answer { token: Token::new("t"), text: String::new(), resolves: true });
    let remark = Remark { comment: "said".into(), url: String::new(), thread: None, answer };
    let [tip, onto, anchor, next_anchor] = [(); 4].map(|()| dice.commit());
    let pull = Pull {
        number: report.as_ref().map(|_| 1),
        pushed: Some(dice.commit()),
        replaced: dice.often().then(|| dice.commit()),
        may_replace: dice.rarely(),
        catch_up: dice.rarely().then_some(CatchUp {
            landing: LandingId(1),
            tip,
            onto,
            anchor,
            next_anchor,
            result: None,
        }),
        seen: ["x", "y", "said"].into_iter().filter(|_| dice.often()).map(String::from).collect(),
        remarks: Vec::from_iter(dice.rarely().then_some(remark)),
        fixes: dice.pick(&[0, 1, 3]),
        rerun: dice.often().then(|| dice.commit()),
        enqueued: dice.rarely().then(|| dice.commit()),
        approved: dice.often().then(|| dice.commit()),
        held: dice.rarely().then(String::new),
        ..Pull::new(TaskId(1), Moment(0))
    };
    let relation = dice.pick(&[Relation::OnTop, Relation::Behind, Relation::Adrift, Relation::Contained]);
    let [is_unsound, is_needed] = [(); 2].map(|()| dice.rarely());
    let base = Base { branch: dice.branch(), tip: CommitId::new("base"), relation, is_unsound, is_needed };
    let work = Finished {
        tip: dice.commit(),
        holds_kept: !dice.rarely(),
        is_merged: dice.often(),
        changes_settings: dice.rarely(),
        base: if dice.rarely() { Err(String::new()) } else { Ok(base) },
    };
    let situation = Situation {
        pull,
        terms: Terms { auto: dice.often(), reviews: dice.pick(&[1, 2]), adopt: dice.rarely().then_some(1) },
        target: Branch::new("trunk"),
        report,
        remote: (!dice.rarely()).then(|| dice.commit()),
        work: Some(work).filter(|_| !dice.rarely()),
        is_catching_up: dice.rarely(),
    };
    (situation, Moment(0) + Duration::from_secs(dice.pick(&[1000, 1])))
}

fn check(situation: &Situation, step: &Step, is_settled: bool) -> bool {
    let Situation { pull, terms, report, remote, target, .. } = situation;
    let Some(work) = &situation.work else { return matches!(step, Step::Rest(_) | Step::End(_)) };
    let is_pushed = remote.as_ref() == Some(&work.tip);
    let is_green = |report: &Report| {
        let has_had_time = is_settled || !report.checks.is_empty();
        report.head == work.tip && has_had_time && report.checks.iter().all(|check| check.result == CheckResult::Green)
    };
    let of_report = |holds: &dyn Fn(&Report) -> bool| report.as_ref().is_some_and(holds);
    match step {
        Step::Push(tip) => *tip == work.tip && (remote.is_none() || (*remote == pull.pushed && work.holds_kept)),
        Step::Notice { follows: true, .. } => pull.pushed.as_ref() == Some(&work.tip),
        Step::Open(_) => pull.number.is_none() && is_pushed,
        Step::Answer(place) => is_pushed && pull.remarks[*place].answer.is_some(),
        Step::Deliver(comments) => comments.iter().all(|it| !it.is_answer && !pull.seen.contains(&it.id)),
        Step::Fix(checks) => {
            pull.fixes < 3 && checks.iter().all(|it| it.result == CheckResult::Red && !pull.seen.contains(&it.id))
        }
        Step::MarkReady => of_report(&is_green),
        Step::Merge(head) | Step::Enqueue(head) => {
            let is_wanted =
                pull.approved.as_ref() == Some(head) || (terms.auto && is_settled && !work.changes_settings);
            let is_reviewed = |it: &Report| it.approvals >= terms.reviews && !it.needs_review && !it.changes_requested;
            let is_ready = |it: &Report| it.base == *target && !it.is_draft && it.mergeable == Mergeable::Mergeable;
            *head == work.tip && is_wanted && of_report(&|it| is_green(it) && is_reviewed(it) && is_ready(it))
        }
        Step::Land(_) => {
            work.base.as_ref().is_ok_and(|base| base.branch == *target && base.relation == Relation::Contained)
                || of_report(&|report| {
                    let missed_the_push = !work.is_merged && pull.replaced.as_ref() == Some(&report.head);
                    report.state == State::Merged && report.base == *target && !missed_the_push
                })
        }
        Step::Renew => of_report(&|report| report.state == State::Merged),
        Step::Replace => pull.may_replace && of_report(&|report| report.state == State::Closed),
        Step::End(_) => of_report(&|report| report.state != State::Open),
        _ => true,
    }
}

#[test]
fn no_step_overwrites_repeats_or_merges_what_it_should_not_and_every_step_is_reached() {
    const KINDS_OF_STEP: usize = 20;
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() });
    let (config, mut reached) = (PullConfig::default(), HashSet::new());
    let rolls = prop::collection::vec(any::<u8>(), 72);
    for _ in 0..20_000 {
        let (situation, now) = situation(Dice(rolls.new_tree(&mut runner).unwrap().current().into_iter()));
        let step = decide(&situation, &config, now);
        assert!(check(&situation, &step, now.since(Moment(0)) >= config.settle.0), "{step:?} in {situation:#?}");
        reached.insert(std::mem::discriminant(&step));
    }
    assert_eq!(reached.len(), KINDS_OF_STEP);
}

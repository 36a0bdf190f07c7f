//! The next step for one pull request, as a pure function of its record, of what GitHub and git report, and of the time.

use crate::github::report::{Check, CheckResult, Comment, Mergeable, Report, State};
use crate::model::ids::{Branch, CommitId};
use crate::model::pull::{Pull, PullConfig, Standing, Terms};
use crate::model::text::{count, list};
use crate::model::time::Moment;

#[derive(Clone, Debug)]
pub struct Situation {
    pub pull: Pull,
    pub terms: Terms,
    pub target: Branch,
    /// `None` until it has been opened.
    pub report: Option<Report>,
    /// Where its branch is on the remote.
    pub remote: Option<CommitId>,
    /// `None` while the agent has no checked work.
    pub work: Option<Finished>,
    /// The merge queue has the work.
    pub is_catching_up: bool,
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub tip: CommitId,
    /// It holds all that other people have pushed.
    pub holds_kept: bool,
    /// The head that was merged holds it.
    pub is_merged: bool,
    pub changes_settings: bool,
    /// What it is to be based on, or what it waits for.
    pub base: Result<Base, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    pub branch: Branch,
    pub tip: CommitId,
    pub relation: Relation,
    /// It is another pull request's, which is red or being changed.
    pub is_unsound: bool,
    /// It has gained a dependency of the work that is stacked on this pull request.
    pub is_needed: bool,
}

/// How the work stands to its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    OnTop,
    /// The base has gained commits.
    Behind,
    /// The base lacks the commit that the work was built on, as after a squash.
    Adrift,
    Contained,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Rest(Standing),
    /// Rests, and stops polling.
    End(Standing),
    Land(Option<CommitId>),
    /// The pull request is merged and the work is not in the target, so it needs another.
    Renew,
    /// Lets go of a closed pull request, so that another is opened.
    Replace,
    /// Records that the remote branch has moved. With `follows`, the agent's branch moves there too.
    Notice {
        head: CommitId,
        is_foreign: bool,
        follows: bool,
    },
    TakeIn(CommitId),
    CatchUp(CommitId),
    FinishCatchUp,
    Retarget(Branch),
    Push(CommitId),
    Open(Branch),
    /// Posts the answer to the remark at this place.
    Answer(usize),
    Deliver(Vec<Comment>),
    Fix(Vec<Check>),
    Rerun(Vec<u64>),
    ResetFixes,
    MarkReady,
    Merge(CommitId),
    Enqueue(CommitId),
}

fn moving(why: impl Into<String>) -> Step {
    Step::Rest(Standing::Moving(why.into()))
}

fn waiting(why: impl Into<String>) -> Step {
    Step::Rest(Standing::Waiting(why.into()))
}

fn blocked(why: impl Into<String>) -> Step {
    Step::Rest(Standing::Blocked(why.into()))
}

pub fn decide(situation: &Situation, config: &PullConfig, now: Moment) -> Step {
    let Situation { pull, report, work, .. } = situation;
    let ended = report.as_ref().filter(|report| report.state != State::Open);
    let Some(work) = work else {
        return if ended.is_some() { Step::End(Standing::Away) } else { Step::Rest(Standing::Away) };
    };
    if let Some(report) = ended {
        return after_the_end(situation, work, report);
    }
    if situation.is_catching_up {
        return Step::Rest(Standing::Away);
    }
    if let Some(why) = &pull.held {
        return blocked(why);
    }
    if pull.catch_up.is_some() {
        return Step::FinishCatchUp;
    }
    if report.as_ref().is_some_and(|report| report.is_queued) {
        return moving("is in GitHub's merge queue");
    }
    if let Some(step) = take_in(situation, work) {
        return step;
    }
    let base = match &work.base {
        Ok(base) => base,
        Err(why) => return waiting(why),
    };
    if let Some(step) = publish(situation, work, base) {
        return step;
    }
    let Some(report) = report else { return Step::Open(base.branch.clone()) };
    if report.head != work.tip {
        return moving("waits for GitHub to see the push");
    }
    let is_settled = is_settled(pull, config, now);
    comments(pull, report)
        .or_else(|| checks(pull, report, base, config, is_settled))
        .unwrap_or_else(|| merge(situation, work, report, base, is_settled))
}

fn is_settled(pull: &Pull, config: &PullConfig, now: Moment) -> bool {
    now.since(pull.changed_at) >= config.settle.0
}

/// The head of the pull request, if other work may be stacked on it.
pub fn green_head(Situation { pull, report, .. }: &Situation, config: &PullConfig, now: Moment) -> Option<CommitId> {
    let report = report.as_ref().filter(|it| it.state == State::Open && it.mergeable == Mergeable::Mergeable)?;
    let has_had_time = !report.checks.is_empty() || is_settled(pull, config, now);
    (has_had_time && report.checks.iter().all(|check| check.result == CheckResult::Green)).then(|| report.head.clone())
}

fn after_the_end(situation: &Situation, work: &Finished, report: &Report) -> Step {
    let (task, target) = (situation.pull.task, &situation.target);
    if report.state == State::Closed && situation.pull.may_replace {
        return Step::Replace;
    }
    if report.state == State::Closed {
        let again = if situation.terms.adopt.is_some() { "once it is reopened" } else { "with it, or with a new one" };
        let why =
            format!("was closed without merging; `sw pr retry {task}` goes on {again}, and `sw drop {task}` gives up");
        return Step::End(Standing::Blocked(why));
    }
    if report.base != *target {
        let is_free = work.base.as_ref().is_ok_and(|base| base.branch == *target);
        return if is_free {
            Step::Renew
        } else {
            waiting(format!("was merged into {}, and lands with that", report.base))
        };
    }
    // A person may have rewritten the branch before merging it. But a push can also come just after the merge.
    let Pull { pushed, replaced, .. } = &situation.pull;
    if work.is_merged || (pushed.as_ref() == Some(&work.tip) && replaced.as_ref() != Some(&report.head)) {
        Step::Land(report.merge_commit.clone())
    } else {
        Step::Renew
    }
}

/// What other people have pushed comes before anything else.
fn take_in(Situation { pull, terms, remote, .. }: &Situation, work: &Finished) -> Option<Step> {
    let Some(head) = remote.clone() else {
        return pull.number.map(|_| waiting("has lost its branch on the remote"));
    };
    if pull.pushed.as_ref() != Some(&head) {
        let follows = pull.pushed.as_ref() == Some(&work.tip);
        let is_adopted_head = terms.adopt.is_some() && pull.pushed.is_none();
        return Some(Step::Notice { is_foreign: head != work.tip || is_adopted_head, follows, head });
    }
    (!work.holds_kept).then_some(Step::TakeIn(head))
}

/// Brings the remote branch to the work, on the right base.
fn publish(situation: &Situation, work: &Finished, base: &Base) -> Option<Step> {
    let (report, is_stacked) = (situation.report.as_ref(), base.branch != situation.target);
    if report.is_some_and(|report| report.base != base.branch) {
        return Some(Step::Retarget(base.branch.clone()));
    }
    let conflicts = report.is_some_and(|report| report.head == work.tip && report.mergeable == Mergeable::Conflicting);
    match base.relation {
        Relation::Contained if is_stacked => Some(waiting(format!("has nothing that {} lacks", base.branch))),
        Relation::Contained => Some(Step::Land(None)),
        Relation::Adrift => Some(Step::CatchUp(base.tip.clone())),
        Relation::Behind if is_stacked || conflicts || base.is_needed => Some(Step::CatchUp(base.tip.clone())),
        _ => (situation.remote.as_ref() != Some(&work.tip)).then(|| Step::Push(work.tip.clone())),
    }
}

fn comments(pull: &Pull, report: &Report) -> Option<Step> {
    if let Some(place) = pull.remarks.iter().position(|remark| remark.answer.is_some()) {
        return Some(Step::Answer(place));
    }
    let is_new = |comment: &&Comment| !comment.is_answer && !pull.seen.contains(&comment.id);
    let new: Vec<Comment> = report.comments.iter().filter(is_new).cloned().collect();
    (!new.is_empty()).then_some(Step::Deliver(new))
}

/// `None` if they are green, or if there are none.
fn checks(pull: &Pull, report: &Report, base: &Base, config: &PullConfig, is_settled: bool) -> Option<Step> {
    let with = |result| report.checks.iter().filter(move |check| check.result == result);
    let names = |result| list(&with(result).map(|check| &check.name).collect::<Vec<_>>());
    let is_pending = with(CheckResult::Pending).next().is_some();
    if with(CheckResult::Red).next().is_some() {
        let (task, red) = (pull.task, names(CheckResult::Red));
        let new: Vec<Check> = with(CheckResult::Red).filter(|check| !pull.seen.contains(&check.id)).cloned().collect();
        let mut runs: Vec<u64> = with(CheckResult::Red).filter_map(|check| Some(check.job?.run)).collect();
        runs.sort_unstable();
        runs.dedup();
        let was_rerun = pull.rerun.as_ref() == Some(&report.head);
        return Some(if base.is_unsound {
            waiting(format!("is red ({red}), and waits for {} to be mended first", base.branch))
        } else if !new.is_empty() && pull.fixes >= config.fixes.get() {
            let tries = count(pull.fixes as usize, "attempt");
            blocked(format!(
                "is still red after {tries}: {red}; advise with `sw nudge {task} TEXT`, or `sw pr retry {task}`"
            ))
        } else if !new.is_empty() {
            Step::Fix(new)
        } else if is_pending || (was_rerun && !is_settled) {
            moving("waits for its checks")
        } else if !runs.is_empty() && !was_rerun {
            Step::Rerun(runs)
        } else {
            blocked(format!("is red, and its agent changed nothing: {red}; run that again, or `sw nudge {task} TEXT`"))
        });
    }
    if is_pending || (report.checks.is_empty() && !is_settled) {
        Some(moving("waits for its checks"))
    } else if with(CheckResult::Stalled).next().is_some() {
        let why = format!("has checks that did not finish: {}; run them on GitHub", names(CheckResult::Stalled));
        Some(if is_settled { blocked(why) } else { moving("waits for its checks") })
    } else {
        // Slower checks may not have appeared yet, and would then be sent back without end.
        (pull.fixes > 0 && is_settled).then_some(Step::ResetFixes)
    }
}

fn merge(situation: &Situation, work: &Finished, report: &Report, base: &Base, is_settled: bool) -> Step {
    let Situation { pull, terms, target, .. } = situation;
    let (task, is_approved) = (pull.task, pull.approved.as_ref() == Some(&work.tip));
    let was_delivered = |comment: &Comment| pull.remarks.iter().any(|remark| remark.comment == comment.id);
    let has_open_thread = report.comments.iter().any(|comment| comment.thread.is_some() && was_delivered(comment));
    if report.mergeable != Mergeable::Mergeable {
        moving("waits for GitHub to look for conflicts")
    } else if report.is_draft && (terms.adopt.is_none() || is_approved) {
        Step::MarkReady
    } else if report.is_draft {
        waiting("is a draft")
    } else if base.branch != *target {
        waiting(format!("is green, and waits for {} to merge", base.branch))
    } else if report.changes_requested {
        waiting("is green, and a reviewer has asked for changes")
    } else if report.needs_review || report.approvals < terms.reviews {
        let needed = terms.reviews.max(report.approvals + 1);
        waiting(format!("is green, and waits for review ({} of {needed} approvals)", report.approvals))
    } else if !is_approved && terms.auto && work.changes_settings {
        blocked(format!("changes sw's own settings in .sw/; read it, then approve with `sw merge {task}`"))
    } else if !is_approved && !terms.auto {
        waiting(format!("is ready: merge it on GitHub, or with `sw merge {task}`"))
    } else if !is_approved && has_open_thread {
        waiting(format!("has an open review thread; resolve that, or `sw merge {task}`"))
    } else if report.is_behind && base.relation == Relation::Behind {
        Step::CatchUp(base.tip.clone())
    } else if !is_approved && !is_settled {
        moving("is green, and merges after a quiet spell")
    } else if !report.has_queue {
        Step::Merge(work.tip.clone())
    } else if pull.enqueued.as_ref() != Some(&work.tip) {
        Step::Enqueue(work.tip.clone())
    } else if is_settled {
        blocked(format!("was taken out of GitHub's merge queue; see why there, then `sw pr retry {task}`"))
    } else {
        moving("is in GitHub's merge queue")
    }
}

#[cfg(test)]
mod tests;

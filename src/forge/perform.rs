//! Carries out a step. Each can be done again after a crash at any point.

use anyhow::{Context, Result};
use serde_json::json;

use super::Round;
use super::catch_up::{Onto, remove_stage};
use super::decide::{Situation, Step, green_head};
use super::observe::{author_of, checked_work};
use crate::github::report::{Report, marker};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::ids::{Branch, CommitId, Token};
use crate::model::landing::{LandingState, Request, Tier};
use crate::model::pull::{Pull, Standing};
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::sys::environment::redact;

/// GitHub takes 65,536 characters in a description or a comment.
pub const TEXT_LIMIT: usize = 60_000;

impl Round<'_> {
    pub(super) fn perform(&self, situation: &Situation, agent: &Agent, step: Step) -> Result<()> {
        let pull = &situation.pull;
        let report = || situation.report.as_ref().context("the pull request is not open");
        let touch = |pull: &mut Pull| pull.changed_at = Moment::now();
        match step {
            Step::Rest(standing) => self.rest(situation, |pull| (pull.standing, pull.failures) = (standing, 0)),
            Step::End(standing) => self.rest(situation, |pull| (pull.standing, pull.has_ended) = (standing, true)),
            Step::Land(commit) => self.land(pull, agent, commit),
            Step::Renew => self.renew(agent, report()?),
            Step::Replace => self.note(agent, None, |pull| {
                (pull.number, pull.url, pull.token) = (None, None, Token::random());
            }),
            Step::Notice { head, is_foreign, follows } => {
                if follows {
                    let base = situation.work.as_ref().and_then(|work| work.base.as_ref().ok());
                    let anchor = self.anchor(agent, &head, base.map_or(&head, |base| &base.tip))?;
                    self.move_work(agent, &head, &anchor)?;
                }
                let news = is_foreign.then(|| format!("somebody else pushed {}, which will be kept", head.short()));
                self.note(agent, news, |pull| {
                    pull.kept = is_foreign.then(|| head.clone()).or(pull.kept.take());
                    pull.pushed = Some(head);
                    touch(pull);
                })
            }
            Step::TakeIn(head) => self.start_catch_up(agent, &head, Onto::Remote),
            Step::CatchUp(base) => self.start_catch_up(agent, &base, Onto::Base),
            Step::FinishCatchUp => self.finish_catch_up(pull, agent),
            Step::Retarget(base) => {
                self.github.change("updatePullRequest", json!({"pullRequestId": report()?.id, "baseRefName": base}))?;
                self.note(agent, Some(format!("retargeted to {base}")), touch)
            }
            Step::Push(tip) => self.push(situation, agent, tip),
            Step::Open(base) => self.open(pull, agent, &base),
            Step::Answer(place) => self.answer(pull, agent, report()?, place),
            Step::Deliver(comments) => self.deliver(agent, &comments),
            Step::Fix(checks) => self.send_checks(pull, agent, &checks),
            Step::Rerun(runs) => {
                runs.into_iter().try_for_each(|run| self.github.rerun(run))?;
                let head = report()?.head.clone();
                self.note(agent, Some("its agent changed nothing, so the failed jobs run again".to_owned()), |pull| {
                    pull.rerun = Some(head);
                    touch(pull);
                })
            }
            Step::ResetFixes => self.note(agent, None, |pull| pull.fixes = 0),
            Step::MarkReady => {
                self.github.change("markPullRequestReadyForReview", json!({"pullRequestId": report()?.id}))?;
                self.note(agent, Some("ready for review".to_owned()), touch)
            }
            Step::Merge(head) => {
                self.github.merge(&report()?.id, &head)?;
                self.note(agent, None, touch)
            }
            Step::Enqueue(head) => {
                self.github
                    .change("enqueuePullRequest", json!({"pullRequestId": report()?.id, "expectedHeadOid": head}))?;
                self.note(agent, Some("added to GitHub's merge queue".to_owned()), |pull| {
                    pull.enqueued = Some(head);
                    touch(pull);
                })
            }
        }
    }

    fn rest(&self, situation: &Situation, change: impl FnOnce(&mut Pull)) -> Result<()> {
        super::record::rest(&self.project.store, &situation.pull, |pull| {
            (pull.green, pull.may_replace) = (green_head(situation, &self.config.pr, Moment::now()), false);
            change(pull);
        })
    }

    fn push(&self, situation: &Situation, agent: &Agent, tip: CommitId) -> Result<()> {
        let pull = &situation.pull;
        let branch = match situation.report.as_ref().map(|report| &report.branch).or(pull.branch.as_ref()) {
            Some(branch) => branch.clone(),
            None => self.choose_branch(pull, agent)?,
        };
        if !self.remote.push(&branch, situation.remote.as_ref(), &tip)? {
            return self.note(agent, None, |_| {});
        }
        self.note(agent, Some(format!("pushed {} to {branch}", tip.short())), |pull| {
            (pull.replaced, pull.pushed, pull.changed_at) = (situation.remote.clone(), Some(tip), Moment::now());
        })
    }

    /// Two people's swarms give their agents the same names.
    fn choose_branch(&self, pull: &Pull, agent: &Agent) -> Result<Branch> {
        let own = agent.branch();
        let is_taken = self.remote.fetch([&own])?.contains_key(&own);
        let branch = if is_taken { Branch::new(format!("{own}-{}", &pull.token.as_str()[..6])) } else { own };
        self.note(agent, None, |pull| pull.branch = Some(branch.clone())).map(|()| branch)
    }

    fn open(&self, pull: &Pull, agent: &Agent, base: &Branch) -> Result<()> {
        let branch = pull.branch.as_ref().context("nothing has been pushed")?;
        let asked = self.project.store.task_body(agent.task)?;
        let asked = (!asked.trim().is_empty()).then(|| format!("## Task\n\n{asked}"));
        let body = Vec::from_iter(author_of(&self.project.store, agent)?.progress.summary.into_iter().chain(asked))
            .join("\n\n");
        let body: String = redact(&body).chars().take(TEXT_LIMIT).collect();
        let opened = self.github.find_or_open(branch, base, &redact(&agent.title), &body, &marker(&pull.token))?;
        self.note(agent, Some(format!("opened as {}", opened.url)), |pull| {
            (pull.number, pull.url, pull.changed_at) = (Some(opened.number), Some(opened.url), Moment::now());
        })
    }

    /// It is entered as a landing, like one of the queue's.
    fn land(&self, pull: &Pull, agent: &Agent, commit: Option<CommitId>) -> Result<()> {
        let request = Request::for_agent(agent, true).context("the task has no checked work")?;
        let has_changes = format!("{}/{} has these changes", self.config.pr.remote, request.target);
        let why = match (&commit, &pull.url) {
            (Some(_), Some(url)) => format!("merged as {url}"),
            (None, Some(url)) => format!("{has_changes}; close {url} if it is still open"),
            (_, None) => has_changes,
        };
        remove_stage(self.project, agent)?;
        self.project.store.write(|tx| {
            if checked_work(&tx.agent(agent.task)?).is_none_or(|work| work.tip != request.tip) {
                return Ok(());
            }
            let mut landing = tx.landing(tx.add_landing(&request)?)?;
            (landing.commit, landing.tier) = (commit, Some(Tier::Clean));
            landing.enter(LandingState::Landed, Some(why.clone()));
            tx.save_landing(&landing)?;
            tx.update(agent.task, |agent| agent.enter(TaskState::Landed, Some(why)))?;
            tx.forget_pull(agent.task)?;
            tx.stir_pulls()
        })
    }

    fn renew(&self, agent: &Agent, report: &Report) -> Result<()> {
        let tip = &checked_work(agent).context("the task has no checked work")?.tip;
        let is_continued = report.base == agent.orders.target && self.project.git().holds(tip, &report.head)?;
        self.record(agent, |tx, pull| {
            let news =
                format!("{}: merged; any work that {} still lacks gets another", pull.label(), agent.orders.target);
            tx.log(Some(agent.task), EventKind::Merge, &news)?;
            *pull = Pull { standing: Standing::Away, ..Pull::new(agent.task, Moment::now()) };
            let updated = tx.update(agent.task, |agent| {
                agent.progress.base = is_continued.then(|| report.head.clone()).or(agent.progress.base.take());
                agent.orders.pull.iter_mut().for_each(|terms| terms.adopt = None);
            });
            updated.map(drop)
        })
    }
}

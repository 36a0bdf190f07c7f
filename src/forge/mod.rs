//! Landing by pull request.
//!
//! A round `poll`s GitHub once for all open pull requests. For each it then `observe`s, `decide`s on one step and
//! `perform`s it. `requests` holds what people and agents ask for, which only writes the store.

pub mod adopt;
mod catch_up;
mod comments;
mod decide;
mod observe;
mod parents;
mod perform;
mod poll;
mod record;
mod red_checks;
pub mod requests;
pub mod start;

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;

use self::record::During;
use crate::github::GitHub;
use crate::github::remote::Remote;
use crate::model::agent::Agent;
use crate::model::config::{Checkout, Config};
use crate::model::event::EventKind;
use crate::model::pull::{Pull, PullConfig, Standing};
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::project::{Project, config};
use crate::store::Store;
use crate::sys::gh::Trouble;
use crate::sys::latch::Latch;

/// GitHub asks for a second between requests that change something.
const BREATH: Duration = Duration::from_secs(1);

/// Runs until `calls` is closed. A call means that the store has changed. With nothing open there is no timer.
pub fn serve(project: &Project, latch: &Latch, calls: &Receiver<()>) -> Result<()> {
    let mut pace = Pace { earliest: Moment(0), latest: Moment(0) };
    while !latch.is_set() {
        let open = open_pulls(project)?;
        let is_due = open.values().flatten().any(|(pull, _)| pull.due > 0);
        let mut next = is_due.then_some(pace.earliest);
        for (pull, agent) in open.values().flatten() {
            next = next.or(needs_polling(&project.store, pull, agent)?.then_some(pace.latest));
        }
        let called = match next.map(|next| next.since(Moment::now())) {
            Some(Duration::ZERO) => {
                let paces: Result<Vec<Pace>> =
                    open.iter().map(|(checkout, pulls)| round(project, latch, checkout, pulls)).collect();
                pace = paces?.into_iter().reduce(Pace::with).unwrap_or(pace);
                continue;
            }
            Some(left) => calls.recv_timeout(left),
            None => calls.recv().map_err(RecvTimeoutError::from),
        };
        if called == Err(RecvTimeoutError::Disconnected) {
            break;
        }
    }
    Ok(())
}

/// Until a pull request is open, all that it can wait for comes through the store, except the end of some trouble.
fn needs_polling(store: &Store, pull: &Pull, agent: &Agent) -> Result<bool> {
    Ok(match pull.standing {
        _ if pull.number.is_some() => true,
        Standing::Moving(_) => true,
        Standing::Blocked(_) => pull.held.is_none(),
        Standing::Waiting(_) => store.unlanded_work_before(agent.task)?.is_empty(),
        Standing::Away => pull.catch_up.is_none() && observe::checked_work(agent).is_some(),
    })
}

/// When the next round may be, and when it must be.
#[derive(Clone, Copy)]
struct Pace {
    earliest: Moment,
    latest: Moment,
}

impl Pace {
    fn after(config: &PullConfig, limited_until: Option<Moment>) -> Self {
        let (now, poll) = (Moment::now(), config.poll.0);
        let earliest = limited_until.unwrap_or(now).max(now + BREATH.min(poll / 10));
        Self { earliest, latest: earliest.max(now + poll) }
    }

    fn with(self, other: Self) -> Self {
        let earliest = self.earliest.max(other.earliest);
        Self { earliest, latest: self.latest.min(other.latest).max(earliest) }
    }
}

/// By the checkout whose config applies. Those of tasks that have ended some other way are let go.
fn open_pulls(project: &Project) -> Result<HashMap<Checkout, Vec<(Pull, Agent)>>> {
    let store = &project.store;
    let mut open: HashMap<Checkout, Vec<_>> = HashMap::new();
    for pull in store.pulls()? {
        let agent = store.agent(pull.task)?;
        if matches!(agent.state, TaskState::Dropped | TaskState::Landed) {
            let left =
                pull.url.filter(|_| !pull.has_ended).map(|url| format!("{url} is left open, and no longer followed"));
            catch_up::remove_stage(project, &agent)?;
            store.write(|tx| {
                left.iter().try_for_each(|left| tx.log(Some(agent.task), EventKind::Merge, left))?;
                if agent.state == TaskState::Landed {
                    return tx.forget_pull(agent.task);
                }
                tx.change_pull(agent.task, |pull| pull.has_ended = true)
            })?;
        } else if !pull.has_ended && !agent.state.is_abandoned() {
            open.entry(agent.orders.checkout.clone()).or_default().push((pull, agent));
        }
    }
    Ok(open)
}

struct Round<'a> {
    project: &'a Project,
    config: Config,
    github: GitHub,
    remote: Remote,
}

/// Trouble with a pull request is stored with it; only the store's own is returned.
fn round(project: &Project, latch: &Latch, checkout: &Checkout, pulls: &[(Pull, Agent)]) -> Result<Pace> {
    let fail = |pulls: &[(Pull, Agent)], error: &anyhow::Error, during| {
        let mut failed = pulls.iter().filter(|_| !latch.is_set());
        failed.try_for_each(|(pull, _)| record::fail(&project.store, pull, error, during))
    };
    let limit_of = |error: &anyhow::Error| match error.downcast_ref() {
        Some(Trouble::RateLimited(until)) => Some(*until),
        _ => None,
    };
    let mut settings = PullConfig::default();
    let looked = config::load(checkout).and_then(|config| {
        settings = config.pr.clone();
        let github = GitHub::new(project, &settings, Some(latch))?;
        // A pre-push hook expects the top of a worktree.
        let remote = Remote::new(crate::sys::git::Git::at(&checkout.path), &settings, Some(latch));
        let round = Round { project, config, github, remote };
        round.look_outside(pulls).map(|outside| (round, outside))
    });
    let (round, outside) = match looked {
        Ok(looked) => looked,
        Err(error) => return fail(pulls, &error, During::Look).map(|()| Pace::after(&settings, limit_of(&error))),
    };
    for (place, (pull, _)) in pulls.iter().enumerate().take_while(|_| !latch.is_set()) {
        let agent = project.store.agent(pull.task)?;
        let done =
            round.situation(pull, &agent, &outside).map_err(|error| (error, During::Look)).and_then(|situation| {
                let step = decide::decide(&situation, &settings, Moment::now());
                round.perform(&situation, &agent, step).map_err(|error| (error, During::Step))
            });
        let Err((error, during)) = done else { continue };
        if let Some(until) = limit_of(&error) {
            return fail(pulls, &error, during).map(|()| Pace::after(&settings, Some(until)));
        }
        fail(&pulls[place..=place], &error, during)?;
    }
    Ok(Pace::after(&settings, None))
}

//! Writes what a round has done or found to the pull request's record, and to its task's state and reason.

use anyhow::{Context, Result};

use super::Round;
use super::observe::checked_work;
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::failure::{describe, hint_of};
use crate::model::pull::{Pull, Standing};
use crate::model::task::TaskState;
use crate::store::{Store, Tx};
use crate::sys::environment::redact;
use crate::sys::gh::Trouble;

/// Failures in a row before a person is told.
const PATIENCE: u32 = 3;

impl Round<'_> {
    /// Stores what a step has done, and asks for the next look.
    pub(super) fn record(&self, agent: &Agent, change: impl FnOnce(&Tx, &mut Pull) -> Result<()>) -> Result<()> {
        self.project.store.write(|tx| {
            let mut pull = tx.pull(agent.task)?.context("its record has gone")?;
            change(tx, &mut pull)?;
            (pull.failures, pull.may_replace) = (0, false);
            tx.save_pull(&pull)?;
            tx.stir_pulls()
        })
    }

    pub(super) fn note(&self, agent: &Agent, news: Option<String>, change: impl FnOnce(&mut Pull)) -> Result<()> {
        self.record(agent, |tx, pull| {
            change(pull);
            news.map_or(Ok(()), |news| tx.log(Some(pull.task), EventKind::Merge, &format!("{}: {news}", pull.label())))
        })
    }
}

/// Readies the agent to be reopened by mail. Says whether it is still at rest.
pub fn take_back(tx: &Tx, pull: &mut Pull) -> Result<bool> {
    if checked_work(&tx.agent(pull.task)?).is_none() {
        return Ok(false);
    }
    pull.standing = Standing::Away;
    tx.update(pull.task, |agent| agent.enter(TaskState::Done, None)).map(|_| true)
}

/// A record that has changed since it was `seen` is left for the next look.
pub fn rest(store: &Store, seen: &Pull, change: impl FnOnce(&mut Pull)) -> Result<()> {
    let mut pull = Pull { due: 0, ..seen.clone() };
    change(&mut pull);
    if pull == *seen {
        return Ok(());
    }
    store.write(|tx| {
        if tx.pull(seen.task)?.as_ref() != Some(seen) {
            return Ok(());
        }
        tx.save_pull(&pull)?;
        show(tx, &pull)
    })
}

fn show(tx: &Tx, pull: &Pull) -> Result<()> {
    let mut agent = tx.agent(pull.task)?;
    let (state, why) = match &pull.standing {
        Standing::Away => return Ok(()),
        Standing::Moving(why) | Standing::Waiting(why) => (TaskState::Done, why),
        Standing::Blocked(why) => (TaskState::NeedsYou, why),
    };
    if checked_work(&agent).is_none() {
        return Ok(());
    }
    // What follows from being done has followed already, or is still to.
    let settled = agent.settled;
    agent.enter(state, Some(format!("{} {why}", pull.label())));
    agent.settled = settled;
    tx.save(&agent)
}

/// When the error came.
#[derive(Clone, Copy, PartialEq)]
pub enum During {
    /// Looking changes nothing, so it is always tried again.
    Look,
    Step,
}

pub fn fail(store: &Store, seen: &Pull, error: &anyhow::Error, during: During) -> Result<()> {
    let (trouble, why) = (error.downcast_ref::<Trouble>(), redact(&describe(error)).into_owned());
    // A step may have stored a part of its work.
    let Some(pull) = store.pull(seen.task)? else { return Ok(()) };
    rest(store, &pull, |pull| {
        if let Some(Trouble::RateLimited(_)) = trouble {
            pull.standing = Standing::Moving(format!("waits: {why}"));
            return;
        }
        pull.failures = (pull.failures + 1).min(PATIENCE);
        let is_lasting = matches!(trouble, Some(Trouble::Denied(_))) || hint_of(error).is_some();
        pull.standing = if !is_lasting && pull.failures < PATIENCE {
            Standing::Moving(format!("is tried again: {why}"))
        } else if during == During::Look || matches!(trouble, Some(Trouble::Unreachable(_))) {
            Standing::Blocked(format!("is held up: {why}; sw keeps trying"))
        } else {
            Standing::Blocked(pull.held.insert(format!("is held up: {why}; then `sw pr retry {}`", pull.task)).clone())
        };
    })
}

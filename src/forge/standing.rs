//! Stores where a pull request stands, and shows that in its task's state and reason.

use anyhow::Result;

use super::observe::checked_work;
use super::perform::label;
use crate::model::failure::{describe, hint_of};
use crate::model::pull::{Pull, Standing};
use crate::model::task::TaskState;
use crate::store::{Store, Tx};
use crate::sys::environment::redact;
use crate::sys::gh::Trouble;

/// Failures in a row before a person is told.
const PATIENCE: u32 = 3;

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

pub fn show(tx: &Tx, pull: &Pull) -> Result<()> {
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
    agent.enter(state, Some(format!("{} {why}", label(pull))));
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

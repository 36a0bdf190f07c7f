//! How a turn ends: by its runner's word, by request, or with the runner dead.

use std::time::Duration;

use anyhow::Result;

use crate::model::event::EventKind;
use crate::model::ids::{TaskId, TurnId};
use crate::model::turn::{Interrupt, Outcome, Turn};
use crate::project::Project;
use crate::sys::latch::Latch;
use crate::sys::{files, lock, process_tree};

/// A runner that is asked to stop gives its processes their grace period, and needs little more.
pub const RUNNER_PATIENCE: Duration = process_tree::GRACE.saturating_mul(3);

/// Stores the outcome. None of the turn's other processes may be left.
pub fn record(project: &Project, id: TurnId, outcome: &Outcome) -> Result<()> {
    project.store.write_durably(|tx| tx.end_turn(id, outcome))?;
    files::remove(&project.turn_latch(id))?;
    files::remove(&project.turn_lock(id))
}

/// Closes a turn whose runner has gone, unless the runner did. What it started is ended first, so that the worktree
/// never has two agents in it.
pub fn bury(project: &Project, id: TurnId, outcome: &Outcome) -> Result<()> {
    let turn = project.store.turn(id)?;
    if turn.outcome.is_some() {
        return Ok(());
    }
    project.store.write_quietly(|tx| {
        tx.set_turn_process(id, None, None)?;
        if turn.interrupt.is_none() {
            tx.log(Some(turn.task), EventKind::Died, "the worker's runner died")
        } else {
            Ok(())
        }
    })?;
    process_tree::end_marked(&turn.token)?;
    record(project, id, outcome)
}

/// Interrupts the tasks, and returns when all of their processes have gone.
pub fn interrupt(project: &Project, tasks: &[TaskId], interrupt: &Interrupt) -> Result<()> {
    let turns = project
        .store
        .write(|tx| tasks.iter().map(|task| tx.interrupt(*task, interrupt.clone())).collect::<Result<Vec<_>>>())?;
    await_ends(project, &turns.into_iter().flatten().collect::<Vec<_>>())
}

/// Tells the runners of turns that have been interrupted, and waits for them.
pub fn await_ends(project: &Project, turns: &[Turn]) -> Result<()> {
    for turn in turns {
        Latch::set_at(&project.turn_latch(turn.id));
    }
    for turn in turns {
        // A runner that does not answer carries the turn's mark like the rest, and is ended with them.
        lock::released_within(&project.turn_lock(turn.id), RUNNER_PATIENCE);
        bury(project, turn.id, &Outcome::Interrupted)?;
    }
    Ok(())
}

//! Gives a task its worktree again, with the work that was saved.

use std::path::PathBuf;

use anyhow::Result;

use super::clean::{checked_out, own_latch};
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::project::{Project, caller, config};
use crate::step;
use crate::store::SlotState;
use crate::worktree::{Worktree, pool, saved};

/// Gives the task a worktree again, with its saved work, and returns the path. One that it still has is left as it is.
pub fn restore(project: &Project, task: TaskId) -> Result<PathBuf> {
    caller::require_person("restore")?;
    let (store, latch) = (&project.store, own_latch(project)?);
    step::keep_books(project)?;
    for (slot, _) in store.slots_in(SlotState::Returned)?.into_iter().filter(|(_, owner)| *owner == Some(task)) {
        pool::recycle(project, slot, &latch)?;
    }
    let agent = store.agent(task)?;
    let config = config::load_or_default(&agent.orders.checkout);
    let stuck =
        store.slots_in(SlotState::Stuck)?.into_iter().find(|(_, owner)| *owner == Some(task)).map(|(slot, _)| slot);
    if let Some(worktree) = checked_out(project, &config, agent.slot.or(stuck))? {
        return Ok(worktree.path);
    }
    if project.git().find_branch(&agent.branch())?.is_none() && saved::last_of(project, &agent)?.is_none() {
        return Err(failure(
            format!("{} has no branch and no saved work", agent.name),
            "`sw restore` lists what is saved",
        ));
    }
    let slot = store.write(|tx| {
        anyhow::ensure!(tx.open_turn(task)?.is_none(), "{} is in the middle of a turn", agent.name);
        let slot = tx.agent(task)?.slot.map_or_else(|| tx.take_slot(SlotState::Assigned, Some(task)), Ok)?;
        tx.set_slot_state(slot, SlotState::Assigned)?;
        tx.update(task, |agent| agent.slot = Some(slot)).map(|_| slot)
    })?;
    let worktree = Worktree::new(project, &config, slot)?;
    worktree.clear_stale_locks(Some(&agent.branch()))?;
    saved::bring_back(project, &agent, &worktree)?;
    store.write(|tx| tx.set_slot_state(slot, SlotState::CheckedOut))?;
    Ok(worktree.path)
}

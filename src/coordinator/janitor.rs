//! Housekeeping: recycling worktrees, and forgetting old records once a day.

use std::sync::mpsc::Receiver;

use anyhow::Result;

use crate::model::time::Moment;
use crate::project::{Project, retention};
use crate::store::SlotState;
use crate::sys::latch::Latch;
use crate::worktree::pool;

/// Runs until `calls` is closed.
pub fn serve(project: Project, latch: &Latch, calls: &Receiver<()>) -> Result<()> {
    let (project, mut swept_on) = (project.relaxed()?, String::new());
    loop {
        if is_new_day(&mut swept_on)
            && let Err(error) = retention::forget_old_records(&project)
        {
            tracing::warn!("old records were kept: {error:#}");
        }
        for (slot, _) in project.store.slots_in(SlotState::Returned)?.into_iter().take_while(|_| !latch.is_set()) {
            pool::recycle(&project, slot, latch)?;
        }
        if calls.recv().is_err() {
            return Ok(());
        }
    }
}

/// Sets `day` to today, and says whether that changed it.
pub fn is_new_day(day: &mut String) -> bool {
    std::mem::replace(day, Moment::now().day()) != *day
}

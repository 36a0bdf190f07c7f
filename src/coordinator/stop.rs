//! Stops the coordinator and its workers.

use std::time::Duration;

use anyhow::Result;

use crate::control::{Exit, ending, latch_path, lock_path, log_path, start_lock};
use crate::model::failure::failure;
use crate::model::turn::Interrupt;
use crate::project::Project;
use crate::step;
use crate::store::Setting;
use crate::sys::latch::Latch;
use crate::sys::lock;

/// Stops the coordinator and the workers, whose tasks go on at the next start. Says whether a coordinator was running.
pub fn stop(project: &Project) -> Result<bool> {
    if !project.store.is_on_disk() {
        return Ok(false);
    }
    let no_starts = start_lock(project)?;
    let was_running = lock::is_held(&lock_path(project));
    // First, so that no runner takes the coordinator's absence for a crash.
    project.store.write(|tx| tx.set(Setting::CoordinatorExit, Some(&Exit::Stopped.to_string())))?;
    Latch::set_at(&latch_path(project));
    drop(no_starts);
    if !lock::released_within(&lock_path(project), Duration::from_secs(60)) {
        return Err(failure(
            "the coordinator has not stopped after a minute",
            format!("see {}", log_path(project).display()),
        ));
    }
    // The workers of a coordinator that crashed are still running.
    suspend_workers(project)?;
    Ok(was_running)
}

pub(super) fn suspend_workers(project: &Project) -> Result<()> {
    let why = "the coordinator was stopped".to_owned();
    let tasks: Vec<_> = project.store.open_turns()?.iter().map(|turn| turn.task).collect();
    ending::interrupt(project, &tasks, &Interrupt::Suspend { reason: Some(why.clone()), why })?;
    step::keep_books(project)
}

//! Housekeeping that must not hold up the loop: recycling worktrees, and forgetting old records.

use std::sync::mpsc;
use std::thread::JoinHandle;

use crate::project::Project;
use crate::store::SlotState;
use crate::sys::latch::Latch;
use crate::worker::tidy;

pub struct Janitor {
    calls: mpsc::SyncSender<()>,
    thread: JoinHandle<()>,
}

impl Janitor {
    pub fn start(project: &Project, latch: &Latch) -> Self {
        let (calls, called) = mpsc::sync_channel(1);
        let thread = super::background(project, latch, move |project, latch| {
            let project = project.relaxed()?;
            if let Err(error) = tidy::forget_old_records(&project) {
                tracing::warn!("old records were kept: {error:#}");
            }
            loop {
                for (slot, _) in
                    project.store.slots_in(SlotState::Returned)?.into_iter().take_while(|_| !latch.is_set())
                {
                    tidy::recycle(&project, slot, latch)?;
                }
                if called.recv().is_err() {
                    return Ok(());
                }
            }
        });
        Self { calls, thread }
    }

    pub fn wake(&self) {
        // A full channel already holds a call.
        let _ = self.calls.try_send(());
    }

    pub fn finish(self) {
        drop(self.calls);
        if self.thread.join().is_err() {
            tracing::error!("the janitor panicked");
        }
    }
}

//! Housekeeping that must not hold up the loop: recycling worktrees, and forgetting old records.

use std::sync::mpsc;
use std::thread::JoinHandle;

use crate::model::time::Moment;
use crate::project::{Project, retention};
use crate::store::SlotState;
use crate::sys::latch::Latch;
use crate::worktree::pool;

pub struct Janitor {
    calls: mpsc::SyncSender<()>,
    thread: JoinHandle<()>,
    day: String,
}

impl Janitor {
    pub fn start(project: &Project, latch: &Latch) -> Self {
        let (calls, called) = mpsc::sync_channel(1);
        let thread = super::background(project, latch, move |project, latch| {
            let project = project.relaxed()?;
            let mut swept_on = None;
            loop {
                let today = Some(Moment::now().day());
                if std::mem::replace(&mut swept_on, today.clone()) != today
                    && let Err(error) = retention::forget_old_records(&project)
                {
                    tracing::warn!("old records were kept: {error:#}");
                }
                for (slot, _) in
                    project.store.slots_in(SlotState::Returned)?.into_iter().take_while(|_| !latch.is_set())
                {
                    pool::recycle(&project, slot, latch)?;
                }
                if called.recv().is_err() {
                    return Ok(());
                }
            }
        });
        Self { calls, thread, day: Moment::now().day() }
    }

    /// True once each day, when there are more old records to forget.
    pub fn is_due(&mut self) -> bool {
        std::mem::replace(&mut self.day, Moment::now().day()) != self.day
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

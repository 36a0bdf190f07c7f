//! The threads for work that must not hold up the loop: the merge queue, the network and housekeeping.

use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::Result;

use super::RETRY_AFTER;
use crate::project::Project;
use crate::sys::latch::Latch;

/// A thread that works when the loop wakes it.
pub struct Service {
    calls: mpsc::SyncSender<()>,
    thread: JoinHandle<()>,
}

impl Service {
    /// `serve` is given the calls of `wake`, and returns once they end.
    pub fn start(project: &Project, latch: &Latch, serve: fn(Project, &Latch, &Receiver<()>) -> Result<()>) -> Self {
        let (calls, called) = mpsc::sync_channel(1);
        Self { calls, thread: spawn(project, latch, move |project, latch| serve(project, latch, &called)) }
    }

    pub fn wake(&self) {
        // A full channel already holds a call.
        let _ = self.calls.try_send(());
    }

    pub fn finish(self) {
        drop(self.calls);
        join(self.thread);
    }
}

/// Runs slow work on a thread with a connection of its own, and again after a pause whenever it fails.
pub fn spawn(
    project: &Project,
    latch: &Latch,
    mut work: impl FnMut(Project, &Latch) -> Result<()> + Send + 'static,
) -> JoinHandle<()> {
    let (common_dir, latch) = (project.common_dir().to_owned(), latch.clone());
    std::thread::spawn(move || {
        while let Err(error) = Project::find(Some(&common_dir)).and_then(|project| work(project, &latch)) {
            tracing::error!("{error:#}");
            if latch.wait(None, Some(Instant::now() + RETRY_AFTER)).unwrap_or(true) {
                break;
            }
        }
    })
}

pub fn join(thread: JoinHandle<()>) {
    if thread.join().is_err() {
        tracing::error!("a thread of the coordinator panicked");
    }
}

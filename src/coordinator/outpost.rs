//! A thread that talks to the world outside, so that a slow network never holds up the loop.

use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;

use anyhow::Result;

use crate::project::Project;
use crate::sys::latch::Latch;

pub struct Outpost {
    calls: mpsc::SyncSender<()>,
    thread: JoinHandle<()>,
}

impl Outpost {
    /// `serve` is called when the store has changed, and returns once the calls end.
    pub fn start(project: &Project, latch: &Latch, serve: fn(&Project, &Latch, &Receiver<()>) -> Result<()>) -> Self {
        let (calls, called) = mpsc::sync_channel(1);
        Self { calls, thread: super::background(project, latch, move |project, latch| serve(&project, latch, &called)) }
    }

    pub fn wake(&self) {
        // A full channel already holds a call.
        let _ = self.calls.try_send(());
    }

    pub fn finish(self) {
        drop(self.calls);
        if self.thread.join().is_err() {
            tracing::error!("a thread of the coordinator panicked");
        }
    }
}

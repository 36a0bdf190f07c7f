//! The merge queue. It works on git's objects, and moves a target only to a commit that has passed the gates.
//!
//! A `batch` of entries is made into a `chain` of commits, each by `combine`, which runs the tiers that need no model.
//! What passes the gates is swapped in by `advance`. A conflict goes to `resolvers`, and from there to `by_hand`.

mod advance;
mod attributes;
mod batch;
mod bisect;
mod brief;
mod by_hand;
mod chain;
mod checkout;
mod combine;
mod commits;
pub mod forecast;
mod history;
pub mod join;
mod lock_files;
mod overlay;
pub mod preview;
mod repair;
pub mod requests;
mod resolvers;
pub mod retry;
pub mod staged;
pub mod structural;
pub mod submit;
mod verdict;
mod verify;

use anyhow::Result;

use crate::model::config::Config;
use crate::model::landing::Request;
use crate::project::Project;
use crate::store::Bell;
use crate::sys::latch::Latch;
use crate::worktree::gates::Gates;

/// Runs the queue until the latch is set. Trouble with an entry holds that entry; only the store's is returned.
pub fn serve(project: Project, latch: &Latch) -> Result<()> {
    let bell = project.store.listen(Bell::Work)?;
    let (waker, watched_latch) = (bell.waker(), latch.clone());
    std::thread::spawn(move || (watched_latch.wait(None, None), waker.wake()));
    if let Err(error) = advance::recover(&project) {
        // Every batch tries again first, and is held with the reason if that fails.
        tracing::warn!("{error:#}");
    }
    let mut newest = None;
    while !latch.is_set() {
        // Only for a new entry, so that held ones cannot keep the queue turning.
        let last = project.store.newest_landing()?;
        if last != newest {
            newest = last;
            retry::unblocked(&project, |_| true)?;
        }
        resolvers::review(&project, latch)?;
        by_hand::release_worktrees(&project, latch)?;
        if !batch::run_next(&project, latch)? {
            bell.wait(None);
        }
    }
    Ok(())
}

/// What the queue needs at every step of one batch.
#[derive(Clone, Copy)]
struct Queue<'a> {
    project: &'a Project,
    config: &'a Config,
    latch: &'a Latch,
}

impl<'a> Queue<'a> {
    fn gates(self, request: &'a Request) -> Gates<'a> {
        let Self { project, config, latch } = self;
        let commands: &[String] = if request.skip_gates { &[] } else { &config.gates };
        Gates { project, config, checkout: &request.checkout, commands, task: None, latch }
    }
}

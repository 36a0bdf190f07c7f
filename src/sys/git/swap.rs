//! Moves a branch by compare-and-swap, in two steps, so that its files can move while its lock is held.

use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::Git;
use super::session::Session;
use crate::model::ids::{Branch, CommitId};
use crate::sys::files;

/// Holds the branch's lock. Dropping it, or dying, leaves the branch where it was.
pub struct Swap(Session);

impl Swap {
    /// Fails if the branch is not at `old`.
    pub fn prepare(git: &Git, branch: &Branch, old: &CommitId, new: &CommitId, why: &str) -> Result<Self> {
        let args = ["-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", why, "--stdin"];
        let mut swap = Self(Session::start(git, &args)?);
        swap.step("start", "")?;
        swap.step("prepare", &format!("update {} {new} {old}\n", branch.full_ref()))?;
        Ok(swap)
    }

    pub fn commit(mut self) -> Result<()> {
        self.step("commit", "")
    }

    /// The whole swap in one step. An `old` of `None` says that there is no such branch yet.
    pub fn set(git: &Git, branch: &Branch, old: Option<&CommitId>, new: &CommitId, why: &str) -> Result<()> {
        git.cmd(["update-ref", "-m", why, &branch.full_ref(), new.as_str(), old.map_or("", CommitId::as_str)])
            .run()
            .map(drop)
    }

    fn step(&mut self, step: &str, before: &str) -> Result<()> {
        let answer = self.0.ask(format!("{before}{step}").as_bytes())?;
        ensure!(answer == format!("{step}: ok"), "`git update-ref` answered `{answer}`");
        Ok(())
    }

    /// Removes the locks of a swap to `new` whose git was killed, and no others. `prepared` is a time at which that
    /// git is known to have held them.
    pub fn clear_locks(git_dir: &Path, branch: &Branch, new: &CommitId, prepared: Option<SystemTime>) -> Result<()> {
        let holds = |path: &Path, text: &str| std::fs::read_to_string(path).is_ok_and(|found| found.trim_end() == text);
        let (branch_lock, head_lock) = (git_dir.join(format!("{}.lock", branch.full_ref())), git_dir.join("HEAD.lock"));
        // Nobody else knows the new commit, so a lock that names it is the swap's.
        let owns_branch_lock = holds(&branch_lock, new.as_str());
        // Git also takes an empty lock on a HEAD that points at the branch.
        let made = head_lock.metadata().and_then(|metadata| metadata.modified()).ok();
        let was_held = made.zip(prepared).is_some_and(|(made, prepared)| made <= prepared);
        if holds(&git_dir.join("HEAD"), &format!("ref: {}", branch.full_ref()))
            && holds(&head_lock, "")
            && prepared.map_or(owns_branch_lock, |_| was_held)
        {
            files::remove(&head_lock)?;
        }
        if owns_branch_lock { files::remove(&branch_lock) } else { Ok(()) }
    }
}

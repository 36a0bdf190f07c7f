//! Removes the locks that a killed git left.

use std::path::PathBuf;

use anyhow::Result;

use crate::model::event::EventKind;
use crate::model::ids::Branch;
use crate::project::Project;
use crate::sys::git::debris::{self, Guarding};
use crate::sys::git::reftable;

/// Removes the locks that a killed git left on a worktree's git dir, on a branch of sw's, and on all refs at once.
pub fn clear(project: &Project, git_dir: Option<PathBuf>, branch: Option<&Branch>) -> Result<()> {
    let common_dir = project.common_dir();
    let of_branch = branch.map(|branch| common_dir.join(format!("{}.lock", branch.full_ref())));
    let of_worktree = git_dir.iter().flat_map(|dir| debris::locks_in(dir).chain([reftable::lock(dir)]));
    let ours = of_worktree.chain(of_branch).map(|lock| (lock, Guarding::Ours));
    // Git writes the new list to a second file, whose presence stops it just as the lock's does.
    let shared = [common_dir.join("packed-refs.new"), common_dir.join("packed-refs.lock"), reftable::lock(common_dir)];
    sweep(project, ours.chain(shared.map(|lock| (lock, Guarding::Shared))))
}

/// Removes those of the locks that no git of this repository holds, and logs that.
pub fn sweep(project: &Project, locks: impl IntoIterator<Item = (PathBuf, Guarding)>) -> Result<()> {
    let folders = || project.worktree_folders().into_iter().chain([project.common_dir().to_owned()]).collect();
    for lock in debris::clear_stale_locks(locks, folders, &project.state_dir().join("sweep.lock"))? {
        project.store.note(
            None,
            EventKind::Warning,
            &format!("removed {}, which a killed git left", lock.display()),
        )?;
    }
    Ok(())
}

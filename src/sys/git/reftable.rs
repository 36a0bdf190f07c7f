//! In a repository that uses reftable, one lock stands for all refs, and only git can read them.

use std::path::{Path, PathBuf};

use crate::sys::environment::Changes;

pub fn is_used(common_dir: &Path) -> bool {
    common_dir.join("reftable").exists()
}

/// The lock on the refs of a repository, or on those that a worktree has to itself.
pub fn lock(git_dir: &Path) -> PathBuf {
    git_dir.join("reftable/tables.list.lock")
}

/// Lets git wait out a landing, which holds that lock while it moves files. By itself git waits a tenth of a second.
pub fn patience(common_dir: &Path) -> Changes {
    let mut changes = Changes::default();
    if is_used(common_dir) {
        changes.set_for_git("reftable.lockTimeout", "20000");
    }
    changes
}

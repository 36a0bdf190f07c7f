//! Finds the files whose edits `git status` does not show, although the project does not ignore them.

use std::path::Path;

use anyhow::Result;

use super::{Worktree, from_top};
use crate::sys::git::{Git, Overlooked};

impl Worktree<'_> {
    pub(super) fn overlooked(&self) -> Result<Overlooked> {
        Ok(Overlooked { marked: self.git().marked_entries()?, untracked: self.untracked_since_set_up()? })
    }

    /// The list of what the set-up made is written when that ends. Copied files are left out, as they may be secret.
    fn untracked_since_set_up(&self) -> Result<Vec<String>> {
        let settings = &self.config.worktree;
        let written = |path: &Path| path.symlink_metadata().ok().filter(|it| !it.is_dir())?.modified().ok();
        let Some(set_up) = settings.setup.as_ref().and_then(|_| written(&self.excludes)) else { return Ok(Vec::new()) };
        let left_out = settings.keep.iter().chain(&settings.copy).map(|path| format!("--exclude={}", from_top(path)));
        let without_excludes = Git::at(&self.path).with(&self.environment);
        let others = without_excludes.cmd(["ls-files", "-z", "--others", "--exclude-standard"]).args(left_out);
        Ok(others.records()?.into_iter().filter(|path| written(&self.path.join(path)) > Some(set_up)).collect())
    }
}

//! Edits that `git status` does not show, although the project does not ignore their files. They never land, but
//! they are work, so they are saved before a worktree is emptied.

use anyhow::Result;

use super::{Worktree, from_top};
use crate::sys::git::Git;

impl Worktree<'_> {
    /// The files that may hold such an edit.
    pub(super) fn unwatched_files(&self) -> Result<Vec<String>> {
        let mut paths = self.hidden_files()?;
        paths.extend(self.untracked_since_set_up()?);
        paths.retain(|path| self.path.join(path).symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink()));
        Ok(paths)
    }

    /// Those marked assume-unchanged or skip-worktree, but not those that a sparse checkout leaves out.
    pub(super) fn hidden_files(&self) -> Result<Vec<String>> {
        let listing = self.git().cmd(["ls-files", "-z", "-v"]).records()?;
        let is_hidden = |(tag, path): &(&str, &str)| {
            tag.starts_with(char::is_lowercase) || (*tag == "S" && self.path.join(path).exists())
        };
        let hidden = listing.iter().filter_map(|entry| entry.split_once(' ')).filter(is_hidden);
        Ok(hidden.map(|(_, path)| path.to_owned()).collect())
    }

    /// The list of what the set-up made is written when that ends. Copied files are left out, as they may be secret.
    fn untracked_since_set_up(&self) -> Result<Vec<String>> {
        let settings = &self.config.worktree;
        let written = |path: &std::path::Path| path.symlink_metadata().and_then(|it| it.modified()).ok();
        let Some(set_up) = settings.setup.as_ref().and_then(|_| written(&self.excludes)) else { return Ok(Vec::new()) };
        let left_out = settings.keep.iter().chain(&settings.copy).map(|path| format!("--exclude={}", from_top(path)));
        let without_excludes = Git::at(&self.path).with(&self.environment);
        let others = without_excludes.cmd(["ls-files", "-z", "--others", "--exclude-standard"]).args(left_out);
        Ok(others.records()?.into_iter().filter(|path| written(&self.path.join(path)) > Some(set_up)).collect())
    }
}

//! Enters a new worktree in git's records, as gitrepository-layout(5) describes them.
//!
//! `git worktree add` reads every other record and dies on one that is half written, so only one can run at a time.
//! A record that is renamed into place needs no queue.

use std::path::Path;

use anyhow::{Context, Result};

use crate::model::ids::CommitId;
use crate::sys::files;

/// With any of these, git puts more in a record than this does.
const BEYOND_PLAIN: [&str; 3] = ["reftable", "config.worktree", "info/sparse-checkout"];

/// Like `git worktree add --no-checkout --detach`. Returns false, having done nothing, where only git can do it.
/// `scratch` is a folder on the same file system as `common_dir`.
pub fn register_plainly(common_dir: &Path, scratch: &Path, worktree: &Path, commit: &CommitId) -> Result<bool> {
    let records = common_dir.join("worktrees");
    let record = records.join(worktree.file_name().context("a worktree needs a name")?);
    if record.exists() || BEYOND_PLAIN.iter().any(|name| common_dir.join(name).exists()) {
        return Ok(false);
    }
    let (draft, dot_git) = (tempfile::Builder::new().prefix("record").tempdir_in(scratch)?, worktree.join(".git"));
    for (name, line) in
        [("gitdir", dot_git.display().to_string()), ("commondir", "../..".into()), ("HEAD", commit.to_string())]
    {
        std::fs::write(draft.path().join(name), line + "\n")?;
    }
    [&records, worktree].into_iter().try_for_each(std::fs::create_dir_all)?;
    std::fs::rename(draft.keep(), &record)?;
    files::write_atomically(&dot_git, format!("gitdir: {}\n", record.display()))?;
    Ok(true)
}

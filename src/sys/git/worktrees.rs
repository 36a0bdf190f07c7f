//! The worktrees that git knows of.

use std::path::PathBuf;

use anyhow::Result;

use super::Git;
use crate::model::ids::Branch;

#[derive(Clone, Debug, Default)]
pub struct WorktreeEntry {
    pub path: PathBuf,
    /// `None` if HEAD is detached.
    pub branch: Option<Branch>,
    pub is_bare: bool,
}

impl Git {
    /// The main worktree comes first.
    pub fn worktrees(&self) -> Result<Vec<WorktreeEntry>> {
        let list = || self.cmd(["worktree", "list", "--porcelain", "-z"]).records();
        let mut entries: Vec<WorktreeEntry> = Vec::new();
        // Git dies if it meets a worktree that another process is just creating.
        for record in list().or_else(|_| list())? {
            if let Some(path) = record.strip_prefix("worktree ") {
                entries.push(WorktreeEntry { path: path.into(), ..WorktreeEntry::default() });
            } else if let Some(entry) = entries.last_mut() {
                entry.is_bare |= record == "bare";
                entry.branch = record.strip_prefix("branch refs/heads/").map(Branch::new).or(entry.branch.take());
            }
        }
        Ok(entries)
    }
}

//! Records what a worktree holds, and leaves its files and its branch alone.

use std::path::Path;

use anyhow::Result;

use super::Git;
use super::index::copy_index;
use crate::model::ids::{CommitId, TreeId};
use crate::sys::environment::Changes;

/// Files that git has been told not to look at.
#[derive(Default)]
pub struct Overlooked {
    /// From `marked_entries`.
    pub marked: Vec<String>,
    pub untracked: Vec<String>,
}

impl Overlooked {
    pub fn is_empty(&self) -> bool {
        self.marked.is_empty() && self.untracked.is_empty()
    }
}

impl Git {
    /// The index's entries that are marked assume-unchanged or skip-worktree, but for what a sparse checkout leaves out.
    pub fn marked_entries(&self) -> Result<Vec<String>> {
        let marked = |line: &String| {
            let (tag, entry) = line.split_once(' ')?;
            let is_marked = tag.starts_with(char::is_lowercase)
                || (tag == "S" && self.dir.join(entry.split_once('\t')?.1).exists());
            is_marked.then(|| entry.to_owned())
        };
        Ok(self.cmd(["ls-files", "-z", "-v", "--stage"]).records()?.iter().filter_map(marked).collect())
    }

    /// The tree of the files that git sees here, and of those given.
    pub fn tree_of_files(&self, git_dir: &Path, also: &Overlooked) -> Result<TreeId> {
        let scratch = tempfile::tempdir_in(git_dir)?;
        let index = scratch.path().join("index");
        // The copy spares hashing unchanged files.
        copy_index(git_dir, &index)?;
        let git = self.taking_any_file().with(Changes::default().set("GIT_INDEX_FILE", &index));
        // An entry that is given anew has no marks and no times, so its file is read.
        if !also.marked.is_empty() {
            git.cmd(["update-index", "-z", "--index-info"]).input(also.marked.join("\0")).run()?;
        }
        git.cmd(["add", "--all", "--sparse"]).run()?;
        if !also.untracked.is_empty() {
            git.cmd(["update-index", "--add", "--replace", "-z", "--stdin"]).input(also.untracked.join("\0")).run()?;
        }
        Ok(TreeId::new(git.cmd(["write-tree"]).text()?))
    }

    /// A commit of the edits to tracked files, if there are any. No ref names it.
    pub fn commit_of_edits(&self) -> Result<Option<CommitId>> {
        let commit = self.taking_any_file().cmd(["stash", "create"]).text()?;
        Ok((!commit.is_empty()).then(|| CommitId::new(commit)))
    }

    fn taking_any_file(&self) -> Self {
        let mut git = self.clone();
        git.environment.set_for_git("core.safecrlf", "false");
        git.environment.set_for_git("core.ignoreStat", "false");
        git
    }
}

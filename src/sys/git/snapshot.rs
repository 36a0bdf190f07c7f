//! Records what a worktree holds, and leaves its files and its branch alone.

use std::path::Path;

use anyhow::Result;

use super::Git;
use super::index::copy_index;
use crate::model::ids::TreeId;
use crate::sys::environment::Changes;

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

    /// Those of `marked_entries` whose files have changed. It writes no object.
    pub fn edited_although_marked(&self, git_dir: &Path) -> Result<Vec<String>> {
        let marked = self.marked_entries()?;
        if marked.is_empty() {
            return Ok(marked);
        }
        self.with_scratch_index(git_dir, |git, _| {
            // An entry that is given anew has no marks and no times, so its file is read.
            git.cmd(["update-index", "-z", "--index-info"]).input(marked.join("\0")).run()?;
            let submodules = git.gitlinks()?;
            let mut edited = git.cmd(["ls-files", "-z", "--modified"]).records()?;
            edited.retain(|path| submodules.iter().all(|(submodule, _)| submodule != path));
            Ok(edited)
        })
    }

    /// The tree of the files that git sees here.
    pub fn tree_of_files(&self, git_dir: &Path) -> Result<TreeId> {
        self.with_scratch_index(git_dir, |git, index| {
            // The copy spares hashing unchanged files.
            copy_index(git_dir, index)?;
            git.cmd(["add", "--all", "--sparse"]).run()?;
            Ok(TreeId::new(git.cmd(["write-tree"]).text()?))
        })
    }

    fn with_scratch_index<T>(&self, git_dir: &Path, work: impl FnOnce(&Self, &Path) -> Result<T>) -> Result<T> {
        let scratch = tempfile::tempdir_in(git_dir)?;
        let index = scratch.path().join("index");
        let mut git = self.clone().with(Changes::default().set("GIT_INDEX_FILE", &index));
        git.environment.set_for_git("core.safecrlf", "false");
        git.environment.set_for_git("core.ignoreStat", "false");
        work(&git, &index)
    }
}

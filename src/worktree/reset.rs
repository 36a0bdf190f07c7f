//! Throws away what a worktree holds. Save first.

use std::path::Path;

use anyhow::Result;

use super::{Worktree, git_dir_of, sparing};
use crate::model::ids::CommitId;
use crate::sys::files;
use crate::sys::git::NO_HOOKS;
use crate::sys::process::{self, Cmd};

impl Worktree<'_> {
    /// Leaves the branch and throws away all but the `worktree.keep` folders.
    pub fn reset(&self) -> Result<()> {
        self.empty_at("HEAD")
    }

    /// Makes the worktree hold the commit, the `worktree.keep` folders and nothing else.
    pub fn renew(&self, commit: &CommitId) -> Result<()> {
        if !self.exists() {
            return self.check_out(None, commit);
        }
        let before = self.git().resolve("HEAD")?;
        self.empty_at(commit.as_str())?;
        // Only now, so that what the hook makes is not cleaned away.
        let hook = self.git().cmd(["hook", "run", "--ignore-missing", "post-checkout", "--"]);
        let ran = hook.args([before.as_ref().unwrap_or(commit), commit]).arg("1").run();
        ran.map(drop).or_else(|error| self.warn(&format!("the post-checkout hook failed: {error:#}")))
    }

    /// One that cannot be brought to its commit where it is becomes an empty folder, which is then filled anew.
    fn renew_submodules(&self, git_dir: &Path, outer: &str) -> Result<()> {
        let git = self.git().moved_to(&self.path.join(outer));
        if !git.dir().join(".gitmodules").exists() {
            return Ok(());
        }
        for (path, commit) in &git.gitlinks()? {
            let path = format!("{outer}{path}");
            let repository =
                git_dir_of(&self.path.join(&path)).filter(|inner| inner.starts_with(git_dir.join("modules")));
            let put_back = || self.wipe(&path, &["reset", "--quiet", "--hard", commit.as_str()]);
            if repository.is_some() && put_back().is_ok() {
                self.renew_submodules(git_dir, &format!("{path}/"))?;
            } else {
                repository.iter().try_for_each(|repository| files::remove(repository))?;
                self.empty_folder(&path)?;
            }
        }
        Ok(())
    }

    fn empty_at(&self, revision: &str) -> Result<()> {
        let Some(git_dir) = self.git_dir() else { return Ok(()) };
        for state in ["rebase-merge", "rebase-apply", "sequencer", "BISECT_START", "BISECT_LOG"] {
            files::remove(&git_dir.join(state))?;
        }
        self.clear_stale_locks(None)?;
        self.unhide_files()?;
        let detach = ["-c", "submodule.recurse=false", "checkout", "--quiet", "--force", "--detach", revision];
        self.wipe("", &detach)?;
        self.renew_submodules(&git_dir, "")?;
        files::remove(&self.excludes)
    }

    /// Runs `put_back` in the repository at `folder`, and deletes all that is neither tracked there nor to be kept.
    fn wipe(&self, folder: &str, put_back: &[&str]) -> Result<()> {
        let git = self.git().moved_to(&self.path.join(folder));
        let kept = sparing(&self.config.worktree.keep, folder);
        let wipe = || {
            git.cmd(NO_HOOKS).args(put_back).run()?;
            git.cmd(["clean", "-qffdx"]).args(&kept).run()
        };
        process::unless_killed(wipe())?.or_else(|_| self.unlock_folders().and_then(|()| wipe())).map(drop)
    }

    /// Git would overlook the next task's edits to a file that the last one marked assume-unchanged or skip-worktree.
    /// A sparse checkout marks its own files again.
    fn unhide_files(&self) -> Result<()> {
        if !self.git().marked_entries()?.is_empty() {
            self.git().cmd(["read-tree", "--empty"]).run()?;
            self.git().cmd(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()?;
        }
        Ok(())
    }

    /// Go and Bazel, among others, leave folders from which nothing can be deleted.
    fn unlock_folders(&self) -> Result<()> {
        let unlock = ["-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"];
        Cmd::new("find").arg(&self.path).args(unlock).run().map(drop)
    }

    /// Deletes the worktree, caches and all.
    pub fn remove(&self) -> Result<()> {
        let _lock = self.registry_lock()?;
        if self.project.git().worktrees()?.iter().any(|entry| entry.path == self.path) {
            if self.path.exists() {
                self.unlock_folders()?;
            }
            self.project.git().cmd(["worktree", "remove", "--force", "--force"]).arg(&self.path).run()?;
        }
        files::remove(&self.excludes)
    }
}

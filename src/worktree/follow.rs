//! Moves submodules along with their links. Git leaves them where they were, and `git add` would then undo the move.

use std::path::Path;

use anyhow::Result;

use super::Worktree;
use crate::model::ids::CommitId;
use crate::sys::files;
use crate::sys::git::{Entry, Git, Mode, NO_HOOKS};

/// A submodule's path, and the commit that it is now linked to. `None` if it has been removed.
pub type Move = (String, Option<CommitId>);

impl Worktree<'_> {
    /// Whether git has ever filled a submodule here.
    pub fn has_own_clones(&self) -> bool {
        self.git_dir().is_some_and(|dir| dir.join("modules").exists())
    }

    pub(super) fn moves(&self, old: &CommitId, new: &CommitId) -> Result<Vec<Move>> {
        if old == new || !self.has_own_clones() {
            return Ok(Vec::new());
        }
        let linked = |entry: Option<Entry>| {
            entry.filter(|entry| entry.mode == Mode::Submodule).map(|entry| CommitId::new(entry.id.to_string()))
        };
        let changed = self.git().differences(old, new)?.into_iter().filter(|change| linked(change.old).is_some());
        Ok(changed.map(|change| (change.path.to_string_lossy().into(), linked(change.new))).collect())
    }

    /// For after the commits from `old` to `new` have been taken in. Returns the moves that work stands in the way of.
    pub fn follow_links(&self, old: &CommitId, new: &CommitId) -> Result<Vec<Move>> {
        let mut blocked = Vec::new();
        for (path, commit) in self.moves(old, new)? {
            let Some(inner) = self.repository_at(&path) else { continue };
            let head = inner.head()?;
            let is_left_over = || self.git().was_linked(&path, &head, old, new);
            let is_followed = match &commit {
                None if self.is_wanted(&path)? => true,
                None => is_left_over()? && self.remove_link(&path, &inner)?,
                Some(commit) if *commit != head && is_left_over()? => self.move_link(&path, &inner, commit)?,
                Some(commit) => inner.holds(&head, commit)?,
            };
            blocked.extend((!is_followed).then_some((path, commit)));
        }
        Ok(blocked)
    }

    /// `follow_links` for the merge that is under way, if there is one.
    pub fn follow_merge(&self) -> Result<Vec<Move>> {
        let git = self.git();
        if self.is_merging()
            && let Some(merged) = git.resolve("MERGE_HEAD")?
            && let Some(shared) = git.merge_base(&git.head()?, &merged)?
        {
            return self.follow_links(&shared, &merged);
        }
        Ok(Vec::new())
    }

    /// Whether the branch still declares the submodule, or tracks files in its place.
    fn is_wanted(&self, path: &str) -> Result<bool> {
        match self.links()?.into_iter().find(|link| link.path == path) {
            Some(link) => Ok(link.name.is_some()),
            None => self.git().tracks(path),
        }
    }

    fn remove_link(&self, path: &str, inner: &Git) -> Result<bool> {
        if !inner.is_spotless()? {
            return Ok(false);
        }
        self.git().cmd(["update-index", "--force-remove", "--", path]).run()?;
        files::remove(&self.path.join(path)).map(|()| true)
    }

    /// Says whether the submodule is now at the commit, or else empty.
    fn move_link(&self, path: &str, inner: &Git, commit: &CommitId) -> Result<bool> {
        for link in self.links()?.iter().filter(|link| link.path != path && Path::new(&link.path).starts_with(path)) {
            if self.repository_at(&link.path).map_or(Ok(false), |deeper| deeper.head().map(|at| at != link.commit))? {
                return Ok(false);
            }
        }
        self.git().cmd(["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]).run()?;
        let check_out = || -> Result<()> {
            let git = || inner.cmd(["-c", "submodule.recurse=false", "-c", "protocol.version=2"]);
            if inner.resolve(commit.as_str())?.is_none() {
                git().args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin"]).arg(commit).run()?;
            }
            git().args(NO_HOOKS).args(["checkout", "--quiet", "--detach"]).arg(commit).run()?;
            git().args(["submodule", "update", "--quiet", "--checkout", "--recursive"]).run().map(drop)
        };
        match check_out() {
            Ok(()) => Ok(true),
            Err(_) if !inner.is_spotless()? => Ok(false),
            Err(error) => self.leave_empty(path, &error).map(|()| true),
        }
    }
}

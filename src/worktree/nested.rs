//! Work in the repositories inside a worktree, which no commit of the outer one can hold.

use anyhow::Result;

use super::Worktree;
use super::saved::PREFIX;
use super::submodules::Link;
use crate::model::event::EventKind;
use crate::model::failure::failure;
use crate::model::ids::AgentName;
use crate::model::text::list;
use crate::sys::git::Git;

impl Worktree<'_> {
    /// The repositories that keep the worktree from being committed whole. `dirty` is from `Git::dirty_paths`.
    pub fn nested_work(&self, dirty: &[String]) -> Result<Vec<String>> {
        let mut nested = self.unsavable(dirty)?;
        for link in self.submodules()?.into_iter().filter(|link| dirty.contains(&link.path)) {
            let inner = self.repository_at(&link.path).map(|inner| inner.dirty_paths()).transpose()?;
            nested.extend(inner.filter(|paths| !paths.is_empty()).map(|_| link.path));
        }
        nested.sort();
        nested.dedup();
        Ok(nested)
    }

    /// The repositories that would be lost with the worktree.
    pub fn unsavable(&self, dirty: &[String]) -> Result<Vec<String>> {
        let links = self.links()?;
        let mut lost = self.dangling_among(&links)?;
        for path in dirty {
            let (inner, path) = (self.path.join(path), path.trim_end_matches('/'));
            if inner.join(".git").exists() && !inner.is_symlink() && links.iter().all(|link| link.path != path) {
                lost.push(path.to_owned());
            }
        }
        Ok(lost)
    }

    /// The links to a commit, or to files, that exist nowhere else. To `git status` they look committed.
    pub fn dangling_links(&self) -> Result<Vec<String>> {
        self.dangling_among(&self.links()?)
    }

    fn dangling_among(&self, links: &[Link]) -> Result<Vec<String>> {
        let mut dangling = Vec::new();
        for Link { path, name, users, .. } in links {
            let is_dangling = match (name, users, self.repository_at(path)) {
                (None, ..) => self.has_files_in(path),
                (_, None, Some(inner)) => has_own_commits(&inner)?,
                _ => false,
            };
            dangling.extend(is_dangling.then(|| path.clone()));
        }
        Ok(dangling)
    }

    pub(super) fn require_none(&self, unsavable: &[String]) -> Result<()> {
        if unsavable.is_empty() {
            return Ok(());
        }
        let (folder, paths) = (self.path.display(), list(unsavable));
        Err(failure(
            format!("{folder} holds changes in a repository of its own, which sw cannot save: {paths}"),
            "commit, move or delete them by hand",
        ))
    }

    /// Copies the commits that were made in submodules to the user's clones.
    pub fn keep_submodule_commits(&self, owner: &AgentName) -> Result<()> {
        for Link { path, users, .. } in self.submodules()? {
            let Some((inner, users)) = self.repository_at(&path).zip(users.as_deref().map(Git::at)) else { continue };
            let unpushed = ["rev-list", "--branches", "--glob=refs/stash*", "--not", "--remotes"];
            let unpushed = inner.cmd(unpushed).text()?;
            let tips = inner.tips(["refs/heads", "refs/stash"])?.into_values().map(|tip| tip.commit);
            for tip in std::iter::once(inner.head()?).chain(tips.filter(|tip| unpushed.contains(tip.as_str()))) {
                if users.resolve(tip.as_str())?.is_some() {
                    continue;
                }
                let reference = format!("{PREFIX}{owner}/{tip}");
                // Older protocols hand over only what a ref names.
                let fetch =
                    users.cmd(["-c", "protocol.file.allow=always", "-c", "protocol.version=2", "fetch", "--quiet"]);
                let fetch = fetch.args(["--no-tags", "--no-recurse-submodules"]).arg(inner.dir());
                fetch.arg(format!("{tip}:{reference}")).run()?;
                let text = format!("commits in the submodule {path}: saved in your clone of it as {reference}");
                self.note(EventKind::Saved, &text)?;
            }
        }
        Ok(())
    }
}

/// A shallow clone has no remote branch that holds what it fetched, so its log of HEAD decides.
fn has_own_commits(git: &Git) -> Result<bool> {
    if git.cmd(["rev-list", "--max-count=1", "HEAD", "--branches", "--not", "--remotes"]).text()?.is_empty() {
        return Ok(false);
    }
    let moves = git.cmd(["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD"]).text()?;
    let makes_none = |step: &str| ["clone:", "checkout:", "reset:"].iter().any(|verb| step.starts_with(verb));
    Ok(moves.is_empty() || !moves.lines().all(makes_none))
}

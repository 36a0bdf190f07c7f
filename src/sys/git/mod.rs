//! Git, run as a program so that the user's hooks, signing and merge drivers behave as usual.

mod commits;
pub mod debris;
mod differences;
mod discover;
mod index;
mod merge_tree;
mod objects;
pub mod racy;
mod refs;
pub mod reftable;
mod register;
mod session;
mod snapshot;
mod swap;
mod worktrees;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

pub use self::commits::SIGNING_PATIENCE;
pub use self::differences::{Difference, raw_records};
pub use self::discover::{Location, linked_worktrees, locate};
pub use self::index::HeldIndex;
pub use self::merge_tree::Merge;
pub use self::objects::{Entry, Mode, ObjectId, Objects, Tree};
pub use self::register::register_plainly;
pub use self::swap::Swap;
pub use self::worktrees::WorktreeEntry;
use super::environment::Changes;
use super::process::Cmd;
use crate::model::failure::failure;
use crate::model::ids::{Branch, CommitId, TreeId};

/// `git merge-tree --write-tree` came with this version.
const OLDEST_VERSION: (u32, u32) = (2, 38);
/// Long enough for a huge checkout, and an end to a hook or a signer that waits for a person.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

/// Goes before a git command's name.
pub const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

pub fn no_such_branch(branch: &Branch) -> anyhow::Error {
    failure(format!("there is no branch named {branch}"), "`git branch` lists the branches")
}

/// The commit that a ref names.
pub struct Tip {
    pub commit: CommitId,
    pub subject: String,
}

pub enum Kinship<'a> {
    /// This one of the two holds the other.
    HeldBy(&'a CommitId),
    /// They have these merge bases, or none.
    Forked(Vec<CommitId>),
}

/// Git as run in one folder: the top of a worktree, or a git dir.
#[derive(Clone, Debug)]
pub struct Git {
    dir: PathBuf,
    environment: Changes,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        let mut environment = Changes::default();
        environment.set("GIT_TERMINAL_PROMPT", "0").set("GIT_EDITOR", "true").set("GIT_OPTIONAL_LOCKS", "0");
        // A worktree that has lost its `.git` must not be taken for part of a repository above it.
        environment.set("GIT_CEILING_DIRECTORIES", dir.parent().unwrap_or(dir));
        Self { dir: dir.to_owned(), environment }
    }

    pub fn with(mut self, changes: &Changes) -> Self {
        self.environment.extend(changes);
        self
    }

    /// The same environment, in another folder.
    pub fn moved_to(&self, dir: &Path) -> Self {
        Self { dir: dir.to_owned(), environment: self.environment.clone() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn cmd(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        Cmd::new("git").dir(&self.dir).envs(&self.environment).timeout(TIME_LIMIT).args(args)
    }

    pub fn version(&self) -> Result<(u32, u32)> {
        let banner = self.cmd(["--version"]).text().context("sw needs git")?;
        let mut numbers = banner.trim_start_matches("git version ").split('.').map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok((major, minor)),
            _ => anyhow::bail!("cannot read git's version in `{banner}`"),
        }
    }

    pub fn require_supported_version(&self) -> Result<()> {
        let (version, (major, minor)) = (self.version()?, OLDEST_VERSION);
        if version < OLDEST_VERSION {
            let message = format!("sw needs git {major}.{minor} or later, and this is git {}.{}", version.0, version.1);
            return Err(failure(message, "install a newer git"));
        }
        Ok(())
    }

    /// The commit that a revision names, if it names one.
    pub fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        if let Some(head) = (revision == "HEAD").then(|| refs::head(&self.dir)).flatten() {
            return Ok(Some(head));
        }
        let query =
            self.cmd(["rev-parse", "--verify", "--quiet", "--end-of-options"]).arg(format!("{revision}^{{commit}}"));
        Ok(query.answer()?.map(CommitId::new))
    }

    pub fn head(&self) -> Result<CommitId> {
        self.resolve("HEAD")?.with_context(|| format!("{} has no commit checked out", self.dir.display()))
    }

    /// The branch's commit, or `None` if there is no such branch. A name such as `main~1` is no branch.
    pub fn find_branch(&self, branch: &Branch) -> Result<Option<CommitId>> {
        let is_revision = ["~", "^", ":", "..", "@{"].iter().any(|syntax| branch.as_str().contains(syntax));
        if is_revision {
            return Ok(None);
        }
        refs::branch_tip(&self.dir, branch).map_or_else(|| self.resolve(&branch.full_ref()), Ok)
    }

    pub fn tip(&self, branch: &Branch) -> Result<CommitId> {
        self.find_branch(branch)?.ok_or_else(|| no_such_branch(branch))
    }

    /// The refs that have one of these full names, or are in a folder that has, by their full names.
    pub fn tips(&self, names: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<BTreeMap<String, Tip>> {
        let listing = self.cmd(["for-each-ref", "--format=%(refname) %(objectname) %(subject)"]).args(names).text()?;
        let read = |line: &str| {
            let mut fields = line.splitn(3, ' ').map(str::to_owned);
            Some((fields.next()?, Tip { commit: CommitId::new(fields.next()?), subject: fields.next()? }))
        };
        Ok(listing.lines().filter_map(read).collect())
    }

    /// What follows `sw/` in each branch that starts so. Unlike `tips`, it reads no commit.
    pub fn agent_branches(&self) -> Result<Vec<String>> {
        let names = self.cmd(["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/sw/"]).text()?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    /// `None` if HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<Branch>> {
        if let Some(branch) = refs::checked_out(&self.dir) {
            return Ok(Some(branch));
        }
        let name = self.cmd(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        Ok(name.as_deref().and_then(|name| name.strip_prefix("refs/heads/")).map(Branch::new))
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        Ok(TreeId::new(self.cmd(["rev-parse", &format!("{commit}^{{tree}}")]).text()?))
    }

    pub fn is_ancestor(&self, ancestor: &CommitId, descendant: &CommitId) -> Result<bool> {
        Ok(ancestor == descendant
            || self.cmd(["merge-base", "--is-ancestor"]).args([ancestor, descendant]).answer()?.is_some())
    }

    /// Like `is_ancestor`, for commits that may have been pruned, or never fetched.
    pub fn holds(&self, descendant: &CommitId, commit: &CommitId) -> Result<bool> {
        let is_here = |commit: &CommitId| self.resolve(commit.as_str()).map(|found| found.is_some());
        Ok(descendant == commit
            || (is_here(descendant)? && is_here(commit)? && self.is_ancestor(commit, descendant)?))
    }

    /// Whether two commits need joining, and from where.
    pub fn kinship<'a>(&self, a: &'a CommitId, b: &'a CommitId) -> Result<Kinship<'a>> {
        let bases = self.merge_bases(a, b)?;
        let holder = [(a, b), (b, a)].into_iter().find(|(_, held)| bases.contains(held));
        Ok(holder.map_or(Kinship::Forked(bases), |(holder, _)| Kinship::HeldBy(holder)))
    }

    /// There are several after merges that crossed.
    pub fn merge_bases(&self, a: &CommitId, b: &CommitId) -> Result<Vec<CommitId>> {
        let listing = self.cmd(["merge-base", "--all"]).args([a, b]).answer()?;
        Ok(listing.unwrap_or_default().lines().map(CommitId::new).collect())
    }

    pub fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.merge_bases(a, b)?.into_iter().next())
    }

    /// Between two commits or two trees. Both paths of a rename are listed.
    pub fn changed_paths<Id: AsRef<OsStr>>(&self, from: &Id, to: &Id) -> Result<Vec<String>> {
        self.cmd(["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"])
            .args([from, to])
            .records()
    }

    /// The paths that differ from HEAD in this worktree, untracked ones included.
    pub fn dirty_paths(&self) -> Result<Vec<String>> {
        let status = self.cmd(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]).records()?;
        Ok(status.iter().filter_map(|entry| entry.get(3..)).map(str::to_owned).collect())
    }

    /// The folders that the index has as links to a commit, as a submodule is. One in conflict comes once for each side.
    pub fn gitlinks(&self) -> Result<Vec<(String, CommitId)>> {
        let read = |entry: &String| {
            let (summary, path) = entry.strip_prefix("160000 ")?.split_once('\t')?;
            Some((path.to_owned(), CommitId::new(summary.split(' ').next()?)))
        };
        Ok(self.cmd(["ls-files", "-z", "--stage"]).records()?.iter().filter_map(read).collect())
    }

    /// Whether the path links to `commit` in `old`, or in any commit from there to `new`.
    pub fn was_linked(&self, path: &str, commit: &CommitId, old: &CommitId, new: &CommitId) -> Result<bool> {
        let range = format!("{old}..{new}");
        let changes = self.cmd(["--literal-pathspecs", "rev-list", "--full-history", &range, "--", path]).text()?;
        for at in std::iter::once(old.as_str()).chain(changes.lines()) {
            let link = self.cmd(["rev-parse", "--verify", "--quiet", &format!("{at}:{path}")]).answer()?;
            if link.as_deref() == Some(commit.as_str()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn has_staged_changes(&self) -> Result<bool> {
        Ok(self.cmd(["diff", "--cached", "--quiet", "--ignore-submodules=none"]).answer()?.is_none())
    }

    /// Whether the index has the path, or anything below it.
    pub fn tracks(&self, path: &str) -> Result<bool> {
        Ok(!self.cmd(["ls-files", "--", path]).text()?.is_empty())
    }

    /// Whether nothing differs from HEAD, even in a submodule that git is told to ignore.
    pub fn is_spotless(&self) -> Result<bool> {
        let status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
        Ok(self.cmd(status).text()?.is_empty())
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.cmd(["config", "--get", key]).answer()
    }
}

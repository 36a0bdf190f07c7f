//! Makes commits without a worktree, signed and named as the user has set.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{Git, Kinship};
use crate::model::ids::{CommitId, TreeId};
use crate::sys::environment::Changes;
use crate::sys::process::Cmd;

/// Long enough to touch a key, and an end to a signer that waits for a terminal.
pub const SIGNING_PATIENCE: Duration = Duration::from_secs(20);

impl Git {
    /// Makes a commit without touching a ref or running a hook. It is not signed.
    pub fn commit_tree(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        Ok(CommitId::new(self.commit_tree_cmd(tree, parents, message).text()?))
    }

    /// Like `commit_tree`, but signed if the user has set that: for a commit that may enter a target's history.
    pub fn commit_for_history(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        if self.signs_commits()? {
            self.signed_commit(tree, parents, message)
        } else {
            self.commit_tree(tree, parents, message)
        }
    }

    pub fn signed_commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let signed = self.commit_tree_cmd(tree, parents, message).arg("-S").timeout(SIGNING_PATIENCE).text();
        Ok(CommitId::new(signed.context("signing the commit failed")?))
    }

    fn commit_tree_cmd(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Cmd {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        self.cmd(["commit-tree", tree.as_str()]).args(parents).input(message)
    }

    pub fn signs_commits(&self) -> Result<bool> {
        Ok(self.cmd(["config", "--type=bool", "--get", "commit.gpgSign"]).answer()?.as_deref() == Some("true"))
    }

    /// A commit that holds both and is only measured from, made if neither holds the other. `None` if they conflict.
    pub fn join_unsigned(&self, ours: &CommitId, theirs: &CommitId, message: &str) -> Result<Option<CommitId>> {
        if let Kinship::HeldBy(holder) = self.kinship(ours, theirs)? {
            return Ok(Some(holder.clone()));
        }
        self.merged_tree(ours, theirs)?.map(|tree| self.commit_tree(&tree, &[ours, theirs], message)).transpose()
    }

    pub fn has_identity(&self) -> Result<bool> {
        Ok(self.cmd(["var", "GIT_COMMITTER_IDENT"]).output()?.succeeded()
            && self.cmd(["var", "GIT_AUTHOR_IDENT"]).output()?.succeeded())
    }

    /// The variables that let git commit where the user has set no name.
    pub fn fallback_identity(&self) -> Result<Changes> {
        let mut changes = Changes::default();
        if !self.has_identity()? {
            let name = self.config("user.name")?.filter(|name| !name.is_empty()).unwrap_or_else(|| "sw".to_owned());
            let email = self.config("user.email")?.unwrap_or_else(|| "sw@localhost".to_owned());
            changes.set("GIT_AUTHOR_NAME", &name).set("GIT_COMMITTER_NAME", &name);
            changes.set("GIT_AUTHOR_EMAIL", &email).set("GIT_COMMITTER_EMAIL", &email);
        }
        Ok(changes)
    }
}

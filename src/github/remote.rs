//! The git remote: which repository it is, what its branches hold, and pushing to it.

use std::collections::HashMap;

use anyhow::{Result, anyhow};

use crate::model::failure::failure;
use crate::model::ids::{Branch, CommitId};
use crate::model::pull::PullConfig;
use crate::model::text::one_line;
use crate::sys::gh::Trouble;
use crate::sys::git::Git;
use crate::sys::latch::Latch;
use crate::sys::process::{Cmd, Output};

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl Address {
    pub fn find(git: &Git, config: &PullConfig) -> Result<Self> {
        let remote = &config.remote;
        let url = git.config(&format!("remote.{remote}.url"))?.ok_or_else(|| {
            failure(format!("there is no remote named {remote}"), "add it with `git remote add`, or set `pr.remote`")
        })?;
        let hint = "set `pr.repo` to OWNER/NAME or HOST/OWNER/NAME";
        match &config.repo {
            Some(repo) => Self::parse(repo)
                .or_else(|| Self::parse(&format!("github.com/{repo}")))
                .ok_or_else(|| failure(format!("`{repo}` does not name a repository"), hint)),
            None => Self::parse(&url)
                .ok_or_else(|| failure(format!("the URL of {remote} does not name a repository on GitHub"), hint)),
        }
    }

    /// Reads a URL, `USER@HOST:OWNER/NAME` or `HOST/OWNER/NAME`.
    pub fn parse(text: &str) -> Option<Self> {
        let (has_scheme, rest) = text.split_once("://").map_or((false, text), |(_, rest)| (true, rest));
        let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
        let (authority, path) = if has_scheme { rest.split_once('/') } else { rest.split_once([':', '/']) }?;
        let host = authority.split(':').next()?;
        let path = path.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        let is_word = |word: &str| {
            word.contains(|c: char| c != '.') && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let host = if host == "ssh.github.com" { "github.com" } else { host };
        [host, owner, name].into_iter().all(is_word).then(|| Self {
            host: host.to_owned(),
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.owner, self.name)
    }
}

pub struct Remote {
    git: Git,
    name: String,
    latch: Option<Latch>,
}

impl Remote {
    pub fn new(git: Git, config: &PullConfig, latch: Option<&Latch>) -> Self {
        Self { git, name: config.remote.clone(), latch: latch.cloned() }
    }

    fn cmd(&self, args: &[&str]) -> Cmd {
        self.git.cmd(args).env("LC_ALL", "C").args(["--", &self.name]).cancel_on(self.latch.as_ref())
    }

    /// The tips of those of the branches that exist, with their commits fetched. No ref of the user's moves.
    pub fn fetch<'a>(&self, branches: impl IntoIterator<Item = &'a Branch>) -> Result<HashMap<Branch, CommitId>> {
        let listing = reached(self.cmd(&["ls-remote", "--heads"]).args(branches.into_iter().map(Branch::full_ref)))?;
        let read = |line: &str| {
            let (commit, name) = line.split_once("\trefs/heads/")?;
            Some((Branch::new(name), CommitId::new(commit)))
        };
        let tips: HashMap<Branch, CommitId> = listing.lines().filter_map(read).collect();
        if !tips.is_empty() {
            // Git asks the remote for nothing when it has all of these.
            let fetch =
                ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
            reached(self.cmd(&fetch).args(tips.values()))?;
        }
        Ok(tips)
    }

    pub fn tip(&self, branch: &Branch) -> Result<CommitId> {
        self.fetch([branch])?.remove(branch).ok_or_else(|| self.lacks(branch))
    }

    pub fn lacks(&self, branch: &Branch) -> anyhow::Error {
        let name = &self.name;
        failure(format!("{name} has no branch named {branch}"), format!("push it with `git push {name} {branch}`"))
    }

    /// Moves the branch only if it is still at `lease`, or still absent. Says whether it did.
    pub fn push(&self, branch: &Branch, lease: Option<&CommitId>, tip: &CommitId) -> Result<bool> {
        let lease = format!("--force-with-lease={}:{}", branch.full_ref(), lease.map_or("", CommitId::as_str));
        let push = self.cmd(&["push", "--no-follow-tags", &lease]).arg(format!("{tip}:{}", branch.full_ref()));
        let output = push.output()?;
        if output.succeeded() { Ok(true) } else { rejection(branch, &output).map_or(Ok(false), Err) }
    }
}

fn reached(command: Cmd) -> Result<String> {
    let output = command.output()?;
    if output.succeeded() {
        Ok(output.text())
    } else {
        Err(Trouble::Unreachable(one_line(&output.complaint(), 400)).into())
    }
}

/// `None` if somebody else has pushed meanwhile.
fn rejection(branch: &Branch, output: &Output) -> Option<anyhow::Error> {
    let said = one_line(&output.complaint(), 600);
    let lower = output.complaint().to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let trouble = if says(&["to create or update workflow"]) {
        let remedy = "add it with `gh auth refresh --scopes workflow`";
        Trouble::Denied(format!("the push changes a workflow file, and the token lacks the `workflow` scope; {remedy}"))
    } else if says(&["added to a merge queue", "queued for merging"]) {
        Trouble::Refused(format!("{branch} is in the merge queue, and cannot be pushed to"))
    } else if says(&["gh006", "protected branch", "repository rule violations"]) {
        Trouble::Denied(format!("{branch} is protected, so the push was refused: {said}; change its rules"))
    } else if says(&["stale info"]) {
        return None;
    } else if says(&["[remote rejected]", "permission"]) {
        Trouble::Denied(format!("the remote refused the push of {branch}: {said}; put that right"))
    } else if says(&["failed to push some refs"]) {
        return Some(anyhow!("the push of {branch} failed, perhaps in a pre-push hook: {said}"));
    } else {
        Trouble::Unreachable(said)
    };
    Some(trouble.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_remote_names_the_same_repository() {
        let expected = Address { host: "github.com".into(), owner: "acme".into(), name: "my.app".into() };
        for url in [
            "https://github.com/acme/my.app",
            "https://me:secret@github.com/acme/my.app.git/",
            "git@github.com:acme/my.app.git",
            "ssh://git@ssh.github.com:443/acme/my.app.git",
            "github.com/acme/my.app",
        ] {
            assert_eq!(Address::parse(url).as_ref(), Some(&expected), "{url}");
        }
        for path in ["/srv/git/app.git", "../acme/app", "file:///acme/app", "acme/app", "https://host/a/b/c"] {
            assert_eq!(Address::parse(path), None, "{path}");
        }
    }
}

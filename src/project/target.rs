//! The branch that work starts from and lands on.

use anyhow::Result;

use super::Project;
use crate::model::config::{Checkout, Config};
use crate::model::failure::failure;
use crate::model::ids::Branch;
use crate::sys::git::Git;

/// The branch that new work starts from and lands on.
pub fn default_target(project: &Project, config: &Config, checkout: &Checkout) -> Result<Branch> {
    let here = if project.is_in_workers_worktree()? { &checkout.path } else { project.here() };
    config.target.clone().map(Ok).unwrap_or_else(|| {
        let hint = "check out a branch, name one with --into, or set `target` in .sw/config.yaml";
        Git::at(here)
            .current_branch()?
            .ok_or_else(|| failure("HEAD is detached, so there is no branch to land on", hint))
    })
}

pub fn require_a_commit(project: &Project) -> Result<()> {
    if project.git().cmd(["rev-list", "--max-count=1", "--all"]).text()?.is_empty() {
        let hint = "make a first commit, for instance with `git commit --allow-empty -m Start`";
        return Err(failure("this repository has no commit yet", hint));
    }
    Ok(())
}

pub fn require_branch(project: &Project, branch: &Branch) -> Result<()> {
    project.git().tip(branch).map(drop).or_else(|missing| require_a_commit(project).and(Err(missing)))
}

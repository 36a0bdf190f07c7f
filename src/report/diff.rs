//! What a task would land, and where its worktree is.

use std::path::PathBuf;

use anyhow::Result;

use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::CommitId;
use crate::project::{Project, config};
use crate::worker::prepare;
use crate::worktree::{Worktree, saved};

pub fn worktree_path(project: &Project, agent: &Agent) -> Result<PathBuf> {
    let path = agent.slot.map(|slot| project.worktree_path(slot)).transpose()?;
    path.filter(|path| agent.progress.base.is_some() && path.is_dir()).ok_or_else(|| {
        let hint = if agent.progress.base.is_none() {
            "it gets one when it starts".to_owned()
        } else {
            format!("`sw restore {}` makes it again", agent.name)
        };
        failure(format!("{} is {}, and has no worktree", agent.name, agent.state), hint)
    })
}

/// The two ends of the task's own change: what was checked, or else all that is there now, committed or not.
pub fn range(project: &Project, agent: &Agent) -> Result<(CommitId, CommitId)> {
    if let (Some(base), Some(work)) = (&agent.progress.base, &agent.progress.work) {
        return Ok((base.clone(), work.tip.clone()));
    }
    let (git, config) = (project.git(), config::load_or_default(&agent.orders.checkout));
    let worktree = agent.slot.map(|slot| Worktree::new(project, &config, slot)).transpose()?;
    let tip = match worktree.filter(|worktree| agent.progress.base.is_some() && worktree.exists()) {
        Some(worktree) => Some(saved::snapshot(&worktree, None, "uncommitted changes")?),
        None => {
            let last = saved::last_of(project, agent)?.filter(saved::Saved::comes_back);
            last.map(|saved| saved.commit).or(git.find_branch(&agent.branch())?)
        }
    };
    match tip.filter(|_| agent.progress.base.is_some()) {
        Some(tip) => Ok((prepare::base_now(&git, agent, &tip)?, tip)),
        None => Err(failure(
            format!("{} is {}, and has no changes", agent.task, agent.state),
            "`sw status` says what it waits for",
        )),
    }
}

pub fn diff(project: &Project, agent: &Agent, only_stat: bool) -> Result<Vec<u8>> {
    let (base, tip) = range(project, agent)?;
    Ok(project
        .git()
        .cmd(["diff", "--no-ext-diff", "--no-color"])
        .args(only_stat.then_some("--stat"))
        .args([base, tip])
        .arg("--")
        .run()?
        .stdout)
}

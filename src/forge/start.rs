//! What a task that lands by pull request starts from. The local target may be stale, or hold commits that are private.

use anyhow::{Context, Result};

use super::parents;
use crate::github::GitHub;
use crate::github::remote::Remote;
use crate::model::agent::Agent;
use crate::model::config::Config;
use crate::model::failure::failure;
use crate::model::ids::{Branch, CommitId};
use crate::project::Project;
use crate::sys::git::Git;
use crate::sys::latch::Latch;

/// `None` for a task that lands through the queue.
pub fn starting_point(project: &Project, config: &Config, agent: &Agent, latch: &Latch) -> Result<Option<CommitId>> {
    let Some(terms) = agent.orders.pull else { return Ok(None) };
    let remote = Remote::new(project.git(), &config.pr, Some(latch));
    if let Some(number) = terms.adopt {
        let summary = GitHub::new(project, &config.pr, Some(latch))?.adoptable(number)?;
        return remote.tip(&summary.head_ref_name).map(Some);
    }
    // What the target has gained since the parent began would otherwise show in this pull request.
    if let [parent] = project.store.open_parents(agent.task)?.as_slice()
        && let Some(work) = &parent.progress.work
        && parents::are_in(project, agent, &work.tip)?
    {
        return Ok(Some(work.tip.clone()));
    }
    remote.tip(&agent.orders.target).map(Some)
}

/// The local target and the remote's each lack what has landed on the other.
pub fn require_parents(project: &Project, config: &Config, agent: &Agent, start: &CommitId) -> Result<()> {
    let Some(task) = parents::left_on_other_side(project, agent, start)? else { return Ok(()) };
    let (remote, target) = (&config.pr.remote, &agent.orders.target);
    let (only, remedy) = if agent.orders.pull.is_some() { ("here", "push") } else { ("on GitHub", "pull") };
    Err(failure(
        format!("it comes after {task}, which is in {target} only {only}"),
        format!("`git {remedy} {remote} {target}` brings it over"),
    ))
}

/// What the task's changes are measured from. All of an adopted pull request is its to answer for.
pub fn base(project: &Project, config: &Config, agent: &Agent, start: CommitId, latch: &Latch) -> Result<CommitId> {
    if agent.orders.pull.is_none_or(|terms| terms.adopt.is_none()) {
        return Ok(start);
    }
    let remote = Remote::new(project.git(), &config.pr, Some(latch));
    fork_point(&project.git(), &remote, &agent.orders.target, &start)
}

pub(super) fn fork_point(git: &Git, remote: &Remote, base: &Branch, head: &CommitId) -> Result<CommitId> {
    git.merge_base(&remote.tip(base)?, head)?.with_context(|| format!("the pull request shares no history with {base}"))
}

//! Whether a commit has the work of those of a task's dependencies that have landed.

use anyhow::Result;

use super::observe::checked_work;
use crate::model::agent::Agent;
use crate::model::ids::{CommitId, TaskId};
use crate::project::Project;
use crate::store::Store;

/// Those that landed on the task's own target, each with the commit that it became.
fn merged(store: &Store, agent: &Agent) -> Result<Vec<(TaskId, CommitId)>> {
    let mut merged = Vec::new();
    for task in store.landed_parents(agent.task)? {
        let landing = store.last_landed_of(task)?.filter(|landing| landing.request.target == agent.orders.target);
        merged.extend(landing.and_then(|landing| Some((task, landing.commit?))));
    }
    Ok(merged)
}

pub fn are_in(project: &Project, agent: &Agent, tip: &CommitId) -> Result<bool> {
    for (_, commit) in merged(&project.store, agent)? {
        if !project.git().holds(tip, &commit)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether finished work that is stacked on the agent's needs what `base` has gained over `tip`.
pub fn are_needed_above(project: &Project, agent: &Agent, tip: &CommitId, base: &CommitId) -> Result<bool> {
    let store = &project.store;
    for pull in store.pulls()? {
        if store.unlanded_dependencies(pull.task)?.contains(&agent.task) && store.open_parents(pull.task)?.len() == 1 {
            let above = store.agent(pull.task)?;
            if checked_work(&above).is_some() && !are_in(project, &above, tip)? && are_in(project, &above, base)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// One that landed the other way, and whose work `tip` lacks. Only a person pushes or pulls the target.
pub fn left_on_other_side(project: &Project, agent: &Agent, tip: &CommitId) -> Result<Option<TaskId>> {
    let git = project.git();
    for (task, commit) in merged(&project.store, agent)? {
        if project.store.agent(task)?.orders.pull.is_some() == agent.orders.pull.is_some() || git.holds(tip, &commit)? {
            continue;
        }
        // It may have been rebased on the way.
        if git.resolve(commit.as_str())?.is_none() || git.merged_tree(tip, &commit)? != Some(git.tree_of(tip)?) {
            return Ok(Some(task));
        }
    }
    Ok(None)
}

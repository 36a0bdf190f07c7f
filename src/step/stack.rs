//! When a task that lands by pull request may start: all its parents have merged but one, and that one is green.

use anyhow::Result;

use crate::model::agent::Agent;
use crate::model::task::Dependency;
use crate::store::Store;

/// The parents that the task has yet to wait for. A reviewer builds on nothing, and so need not wait.
pub fn unready_parents(store: &Store, agent: &Agent) -> Result<Vec<Dependency>> {
    let is_to_start = agent.wants_turn() && agent.progress.base.is_none();
    if agent.orders.pull.is_none() || agent.only_looks() || !is_to_start {
        return Ok(Vec::new());
    }
    if agent.lane().map(|lane| store.lane_base(&lane.branch)).transpose()?.flatten().is_some() {
        return Ok(Vec::new());
    }
    let mut parents = store.open_parents(agent.task)?;
    parents.retain(|parent| parent.orders.pull.is_some());
    if let [parent] = parents.as_slice()
        && let Some(work) = parent.progress.work.as_ref().filter(|_| parent.is_ready_to_land())
        && store.pull(parent.task)?.is_some_and(|pull| pull.green.as_ref() == Some(&work.tip))
    {
        return Ok(Vec::new());
    }
    let dependency = |parent: Agent| {
        let run = parent.node.map(|member| member.run);
        Dependency { task: parent.task, state: parent.state, is_slung: true, run }
    };
    Ok(parents.into_iter().map(dependency).collect())
}

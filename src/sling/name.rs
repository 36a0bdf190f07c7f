//! Chooses an agent's name, which no other agent and no branch may have.

use anyhow::Result;

use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::{AgentName, Capability, TaskId};
use crate::model::task::TaskState;
use crate::project::Project;
use crate::store::{Store, Tx};

/// The agent of that name, and whether it gives the name up, having failed before it had a worktree.
fn holder_of(store: &Store, name: &AgentName) -> Result<Option<(Agent, bool)>> {
    Ok(store.agent_named(name)?.map(|agent| {
        let yields = agent.state == TaskState::Failed && agent.progress.base.is_none();
        (agent, yields)
    }))
}

fn name_taken(holder: &Agent) -> anyhow::Error {
    let hint = format!("choose another; `sw sling {}` takes up that task, if it has ended", holder.task);
    failure(format!("the name `{}` is taken by {} ({})", holder.name, holder.task, holder.state), hint)
}

pub fn require_free_name(project: &Project, name: &AgentName) -> Result<()> {
    if name.is_reserved() {
        return Err(failure(format!("the name `{name}` is reserved"), "choose another"));
    }
    if let Some((holder, false)) = holder_of(&project.store, name)? {
        return Err(name_taken(&holder));
    }
    if project.git().find_branch(&name.branch())?.is_some() {
        return Err(failure(
            format!("the name `{name}` is taken: the branch {} exists", name.branch()),
            "choose another",
        ));
    }
    Ok(())
}

pub fn take_name(
    project: &Project,
    tx: &Tx,
    task: TaskId,
    wished: Option<&AgentName>,
    role: &Capability,
) -> Result<AgentName> {
    let Some(name) = wished else {
        // A branch can outlive the store that knew of it.
        let stem = format!("{}-{}", role, task.0);
        for name in std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}-{n}"))).map(AgentName::new) {
            if tx.agent_named(&name)?.is_none() && project.git().find_branch(&name.branch())?.is_none() {
                return Ok(name);
            }
        }
        unreachable!("the candidates never end");
    };
    match holder_of(tx, name)? {
        Some((holder, false)) => return Err(name_taken(&holder)),
        Some((mut holder, true)) => {
            holder.name = AgentName::new(format!("{name}-was-{}", holder.task.0));
            holder.halt(TaskState::Dropped, format!("it never started, and {task} has taken its place"));
            tx.save(&holder)?;
        }
        None => {}
    }
    Ok(name.clone())
}

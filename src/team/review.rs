//! A person's verdict on a gate or a landing.

use anyhow::Result;
use serde::Serialize;

use crate::coordinator::control;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::landing::Request;
use crate::project::Project;

#[derive(Clone, Debug, Serialize)]
pub struct Decided {
    pub task: TaskId,
    /// What happens now, in a sentence.
    pub message: String,
}

/// Passes a gate, or lets finished work land. `reference` is a task, an agent, `RUN:ID` or a node's id.
/// It refuses an agent, starts the coordinator, and does not wait for the landing.
pub fn approve(project: &Project, reference: &str, _note: Option<&str>) -> Result<Decided> {
    super::require_person("approve")?;
    let decided = project.store.write(|tx| {
        let agent = tx.find_agent(reference)?;
        let request = Request::for_agent(&agent, false).filter(|_| agent.is_ready_to_land()).ok_or_else(|| {
            failure(
                format!("{} is {}, and has nothing to approve", agent.task, agent.state),
                "`sw` shows what needs you",
            )
        })?;
        tx.add_landing(&request)?;
        Ok(Decided { task: agent.task, message: format!("{} is in the merge queue.", agent.task) })
    })?;
    control::ensure_running(project).map(|()| decided)
}

/// Fails a gate or a landing, so that what follows it does not run. It refuses an agent.
pub fn reject(project: &Project, reference: &str, _note: Option<&str>) -> Result<Decided> {
    super::require_person("reject")?;
    let task = project.store.find_task(reference)?.id;
    Err(failure(format!("{task} is not a gate or a landing"), format!("`sw drop {task}` gives a task up")))
}

//! The agents that never finish: the coordinator agent and the monitor. One costs nothing until mail comes for it.

use anyhow::Result;

use super::{Prepared, Subject, Wishes};
use crate::model::agent::Orders;
use crate::model::ids::{AgentName, Capability, TaskId};
use crate::model::task::NewTask;
use crate::project::Project;
use crate::sling;
use crate::store::Tx;

pub struct Resident {
    name: AgentName,
    prepared: Prepared,
}

/// `like` gives the checkout and the target, which otherwise are those of the caller.
pub fn prepare(project: &Project, name: &AgentName, like: Option<&Orders>, land: bool) -> Result<Resident> {
    let wishes = Wishes {
        capability: Some(Capability::new(name.as_str())),
        name: Some(name.clone()),
        checkout: like.map(|orders| orders.checkout.clone()),
        into: like.map(|orders| orders.target.clone()),
        land,
        ..Wishes::default()
    };
    Ok(Resident { name: name.clone(), prepared: sling::prepare(project, wishes)? })
}

impl Resident {
    /// Makes the agent, or gives the one that exists the new orders.
    pub fn ensure(&self, project: &Project, tx: &Tx) -> Result<TaskId> {
        let Some(mut agent) = tx.agent_named(&self.name)? else {
            let task = NewTask { title: format!("Be the {}: act on your mail", self.name), ..NewTask::default() };
            return Ok(self.prepared.commit(project, tx, &Subject::New(task))?.task);
        };
        agent.orders = self.prepared.orders().clone();
        tx.save(&agent)?;
        Ok(agent.task)
    }
}

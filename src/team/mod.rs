//! What people and agents do to tasks. Every interface calls these same functions.

pub mod attach;
pub mod claim;
pub mod clean;
mod family;
pub mod resident;
pub mod resume;
pub mod review;
pub mod sling;
pub mod stop;
pub mod task;
pub mod wait;

use anyhow::Result;

use crate::mail;
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::AgentName;
use crate::store::Store;

/// The agent that is running this command, or `None` for a person.
pub fn caller(store: &Store) -> Result<Option<Agent>> {
    let name = mail::identity()?;
    if name.is_human() {
        return Ok(None);
    }
    let agent = store.agent_named(&name)?;
    agent.map(Some).ok_or_else(|| failure(format!("SW_AGENT is `{name}`, but there is no such agent here"), "unset it"))
}

/// Whom the agent asks: its parent, or else the user.
pub fn superior_of(store: &Store, name: &AgentName) -> Result<AgentName> {
    let parent =
        store.agent_named(name)?.and_then(|agent| agent.parent).map(|parent| store.task(parent)).transpose()?;
    Ok(parent.and_then(|parent| parent.agent).unwrap_or_else(AgentName::human))
}

/// For a decision that is a person's to make.
pub fn require_person(command: &str) -> Result<()> {
    if mail::identity()?.is_human() {
        return Ok(());
    }
    Err(failure(format!("`sw {command}` is for a person, not an agent"), "ask for it with `sw mail ask --to human`"))
}

/// A person may act on any task, and an agent only on its own children.
fn require_authority(store: &Store, over: &Agent) -> Result<()> {
    match caller(store)? {
        Some(caller) if over.parent != Some(caller.task) => {
            Err(failure(format!("{} is not one of your children", over.name), "write to it, or to `human`, instead"))
        }
        _ => Ok(()),
    }
}

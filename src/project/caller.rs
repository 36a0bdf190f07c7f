//! Who is running this command, and what they may do.

use anyhow::Result;

use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::AgentName;
use crate::store::Store;
use crate::sys::environment;

/// Who is running this command: the agent named by `SW_AGENT`, or else a person.
pub fn name() -> Result<AgentName> {
    let Some(name) = environment::get(environment::AGENT) else { return Ok(AgentName::human()) };
    if name.eq_ignore_ascii_case(AgentName::sw().as_str()) {
        return Err(failure("no agent is named `sw`", format!("unset {}", environment::AGENT)));
    }
    name.parse()
}

/// The agent that is running this command, or `None` for a person.
pub fn agent(store: &Store) -> Result<Option<Agent>> {
    let name = name()?;
    if name.is_human() {
        return Ok(None);
    }
    let agent = store.agent_named(&name)?;
    agent.map(Some).ok_or_else(|| failure(format!("SW_AGENT is `{name}`, but there is no such agent here"), "unset it"))
}

/// Whether the caller is a worker with no terminal, which should end its turn and not block.
pub fn is_headless() -> bool {
    environment::get(environment::HEADLESS).is_some()
}

/// For a decision that is a person's to make.
pub fn require_person(command: &str) -> Result<()> {
    if name()?.is_human() {
        return Ok(());
    }
    Err(failure(format!("`sw {command}` is for a person, not an agent"), "ask for it with `sw mail ask --to human`"))
}

/// A person may act on any task, and an agent only on its own children.
pub fn require_authority(store: &Store, over: &Agent) -> Result<()> {
    match agent(store)? {
        Some(caller) if over.parent != Some(caller.task) => {
            Err(failure(format!("{} is not one of your children", over.name), "write to it, or to `human`, instead"))
        }
        _ => Ok(()),
    }
}

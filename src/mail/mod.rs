//! Mail between agents and people.

pub mod deliver;
mod frame;
pub mod send;

use anyhow::Result;

use crate::model::failure::failure;
use crate::model::ids::AgentName;
use crate::sys::environment;

/// Who is running this command: the agent named by `SW_AGENT`, or else a person.
pub fn identity() -> Result<AgentName> {
    let Some(name) = environment::get(environment::AGENT) else { return Ok(AgentName::human()) };
    if name.eq_ignore_ascii_case(AgentName::sw().as_str()) {
        return Err(failure("no agent is named `sw`", format!("unset {}", environment::AGENT)));
    }
    name.parse()
}

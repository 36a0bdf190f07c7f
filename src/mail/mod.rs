//! Mail between agents and people.

pub mod deliver;
mod frame;
pub mod send;

use anyhow::Result;

use self::send::Sent;
use crate::coordinator::control;
use crate::model::failure::failure;
use crate::model::ids::AgentName;
use crate::project::Project;
use crate::sys::environment;

/// Who is running this command: the agent named by `SW_AGENT`, or else a person.
pub fn identity() -> Result<AgentName> {
    let Some(name) = environment::get(environment::AGENT) else { return Ok(AgentName::human()) };
    if name.eq_ignore_ascii_case(AgentName::sw().as_str()) {
        return Err(failure("no agent is named `sw`", format!("unset {}", environment::AGENT)));
    }
    name.parse()
}

/// Sees that a coordinator runs if a recipient needs a turn. Tells a person if nobody is going to read the mail.
pub fn wake_recipients(project: &Project, sent: &Sent) -> Result<Option<&'static str>> {
    let note = if sent.wakes_somebody && !control::revive(project)? {
        "the coordinator is stopped, so the message waits for `sw coordinator start`"
    } else if sent.lacks_coordinator_agent {
        "there is no coordinator agent yet, so the message waits; `sw coordinator send TEXT` starts one"
    } else {
        return Ok(None);
    };
    Ok(identity()?.is_human().then_some(note))
}

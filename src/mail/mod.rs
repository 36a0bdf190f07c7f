//! Mail between agents and people.

pub mod conversation;
pub mod deliver;
mod frame;
pub mod relay;
pub mod send;

use anyhow::Result;

use self::send::Sent;
use crate::control;
use crate::model::ids::AgentName;
use crate::model::text::one_line;
use crate::project::Project;
use crate::project::caller::name;
use crate::store::Store;
use crate::sys::environment;

/// Sees that a coordinator runs if a recipient needs a turn. Tells a person if nobody is going to read the mail.
pub fn wake_recipients(project: &Project, sent: &Sent) -> Result<Option<&'static str>> {
    let note = if sent.wakes_somebody && !control::revive(project)? {
        "the coordinator is stopped, so the message waits for `sw coordinator start`"
    } else if sent.lacks_coordinator_agent {
        "there is no coordinator agent yet, so the message waits; `sw coordinator send TEXT` starts one"
    } else {
        return Ok(None);
    };
    Ok(name()?.is_human().then_some(note))
}

/// Whom the agent asks: its parent, or else the user.
pub fn superior_of(store: &Store, name: &AgentName) -> Result<AgentName> {
    let parent =
        store.agent_named(name)?.and_then(|agent| agent.parent).map(|parent| store.task(parent)).transpose()?;
    Ok(parent.and_then(|parent| parent.agent).unwrap_or_else(AgentName::human))
}

/// The subject of a message that is given none. Secrets go first, since one that has been cut is no longer known.
pub fn subject_of(body: &str) -> String {
    one_line(&environment::redact(body), 60)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_subject_holds_no_part_of_a_key_that_it_cuts() {
        let body = format!("{} ghp_{}", "x".repeat(35), "a1B2".repeat(9));
        assert!(!super::subject_of(&body).contains("a1B2"));
    }
}

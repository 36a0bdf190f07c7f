//! The event log's entries.

use serde::Serialize;

use super::ids::{AgentName, EventId, TaskId};
use super::time::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    /// A task changed state.
    State,
    /// An agent's process started.
    Started,
    Said,
    Tool,
    Claim,
    Gate,
    /// A gate failed and then passed on the same tree.
    Flake,
    Merge,
    /// Work was saved under `refs/sw/saved/`.
    Saved,
    Coordinator,
    /// A guard refused a tool call.
    Refused,
    Died,
    Watchdog,
    Warning,
    Error,
}

impl EventKind {
    pub fn is_trouble(self) -> bool {
        matches!(self, Self::Flake | Self::Refused | Self::Died | Self::Watchdog | Self::Warning | Self::Error)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub id: EventId,
    pub at: Moment,
    pub task: Option<TaskId>,
    pub agent: Option<AgentName>,
    pub kind: EventKind,
    pub text: String,
}

impl Event {
    /// The agent that it is about, or else sw itself.
    pub fn who(&self) -> &str {
        self.agent.as_ref().map_or("sw", AgentName::as_str)
    }
}

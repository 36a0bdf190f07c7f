//! A piece of work, whether or not an agent has it yet.

use serde::{Deserialize, Serialize};

use super::elsewhere::Awaited;
use super::ids::{AgentName, TaskId};
use super::run::RunId;
use super::time::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskState {
    Pending,
    Running,
    Waiting,
    NeedsYou,
    Done,
    Landed,
    Failed,
    Stopped,
    Dropped,
}

/// How the reason starts of a node that has failed and counts as done.
pub const FAILED_BUT_OPTIONAL: &str = "optional, and failed";

impl TaskState {
    /// Whether the task has yet to reach a result.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running | Self::Waiting | Self::NeedsYou)
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Done | Self::Landed)
    }

    /// Whether the task ended without its work being finished.
    pub fn is_abandoned(self) -> bool {
        matches!(self, Self::Failed | Self::Stopped | Self::Dropped)
    }

    /// For a person to read. An optional node that has failed is done only as far as its run is concerned.
    pub fn to_show(self, reason: Option<&str>) -> Self {
        let has_failed = self == Self::Done && reason.is_some_and(|reason| reason.starts_with(FAILED_BUT_OPTIONAL));
        if has_failed { Self::Failed } else { self }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub state: TaskState,
    pub reason: Option<String>,
    /// Nobody, until the task is slung.
    pub agent: Option<AgentName>,
    pub parent: Option<TaskId>,
    pub after: Vec<TaskId>,
    pub created_at: Moment,
    pub updated_at: Moment,
}

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    pub title: String,
    pub body: String,
    pub parent: Option<TaskId>,
    pub after: Vec<TaskId>,
    pub awaits: Vec<Awaited>,
}

/// A task that another waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dependency {
    pub task: TaskId,
    pub state: TaskState,
    pub is_slung: bool,
    pub run: Option<RunId>,
}

/// How far a group has come.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub finished: u32,
    pub total: u32,
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} finished", self.finished, self.total)
    }
}

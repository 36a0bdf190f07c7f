//! A task's state as a person thinks of it, which also takes in the merge queue.

use serde::Serialize;

use crate::model::agent::Agent;
use crate::model::landing::{Landing, LandingState};
use crate::model::task::{Task, TaskState};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Pending,
    Running,
    Waiting,
    #[strum(to_string = "needs you")]
    NeedsYou,
    /// Done, with changes that wait for `sw merge`.
    Ready,
    /// In the merge queue.
    Landing,
    /// In the merge queue, and getting no further.
    Held,
    Done,
    Landed,
    Failed,
    /// An optional node, whose run has gone on without it.
    #[strum(to_string = "failed")]
    OptionalFailed,
    Stopped,
    Dropped,
}

impl Stage {
    /// `landing` is the task's latest.
    pub fn of(task: &Task, agent: Option<&Agent>, landing: Option<&Landing>) -> Self {
        match (task.state, landing.map(|landing| landing.state)) {
            (_, Some(LandingState::Held)) => Self::Held,
            (_, Some(state)) if state.is_moving() => Self::Landing,
            (TaskState::Done, _) if agent.is_some_and(Agent::is_ready_to_land) => Self::Ready,
            (TaskState::Done, _) if task.state.to_show(task.reason.as_deref()) == TaskState::Failed => {
                Self::OptionalFailed
            }
            (TaskState::Pending, _) => Self::Pending,
            (TaskState::Running, _) => Self::Running,
            (TaskState::Waiting, _) => Self::Waiting,
            (TaskState::NeedsYou, _) => Self::NeedsYou,
            (TaskState::Done, _) => Self::Done,
            (TaskState::Landed, _) => Self::Landed,
            (TaskState::Failed, _) => Self::Failed,
            (TaskState::Stopped, _) => Self::Stopped,
            (TaskState::Dropped, _) => Self::Dropped,
        }
    }

    pub fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::OptionalFailed | Self::Landed | Self::Stopped | Self::Dropped)
    }
}

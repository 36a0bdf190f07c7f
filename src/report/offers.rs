//! Which actions make sense for a task. Both views show these, the likeliest first, and no others.

use serde::Serialize;

use crate::model::action::{Action, Offer};
use crate::model::agent::Agent;
use crate::model::landing::{Landing, LandingState};
use crate::model::run::Kind;
use crate::model::task::{Task, TaskState};

/// A task's state as a person thinks of it, which also takes in the merge queue.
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

pub fn for_task(task: &Task, agent: Option<&Agent>, stage: Stage) -> Vec<Offer> {
    let actions = match agent {
        Some(agent) => for_agent(agent, stage),
        None if task.state.is_open() => vec![Action::Start { task: task.id }, Action::Drop { task: task.id }],
        None => Vec::new(),
    };
    actions.into_iter().map(Offer::from).collect()
}

fn for_agent(agent: &Agent, stage: Stage) -> Vec<Action> {
    use Action::{Approve, Attach, Drop, Land, Reject, Retry, SendBack, Stop, Undo, Write};
    let task = agent.task;
    let land = agent.progress.work.as_ref().map(|work| Land { task, tip: work.tip.clone() }).into_iter();
    let mut actions = match stage {
        Stage::Landing => Vec::new(),
        _ if agent.state == TaskState::Landed => vec![Undo { task }],
        _ if agent.awaits_approval() => vec![Approve { task }, Reject { task }, Drop { task }],
        Stage::Ready | Stage::Held => {
            land.chain([SendBack { task }, Attach { task }, Reject { task }, Drop { task }]).collect()
        }
        Stage::Done | Stage::OptionalFailed | Stage::Landed => vec![SendBack { task }, Attach { task }],
        Stage::Pending => vec![Write { task }, Stop { task }, Drop { task }],
        Stage::Running | Stage::Waiting => vec![Write { task }, Attach { task }, Stop { task }, Drop { task }],
        Stage::NeedsYou if agent.progress.listening => vec![Write { task }, Attach { task }, Drop { task }],
        Stage::NeedsYou => vec![Write { task }, Retry { task }, Attach { task }, Drop { task }],
        // Work that was undone can land again.
        Stage::Stopped => land.chain([Retry { task }, Drop { task }]).collect(),
        Stage::Failed => vec![Retry { task }, Drop { task }],
        Stage::Dropped => vec![Retry { task }],
    };
    actions.retain(|action| match action {
        Write { .. } | SendBack { .. } | Attach { .. } => agent.has_model(),
        Reject { .. } => agent.kind().is_some_and(|kind| kind == Kind::Gate || agent.progress.work.is_some()),
        _ => true,
    });
    actions
}

//! Which actions make sense for a task. Both views show these, the likeliest first, and no others.

use super::stage::Stage;
use crate::model::action::{Action, Offer};
use crate::model::agent::Agent;
use crate::model::run::Kind;
use crate::model::task::{Task, TaskState};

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

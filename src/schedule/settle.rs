//! What follows from a task's new state, whoever changed it: landing, a report to the parent, a freed worktree.

use super::{Action, Entry, Plan};
use crate::model::agent::Agent;
use crate::model::landing::Request;
use crate::model::message::{Letter, MessageType};
use crate::model::payload::WorkerDone;
use crate::model::role::Access;
use crate::model::task::TaskState;
use crate::model::text::list;

pub(super) fn settle(entry: &mut Entry, is_in_queue: bool, plan: &mut Plan) {
    let lands_by_itself = entry.lands_by_itself();
    if lands_by_itself && !entry.lands_after.is_empty() {
        return;
    }
    let agent = &mut entry.agent;
    agent.settled = true;
    if agent.state.is_open() {
        return;
    }
    plan.actions.push(Action::CloseQuestions(agent.task));
    // What a resident has slung lands by itself.
    if agent.state == TaskState::Failed && agent.orders.access != Access::Resident {
        plan.actions.push(Action::StopChildren(agent.task));
    }
    if lands_by_itself && !is_in_queue {
        plan.actions.extend(Request::for_agent(agent, true).map(Action::Enqueue));
    }
    if agent.is_ready_to_land() && agent.orders.pull.is_some() {
        plan.actions.push(Action::Publish(agent.task));
    }
    if matches!(agent.state, TaskState::Landed | TaskState::Dropped) && agent.lane().is_none() {
        plan.actions.extend(agent.slot.take().map(Action::ReturnSlot));
    }
    // A parent hears once: when the work has landed if that is automatic, and otherwise when it is done.
    let is_news = match agent.state {
        TaskState::Done => !lands_by_itself,
        TaskState::Landed => agent.orders.land || entry.limits.auto_merge,
        _ => true,
    };
    match entry.reports_to {
        Some(parent) if is_news => plan.actions.push(Action::Post { to: parent, letter: report(agent) }),
        None if agent.state == TaskState::Failed => plan.actions.push(Action::AnnounceFailure(agent.task)),
        _ => {}
    }
}

/// It comes from the child, so that a reply goes to the child.
fn report(agent: &Agent) -> Letter {
    let Agent { task, name, title, state, .. } = agent;
    let subject = format!("{task} {state}: {title}");
    let reason = agent.reason.as_deref().unwrap_or_default();
    if state.is_abandoned() {
        let body = format!("{reason}\nIts work is kept. `sw sling {task}` takes it up again.");
        return Letter::new(name.clone(), MessageType::WorkerDied, subject, body);
    }
    let files = agent.progress.work.as_ref().map(|work| work.files.clone()).unwrap_or_default();
    let result = match state {
        TaskState::Landed => format!("It passed the checks and landed on {}: {}.", agent.orders.target, list(&files)),
        _ if files.is_empty() => "It changed no files.".to_owned(),
        _ if agent.orders.pull.is_some() => {
            format!("It passed the checks, and goes to a pull request: {}.", list(&files))
        }
        _ => format!("It passed the checks, and waits for the user's `sw merge {task}`: {}.", list(&files)),
    };
    let summary = agent.progress.summary.as_deref().unwrap_or("(No summary was given.)");
    let payload = WorkerDone {
        task_id: task.to_string(),
        branch: agent.branch().to_string(),
        exit_code: 0,
        files_modified: files,
    };
    let body = format!("{summary}\n\n{result} {reason}");
    Letter {
        payload: serde_json::to_value(payload).ok(),
        ..Letter::new(name.clone(), MessageType::WorkerDone, subject, body.trim_end())
    }
}

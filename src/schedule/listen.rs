//! Agents that rest between turns: when to wake them, and what to say that they wait for.

use std::collections::{HashMap, HashSet};

use super::{Entry, Snapshot};
use crate::model::agent::Cause;
use crate::model::ids::{AgentName, TaskId};
use crate::model::message::Question;
use crate::model::role::Access;
use crate::model::task::TaskState;
use crate::model::text::list;

pub(super) fn review(state: &mut Snapshot) {
    if !state.entries.iter().any(|entry| entry.agent.progress.listening) {
        return;
    }
    let may_answer = may_answer(state);
    let stranded = stranded(state);
    let unsettled = state.entries.iter().filter(|entry| !entry.agent.settled && !entry.agent.state.is_open());
    let about_to_hear: HashSet<TaskId> = unsettled.filter_map(|entry| entry.reports_to).collect();
    for entry in state.entries.iter_mut().filter(|entry| entry.agent.progress.listening) {
        if entry.has_waking_mail {
            entry.agent.queue(Cause::Mail);
        } else if let Some(question) = entry.open_question(&state.questions) {
            let (state, reason) = asking(question, question.to.is_elsewhere() || may_answer.contains(&question.to));
            entry.agent.enter(state, Some(reason));
        } else if !about_to_hear.contains(&entry.agent.task) {
            wait_for_the_rest(entry, &stranded);
        }
    }
}

/// Each task that can never start, with the abandoned one that it comes after.
fn stranded(state: &Snapshot) -> HashMap<TaskId, TaskId> {
    let mut stranded = HashMap::new();
    loop {
        let known = stranded.len();
        for entry in
            state.entries.iter().filter(|entry| entry.agent.progress.base.is_none() && entry.agent.node.is_none())
        {
            let cause = entry.unmet.iter().find_map(|before| {
                if before.state.is_abandoned() { Some(before.task) } else { stranded.get(&before.task).copied() }
            });
            stranded.extend(cause.filter(|_| entry.agent.wants_turn()).map(|cause| (entry.agent.task, cause)));
        }
        if stranded.len() == known {
            return stranded;
        }
    }
}

fn wait_for_the_rest(entry: &mut Entry, stranded: &HashMap<TaskId, TaskId>) {
    let agent = &mut entry.agent;
    let causes: Option<Vec<&TaskId>> = entry.unfinished_children.iter().map(|child| stranded.get(child)).collect();
    if let Some(&[cause, ..]) = causes.as_deref() {
        let why = format!(
            "{} waits for {}, which cannot start because {cause} did not finish; \
             `sw sling {cause}` takes that up again, and `sw drop {cause}` gives it up with all that waits for it",
            agent.name,
            list(&entry.unfinished_children)
        );
        agent.enter(TaskState::NeedsYou, Some(why));
    } else if !entry.unfinished_children.is_empty() {
        agent.enter(TaskState::Waiting, Some(format!("waits for its children: {}", list(&entry.unfinished_children))));
    } else if agent.progress.expects_mail {
        agent.enter(TaskState::Waiting, Some("waits for mail".to_owned()));
    } else if agent.orders.access == Access::Resident {
        agent.progress.listening = false;
        agent.enter(TaskState::Done, None);
    } else {
        agent.queue(Cause::Reminder);
    }
}

fn asking(question: &Question, may_be_answered: bool) -> (TaskState, String) {
    if may_be_answered {
        (TaskState::Waiting, format!("waits for {} to answer message {}", question.to, question.id))
    } else {
        (TaskState::NeedsYou, question.for_person())
    }
}

/// The agents that have a turn to come, or that wait for an answer which may itself still come.
fn may_answer(state: &Snapshot) -> HashSet<AgentName> {
    let has_turn_to_come = |entry: &&Entry| {
        entry.turn.is_some() || entry.agent.wants_turn() || (entry.agent.progress.listening && entry.has_waking_mail)
    };
    let mut names: HashSet<AgentName> =
        state.entries.iter().filter(has_turn_to_come).map(|entry| entry.agent.name.clone()).collect();
    loop {
        let is_relayed = |question: &&Question| question.to.is_human() || names.contains(&question.to);
        let more: Vec<_> = state
            .questions
            .iter()
            .filter(is_relayed)
            .map(|question| &question.from)
            .filter(|name| !names.contains(name))
            .collect();
        let more: Vec<AgentName> = more.into_iter().filter(|name| !name.is_human()).cloned().collect();
        if more.is_empty() {
            return names;
        }
        names.extend(more);
    }
}

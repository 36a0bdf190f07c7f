//! Which tasks can still get anywhere without a person.

use std::collections::{HashMap, HashSet};

use super::{Entry, Snapshot, nodes};
use crate::model::ids::{AgentName, TaskId};
use crate::model::run::Member;
use crate::model::task::{Dependency, TaskState};

/// Meant for a snapshot that leaves nothing to decide. The tasks `in_line` for a free slot need not be in it.
pub fn moving_tasks(state: &Snapshot, in_line: Vec<TaskId>) -> HashSet<TaskId> {
    let tasks_by_name: HashMap<&AgentName, TaskId> =
        state.entries.iter().map(|entry| (&entry.agent.name, entry.agent.task)).collect();
    let mut moving = state.landing.clone();
    moving.extend(in_line);
    let is_moving = |entry: &Entry, moving: &HashSet<TaskId>| {
        let agent = &entry.agent;
        if entry.turn.is_some() {
            true
        } else if agent.wants_turn() {
            let needs_person =
                |runtime: &_| state.pauses.iter().any(|pause| pause.runtime == *runtime && pause.until.is_none());
            // A dormant node has no entry, and is taken to move while its run does.
            let is_on_its_way = |Dependency { task, state: its_state, run, .. }: &Dependency| {
                let moves_its_run = |other: &Entry| {
                    other.agent.node.as_ref().is_some_and(|node| Some(node.run) == *run)
                        && moving.contains(&other.agent.task)
                };
                moving.contains(task)
                    || (run.is_some() && *its_state == TaskState::Pending && state.entries.iter().any(moves_its_run))
            };
            let is_admitted = |node: &Member| !entry.waits_for_parents && !nodes::is_used_up(state.runs[&node.run]);
            let can_start = agent.node.as_deref().is_none_or(is_admitted)
                && (agent.progress.base.is_some() || entry.unmet.iter().all(is_on_its_way));
            can_start
                && agent.orders.awaits.iter().all(|awaited| awaited.is_moving)
                && agent.available_engine(needs_person).is_some()
        } else if agent.progress.listening {
            let asked = entry.open_question(&state.questions).and_then(|question| tasks_by_name.get(&question.to));
            entry.unfinished_children.iter().chain(asked).any(|task| moving.contains(task))
                || entry.open_question(&state.questions).is_some_and(|question| question.to.is_elsewhere())
                || (agent.progress.expects_mail && agent.state == TaskState::Waiting && !moving.is_empty())
        } else {
            entry.lands_by_itself() && entry.lands_after.iter().all(|task| moving.contains(task))
        }
    };
    loop {
        let known = moving.len();
        for entry in &state.entries {
            if is_moving(entry, &moving) {
                // A group moves with its members.
                moving.extend(
                    std::iter::once(entry.agent.task).chain(entry.agent.parent.filter(|_| entry.reports_to.is_none())),
                );
            }
        }
        if moving.len() == known {
            return moving;
        }
    }
}

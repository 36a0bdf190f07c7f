//! What `sw sling --ready` takes: all that is unblocked, and all that is blocked only by what has been slung.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::take::{Offer, require_free_hand, tasks_before};
use crate::model::ids::TaskId;
use crate::model::task::{Task, TaskState};
use crate::model::ticket::IssueId;
use crate::project::{Project, config};
use crate::sling::Wishes;

pub fn tasks(project: &Project, wishes: &Wishes) -> Result<Vec<TaskId>> {
    require_free_hand(wishes)?;
    Ok(waiting_tasks(&project.store.tasks()?))
}

/// Offers each of the tracker's issues once, after those that block it have been slung.
pub fn for_each_issue(project: &mut Project, mut take: impl FnMut(&mut Project, Offer) -> Result<()>) -> Result<()> {
    let checkout = project.checkout()?;
    let Some(kind) = config::load(&checkout)?.tracker.kind else { return Ok(()) };
    let tracker = super::open(project, &checkout, kind, None)?;
    let mut waiting = tracker.offered()?;
    loop {
        let (before, mut blocked) = (waiting.len(), Vec::new());
        for issue in waiting {
            let id = IssueId { tracker: kind, key: issue.key.clone() };
            match tasks_before(&project.store, kind, &issue)? {
                _ if project.store.task_for(&id)?.is_some() => {}
                Ok(after) => take(project, Offer::new(tracker.clone(), id, &issue, after)?)?,
                Err(_) => blocked.push(issue),
            }
        }
        if blocked.len() == before {
            return Ok(());
        }
        waiting = blocked;
    }
}

/// The tasks with no agent that are no group, less those behind a task that has been given up.
fn waiting_tasks(tasks: &[Task]) -> Vec<TaskId> {
    let groups: HashSet<TaskId> = tasks.iter().filter_map(|task| task.parent).collect();
    let mut is_stuck: HashMap<TaskId, bool> = tasks.iter().map(|task| (task.id, task.state.is_abandoned())).collect();
    let is_waiting = |task: &&Task| task.agent.is_none() && task.state == TaskState::Pending;
    while let Some(behind) =
        tasks.iter().filter(is_waiting).find(|task| !is_stuck[&task.id] && task.after.iter().any(|id| is_stuck[id]))
    {
        is_stuck.insert(behind.id, true);
    }
    tasks.iter().filter(is_waiting).map(|task| task.id).filter(|id| !is_stuck[id] && !groups.contains(id)).collect()
}

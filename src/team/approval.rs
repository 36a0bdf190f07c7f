//! A person's verdict on a gate or a landing, and a new start for a node. Each of these refuses an agent.
//!
//! A `reference` is a task, an agent's name, `RUN:ID`, or a node's id that only one unfinished run has.

use anyhow::Result;
use serde::Serialize;

use crate::control::{self, ending};
use crate::merge::requests::{self, Selection, Wanted};
use crate::merge::submit;
use crate::model::agent::{Agent, Cause};
use crate::model::event::EventKind;
use crate::model::failure::failure;
use crate::model::ids::{CommitId, LandingId, TaskId};
use crate::model::run::{Kind, Member};
use crate::model::task::TaskState;
use crate::model::text::{list, one_line};
use crate::model::usage::Dollars;
use crate::project::{Project, caller};
use crate::run::rounds;
use crate::store::Tx;
use crate::sys::environment;
use crate::{forge, step};

const NOTE_LIMIT: usize = 1 << 16;

#[derive(Clone, Debug, Serialize)]
pub struct Decided {
    pub task: TaskId,
    /// What happens now, in a sentence.
    pub message: String,
    /// The entry of the merge queue that an approval has set going.
    pub landing: Option<LandingId>,
}

fn checked(note: Option<&str>) -> Result<Option<String>> {
    if note.is_some_and(|note| note.len() > NOTE_LIMIT) {
        return Err(failure("the note is over the limit of 64 KiB", "shorten it"));
    }
    Ok(note.map(str::trim).filter(|note| !note.is_empty()).map(|note| environment::redact(note).into_owned()))
}

fn name_of(agent: &Agent) -> String {
    agent.node.as_deref().map_or_else(|| agent.task.to_string(), Member::reference)
}

fn log(tx: &Tx, task: TaskId, verb: &str, note: Option<&str>) -> Result<()> {
    let note = note.map(|note| format!(": {}", one_line(note, 300))).unwrap_or_default();
    tx.log(Some(task), EventKind::Claim, &format!("{verb} by a person{note}"))
}

fn is_asking(agent: &Agent) -> bool {
    agent.kind() == Some(Kind::Gate) && agent.state == TaskState::NeedsYou
}

fn waits_to_land(agent: &Agent) -> bool {
    agent.progress.work.is_some() && matches!(agent.state, TaskState::Done | TaskState::NeedsYou)
}

fn has_nothing_to(verb: &str, agent: &Agent) -> anyhow::Error {
    failure(format!("{} is {}, and has nothing to {verb}", name_of(agent), agent.state), "`sw` shows what needs you")
}

/// Passes a gate, lets finished work land, or gives a run its budget again.
/// It starts the coordinator, and does not wait for a landing.
pub fn approve(project: &Project, reference: &str, note: Option<&str>) -> Result<Decided> {
    caller::require_person("approve")?;
    let (note, agent) = (checked(note)?, project.store.find_agent(reference)?);
    let (task, name) = (agent.task, name_of(&agent));
    let decided = if agent.awaits_approval() {
        let message = project.store.write(|tx| pass(tx, task, note.as_deref()))?;
        Decided { task, message, landing: None }
    } else if waits_to_land(&agent) {
        let landing = let_land(project, task, None)?;
        let news = if landing.is_some() { "is in the merge queue" } else { "merges once its checks and reviews allow" };
        project.store.write_quietly(|tx| log(tx, task, "approved", note.as_deref()))?;
        Decided { task, message: format!("{name} {news}."), landing }
    } else {
        return Err(has_nothing_to("approve", &agent));
    };
    control::ensure_running(project).map(|()| decided)
}

/// Puts the task's work in the merge queue and returns its entry, or else approves its pull request.
/// With `seen`, only that commit may land. The caller starts the coordinator.
pub fn let_land(project: &Project, task: TaskId, seen: Option<&CommitId>) -> Result<Option<LandingId>> {
    caller::require_person("merge")?;
    let wanted = requests::to_merge(project, &Selection::Tasks(vec![task.to_string()]), &requests::Options::default())?;
    if matches!((wanted.as_slice(), seen), ([Wanted::New(request)], Some(seen)) if request.tip != *seen) {
        return Err(failure(format!("{task} has changed since you were shown it"), "read its diff again"));
    }
    let (by_pull, by_queue) = forge::requests::set_apart(&project.store, &wanted)?;
    if by_pull.is_empty() {
        Ok(submit::enqueue(project, &by_queue)?.pop())
    } else {
        forge::requests::approve(&project.store, &by_pull).map(|()| None)
    }
}

fn pass(tx: &Tx, task: TaskId, note: Option<&str>) -> Result<String> {
    let mut agent = tx.agent(task)?;
    let (name, is_gate) = (name_of(&agent), is_asking(&agent));
    let Some(mut member) = agent.node.clone().filter(|_| agent.awaits_approval()) else {
        return Err(has_nothing_to("approve", &agent));
    };
    log(tx, task, "approved", note)?;
    let message = if is_gate {
        tx.keep(task, &member.document(true, note.unwrap_or_default().to_owned()))?;
        member.course.evidence = Some("approved by a person".to_owned());
        agent.enter(TaskState::Done, None);
        format!("Approved {name}.")
    } else {
        let more = tx.run(member.run)?.terms.graph.budget_usd;
        tx.extend_budget(member.run, more.unwrap_or_default())?;
        member.course.awaits_budget = false;
        agent.queue(agent.progress.next.clone().unwrap_or(Cause::Mail));
        format!("{} may spend {} more.", member.run, Dollars(more))
    };
    agent.node = Some(member);
    tx.save(&agent).map(|()| message)
}

/// Fails a gate or a landing. What follows it does not run, and the rest of its run goes on.
pub fn reject(project: &Project, reference: &str, note: Option<&str>) -> Result<Decided> {
    caller::require_person("reject")?;
    let (note, task) = (checked(note)?, project.store.find_task(reference)?.id);
    let name = project.store.write(|tx| {
        let Some(mut agent) = tx.agent_if_slung(task)?.filter(|agent| agent.node.is_some()) else {
            return Err(failure(
                format!("{task} is not a gate or a landing"),
                format!("`sw drop {task}` gives a task up"),
            ));
        };
        if !is_asking(&agent) && !waits_to_land(&agent) {
            return Err(has_nothing_to("reject", &agent));
        }
        log(tx, task, "rejected", note.as_deref())?;
        if let Some(member) = &mut agent.node {
            member.course.is_rejected = true;
            note.iter().try_for_each(|note| tx.keep(task, &member.document(false, note.clone())))?;
        }
        agent.progress.work = None;
        agent.halt(TaskState::Failed, note.as_ref().map_or("rejected".to_owned(), |note| format!("rejected: {note}")));
        tx.save(&agent).map(|()| name_of(&agent))
    })?;
    step::keep_books(project)?;
    control::revive(project)?;
    Ok(Decided { task, message: format!("Rejected {name}. Its work is kept."), landing: None })
}

/// Starts a node again in a fresh session, with all that has run after it. For a run, that is every node that failed
/// or was stopped. Returns the nodes that were named so, once the turns that it cut short have ended.
pub fn rewind(project: &Project, reference: &str, note: Option<&str>) -> Result<Vec<TaskId>> {
    caller::require_person("rewind")?;
    let note = checked(note)?;
    let (tasks, turns) = project.store.write(|tx| {
        let nodes = match tx.find_run(reference)? {
            Some(run) => {
                let nodes = rounds::failed_or_stopped(tx, run)?;
                let hint = format!("`sw rewind {run}:ID` starts any one node again");
                if nodes.is_empty() {
                    return Err(failure(format!("no node of {run} has failed or stopped"), hint));
                }
                nodes
            }
            None => vec![tx.find_agent(reference)?],
        };
        if let Some(Agent { task, .. }) = nodes.iter().find(|node| node.node.is_none()) {
            return Err(failure(
                format!("{task} is not a node of a run"),
                format!("`sw sling {task}` takes a task up again"),
            ));
        }
        let tasks: Vec<TaskId> = nodes.iter().map(|node| node.task).collect();
        log(tx, tasks[0], &format!("{} rewound", list(&tasks)), note.as_deref())?;
        Ok((tasks, rounds::rewind(tx, &nodes, note.as_deref())?))
    })?;
    ending::await_ends(project, &turns)?;
    control::ensure_running(project).map(|()| tasks)
}

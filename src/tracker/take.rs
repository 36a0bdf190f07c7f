//! Slings issues and waiting tasks, in the order of their dependencies.

use std::collections::HashMap;

use anyhow::Result;

use super::{Issue, Status, Tracker};
use crate::github::remote::Address;
use crate::model::config::Config;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::task::{Task, TaskState};
use crate::model::ticket::{IssueId, Ticket, TrackerKind};
use crate::project::{Project, caller, config};
use crate::sling::{self, Slung, Subject, Wishes, task};
use crate::store::Store;

/// The issue that one word names, unless it names a task or is no issue's name.
pub fn issue_named(project: &Project, word: &str) -> Result<Option<IssueId>> {
    let word = word.trim();
    if word.is_empty() || word.contains(char::is_whitespace) || project.store.find_task(word).is_ok() {
        return Ok(None);
    }
    let id = |tracker, key: &str| Some(IssueId { tracker, key: key.to_owned() });
    let prefixes = [("#", TrackerKind::Github), ("gh:", TrackerKind::Github), ("sd:", TrackerKind::Sd)];
    if let Some(named) = prefixes.into_iter().find_map(|(prefix, tracker)| id(tracker, word.strip_prefix(prefix)?)) {
        return Ok(Some(named));
    }
    let config = config::load(&project.checkout()?)?;
    let Some((repository, number)) = word.split_once("/issues/") else {
        return Ok(config
            .tracker
            .kind
            .filter(|_| word.parse::<TaskId>().is_err())
            .and_then(|tracker| id(tracker, word)));
    };
    let own = Address::find(&project.git(), &config.pr)?;
    if Address::parse(repository).is_none_or(|named| !named.to_string().eq_ignore_ascii_case(&own.to_string())) {
        return Err(failure(format!("{word} is not an issue of {own}"), "sling it in its own repository"));
    }
    Ok(id(TrackerKind::Github, number.split(['#', '?', '/']).next().unwrap_or_default()))
}

fn require_free_hand(wishes: &Wishes) -> Result<()> {
    caller::require_person("sling ISSUE")?;
    // A child lands on its lead's branch, which is not yet the target.
    if wishes.parent.is_some() {
        return Err(failure("an issue cannot be slung under a parent", "leave out --parent"));
    }
    Ok(())
}

pub fn one(project: &mut Project, id: &IssueId, spec: Option<&str>, wishes: &Wishes) -> Result<Slung> {
    require_free_hand(wishes)?;
    let tracker = super::open(project, &project.checkout()?, id.tracker, None)?;
    let mut issue = tracker.show(&id.key)?;
    // A tracker may know an issue by a shorter name too.
    let id = IssueId { key: issue.key.clone(), ..id.clone() };
    require_unslung(&project.store, &id)?;
    match issue.status {
        Status::Free => {}
        Status::Taken => {
            return Err(failure(format!("{id} is claimed or put aside"), "set it free in the tracker first"));
        }
        Status::Closed => return Err(failure(format!("{id} is closed"), "reopen it in the tracker first")),
    }
    let after = tasks_before(&project.store, id.tracker, &issue)?.map_err(|blocker| {
        failure(format!("{id} is blocked by {blocker}"), "sling that first, and this one is then stacked on it")
    })?;
    issue.body.extend(spec.into_iter().flat_map(|spec| ["\n\n", spec]));
    wishes.name.iter().try_for_each(|name| sling::require_free_name(project, name))?;
    take(project, tracker.as_ref(), &id, &issue, after, wishes)
}

/// Slings all that is unblocked, and all that is blocked only by what has been slung. `slung` keeps what was slung
/// before any error.
pub fn ready(project: &mut Project, wishes: &Wishes, slung: &mut Vec<Slung>) -> Result<()> {
    require_free_hand(wishes)?;
    let checkout = project.checkout()?;
    let Config { tracker: settings, .. } = config::load(&checkout)?;
    for task in waiting_tasks(&project.store.tasks()?) {
        slung.extend(sling::sling(project, &[Subject::Existing(task, None)], wishes.clone(), None)?);
    }
    let Some(kind) = settings.kind else { return Ok(()) };
    let tracker = super::open(project, &checkout, kind, None)?;
    let mut waiting = tracker.offered()?;
    loop {
        let (before, mut blocked) = (slung.len(), Vec::new());
        for issue in waiting {
            let id = IssueId { tracker: kind, key: issue.key.clone() };
            match tasks_before(&project.store, kind, &issue)? {
                _ if project.store.task_for(&id)?.is_some() => {}
                Ok(after) => slung.push(take(project, tracker.as_ref(), &id, &issue, after, wishes)?),
                Err(_) => blocked.push(issue),
            }
        }
        if slung.len() == before {
            return Ok(());
        }
        waiting = blocked;
    }
}

/// The tasks with no agent that are no group, less those behind a task that has been given up.
fn waiting_tasks(tasks: &[Task]) -> Vec<TaskId> {
    let groups: Vec<TaskId> = tasks.iter().filter_map(|task| task.parent).collect();
    let mut is_stuck: HashMap<TaskId, bool> = tasks.iter().map(|task| (task.id, task.state.is_abandoned())).collect();
    let is_waiting = |task: &&Task| task.agent.is_none() && task.state == TaskState::Pending;
    while let Some(behind) =
        tasks.iter().filter(is_waiting).find(|task| !is_stuck[&task.id] && task.after.iter().any(|id| is_stuck[id]))
    {
        is_stuck.insert(behind.id, true);
    }
    tasks.iter().filter(is_waiting).map(|task| task.id).filter(|id| !is_stuck[id] && !groups.contains(id)).collect()
}

/// The tasks of the issue's blockers, or else a blocker that has none.
fn tasks_before(store: &Store, tracker: TrackerKind, issue: &Issue) -> Result<Result<Vec<TaskId>, IssueId>> {
    let blockers = issue.blockers.iter().map(|key| IssueId { tracker, key: key.clone() });
    let tasks: Vec<_> = blockers.map(|id| Ok(store.task_for(&id)?.ok_or(id))).collect::<Result<_>>()?;
    Ok(tasks.into_iter().collect())
}

fn require_unslung(store: &Store, id: &IssueId) -> Result<()> {
    store.task_for(id)?.map_or(Ok(()), |task| {
        Err(failure(
            format!("{id} has been slung already, as {task}"),
            format!("`sw task show {task}` says how it stands"),
        ))
    })
}

/// The claim comes after the checks and before the task, so that no agent works on an issue that looks free.
fn take(
    project: &mut Project,
    tracker: &dyn Tracker,
    id: &IssueId,
    issue: &Issue,
    after: Vec<TaskId>,
    wishes: &Wishes,
) -> Result<Slung> {
    let body = format!("{}\n\nThis is the issue {id}. sw closes it when the work has landed.", issue.body.trim());
    let subject = Subject::New(task::from_text(&issue.title, Some(body.trim_start()))?);
    let prepared = sling::prepare(project, Wishes { after: [after, wishes.after.clone()].concat(), ..wishes.clone() })?;
    project.create()?;
    tracker.claim(&id.key)?;
    let stored = project.store.write(|tx| {
        require_unslung(tx, id)?;
        let slung = prepared.commit(project, tx, &subject)?;
        tx.save_ticket(&Ticket { task: slung.task, issue: id.clone(), has_failed: false }).map(|()| slung)
    });
    if stored.is_err() && project.store.task_for(id)?.is_none() {
        tracker.release(&id.key)?;
    }
    stored
}

//! Waits until nothing more can happen unaided.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::control::watch;
use crate::model::agent::Agent;
use crate::model::ids::TaskId;
use crate::model::run::RunId;
use crate::model::task::{Task, TaskState};
use crate::project::{Project, caller};
use crate::schedule::Dispatch;
use crate::step::{self, awaited, moving_tasks};
use crate::store::{Bell, Store};

/// In rising order of what it says about the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Succeeded,
    NeedsYou,
    Failed,
    TimedOut,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Succeeded => 0,
            Self::Failed => 1,
            Self::NeedsYou => 3,
            Self::TimedOut => 124,
        }
    }

    /// A run's state once a wait has ended so. Its nodes alone do not tell that what waits or is held will not go on.
    pub fn state_of_run(self, by_nodes: TaskState) -> TaskState {
        match self {
            Self::NeedsYou => TaskState::NeedsYou,
            Self::Failed if !by_nodes.is_abandoned() => TaskState::Failed,
            Self::Failed | Self::Succeeded | Self::TimedOut => by_nodes,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Waited {
    pub verdict: Verdict,
    pub tasks: Vec<Task>,
}

/// A run stands for its nodes. An agent that names nothing means its children.
pub fn tasks_meant(store: &Store, references: &[String]) -> Result<Vec<TaskId>> {
    let mut tasks = Vec::new();
    for reference in references {
        match store.find_run(reference)? {
            Some(run) => tasks.extend(store.nodes(run)?.iter().map(|node| node.task)),
            None => tasks.push(store.find_task(reference)?.id),
        }
    }
    if let Some(caller) = caller::agent(store)?.filter(|_| tasks.is_empty()) {
        tasks.extend(store.children(caller.task)?.iter().map(|child| child.task));
    }
    Ok(tasks)
}

/// With no tasks named, it waits for the whole swarm.
pub fn wait(
    project: &Project,
    named: &[TaskId],
    limit: Option<Duration>,
    mut on_change: impl FnMut() -> Result<()>,
) -> Result<Waited> {
    let store = &project.store;
    // The coordinator may not have seen yet what the last command did elsewhere.
    if caller::name()?.is_human() {
        awaited::look(project)?;
    }
    let subjects =
        || if named.is_empty() { of_concern(store) } else { named.iter().map(|task| store.task(*task)).collect() };
    let finished = watch(project, Bell::Work, limit, || {
        on_change()?;
        store.read(|| {
            if waits_for_room(project)? {
                let waited = as_they_stand(store, named, subjects()?)?;
                // The books are still kept, and work that is just done may be about to join the queue.
                let is_final = waited.verdict != Verdict::Succeeded
                    || step::decide(&step::snapshot(project)?, Dispatch::Withheld).is_empty();
                return Ok(is_final.then_some(waited));
            }
            if named.is_empty() && store.is_at_work(None)? {
                return Ok(None);
            }
            let Some(moving) = moving_tasks(project)? else { return Ok(None) };
            let goes_on = if named.is_empty() {
                !moving.is_empty() || store.queue_is_moving()?
            } else {
                is_any_moving(store, named, &moving)?
            };
            if goes_on {
                return Ok(None);
            }
            as_they_stand(store, named, subjects()?).map(Some)
        })
    })?;
    finished.map_or_else(|| Ok(Waited { verdict: Verdict::TimedOut, tasks: subjects()? }), Ok)
}

/// On a full disk nothing starts or lands, so the swarm would never come to rest.
fn waits_for_room(project: &Project) -> Result<bool> {
    let store = &project.store;
    Ok(project.full_disk().is_some()
        && (store.queue_is_moving()? || store.live_agents()?.iter().any(Agent::wants_turn)))
}

/// The verdict on tasks that will not move by themselves.
fn as_they_stand(store: &Store, named: &[TaskId], tasks: Vec<Task>) -> Result<Waited> {
    let mut verdict = Verdict::Succeeded;
    for task in &tasks {
        verdict = verdict.max(verdict_on(store, task)?);
        if verdict == Verdict::Failed {
            break;
        }
    }
    let is_held = |task: Option<TaskId>| named.is_empty() || task.is_some_and(|task| named.contains(&task));
    if store.queue()?.iter().any(|landing| is_held(landing.request.task)) {
        verdict = verdict.max(Verdict::NeedsYou);
    }
    Ok(Waited { verdict, tasks })
}

/// A pending node is taken to move while its run does.
fn is_any_moving(store: &Store, tasks: &[TaskId], moving: &HashSet<TaskId>) -> Result<bool> {
    if tasks.iter().any(|task| moving.contains(task)) {
        return Ok(true);
    }
    let runs = store.runs_of(moving.iter().copied())?;
    for task in tasks {
        if store.run_of(*task)?.is_some_and(|run| runs.contains(&run)) && store.task(*task)?.state == TaskState::Pending
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Every slung task but those that have been dealt with: the dropped, and the children of a parent that has succeeded.
fn of_concern(store: &Store) -> Result<Vec<Task>> {
    let mut tasks = store.tasks()?;
    let mut answered_for = HashSet::new();
    for task in tasks.iter().filter(|task| task.state.is_abandoned() && task.agent.is_some()) {
        let agent = store.agent(task.id)?;
        let lead = store.parent_agent(task.parent)?;
        let is_answered_for = lead.is_some_and(|lead| lead.state.is_success() && lead.orders.access.lands());
        if is_answered_for || agent.orders.resolves.is_some() || task.state == TaskState::Dropped {
            answered_for.insert(task.id);
        }
    }
    tasks.retain(|task| task.agent.is_some() && !answered_for.contains(&task.id));
    Ok(tasks)
}

fn verdict_on(store: &Store, task: &Task) -> Result<Verdict> {
    if !task.state.is_open() {
        return Ok(if task.state.is_success() { Verdict::Succeeded } else { Verdict::Failed });
    }
    for before in if task.state == TaskState::Pending { store.unlanded_dependencies(task.id)? } else { Vec::new() } {
        if store.task(before)?.state.is_abandoned() {
            return Ok(Verdict::Failed);
        }
    }
    Ok(Verdict::NeedsYou)
}

/// `on_change` is called whenever the store may have changed.
pub fn wait_for_run(
    project: &Project,
    run: RunId,
    limit: Option<Duration>,
    mut on_change: impl FnMut() -> Result<()>,
) -> Result<Verdict> {
    let store = &project.store;
    let verdict = watch(project, Bell::Work, limit, || {
        on_change()?;
        store.read(|| {
            if store.is_at_work(Some(run))? {
                return Ok(None);
            }
            if project.full_disk().is_some() {
                return verdict_on_run(store, run).map(Some);
            }
            let Some(moving) = moving_tasks(project)? else { return Ok(None) };
            (!store.runs_of(moving)?.contains(&run)).then(|| verdict_on_run(store, run)).transpose()
        })
    })?;
    on_change()?;
    Ok(verdict.unwrap_or(Verdict::TimedOut))
}

fn verdict_on_run(store: &Store, run: RunId) -> Result<Verdict> {
    let held: HashSet<TaskId> = store.queue()?.iter().filter_map(|landing| landing.request.task).collect();
    let verdict_on = |node: &Agent| match node.state {
        state if state.is_abandoned() => Verdict::Failed,
        state if state.is_open() || held.contains(&node.task) => Verdict::NeedsYou,
        _ => Verdict::Succeeded,
    };
    Ok(store.nodes(run)?.iter().map(verdict_on).max().unwrap_or(Verdict::Succeeded))
}

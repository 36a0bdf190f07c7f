//! One round of scheduling: read the store, decide, and commit what was decided.

pub mod awaited;
pub mod family;
pub mod notify;
mod stack;

#[cfg(test)]
mod run_simulation;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use crate::model::agent::{Agent, Cause};
use crate::model::config::Checkout;
use crate::model::ids::TaskId;
use crate::model::message::Question;
use crate::model::pull::Pull;
use crate::model::role::Access;
use crate::model::run::{Allowance, RunId};
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::model::turn::Turn;
use crate::project::{Project, config};
use crate::projects::limits;
use crate::schedule::{self, Action, Dispatch, Entry, Limits, Plan, Snapshot, outlook};
use crate::store::{SlotState, Store, Tx};
use crate::sys::environment::redact;
use crate::sys::latch::Latch;
use crate::sys::lock::Lock;
use crate::{mail, run};

/// How many tasks in line, and how many dormant nodes of one run, a step looks at. If all of them start, the next
/// step looks at more.
const WINDOW: usize = 8;

/// The state in which there is nothing more to decide.
pub struct Rest {
    pub snapshot: Snapshot,
    pub deadline: Option<Moment>,
    queue_is_moving: bool,
}

impl Rest {
    pub fn is_busy(&self) -> bool {
        self.deadline.is_some()
            || self.queue_is_moving
            || self.snapshot.entries.iter().any(|entry| entry.turn.is_some())
    }
}

/// Decides and commits until nothing is left to decide. `start` is given each new turn, with the lock for its runner.
pub fn advance(project: &Project, dispatch: Dispatch, mut start: impl FnMut(Turn, Lock)) -> Result<Rest> {
    let store = &project.store;
    loop {
        let (version, seen) = store.read(|| Ok((store.version_seen()?, snapshot(project)?)))?;
        let plan = decide(&seen, dispatch);
        if plan.is_empty() {
            let queue_is_moving = store.queue_is_moving()?;
            return Ok(Rest { snapshot: seen, deadline: plan.deadline, queue_is_moving });
        }
        let alone = limits::applies(&seen).then(limits::take_turn).transpose()?;
        let (effects, locks) = store.write(|tx| {
            let is_stale = alone.is_some() || tx.version_seen()? != version;
            let plan = if is_stale { decide(&snapshot(project)?, dispatch) } else { plan };
            let effects = commit(tx, project.state_dir(), plan)?;
            // Locked before anyone can see the turn, so that nobody takes it for one whose runner has died.
            let locks = effects.turns.iter().map(|turn| Lock::acquire(&project.turn_lock(turn.id)));
            let locks = locks.collect::<Result<Vec<_>>>()?;
            Ok((effects, locks))
        })?;
        drop(alone);
        effects.turns.into_iter().zip(locks).for_each(|(turn, lock)| start(turn, lock));
        effects.interrupted.iter().for_each(|turn| _ = Latch::set_at(&project.turn_latch(turn.id)));
        for task in effects.failures {
            notify::failure(&store.agent(task)?);
        }
    }
}

/// The store redacts a reason, so one that differs from the stored one only by a secret is no change. Otherwise it
/// would be decided again for ever.
pub fn decide(seen: &Snapshot, dispatch: Dispatch) -> Plan {
    let mut plan = schedule::decide(seen, Moment::now(), dispatch);
    plan.changed.retain_mut(|agent| {
        let Some(Cow::Owned(reason)) = agent.reason.as_deref().map(redact) else { return true };
        agent.reason = Some(reason);
        !seen.entries.iter().any(|entry| entry.agent == *agent)
    });
    plan
}

/// Whether the coordinator has nothing to decide. It may know other secrets than this process does, and so have
/// redacted a question differently in the reason of the task that asks it.
pub fn is_at_rest(seen: &Snapshot) -> bool {
    let mut plan = decide(seen, Dispatch::Allowed);
    plan.changed.retain(|agent| {
        let is_reworded = |Entry { agent: before, .. }: &Entry| {
            before.task == agent.task && *before == Agent { reason: before.reason.clone(), ..agent.clone() }
        };
        !(agent.state == TaskState::NeedsYou && seen.entries.iter().any(is_reworded))
    });
    plan.is_empty()
}

/// Judges what has ended and starts nothing, for a command that must leave the books right with no coordinator.
pub fn keep_books(project: &Project) -> Result<()> {
    advance(project, Dispatch::Withheld, |_, _| {}).map(drop)
}

pub fn snapshot(project: &Project) -> Result<Snapshot> {
    let mut snapshot = gather(&project.store, |checkout| Limits::from(&config::load_or_default(checkout)))?;
    if limits::applies(&snapshot) {
        snapshot.workers_elsewhere = limits::workers_elsewhere(project)?;
    }
    Ok(snapshot)
}

/// What a step sees of the live agents.
struct View {
    agents: Vec<Agent>,
    line_cut_after: Option<TaskId>,
    runs: HashMap<RunId, Allowance>,
}

/// The live agents, but only the first in line for a free slot and the first nodes of each run that are ready.
fn view(store: &Store, questions: &[Question]) -> Result<View> {
    let mut agents = store.agents_out_of_line()?;
    // If a pause takes the whole line out, one window after another, the windows grow.
    let window = WINDOW.max(agents.iter().filter(|agent| agent.wants_turn()).count());
    let line = store.first_in_line(window)?;
    let line_cut_after = line.get(window - 1).map(|agent| agent.task);
    agents.extend(line);
    // Whoever has been asked something will answer, however far back in the line.
    for question in questions {
        agents.extend(store.agent_named(&question.to)?.filter(Agent::is_in_line));
    }
    for run in store.runs_with_ready_nodes()? {
        agents.extend(store.ready_nodes(run, true, WINDOW)?);
        agents.extend(store.ready_nodes(run, false, WINDOW.min(store.allowance(run)?.concurrency as usize))?);
    }
    agents.sort_by_key(|agent| agent.task);
    agents.dedup_by_key(|agent| agent.task);
    let runs: HashSet<RunId> = agents.iter().filter_map(|agent| Some(agent.node.as_ref()?.run)).collect();
    let runs = runs.into_iter().map(|run| Ok((run, store.allowance(run)?))).collect::<Result<_>>()?;
    Ok(View { agents, line_cut_after, runs })
}

fn gather(store: &Store, limits_of: impl Fn(&Checkout) -> Limits) -> Result<Snapshot> {
    store.read(|| {
        let questions = store.open_questions()?;
        let View { agents, line_cut_after, runs } = view(store, &questions)?;
        let mut turns: HashMap<TaskId, Turn> = store.open_turns()?.into_iter().map(|turn| (turn.task, turn)).collect();
        let mut limits: HashMap<Checkout, Limits> = HashMap::new();
        let mut entries = Vec::new();
        for agent in agents {
            let turn = turns.remove(&agent.task);
            let has_ended_turn = turn.as_ref().is_some_and(|turn| turn.outcome.is_some());
            let is_between_turns = (agent.progress.listening || has_ended_turn) && agent.has_model();
            let may_start =
                agent.node.is_some() && !agent.is_dormant() && (has_ended_turn || agent.state != TaskState::Running);
            let has_yet_to_begin = agent.node.is_none() && agent.progress.base.is_none();
            let unmet = if has_yet_to_begin { store.unmet_dependencies(agent.task)? } else { Vec::new() };
            let children = if is_between_turns { store.children(agent.task)? } else { Vec::new() };
            let earlier_work =
                if agent.is_ready_to_land() { store.unlanded_work_before(agent.task)? } else { Vec::new() };
            let parent = store.parent_agent(agent.parent)?;
            entries.push(Entry {
                limits: *limits.entry(agent.orders.checkout.clone()).or_insert_with_key(&limits_of),
                waits_for_parents: may_start && store.waits_for_parents(agent.task)?,
                turn,
                unmet: if unmet.is_empty() { stack::unready_parents(store, &agent)? } else { unmet },
                has_waking_mail: is_between_turns && store.has_waking_mail(&agent.name)?,
                unfinished_children: children
                    .iter()
                    .filter(|child| child.is_unfinished() || !child.settled)
                    .map(|child| child.task)
                    .collect(),
                lands_after: earlier_work.iter().map(|earlier| earlier.task).collect(),
                reports_to: parent
                    .filter(|parent| parent.state.is_open() || parent.orders.access == Access::Resident)
                    .map(|parent| parent.task),
                agent,
            });
        }
        let moving = store.queue()?.into_iter().filter(|landing| landing.state.is_moving());
        Ok(Snapshot {
            entries,
            line_cut_after,
            runs,
            workers_elsewhere: 0,
            pauses: store.pauses()?,
            questions,
            landing: moving
                .filter_map(|landing| landing.request.task)
                .chain(store.moving_pulls()?)
                .chain(store.moving_tickets()?)
                .collect(),
            tidying: store.slots_in(SlotState::Returned)?.into_iter().filter_map(|(_, task)| task).collect(),
        })
    })
}

/// What is done once the transaction has been committed.
#[derive(Default)]
pub struct Effects {
    pub turns: Vec<Turn>,
    /// The turns whose runners are to stop.
    pub interrupted: Vec<Turn>,
    failures: Vec<TaskId>,
}

pub fn commit(tx: &Tx, state_dir: &Path, plan: Plan) -> Result<Effects> {
    let mut effects = Effects::default();
    plan.changed.iter().try_for_each(|agent| tx.save(agent))?;
    let mut failed = Vec::new();
    for action in plan.actions {
        match action {
            Action::CloseTurn(turn) => tx.close_turn(turn)?,
            Action::StartTurn { task, engine } => {
                let mut agent = tx.agent(task)?;
                if agent.slot.is_none() && (agent.node.is_none() || agent.lane().is_some()) {
                    agent.slot = Some(tx.take_slot(SlotState::Assigned, Some(task))?);
                    tx.save(&agent)?;
                }
                effects.turns.push(tx.begin_turn(task, &agent.progress.next.unwrap_or(Cause::Mail), &engine)?);
            }
            Action::Keep { task, document } => tx.keep(task, &document)?,
            Action::Post { to, letter } => drop(mail::send::post(tx, to, &letter)?),
            Action::CloseQuestions(task) => tx.close_questions(&tx.agent(task)?.name, None)?,
            Action::Enqueue(request) => drop(tx.add_landing(&request)?),
            Action::Publish(task) => publish(tx, task)?,
            Action::ReturnSlot(slot) => tx.set_slot_state(slot, SlotState::Returned)?,
            Action::Pause(pause) => tx.pause(&pause)?,
            Action::Unpause(runtime) => tx.unpause(&runtime)?,
            Action::AnnounceFailure(task) => effects.failures.push(task),
            Action::StopChildren(task) => failed.push(task),
        }
    }
    // After the actions, since one of those may have started a child.
    for task in failed {
        effects.interrupted.extend(family::stop_below(tx, task)?);
    }
    for (sequel, task) in plan.sequels {
        effects.interrupted.extend(run::rounds::apply(tx, state_dir, task, sequel)?);
    }
    Ok(effects)
}

/// The tasks that can still get somewhere, or `None` while the coordinator has decisions to make.
pub fn moving_tasks(project: &Project) -> Result<Option<HashSet<TaskId>>> {
    let snapshot = snapshot(project)?;
    is_at_rest(&snapshot).then(|| Ok(outlook::moving_tasks(&snapshot, project.store.tasks_in_line()?))).transpose()
}

/// Has the task's finished work pushed, to its pull request or a new one.
pub fn publish(tx: &Tx, task: TaskId) -> Result<()> {
    let number = tx.agent(task)?.orders.pull.and_then(|terms| terms.adopt);
    let mut pull = tx.pull(task)?.unwrap_or_else(|| Pull { number, ..Pull::new(task, Moment::now()) });
    pull.resume();
    tx.save_pull(&pull)
}

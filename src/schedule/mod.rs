//! The decisions, as pure functions of stored state and the time. Nothing here reads a clock, a file or the store.

pub mod budget;
mod dispatch;
mod judge;
mod listen;
mod nodes;
pub mod outlook;
mod settle;
#[cfg(test)]
mod simulation;
pub mod watchdog;

use std::collections::{HashMap, HashSet};

pub use self::dispatch::counts_as_worker;
pub use self::nodes::Sequel;
use crate::model::agent::{Agent, Engine};
use crate::model::config::Config;
use crate::model::ids::{RuntimeName, SlotId, TaskId, TurnId};
use crate::model::landing::Request;
use crate::model::message::{Letter, Question};
use crate::model::run::{Allowance, Document, Landing, RunId};
use crate::model::task::Dependency;
use crate::model::time::Moment;
use crate::model::turn::{Pause, Turn};

/// All that the scheduler may know. It holds nothing of finished history.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The agents that are open or unsettled, in the order of their tasks. It has only the first few of those that
    /// are in line for a free slot, and of a run's dormant nodes that are ready.
    pub entries: Vec<Entry>,
    /// The last task in line that has an entry, if more may stand behind it.
    pub line_cut_after: Option<TaskId>,
    /// For each run that has an entry.
    pub runs: HashMap<RunId, Allowance>,
    pub pauses: Vec<Pause>,
    pub questions: Vec<Question>,
    /// The tasks that the merge queue is moving.
    pub landing: HashSet<TaskId>,
    /// The tasks whose last worktree is still being saved.
    pub tidying: HashSet<TaskId>,
    /// The turns under way in other repositories, if a limit over all of them makes that matter.
    pub workers_elsewhere: usize,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub agent: Agent,
    pub limits: Limits,
    /// Its turn, until that has been judged.
    pub turn: Option<Turn>,
    pub unmet: Vec<Dependency>,
    /// It is a node, and not all of its parents have finished.
    pub waits_for_parents: bool,
    pub has_waking_mail: bool,
    pub unfinished_children: Vec<TaskId>,
    /// The dependencies that have to land before it can.
    pub lands_after: Vec<TaskId>,
    /// The parent, if it would read a report.
    pub reports_to: Option<TaskId>,
}

/// The part of a task's config that the scheduler needs.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_workers: usize,
    pub max_workers_overall: Option<usize>,
    pub restarts: u32,
    pub gate_retries: u32,
    pub auto_merge: bool,
}

impl From<&Config> for Limits {
    fn from(config: &Config) -> Self {
        Self {
            max_workers: config.max_workers.get() as usize,
            max_workers_overall: config.all_projects.max_workers.map(|limit| limit.get() as usize),
            restarts: config.watchdog.restarts,
            gate_retries: config.gate_retries,
            auto_merge: config.merge.auto,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    Allowed,
    /// Only the books are kept, as when the coordinator is stopping.
    Withheld,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// The agents that changed. They are saved first, and the actions follow in the same transaction.
    pub changed: Vec<Agent>,
    pub actions: Vec<Action>,
    /// What follows from each of these nodes for its run, in the order in which to apply it after the actions.
    pub sequels: Vec<(Sequel, TaskId)>,
    /// When to look again if nothing happens before.
    pub deadline: Option<Moment>,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    CloseTurn(TurnId),
    StartTurn {
        task: TaskId,
        engine: Engine,
    },
    Post {
        to: TaskId,
        letter: Letter,
    },
    Keep {
        task: TaskId,
        document: Document,
    },
    CloseQuestions(TaskId),
    Enqueue(Request),
    /// Has the work pushed to its pull request.
    Publish(TaskId),
    ReturnSlot(SlotId),
    Pause(Pause),
    Unpause(RuntimeName),
    /// Runs the `notify` command for a task that has failed.
    AnnounceFailure(TaskId),
    /// Stops all below a task that has failed, since nobody would take their results.
    StopChildren(TaskId),
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.actions.is_empty() && self.sequels.is_empty()
    }

    fn look_again_at(&mut self, time: Moment) {
        self.deadline = Some(self.deadline.map_or(time, |earlier| earlier.min(time)));
    }
}

/// One step. Applying the plan may make more to decide, so callers repeat until a plan is empty.
pub fn decide(before: &Snapshot, now: Moment, dispatch: Dispatch) -> Plan {
    let mut plan = Plan::default();
    let mut state = before.clone();
    for pause in state.pauses.extract_if(.., |pause| pause.until.is_some_and(|until| until <= now)) {
        plan.actions.push(Action::Unpause(pause.runtime));
    }
    // A parent hears of its child's end in this step, so it must not take the child's absence for silence.
    listen::review(&mut state);
    for entry in &mut state.entries {
        let had_turn = entry.turn.is_some();
        judge::finished_turn(entry, &state.questions, &mut state.pauses, now, &mut plan);
        if entry.turn.is_some() || entry.agent.settled {
            continue;
        }
        nodes::review(&mut entry.agent, &mut plan);
        // What follows from a judgement may need facts that are gathered for the next step.
        if !had_turn || (entry.agent.node.is_some() && !entry.agent.is_ready_to_land()) {
            settle::settle(entry, state.landing.contains(&entry.agent.task), &mut plan);
        }
    }
    if dispatch == Dispatch::Allowed {
        dispatch::start_ready(&mut state, now, &mut plan);
    }
    plan.sequels.sort();
    let pairs = state.entries.into_iter().zip(&before.entries);
    plan.changed = pairs.filter(|(after, before)| after.agent != before.agent).map(|(after, _)| after.agent).collect();
    plan
}

impl Entry {
    /// Whether its finished work joins the queue without being asked.
    fn lands_by_itself(&self) -> bool {
        let orders = &self.agent.orders;
        let must_ask =
            self.agent.node.as_ref().is_some_and(|node| node.landing == Some(Landing::Queue { auto: Some(false) }));
        self.agent.is_ready_to_land()
            && (orders.land || (self.limits.auto_merge && !must_ask))
            && orders.resolves.is_none()
            && orders.pull.is_none()
    }

    fn open_question<'a>(&self, questions: &'a [Question]) -> Option<&'a Question> {
        questions.iter().find(|question| question.from == self.agent.name)
    }

    fn has_something_to_wait_for(&self, questions: &[Question]) -> bool {
        self.open_question(questions).is_some()
            || !self.unfinished_children.is_empty()
            || self.agent.progress.expects_mail
    }
}

//! What a run adds to a task: retries, repeats, optional nodes, halting, gates, concurrency and the run's budget.

use std::collections::{HashMap, HashSet};

use super::{Action, Entry, Plan};
use crate::model::agent::{Agent, Cause};
use crate::model::graph::{self, NodeId};
use crate::model::ids::TaskId;
use crate::model::run::{Allowance, Document, Kind, Miss, Renewal, Report, RunId};
use crate::model::task::{FAILED_BUT_OPTIONAL, TaskState};
use crate::model::turn::{Interrupt, Outcome};
use crate::model::usage::Dollars;

/// What follows from one node for the rest of its run. These are applied after all other actions, in this order.
#[derive(Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum Sequel {
    /// A gate has begun to ask, and is to be given its question.
    Ask,
    /// It has succeeded or been dropped, so its lane may be finished.
    Close,
    /// Mail or a person has taken it up again, so what follows it starts a new round too.
    Reopen { was_dropped: bool },
    /// Its check failed, so the path from an ancestor starts a new round.
    Repeat { rerun: NodeId },
    /// Its landing was refused, so the author is woken with the reason.
    SendBack { feedback: String },
    /// Nothing below it can start. With `halts`, the rest of the run stops too.
    Block { halts: bool },
}

impl Sequel {
    /// Whether it changes other nodes, so that the snapshot no longer says which may start.
    fn reshapes_run(&self) -> bool {
        !matches!(self, Self::Ask | Self::Close | Self::Block { halts: false })
    }
}

fn follow(agent: &Agent, sequel: Sequel, plan: &mut Plan) {
    plan.sequels.push((sequel, agent.task));
}

fn keep(task: TaskId, document: Document, plan: &mut Plan) {
    plan.actions.push(Action::Keep { task, document });
}

/// Starts the new round of a node whose turn was overtaken by one, and says whether there was such a round.
pub(super) fn renew_if_superseded(agent: &mut Agent, interrupt: Option<&Interrupt>) -> bool {
    let Some(renewal) = agent.node.as_mut().and_then(|member| member.course.renewal.take()) else { return false };
    agent.renew(renewal);
    if let Some(ending) = interrupt.filter(|interrupt| !matches!(interrupt, Interrupt::Suspend { .. })) {
        agent.interrupt(ending.clone());
    }
    true
}

/// Keeps what the attempt produced. A pass is then judged like any task's, and a miss is dealt with here.
pub(super) fn take_report(agent: &mut Agent, Report { output, result }: Report, plan: &mut Plan) -> Option<Outcome> {
    let member = agent.node.as_mut()?;
    keep(agent.task, member.document(result.is_ok(), output.clone()), plan);
    match result {
        Ok(pass) => {
            member.course.evidence = Some(pass.evidence);
            Some(Outcome::Passed { work: pass.work })
        }
        Err(miss) => {
            fail(agent, miss, &output, plan);
            None
        }
    }
}

fn fail(agent: &mut Agent, miss: Miss, output: &str, plan: &mut Plan) {
    let Some(member) = agent.node.as_mut() else { return };
    let why = miss.why.clone();
    let may_repeat = member.repeat.clone().filter(|repeat| member.repeats < repeat.max && !member.course.is_rejected);
    member.course.concluded = None;
    if member.course.retries < member.retry.max && member.retry.on.contains(&miss.cause) && !member.course.is_rejected {
        member.course.retries += 1;
        (member.course.last_miss, member.course.spent_before) = (Some(miss), None);
        let reason = format!("retry {} of {}: {why}", member.course.retries, member.retry.max);
        agent.start_afresh();
        agent.reason = Some(reason);
    } else if let (Some(repeat), Some(feedback)) = (may_repeat, miss.feedback) {
        member.repeats += 1;
        member.feedback = Some(feedback);
        let reason = format!("back to {}, {} of {} times: {why}", repeat.rerun, member.repeats, repeat.max);
        agent.start_afresh();
        agent.reason = Some(reason);
        follow(agent, Sequel::Repeat { rerun: repeat.rerun }, plan);
    } else if member.optional && !member.course.is_rejected {
        let notice = format!("The optional node {} failed ({}).\n{output}", member.id, miss.cause);
        keep(agent.task, member.document(true, notice), plan);
        member.course.evidence = Some(FAILED_BUT_OPTIONAL.to_owned());
        agent.progress.work = None;
        agent.halt(TaskState::Done, format!("{FAILED_BUT_OPTIONAL}: {why}"));
    } else {
        member.course.concluded = Some(TaskState::Failed);
        let halts = member.halts && !member.course.is_rejected;
        agent.progress.next = Some(Cause::Start);
        member.course.spent_before = None;
        agent.halt(TaskState::Failed, why);
        follow(agent, Sequel::Block { halts }, plan);
    }
}

/// Acts once on the state of a node that has no open turn, whoever put it there.
pub(super) fn review(agent: &mut Agent, plan: &mut Plan) {
    let Some(member) = agent.node.as_mut().filter(|member| member.course.concluded != Some(agent.state)) else {
        return;
    };
    match (agent.state, &agent.progress.next) {
        (TaskState::Pending, Some(Cause::Rejected { feedback })) if member.kind == Kind::Land => {
            let sequel = Sequel::SendBack { feedback: feedback.clone() };
            member.course.concluded = None;
            agent.queue(Cause::Start);
            follow(agent, sequel, plan);
        }
        (TaskState::Pending, next) => {
            let Some(ending) = member.course.concluded else { return };
            // Unless it starts from the top, it goes on with the prompt that it has.
            let spent_before = member.course.spent_before.filter(|_| *next != Some(Cause::Start));
            member.next_round(Renewal::default());
            member.course.spent_before = spent_before;
            follow(agent, Sequel::Reopen { was_dropped: ending == TaskState::Dropped }, plan);
        }
        (TaskState::Failed, _) => {
            let miss = Miss::new(graph::Cause::RunError, agent.reason.clone().unwrap_or_default());
            fail(agent, miss, "", plan);
            review(agent, plan);
        }
        (TaskState::Done | TaskState::Landed | TaskState::Dropped, _) => {
            member.course.concluded = Some(agent.state);
            if member.lane.is_some() {
                follow(agent, Sequel::Close, plan);
            }
        }
        (TaskState::Stopped, _) => {
            member.course.concluded = Some(agent.state);
            follow(agent, Sequel::Block { halts: false }, plan);
        }
        (TaskState::Running | TaskState::Waiting | TaskState::NeedsYou, _) => {}
    }
}

/// Decides, in one step, which nodes their runs let start.
pub(super) struct Admission<'a> {
    allowances: &'a HashMap<RunId, Allowance>,
    running: HashMap<RunId, u32>,
    reshaped: HashSet<RunId>,
    awaiting_budget: HashSet<RunId>,
}

impl<'a> Admission<'a> {
    pub fn new(entries: &[Entry], allowances: &'a HashMap<RunId, Allowance>, plan: &Plan) -> Self {
        let causes: HashSet<TaskId> =
            plan.sequels.iter().filter(|(sequel, _)| sequel.reshapes_run()).map(|(_, task)| *task).collect();
        let mut admission =
            Self { allowances, running: HashMap::new(), reshaped: HashSet::new(), awaiting_budget: HashSet::new() };
        for Entry { agent, turn, .. } in entries {
            let Some(member) = &agent.node else { continue };
            *admission.running.entry(member.run).or_default() += u32::from(turn.is_some());
            admission.reshaped.extend(causes.contains(&agent.task).then_some(member.run));
            admission
                .awaiting_budget
                .extend((member.course.awaits_budget && agent.awaits_approval()).then_some(member.run));
        }
        admission
    }

    /// Whether the task may go on to the checks that any task must pass. A gate that is due asks instead.
    pub fn admits(&mut self, agent: &mut Agent, waits_for_parents: bool, plan: &mut Plan) -> bool {
        let Some(member) = agent.node.as_mut() else { return true };
        let (run, allowance) = (member.run, self.allowances[&member.run]);
        if self.reshaped.contains(&run) || waits_for_parents {
            return false;
        }
        if member.kind == Kind::Gate {
            member.course.has_begun = true;
            let reason = format!("it waits for `sw approve {}`", member.reference());
            agent.enter(TaskState::NeedsYou, Some(reason));
            follow(agent, Sequel::Ask, plan);
            return false;
        }
        if is_used_up(allowance) {
            if self.awaiting_budget.insert(run) {
                member.course.awaits_budget = true;
                let (spent, cap) = (Dollars(Some(allowance.spent_usd)), Dollars(allowance.cap_usd));
                let why = format!(
                    "the budget of {run} is used up ({spent} of {cap}); `sw approve {}` grants it again, \
                     and `sw drop {run}` ends the run",
                    member.reference()
                );
                agent.halt(TaskState::NeedsYou, why);
            }
            return false;
        }
        self.running.get(&run).is_none_or(|running| *running < allowance.concurrency)
    }

    pub fn record_start(&mut self, agent: &mut Agent) {
        if let Some(member) = &mut agent.node {
            *self.running.entry(member.run).or_default() += 1;
            (member.course.has_begun, member.course.awaits_budget) = (true, false);
        }
    }
}

pub(super) fn is_used_up(allowance: Allowance) -> bool {
    allowance.cap_usd.is_some_and(|cap| allowance.spent_usd >= cap)
}

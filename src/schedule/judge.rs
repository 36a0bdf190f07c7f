//! What follows from the end of a turn.

use std::time::Duration;

use super::{Action, Entry, Plan, nodes};
use crate::model::agent::{Agent, Cause, Claim};
use crate::model::message::Question;
use crate::model::role::Access;
use crate::model::task::TaskState;
use crate::model::text::count;
use crate::model::time::Moment;
use crate::model::turn::{Blockage, Interrupt, Outcome, Pause};

pub(super) fn finished_turn(
    entry: &mut Entry,
    questions: &[Question],
    pauses: &mut Vec<Pause>,
    now: Moment,
    plan: &mut Plan,
) {
    let Some(turn) = entry.turn.take_if(|turn| turn.outcome.is_some()) else { return };
    let Some(outcome) = turn.outcome else { return };
    plan.actions.push(Action::CloseTurn(turn.id));
    if nodes::renew_if_superseded(&mut entry.agent, turn.interrupt.as_ref()) {
        return;
    }
    let was_cut_short = matches!(outcome, Outcome::Interrupted | Outcome::Lost | Outcome::Died { .. });
    if let Some(interrupt) =
        turn.interrupt.filter(|interrupt| was_cut_short || !matches!(interrupt, Interrupt::Suspend { .. }))
    {
        return entry.agent.interrupt(interrupt);
    }
    let outcome = match outcome {
        Outcome::Checked(report) => nodes::take_report(&mut entry.agent, *report, plan),
        other => Some(other),
    };
    let Some(outcome) = outcome else { return };
    let (waits, limits) = (entry.has_something_to_wait_for(questions), entry.limits);
    let agent = &mut entry.agent;
    if matches!(outcome, Outcome::Rested | Outcome::Passed { .. } | Outcome::Rejected { .. }) {
        agent.progress.restarts = 0;
        agent.progress.next = None;
    }
    let mut restart = |why: &str, at_last| restart(agent, why, at_last, limits.restarts, now);
    match outcome {
        Outcome::Died { why } => restart(&why, TaskState::Failed),
        Outcome::Stalled { why } => restart(&why, TaskState::NeedsYou),
        Outcome::Lost => restart("the worker's runner died", TaskState::Failed),
        Outcome::Interrupted => restart("the worker's runner was ended by a signal", TaskState::Failed),
        Outcome::Rested | Outcome::Passed { .. } if entry.has_waking_mail && !has_given_up(agent) => {
            agent.queue(Cause::Mail)
        }
        Outcome::Rested => rest(agent, waits, &turn.cause),
        Outcome::Passed { work } => {
            let strays = work.as_ref().map(|work| work.outside_scope.as_slice()).filter(|paths| !paths.is_empty());
            let flag =
                strays.map(|paths| format!("changed files outside its scope: {}", crate::model::text::list(paths)));
            agent.progress.work = work;
            agent.enter(TaskState::Done, flag);
        }
        Outcome::Checked(_) => unreachable!("the report has been taken"),
        Outcome::Rejected { feedback } => agent.send_back(feedback, limits.gate_retries),
        Outcome::SessionGone => {
            agent.progress.session = None;
            agent.resume("the conversation could not be continued");
        }
        Outcome::Unavailable { why, until } => {
            agent.resume(&why);
            let pause = Pause { runtime: turn.engine.runtime, until, reason: why };
            pauses.retain(|other| other.runtime != pause.runtime);
            pauses.push(pause.clone());
            plan.actions.push(Action::Pause(pause));
        }
        Outcome::Failed { why } => agent.halt(TaskState::Failed, why),
        Outcome::Blocked(Blockage { why, shared, remedy_resumes }) => {
            let task = agent.task;
            let reason = if remedy_resumes {
                why
            } else {
                format!("{why}; then `sw sling {task}` goes on, or `sw resume` for all")
            };
            agent.halt(TaskState::NeedsYou, reason);
            agent.progress.held_up_by = shared;
        }
    }
}

fn has_given_up(agent: &Agent) -> bool {
    matches!(agent.progress.claim, Some(Claim::Fail { .. }))
}

fn rest(agent: &mut Agent, waits: bool, cause: &Cause) {
    if let Some(Claim::Fail { reason }) = agent.progress.claim.take() {
        agent.halt(TaskState::Failed, reason);
    } else if waits {
        agent.progress.listening = true;
        agent.enter(TaskState::Waiting, None);
    } else if agent.orders.access == Access::Resident {
        agent.enter(TaskState::Done, None);
    } else if *cause == Cause::Reminder {
        let name = &agent.name;
        let why = format!(
            "{name} ended its turn twice without `sw done` or `sw fail`; \
             read `sw log --agent {name}`, then tell it what to do with `sw nudge {name} TEXT`"
        );
        agent.halt(TaskState::NeedsYou, why);
    } else {
        agent.queue(Cause::Reminder);
    }
}

fn restart(agent: &mut Agent, why: &str, at_last: TaskState, limit: u32, now: Moment) {
    const FIRST_PAUSE: Duration = Duration::from_millis(200);
    const LONGEST_PAUSE: Duration = Duration::from_secs(30);
    let so_far = agent.progress.restarts;
    agent.resume(why);
    if so_far >= limit {
        let tried = count(so_far as usize, "restart");
        return agent.halt(at_last, format!("{why} (after {tried}); `{}` tries again", agent.retry_command()));
    }
    agent.progress.restarts += 1;
    agent.progress.not_before = Some(now + FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(so_far)).min(LONGEST_PAUSE));
    agent.reason = Some(format!("restart {} of {limit}: {why}", so_far + 1));
}

//! Which agents get a turn now.

use super::nodes::Admission;
use super::{Action, Entry, Limits, Plan, Snapshot};
use crate::model::agent::Agent;
use crate::model::ids::TaskId;
use crate::model::role::Access;
use crate::model::scope::Scope;
use crate::model::task::{Dependency, TaskState};
use crate::model::text::list;
use crate::model::time::Moment;
use crate::model::turn::Pause;

/// A person is waiting on these, so they never queue behind workers.
pub fn counts_as_worker(agent: &Agent) -> bool {
    agent.orders.access != Access::Resident && !agent.progress.attached
}

fn claimed_files(agent: &Agent) -> Option<(TaskId, Scope)> {
    agent.orders.claimed_files().map(|files| (agent.task, files.clone()))
}

/// The new tasks that wait for a slot, of which a step sees only the first. All have the worker limits of the first,
/// or one that could start would be hidden behind those that cannot.
#[derive(Default)]
struct Line(Option<(usize, Option<usize>)>);

impl Line {
    fn hold(&mut self, agent: &mut Agent, limits: &Limits, limit_reached: &str) {
        agent.enter(TaskState::Pending, Some(format!("waits for a free slot ({limit_reached})")));
        let own = (limits.max_workers, limits.max_workers_overall);
        agent.progress.in_line = agent.is_new_work() && agent.node.is_none() && *self.0.get_or_insert(own) == own;
    }
}

pub(super) fn start_ready(state: &mut Snapshot, now: Moment, plan: &mut Plan) {
    let running = || state.entries.iter().filter(|entry| entry.turn.is_some()).map(|entry| &entry.agent);
    let mut workers = running().filter(|agent| counts_as_worker(agent)).count();
    let mut claimed: Vec<(TaskId, Scope)> = running().filter_map(claimed_files).collect();
    let mut admission = Admission::new(&state.entries, &state.runs, plan);
    let mut candidates: Vec<&mut Entry> =
        state.entries.iter_mut().filter(|entry| entry.turn.is_none() && entry.agent.wants_turn()).collect();
    candidates.sort_by_key(|entry| entry.agent.is_new_work());
    let mut line = Line::default();

    for Entry { agent, unmet, waits_for_parents, limits, .. } in candidates {
        if !admission.admits(agent, *waits_for_parents, plan) {
            continue;
        }
        let pause_of = |runtime: &_| state.pauses.iter().find(|pause| pause.runtime == *runtime);
        let engine = agent.available_engine(|runtime| pause_of(runtime).is_some()).cloned();
        let files = claimed_files(agent);
        let rival = || files.as_ref().and_then(|(_, own)| claimed.iter().find(|(_, other)| other.overlaps(own)));
        if let Some(why) = waits_for(unmet).filter(|_| agent.progress.base.is_none()) {
            agent.progress.awaits_stack = agent.node.is_some();
            agent.enter(TaskState::Pending, Some(why));
        } else if let Some(awaited) = agent.orders.awaits.first() {
            agent.enter(TaskState::Pending, Some(awaited.reason()));
        } else if let Some(time) = agent.progress.not_before.filter(|time| *time > now) {
            plan.look_again_at(time);
            claimed.extend(files);
        } else if let Some(pause) = pause_of(&agent.orders.engine.runtime).filter(|_| engine.is_none()) {
            state.pauses.iter().filter_map(|pause| pause.until).for_each(|until| plan.look_again_at(until));
            agent.enter(TaskState::Waiting, Some(paused(pause)));
        } else if counts_as_worker(agent) && workers >= limits.max_workers {
            line.hold(agent, limits, &format!("max_workers is {}", limits.max_workers));
        } else if let Some(limit) = limits
            .max_workers_overall
            .filter(|limit| counts_as_worker(agent) && workers + state.workers_elsewhere >= *limit)
        {
            line.hold(agent, limits, &format!("all_projects.max_workers is {limit}"));
        } else if let Some((rival, _)) = rival() {
            agent.enter(TaskState::Pending, Some(format!("waits for {rival}, whose files overlap its own")));
        } else if let Some(engine) = engine.filter(|_| !state.tidying.contains(&agent.task)) {
            workers += usize::from(counts_as_worker(agent));
            claimed.extend(files);
            let reason = agent.reason.take().filter(|_| agent.progress.not_before.take().is_some());
            (agent.progress.not_before, agent.progress.awaits_stack) = (None, false);
            agent.enter(TaskState::Running, reason);
            agent.settled = true;
            admission.record_start(agent);
            plan.actions.push(Action::StartTurn { task: agent.task, engine });
        }
        // The rest of the line may be older than the candidates that are left, and the next step sees it.
        if state.line_cut_after == Some(agent.task) && !agent.progress.in_line {
            break;
        }
    }
}

/// Names a dependency that will not finish unaided, if there is one, and otherwise the first.
fn waits_for(unmet: &[Dependency]) -> Option<String> {
    let abandoned = unmet.iter().find(|dependency| dependency.state.is_abandoned());
    let Dependency { task, state, is_slung, .. } = abandoned.or(unmet.first())?;
    Some(match (state.is_abandoned(), is_slung) {
        (true, _) => format!("waits for {task}, which ended as {state}; `sw sling {task}` takes that up again"),
        (false, false) => format!("waits for {task}, which has no agent"),
        // One that is done is waited for only as the base of a stack.
        (false, true) if *state == TaskState::Done => match Vec::from_iter(unmet.iter().map(|it| it.task)).as_slice() {
            [_] => format!("waits for the pull request of {task} to be green"),
            several => format!("waits for all but one of {} to merge", list(several)),
        },
        (false, true) => format!("waits for {task}"),
    })
}

fn paused(pause: &Pause) -> String {
    let Pause { runtime, until, reason } = pause;
    match until {
        Some(until) => {
            format!("{runtime} is at its limit until {}: {reason}", jiff::Timestamp::from(*until).strftime("%F %T UTC"))
        }
        None => format!("{runtime} is paused: {reason}"),
    }
}

//! Taking a worker into tmux, and handing it back. A conversation moves only between turns, of which a task has one
//! at a time, so it never has two processes.

use std::time::Duration;

use anyhow::Result;

use crate::control::{self, ending};
use crate::model::agent::{Agent, Cause};
use crate::model::failure::failure;
use crate::model::ids::{TaskId, TmuxSession};
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::model::turn::{Interrupt, Turn};
use crate::project::{Project, caller, config};
use crate::store::{Bell, Tx};
use crate::sys::git::Git;
use crate::sys::tmux;
use crate::worker::{attached, view};
use crate::{runtime, step};

const TAKEN: &str = "a person took you into tmux";
/// How long an agent that has made its claim may take to end its turn when it is handed back.
const FINISHING_PATIENCE: Duration = Duration::from_secs(30);

/// Returns when the session exists.
pub fn attach(project: &Project, task: TaskId) -> Result<TmuxSession> {
    caller::require_person("attach")?;
    tmux::require()?;
    let before = project.store.agent(task)?;
    let is_interactive = moves_into_tmux(project, &before)?;
    control::ensure_running(project)?;
    if is_interactive {
        take_the_wheel(project, task)?;
    } else {
        project.store.write(|tx| ask_for_view(tx, task))?;
    }
    let bell = project.store.listen(Bell::Any)?;
    let found = bell.until(None, || match (is_interactive, session_now(project, task)?) {
        (false, None) => {
            view::open(project, task)?.map_or_else(|| require_prospect(project, task), |view| Ok(Some(view)))
        }
        (true, None) => require_prospect(project, task),
        (_, session) => Ok(session),
    });
    let session = found.and_then(|session| session.ok_or_else(|| anyhow::anyhow!("the store is no longer watched")));
    if session.is_err() {
        // Or it would later start in tmux, and wait there for a person who has left.
        project.store.write(|tx| tx.update(task, Agent::leave_tmux))?;
    }
    let session = session?;
    if !tmux::exists(&session)? {
        let hint =
            "if the coordinator was started with another TMUX_TMPDIR, set that one, or start the coordinator again";
        return Err(failure(format!("the default tmux server has no session {session}"), hint));
    }
    Ok(session)
}

fn moves_into_tmux(project: &Project, agent: &Agent) -> Result<bool> {
    let engine = project.store.open_turn(agent.task)?.map_or_else(|| agent.orders.engine.clone(), |turn| turn.engine);
    let adapter = runtime::adapter_of(&config::load(&agent.orders.checkout)?, &engine.runtime)?;
    let mut steered = agent.clone();
    steered.steer();
    attached::is_interactive(project, &steered, adapter)
}

fn take_the_wheel(project: &Project, task: TaskId) -> Result<()> {
    let headless_turn = project.store.write(|tx| {
        let is_on_its_way = tx.agent(task)?.progress.steered;
        tx.update(task, Agent::steer)?;
        let is_in_tmux = tx.open_turn(task)?.is_some_and(|turn| turn.tmux.is_some());
        if is_in_tmux || is_on_its_way { Ok(None) } else { tx.interrupt(task, Interrupt::suspend(TAKEN)) }
    })?;
    ending::await_ends(project, headless_turn.as_slice())?;
    // The turn may have finished the task before it could be interrupted.
    step::keep_books(project)?;
    project.store.write(|tx| {
        let mut agent = tx.agent(task)?;
        if tx.open_turn(task)?.is_none() {
            give_turn(&mut agent);
            agent.steer();
        }
        tx.save(&agent)
    })
}

fn give_turn(agent: &mut Agent) {
    let cause = agent.progress.next.clone().unwrap_or(Cause::Resume { why: TAKEN.to_owned() });
    if agent.state == TaskState::Done && agent.progress.claim.is_some() {
        // The claim stands until the person says something, so a look costs no model call.
        agent.reopen(Cause::Recheck);
    } else if agent.wants_turn() || agent.progress.listening {
        agent.queue(cause);
    } else {
        agent.reopen(cause);
    }
}

fn ask_for_view(tx: &Tx, task: TaskId) -> Result<()> {
    let mut agent = tx.agent(task)?;
    if agent.state == TaskState::Landed {
        let hint = format!("`sw sling {task} --tmux` runs it again");
        return Err(failure(format!("{task} has landed, and has neither a worktree nor a conversation to open"), hint));
    }
    if let Some(member) = agent.node.as_ref().filter(|member| !member.kind.is_agent() && member.lane.is_none()) {
        let reference = member.reference();
        return Err(failure(
            format!("{reference} is a {} node, and has neither a worktree nor a conversation to open", member.kind),
            format!("`sw task show {reference}` says how it stands"),
        ));
    }
    // A look at a command that has failed must not run it again.
    if agent.state.is_abandoned() && agent.has_model() {
        give_turn(&mut agent);
    }
    // It then waits for no free slot, and its runner opens the view before the program starts.
    agent.progress.attached |= agent.wants_turn();
    tx.save(&agent)
}

fn live_turn(project: &Project, task: TaskId) -> Result<Option<Turn>> {
    Ok(project.store.open_turn(task)?.filter(|turn| project.has_runner(turn.id)))
}

fn session_now(project: &Project, task: TaskId) -> Result<Option<TmuxSession>> {
    Ok(live_turn(project, task)?.and_then(|turn| turn.tmux))
}

/// Fails if waiting longer would bring no session. A fallback runtime may have opened a view instead.
fn require_prospect(project: &Project, task: TaskId) -> Result<Option<TmuxSession>> {
    let snapshot = step::snapshot(project)?;
    let entry = snapshot.entries.iter().find(|entry| entry.agent.task == task);
    let agent = entry.map_or_else(|| project.store.agent(task), |entry| Ok(entry.agent.clone()))?;
    let has_turn = entry.is_some_and(|entry| entry.turn.is_some());
    let is_next =
        || agent.progress.not_before.is_some() || snapshot.tidying.contains(&task) || !step::is_at_rest(&snapshot);
    let wants_tmux = agent.progress.attached || agent.progress.base.is_none();
    if wants_tmux && (has_turn || (agent.wants_turn() && is_next())) {
        return Ok(
            view::session(project, &agent).filter(|_| moves_into_tmux(project, &agent).is_ok_and(|moves| !moves))
        );
    }
    let Agent { name, state, reason, .. } = &agent;
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    Err(failure(
        format!("{name} did not open in tmux, and is {state}{reason}"),
        format!("`sw log --agent {name}` says more"),
    ))
}

/// Returns when the session has gone, and says whether there was anything to hand back.
pub fn detach(project: &Project, task: TaskId) -> Result<bool> {
    caller::require_person("detach")?;
    let before = project.store.agent(task)?;
    let has_view = view::session(project, &before).is_some();
    let needs_check = has_view && before.state == TaskState::Done && has_changed_since_check(project, &before)?;
    let turn = live_turn(project, task)?.filter(|turn| turn.tmux.is_some());
    let bell = project.store.listen(Bell::Any)?;
    let agent = project.store.write(|tx| {
        tx.update(task, |agent| {
            agent.leave_tmux();
            if needs_check && agent.state == TaskState::Done {
                agent.reopen(Cause::Recheck);
            }
        })
    })?;
    control::revive(project)?;
    if let Some(turn) = &turn {
        let has_left =
            || Ok(live_turn(project, task)?.is_none_or(|now| now.id != turn.id || now.tmux.is_none()).then_some(()));
        let patience = if agent.progress.claim.is_some() { FINISHING_PATIENCE } else { ending::RUNNER_PATIENCE };
        if bell.until(Some(patience), has_left)?.is_none() {
            ending::interrupt(project, &[task], &Interrupt::suspend("a person handed you back"))?;
        }
    }
    // Last, since this command may have been typed in that session.
    view::close(project, task)?;
    Ok(has_view || turn.is_some() || (before.progress.attached && before.state.is_open()))
}

fn has_changed_since_check(project: &Project, agent: &Agent) -> Result<bool> {
    let Some(slot) = agent.slot else { return Ok(false) };
    let git = Git::at(&project.worktree_path(slot)?);
    let checked = agent.progress.work.as_ref().map(|work| &work.tip);
    let has_moved = if let Some(member) = agent.node.as_ref().filter(|_| checked.is_none()) {
        // A node that does not land records no tip, and later nodes commit to its lane. So a person's commit is one
        // that came after the run's last turn.
        let mut last_turn = Moment(0);
        for node in project.store.nodes(member.run)? {
            last_turn =
                project.store.turns_of(node.task)?.iter().filter_map(|turn| turn.ended_at).fold(last_turn, Moment::max);
        }
        head_moved_at(&git)?.is_some_and(|moved| moved > last_turn)
    } else {
        git.resolve("HEAD")?.as_ref() != checked.or(agent.progress.base.as_ref())
    };
    Ok(has_moved || !git.dirty_paths()?.is_empty())
}

fn head_moved_at(git: &Git) -> Result<Option<Moment>> {
    let log = crate::sys::git::locate(git.dir())?.map(|location| location.git_dir.join("logs/HEAD"));
    let modified = log.and_then(|log| log.metadata().and_then(|metadata| metadata.modified()).ok());
    Ok(modified.map(jiff::Timestamp::try_from).transpose()?.map(Moment::from))
}

//! Ending tasks early. The work is always kept.

use anyhow::Result;

use crate::control::ending;
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::run::RunId;
use crate::model::task::TaskState;
use crate::model::turn::Interrupt;
use crate::project::{Project, caller};
use crate::step;
use crate::worker::view;

/// Stops the task and all below it, and returns them once their processes have gone.
pub fn stop(project: &Project, task: TaskId) -> Result<Vec<TaskId>> {
    if let Some(agent) = project.store.agent_if_slung(task)? {
        caller::require_authority(&project.store, &agent)?;
    } else {
        caller::require_person("stop")?;
        project.store.task(task)?;
    }
    stop_each(project, &[task])
}

/// Stops every open node of the run.
pub fn stop_run(project: &Project, run: RunId) -> Result<Vec<TaskId>> {
    caller::require_person("stop")?;
    let open = project.store.nodes(run)?.into_iter().filter(|node| node.state.is_open());
    stop_each(project, &open.map(|node| node.task).collect::<Vec<_>>())
}

fn stop_each(project: &Project, roots: &[TaskId]) -> Result<Vec<TaskId>> {
    let why = format!("stopped by {}", caller::name()?);
    let stopped = end_family(project, roots, &Interrupt::Stop { why }, |agent| agent.state.is_open())?;
    stopped.iter().chain(roots).try_for_each(|task| view::close(project, *task))?;
    Ok(stopped)
}

/// Gives up the task, all below it and all that waits for it. Nothing of theirs lands.
pub fn drop(project: &Project, task: TaskId) -> Result<Vec<TaskId>> {
    caller::require_person("drop")?;
    if project.store.task(task)?.state == TaskState::Landed {
        return Err(failure(format!("{task} has landed"), format!("`sw undo {task}` takes it back")));
    }
    let mut roots = project.store.dependents(task)?;
    roots.insert(0, task);
    drop_each(project, &roots)
}

/// Gives up every node of the run that has not finished, or has work that has not landed.
pub fn drop_run(project: &Project, run: RunId) -> Result<Vec<TaskId>> {
    caller::require_person("drop")?;
    let mut nodes = project.store.nodes(run)?;
    nodes.retain(|node| !node.state.is_success() || node.is_ready_to_land());
    drop_each(project, &nodes.iter().map(|node| node.task).collect::<Vec<_>>())
}

fn drop_each(project: &Project, roots: &[TaskId]) -> Result<Vec<TaskId>> {
    let is_affected = |agent: &Agent| !matches!(agent.state, TaskState::Landed | TaskState::Dropped);
    end_family(
        project,
        roots,
        &Interrupt::Drop { why: "dropped; its work is kept for `sw restore`".to_owned() },
        is_affected,
    )
}

fn end_family(
    project: &Project,
    roots: &[TaskId],
    interrupt: &Interrupt,
    is_affected: impl Fn(&Agent) -> bool,
) -> Result<Vec<TaskId>> {
    let (ended, turns) = project.store.write(|tx| step::family::end(tx, roots, interrupt, is_affected))?;
    ending::await_ends(project, &turns)?;
    step::keep_books(project)?;
    Ok(ended)
}

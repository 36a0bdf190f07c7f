//! `--after repo:task`. No code travels between repositories, so such a task starts once the other has landed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::coordinator::control;
use crate::model::elsewhere::{self, Awaited};
use crate::model::failure::{describe, failure};
use crate::model::ids::TaskId;
use crate::model::task::TaskState;
use crate::project::Project;
use crate::team::wait;

/// Sorts what `--after` names into tasks of this repository and of others.
///
/// An agent's sandbox may keep it from opening another store. It can then name a task only by its id.
pub fn resolve(project: &Project, references: &[String]) -> Result<(Vec<TaskId>, Vec<Awaited>)> {
    let (mut here, mut awaited) = (Vec::new(), Vec::new());
    for reference in references {
        let Some((name, task)) = elsewhere::split(reference) else {
            here.push(project.store.find_task(reference)?.id);
            continue;
        };
        let known = super::find(name)?;
        let task = match known.open() {
            Ok(other) => other.store.find_task(task).map_err(|error| error.context(format!("in {}", known.name)))?.id,
            Err(error) => task.parse().map_err(|_| error)?,
        };
        if known.common_dir == project.common_dir() {
            here.push(task);
        } else {
            let (project, common_dir, news) = (known.name, known.common_dir, "is being looked at".to_owned());
            awaited.push(Awaited { project, common_dir, task, news, is_moving: true });
        }
    }
    Ok((here, awaited))
}

/// Others may be waiting for a task that exists already.
pub fn require_no_cycle(project: &Project, waiter: TaskId, awaited: &[Awaited]) -> Result<()> {
    let (mut pending, mut seen) = (awaited.to_vec(), HashSet::new());
    while let Some(Awaited { common_dir, task, .. }) = pending.pop() {
        let Ok(other) = Project::find(Some(&common_dir)) else { continue };
        for task in other.store.unlanded_dependencies(task)?.into_iter().chain([task]) {
            if task == waiter && common_dir == project.common_dir() {
                return Err(failure(
                    format!("{waiter} would wait for a task that waits for it"),
                    "leave out that --after",
                ));
            }
            if seen.insert((common_dir.clone(), task)) {
                pending.extend(other.store.agent_if_slung(task)?.into_iter().flat_map(|agent| agent.orders.awaits));
            }
        }
    }
    Ok(())
}

/// Stores how the awaited tasks stand, and forgets those that have landed. Returns the repositories still awaited.
pub fn look(project: &Project) -> Result<Vec<PathBuf>> {
    let mut watched = Vec::new();
    for task in project.store.tasks_awaiting_elsewhere()? {
        let before = project.store.agent(task)?.orders.awaits;
        let with_news = |awaited: &Awaited| {
            let stuck = |error| Some((format!("cannot be seen: {}", describe(&error)), false));
            let (news, is_moving) = standing(&awaited.common_dir, awaited.task).unwrap_or_else(stuck)?;
            Some(Awaited { news, is_moving, ..awaited.clone() })
        };
        let now: Vec<Awaited> = before.iter().filter_map(with_news).collect();
        watched.extend(now.iter().map(|awaited| awaited.common_dir.clone()));
        if now != before {
            project.store.write(|tx| {
                tx.update(task, |agent| {
                    if agent.orders.awaits == before {
                        agent.orders.awaits = now;
                    }
                })
            })?;
        }
    }
    Ok(watched)
}

/// What to say of the task, and whether it gets further unaided. `None` once nothing of it is left to land.
fn standing(common_dir: &Path, task: TaskId) -> Result<Option<(String, bool)>> {
    let other = Project::find(Some(common_dir))?;
    let store = &other.store;
    store.read(|| {
        let state = store.task(task)?.state;
        let has_work = store.agent_if_slung(task)?.is_some_and(|agent| agent.is_ready_to_land());
        if state == TaskState::Landed
            || (state == TaskState::Done && !has_work && store.unlanded_work_before(task)?.is_empty())
        {
            return Ok(None);
        }
        let is_moving = wait::moving_tasks(&other)?.is_none_or(|moving| moving.contains(&task));
        Ok(Some(match state {
            _ if is_moving && (control::running(&other).is_none() || control::last_exit(&other)?.is_some()) => {
                ("has no coordinator running".to_owned(), false)
            }
            _ if is_moving => ("is under way".to_owned(), true),
            TaskState::Done => ("is done, and waits to be merged".to_owned(), false),
            state => (format!("is {state}"), false),
        }))
    })
}

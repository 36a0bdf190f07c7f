//! Follows the tasks in other repositories that tasks of this one wait for.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::elsewhere::Awaited;
use crate::model::failure::describe;
use crate::model::ids::TaskId;
use crate::model::task::TaskState;
use crate::project::Project;
use crate::{control, step};

/// Stores how the awaited tasks stand, and forgets those that have landed. Returns the repositories still awaited.
pub fn look(project: &Project) -> Result<Vec<PathBuf>> {
    let mut watched = Vec::new();
    for task in project.store.tasks_awaiting_elsewhere()? {
        let before = project.store.agent(task)?.orders.awaits;
        let with_news = |awaited: &Awaited| {
            let stuck = |error| Some((format!("cannot be seen: {}", describe(&error)), false));
            let (news, is_moving) = news_of(&awaited.common_dir, awaited.task).unwrap_or_else(stuck)?;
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
fn news_of(common_dir: &Path, task: TaskId) -> Result<Option<(String, bool)>> {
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
        let is_moving = step::moving_tasks(&other)?.is_none_or(|moving| moving.contains(&task));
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

//! `--after repo:task`. No code travels between repositories, so such a task starts once the other has landed.

use std::collections::HashSet;

use anyhow::Result;

use crate::model::elsewhere::{self, Awaited};
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::project::Project;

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
                pending.extend(other.store.awaited_by(task)?);
            }
        }
    }
    Ok(())
}

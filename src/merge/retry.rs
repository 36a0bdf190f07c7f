//! Lets an automatic landing go on once what was in its way has gone. Nothing watches the user's checkout, so this is
//! asked at the moments when sw is at work anyway.

use std::collections::HashSet;

use anyhow::Result;

use super::{checkout, verdict};
use crate::model::ids::TaskId;
use crate::model::landing::{Hold, Landing};
use crate::project::Project;
use crate::sys::environment::Changes;

/// Puts back in line those of the `wanted` entries whose way looks clear, and returns their tasks.
pub fn unblocked(project: &Project, wanted: impl Fn(&Landing) -> bool) -> Result<Vec<TaskId>> {
    let waits = |landing: &Landing| landing.request.automatic && landing.course.hold == Some(Hold::Obstacle);
    let mut clear = project.store.queue()?;
    clear.retain(|landing| waits(landing) && wanted(landing) && looks_clear(project, landing).unwrap_or(false));
    if clear.is_empty() {
        return Ok(Vec::new());
    }
    project.store.write(|tx| {
        let mut tasks = Vec::new();
        for seen in &clear {
            let landing = tx.landing(seen.id)?;
            if waits(&landing) {
                tasks.extend(landing.request.task);
                verdict::log(tx, &landing, "it is tried again")?;
                verdict::release(tx, landing)?;
            }
        }
        Ok(tasks)
    })
}

/// Spares the user a second notice of the same obstacle. The landing itself looks again, under the ref's lock.
fn looks_clear(project: &Project, landing: &Landing) -> Result<bool> {
    let (git, request, tip) = (project.git(), &landing.request, landing.incoming().0);
    let checkouts = checkout::of_target(&git, &Changes::default(), &request.checkout.path, &request.target)?;
    let target = git.tip(&request.target)?;
    let Some(fork) = git.merge_base(&target, tip)? else { return Ok(true) };
    let own: HashSet<_> = git.differences(&fork, tip)?.into_iter().map(|change| change.path).collect();
    let mut incoming = git.differences(&target, tip)?;
    incoming.retain(|change| own.contains(&change.path));
    for checkout in checkouts {
        if !checkout.obstacles(&incoming)?.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}

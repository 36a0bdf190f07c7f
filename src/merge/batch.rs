//! One round of the queue: choose the entries, chain them, gate the candidate, and land what is green.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::bisect::{self, Trouble};
use super::{Queue, advance, chain, verdict};
use crate::model::agent::Agent;
use crate::model::ids::{LandingId, TaskId};
use crate::model::landing::{Hold, Landing, LandingState};
use crate::model::text::tail;
use crate::project::{Project, config};
use crate::store::Store;
use crate::sys::latch::Latch;
use crate::worktree::gates::Gates;

/// Says whether there was anything to do.
pub fn run_next(project: &Project, latch: &Latch) -> Result<bool> {
    let batch = choose(&project.store)?;
    let Some(first) = batch.first() else { return Ok(false) };
    // On a full disk the gates would blame a branch, and a checkout could be left half moved.
    if project.full_disk().is_some() {
        latch.wait(None, Some(Instant::now() + Duration::from_secs(2)))?;
        return Ok(true);
    }
    let ids: Vec<LandingId> = batch.iter().map(|landing| landing.id).collect();
    let ran = advance::recover(project)
        .and_then(|()| config::load(&first.request.checkout))
        .and_then(|config| run(Queue { project, config: &config, latch }, &batch));
    if let Err(error) = ran {
        verdict::hold_for_error(project, latch, &ids, &error)?;
    }
    let mut left = project.store.queue()?;
    left.retain(|landing| landing.state == LandingState::Gating);
    if !left.is_empty() {
        project.store.write(|tx| {
            left.iter().try_for_each(|landing| verdict::mark(tx, landing.id, LandingState::Queued, None))
        })?;
    }
    Ok(true)
}

/// The first entry that can go, and those behind it for the same target and gates.
fn choose(store: &Store) -> Result<Vec<Landing>> {
    let queue = store.queue()?;
    let mut batch: Vec<Landing> = Vec::new();
    for landing in &queue {
        let (request, is_held) = (&landing.request, landing.course.hold == Some(Hold::Dependency));
        let first = batch.first().map_or(request, |first| &first.request);
        if !(is_held || matches!(landing.state, LandingState::Queued | LandingState::Gating))
            || first.target != request.target
        {
            continue;
        }
        let mut missing =
            request.dependent().map(|task| store.unlanded_work_before(task)).transpose()?.unwrap_or_default();
        missing.retain(|earlier| !batch.iter().any(|ahead| ahead.request.author() == Some(earlier.task)));
        let is_on_its_way =
            |task: TaskId| queue.iter().any(|other| other.request.author() == Some(task) && other.state.is_moving());
        if let Some(stuck) = missing.iter().find(|earlier| !is_on_its_way(earlier.task)).filter(|_| !is_held) {
            store.write(|tx| verdict::hold(tx, landing.id, Hold::Dependency, &waits_for(stuck)))?;
        } else if missing.is_empty() {
            if (&first.checkout, first.skip_gates) != (&request.checkout, request.skip_gates) {
                break;
            }
            if is_held {
                store.write(|tx| verdict::release(tx, tx.landing(landing.id)?))?;
            }
            batch.push(landing.clone());
        }
    }
    Ok(batch)
}

fn waits_for(earlier: &Agent) -> String {
    let Agent { task, state, .. } = earlier;
    let advice =
        if earlier.is_ready_to_land() { format!("`sw merge {task}`") } else { format!("see `sw task show {task}`") };
    format!("it is built on {task}, which has not landed ({state}), and goes on once that has: {advice}")
}

fn run(queue: Queue, batch: &[Landing]) -> Result<()> {
    let (project, store, request) = (queue.project, &queue.project.store, &batch[0].request);
    let target = &request.target;
    let old = project.git().tip(target)?;
    let links = chain::build(queue, &old, batch)?;
    let gates = Gates { task: request.task.filter(|_| batch.len() == 1), ..queue.gates(request) };
    if links.is_empty() || queue.latch.is_set() {
        return Ok(());
    }
    if !gates.commands.is_empty() {
        // It is looked at again under the lock. This spares the wait for gates whose result could not be used.
        if !advance::way_is_clear(project, request, &old, &links)? {
            return Ok(());
        }
        store.write(|tx| {
            links.iter().try_for_each(|link| verdict::mark(tx, link.landing, LandingState::Gating, Some(link.tier)))
        })?;
    }
    let with_links = |count: usize| count.checked_sub(1).map_or(&old, |last| &links[last].commit);
    let finding =
        bisect::search(links.len(), |count| gates.on_commit(with_links(count))).context("running the gates")?;
    if let Some(Trouble::Flake(red)) = &finding.trouble {
        gates.log_flake(red)?;
    }
    let green = finding.green.as_ref().map_or(0, |(count, _)| *count);
    let stands = match &finding.green {
        Some((_, gated)) => advance::advance(project, request, &old, &links[..green], gated)
            .with_context(|| format!("moving {target}"))?,
        None => project.git().tip(target)? == old,
    };
    // What was found is true only of a target that is now as it was gated.
    match finding.trouble.filter(|_| stands) {
        Some(Trouble::Culprit(red)) => store.write(|tx| verdict::blame(tx, links[green].landing, &red, queue.config)),
        Some(Trouble::RedTarget(red)) => store.write(|tx| {
            for link in &links {
                let command = tx.landing(link.landing)?.request.command();
                let why = format!(
                    "{target} is already red, so no branch is blamed: {}; mend {target}, then `{command}`\n{}",
                    red.headline,
                    tail(&red.output, 1500)
                );
                verdict::hold(tx, link.landing, Hold::RedTarget, why.trim_end())?;
            }
            Ok(())
        }),
        Some(Trouble::Flake(_)) | None => Ok(()),
    }
}

//! A person's `sw merge` or `sw undo`: puts requests in the queue, and waits for what becomes of them.

use anyhow::Result;

use super::by_hand::{self, Progress};
use super::requests::Wanted;
use super::verdict;
use crate::control::{self, watch};
use crate::model::ids::LandingId;
use crate::model::landing::{Hold, Landing, LandingState, QueueEntry, Request};
use crate::project::Project;
use crate::store::{Bell, Store, Tx};

/// Returns when each has landed, is held or has been refused. `on_change` is given the entries at every look.
pub fn submit(project: &mut Project, wanted: &[Wanted], on_change: impl FnMut(&[Landing])) -> Result<Vec<QueueEntry>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    project.create()?;
    follow(project, &enqueue(project, wanted)?, on_change)
}

pub fn enqueue(project: &Project, wanted: &[Wanted]) -> Result<Vec<LandingId>> {
    let store = &project.store;
    let mut progress = Vec::new();
    for wanted in wanted {
        progress.push(if let Wanted::New(request) = wanted { progress_by_hand(project, request)? } else { None });
    }
    store.write(|tx| {
        let enter = |(wanted, progress): (&Wanted, _)| match wanted {
            Wanted::New(request) => enter(tx, request, progress),
            Wanted::AsItIs(landing) => Ok(landing.id),
        };
        wanted.iter().zip(progress).map(enter).collect()
    })
}

/// Returns when none of the entries is moving.
pub fn follow(project: &Project, ids: &[LandingId], mut on_change: impl FnMut(&[Landing])) -> Result<Vec<QueueEntry>> {
    let store = &project.store;
    let look = || store.read(|| ids.iter().map(|id| store.landing(*id)).collect::<Result<Vec<_>>>());
    let is_moving = |landings: &[Landing]| landings.iter().any(|landing| landing.state.is_moving());
    if is_moving(&look()?) {
        control::ensure_running(project)?;
    }
    let finished = watch(project, Bell::Work, None, || {
        let landings = look()?;
        on_change(&landings);
        Ok((!is_moving(&landings)).then_some(landings))
    })?;
    Ok(finished.into_iter().flatten().map(QueueEntry::from).collect())
}

/// The held entry that the request asks for again.
fn held_twin(store: &Store, request: &Request) -> Result<Option<Landing>> {
    let is_twin = |Landing { request: held, state, .. }: &Landing| {
        *state == LandingState::Held
            && (&held.tip, &held.target, held.task) == (&request.tip, &request.target, request.task)
    };
    Ok(store.rival_of(request)?.filter(is_twin))
}

fn progress_by_hand(project: &Project, request: &Request) -> Result<Option<Progress>> {
    let Some(twin) = held_twin(&project.store, request)? else { return Ok(None) };
    let Some(Hold::Conflict(slot)) = twin.course.hold else { return Ok(None) };
    by_hand::collect(project, &twin, slot).map(Some)
}

fn enter(tx: &Tx, request: &Request, progress: Option<Progress>) -> Result<LandingId> {
    if let Some(task) = request.task {
        anyhow::ensure!(tx.agent(task)?.progress.work.is_some(), "{task} has just been reopened");
    }
    let Some(mut landing) = held_twin(tx, request)? else {
        let id = tx.add_landing(request)?;
        return verdict::mark_done(tx, &tx.landing(id)?).map(|()| id);
    };
    let id = landing.id;
    (landing.request, landing.course.rounds) = (request.clone(), 0);
    match progress {
        Some(Progress::Unfinished(why)) => {
            return tx.save_landing(&Landing { reason: Some(why), ..landing }).map(|()| id);
        }
        Some(Progress::Finished(resolution, notes)) => verdict::adopt(tx, &mut landing, resolution, notes)?,
        Some(Progress::GivenUp) | None => {}
    }
    verdict::release(tx, landing).map(|()| id)
}

//! The worker limit and the day's budget that hold over all repositories.

use anyhow::Result;

use crate::model::config::Config;
use crate::model::time::Moment;
use crate::model::turn::{Blockage, SharedCause};
use crate::model::usage::Dollars;
use crate::project::{Project, user_data_dir};
use crate::schedule::{Snapshot, counts_as_worker};
use crate::sys::lock::Lock;

/// Whether a worker that waits for a turn is under the shared limit.
pub fn applies(snapshot: &Snapshot) -> bool {
    snapshot.entries.iter().any(|entry| entry.limits.max_workers_overall.is_some() && entry.agent.wants_turn())
}

/// Held from counting the workers until the new ones are stored, so that two coordinators cannot take one place.
pub fn take_turn() -> Result<Lock> {
    Lock::acquire(&user_data_dir()?.join("workers.lock"))
}

/// A runner's lock proves it alive, so a repository that has crashed holds no place.
pub fn workers_elsewhere(project: &Project) -> Result<usize> {
    let count = |other: &Project| -> Result<usize> {
        let mut turns = other.store.open_turns()?;
        turns.retain(|turn| turn.outcome.is_none() && other.has_runner(turn.id));
        turns.iter().map(|turn| Ok(usize::from(counts_as_worker(&other.store.agent(turn.task)?)))).sum()
    };
    Ok(readable(project)?.iter().filter_map(|other| count(other).ok()).sum())
}

/// The dollars that are left today over all repositories, or what to tell the user if none are.
pub fn left_today(project: &Project, config: &Config) -> Result<Result<f64, Blockage>> {
    let Some(cap) = config.all_projects.day_usd.map(|cap| cap.0) else { return Ok(Ok(f64::INFINITY)) };
    let (day, others) = (Moment::now().day(), readable(project)?);
    let elsewhere: f64 = others.iter().filter_map(|other| other.store.spent_on(&day).ok()).sum();
    let spent = project.store.spent_on(&day)? + elsewhere;
    if spent < cap {
        return Ok(Ok(cap - spent));
    }
    let (shown, remedy) = (Dollars(Some(spent)), "raise `all_projects.day_usd` or wait for tomorrow");
    let why = format!("today's budget for all repositories is used up ({shown} of {}); {remedy}", Dollars(Some(cap)));
    Ok(Err(Blockage::shared(why, SharedCause::DayBudgetOfAllProjects)))
}

/// One damaged store must not stop the work in all the others. `sw status --all-projects` reports it.
fn readable(project: &Project) -> Result<Vec<Project>> {
    Ok(super::others(project)?.iter().filter_map(|known| known.open().ok()).collect())
}

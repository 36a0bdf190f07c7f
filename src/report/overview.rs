//! Every repository in use, at a glance.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::attention;
use super::status::{self, Extent, Status};
use crate::model::failure::describe;
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::project::Project;
use crate::projects::Known;

#[derive(Debug, Serialize)]
pub struct ProjectStatus {
    pub name: String,
    pub path: PathBuf,
    #[serde(flatten)]
    pub status: Option<Status>,
    /// Why there is no status.
    pub error: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Glance {
    pub name: String,
    pub path: PathBuf,
    /// Its tasks in a few words.
    pub summary: String,
    pub needs_you: Vec<String>,
    pub usd_today: f64,
}

fn path_of(known: &Known) -> PathBuf {
    known.common_dir.parent().filter(|_| known.common_dir.ends_with(".git")).unwrap_or(&known.common_dir).to_owned()
}

pub fn statuses(extent: Extent) -> Result<Vec<ProjectStatus>> {
    let of = |known: Known| {
        let status = known.open().and_then(|project| status::within(&project, extent));
        let error = status.as_ref().err().map(describe);
        ProjectStatus { path: path_of(&known), name: known.name, status: status.ok(), error }
    };
    Ok(crate::projects::all()?.into_iter().map(of).collect())
}

/// The repositories other than this one.
pub fn glances(project: &Project) -> Result<Vec<Glance>> {
    let of = |known: Known| {
        let unreadable = |error| ("cannot be read".to_owned(), vec![describe(&error)], 0.0);
        let (summary, needs_you, usd_today) = known.open().and_then(|other| glance(&other)).unwrap_or_else(unreadable);
        Glance { path: path_of(&known), name: known.name, summary, needs_you, usd_today }
    };
    Ok(crate::projects::others(project)?.into_iter().map(of).collect())
}

fn glance(project: &Project) -> Result<(String, Vec<String>, f64)> {
    let store = &project.store;
    let counts = store.task_counts()?.into_iter().filter(|(state, count)| *count > 0 && *state != TaskState::Dropped);
    let counts: Vec<String> =
        counts.map(|(state, count)| format!("{count} {}", state.to_string().replace('_', " "))).collect();
    let needs = attention::all(project)?;
    let summary = if counts.is_empty() { "no tasks".to_owned() } else { counts.join(", ") };
    Ok((summary, needs.iter().map(ToString::to_string).collect(), store.spent_on(&Moment::now().day())?))
}

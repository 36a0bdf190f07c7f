//! Every repository in use, at a glance.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::Known;
use crate::model::failure::describe;
use crate::report::status::{self, Status};

#[derive(Debug, Serialize)]
pub struct ProjectStatus {
    pub name: String,
    pub path: PathBuf,
    #[serde(flatten)]
    pub status: Option<Status>,
    /// Why there is no status.
    pub error: Option<String>,
}

fn path_of(known: &Known) -> PathBuf {
    known.common_dir.parent().filter(|_| known.common_dir.ends_with(".git")).unwrap_or(&known.common_dir).to_owned()
}

pub fn statuses() -> Result<Vec<ProjectStatus>> {
    let of = |known: Known| {
        let status = known.open().and_then(|project| status::status(&project));
        let error = status.as_ref().err().map(describe);
        ProjectStatus { path: path_of(&known), name: known.name, status: status.ok(), error }
    };
    Ok(super::all()?.into_iter().map(of).collect())
}

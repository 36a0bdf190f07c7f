//! What reaches from one repository into another.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::config::Cap;
use super::ids::{RunId, TaskId};

/// The `all_projects` section of the user's own config.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SharedLimits {
    pub max_workers: Option<NonZeroU32>,
    pub day_usd: Option<Cap>,
}

/// A task of another repository's that must land before this one starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Awaited {
    pub project: String,
    pub common_dir: PathBuf,
    pub task: TaskId,
    /// How it stood at the last look.
    pub news: String,
    pub is_moving: bool,
}

impl Awaited {
    pub fn reason(&self) -> String {
        format!("waits for {}:{} to land, which {}", self.project, self.task, self.news)
    }
}

/// The two parts of `repo:name`. `r-3:name` is a node of a run.
pub fn split(reference: &str) -> Option<(&str, &str)> {
    reference.split_once(':').filter(|(project, _)| project.parse::<RunId>().is_err())
}

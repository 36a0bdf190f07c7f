//! Issues in a tracker outside sw.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ids::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrackerKind {
    Github,
    Sd,
}

/// The `tracker` section of the config.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrackerConfig {
    /// With none, there is only the built-in task list.
    pub kind: Option<TrackerKind>,
    /// Marks the GitHub issues that `sw sling --ready` may take.
    pub label: String,
}

impl Default for TrackerConfig {
    fn default() -> Self {
        Self { kind: None, label: "sw".to_owned() }
    }
}

/// Written `#12` or `sd:app-2f9c`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IssueId {
    pub tracker: TrackerKind,
    pub key: String,
}

impl fmt::Display for IssueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.tracker {
            TrackerKind::Github => "#",
            TrackerKind::Sd => "sd:",
        };
        write!(f, "{prefix}{}", self.key)
    }
}

/// An issue that sw has claimed for a task, and has yet to close or give back.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub task: TaskId,
    pub issue: IssueId,
    /// Closing it, or giving it back, has been tried without success.
    pub has_failed: bool,
}

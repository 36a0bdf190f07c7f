//! Issues in a tracker outside sw.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ids::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrackerKind {
    Github,
    Beads,
    Sd,
}

impl TrackerKind {
    pub const ALL: [Self; 3] = [Self::Github, Self::Beads, Self::Sd];

    /// What its issues are written with.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Github => "#",
            Self::Beads => "bd:",
            Self::Sd => "sd:",
        }
    }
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

/// Written `#12`, `bd:app-a3f` or `sd:app-2f9c`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IssueId {
    pub tracker: TrackerKind,
    pub key: String,
}

impl fmt::Display for IssueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.tracker.prefix(), self.key)
    }
}

/// What is to be done with an issue in its tracker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Deed {
    #[strum(to_string = "closed")]
    Close,
    #[strum(to_string = "given back")]
    GiveBack,
    #[strum(to_string = "claimed again")]
    ClaimAgain,
}

/// An issue that has been slung, and that its tracker does not yet show as its task stands.
#[derive(Clone, Debug)]
pub struct Ticket {
    /// For a workflow, its first node, which stands for the whole run.
    pub task: TaskId,
    pub issue: IssueId,
    pub due: Deed,
    /// That has been tried without success.
    pub has_failed: bool,
}

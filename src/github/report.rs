//! What GitHub says of a pull request.

use serde::Deserialize;

use crate::model::ids::{Branch, CommitId};

#[derive(Clone, Debug)]
pub struct Report {
    pub id: String,
    pub state: State,
    pub is_draft: bool,
    pub branch: Branch,
    pub head: CommitId,
    pub base: Branch,
    pub merge_commit: Option<CommitId>,
    pub mergeable: Mergeable,
    /// The base's rules want the branch brought up to date.
    pub is_behind: bool,
    /// The base's rules want a review that it does not have.
    pub needs_review: bool,
    pub changes_requested: bool,
    /// By people with write access.
    pub approvals: u32,
    pub has_queue: bool,
    pub is_queued: bool,
    /// The latest run of each, for `head`.
    pub checks: Vec<Check>,
    /// Without those in resolved threads.
    pub comments: Vec<Comment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[expect(clippy::enum_variant_names, reason = "these are GitHub's words")]
pub enum Mergeable {
    Mergeable,
    Conflicting,
    /// GitHub is still working it out.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub id: String,
    pub name: String,
    pub result: CheckResult,
    pub url: Option<String>,
    pub summary: Option<String>,
    pub job: Option<Job>,
}

/// A job of GitHub Actions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub id: u64,
    pub run: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckResult {
    Green,
    Red,
    Pending,
    /// It was cancelled, or waits for somebody's leave to run. No change to the code would help.
    Stalled,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub id: String,
    pub url: String,
    /// `None` for a deleted account.
    pub author: Option<Author>,
    pub body: String,
    /// sw posted it.
    pub is_answer: bool,
    pub thread: Option<String>,
    /// The file and the line.
    pub place: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Author {
    pub login: String,
    #[serde(rename = "__typename")]
    pub kind: String,
}

/// What is hidden in a text of sw's, to know it again by.
pub fn marker(token: &crate::model::ids::Token) -> String {
    format!("{MARKER_START}{token} -->")
}

pub const MARKER_START: &str = "<!-- sw:";

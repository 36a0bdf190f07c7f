//! Beads, through `bd`. What blocks an issue is for `bd` to say, since it has many kinds of dependency.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::program::Program;
use super::{Issue, Status, Tracker};
use crate::sys::latch::Latch;

/// These stand for other issues, and are no work of their own.
const HEADINGS: [&str; 4] = ["epic", "milestone", "molecule", "merge-request"];

pub struct Beads(Program);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    id: String,
    title: String,
    status: String,
    issue_type: String,
    assignee: String,
    description: String,
    design: String,
    acceptance_criteria: String,
    notes: String,
    parent: Option<String>,
    defer_until: Option<jiff::Timestamp>,
    dependencies: Vec<Dependency>,
    /// Only `bd blocked` gives it.
    blocked_by: Vec<String>,
}

/// `bd show` and `bd list` name these differently.
#[derive(Deserialize)]
struct Dependency {
    #[serde(alias = "depends_on_id")]
    id: String,
    #[serde(alias = "type")]
    dependency_type: String,
}

/// All that is not closed.
struct Board {
    records: Vec<Record>,
    blockers: HashMap<String, Vec<String>>,
}

impl Beads {
    pub fn new(dir: &Path, latch: Option<&Latch>) -> Result<Self> {
        Program::find("bd", "install beads", dir, latch).map(Self)
    }

    fn record(&self, key: &str) -> Result<Record> {
        self.0.read(&["show"], Some(key), "/0")
    }

    fn board(&self) -> Result<Board> {
        let blocked: Vec<Record> = self.0.read(&["blocked"], None, "")?;
        Ok(Board {
            records: self.0.read(&["list", "--flat", "--limit", "0"], None, "")?,
            blockers: blocked.into_iter().map(|record| (record.id, record.blocked_by)).collect(),
        })
    }
}

impl Board {
    /// An issue is blocked, and put aside, with those above it.
    fn issue(&self, record: &Record) -> Issue {
        let parent_of = |child: &&Record| self.records.iter().find(|other| Some(&other.id) == child.parent.as_ref());
        let line: Vec<&Record> = std::iter::successors(Some(record), parent_of).take(self.records.len() + 1).collect();
        let mut blockers: Vec<String> =
            line.iter().filter_map(|it| self.blockers.get(&it.id)).flatten().cloned().collect();
        blockers.retain(|blocker| line.iter().all(|above| above.id != *blocker));
        // Such an issue is wanted only if the other one fails, so it cannot be built on top of that.
        let is_fallback = |on: &Dependency| on.dependency_type == "conditional-blocks" && blockers.contains(&on.id);
        let is_put_aside = |it: &&Record| {
            it.status == "deferred"
                || it.defer_until.is_some_and(|time| time > jiff::Timestamp::now())
                || it.dependencies.iter().any(is_fallback)
        };
        let status = match Status::named(&record.status) {
            Status::Free if !record.assignee.is_empty() || line.iter().any(is_put_aside) => Status::Taken,
            status => status,
        };
        Issue { key: record.id.clone(), title: record.title.clone(), body: record.body(), status, blockers }
    }
}

impl Record {
    fn body(&self) -> String {
        let sections =
            [("Design", &self.design), ("Acceptance criteria", &self.acceptance_criteria), ("Notes", &self.notes)];
        let filled = sections.into_iter().filter(|(_, text)| !text.is_empty());
        filled.fold(self.description.clone(), |body, (heading, text)| format!("{body}\n\n### {heading}\n\n{text}"))
    }
}

impl Tracker for Beads {
    fn show(&self, key: &str) -> Result<Issue> {
        let record = self.record(key)?;
        Ok(self.board()?.issue(&record))
    }

    fn offered(&self) -> Result<Vec<Issue>> {
        let board = self.board()?;
        let work = board.records.iter().filter(|record| !HEADINGS.contains(&record.issue_type.as_str()));
        Ok(work.map(|record| board.issue(record)).filter(|issue| issue.status == Status::Free).collect())
    }

    /// `bd` refuses if somebody else has claimed it meanwhile.
    fn claim(&self, key: &str) -> Result<()> {
        self.0.change(&["update", "--claim"], key)
    }

    fn release(&self, key: &str) -> Result<()> {
        if self.record(key)?.status == "in_progress" {
            self.0.change(&["update", "--status", "open", "--assignee", ""], key)?;
        }
        Ok(())
    }

    /// Closing it a second time would replace the first reason.
    fn close(&self, key: &str, why: &str) -> Result<()> {
        if self.record(key)?.status != "closed" {
            self.0.change(&["close", "--reason", why], key)?;
        }
        Ok(())
    }
}

//! The `sd` tracker, which keeps its issues in the checkout.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::program::Program;
use super::{Issue, Status, Tracker};
use crate::sys::latch::Latch;

/// It lists only 50 unless it is told otherwise.
const LIST_LIMIT: &str = "100000";

pub struct Sd(Program);

#[derive(Deserialize)]
struct Record {
    id: String,
    title: String,
    status: String,
    #[serde(default)]
    description: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, rename = "blockedBy")]
    blocked_by: Vec<String>,
}

impl Sd {
    pub fn new(dir: &Path, latch: Option<&Latch>) -> Result<Self> {
        Program::find("sd", "install the npm package @os-eco/seeds-cli", dir, latch).map(Self)
    }

    fn record(&self, key: &str) -> Result<Record> {
        self.0.read(&["show"], Some(key), "/issue")
    }

    fn unclosed(&self) -> Result<Vec<Record>> {
        self.0.read(&["list", "--limit", LIST_LIMIT], None, "/issues")
    }
}

impl Record {
    fn issue(&self, unclosed: &[Record]) -> Issue {
        let blockers = self.blocked_by.iter().filter(|key| unclosed.iter().any(|other| other.id == **key));
        let (key, title, body) = (self.id.clone(), self.title.clone(), self.description.clone());
        Issue { key, title, body, status: Status::named(&self.status), blockers: blockers.cloned().collect() }
    }
}

impl Tracker for Sd {
    fn show(&self, key: &str) -> Result<Issue> {
        Ok(self.record(key)?.issue(&self.unclosed()?))
    }

    /// An epic is a heading for other issues, and no work of its own.
    fn offered(&self) -> Result<Vec<Issue>> {
        let unclosed = self.unclosed()?;
        let offered = unclosed.iter().filter(|record| record.status == "open" && record.kind != "epic");
        Ok(offered.map(|record| record.issue(&unclosed)).collect())
    }

    fn claim(&self, key: &str) -> Result<()> {
        self.0.change(&["update", "--status", "in_progress"], key)
    }

    fn release(&self, key: &str) -> Result<()> {
        if self.record(key)?.status == "in_progress" {
            self.0.change(&["update", "--status", "open"], key)?;
        }
        Ok(())
    }

    fn close(&self, key: &str, why: &str) -> Result<()> {
        self.0.change(&["close", "--reason", why], key)
    }
}

//! The `sd` tracker, which keeps its issues in the checkout.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::Value;

use super::{Issue, Status, Tracker};
use crate::model::failure::failure;
use crate::sys::latch::Latch;
use crate::sys::process::Cmd;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// It lists only 50 unless it is told otherwise.
const LIST_LIMIT: &str = "100000";

pub struct Sd {
    dir: PathBuf,
    latch: Option<Latch>,
}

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
        which::which("sd").map_err(|_| failure("`sd` is not on PATH", "install the npm package @os-eco/seeds-cli"))?;
        Ok(Self { dir: dir.to_owned(), latch: latch.cloned() })
    }

    /// `key` comes last, and so is never taken for an option.
    fn call(&self, args: &[&str], key: Option<&str>) -> Result<Value> {
        let command = Cmd::new("sd").args(args).arg("--json").args(key.iter().flat_map(|key| ["--", key]));
        let command = command.dir(&self.dir).timeout(TIME_LIMIT);
        let output = if let Some(latch) = &self.latch { command.cancel_on(latch) } else { command }.output()?;
        let answer = serde_json::from_slice::<Value>(&output.stdout);
        if let Some(error) = answer.as_ref().ok().and_then(|answer| answer["error"].as_str()) {
            return Err(anyhow!("sd: {error}"));
        }
        if !output.succeeded() {
            return Err(output.into_error());
        }
        answer.with_context(|| format!("`{}` did not answer in JSON", output.label))
    }

    fn record(&self, key: &str) -> Result<Record> {
        serde_json::from_value(self.call(&["show"], Some(key))?["issue"].take())
            .context("cannot read the issue from sd")
    }

    fn unclosed(&self) -> Result<Vec<Record>> {
        let mut answer = self.call(&["list", "--limit", LIST_LIMIT], None)?;
        serde_json::from_value(answer["issues"].take()).context("cannot read the list from sd")
    }
}

impl Record {
    fn issue(&self, unclosed: &[Record]) -> Issue {
        let blockers = self.blocked_by.iter().filter(|key| unclosed.iter().any(|other| other.id == **key));
        let status = match self.status.as_str() {
            "open" => Status::Free,
            "closed" => Status::Closed,
            _ => Status::Taken,
        };
        let (key, title, body) = (self.id.clone(), self.title.clone(), self.description.clone());
        Issue { key, title, body, status, blockers: blockers.cloned().collect() }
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
        self.call(&["update", "--status", "in_progress"], Some(key)).map(drop)
    }

    fn release(&self, key: &str) -> Result<()> {
        if self.record(key)?.status == "in_progress" {
            self.call(&["update", "--status", "open"], Some(key))?;
        }
        Ok(())
    }

    fn close(&self, key: &str, why: &str) -> Result<()> {
        self.call(&["close", "--reason", why], Some(key)).map(drop)
    }
}

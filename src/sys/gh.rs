//! GitHub's API, through the `gh` program and its login.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::latch::Latch;
use super::process::{Cmd, Exit, Output};
use crate::model::failure::failure;
use crate::model::text::one_line;
use crate::model::time::Moment;

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// What GitHub asks for when a rate limit names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);
/// The exit status of a `gh` that has no login.
const NEEDS_LOGIN: i32 = 4;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Trouble {
    #[error("GitHub's rate limit is used up until {0}")]
    RateLimited(Moment),
    /// The login is missing, or may not do this.
    #[error("{0}")]
    Denied(String),
    #[error("GitHub refused: {0}")]
    Refused(String),
    #[error("GitHub cannot be reached: {0}")]
    Unreachable(String),
}

#[derive(Clone)]
pub struct Gh {
    host: String,
    dir: PathBuf,
    latch: Option<Latch>,
}

impl Gh {
    pub fn new(host: &str, dir: &Path, latch: Option<&Latch>) -> Result<Self> {
        which::which("gh").map_err(|_| {
            failure("sw reaches GitHub through `gh`, which is not on PATH", "install it, and run `gh auth login`")
        })?;
        Ok(Self { host: host.to_owned(), dir: dir.to_owned(), latch: latch.cloned() })
    }

    /// The answer's `data`. Values go in `variables`, and never in the query's text.
    pub fn graphql<T: DeserializeOwned>(&self, query: &str, variables: Value) -> Result<T> {
        let request = json!({"query": query, "variables": variables}).to_string();
        let body = self.call(self.api().args(["graphql", "--input", "-"]).input(request))?;
        let mut answer: Value = serde_json::from_str(&body).context("GitHub's answer is not JSON")?;
        serde_path_to_error::deserialize(answer["data"].take()).context("cannot read GitHub's answer")
    }

    pub fn rest(&self, method: &str, path: &str) -> Result<String> {
        self.call(self.api().args(["--method", method, path]))
    }

    fn api(&self) -> Cmd {
        let mut quiet = super::environment::Changes::default();
        quiet.set("GH_PROMPT_DISABLED", "1").set("GH_NO_UPDATE_NOTIFIER", "1").set("NO_COLOR", "1");
        quiet.remove("CLICOLOR_FORCE").remove("GH_FORCE_TTY");
        let api = Cmd::new("gh").args(["api", "--include", "--hostname", &self.host]);
        api.dir(&self.dir).envs(&quiet).timeout(TIME_LIMIT).cancel_on(self.latch.as_ref())
    }

    fn call(&self, command: Cmd) -> Result<String> {
        let output = command.output()?;
        let text = output.text();
        let (head, body) = text.split_once("\r\n\r\n").unwrap_or((&text, ""));
        if output.succeeded() { Ok(body.to_owned()) } else { Err(self.trouble(&output, head, body).into()) }
    }

    fn trouble(&self, output: &Output, head: &str, body: &str) -> Trouble {
        let status = head.split_whitespace().nth(1).and_then(|code| code.parse::<u16>().ok());
        let header = |wanted: &str| {
            let mut fields = head.lines().filter_map(|line| line.split_once(':'));
            fields.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1.trim().parse::<u32>().ok()
        };
        let answer: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &answer["errors"][0];
        let stderr = String::from_utf8_lossy(&output.stderr);
        let said = one_line(error["message"].as_str().or(answer["message"].as_str()).unwrap_or(&stderr), 400);
        let (kind, host) = (error["type"].as_str().unwrap_or_default(), &self.host);
        let is_limited = kind.starts_with("RATE_LIMIT")
            || status == Some(429)
            || (status == Some(403) && said.to_lowercase().contains("rate limit"));
        match (status, kind) {
            _ if is_limited => {
                let reset = header("x-ratelimit-reset").filter(|_| header("x-ratelimit-remaining") == Some(0));
                let after = header("retry-after").map(|seconds| Moment::now() + Duration::from_secs(seconds.into()));
                let until = after.or(reset.map(|seconds| Moment(i64::from(seconds) * 1000)));
                Trouble::RateLimited(until.unwrap_or(Moment::now() + DEFAULT_PAUSE))
            }
            _ if status == Some(401) || output.exit == Exit::Code(NEEDS_LOGIN) => {
                Trouble::Denied(format!("gh has no valid login for {host}; run `gh auth login --hostname {host}`"))
            }
            (_, "INSUFFICIENT_SCOPES") => Trouble::Denied(format!(
                "gh's token lacks a scope: {said}; add it with `gh auth refresh --hostname {host} --scopes SCOPE`"
            )),
            (Some(403), _) | (_, "FORBIDDEN") => {
                Trouble::Denied(format!("gh's login may not do this: {said}; `gh auth status` shows its rights"))
            }
            (None | Some(500..), _) if said.is_empty() => Trouble::Unreachable(format!("gh {}", output.exit)),
            (None | Some(500..), _) => Trouble::Unreachable(said),
            _ => Trouble::Refused(said),
        }
    }
}

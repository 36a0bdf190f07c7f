//! Mails a pull request's red checks to its agent, with their logs.

use anyhow::Result;
use serde_json::json;

use super::Round;
use super::observe::author_of;
use super::record::take_back;
use crate::github::report::Check;
use crate::mail::send::{notice, post};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::message::MessageType;
use crate::model::pull::Pull;
use crate::model::template::render;
use crate::model::text::{list, printable, tail};
use crate::sys::environment::redact;
use crate::sys::gh::Trouble;

const LOG_LIMIT: usize = 8000;
/// When many jobs fail, they mostly fail alike.
const LOGS_PER_MAIL: usize = 5;

impl Round<'_> {
    pub(super) fn send_checks(&self, pull: &Pull, agent: &Agent, checks: &[Check]) -> Result<()> {
        let mut digests = Vec::new();
        for (place, check) in checks.iter().enumerate() {
            let log = check.job.filter(|_| place < LOGS_PER_MAIL).map(|job| self.github.log_of(job));
            let log = match log {
                Some(Err(error)) if matches!(error.downcast_ref(), Some(Trouble::RateLimited(_))) => return Err(error),
                Some(Err(error)) => format!("(Its log could not be read: {error:#})"),
                Some(Ok(log)) => up_to_last_error(&log).to_owned(),
                None => check.summary.clone().unwrap_or_default(),
            };
            digests
                .push(json!({"name": check.name, "url": check.url, "log": printable(&tail(&redact(&log), LOG_LIMIT))}));
        }
        let body = render(include_str!("../../templates/red-checks.md"), &json!({"checks": digests}))?;
        let names: Vec<_> = checks.iter().map(|check| &check.name).collect();
        let subject = format!("{} is red: {}", pull.label(), list(&names));
        self.record(agent, |tx, pull| {
            if take_back(tx, pull)? {
                pull.seen.extend(checks.iter().map(|check| check.id.clone()));
                pull.fixes += 1;
                tx.log(Some(agent.task), EventKind::Merge, &subject)?;
                post(tx, author_of(tx, agent)?.task, &notice(MessageType::MergeFailed, subject, body))?;
            }
            Ok(())
        })
    }
}

/// A job's log ends with its clean-up, well after what went wrong.
fn up_to_last_error(log: &str) -> &str {
    let line_end = |start: usize| log[start..].find('\n').map_or(log.len(), |length| start + length);
    &log[..log.rfind("##[error]").map_or(log.len(), line_end)]
}

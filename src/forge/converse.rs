//! What goes between a pull request and its agent: red checks and comments one way, answers the other.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::json;

use super::Round;
use super::observe::{author_of, checked_work};
use super::perform::label;
use crate::github::report::{Check, Comment, Report, marker};
use crate::mail::send::{notice, post};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::message::MessageType;
use crate::model::pull::{Pull, Remark, Standing};
use crate::model::task::TaskState;
use crate::model::template::render;
use crate::model::text::{list, printable, tail};
use crate::store::Tx;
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
        let subject = format!("{} is red: {}", label(pull), list(&names));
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

    pub(super) fn deliver(&self, agent: &Agent, comments: &[Comment]) -> Result<()> {
        let mut verdicts = HashMap::new();
        let (mut trusted, mut ignored) = (Vec::new(), Vec::new());
        for comment in comments {
            // An app and a person can have the same name.
            let key = comment.author.as_ref().map(|author| (&author.login, &author.kind));
            let is_trusted =
                verdicts.get(&key).copied().map_or_else(|| self.github.trusts(comment.author.as_ref()), Ok)?;
            verdicts.insert(key, is_trusted);
            if is_trusted { &mut trusted } else { &mut ignored }.push(comment);
        }
        let author = |comment: &Comment| comment.author.as_ref().map_or("ghost", |it| &it.login).to_owned();
        self.record(agent, |tx, pull| {
            if !trusted.is_empty() && !take_back(tx, pull)? {
                return Ok(());
            }
            pull.seen.extend(comments.iter().map(|comment| comment.id.clone()));
            for comment in ignored {
                let why = "who has no write access and is not in `pr.bots`";
                let text =
                    format!("{}: kept from the agent: {} by {}, {why}", label(pull), comment.url, author(comment));
                tx.log(Some(agent.task), EventKind::Merge, &text)?;
            }
            for comment in trusted {
                let Comment { id, url, body, thread, place, .. } = comment.clone();
                pull.remarks.push(Remark { comment: id, url, thread, answer: None });
                let values =
                    json!({"number": pull.remarks.len(), "author": author(comment), "place": place, "body": body});
                let body = render(include_str!("../../templates/review-comment.md"), &values)?;
                let subject = format!("{} commented on {}", author(comment), label(pull));
                tx.log(Some(agent.task), EventKind::Merge, &subject)?;
                post(tx, author_of(tx, agent)?.task, &notice(MessageType::Assign, subject, body))?;
            }
            Ok(())
        })
    }

    pub(super) fn answer(&self, pull: &Pull, agent: &Agent, report: &Report, place: usize) -> Result<()> {
        let Remark { comment, url, thread, answer } = &pull.remarks[place];
        let answer = answer.as_ref().context("the comment has no answer")?;
        let marker = marker(&answer.token);
        let is_posted = report.comments.iter().any(|comment| comment.is_answer && comment.body.contains(&marker));
        let body = format!("{}\n\n{marker}", redact(&answer.text));
        match thread {
            // It has been resolved or deleted meanwhile.
            Some(_) if report.comments.iter().all(|other| other.id != *comment) => {}
            Some(thread) => {
                if !is_posted {
                    let reply = json!({"pullRequestReviewThreadId": thread, "body": body});
                    self.github.change("addPullRequestReviewThreadReply", reply)?;
                }
                // Resolving it would hide what has been said since, or has yet to be answered.
                let is_unread = |other: &Comment| !other.is_answer && !pull.seen.contains(&other.id);
                let has_news =
                    report.comments.iter().any(|other| other.thread.as_ref() == Some(thread) && is_unread(other));
                let is_last = pull.remarks[place + 1..]
                    .iter()
                    .all(|it| it.thread.as_ref() != Some(thread) || it.answer.is_none());
                if answer.resolves && is_last && !has_news {
                    self.github.change("resolveReviewThread", json!({"threadId": thread}))?;
                }
            }
            None if is_posted => {}
            None => self
                .github
                .change("addComment", json!({"subjectId": report.id, "body": format!("Re {url}\n\n{body}")}))?,
        }
        self.note(agent, Some(format!("answered {url}")), |pull| {
            pull.remarks[place].answer.take_if(|stored| stored == answer);
        })
    }
}

/// Readies the agent to be reopened by mail. Says whether it is still at rest.
fn take_back(tx: &Tx, pull: &mut Pull) -> Result<bool> {
    if checked_work(&tx.agent(pull.task)?).is_none() {
        return Ok(false);
    }
    pull.standing = Standing::Away;
    tx.update(pull.task, |agent| agent.enter(TaskState::Done, None)).map(|_| true)
}

/// A job's log ends with its clean-up, well after what went wrong.
fn up_to_last_error(log: &str) -> &str {
    let line_end = |start: usize| log[start..].find('\n').map_or(log.len(), |length| start + length);
    &log[..log.rfind("##[error]").map_or(log.len(), line_end)]
}

//! Mails a pull request's comments to its agent, and posts the agent's answers.

use anyhow::{Context, Result};
use serde_json::json;

use super::Round;
use super::observe::author_of;
use super::record::take_back;
use crate::github::report::{Comment, Report, marker};
use crate::mail::send::{notice, post};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::message::MessageType;
use crate::model::pull::{Pull, Remark};
use crate::model::template::render;
use crate::sys::environment::redact;

impl Round<'_> {
    pub(super) fn deliver(&self, agent: &Agent, comments: &[Comment]) -> Result<()> {
        let (mut trusted, mut ignored) = (Vec::new(), Vec::new());
        for comment in comments {
            if self.github.trusts(comment.author.as_ref())? { &mut trusted } else { &mut ignored }.push(comment);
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
                    format!("{}: kept from the agent: {} by {}, {why}", pull.label(), comment.url, author(comment));
                tx.log(Some(agent.task), EventKind::Merge, &text)?;
            }
            for comment in trusted {
                let Comment { id, url, body, thread, place, .. } = comment.clone();
                pull.remarks.push(Remark { comment: id, url, thread, answer: None });
                let values =
                    json!({"number": pull.remarks.len(), "author": author(comment), "place": place, "body": body});
                let body = render(include_str!("../../templates/review-comment.md"), &values)?;
                let subject = format!("{} commented on {}", author(comment), pull.label());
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

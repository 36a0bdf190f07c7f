//! Starts a headless agent's process and follows it to its end, turning its output into events.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::node;
use super::opening::{self, Opening};
use super::record::{self, Close, Record};
use super::runner::TurnContext;
use super::vitals::Seat;
use crate::guard::Fence;
use crate::mail::deliver::Parcel;
use crate::merge::forecast::Forecast;
use crate::model::event::EventKind;
use crate::model::text::tail;
use crate::model::turn::Outcome;
use crate::runtime::{Input, Reader, Signal};
use crate::sys::supervised::{Happening, Supervised};

const STDERR_KEPT: usize = 2000;
/// A CLI may record what a tool call has cost a moment after it says that the call has begun.
const RECORDING_LAG: Duration = Duration::from_secs(1);

struct Conversation<'a> {
    context: &'a TurnContext<'a>,
    child: Supervised,
    reader: Box<dyn Reader>,
    fence: Fence,
    /// Mail that has been sent to the CLI, and is not yet known to have arrived.
    mail_in_flight: Option<Parcel<'a>>,
    record: Record<'a>,
    stderr: String,
    /// When to read the CLI's own records, if a tool is still running then.
    catch_up_at: Option<Instant>,
}

pub fn hold(context: &TurnContext, news: &[String], budget_usd: f64) -> Result<Close> {
    let Opening { cmd, input, reader, fence, mail, resumes, prompt, .. } =
        opening::prepare(context, news, budget_usd, false)?;
    let record = Record::open(context, Seat::UnderRunner)?;
    let stdin = match input {
        Input::Prompt => prompt.in_file()?.reopen()?.into(),
        Input::File(ref path) => std::fs::File::open(path)?.into(),
        Input::Dialogue(_) => Stdio::piped(),
        Input::Terminal => Stdio::null(),
    };
    let child = Supervised::start(cmd, stdin)?;
    if let Input::Dialogue(first_words) = input {
        child.send(first_words);
    }
    opening::record_start(context, child.pid(), Some(mail))?;
    let mut conversation = Conversation {
        context,
        child,
        reader,
        fence,
        mail_in_flight: None,
        record,
        stderr: String::new(),
        catch_up_at: None,
    };
    let close = conversation.follow();
    let last_words =
        conversation.reader.after_exit().into_iter().try_for_each(|signal| conversation.on_signal(signal).map(drop));
    let Conversation { child, record, .. } = conversation;
    // Recorded before the rest of the tree is ended, which can take a while.
    let recorded = record.close(&close);
    child.end(&context.turn.token)?;
    recorded.and(last_words)?;
    Ok(record::doubt_loss(close?, resumes))
}

impl Conversation<'_> {
    fn follow(&mut self) -> Result<Close> {
        let mut forecast = Forecast::new(&self.context.agent()?);
        loop {
            let sample = self.record.vitals.next_sample();
            let look = forecast.next_look().filter(|look| *look < sample);
            let next = look.unwrap_or(sample);
            let catch_up = self.catch_up_at.filter(|at| *at < next);
            let close =
                match self.child.next(self.context.latch, node::deadline(self.context, catch_up.unwrap_or(next)))? {
                    Happening::Stdout(line) => self.on_stdout(&line)?,
                    Happening::Stderr(line) => {
                        self.record.transcribe(&line)?;
                        let line = crate::sys::environment::redact(&line);
                        self.stderr = tail(&format!("{}\n{line}", self.stderr), STDERR_KEPT).into_owned();
                        None
                    }
                    Happening::Exited(exit) => {
                        Some(Ok(self.reader.finish(node::launch::heeded_exit(self.context, exit), self.stderr.trim())))
                    }
                    Happening::Cancelled => Some(Err(Outcome::Interrupted)),
                    Happening::Deadline if let Some(outcome) = node::timed_out(self.context) => Some(Err(outcome)),
                    Happening::Deadline if catch_up.is_some() => self.catch_up()?,
                    Happening::Deadline if look.is_some() => {
                        forecast.look(self.context.project, self.context.turn.task, &self.context.worktree.git());
                        None
                    }
                    Happening::Deadline => self.record.vitals.sample(&self.child.unfinished_line())?.map(Err),
                };
            if let Some(close) = close {
                return Ok(close);
            }
        }
    }

    fn on_stdout(&mut self, line: &str) -> Result<Option<Close>> {
        self.record.transcribe(line)?;
        let mut close = None;
        let mut goes_on = false;
        for signal in self.reader.line(line) {
            if matches!(signal, Signal::ToolCall { .. } | Signal::ToolResult { .. }) {
                goes_on = true;
                self.catch_up_at = matches!(signal, Signal::ToolCall { .. }).then(|| Instant::now() + RECORDING_LAG);
            }
            close = close.or(self.on_signal(signal)?);
        }
        Ok(close.or_else(|| goes_on.then(|| self.record.cut_off()).flatten()))
    }

    fn catch_up(&mut self) -> Result<Option<Close>> {
        self.catch_up_at = None;
        self.reader.catch_up().into_iter().try_for_each(|signal| self.record.take(signal).map(drop))?;
        Ok(self.record.cut_off())
    }

    fn on_signal(&mut self, signal: Signal) -> Result<Option<Close>> {
        let context = self.context;
        match signal {
            Signal::Send(bytes) => self.child.send(bytes),
            Signal::Permission { intents, if_allowed, if_refused } => {
                let refused = self.fence.objection(None, &intents);
                self.child.send(if refused.is_some() { if_refused } else { if_allowed });
                refused.iter().for_each(|refused| self.reader.refused(&refused.reason));
                refused.map_or(Ok(()), |refused| context.note(EventKind::Refused, &refused.for_log))?;
            }
            Signal::TakesMail(wrap) => {
                let name = context.agent()?.name;
                if self.mail_in_flight.is_none() && context.project.store.has_unread(&name)? {
                    let mail = Parcel::for_prompt(context.project, &name)?;
                    self.child.send(wrap(mail.text()));
                    self.mail_in_flight = Some(mail.unlocked());
                }
            }
            Signal::TookMail => self.mail_in_flight.take().map_or(Ok(()), |mail| mail.delivered(|_, _| Ok(())))?,
            signal => return self.record.take(signal),
        }
        Ok(None)
    }
}

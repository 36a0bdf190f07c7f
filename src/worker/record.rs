//! Keeps the record of a turn: the transcript, the log, the spending and the pulse.

use std::fs::File;
use std::io::Write;

use anyhow::Result;

use super::allowance;
use super::runner::TurnContext;
use super::vitals::{Seat, Vitals};
use crate::model::agent::Session;
use crate::model::event::EventKind;
use crate::model::text::{head, one_line};
use crate::model::time::Moment;
use crate::model::turn::{Blockage, Outcome};
use crate::model::usage::Usage;
use crate::project::transcript;
use crate::runtime::{Ending, Memory, Signal};
use crate::sys::environment;

/// The most that one turn may add to a transcript, so that a runaway process cannot fill the disk.
const TRANSCRIPT_LIMIT: usize = 64 << 20;

/// How the agent ended by its own account, or why sw ended it.
pub type Close = Result<Ending, Outcome>;

pub struct Record<'a> {
    context: &'a TurnContext<'a>,
    pub vitals: Vitals<'a>,
    transcript: File,
    transcript_bytes: usize,
    /// The model has answered in this turn, so its prompt is part of the conversation.
    has_answered: bool,
    has_spent: bool,
    over_budget: Option<Blockage>,
}

impl<'a> Record<'a> {
    pub fn open(context: &'a TurnContext<'a>, seat: Seat) -> Result<Self> {
        let path = context.project.agent_dir(&context.agent()?.name)?.join(transcript::TRANSCRIPT);
        Ok(Self {
            context,
            vitals: Vitals::new(context, seat),
            transcript: File::options().create(true).append(true).open(path)?,
            transcript_bytes: 0,
            has_answered: false,
            has_spent: false,
            over_budget: None,
        })
    }

    /// Adds a line to the transcript.
    pub fn transcribe(&mut self, line: &str) -> Result<()> {
        // An agent CLI's raw lines include heartbeats, which show no progress.
        if self.context.runtime.adapter.features().memory == Memory::Program {
            self.vitals.saw_progress();
        }
        if self.transcript_bytes < TRANSCRIPT_LIMIT {
            self.transcript_bytes += line.len() + 1;
            let ending = if self.transcript_bytes < TRANSCRIPT_LIMIT {
                "\n"
            } else {
                "\n[the rest of this turn's output is not kept]\n"
            };
            let line = environment::redact(line);
            self.vitals.saw_line(&line);
            self.transcript.write_all([&line, ending].concat().as_bytes())?;
        }
        Ok(())
    }

    /// Takes down what the agent did. The signals that ask for an answer are the caller's to handle.
    pub fn take(&mut self, signal: Signal) -> Result<Option<Close>> {
        let context = self.context;
        match signal {
            Signal::Session(id) => {
                context.update(|agent| {
                    agent.progress.session = Some(Session { runtime: context.runtime.name.clone(), id })
                })?;
            }
            Signal::Said(text) => self.on_answer(EventKind::Said, &text)?,
            Signal::ToolCall { name, input } => {
                let call = format!("{name}: {input}");
                self.on_answer(EventKind::Tool, &call)?;
                self.vitals.saw_call(call);
            }
            Signal::ToolResult { failed } => return Ok(self.vitals.saw_result(failed)?.map(Err)),
            Signal::Spent { model, usage } => {
                self.has_spent = true;
                context
                    .project
                    .store
                    .write_quietly(|tx| tx.spend(context.turn, &Moment::now().day(), &model, usage))?;
                self.over_budget = allowance::remaining(context)?.err();
            }
            Signal::Warning(text) => context.note(EventKind::Warning, &text)?,
            Signal::End(ending) => return Ok(Some(Ok(ending))),
            Signal::Send(_) | Signal::Permission { .. } | Signal::TakesMail(_) | Signal::TookMail => {}
        }
        Ok(None)
    }

    /// For a turn that goes on. One that has had its last word costs nothing more, and is not cut off.
    pub fn cut_off(&mut self) -> Option<Close> {
        self.over_budget.take().map(|blockage| Err(Outcome::Blocked(blockage)))
    }

    /// Records that the agent's process is over.
    pub fn close(self, close: &Result<Close>) -> Result<()> {
        let context = self.context;
        context.project.store.write_quietly(|tx| {
            if let Ok(Ok(Ending::Crashed(why) | Ending::Fatal(why))) = close {
                tx.log(Some(context.turn.task), EventKind::Died, why)?;
            }
            if !self.has_spent {
                let model = context.turn.engine.model.as_deref().unwrap_or(context.runtime.name.as_str());
                tx.spend(context.turn, &Moment::now().day(), model, Usage::default())?;
            }
            tx.set_turn_process(context.turn.id, None, None)
        })
    }

    fn on_answer(&mut self, kind: EventKind, text: &str) -> Result<()> {
        self.vitals.saw_progress();
        let is_first = !std::mem::replace(&mut self.has_answered, true);
        let TurnContext { project, turn, runtime, .. } = self.context;
        project.store.write_quietly(|tx| {
            if is_first && runtime.adapter.features().memory == Memory::Session {
                tx.update(turn.task, |agent| {
                    agent.progress.next = None;
                    agent.progress.unconfirmed_mail.clear();
                })?;
            }
            // Redacted before it is cut, or half a key could get through.
            let text = environment::redact(text);
            // What an agent says keeps its lines, which the views show as Markdown.
            let kept = if kind == EventKind::Said { head(text.trim(), 4000) } else { one_line(&text, 500).into() };
            tx.log(Some(turn.task), kind, &kept)
        })
    }
}

/// A conversation that was new cannot have been lost, and starting another would go round for ever.
pub fn doubt_loss(close: Close, resumes: bool) -> Close {
    match close {
        Ok(Ending::SessionGone) if !resumes => {
            Ok(Ending::Crashed("the agent could not keep up even a new conversation".to_owned()))
        }
        close => close,
    }
}

//! Starts the agent's process and follows it to its end, turning its output into events.

use std::fs::File;
use std::io::{Seek, Write};
use std::process::Stdio;

use anyhow::Result;

use super::runner::Shift;
use super::vitals::Vitals;
use super::{allowance, prompt};
use crate::guard::{self, Fence};
use crate::mail::deliver::Parcel;
use crate::model::agent::{Agent, Session};
use crate::model::event::EventKind;
use crate::model::text::{one_line, tail};
use crate::model::time::Moment;
use crate::model::turn::Outcome;
use crate::model::usage::Usage;
use crate::runtime::{Confine, Ending, Input, Launch, Memory, Reader, Signal, credentials};
use crate::sys::environment::{self, Changes};
use crate::sys::process::Cmd;
use crate::sys::supervised::{Happening, Supervised};

/// The most that one turn may add to a transcript, so that a runaway process cannot fill the disk.
const TRANSCRIPT_LIMIT: usize = 64 << 20;
const STDERR_KEPT: usize = 2000;

/// How the agent ended by its own account, or why sw ended it.
pub type Close = Result<Ending, Outcome>;

struct Conversation<'a> {
    shift: &'a Shift<'a>,
    child: Supervised,
    reader: Box<dyn Reader>,
    fence: Fence,
    /// Mail that has been sent to the CLI, and is not yet known to have arrived.
    mail_in_flight: Option<Parcel<'a>>,
    vitals: Vitals<'a>,
    transcript: File,
    transcript_bytes: usize,
    stderr: String,
    /// The model has answered in this turn, so its prompt is part of the conversation.
    has_answered: bool,
    has_spent: bool,
    over_budget: Option<String>,
}

pub fn hold(shift: &Shift, news: &[String], budget_usd: f64) -> Result<Close> {
    let (mut conversation, resumes) = start(shift, news, budget_usd)?;
    let close = conversation.follow();
    let last_words =
        conversation.reader.after_exit().into_iter().try_for_each(|signal| conversation.on_signal(signal).map(drop));
    let Conversation { child, has_spent, .. } = conversation;
    // Recorded before the rest of the tree is ended, which can take a while.
    let recorded = shift.project.store.write_quietly(|tx| {
        if let Ok(Ok(Ending::Crashed(why) | Ending::Fatal(why))) = &close {
            tx.log(Some(shift.turn.task), EventKind::Died, why)?;
        }
        if !has_spent {
            let model = shift.turn.engine.model.as_deref().unwrap_or(shift.runtime.name.as_str());
            tx.spend(shift.turn, &Moment::now().day(), model, Usage::default())?;
        }
        tx.set_turn_process(shift.turn.id, None, None)
    });
    child.end(&shift.turn.token)?;
    recorded.and(last_words)?;
    Ok(match close? {
        Ok(Ending::SessionGone) if !resumes => {
            Ok(Ending::Crashed("the agent could not keep up even a new conversation".to_owned()))
        }
        close => close,
    })
}

/// What every process of the agent's gets.
pub fn agent_environment(shift: &Shift, agent: &Agent) -> Changes {
    let mut changes = shift.worktree.environment();
    changes.set(environment::AGENT, &agent.name).set(environment::TASK, agent.task.to_string());
    changes.set(environment::PROJECT, shift.project.common_dir()).set(environment::HEADLESS, "1");
    // Nobody is there to answer an editor or a password prompt.
    changes.set("GIT_EDITOR", "true").set("GIT_TERMINAL_PROMPT", "0");
    changes
}

/// Also says whether an earlier conversation is being continued.
fn start<'a>(shift: &'a Shift, news: &[String], budget_usd: f64) -> Result<(Conversation<'a>, bool)> {
    let Shift { project, config, runtime, worktree, turn, .. } = shift;
    let mut agent = shift.agent()?;
    if !agent.progress.unconfirmed_mail.is_empty() {
        agent = project.store.write_quietly(|tx| {
            agent.progress.unconfirmed_mail.iter().try_for_each(|id| tx.mark_read(*id, false))?;
            tx.update(turn.task, |agent| agent.progress.unconfirmed_mail.clear())
        })?;
    }
    let features = runtime.adapter.features();
    let session = agent
        .progress
        .session
        .as_ref()
        .filter(|session| session.runtime == runtime.name && features.memory == Memory::Session);
    let (dir, sw) = (project.agent_dir(&agent.name)?, project.program()?);
    let fence = Fence::around(project, config, &agent, &worktree.path, runtime.adapter)?;
    let connection = credentials::connect(config, runtime, turn.engine.model.as_deref())?;
    let mail = Parcel::for_prompt(project, &agent.name)?;
    let texts = prompt::for_turn(shift, &agent, session.is_some(), news, mail.text())?;
    let invocation = runtime.adapter.launch(&Launch {
        instructions: &texts.instructions,
        prompt: &texts.prompt,
        session: session.map(|session| session.id.as_str()),
        model: connection.model.as_deref(),
        gateway: connection.gateway.as_ref(),
        worktree: &worktree.path,
        dir: &dir,
        sw: &sw,
        shell: &sw.with_file_name(guard::SHELL_NAME),
        writable: fence.confinement.as_ref().map(|confinement| confinement.writable.as_slice()),
        writes: agent.orders.access.writes(),
        budget_usd,
    })?;

    let cmd = match features.confinement {
        Confine::Whole if fence.confinement.is_some() => {
            Cmd::new(&sw).args(["internal", "confine", "--"]).arg(&runtime.program).args(&runtime.args)
        }
        _ => runtime.cmd(),
    };
    let cmd = cmd.args(&invocation.args).dir(&worktree.path).envs(&agent_environment(shift, &agent));
    let cmd = cmd
        .envs(&connection.environment)
        .envs(&invocation.environment)
        .env(guard::FENCE_VARIABLE, fence.store_in(&dir)?);
    let stdin = match invocation.input {
        // A file holds all of the prompt, however little of it the program reads.
        Input::Prompt => {
            let mut file = tempfile::tempfile_in(&dir)?;
            file.write_all(texts.prompt.as_bytes())?;
            file.rewind()?;
            file.into()
        }
        Input::Dialogue(_) => Stdio::piped(),
    };
    let child = Supervised::start(cmd, stdin)?;
    if let Input::Dialogue(opening) = invocation.input {
        child.send(opening);
    }
    mail.delivered(|tx, messages| {
        tx.update(turn.task, |agent| agent.progress.unconfirmed_mail = messages)?;
        tx.set_turn_process(turn.id, Some(child.pid()), None)?;
        tx.log(Some(turn.task), EventKind::Started, &format!("{} started (pid {})", runtime.name, child.pid()))
    })?;
    let conversation = Conversation {
        shift,
        child,
        reader: invocation.reader,
        fence,
        mail_in_flight: None,
        vitals: Vitals::new(shift),
        transcript: File::options().create(true).append(true).open(dir.join(super::tidy::TRANSCRIPT))?,
        transcript_bytes: 0,
        stderr: String::new(),
        has_answered: false,
        has_spent: false,
        over_budget: None,
    };
    Ok((conversation, session.is_some()))
}

impl Conversation<'_> {
    fn follow(&mut self) -> Result<Close> {
        loop {
            let close = match self.child.next(self.shift.latch, self.vitals.next_sample())? {
                Happening::Stdout(line) => self.on_stdout(&line)?,
                Happening::Stderr(line) => {
                    self.record(&line)?;
                    self.stderr = tail(&format!("{}\n{line}", self.stderr), STDERR_KEPT).into_owned();
                    None
                }
                Happening::Exited(exit) => Some(Ok(self.reader.finish(exit, self.stderr.trim()))),
                Happening::Cancelled => Some(Err(Outcome::Interrupted)),
                Happening::Deadline => self.vitals.sample()?.map(Err),
            };
            if let Some(close) = close {
                return Ok(close);
            }
        }
    }

    fn record(&mut self, line: &str) -> Result<()> {
        // An agent CLI's raw lines include heartbeats, which show no progress.
        if self.shift.runtime.adapter.features().memory == Memory::Program {
            self.vitals.saw_progress();
        }
        if self.transcript_bytes < TRANSCRIPT_LIMIT {
            self.transcript_bytes += line.len() + 1;
            let ending = if self.transcript_bytes < TRANSCRIPT_LIMIT {
                "\n"
            } else {
                "\n[the rest of this turn's output is not kept]\n"
            };
            self.transcript.write_all([&environment::redact(line), ending].concat().as_bytes())?;
        }
        Ok(())
    }

    fn on_stdout(&mut self, line: &str) -> Result<Option<Close>> {
        self.record(line)?;
        let mut close = None;
        let mut goes_on = false;
        for signal in self.reader.line(line) {
            goes_on |= matches!(signal, Signal::ToolCall { .. } | Signal::ToolResult { .. });
            close = close.or(self.on_signal(signal)?);
        }
        // A turn that has had its last word costs nothing more, so only one that goes on is cut off.
        Ok(close.or_else(|| self.over_budget.take_if(|_| goes_on).map(|why| Err(Outcome::Blocked { why }))))
    }

    fn on_signal(&mut self, signal: Signal) -> Result<Option<Close>> {
        let shift = self.shift;
        match signal {
            Signal::Session(id) => {
                shift.update(|agent| {
                    agent.progress.session = Some(Session { runtime: shift.runtime.name.clone(), id })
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
                shift.project.store.write_quietly(|tx| tx.spend(shift.turn, &Moment::now().day(), &model, usage))?;
                self.over_budget = allowance::remaining(shift)?.err();
            }
            Signal::Warning(text) => shift.note(EventKind::Warning, &text)?,
            Signal::Send(bytes) => self.child.send(bytes),
            Signal::Permission { intents, if_allowed, if_refused } => {
                let refused = self.fence.objection(None, &intents);
                self.child.send(if refused.is_some() { if_refused } else { if_allowed });
                refused.map_or(Ok(()), |refused| shift.note(EventKind::Refused, &refused.for_log))?;
            }
            Signal::TakesMail(wrap) => {
                let name = shift.agent()?.name;
                if self.mail_in_flight.is_none() && shift.project.store.has_unread(&name)? {
                    let mail = Parcel::for_prompt(shift.project, &name)?;
                    self.child.send(wrap(mail.text()));
                    self.mail_in_flight = Some(mail);
                }
            }
            Signal::TookMail => self.mail_in_flight.take().map_or(Ok(()), |mail| mail.delivered(|_, _| Ok(())))?,
            Signal::End(ending) => return Ok(Some(Ok(ending))),
        }
        Ok(None)
    }

    fn on_answer(&mut self, kind: EventKind, text: &str) -> Result<()> {
        self.vitals.saw_progress();
        let is_first = !std::mem::replace(&mut self.has_answered, true);
        let Shift { project, turn, runtime, .. } = self.shift;
        project.store.write_quietly(|tx| {
            if is_first && runtime.adapter.features().memory == Memory::Session {
                tx.update(turn.task, |agent| {
                    agent.progress.next = None;
                    agent.progress.unconfirmed_mail.clear();
                })?;
            }
            // Redacted before it is cut, or half a key could get through.
            tx.log(Some(turn.task), kind, &one_line(&environment::redact(text), 500))
        })
    }
}

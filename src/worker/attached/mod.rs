//! A turn in tmux. The runner still holds the turn and keeps its record, while the agent CLI has a terminal.

mod review;
mod waking;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use self::waking::Waker;
use super::opening::{self, Opening};
use super::record::{self, Close, Record};
use super::runner::TurnContext;
use super::vitals::Seat;
use super::{prompt, view};
use crate::merge::forecast::Forecast;
use crate::model::agent::{Agent, Cause};
use crate::model::event::EventKind;
use crate::model::ids::TmuxSession;
use crate::model::role::Access;
use crate::model::text::tail;
use crate::model::turn::{Interrupt, Outcome};
use crate::project::Project;
use crate::runtime::hooks::HookCall;
use crate::runtime::{Adapter, Cue, Ending, Grants, Input, Observer, Signal, Terminal};
use crate::store::Bell;
use crate::sys::environment;
use crate::sys::pane::{Event, Pane, Place};
use crate::sys::process::Exit;

/// A CLI writes its records a moment after its hooks, so each hook starts a series of looks, ever further apart.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Whether the CLI itself would run in tmux. For the others there is a `view`.
pub fn is_interactive(project: &Project, agent: &Agent, adapter: &dyn Adapter) -> Result<bool> {
    if !agent.progress.attached || matches!(adapter.terminal(), Terminal::Unsupported) {
        return Ok(false);
    }
    // A plain node runs as its graph says, with none of sw's hooks.
    Ok(agent.node.is_none()
        || project.store.spec(agent.task)?.node.agent().is_some_and(|spec| !Grants::of(spec).is_plain))
}

enum Activity {
    /// It has not begun its session, and may be showing a dialog.
    Starting,
    Busy,
    Idle(Ending),
}

struct Attendance<'a> {
    context: &'a TurnContext<'a>,
    session: TmuxSession,
    pane: Pane,
    observer: Box<dyn Observer>,
    record: Record<'a>,
    activity: Activity,
    opened_at: Instant,
    is_announced: bool,
    /// The next prompt is sw's, and no person's.
    awaits_own_prompt: bool,
    /// What the agent is to be told with its first prompt.
    news: String,
    has_been_prompted: bool,
    /// The command for the first prompt, if that has to be typed.
    opening_keys: Option<&'static str>,
    waker: Waker,
    forecast: Forecast,
    pause: Duration,
    next_look: Option<Instant>,
}

pub fn hold(context: &TurnContext, news: &[String], budget_usd: f64) -> Result<Close> {
    let TurnContext { project, turn, .. } = context;
    view::close(project, turn.task)?;
    let bell = project.store.listen(Bell::Work)?;
    let agent = context.agent()?;
    let Opening { cmd, input, observer, mail, resumes, is_prompted, prompt, .. } =
        opening::prepare(context, news, budget_usd, true)?;
    let observer = observer.context("the runtime cannot run in a terminal")?;
    let prompt = (is_prompted && matches!(input, Input::Prompt)).then(|| prompt.in_file()).transpose()?;
    let session = project.tmux_session(&agent.name)?;
    let place = Place { session: &session, sw: &project.program()?, token: &turn.token };
    let pane = Pane::open(&place, cmd, prompt.as_ref().map(|file| file.path()))?;
    pane.heed(context.latch, bell);
    opening::record_start(context, pane.pid, is_prompted.then_some(mail))?;

    let mut attendance = Attendance {
        context,
        session,
        record: Record::open(context, Seat::InPane { pid: pane.pid })?,
        pane,
        activity: Activity::Starting,
        observer,
        opened_at: Instant::now(),
        is_announced: false,
        awaits_own_prompt: is_prompted,
        news: if is_prompted { String::new() } else { news.join("\n") },
        has_been_prompted: false,
        opening_keys: None,
        waker: Waker::default(),
        forecast: Forecast::new(&agent),
        pause: FIRST_PAUSE,
        next_look: Some(Instant::now()),
    };
    let close = attendance.follow();
    attendance.pane.end()?;
    // A CLI saves what it has spent as it exits.
    attendance.look()?;
    attendance.record.close(&close)?;
    Ok(record::doubt_loss(close?, resumes))
}

impl Activity {
    fn unprompted() -> Self {
        Self::Idle(Ending::Clean { reply: String::new() })
    }
}

impl Attendance<'_> {
    fn follow(&mut self) -> Result<Close> {
        loop {
            match self.pane.next(self.next_look) {
                Event::Hook(input, answer) => {
                    // What was written before the hook happened before it.
                    if let Some(close) = self.look()? {
                        return Ok(close);
                    }
                    answer.give(&self.on_hook(&input)?);
                    self.pause = FIRST_PAUSE;
                }
                Event::Sleeper(sleeper) => self.waker.sleeper = Some(sleeper),
                Event::Exited(exit) => return self.on_exit(exit),
                Event::Gone => {
                    self.context.note(EventKind::Died, "its tmux session was killed, so it goes on headless")?;
                    return self.hand_back("your terminal was closed");
                }
                Event::Cancelled => return Ok(Err(Outcome::Interrupted)),
                Event::Deadline => self.pause = (self.pause * 2).min(LONGEST_PAUSE),
                Event::Rung => {}
            }
            if let Some(close) = self.look()?.map_or_else(|| self.review(), |close| Ok(Some(close)))? {
                return Ok(close);
            }
        }
    }

    /// Returns what the hook is to print.
    fn on_hook(&mut self, input: &Value) -> Result<String> {
        let Some(cue) = self.observer.hook(input) else {
            return Ok(String::new());
        };
        let call: HookCall = serde::Deserialize::deserialize(input)?;
        if matches!(cue, Cue::Prompted | Cue::Opened(_) | Cue::Woken)
            && let Some(id) = input["session_id"].as_str()
        {
            self.follow_conversation(id)?;
        }
        match cue {
            Cue::Ready => {
                if matches!(self.activity, Activity::Starting) {
                    self.activity = if self.awaits_own_prompt { Activity::Busy } else { Activity::unprompted() };
                }
            }
            Cue::Prompted => {
                if !std::mem::take(&mut self.awaits_own_prompt) {
                    self.on_persons_prompt()?;
                }
                return Ok(self.on_prompt(&call));
            }
            Cue::Opened(prompt) => {
                self.awaits_own_prompt = false;
                self.news.push_str(&prompt);
                return Ok(self.on_prompt(&call));
            }
            Cue::TooEarly(command) => {
                self.opening_keys = Some(command);
                return Ok(call.refuse("sw will give its prompt again in a moment."));
            }
            Cue::Woken => return Ok(self.on_prompt(&call)),
            Cue::AsksPermission(tool) if !self.has_person()? => {
                self.context.note(EventKind::Refused, &format!("refused {tool}: it needs a person's permission"))?;
                return Ok(call.refuse("This needs a person's permission, and nobody is there to give it."));
            }
            Cue::AsksPermission(_) => {}
        }
        Ok(String::new())
    }

    /// A conversation becomes the worker's only with a prompt, since only then can it be told the task.
    fn follow_conversation(&mut self, id: &str) -> Result<()> {
        if self.context.agent()?.progress.session.is_some_and(|session| session.id == id) {
            return Ok(());
        }
        if !self.awaits_own_prompt {
            self.news.insert_str(0, &(prompt::for_another_conversation(self.context)? + "\n"));
        }
        self.record.take(Signal::Session(id.to_owned())).map(drop)
    }

    fn on_prompt(&mut self, call: &HookCall) -> String {
        (self.activity, self.has_been_prompted) = (Activity::Busy, true);
        self.record.vitals.saw_progress();
        self.waker.saw_prompt();
        let news = std::mem::take(&mut self.news);
        if news.is_empty() { news } else { call.add_context(&news) }
    }

    /// What was claimed before the person spoke may no longer be true.
    fn on_persons_prompt(&self) -> Result<()> {
        let takes_the_wheel = self.pane.id.is_watched()?;
        let changed = self.context.update(|agent| {
            agent.progress.claim = None;
            agent.progress.next.take_if(|cause| *cause == Cause::Recheck);
            agent.progress.steered |= takes_the_wheel && agent.progress.attached;
        });
        changed.map(drop)
    }

    fn has_person(&self) -> Result<bool> {
        Ok(self.context.agent()?.progress.steered || self.pane.id.is_watched()?)
    }

    /// Takes down what the CLI has done since the last look.
    fn look(&mut self) -> Result<Option<Close>> {
        let mut close = None;
        for (line, signals) in self.observer.look() {
            if !line.is_empty() {
                self.record.transcribe(&line)?;
            }
            for signal in signals {
                match signal {
                    Signal::End(ending) => self.activity = Activity::Idle(ending),
                    // The watchdog counts failures, and a person may have reason to repeat one.
                    Signal::ToolResult { failed: true } if self.has_person()? => {}
                    signal => {
                        if matches!(signal, Signal::Said(_) | Signal::ToolCall { .. }) {
                            self.activity = Activity::Busy;
                        }
                        close = close.or(self.record.take(signal)?);
                    }
                }
            }
        }
        Ok(close)
    }

    fn on_exit(&mut self, exit: Exit) -> Result<Close> {
        if exit == Exit::Code(0) {
            return self.hand_back("a person steered you, and has closed your terminal; keep to what they said");
        }
        let screen = self.pane.id.screen()?;
        if !self.has_been_prompted && self.observer.shows_session_gone(&screen) {
            return Ok(Ok(Ending::SessionGone));
        }
        self.context.update(Agent::leave_tmux)?;
        Ok(Ok(Ending::unexplained(exit, &tail(&words_on(&screen), 500))))
    }

    /// Ends the turn so that the next is headless. A claim that the agent has come to rest on is checked as usual.
    fn hand_back(&mut self, why: &str) -> Result<Close> {
        // Only the records of a CLI that has exited are whole.
        self.pane.end()?;
        self.look()?;
        let TurnContext { project, turn, .. } = self.context;
        project.store.write_quietly(|tx| {
            let agent = tx.update(turn.task, |agent| {
                agent.leave_tmux();
                agent.reason = None;
            })?;
            let has_finished = agent.progress.claim.is_some() || agent.orders.access == Access::Resident;
            if let Activity::Idle(ending @ Ending::Clean { .. }) = &self.activity
                && has_finished
            {
                return Ok(Ok(ending.clone()));
            }
            // With no prompt here, the news has yet to be told.
            let why = if self.news.is_empty() {
                why.to_owned()
            } else {
                format!("{why}. {}", self.news.trim_end_matches('.'))
            };
            tx.interrupt(turn.task, Interrupt::suspend(why))?;
            Ok(Err(Outcome::Interrupted))
        })
    }
}

/// The text of a screen, without its frames.
fn words_on(screen: &str) -> String {
    let words = screen.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
    environment::redact(&words.collect::<Vec<_>>().join(" ")).into_owned()
}

//! Takes a live worker's pulse, and carries out the watchdog's remedies.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::runner::TurnContext;
use super::triage;
use crate::mail;
use crate::model::event::EventKind;
use crate::model::message::MessageType;
use crate::model::text::one_line;
use crate::model::turn::Outcome;
use crate::schedule::watchdog::{self, Advice, Remedy, Watchdog};
use crate::sys::process_tree::{self, Reach};
use crate::sys::{environment, files};

/// Time to read what the agent printed while triage was judging it.
const CATCHING_UP: Duration = Duration::from_millis(100);

pub struct Vitals<'a> {
    context: &'a TurnContext<'a>,
    watchdog: Watchdog,
    period: Duration,
    next_sample: Instant,
    /// The last sample, unless the agent has shown progress since.
    last: Option<Sample>,
    /// What triage has advised. It is dropped if the agent turns out to have moved during the call.
    advice: Option<Advice>,
    has_begun: bool,
    last_line: String,
    seat: Seat,
}

/// Where the agent's CLI runs.
#[derive(Clone, Copy)]
pub enum Seat {
    UnderRunner,
    /// It descends from tmux, and uses CPU to animate its terminal whether or not it gets anywhere.
    InPane {
        pid: u32,
    },
}

#[derive(Clone, Copy)]
struct Sample {
    cpu: Duration,
    files: u64,
}

impl<'a> Vitals<'a> {
    pub fn new(context: &'a TurnContext<'a>, seat: Seat) -> Self {
        let period = watchdog::sample_period(context.config.watchdog.stall_after.0);
        Self {
            context,
            watchdog: Watchdog::default(),
            period,
            next_sample: Instant::now() + period,
            last: None,
            advice: None,
            has_begun: false,
            last_line: String::new(),
            seat,
        }
    }

    pub fn next_sample(&self) -> Instant {
        self.next_sample
    }

    /// Puts the next sample off, so that an agent at work is never sampled.
    pub fn saw_progress(&mut self) {
        self.watchdog.saw_progress();
        self.next_sample = Instant::now() + self.period;
        (self.last, self.advice, self.has_begun) = (None, None, true);
    }

    /// Takes a line that has been redacted.
    pub fn saw_line(&mut self, line: &str) {
        if !line.trim().is_empty() {
            self.last_line = one_line(line, 200);
        }
    }

    pub fn saw_call(&mut self, call: String) {
        self.watchdog.saw_call(call);
    }

    pub fn saw_result(&mut self, failed: bool) -> Result<Option<Outcome>> {
        self.saw_progress();
        let Some(remedy) = self.watchdog.saw_result(failed) else { return Ok(None) };
        let call = one_line(&environment::redact(self.watchdog.last_call()), 200);
        self.apply(
            if remedy == Remedy::Nudge { Advice::Nudge } else { Advice::Restart },
            "watchdog",
            format!("the worker is in a loop: it keeps repeating a call that fails, `{call}`"),
            "The same call has failed several times in a row. Try another way, or ask, or `sw fail`.",
        )
    }

    /// `unfinished_line` is what the agent has printed since its last line break, as a prompt would be.
    pub fn sample(&mut self, unfinished_line: &str) -> Result<Option<Outcome>> {
        self.saw_line(&environment::redact(unfinished_line));
        let token = &self.context.turn.token;
        let cpu = match self.seat {
            Seat::UnderRunner => process_tree::cpu_time(Reach::OwnTree, token, None)?,
            Seat::InPane { pid } => process_tree::cpu_time(Reach::Machine, token, Some(pid))?,
        };
        let now = Sample { cpu, files: self.fingerprint() };
        let has_moved = match self.last.replace(now) {
            Some(last) if last.files != now.files => {
                self.watchdog.saw_progress();
                true
            }
            // Less CPU time than before means that a process has ended, which is progress too.
            Some(last) if watchdog::is_busy(now.cpu.abs_diff(last.cpu), self.period) => {
                self.watchdog.saw_only_cpu(self.period)
            }
            _ => false,
        };
        let outcome = if has_moved {
            self.advice = None;
            None
        } else {
            self.on_quiet()?
        };
        self.next_sample = Instant::now() + if self.advice.is_some() { CATCHING_UP } else { self.period };
        Ok(outcome)
    }

    fn on_quiet(&mut self) -> Result<Option<Outcome>> {
        const NUDGE: &str = "You seem to have stalled. If a command is hanging, end it and go another way. If you are stuck, ask, or `sw fail`.";
        let TurnContext { config, runtime, .. } = self.context;
        let mut why = if self.watchdog.is_spinning(self.period) {
            "the worker has stalled: it has used CPU for hours, with no output or file change".to_owned()
        } else {
            format!("the worker has stalled: no output, CPU use or file change for {}", config.watchdog.stall_after)
        };
        if !self.last_line.is_empty() && !self.last_line.starts_with('{') {
            why.push_str(&format!(", after printing `{}`", self.last_line));
        }
        if let Some(advice) = self.advice.take() {
            self.watchdog.extend();
            return self.apply(advice, "triage", why, NUDGE);
        }
        let remedy = self.watchdog.saw_nothing();
        if !self.has_begun && self.watchdog.is_lingering() && watchdog::is_question(&self.last_line) {
            let why = format!(
                "{} has stopped at a question of its own, `{}`; run it once by hand in {} and answer that",
                runtime.name,
                self.last_line,
                self.context.worktree.path.display()
            );
            return Ok(Some(Outcome::Blocked(why.into())));
        }
        match remedy {
            Some(Remedy::Nudge) => self.apply(Advice::Nudge, "watchdog", why, NUDGE),
            Some(Remedy::Restart) => self.apply(Advice::Restart, "watchdog", why, NUDGE),
            Some(Remedy::Triage) => self.triage(&why).map(|()| None),
            None => Ok(None),
        }
    }

    /// A failed call kills nothing.
    fn triage(&mut self, why: &str) -> Result<()> {
        self.advice = triage::ask(self.context, why).or_else(|error| {
            let text = format!("triage failed, so the worker gets more time: {error:#}");
            self.context.note(EventKind::Watchdog, &text).map(|()| Some(Advice::Extend))
        })?;
        Ok(())
    }

    /// Changes when HEAD, or any file that git does not ignore, does.
    fn fingerprint(&self) -> u64 {
        let worktree = &self.context.worktree;
        let mut hasher = DefaultHasher::new();
        // An agent may have its repository in any state, and that is no reason to end it.
        let changed = worktree.git().dirty_paths().unwrap_or_default().into_iter().map(|path| worktree.path.join(path));
        for path in changed.chain(worktree.git_dir().map(|dir| dir.join("logs/HEAD"))) {
            (files::stamp(&path), path).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn apply(&self, chosen: Advice, by: &str, why: String, nudge: &str) -> Result<Option<Outcome>> {
        let context = self.context;
        context.note(EventKind::Watchdog, &format!("{why}; {by}: {chosen}"))?;
        Ok(match chosen {
            Advice::Extend => None,
            Advice::Nudge => {
                let nudge = mail::send::notice(MessageType::HealthCheck, "Are you getting anywhere?", nudge);
                context.project.store.write_quietly(|tx| mail::send::post(tx, context.turn.task, &nudge))?;
                None
            }
            Advice::Restart => Some(Outcome::Stalled { why }),
            Advice::Escalate => {
                let task = context.turn.task;
                let why = format!("{why}, and triage says that it needs a person; read `sw log --task {task}`");
                Some(Outcome::Blocked(why.into()))
            }
        })
    }
}

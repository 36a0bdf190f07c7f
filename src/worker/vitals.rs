//! Takes a live worker's pulse, and carries out the watchdog's remedies.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::runner::Shift;
use super::triage;
use crate::mail;
use crate::model::event::EventKind;
use crate::model::message::MessageType;
use crate::model::text::one_line;
use crate::model::turn::Outcome;
use crate::schedule::watchdog::{self, Advice, Remedy, Vigil};
use crate::sys::process_tree;

pub struct Vitals<'a> {
    shift: &'a Shift<'a>,
    vigil: Vigil,
    period: Duration,
    next_sample: Instant,
    /// The last sample, unless the agent has shown progress since.
    last: Option<Sample>,
}

#[derive(Clone, Copy)]
struct Sample {
    cpu: Duration,
    files: u64,
}

impl<'a> Vitals<'a> {
    pub fn new(shift: &'a Shift<'a>) -> Self {
        let period = watchdog::sample_period(shift.config.watchdog.stall_after.0);
        Self { shift, vigil: Vigil::default(), period, next_sample: Instant::now() + period, last: None }
    }

    pub fn next_sample(&self) -> Instant {
        self.next_sample
    }

    /// Puts the next sample off, so that an agent at work is never sampled.
    pub fn saw_progress(&mut self) {
        self.vigil.saw_progress();
        self.next_sample = Instant::now() + self.period;
        self.last = None;
    }

    pub fn saw_call(&mut self, call: String) {
        self.vigil.saw_call(call);
    }

    pub fn saw_result(&mut self, failed: bool) -> Result<Option<Outcome>> {
        self.saw_progress();
        let Some(remedy) = self.vigil.saw_result(failed) else { return Ok(None) };
        let trouble =
            format!("is in a loop: it keeps repeating a call that fails, `{}`", one_line(self.vigil.last_call(), 200));
        self.apply(
            remedy,
            &trouble,
            "The same call has failed several times in a row. Try another way, or ask, or `sw fail`.",
        )
    }

    pub fn sample(&mut self) -> Result<Option<Outcome>> {
        let now = Sample { cpu: process_tree::cpu_time(&self.shift.turn.token)?, files: self.fingerprint() };
        // Less CPU time than before means that a process has ended, which is progress too.
        let has_moved = self
            .last
            .replace(now)
            .is_some_and(|last| last.files != now.files || watchdog::is_busy(now.cpu.abs_diff(last.cpu), self.period));
        let remedy = if has_moved { (self.vigil.saw_progress(), None).1 } else { self.vigil.saw_nothing() };
        let trouble =
            format!("has stalled: no output, CPU use or file change for {}", self.shift.config.watchdog.stall_after);
        let advice = "You seem to have stalled. If a command is hanging, end it and go another way. If you are stuck, ask, or `sw fail`.";
        let outcome = remedy.map(|remedy| self.apply(remedy, &trouble, advice)).transpose()?.flatten();
        self.next_sample = Instant::now() + self.period;
        Ok(outcome)
    }

    /// Changes when HEAD, or any file that git does not ignore, does.
    fn fingerprint(&self) -> u64 {
        let worktree = &self.shift.worktree;
        let mut hasher = DefaultHasher::new();
        // An agent may have its repository in any state, and that is no reason to end it.
        let changed = worktree.git().dirty_paths().unwrap_or_default().into_iter().map(|path| worktree.path.join(path));
        for path in changed.chain(worktree.git_dir().map(|dir| dir.join("logs/HEAD"))) {
            (path.symlink_metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok(), path)
                .hash(&mut hasher);
        }
        hasher.finish()
    }

    fn apply(&mut self, remedy: Remedy, trouble: &str, advice: &str) -> Result<Option<Outcome>> {
        let shift = self.shift;
        let why = format!("the worker {trouble}");
        let chosen = match remedy {
            Remedy::Nudge => Advice::Nudge,
            Remedy::Restart => Advice::Restart,
            Remedy::Triage => match triage::ask(shift, &why) {
                Ok(Some(chosen)) => chosen,
                Ok(None) => return Ok(None),
                // A failed call kills nothing.
                Err(error) => {
                    shift.note(
                        EventKind::Watchdog,
                        &format!("triage failed, so the worker gets more time: {error:#}"),
                    )?;
                    Advice::Extend
                }
            },
        };
        let by = if remedy == Remedy::Triage { "triage" } else { "watchdog" };
        shift.note(EventKind::Watchdog, &format!("{why}; {by}: {chosen}"))?;
        if remedy == Remedy::Triage {
            self.vigil.extend();
        }
        Ok(match chosen {
            Advice::Extend => None,
            Advice::Nudge => {
                let nudge = mail::send::notice(MessageType::HealthCheck, "Are you getting anywhere?", advice);
                shift.project.store.write_quietly(|tx| mail::send::post(tx, shift.turn.task, &nudge))?;
                None
            }
            Advice::Restart => Some(Outcome::Stalled { why }),
            Advice::Escalate => Some(Outcome::Blocked {
                why: format!("{why}, and triage says that it needs a person; read `sw log --task {}`", shift.turn.task),
            }),
        })
    }
}

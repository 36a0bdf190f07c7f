//! The rules for a worker that is alive but getting nowhere.

use std::time::Duration;

/// A stall is this many quiet samples in a row. Time is counted in samples, never read from a clock, so an hour that
/// the machine slept through is at most one of them.
const SAMPLES_PER_STALL: u32 = 4;
/// The quiet samples between one remedy and the next.
const SAMPLES_PER_REMEDY: u32 = 2;
/// How often triage may grant more time in one turn.
const MAX_EXTENSIONS: u32 = 3;
/// CPU use alone counts as progress for this long, or for this many stalls if that is longer.
const LONGEST_SPIN: Duration = Duration::from_secs(2 * 60 * 60);
const STALLS_PER_SPIN: u32 = 12;
const REPEATS_BEFORE_NUDGE: u32 = 4;
const REPEATS_BEFORE_RESTART: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    Nudge,
    Triage,
    Restart,
}

/// What triage advises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Advice {
    Extend,
    Nudge,
    Restart,
    Escalate,
}

#[derive(Debug, Default)]
pub struct Watchdog {
    quiet_samples: u32,
    /// The periods since the last progress in which there was CPU use and nothing else.
    spun: Duration,
    extensions: u32,
    last_call: String,
    failed_repeats: u32,
}

pub fn sample_period(stall_after: Duration) -> Duration {
    stall_after / SAMPLES_PER_STALL
}

/// An agent CLI that only waits still uses a little CPU, on its timers.
pub fn is_busy(cpu_used: Duration, period: Duration) -> bool {
    cpu_used > (period / 25).max(Duration::from_millis(15))
}

/// Whether a program's last output reads like a question to a person, and not like one of its events.
pub fn is_question(output: &str) -> bool {
    let output = output.trim().to_lowercase();
    !output.starts_with('{') && ["?", "y/n", "press enter"].iter().any(|sign| output.contains(sign))
}

impl Watchdog {
    /// Whether it has been quiet for half of a stall.
    pub fn is_lingering(&self) -> bool {
        self.quiet_samples >= SAMPLES_PER_STALL / 2
    }

    pub fn saw_progress(&mut self) {
        (self.quiet_samples, self.spun) = (0, Duration::ZERO);
    }

    /// A whole period has passed with CPU use and nothing else. Says whether that still counts as progress.
    pub fn saw_only_cpu(&mut self, period: Duration) -> bool {
        self.spun += period;
        let is_progress = !self.is_spinning(period);
        if is_progress {
            self.quiet_samples = 0;
        }
        is_progress
    }

    pub fn is_spinning(&self, period: Duration) -> bool {
        self.spun > LONGEST_SPIN.max(period.saturating_mul(SAMPLES_PER_STALL * STALLS_PER_SPIN))
    }

    /// A whole period has passed with no event, no change to a file and no CPU use that counts.
    pub fn saw_nothing(&mut self) -> Option<Remedy> {
        self.quiet_samples += 1;
        let overdue = self.quiet_samples.checked_sub(SAMPLES_PER_STALL)?;
        match (overdue / SAMPLES_PER_REMEDY, overdue % SAMPLES_PER_REMEDY) {
            (0, 0) => Some(Remedy::Nudge),
            (1, 0) => Some(Remedy::Triage),
            (_, 0) => Some(Remedy::Restart),
            _ => None,
        }
    }

    /// Starts the count again, unless that has been done too often.
    pub fn extend(&mut self) {
        if self.extensions < MAX_EXTENSIONS {
            self.extensions += 1;
            self.saw_progress();
        }
    }

    pub fn saw_call(&mut self, call: String) {
        if call != self.last_call {
            self.last_call = call;
            self.failed_repeats = 0;
        }
    }

    pub fn saw_result(&mut self, failed: bool) -> Option<Remedy> {
        self.failed_repeats = if failed { self.failed_repeats + 1 } else { 0 };
        match self.failed_repeats {
            REPEATS_BEFORE_NUDGE => Some(Remedy::Nudge),
            REPEATS_BEFORE_RESTART.. => Some(Remedy::Restart),
            _ => None,
        }
    }

    pub fn last_call(&self) -> &str {
        &self.last_call
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_nudged_then_triaged_then_restarted() {
        let mut watchdog = Watchdog::default();
        let remedies: Vec<_> = (1..=8).filter_map(|sample| Some((sample, watchdog.saw_nothing()?))).collect();
        assert_eq!(remedies, [(4, Remedy::Nudge), (6, Remedy::Triage), (8, Remedy::Restart)]);
    }

    #[test]
    fn triage_cannot_extend_for_ever() {
        let mut watchdog = Watchdog::default();
        let is_restart = |_: &u32| match watchdog.saw_nothing() {
            Some(Remedy::Triage) => (watchdog.extend(), false).1,
            remedy => remedy == Some(Remedy::Restart),
        };
        assert_eq!((1..100).find(is_restart), Some(6 * MAX_EXTENSIONS + 8));
    }

    #[test]
    fn cpu_use_alone_is_progress_for_two_hours_or_twelve_stalls_since_other_progress() {
        let minutes_excused = |stall_minutes: u64| {
            let (mut watchdog, period) = (Watchdog::default(), sample_period(Duration::from_mins(stall_minutes)));
            assert!(watchdog.saw_only_cpu(period));
            watchdog.saw_progress();
            let samples = (0..10_000).take_while(|_| watchdog.saw_only_cpu(period)).count();
            samples as u64 * period.as_secs() / 60
        };
        assert_eq!([1, 10, 60].map(minutes_excused), [120, 120, 720]);
    }

    #[test]
    fn only_the_same_call_failing_again_and_again_is_a_loop() {
        let remedies = |call: fn(u32) -> String| {
            let mut watchdog = Watchdog::default();
            (0..8).filter_map(|n| (watchdog.saw_call(call(n)), watchdog.saw_result(true)).1).collect::<Vec<_>>()
        };
        assert_eq!(remedies(|_| "make".to_owned()), [Remedy::Nudge, Remedy::Restart]);
        assert_eq!(remedies(|n| format!("make {}", n % 2)), []);
    }
}

//! Timing, and the table's rows.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub fn run(command: &mut Command) {
    let status = command.stdout(Stdio::null()).status().unwrap();
    assert!(status.success(), "{command:?}: {status}");
}

/// The median time of each, taken in turns so that all meet the same noise.
pub fn in_turns<const N: usize>(rounds: usize, mut works: [&mut dyn FnMut(); N]) -> [Duration; N] {
    let mut times = [const { Vec::new() }; N];
    for round in 0..rounds {
        for index in (0..N).map(|index| (index + round) % N) {
            times[index].push(time(&mut works[index]));
        }
    }
    times.map(median)
}

/// A target comes with whether it is met.
pub fn row(work: &str, figure: &str, baseline: &str, ratio: &str, target: Option<(&str, bool)>) {
    let (target, met) = target.map_or(("", ""), |(target, is_met)| (target, if is_met { "yes" } else { "**no**" }));
    println!("| {work} | {figure} | {baseline} | {ratio} | {target} | {met} |");
}

/// A time that may be `factor` times the baseline's, plus `slack`.
pub fn against(work: &str, ours: Duration, baseline: (&str, Duration), factor: f64, slack: Duration) {
    let (name, theirs) = baseline;
    let target = format!("{factor:.2}×{}", if slack.is_zero() { String::new() } else { format!(" + {slack:?}") });
    let ratio = format!("{:.2}×", ours.div_duration_f64(theirs));
    row(
        work,
        &format!("{ours:.2?}"),
        &format!("{theirs:.2?}, {name}"),
        &ratio,
        Some((&target, ours <= theirs.mul_f64(factor) + slack)),
    );
}

/// A time that has a limit of its own.
pub fn within(work: &str, ours: Duration, limit: Duration) {
    let ratio = format!("{:.2}×", ours.div_duration_f64(limit));
    row(work, &format!("{ours:.2?}"), "the target", &ratio, Some((&format!("{limit:?}"), ours <= limit)));
}

//! Runs a command node: one shell, and no look at other processes unless it leaves some behind.

use std::time::Instant;

use anyhow::Result;

use super::{Assignment, SHUTDOWN_LAG, check, missed, verdict};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::graph::{Cause, Template};
use crate::model::run::Miss;
use crate::model::text::tail;
use crate::model::turn::Outcome;
use crate::sys::process::{Cmd, Exit};
use crate::sys::{environment, process_tree};
use crate::worker::opening::agent_environment;
use crate::worker::runner::TurnContext;

/// How much of the end of each stream is kept.
const OUTPUT_LIMIT: usize = 8 << 20;

pub fn run(context: &TurnContext, node: &Assignment, agent: &Agent, run: &Template) -> Result<Outcome> {
    let script = node.values(context.project).shell(run)?;
    let cmd =
        Cmd::new("sh").args(["-c", &script.text]).dir(&context.worktree.path).envs(&agent_environment(context, agent));
    let cmd = script.env.iter().fold(cmd, |cmd, (name, value)| cmd.env(name, value));
    let cmd =
        node.spec.node.timeout.into_iter().fold(cmd, Cmd::timeout).cancel_on(context.latch).keep_last(OUTPUT_LIMIT);
    let adopts_orphans = process_tree::adopt_orphans(true)?;
    let ran = cmd.output().map_err(|error| Miss::new(Cause::RunError, format!("{error:#}")))?;
    process_tree::end_leftovers(&context.turn.token, adopts_orphans)?;
    if ran.stdout.len() >= OUTPUT_LIMIT {
        context.note(EventKind::Warning, "the command printed over 8 MiB, and only the end is kept")?;
    }
    let text = |bytes: &[u8]| {
        environment::redact(&String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(OUTPUT_LIMIT)..])).into_owned()
    };
    let (stdout, stderr) = (text(&ran.stdout), text(&ran.stderr));
    let printed = || [stdout.as_str(), &stderr].concat();
    let why = || {
        let complaint = tail(if stderr.trim().is_empty() { &stdout } else { &stderr }, 1000);
        format!("the command {}{}{complaint}", ran.exit, if complaint.is_empty() { "" } else { ": " })
    };
    Ok(match ran.exit {
        Exit::Cancelled => Outcome::Interrupted,
        Exit::Signal(_) if context.latch.wait(None, Some(Instant::now() + SHUTDOWN_LAG))? => Outcome::Interrupted,
        Exit::TimedOut(_) => missed(printed(), Miss::new(Cause::Timeout, why())),
        exit if exit != Exit::Code(0) && node.spec.node.check.exit_zero => {
            missed(printed(), verdict(Cause::NonzeroExit, why(), &printed()))
        }
        exit => {
            let attempt = check::Attempt { output: stdout, stderr, evidence: format!("it {exit}"), work: None };
            check::judge(context, node, attempt)?
        }
    })
}

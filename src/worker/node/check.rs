//! Checks an attempt, in this order: its words, the commands that verify it, its cost, and the list that it adds.

use std::time::Duration;

use anyhow::Result;

use super::{Assignment, verdict};
use crate::graph::interpolate::ShellCommand;
use crate::graph::pattern;
use crate::guard::GateSandbox;
use crate::model::agent::{Claim, Work};
use crate::model::config::Config;
use crate::model::event::EventKind;
use crate::model::graph::{Cause, Pattern};
use crate::model::run::{Kind, Miss, Pass, Report};
use crate::model::text::{list, one_line, tail};
use crate::model::turn::Outcome;
use crate::model::usage::Dollars;
use crate::run::nodes::{self, NodeSource};
use crate::run::orders::NodeOrders;
use crate::run::plan;
use crate::sys::environment;
use crate::sys::process::{Cmd, Exit};
use crate::worker::opening::agent_environment;
use crate::worker::runner::TurnContext;
use crate::worker::{check, node};
use crate::worktree::gates::Cancelled;

pub struct Attempt {
    pub output: String,
    pub stderr: String,
    /// What speaks for it so far.
    pub evidence: String,
    pub work: Option<Work>,
}

struct Verification<'a> {
    script: ShellCommand,
    dir: std::path::PathBuf,
    timeout: Duration,
    expect_exit: i32,
    output_matches: Option<&'a Pattern>,
}

/// Checks an agent's claim. Only a writing role's work, and work that lands, is committed and gated.
pub fn claim(context: &TurnContext) -> Result<Outcome> {
    let Some(node) = &context.node else { return check::claim(context) };
    let member = &node.member;
    let is_writing_role = member.kind == Kind::Worker && context.role.access.lands();
    let mut work = None;
    if member.lane.is_some() && (is_writing_role || member.landing.is_some()) {
        match check::claim(context)? {
            // Only a landing has work for `sw merge` to find, so nothing can pass a gate by.
            Outcome::Passed { work: checked } => work = checked.filter(|_| member.landing.is_some()),
            other => return Ok(other),
        }
    }
    let output = context.agent()?.progress.summary.unwrap_or_default();
    judge(context, node, Attempt { output, stderr: String::new(), evidence: "its own words".to_owned(), work })
}

/// Commits what the lane's nodes have left, for the merge queue, which runs the gates itself.
pub fn landing(context: &TurnContext, node: &Assignment) -> Result<Outcome> {
    let agent = context.update(|agent| agent.progress.claim = Some(Claim::Done { no_changes: true }))?;
    let TurnContext { project, turn, latch, .. } = *context;
    let config = Config { quick_gates: Some(Vec::new()), ..context.config.clone() };
    let ungated = TurnContext {
        project,
        config: &config,
        turn,
        latch,
        role: context.role.clone(),
        runtime: node::runtime(&config, &agent, &turn.engine.runtime)?,
        worktree: node::worktree(project, &config, &agent, Some(node))?,
        node: None,
    };
    let work = match check::claim(&ungated)? {
        Outcome::Passed { work } => work,
        other => return Ok(other),
    };
    let output = work.as_ref().map_or_else(|| "There was nothing to land.".to_owned(), |work| work.tip.to_string());
    let evidence = if work.is_some() { "its work is committed" } else { "nothing to land" }.to_owned();
    judge(context, node, Attempt { output, stderr: String::new(), evidence, work })
}

pub fn judge(context: &TurnContext, node: &Assignment, mut attempt: Attempt) -> Result<Outcome> {
    let result = match run_checks(context, node, &mut attempt) {
        Ok(()) => Ok(Pass { evidence: attempt.evidence, work: attempt.work }),
        Err(error) => Err(error.downcast::<Miss>()?),
    };
    Ok(Outcome::Checked(Box::new(Report { output: attempt.output, result })))
}

/// A check that fails is a `Miss`.
fn run_checks(context: &TurnContext, node: &Assignment, attempt: &mut Attempt) -> Result<()> {
    let (project, spec, output) = (context.project, &node.spec.node, &attempt.output);
    let mismatch = |why: String| verdict(Cause::ResultMismatch, why, &[output.as_str(), &attempt.stderr].concat());
    let open_mismatch = |why: String| Miss { is_open_secret: true, ..mismatch(why) };
    if let Some(pattern) = &spec.check.result_matches {
        if !matches(pattern, output)? {
            return Err(
                mismatch(format!("its output does not match `{}`: {}", pattern.0, one_line(output, 300))).into()
            );
        }
        attempt.evidence = "its output matched".to_owned();
    }
    for verification in verifications(context, node)? {
        attempt.evidence = verify(context, node, verification)?;
    }
    if let Some(cap) = node.cap_usd() {
        let spent = node.spent_in_attempt(context)?;
        if spent > cap {
            let why = format!("it cost {}, over its `budget_usd` of {}", Dollars(Some(spent)), Dollars(Some(cap)));
            return Err(Miss::new(Cause::BudgetExceeded, why).into());
        }
    }
    if node.run.terms.is_planning {
        let paths = plan::accept(project, &node.run, output)?.map_err(open_mismatch)?;
        let paths: Vec<_> = paths.iter().map(|path| path.display()).collect();
        context.update(|agent| {
            agent.progress.summary = Some(format!("{output}\n\nThe plan is valid, and is saved as {}.", list(&paths)));
        })?;
        attempt.evidence = "its plan is valid".to_owned();
    }
    if spec.expand.is_some() {
        let (mut node_orders, taken) =
            (NodeOrders::new(context.config, &node.run.terms), nodes::taken_names(&project.git())?);
        let source = NodeSource { orders: &mut |node| node_orders.orders(node), taken };
        let added = project
            .store
            .write_quietly(|tx| nodes::expand(tx, &node.run, &tx.agent(context.turn.task)?, output, source))?;
        added.map_err(|bad| open_mismatch(bad.to_string()))?;
    }
    Ok(())
}

/// `$` also matches before the line break that ends a command's output.
fn matches(pattern: &Pattern, text: &str) -> Result<bool> {
    Ok(pattern::is_match(pattern, text)? || pattern::is_match(pattern, text.trim_end_matches('\n'))?)
}

/// The node's own, and then the run's.
fn verifications<'a>(context: &TurnContext, node: &'a Assignment) -> Result<Vec<Verification<'a>>> {
    let (project, here, terms) = (context.project, &context.worktree.path, &node.run.terms);
    let mut all = Vec::new();
    if let Some(verify) = &node.spec.node.check.verify {
        let as_verify_failure = |error: anyhow::Error| match error.downcast::<Miss>() {
            Ok(miss) => Miss::new(Cause::VerifyFailed, miss.why).into(),
            Err(error) => error,
        };
        let base = if verify.cwd.is_some() && node.member.lane.is_none() { &terms.dir } else { here };
        all.push(Verification {
            script: node.values(project).shell(&verify.command).map_err(as_verify_failure)?,
            dir: node.folder(project, base.clone(), verify.cwd.as_ref()).map_err(as_verify_failure)?,
            timeout: verify.timeout,
            expect_exit: verify.expect_exit,
            output_matches: verify.output_matches.as_ref(),
        });
    }
    all.extend(terms.verify.clone().filter(|_| node.spec.is_verified).map(|text| Verification {
        script: ShellCommand { text, env: Vec::new() },
        dir: here.clone(),
        timeout: context.config.gate_timeout.0,
        expect_exit: 0,
        output_matches: None,
    }));
    Ok(all)
}

/// Returns the evidence.
fn verify(
    context: &TurnContext,
    node: &Assignment,
    Verification { script, dir, timeout, expect_exit, output_matches }: Verification,
) -> Result<String> {
    let agent = context.agent()?;
    let runs_as_written = node.member.lane.is_none() || matches!(node.member.kind, Kind::Plain | Kind::Command);
    let sandbox = if runs_as_written { GateSandbox::default() } else { context.gate_sandbox(&agent)? };
    let cmd = Cmd::shell(&script.text).dir(&dir).envs(&agent_environment(context, &agent));
    let cmd = script.env.iter().fold(cmd, |cmd, (name, value)| cmd.env(name, value));
    let ran = sandbox.confine(cmd).timeout(timeout).cancel_on(context.latch).output();
    let ran = ran.map_err(|error| Miss::new(Cause::VerifyFailed, format!("{error:#}")))?;
    let (printed, label) = (String::from_utf8_lossy(&ran.stdout), environment::redact(&ran.label));
    let fault = match (ran.exit, output_matches) {
        (Exit::Cancelled, _) => return Err(Cancelled.into()),
        (Exit::TimedOut(_), _) => return Err(Miss::new(Cause::VerifyFailed, format!("`{label}` {}", ran.exit)).into()),
        (exit, _) if exit != Exit::Code(expect_exit) => exit.to_string(),
        (_, Some(pattern)) if !matches(pattern, &printed)? => format!("printed nothing that matches `{}`", pattern.0),
        _ => {
            let evidence = format!("`{}` passed", one_line(&label, 60));
            return context.note(EventKind::Gate, &evidence).map(|()| evidence);
        }
    };
    let printed = environment::redact(&printed);
    let why = format!("the check `{label}` {fault}\n{}", sandbox.explain(&tail(&printed, 1000))).trim_end().to_owned();
    Err(verdict(Cause::VerifyFailed, why, &printed).into())
}

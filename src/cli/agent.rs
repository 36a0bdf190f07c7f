//! The commands that an agent runs about its own task.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{Global, input};
use crate::model::failure::failure;
use crate::project::{caller, config, roles};
use crate::runtime::{self, hooks};
use crate::sys::stdio;
use crate::team::claim;
use crate::worker::prompt;

#[derive(Args)]
pub struct Done {
    /// What was done, for whoever lands it; - reads stdin
    #[arg(long, allow_hyphen_values = true)]
    summary: Option<String>,
    /// The task needed no change to any file
    #[arg(long)]
    no_changes: bool,
}

#[derive(Args)]
pub struct Fail {
    /// Why it cannot be done
    #[arg(required = true)]
    reason: Vec<String>,
}

#[derive(Args)]
pub struct Checkpoint {
    /// What is done, and what comes next; - reads stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
}

#[derive(Args)]
pub struct Prime {
    /// Whose context to print, if not the caller's
    #[arg(long)]
    agent: Option<String>,
    /// Answer as a hook at the start of a session
    #[arg(long)]
    hook: bool,
}

pub fn done(global: &Global, args: Done) -> Result<()> {
    let summary = args.summary.map(input::text).transpose()?.unwrap_or_default();
    claim::done(&global.project()?, &summary, args.no_changes)?;
    global.say(&json!({ "recorded": "done" }), "Recorded. End your turn now; your work is then checked.")
}

pub fn fail(global: &Global, args: &Fail) -> Result<()> {
    claim::fail(&global.project()?, &args.reason.join(" "))?;
    global.say(&json!({ "recorded": "fail" }), "Recorded. End your turn now; your work is kept.")
}

pub fn checkpoint(global: &Global, args: Checkpoint) -> Result<()> {
    claim::checkpoint(&global.project()?, &input::text(args.text)?)?;
    global.say(&json!({ "recorded": "checkpoint" }), "Recorded.")
}

pub fn prime(global: &Global, args: &Prime) -> Result<()> {
    let call = args.hook.then(|| hooks::HookCall::read(Duration::from_secs(5))).transpose()?;
    if call.as_ref().is_some_and(hooks::HookCall::has_context) {
        return Ok(());
    }
    let project = global.project()?;
    let agent = match &args.agent {
        Some(name) => project.store.find_agent(name)?,
        None => caller::agent(&project.store)?
            .ok_or_else(|| failure("SW_AGENT is not set", "name an agent with --agent"))?,
    };
    let task = prompt::task(&project, &agent)?;
    if let Some(call) = call {
        return Ok(stdio::write_out(call.add_context(&prompt::after_compaction(&agent, &task)))?);
    }
    let (config, role) =
        (config::load(&agent.orders.checkout)?, roles::load(&agent.orders.checkout, &agent.orders.capability)?);
    let claims_by_exit = runtime::adapter_of(&config, &agent.orders.engine.runtime)?.features().claims_by_exit;
    let text = format!("{}\n{task}", prompt::instructions(&project, &config, &agent, &role, claims_by_exit)?);
    global.say(&json!({ "agent": agent.name, "task": agent.task, "text": text }), text.trim_end())
}

//! `sw stop`, `sw resume`, `sw drop`, `sw clean` and `sw restore`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use super::status::OneTask;
use crate::control;
use crate::model::config::Cap;
use crate::model::text::list;
use crate::sling::task;
use crate::team::{clean, resume, stop};
use crate::worktree::saved;

#[derive(Args)]
pub struct Resume {
    /// Only these tasks and their children
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// A new budget in dollars for each task named, its children and what it has spent included
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
}

#[derive(Args)]
pub struct Clean {
    /// Also tasks that failed or were stopped, and idle worktrees with their build caches
    #[arg(long)]
    all: bool,
    /// Also ended tasks whose work has not landed; it is saved for `sw restore` first
    #[arg(long)]
    force: bool,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct Restore {
    /// A task's id or its agent's name; without one, the saved work is listed
    #[arg(value_name = "AGENT")]
    task: Option<String>,
}

pub fn stop(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    let task = project.store.find_task(&args.task)?;
    let stopped = stop::stop(&project, task.id)?;
    let line = match stopped.as_slice() {
        [] => format!("{} is {}, so there was nothing to stop.", task.id, task.state),
        all => format!("Stopped {}. The work is kept, and `sw sling {}` takes it up again.", list(all), all[0]),
    };
    global.say(&json!({ "stopped": stopped }), line)
}

pub fn resume(global: &Global, args: &Resume) -> Result<()> {
    let mut project = global.project()?;
    let named = task::resolve_all(&project.store, &args.tasks)?;
    let budget_usd = args.budget.map(Cap::try_from).transpose().map_err(anyhow::Error::msg)?.map(|cap| cap.0);
    let resumed = resume::resume(&mut project, &named, budget_usd)?;
    let is_landing = project.store.queue()?.iter().any(|landing| landing.state.is_moving());
    if is_landing || !project.store.live_agents()?.is_empty() {
        control::ensure_running(&project)?;
    }
    let line = match resumed.as_slice() {
        [] => "No task was blocked. `sw` shows anything else that needs you.".to_owned(),
        all => format!("Resumed {}.", list(all)),
    };
    global.say(&json!({ "resumed": resumed }), line)
}

pub fn drop(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    let dropped = match project.store.find_run(&args.task)? {
        Some(run) => stop::drop_run(&project, run)?,
        None => stop::drop(&project, project.store.find_task(&args.task)?.id)?,
    };
    let line = if dropped.is_empty() {
        format!("{} has nothing left to drop.", args.task)
    } else {
        format!("Dropped {}. Any work is kept for `sw restore`.", list(&dropped))
    };
    global.say(&json!({ "dropped": dropped }), line)
}

pub fn clean(global: &Global, args: &Clean) -> Result<ExitCode> {
    let report =
        clean::clean(&global.project()?, clean::Options { all: args.all, force: args.force, dry_run: args.dry_run })?;
    global.print(&report, |page| {
        let removed = if args.dry_run { "Would remove" } else { "Removed" };
        for (heading, items) in
            [(removed, &report.removed), ("Kept", &report.kept), ("Could not remove", &report.failed)]
        {
            if !items.is_empty() {
                let name = |item: &clean::Item| item.agent.as_ref().map_or("-", |agent| agent.as_str()).to_owned();
                page.heading(heading)
                    .table("  ", items.iter().map(|item| vec![name(item).into(), (&item.what).into()]));
            }
        }
        if page.is_empty() {
            page.line("There is nothing to clean.");
        }
    })?;
    Ok(u8::from(!report.failed.is_empty()).into())
}

pub fn restore(global: &Global, args: &Restore) -> Result<()> {
    let project = global.project()?;
    if let Some(task) = &args.task {
        let path = clean::restore(&project, project.store.find_agent(task)?.task)?;
        return global.say(&json!({ "path": path }), path.to_string_lossy());
    }
    let saved = saved::list_saved(&project)?;
    global.print(&json!({ "saved": saved }), |page| {
        page.table(
            "",
            saved
                .iter()
                .map(|one| vec![(&one.agent).into(), one.at.into(), (&one.reference).into(), (&one.why).into()]),
        );
        if saved.is_empty() {
            page.line("No work has had to be saved.");
        }
    })
}

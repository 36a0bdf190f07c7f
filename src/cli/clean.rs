//! `sw clean` and `sw restore`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use crate::model::ids::AgentName;
use crate::model::time::Moment;
use crate::team::{clean, restore};
use crate::worktree::{saved, unseen};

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
        let path = restore::restore(&project, project.store.find_agent(task)?.task)?;
        return global.say(&json!({ "path": path }), path.to_string_lossy());
    }
    let (saved, copies) = (saved::list_saved(&project)?, unseen::list_copies(&project));
    global.print(&json!({ "saved": saved, "copies": copies }), |page| {
        let commits = saved.iter().map(|one| (&one.agent, one.at, one.reference.clone(), one.why.as_str()));
        let folders =
            copies.iter().map(|one| (&one.agent, one.at, one.folder.display().to_string(), "copies of files"));
        let row = |(agent, at, place, why): (&AgentName, Moment, String, &str)| {
            vec![agent.into(), at.into(), place.into(), why.into()]
        };
        page.table("", commits.chain(folders).map(row));
        if page.is_empty() {
            page.line("No work has had to be saved.");
        }
    })
}

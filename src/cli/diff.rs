//! `sw diff` and `sw path`.

use std::io::IsTerminal;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::input::OneTask;
use super::{Global, output};
use crate::report::diff;
use crate::sys::stdio;

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    of: OneTask,
    /// Only the files, and how much of each changed
    #[arg(long)]
    stat: bool,
}

pub fn diff(global: &Global, args: &Diff) -> Result<()> {
    let project = global.project()?;
    let agent = project.store.find_agent(&args.of.task)?;
    let patch = diff::diff(&project, &agent, args.stat)?;
    let text = || String::from_utf8_lossy(&patch);
    if global.json {
        output::json(&json!({ "task": agent.task, "diff": text() }))
    } else if std::io::stdout().is_terminal() {
        output::say(text().trim_end())
    } else {
        // Byte for byte, so that it applies as a patch.
        Ok(stdio::write_out(&patch)?)
    }
}

pub fn path(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    let path = diff::worktree_path(&project, &project.store.find_agent(&args.task)?)?;
    global.say(&json!({ "path": path }), path.to_string_lossy())
}

//! `sw attach` and `sw detach`, and the processes that sw runs in a tmux pane.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Global;
use super::input::OneTask;
use crate::sys::{pane, stdio, tmux};
use crate::team::attach;
use crate::worker::view;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PaneCommand {
    /// Run the command that a runner hands over
    Keep { folder: PathBuf },
    /// As a hook: tell the runner what the agent CLI is doing
    Report,
    /// As a hook in the background: exit with status 2 when mail has come
    Sleep,
    /// Show a worker's output as it comes
    View(OneTask),
}

pub fn attach(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    let agent = project.store.find_agent(&args.task)?;
    let session = attach::attach(&project, agent.task)?;
    if !global.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        return tmux::enter(&session);
    }
    let command = format!("tmux attach -t {session}");
    global.say(&json!({ "agent": agent.name, "task": agent.task, "tmux": session, "command": command }), &command)
}

pub fn detach(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    let agent = project.store.find_agent(&args.task)?;
    let was_attached = attach::detach(&project, agent.task)?;
    let line = format!("{} {}", agent.name, if was_attached { "has left tmux" } else { "was not in tmux" });
    global.say(&json!({ "agent": agent.name, "task": agent.task, "was_attached": was_attached }), line)
}

pub fn in_pane(global: &Global, command: PaneCommand) -> Result<ExitCode> {
    /// With this status, what a hook printed on stderr starts a turn.
    const WAKE: u8 = 2;
    match command {
        PaneCommand::Keep { folder } => pane::keeper::keep(&folder)?,
        PaneCommand::Report => {
            let input = stdio::read_hook_input(Duration::from_secs(5))?.unwrap_or_default();
            stdio::write_out(pane::report(input)?.unwrap_or_default())?;
        }
        PaneCommand::Sleep => {
            if let Some(text) = pane::sleep()? {
                eprintln!("{text}");
                return Ok(WAKE.into());
            }
        }
        PaneCommand::View(args) => {
            let project = global.project()?;
            view::show(&project, &project.store.find_agent(&args.task)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

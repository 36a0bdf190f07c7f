//! Connects the user's own Claude Code sessions to sw. Workers get their hooks by flags, and need none of this.

pub mod settings;
mod splice;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::settings::{Settings, State};
use crate::mail::deliver;
use crate::model::ids::AgentName;
use crate::project::{Project, config};
use crate::runtime::{self, hooks::HookCall};
use crate::sys::{environment, git, stdio};

/// How to drive sw, for an agent that acts for the user.
const GUIDE: &str = include_str!("../../templates/driving.md");

pub fn checkout_file(project: &Project) -> PathBuf {
    project.here().join(".claude/settings.local.json")
}

pub fn user_file() -> Result<PathBuf> {
    Ok(runtime::folder("CLAUDE_CONFIG_DIR", &environment::home()?, ".claude").join("settings.json"))
}

/// What the hooks run. A link on `PATH` is preferred to its target, which a package manager moves at each upgrade.
pub fn command() -> Result<String> {
    let own = std::env::current_exe()?.canonicalize()?;
    let link = which::which("sw").ok().filter(|found| found.canonicalize().is_ok_and(|found| found == own));
    settings::command_for(&link.unwrap_or(own))
}

/// Answers an installed hook. It says nothing outside a checkout, or in a process that sw has started: a worker
/// reads the user's settings too, and has hooks of its own.
pub fn answer() -> Result<()> {
    let is_in_checkout = git::locate(Path::new(".")).ok().flatten().is_some_and(|here| here.worktree.is_some());
    if !is_in_checkout || environment::turn_variables().next().is_some() {
        return Ok(());
    }
    let project = Project::find(None)?;
    let call = HookCall::read(deliver::HOOK_PATIENCE)?;
    if call.starts_session() {
        if uses_sw(&project)? {
            stdio::write_out(call.add_context(GUIDE))?;
        }
    } else if project.store.has_unread(&AgentName::human())? {
        deliver::inject_for(&project, &AgentName::human(), &call)?;
    }
    Ok(())
}

/// Hooks in the user's own file run in every repository.
fn uses_sw(project: &Project) -> Result<bool> {
    let is_installed_here = || Settings::load(checkout_file(project))?.state(&command()?);
    Ok(project.store.is_on_disk()
        || config::path_in(project.here()).exists()
        || is_installed_here().is_ok_and(|state| state != State::Absent))
}

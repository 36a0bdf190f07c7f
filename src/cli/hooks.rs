//! `sw hooks`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Global, output};
use crate::hooks;
use crate::hooks::settings::{Settings, State};
use crate::project::caller;
use crate::sys::git::Git;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show your mail to your own Claude Code sessions, and tell them how to drive sw
    Install(Place),
    /// Remove what `install` added, and nothing else
    Uninstall(Place),
    /// Say whether the hooks are installed
    Status(Place),
    /// What the installed hooks run
    #[command(hide = true)]
    Run,
}

#[derive(Args)]
pub struct Place {
    /// Use ~/.claude/settings.json, for every repository, in place of this checkout's .claude/settings.local.json
    #[arg(long)]
    user: bool,
}

impl Place {
    fn file(&self, global: &Global) -> Result<PathBuf> {
        if self.user { hooks::user_file() } else { Ok(hooks::checkout_file(&global.project()?)) }
    }
}

pub fn run(global: &Global, command: Command) -> Result<()> {
    match command {
        Command::Install(place) => install(global, &place),
        Command::Uninstall(place) => {
            caller::require_person("hooks uninstall")?;
            let path = place.file(global)?;
            let changed = Settings::load(path.clone())?.uninstall()?;
            let line = if changed { "Removed sw's hooks from" } else { "There are no hooks of sw's in" };
            global.say(
                &json!({ "path": path, "installed": false, "changed": changed }),
                format!("{line} {}", path.display()),
            )
        }
        Command::Status(place) => status(global, &place),
        Command::Run => hooks::answer(),
    }
}

fn install(global: &Global, place: &Place) -> Result<()> {
    caller::require_person("hooks install")?;
    let path = place.file(global)?;
    let settings = Settings::load(path.clone())?;
    if settings.disables_hooks() {
        output::note("the file sets `disableAllHooks`, so no hook runs until you remove that");
    }
    let changed = settings.install(&hooks::command()?)?;
    if !place.user
        && !Git::at(global.project()?.here()).cmd(["check-ignore", "--quiet"]).arg(&path).output()?.succeeded()
    {
        output::note("git does not ignore the file; it names a path on this machine, so do not commit it");
    }
    let line = if changed { "Added sw's hooks to" } else { "sw's hooks are already in" };
    global.say(&json!({ "path": path, "installed": true, "changed": changed }), format!("{line} {}", path.display()))
}

/// Either file is enough, so both are shown unless `--user` picks one.
fn status(global: &Global, place: &Place) -> Result<()> {
    let mut paths = vec![place.file(global)?];
    paths.extend((!place.user).then(hooks::user_file).transpose()?);
    let mut files = Vec::new();
    for path in paths {
        files.push((Settings::load(path.clone())?.state(&hooks::command()?)?, path));
    }
    let data = json!({
        "installed": files.iter().any(|(state, _)| *state == State::Installed),
        "files": files.iter().map(|(state, path)| json!({ "path": path, "state": state })).collect::<Vec<_>>(),
    });
    global.print(&data, |page| {
        page.table("", files.iter().map(|(state, path)| vec![state.into(), path.display().into()]));
        if files.iter().any(|(state, _)| *state == State::Outdated) {
            page.line("Some hooks are missing or run another copy of sw; `sw hooks install` mends that.");
        }
    })
}

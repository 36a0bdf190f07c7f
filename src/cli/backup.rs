//! `sw backup`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Global, input};
use crate::backup::{self, Part, Restored};
use crate::model::text::list;
use crate::project::Project;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Backup {
    /// Where to make the backup's folder, if not in the repository's git folder
    #[arg(long = "to")]
    folder: Option<PathBuf>,
    /// Why it is made, for `sw backup list`
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// List the backups in the repository's git folder
    List,
    /// Back up the present state, and then put an earlier one in its place
    Restore {
        /// A backup's id, or its folder
        backup: PathBuf,
        /// What to restore
        #[arg(long, value_delimiter = ',', default_values_t = Part::OF_PROJECT, value_parser = input::one_of::<Part>())]
        parts: Vec<Part>,
    },
}

pub fn run(global: &Global, args: &Backup) -> Result<()> {
    match &args.command {
        None => {
            let made = backup::create(&global.project()?, args.folder.as_deref(), &args.reason)?;
            global.say(&made, format!("{} is in {}", made.id, made.path.display()))
        }
        Some(Command::List) => {
            let backups = backup::list(&Project::find_without_store(global.project.as_deref())?)?;
            let rows = backups
                .iter()
                .map(|one| vec![(&one.id).into(), list(&one.manifest.parts).into(), (&one.manifest.reason).into()]);
            global.print(&json!({ "backups": backups }), |page| _ = page.table("", rows))
        }
        Some(Command::Restore { backup, parts }) => {
            let restored = backup::restore(&global.project()?, backup, parts)?;
            let Restored { parts, saved, moved_aside } = &restored;
            global.print(&restored, |page| {
                page.line(format!("Restored {}. The state before is the backup {}.", list(parts), saved.id));
                if !moved_aside.is_empty() {
                    page.heading("These worktrees hold later work, and were moved out of the pool");
                    moved_aside.iter().for_each(|path| _ = page.indented(&path.display().to_string()));
                }
            })
        }
    }
}

//! The processes that sw starts for itself.

use std::ffi::OsString;

use anyhow::Result;
use clap::Subcommand;

use super::{Global, ontology, panel};
use crate::model::ids::TurnId;
use crate::sys::lock::Lock;
use crate::sys::{daemon, sandbox, stdio};
use crate::worker::runner;
use crate::{control, coordinator, guard};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Be the coordinator, whose lock is stdin
    Coordinator {
        #[arg(long)]
        foreground: bool,
        #[arg(long)]
        exit_when_done: bool,
    },
    /// Be a turn's runner, whose lock is stdin
    Runner { turn: TurnId },
    /// Be a step of the review panel's graphs
    #[command(subcommand)]
    Panel(panel::Step),
    /// Be a step of the ontology graph
    #[command(subcommand)]
    Ontology(ontology::Step),
    /// Become a command, inside the turn's sandbox
    Confine {
        /// The sandbox, as JSON, in place of the turn's
        #[arg(long)]
        within: Option<String>,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

pub fn run(global: &Global, command: Command) -> Result<()> {
    match command {
        Command::Coordinator { foreground, exit_when_done } => {
            if !foreground {
                daemon::detach()?;
            }
            let lock = begin()?;
            let ready = if foreground { "The coordinator is running. Ctrl-C stops it and the workers.\n" } else { "!" };
            // Whoever started it may have gone, and that is no reason to stop.
            coordinator::run(global.project()?, lock, exit_when_done, || _ = stdio::write_out(ready))
        }
        Command::Runner { turn } => {
            daemon::detach_from_terminal()?;
            let lock = begin()?;
            let project = global.project()?.relaxed()?;
            runner::run(&project, turn)?;
            drop(lock);
            control::revive(&project).map(drop)
        }
        Command::Panel(step) => panel::step(global, step),
        Command::Ontology(step) => ontology::step(global, step),
        Command::Confine { within: None, command } => Err(guard::exec_confined(&command)),
        Command::Confine { within: Some(json), command } => {
            Err(sandbox::exec_confined(&serde_json::from_str(&json)?, &command))
        }
    }
}

fn begin() -> Result<Lock> {
    tracing_subscriber::fmt().with_writer(|| stdio::RedactedStderr).init();
    Lock::from_stdin()
}

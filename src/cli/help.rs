//! Help with examples, shell completions and man pages, all made from the one definition of the commands.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command, CommandFactory};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::{Cli, output};
use crate::model::text::one_line;
use crate::project::{Project, roles};
use crate::sys::stdio;

const EXAMPLES: &str = include_str!("../../templates/examples.txt");
/// Set by the completion script when the shell asks for candidates.
const COMPLETE: &str = "SW_COMPLETE";

#[derive(Args)]
#[command(after_help = "Load it from your shell's start-up file: source <(sw completions bash)")]
pub struct Completions {
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

#[derive(Args)]
pub struct Man {
    /// The folder to write a page for each command into; without one, the page for `sw` is printed
    dir: Option<PathBuf>,
}

/// The whole tree, with examples. Building it is slow beside a mail check, so only help pays for it.
pub fn command() -> Command {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    command.mut_subcommands(|sub| with_examples(sub, "sw"))
}

fn with_examples(command: Command, above: &str) -> Command {
    let path = format!("{above} {}", command.get_name());
    let is_own = |line: &&str| line.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let examples: String = EXAMPLES.lines().filter(is_own).flat_map(|line| ["\n  ", line]).collect();
    let notes = command.get_after_help().map(ToString::to_string);
    let parts: Vec<String> =
        notes.into_iter().chain((!examples.is_empty()).then(|| format!("Examples:{examples}"))).collect();
    command.after_help(parts.join("\n\n")).mut_subcommands(|sub| with_examples(sub, &path))
}

/// If the shell is asking for completions, this answers and exits.
pub fn complete_if_asked() {
    CompleteEnv::with_factory(|| with_candidates(command())).var(COMPLETE).complete();
}

fn with_candidates(command: Command) -> Command {
    let add = |arg: Arg| match arg.get_id().as_str() {
        "task" | "tasks" | "after" | "parent" | "agent" | "to" | "node" => {
            arg.add(ArgValueCandidates::new(|| tasks_and_agents().unwrap_or_default()))
        }
        "capability" => arg.add(ArgValueCandidates::new(|| capabilities().unwrap_or_default())),
        _ => arg,
    };
    command.mut_args(add).mut_subcommands(with_candidates)
}

fn tasks_and_agents() -> Result<Vec<CompletionCandidate>> {
    let tasks = Project::find(None)?.store.tasks()?;
    let candidates = tasks.iter().rev().flat_map(|task| {
        let help = format!("{}: {}", task.state, one_line(&task.title, 60));
        let names = task.agent.iter().map(ToString::to_string).chain([task.id.to_string()]);
        names.map(move |name| CompletionCandidate::new(name).help(Some(help.clone().into())))
    });
    Ok(candidates.collect())
}

fn capabilities() -> Result<Vec<CompletionCandidate>> {
    Ok(roles::names(&Project::find(None)?.checkout()?)?.into_iter().map(CompletionCandidate::new).collect())
}

pub fn completions(args: &Completions) -> Result<()> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    shells.completer(&args.shell).context("unknown shell")?.write_registration(
        COMPLETE,
        "sw",
        "sw",
        "sw",
        &mut script,
    )?;
    Ok(stdio::write_out(script)?)
}

pub fn man(args: &Man) -> Result<()> {
    let Some(dir) = &args.dir else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command()).render(&mut page)?;
        return Ok(stdio::write_out(page)?);
    };
    let written = std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(command(), dir));
    written.with_context(|| format!("cannot write to {}", dir.display()))?;
    output::say(format!("Wrote the man pages to {}", dir.display()))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    /// Each command that a user can run, with its full name.
    fn leaves(command: &Command, path: &str) -> Vec<(String, Command)> {
        let visible = command.get_subcommands().filter(|sub| !sub.is_hide_set());
        let below = |sub: &Command| {
            let path = format!("{path} {}", sub.get_name());
            let own = (!sub.is_subcommand_required_set()).then(|| (path.clone(), sub.clone()));
            own.into_iter().chain(leaves(sub, &path))
        };
        visible.flat_map(below).collect()
    }

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for line in EXAMPLES.lines() {
            assert!(Cli::try_parse_from(shlex::split(line).unwrap()).is_ok(), "{line}");
        }
        let lacks_one =
            |(_, command): &(String, Command)| !command.get_after_help().unwrap().to_string().contains("Examples:");
        let lacking: Vec<String> =
            leaves(&command(), "sw").into_iter().filter(lacks_one).map(|(path, _)| path).collect();
        assert_eq!(lacking, [""; 0]);
    }

    #[test]
    fn the_command_reference_is_up_to_date() {
        let mut page =
            "# Commands\n\n<!-- Made from the help texts by `SW_UPDATE_DOCS=1 cargo test --lib reference`. -->\n\n"
                .to_owned();
        page += "Every command works from any folder or worktree of the repository, and takes `--project PATH`, `--json` and\n\
                 `--quiet`. An agent's name stands for its task. Errors go to stderr with exit status 1, or 2 for bad usage.\n\
                 Text of several words may start with `-`; a single such word needs `--` before it.\n";
        for (path, command) in leaves(&command(), "sw") {
            let template = "{usage}\n\n{all-args}{after-help}";
            let mut command = command
                .mut_args(|arg| if arg.is_global_set() || arg.get_id() == "help" { arg.hide(true) } else { arg });
            command = command.term_width(116).help_template(template);
            let help = command.render_help().to_string();
            let help: Vec<&str> = help.lines().map(str::trim_end).collect();
            let help = help.join("\n").replace("\n\n\n\n", "\n\n");
            page += &format!("\n## {path}\n\n{}.\n\n```\n{}\n```\n", command.get_about().unwrap(), help.trim());
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
        if std::env::var_os("SW_UPDATE_DOCS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == page, "run `SW_UPDATE_DOCS=1 cargo test --lib reference`");
    }
}

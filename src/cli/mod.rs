//! The command line: each file parses, calls and prints.

mod agent;
mod approval;
mod attach;
mod backup;
mod clean;
mod coordinator;
mod costs;
mod demo;
mod diff;
mod follow;
mod graph;
mod help;
mod hooks;
mod input;
mod internal;
mod log;
mod mail;
mod merge;
mod notes;
mod ontology;
mod output;
mod packs;
mod panel;
mod plan;
mod pr;
mod run;
mod setup;
mod sling;
mod status;
mod stop;
mod task;
mod views;
mod wait;
mod workflow;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::guard;
use crate::project::Project;

/// Runs a swarm of coding agents on a git repository, and lands their work through a gated merge queue.
///
/// With no command, it shows what needs you, what is ready to land and what is running.
#[derive(Parser)]
#[command(name = "sw", version, after_help = EXAMPLES)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

/// What follows `sw mail`. It is much quicker to build than the parser of every command.
#[derive(Parser)]
struct MailCli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: mail::Command,
}

const EXAMPLES: &str = "Examples:
  sw init
  sw sling \"add a --verbose flag\"
  sw wait && sw merge --all";

#[derive(Args, Default)]
struct Global {
    /// A folder in the repository, if that is not the current one
    #[arg(long, global = true, value_name = "PATH", help_heading = "Global options")]
    project: Option<PathBuf>,
    /// Print data as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Print only errors, and the data that a command exists to print
    #[arg(long, short, global = true, help_heading = "Global options")]
    quiet: bool,
}

impl Global {
    fn project(&self) -> Result<Project> {
        Project::find(self.project.as_deref())
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write .sw/config.yaml with the gates, set-up and runtime that fit this repository
    Init,
    /// Watch a swarm of scripted agents in a scratch repository; needs no key
    Demo(demo::Demo),
    /// Give a task to an agent, in a worktree of its own
    Sling(sling::Sling),
    /// Run a graph of agents, commands, gates and landings
    Run(run::Run),
    /// Have an agent write a graph for a goal, and show it before anything runs
    Plan(plan::Plan),
    /// Have scouts map this codebase into one report
    Discover(run::Discover),
    /// Check, draw and list graphs and their runs
    #[command(subcommand)]
    Graph(graph::Command),
    /// Pass a gate, or let finished work land
    Approve(approval::Verdict),
    /// Fail a gate or a landing, so that what follows it does not run
    Reject(approval::Verdict),
    /// Start a node again with all that follows it, or every failed node of a run
    Rewind(approval::Verdict),
    /// Show the agents, the tasks, the merge queue and what needs you
    Status(status::Scope),
    /// Watch and steer the swarm in the terminal
    Dashboard(views::Dashboard),
    /// Watch and steer the swarm in a browser
    Serve(views::Serve),
    /// Show what an agent is doing, with its checks, cost and latest output
    Inspect(input::OneTask),
    /// Wait until nothing more can happen unaided
    Wait(wait::Wait),
    /// Show what a task would land
    Diff(diff::Diff),
    /// Land tasks or branches through the merge queue
    Merge(merge::Merge),
    /// Take a landing back, and keep its work
    Undo(merge::Undo),
    /// List, adopt and retry pull requests
    #[command(subcommand)]
    Pr(pr::Command),
    /// Print the path of a task's worktree
    Path(input::OneTask),
    /// Add, list and show tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Send and read mail
    #[command(subcommand)]
    Mail(mail::Command),
    /// Send an agent a message that wakes it
    Nudge(mail::Nudge),
    /// Run the daemon, and talk to the coordinator agent
    #[command(subcommand)]
    Coordinator(coordinator::Command),
    /// Take a worker into tmux, with its conversation, and steer it there
    Attach(input::OneTask),
    /// Hand a worker in tmux back, to go on by itself
    Detach(input::OneTask),
    /// End the processes of a task and its children, or of a run, and keep their work
    Stop(input::OneTask),
    /// Go on with every task that a budget, a red base, a full disk or a refused login held up
    Resume(stop::Resume),
    /// Give up a task or a run and all that waits for it, and keep their work
    Drop(input::OneTask),
    /// Remove the worktrees and branches of finished tasks
    Clean(clean::Clean),
    /// List saved work, or give an agent its worktree again
    Restore(clean::Restore),
    /// Have a panel of independent lenses review a task, a branch, a diff or a path
    Review(panel::Review),
    /// List, draft and improve the domain packs that give a review its criteria
    #[command(subcommand)]
    Packs(packs::Command),
    /// Record and look after what the swarm has learnt
    #[command(subcommand)]
    Notes(notes::Command),
    /// Copy the store, the notes and the domain packs, or restore such a copy
    Backup(backup::Backup),
    /// Show the event log
    Log(log::Log),
    /// Show tokens and dollars
    Costs(costs::Costs),
    /// Check the installation, and look for what crashes have left behind
    Doctor(setup::Doctor),
    /// Connect your own Claude Code sessions to sw
    #[command(subcommand)]
    Hooks(hooks::Command),
    /// Serve sw to your own agent, over MCP on stdin and stdout
    Mcp,
    /// Merge two edits of one file by its syntax, or decline
    MergeFile(merge::MergeFile),
    /// Print the script that completes commands, tasks and agents in a shell
    Completions(help::Completions),
    /// Write the man pages
    Man(help::Man),
    /// For an agent: claim that the task is done
    Done(agent::Done),
    /// For an agent: give the task up
    Fail(agent::Fail),
    /// For an agent: record progress, for after a loss of context
    Checkpoint(agent::Checkpoint),
    /// For an agent: print its role, task, scope and latest checkpoint
    Prime(agent::Prime),
    /// The hook that an agent CLI calls before a tool
    #[command(hide = true)]
    Guard,
    #[command(hide = true, subcommand)]
    Internal(internal::Command),
    #[command(hide = true, subcommand)]
    Pane(attach::PaneCommand),
}

pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    run(args).unwrap_or_else(|error| output::fail(&error))
}

fn run(args: Vec<OsString>) -> Result<ExitCode> {
    // Agents run these all the time, so they skip the parser.
    match args.as_slice() {
        [name, script] if Path::new(name).ends_with(guard::SHELL_NAME) => {
            return Err(guard::exec_shell(script.clone()));
        }
        [_, command] if command == "guard" => return guard::hook().map(success),
        [_, rest @ ..] if rest == ["mail", "check", "--inject"] => {
            return mail::inject(&Global::default(), None).map(success);
        }
        [_, group, verb, ..] if group == "mail" && verb == "send" => {
            // Help, errors and `--quiet` are left to the whole parser.
            if let Some(cli) = MailCli::try_parse_from(&args[1..]).ok().filter(|cli| !cli.global.quiet) {
                return mail::run(&cli.global, cli.command);
            }
        }
        _ => {}
    }
    let is_hook = args.iter().any(|arg| ["--inject", "--hook", "guard"].iter().any(|word| arg == word));
    help::complete_if_asked();
    match parse(&args) {
        Ok(matches) => {
            let cli = Cli::from_arg_matches(&matches)?;
            if cli.global.quiet {
                output::be_quiet(!cli.global.json && only_acts(&matches));
            }
            dispatch(cli)
        }
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            help::command().try_get_matches_from(args).err().filter(|full| !full.use_stderr()).unwrap_or(error).exit()
        }
        // From a hook, exit status 2 would drop the agent's prompt or end its turn.
        Err(error) if is_hook && error.use_stderr() => Ok(error.print().map(|()| ExitCode::FAILURE)?),
        Err(error) => error.exit(),
    }
}

/// No option has a space in its name, so an argument such as "--verbose is ignored" is text and needs no `--`.
fn parse(args: &[OsString]) -> Result<ArgMatches, clap::Error> {
    fn taking_dashes(command: clap::Command) -> clap::Command {
        // An option that takes several values would swallow the options after it.
        let is_text =
            |arg: &Arg| arg.is_positional() || arg.get_num_args().is_some_and(|count| count.max_values() == 1);
        command
            .mut_args(|arg| if is_text(&arg) { arg.allow_hyphen_values(true) } else { arg })
            .mut_subcommands(taking_dashes)
    }
    let is_prose = |arg: &str| {
        arg.starts_with('-') && arg.split('=').next().is_some_and(|name| name.contains(char::is_whitespace))
    };
    Cli::command().try_get_matches_from(args).or_else(|error| {
        if !args.iter().filter_map(|arg| arg.to_str()).any(is_prose) {
            return Err(error);
        }
        let mut command = Cli::command();
        command.build();
        taking_dashes(command).try_get_matches_from(args)
    })
}

/// Whether all that the command prints is an account of what it did.
fn only_acts(matches: &ArgMatches) -> bool {
    const VERBS: &str = "approve checkpoint clean detach done drop fail init install merge nudge reject reply resume rewind \
                         run send sling start stop undo uninstall wait";
    match matches.subcommand() {
        Some(("mail", sub)) if sub.subcommand_name() == Some("wait") => false,
        Some((_, sub)) if sub.subcommand().is_some() => only_acts(sub),
        Some((name, _)) => VERBS.split_whitespace().any(|verb| verb == name),
        None => false,
    }
}

fn success((): ()) -> ExitCode {
    ExitCode::SUCCESS
}

fn dispatch(Cli { global, command }: Cli) -> Result<ExitCode> {
    let global = &global;
    let Some(command) = command else { return status::overview(global).map(success) };
    match command {
        Command::Init => setup::init(global).map(success),
        Command::Demo(args) => demo::run(&args).map(success),
        Command::Sling(args) => sling::run(global, args).map(success),
        Command::Run(args) => run::run(global, args),
        Command::Plan(args) => plan::run(global, &args),
        Command::Discover(args) => run::discover(global, args),
        Command::Graph(command) => graph::run(global, command),
        Command::Approve(args) => approval::approve(global, &args),
        Command::Reject(args) => approval::reject(global, &args).map(success),
        Command::Rewind(args) => approval::rewind(global, &args).map(success),
        Command::Status(scope) => status::status(global, &scope).map(success),
        Command::Dashboard(args) => views::dashboard(global, &args).map(success),
        Command::Serve(args) => views::serve(global, &args).map(success),
        Command::Inspect(args) => views::inspect(global, &args).map(success),
        Command::Wait(args) => wait::run(global, &args),
        Command::Diff(args) => diff::diff(global, &args).map(success),
        Command::Merge(args) => merge::merge(global, args),
        Command::Undo(args) => merge::undo(global, args),
        Command::MergeFile(args) => merge::merge_file(&args).map(success),
        Command::Pr(command) => pr::run(global, command).map(success),
        Command::Path(args) => diff::path(global, &args).map(success),
        Command::Task(command) => task::run(global, command).map(success),
        Command::Mail(command) => mail::run(global, command),
        Command::Nudge(args) => mail::nudge(global, args).map(success),
        Command::Coordinator(command) => coordinator::run(global, command),
        Command::Attach(args) => attach::attach(global, &args).map(success),
        Command::Detach(args) => attach::detach(global, &args).map(success),
        Command::Pane(command) => attach::in_pane(global, command),
        Command::Stop(args) => stop::stop(global, &args).map(success),
        Command::Resume(args) => stop::resume(global, &args).map(success),
        Command::Drop(args) => stop::drop(global, &args).map(success),
        Command::Clean(args) => clean::clean(global, &args),
        Command::Restore(args) => clean::restore(global, &args).map(success),
        Command::Review(args) => panel::review(global, &args),
        Command::Packs(command) => packs::run(global, command),
        Command::Notes(command) => notes::run(global, command).map(success),
        Command::Backup(args) => backup::run(global, &args).map(success),
        Command::Log(args) => log::log(global, &args).map(success),
        Command::Costs(args) => costs::run(global, &args).map(success),
        Command::Doctor(args) => setup::doctor(global, &args),
        Command::Completions(args) => help::completions(&args).map(success),
        Command::Man(args) => help::man(&args).map(success),
        Command::Hooks(command) => hooks::run(global, command).map(success),
        Command::Mcp => crate::mcp::serve(global.project.as_deref()).map(success),
        Command::Done(args) => agent::done(global, args).map(success),
        Command::Fail(args) => agent::fail(global, &args).map(success),
        Command::Checkpoint(args) => agent::checkpoint(global, args).map(success),
        Command::Prime(args) => agent::prime(global, &args).map(success),
        Command::Guard => guard::hook().map(success),
        Command::Internal(command) => internal::run(global, command).map(success),
    }
}

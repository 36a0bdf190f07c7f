//! `sw run` and `sw discover`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::follow::{Progress, conclude, follow};
use super::input::{self, Engine};
use super::{Global, output};
use crate::graph::load::Loaded;
use crate::model::graph::Via;
use crate::project::Project;
use crate::run::start::{self, Options, Started};
use crate::sling;
use crate::team::wait::Verdict;

#[derive(Args)]
#[command(after_help = "Exit status: 0 done or landed, 1 failed or stopped, 3 needs you.")]
pub struct Run {
    /// A graph, a gameplan, or the name of a graph in .sw/graphs/ or a built-in one
    file: PathBuf,
    /// A value for one of the graph's inputs
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = binding)]
    input: Vec<(String, String)>,
    /// How every landing lands, whatever the graph says
    #[arg(long, value_name = "VIA", value_parser = input::one_of::<Via>())]
    land: Option<Via>,
    /// A command that must pass before each landing and at each last node
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Nodes at once, in place of the graph's `concurrency`
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// After a failure, go on with all that does not depend on it
    #[arg(long)]
    continue_on_fail: bool,
    /// Print the run's id and return at once
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    engine: Engine,
}

#[derive(Args)]
pub struct Discover {
    /// What you want to know, if not a general map
    question: Option<String>,
    #[command(flatten)]
    engine: Engine,
}

fn binding(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn run(global: &Global, args: Run) -> Result<ExitCode> {
    let mut project = global.project()?;
    let options = Options {
        inputs: args.input.into_iter().collect(),
        dir: Some(global.project.as_deref().unwrap_or(Path::new(".")).canonicalize()?),
        via: args.land,
        verify: args.verify,
        concurrency: args.concurrency,
        continue_on_fail: args.continue_on_fail,
        route: args.engine.route(),
        ..Options::default()
    };
    let started = begin(&mut project, &args.file, options)?;
    if args.detach || !global.json {
        global.say(&started, started.run.to_string())?;
    }
    if args.detach {
        return Ok(ExitCode::SUCCESS);
    }
    let verdict = follow(&project, started.run, None, Progress::of(global))?;
    conclude(global, &project, started.run, verdict)
}

pub fn discover(global: &Global, args: Discover) -> Result<ExitCode> {
    let mut project = global.project()?;
    let inputs = args.question.into_iter().map(|question| ("task".to_owned(), question)).collect();
    let options = Options { inputs, route: args.engine.route(), ..Options::default() };
    let run = begin_named(&mut project, "discover", options)?.run;
    let verdict = follow(&project, run, None, Progress::OnStderr)?;
    let last = project.store.nodes(run)?.pop().filter(|_| verdict == Verdict::Succeeded);
    let Some(report) = last.map(|node| project.store.last_document(node.task, true)).transpose()?.flatten() else {
        return conclude(global, &project, run, verdict);
    };
    global.say(&json!({ "run": run, "report": report.text }), &report.text).map(|()| ExitCode::SUCCESS)
}

/// Loads the graph, stores its run, and starts the coordinator.
pub fn begin(project: &mut Project, file: &Path, options: Options) -> Result<Started> {
    let loaded = crate::run::load(file, &project.checkout()?)?;
    let label = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    begin_loaded(project, loaded, Options { label, ..options })
}

/// Like `begin`, but takes no file of that name for the graph.
pub fn begin_named(project: &mut Project, name: &str, options: Options) -> Result<Started> {
    let loaded = crate::run::load_named(name, &project.checkout()?)?;
    begin_loaded(project, loaded, Options { label: name.to_owned(), ..options })
}

fn begin_loaded(project: &mut Project, loaded: Loaded, options: Options) -> Result<Started> {
    loaded.warnings.iter().for_each(|warning| output::note(&warning.to_string()));
    let started = start::start(project, loaded.graph, options)?;
    set_going(project, started)
}

pub fn set_going(project: &Project, started: Started) -> Result<Started> {
    started.notes.iter().for_each(|note| output::note(note));
    sling::set_going(project, started.run).map(|()| started)
}

//! `sw run` and `sw discover`, and following a run to its end.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use super::input::{self, Engine};
use super::output::{self, Page, state_cell};
use crate::graph::load::Loaded;
use crate::model::event::EventKind;
use crate::model::graph::Via;
use crate::model::run::{Kind, RunId};
use crate::model::task::TaskState;
use crate::model::text::one_line;
use crate::model::usage::Dollars;
use crate::project::Project;
use crate::run::start::{self, Options, Started};
use crate::run::view::{self, NodeStatus, RunStatus};
use crate::sling;
use crate::store::{EventFilter, Store};
use crate::team::wait::{self, Verdict};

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
    let graph = crate::run::load_named("discover", &project.checkout()?)?;
    let run = begin_loaded(&mut project, graph, Options { label: "discover".to_owned(), ..options })?.run;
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

fn begin_loaded(project: &mut Project, loaded: Loaded, options: Options) -> Result<Started> {
    loaded.warnings.iter().for_each(|warning| output::note(&warning.to_string()));
    let started = start::start(project, loaded.graph, options)?;
    set_going(project, started)
}

pub fn set_going(project: &Project, started: Started) -> Result<Started> {
    started.notes.iter().for_each(|note| output::note(note));
    sling::set_going(project, started.run).map(|()| started)
}

/// Where each node's changes of state are shown as they happen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Hidden,
    OnStdout,
    /// For a command whose stdout is a result.
    OnStderr,
}

impl Progress {
    pub fn of(global: &Global) -> Self {
        if global.json { Self::Hidden } else { Self::OnStdout }
    }
}

pub fn follow(project: &Project, run: RunId, limit: Option<Duration>, progress: Progress) -> Result<Verdict> {
    let store = &project.store;
    let mut filter = EventFilter { run: Some(run), since: Some(store.run(run)?.created_at), ..EventFilter::default() };
    wait::wait_for_run(project, run, limit, || {
        if progress == Progress::Hidden || super::output::is_quiet() {
            return Ok(());
        }
        let mut page = Page::default();
        for event in store.events(&filter)? {
            (filter.after, filter.since) = (Some(event.id), None);
            if let (Some(agent), EventKind::State | EventKind::Merge | EventKind::Warning) = (event.agent, event.kind) {
                page.line(format!("{}  {agent:<20} {}", event.at.local().strftime("%T"), one_line(&event.text, 200)));
            }
        }
        if progress == Progress::OnStderr { page.print_to_stderr() } else { page.print() }
    })
}

/// Says how the run stands and what to do next, and gives the exit status for that.
pub fn conclude(global: &Global, project: &Project, run: RunId, verdict: Verdict) -> Result<ExitCode> {
    let store = &project.store;
    let mut status = view::status(store, &store.run(run)?)?;
    status.state = verdict.state_of_run(status.state);
    if global.json {
        let mut data = json!(status);
        data["verdict"] = json!(verdict);
        output::json(&data)?;
    } else {
        summary(store, &status)?.print()?;
    }
    let has_failure = status.nodes.iter().any(|node| matches!(node.state, TaskState::Failed | TaskState::Stopped));
    match verdict {
        Verdict::Failed if !has_failure => output::note(&format!("`sw rewind {run}:ID` starts a dropped node again")),
        Verdict::Failed => {
            output::note(&format!("`sw task show {run}:ID` says why, and `sw rewind {run}` tries again"))
        }
        Verdict::NeedsYou => output::note(&format!("after you have acted, `sw wait {run}` follows the rest")),
        Verdict::TimedOut => output::note("the time ran out; the work goes on"),
        Verdict::Succeeded => {}
    }
    Ok(verdict.exit_code().into())
}

fn summary(store: &Store, status: &RunStatus) -> Result<Page> {
    const SHOWN: usize = 20;
    let RunStatus { run, name, state, progress, cost_usd, nodes, .. } = status;
    let mut page = Page::default();
    let cost = if *cost_usd > 0.0 { format!(", {}", Dollars(Some(*cost_usd))) } else { String::new() };
    page.line(format!("{run} ({name}) is {state}: {progress}{cost}"));
    let mut notable: Vec<&NodeStatus> =
        nodes.iter().filter(|node| node.reason.is_some() || node.ready_to_land).collect();
    notable.sort_by_key(|node| matches!(node.state, TaskState::Pending | TaskState::Stopped));
    let rows = notable.iter().take(SHOWN).map(|node| {
        let to_land = || format!("`sw diff {0}` shows its work, and `sw approve {0}` lands it", node.task);
        let note =
            if node.ready_to_land { to_land() } else { one_line(node.reason.as_deref().unwrap_or_default(), 400) };
        vec![(&node.id).into(), state_cell(node.state.to_show(node.reason.as_deref())), note.into()]
    });
    page.table("  ", rows);
    if notable.len() > SHOWN {
        page.indented(&format!("and {} more: `sw graph show {run}`", notable.len() - SHOWN));
    }
    for gate in nodes.iter().filter(|node| node.kind == Kind::Gate && node.state == TaskState::NeedsYou).take(SHOWN) {
        page.heading(&format!("{run}:{} asks", gate.id)).indented(&store.task_body(gate.task)?);
    }
    Ok(page)
}

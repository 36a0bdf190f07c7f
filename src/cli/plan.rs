//! `sw plan`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::Global;
use super::follow::{Progress, conclude, follow};
use super::input::{self, Engine};
use super::output::{self, Page};
use super::run::{begin, set_going};
use crate::graph::draw;
use crate::model::failure::failure;
use crate::model::text::count;
use crate::project::{Project, caller};
use crate::run::plan::{self, Estimate, Milestone};
use crate::run::start::Options;
use crate::team::wait::Verdict;

#[derive(Args)]
pub struct Plan {
    /// What is to be done; - reads stdin
    goal: String,
    /// Where to save the graph; milestones are numbered, as in FILE-1.yaml
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Run the plan at once, one milestone after another
    #[arg(long)]
    run: bool,
    /// With --run, a command that must pass before each landing and at each last node
    #[arg(long, value_name = "COMMAND", requires = "run")]
    verify: Option<String>,
    #[command(flatten)]
    engine: Engine,
}

pub fn run(global: &Global, args: &Plan) -> Result<ExitCode> {
    let mut project = global.project()?;
    if args.run || args.out.is_some() {
        caller::require_person(if args.run { "plan --run" } else { "plan --out" })?;
    }
    args.out.as_deref().map(plan::make_room).transpose()?;
    let started = plan::start(&mut project, &input::text(args.goal.clone())?, args.engine.route())?;
    let started = set_going(&project, started)?;
    let (id, planner) = (started.run, started.task.context("the planner has no task")?);
    if caller::is_headless() {
        let line = format!("{planner} is planning. End your turn: its plan will wake you, with the path of the file.");
        return global.say(&started, line).map(|()| ExitCode::SUCCESS);
    }
    let verdict = follow(&project, id, None, Progress::OnStderr)?;
    let store = &project.store;
    let Some(reply) = store.last_document(planner, true)?.filter(|_| verdict == Verdict::Succeeded) else {
        store.task(planner)?.reason.iter().for_each(|reason| output::note(reason));
        return conclude(global, &project, id, verdict);
    };
    let milestones = plan::milestones(&reply.text, &store.run(id)?.terms.checkout)?
        .map_err(|faults| failure(faults, "a role or a graph has changed meanwhile; plan again"))?;
    let files = plan::save(&milestones, &args.out.clone().map_or_else(|| plan::kept_at(&project, id), Ok)?)?;
    let estimate = plan::estimate(&reply.text, &milestones);
    if !(global.json && args.run) {
        let data = json!({ "run": id, "file": files[0], "files": files, "estimate": estimate });
        global.print(&data, |page| describe(page, &milestones, &files, &estimate, args.run))?;
    }
    if args.run { run_each(global, &mut project, &files, args) } else { Ok(ExitCode::SUCCESS) }
}

fn describe(page: &mut Page, milestones: &[Milestone], files: &[PathBuf], estimate: &Estimate, runs_now: bool) {
    for (Milestone { graph, .. }, file) in milestones.iter().zip(files) {
        page.heading(&file.display().to_string()).indented(&draw::terminal(graph, |_| None));
    }
    let tokens = estimate.tokens.map_or("the planner gave no figure for tokens".to_owned(), |tokens| {
        format!("about {tokens} tokens by the planner's guess")
    });
    let (agents, attempts) = (count(estimate.agents, "agent"), count(estimate.most_attempts, "attempt"));
    page.heading("Estimate").indented(&format!("{agents}, at most {attempts} in all; {tokens}"));
    if !runs_now {
        page.heading("Nothing has run. Read it, then:");
        files.iter().for_each(|file| _ = page.indented(&command_for(file)));
    }
}

fn command_for(file: &Path) -> String {
    let path = file.to_string_lossy();
    format!("sw run {}", shlex::try_quote(&path).unwrap_or(path.clone()))
}

/// A milestone starts only when all of the one before has landed.
fn run_each(global: &Global, project: &mut Project, files: &[PathBuf], args: &Plan) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for (at, file) in files.iter().enumerate() {
        let options = Options { verify: args.verify.clone(), route: args.engine.route(), ..Options::default() };
        let id = begin(project, file, options)?.run;
        let mut verdict = follow(project, id, None, Progress::of(global))?;
        let later = &files[at + 1..];
        if !later.is_empty() && project.store.nodes(id)?.iter().any(|node| node.is_ready_to_land()) {
            verdict = verdict.max(Verdict::NeedsYou);
        }
        code = conclude(global, project, id, verdict)?;
        if verdict != Verdict::Succeeded {
            later.iter().for_each(|file| output::note(&format!("still to run after that: {}", command_for(file))));
            break;
        }
    }
    Ok(code)
}

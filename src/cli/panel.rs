//! `sw review`, and the commands that the panel's nodes run.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::input::{self, Engine};
use super::run::{self, Progress};
use super::{Global, output};
use crate::mail::send;
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::message::{Letter, MessageType};
use crate::model::run::RunId;
use crate::model::task::TaskState;
use crate::panel::findings::{self, Severity};
use crate::panel::report::{Report, Verdict};
use crate::panel::subject::{Subject, Target};
use crate::panel::{self, Lens, NodeCall, pack};
use crate::project::{Project, caller, config};
use crate::run::start::{self, Options};
use crate::team;

/// The input that names the reviewed task, so that a review which is taken up again still knows it.
const AUTHOR: &str = "author";

#[derive(Args)]
pub struct Review {
    /// A task, a branch, A..B, a .diff or .patch file, - for a diff on stdin, a path, or an earlier review's run
    target: String,
    /// The lenses to use, if not all eight
    #[arg(long, value_delimiter = ',', value_parser = input::one_of::<Lens>())]
    lens: Vec<Lens>,
    /// A question for the one lens that --lens names
    #[arg(long, value_name = "QUESTION", requires = "lens")]
    ask: Option<String>,
    /// The pack that gives the lenses their criteria, in place of the configured `domain`
    #[arg(long)]
    domain: Option<String>,
    /// What the target is for, in place of the task's text or the commit messages
    #[arg(long)]
    purpose: Option<String>,
    /// The mildest finding that keeps the verdict from being a pass [default: major]
    #[arg(long, value_name = "SEVERITY", value_parser = input::one_of::<Severity>())]
    fail_on: Option<Severity>,
    /// Exit 1 unless the verdict is a pass, and mail the findings to a task's agent
    #[arg(long)]
    gate: bool,
    #[command(flatten)]
    engine: Engine,
}

impl Review {
    /// Whether it has an option that only a new panel can take.
    fn sets_terms(&self) -> bool {
        let route = self.engine.route();
        let texts = [&self.domain, &self.purpose, &route.model];
        !self.lens.is_empty()
            || self.fail_on.is_some()
            || route.runtime.is_some()
            || texts.iter().any(|it| it.is_some())
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Step {
    /// Print the subject, and a lens's criteria
    Brief {
        #[arg(long, value_parser = input::one_of::<Lens>())]
        lens: Option<Lens>,
    },
    /// Check the caller's summary, or a reply that it has yet to give
    Check {
        /// - reads stdin
        reply: Option<String>,
    },
    /// Print each lens's findings as JSON, with their places checked
    Collect,
    /// Print the report
    Report {
        #[arg(long, value_name = "VERDICT", value_parser = input::one_of::<Verdict>())]
        fail_if: Option<Verdict>,
    },
}

pub fn review(global: &Global, args: &Review) -> Result<ExitCode> {
    let mut project = global.project()?;
    let id = match args.target.parse::<RunId>() {
        Ok(id) if args.sets_terms() => {
            let hint = "give only --gate or --json, or name its target to start a new review";
            return Err(failure(format!("{id} keeps the options that it started with"), hint));
        }
        Ok(id) => id,
        Err(_) => start_panel(global, &mut project, args)?,
    };
    let stored = project.store.run(id)?;
    // The builder in a loop reads the last round's report while its run goes on.
    if !caller::name()?.is_human() {
        return output::say(crate::sys::files::read_text(&report_path(&project, id)?)?).map(|()| ExitCode::SUCCESS);
    }
    let ending = run::follow(&project, id, None, if global.json { Progress::Hidden } else { Progress::OnStderr })?;
    let is_over = ending != team::wait::Verdict::NeedsYou;
    let Some(report) = Report::of(&project.store, &stored)?.filter(|_| is_over) else {
        let code = run::conclude(global, &project, id, ending)?;
        return if is_over {
            Err(failure(format!("{id} has no review result"), format!("see `sw graph show {id}`")))
        } else {
            Ok(code)
        };
    };
    let text = report.markdown()?;
    global.print(&report, |page| _ = page.line(text.trim_end()))?;
    let author = stored.terms.inputs.get(AUTHOR).map(|task| project.store.find_agent(task)).transpose()?;
    // One that is not done has had the findings already, or has moved on.
    let author = author.filter(|author| author.state == TaskState::Done);
    if let Some(author) = author.filter(|_| args.gate && report.verdict == Verdict::ChangesNeeded) {
        let body = format!("Fix each finding, or say in your summary why it is mistaken.\n\n{text}");
        let letter = Letter::new(caller::name()?, MessageType::Assign, "The review panel asks for changes", body);
        let sent = send::send(&mut project, author.name.as_str(), &letter)?;
        output::note(&format!("the findings have gone back to {}", author.name));
        super::mail::wake_recipients(&project, &sent)?;
    }
    Ok(u8::from(args.gate && report.verdict != Verdict::Pass).into())
}

/// Starts the panel.
fn start_panel(global: &Global, project: &mut Project, args: &Review) -> Result<RunId> {
    caller::require_person("review")?;
    if args.ask.is_some() && args.lens.len() > 1 {
        return Err(failure("a question goes to one lens", "name only one with --lens"));
    }
    let (checkout, name) = (project.checkout()?, args.target.as_str());
    let config = config::load(&checkout)?;
    let domain = args.domain.clone().or(config.domain.clone());
    domain.iter().try_for_each(|domain| pack::established(&checkout, domain).map(drop))?;
    let Target { subject, purpose, author } = if name == "-" || name.ends_with(".diff") || name.ends_with(".patch") {
        Target::diff(input::file(Path::new(name))?)?
    } else {
        Target::find(project, &config, name, global.project.as_deref().unwrap_or(Path::new(".")))?
    };
    if let Some(Agent { task, state, .. }) =
        author.as_ref().filter(|author| args.gate && author.state != TaskState::Done)
    {
        return Err(failure(format!("{task} is {state}, and only work that is done can be gated"), "leave out --gate"));
    }
    let mut graph = crate::run::load_named("panel", &checkout)?.graph;
    panel::keep_lenses(&mut graph, &args.lens);
    let head = if let Subject::Change { tip, .. } = &subject { Some(tip.clone()) } else { None };
    if head.is_some() {
        panel::share_a_lane(&mut graph);
    }
    let inputs = [
        ("task", Some(format!("Review of {name}\n\n{}", args.purpose.as_ref().unwrap_or(&purpose).trim()))),
        ("subject", Some(serde_json::to_string(&subject)?)),
        (AUTHOR, author.map(|author| author.task.to_string())),
        ("domain", domain),
        ("question", args.ask.clone()),
        ("fail_on", Some(args.fail_on.unwrap_or(Severity::Major).to_string())),
    ];
    let inputs: BTreeMap<_, _> = inputs.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    let started =
        start::start(project, graph, Options { inputs, head, route: args.engine.route(), ..Options::default() })?;
    let id = run::set_going(project, started)?.run;
    output::note(&format!("the panel is {id}; if you leave, `sw review {id}` comes back to it"));
    Ok(id)
}

fn report_path(project: &Project, run: RunId) -> Result<std::path::PathBuf> {
    Ok(crate::run::values::folder(project.state_dir(), run)?.join("review.md"))
}

pub fn step(global: &Global, step: Step) -> Result<()> {
    let project = global.project()?;
    let call = NodeCall::of_caller(&project)?;
    match step {
        Step::Brief { lens } => output::say(panel::brief(&call, lens)?.trim_end()),
        Step::Check { reply: Some(reply) } => findings::check(&call, &input::text(reply)?, true),
        Step::Check { reply: None } => findings::check(&call, call.summary(), false),
        Step::Collect => output::json(&findings::collect(&call)?),
        Step::Report { fail_if } => {
            let report = Report::of(&project.store, &call.run)?.context("no findings have been collected")?;
            let text = report.markdown()?;
            crate::sys::files::write_atomically(&report_path(&project, call.run.id)?, &text)?;
            anyhow::ensure!(Some(report.verdict) != fail_if, "the review did not pass:\n{}", report.feedback());
            output::say(text.trim_end())
        }
    }
}

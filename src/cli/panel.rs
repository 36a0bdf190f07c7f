//! `sw review`, and the commands that the panel's nodes run.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::follow::{Progress, conclude, follow};
use super::input::{self, Engine};
use super::{Global, output, run};
use crate::model::failure::failure;
use crate::model::run::RunId;
use crate::panel::findings::{self, Severity};
use crate::panel::report::{self, Report, Verdict};
use crate::panel::review::{self, Terms};
use crate::panel::subject::Target;
use crate::panel::{self, Lens, NodeCall};
use crate::project::{Project, caller};
use crate::team;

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
    fn terms(&self) -> Terms {
        Terms {
            lenses: self.lens.clone(),
            question: self.ask.clone(),
            domain: self.domain.clone(),
            purpose: self.purpose.clone(),
            fail_on: self.fail_on,
            route: self.engine.route(),
        }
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
        Ok(id) if args.terms() != Terms::default() => {
            let hint = "give only --gate or --json, or name its target to start a new review";
            return Err(failure(format!("{id} keeps the options that it started with"), hint));
        }
        Ok(id) => id,
        Err(_) => start_panel(global, &mut project, args)?,
    };
    let stored = project.store.run(id)?;
    if !caller::name()?.is_human() {
        return output::say(report::last_kept(&project, id)?).map(|()| ExitCode::SUCCESS);
    }
    let ending = follow(&project, id, None, if global.json { Progress::Hidden } else { Progress::OnStderr })?;
    let is_over = ending != team::wait::Verdict::NeedsYou;
    let Some(report) = Report::of(&project.store, &stored)?.filter(|_| is_over) else {
        let code = conclude(global, &project, id, ending)?;
        return if is_over {
            Err(failure(format!("{id} has no review result"), format!("see `sw graph show {id}`")))
        } else {
            Ok(code)
        };
    };
    let text = report.markdown()?;
    global.print(&report, |page| _ = page.line(text.trim_end()))?;
    if args.gate
        && let Some(sent) = review::send_back(&mut project, &stored, &report)?
    {
        output::note(&format!("the findings have gone back to {}", sent.messages[0].to));
        super::mail::wake_recipients(&project, &sent)?;
    }
    Ok(u8::from(args.gate && report.verdict != Verdict::Pass).into())
}

fn start_panel(global: &Global, project: &mut Project, args: &Review) -> Result<RunId> {
    caller::require_person("review")?;
    let name = args.target.as_str();
    let target = if name == "-" || name.ends_with(".diff") || name.ends_with(".patch") {
        Target::diff(input::file(Path::new(name))?)?
    } else {
        Target::find(project, name, global.project.as_deref().unwrap_or(Path::new(".")))?
    };
    let started = review::start(project, name, target, args.terms(), args.gate)?;
    let id = run::set_going(project, started)?.run;
    output::note(&format!("the panel is {id}; if you leave, `sw review {id}` comes back to it"));
    Ok(id)
}

pub fn step(global: &Global, step: Step) -> Result<()> {
    let project = global.project()?;
    let call = NodeCall::of_caller(&project)?;
    match step {
        Step::Brief { lens } => output::say(panel::brief(&call, lens)?.trim_end()),
        Step::Check { reply: Some(reply) } => findings::check(&call, &input::text(reply)?, true),
        Step::Check { reply: None } => findings::check(&call, call.summary(), false),
        Step::Collect => output::json(&findings::collect(&call)?),
        Step::Report { fail_if } => output::say(report::keep(&call, fail_if)?.trim_end()),
    }
}

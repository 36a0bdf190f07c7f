//! `sw merge`, `sw undo` and `sw merge-file`.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::{ArgGroup, Args};
use serde_json::json;

use super::{Global, output};
use crate::merge::requests::{self, Options, Selection, Wanted};
use crate::merge::submit::submit;
use crate::merge::{preview, structural};
use crate::model::ids::{Branch, TaskId};
use crate::model::landing::{Landing, LandingState, QueueEntry};
use crate::model::text::list;
use crate::project::{Project, caller};
use crate::sys::git::Git;
use crate::sys::{files, stdio};

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true), after_help = "Exit status: 0 only if all of them landed.")]
pub struct Merge {
    /// The tasks to land, in this order
    #[arg(value_name = "TASK", group = "what")]
    tasks: Vec<String>,
    /// Land these local branches, in this order
    #[arg(long, value_name = "BRANCH", num_args = 1.., group = "what")]
    branch: Vec<String>,
    /// Land every task that is done, and try again all that is held, unless for your approval
    #[arg(long, group = "what")]
    all: bool,
    /// Predict the tier of each, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true))]
pub struct Undo {
    /// The task whose landing to revert
    #[arg(group = "what", conflicts_with = "into")]
    task: Option<String>,
    /// Revert the last landing of this branch
    #[arg(long, group = "what")]
    branch: Option<String>,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
struct How {
    /// The target, if it is not the task's own or the default one
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Do not run the gates; the landing is recorded as unchecked
    #[arg(long)]
    skip_gates: bool,
}

impl How {
    fn options(&self) -> Options {
        Options { into: self.into.as_deref().map(Branch::new), skip_gates: self.skip_gates }
    }
}

#[derive(Args)]
#[command(after_help = "As a git merge driver: sw merge-file --driver --path %P %O %A %B")]
pub struct MergeFile {
    base: PathBuf,
    ours: PathBuf,
    theirs: PathBuf,
    /// The file's name in its project, which selects the rules; the name of OURS by default
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    path: Option<String>,
    /// Write the result to OURS, with conflict markers if the merge is declined
    #[arg(long)]
    driver: bool,
}

pub fn merge(global: &Global, args: Merge) -> Result<ExitCode> {
    if !args.dry_run {
        caller::require_person("merge")?;
    }
    let mut project = global.project()?;
    let selection = match args.branch.as_slice() {
        _ if args.all => Selection::All,
        [] => Selection::Tasks(args.tasks),
        branches => Selection::Branches(branches.iter().map(Branch::new).collect()),
    };
    let wanted = requests::to_merge(&project, &selection, &args.how.options())?;
    for branch in requests::moved_branches(&project, &wanted)? {
        output::note(&format!(
            "{branch} has changed since its work was checked; `sw merge --branch {branch}` takes it as it is now"
        ));
    }
    if args.dry_run { dry_run(global, &project, &wanted) } else { land(global, &mut project, &wanted, "landed") }
}

pub fn undo(global: &Global, args: Undo) -> Result<ExitCode> {
    caller::require_person("undo")?;
    let (mut project, options) = (global.project()?, args.how.options());
    let request = match args.branch {
        Some(branch) => requests::to_undo_branch(&project, &Branch::new(branch), &options)?,
        None => requests::to_undo_task(&project, &args.task.unwrap_or_default(), &options)?,
    };
    land(global, &mut project, &[Wanted::New(request)], "reverted")
}

fn label(task: Option<TaskId>, branch: &Branch) -> String {
    task.map_or_else(|| branch.to_string(), |task| format!("{task} ({branch})"))
}

/// What a person who is watching would like to know of an entry on its way.
fn news_of(landing: &Landing) -> Option<String> {
    match landing.state {
        LandingState::Gating => Some(format!("running the gates for {}", landing.request.target)),
        LandingState::Resolving => Some(format!("{}: {}", landing.request.branch, landing.reason.as_ref()?)),
        _ => None,
    }
}

fn land(global: &Global, project: &mut Project, wanted: &[Wanted], verb: &str) -> Result<ExitCode> {
    let (is_watched, mut told) = (std::io::stderr().is_terminal(), HashSet::new());
    let (by_pull, wanted) = crate::forge::requests::set_apart(&project.store, wanted)?;
    let mut reports = submit(project, &wanted, |landings| {
        let news = landings.iter().filter_map(news_of).filter(|news| is_watched && told.insert(news.clone()));
        news.for_each(|news| output::note(&news));
    })?;
    reports.extend(crate::forge::requests::merge(project, &by_pull)?);
    let (landed, left): (Vec<&QueueEntry>, Vec<_>) =
        reports.iter().partition(|report| report.state == LandingState::Landed);
    global.print(&json!({"landings": reports}), |page| {
        for QueueEntry { task, branch, target, tier, commit, reason, .. } in &landed {
            let deed = commit
                .as_ref()
                .zip(*tier)
                .map(|(commit, tier)| format!("{verb} on {target} as {} ({tier})", commit.short()));
            page.line(format!(
                "{}: {}",
                label(*task, branch),
                Vec::from_iter(deed.into_iter().chain(reason.clone())).join("; ")
            ));
        }
        if reports.is_empty() {
            page.line("nothing is ready to land");
        }
    })?;
    for QueueEntry { task, branch, state, reason, .. } in &left {
        output::fail(&anyhow!("{} is {state}: {}", label(*task, branch), reason.as_deref().unwrap_or_default()));
    }
    Ok(if left.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn dry_run(global: &Global, project: &Project, wanted: &[Wanted]) -> Result<ExitCode> {
    let requests: Vec<_> = wanted.iter().filter_map(Wanted::request).collect();
    let predictions = preview::predict(project, &requests)?;
    global.print(&json!({"landings": predictions}), |page| {
        let rows = predictions.iter().map(|prediction| {
            let files =
                if prediction.conflicts.is_empty() { list(&prediction.merged) } else { list(&prediction.conflicts) };
            vec![
                label(prediction.task, &prediction.branch).into(),
                format!("into {}", prediction.target).into(),
                prediction.tier.into(),
                files.into(),
            ]
        });
        if page.table("", rows).is_empty() {
            page.line("nothing is ready to land");
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

pub fn merge_file(args: &MergeFile) -> Result<()> {
    let read = |file: &PathBuf| std::fs::read(file).with_context(|| format!("cannot read {}", file.display()));
    let (base, ours, theirs) = (read(&args.base)?, read(&args.ours)?, read(&args.theirs)?);
    let name = args.path.as_deref().map_or_else(|| args.ours.to_string_lossy(), Into::into);
    match structural::merge(&name, &base, &ours, &theirs) {
        Ok(merged) if args.driver => files::write_atomically(&std::path::absolute(&args.ours)?, merged),
        Ok(merged) => Ok(stdio::write_out(merged)?),
        Err(declined) => {
            if args.driver {
                // Git shows whatever a driver leaves, and our side alone would look like a finished file.
                let labels = ["-L", "ours", "-L", "base", "-L", "theirs"];
                let marked = Git::at(&std::env::current_dir()?).merge_texts([&ours, &base, &theirs], &labels)?.stdout;
                files::write_atomically(
                    &std::path::absolute(&args.ours)?,
                    if marked.is_empty() { ours } else { marked },
                )?;
            }
            Err(anyhow!("{name} is not merged: {declined}"))
        }
    }
}

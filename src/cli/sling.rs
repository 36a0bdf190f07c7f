//! `sw sling`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{Global, input, output, workflow};
use crate::control;
use crate::model::config::Complexity;
use crate::model::failure::{describe, failure};
use crate::model::graph::Via;
use crate::model::ids::{Branch, Capability};
use crate::model::scope::Scope;
use crate::project::caller;
use crate::sling::{self, Subject, Wishes, task};
use crate::store::Store;
use crate::tracker::take::{self, Offer};

#[derive(Args)]
pub struct Sling {
    /// What to do, in more than one word; or the id of a task to start or to take up again; or an issue, as gh:12, bd:ID or sd:ID
    #[arg(required_unless_present_any = ["from", "ready"])]
    task: Option<String>,
    /// A Markdown list with one task for each item
    #[arg(long, value_name = "FILE", conflicts_with_all = ["task", "name"])]
    from: Option<PathBuf>,
    /// Take every task and issue that is unblocked, and what waits only for those
    #[arg(long, conflicts_with_all = ["task", "from", "name", "spec", "workflow"])]
    ready: bool,
    /// The role: builder (the default), scout, reviewer, lead, or one of your own
    #[arg(long, short, value_name = "ROLE")]
    capability: Option<String>,
    /// The agent's name; its branch is sw/NAME
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    engine: input::Engine,
    /// Chooses the runtime and model from the config's `routing`
    #[arg(long, value_name = "1|2|3")]
    complexity: Option<Complexity>,
    /// The paths and globs that it is meant to change; tasks that overlap take turns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    files: Vec<String>,
    /// A file with the details of the task, or - for stdin
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Start when this task is done, on top of its work, and land after it; or when REPO:TASK has landed
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    after: Vec<String>,
    /// Add it to this lead's children, or to this group
    #[arg(long, value_name = "TASK")]
    parent: Option<String>,
    /// The branch to start from and land on
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Land it as soon as it is done, without `sw merge`
    #[arg(long)]
    land: bool,
    /// Run it through a graph such as plan-build or review-loop; `none` sets the configured one aside
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Run it in a tmux session, where you can watch it and step in
    #[arg(long)]
    tmux: bool,
    /// Land it by pull request
    #[arg(long)]
    pr: bool,
    /// Land it through the local merge queue, whatever `pr.enabled` says
    #[arg(long, conflicts_with = "pr")]
    no_pr: bool,
    /// Its budget in dollars, its children included
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
}

pub fn run(global: &Global, args: Sling) -> Result<()> {
    let mut project = global.project()?;
    if args.tmux {
        crate::sys::tmux::require()?;
    }
    let store = &project.store;
    let issue = args.task.as_deref().map(|word| take::issue_named(&project, word)).transpose()?.flatten();
    let mut subjects = if args.ready || issue.is_some() { Vec::new() } else { subjects(store, &args)? };
    let (after, awaits) = crate::projects::after::resolve(&project, &args.after)?;
    let wishes = Wishes {
        capability: args.capability.map(Capability::new),
        name: args.name.map(|name| name.parse()).transpose()?,
        route: args.engine.route(),
        complexity: args.complexity,
        files: Scope::new(&args.files)?,
        after,
        awaits,
        parent: args.parent.map(|parent| store.find_task(&parent)).transpose()?.map(|parent| parent.id),
        into: args.into.map(Branch::new),
        land: args.land,
        tmux: args.tmux,
        via: args.pr.then_some(Via::Pr).or(args.no_pr.then_some(Via::Queue)),
        budget_usd: input::budget(args.budget)?,
        ..Wishes::default()
    };
    let by = caller::agent(store)?;
    let find_offer =
        |issue| Offer::find(&project, issue, args.spec.as_deref().map(spec_in).transpose()?.as_deref(), &wishes);
    let offer = issue.map(find_offer).transpose()?;
    subjects.extend(offer.as_ref().map(|offer| offer.subject.clone()));
    if let Some(name) = workflow::choose(&project, args.workflow, &subjects, &wishes, offer.as_ref())? {
        return workflow::sling(global, &mut project, &name, &subjects, &wishes, offer.as_ref(), args.from.is_some());
    }
    let (mut slung, mut outcome) = (Vec::new(), Ok(()));
    if args.ready {
        outcome = take::ready(&mut project, &wishes, &mut slung);
    } else if let Some(offer) = offer {
        slung.push(offer.sling(&mut project, &wishes)?);
    } else {
        slung = sling::sling(&mut project, &subjects, wishes, by.as_ref())?;
    }
    if slung.is_empty() {
        return outcome.and_then(|()| global.say(&json!({ "tasks": [] }), "Nothing is ready."));
    }
    let started = control::ensure_running(&project);

    let notes: std::collections::BTreeSet<_> = slung.iter().flat_map(|one| &one.notes).collect();
    notes.into_iter().for_each(|note| output::note(note));
    let data = if args.from.is_some() || args.ready { json!({ "tasks": slung }) } else { json!(slung[0]) };
    global.print(&data, |page| {
        for one in &slung {
            page.line(format!(
                "{}: {} has it, as {} on {}, for {}",
                one.task, one.agent, one.capability, one.branch, one.target
            ));
        }
    })?;
    started.map_err(|error| {
        failure(format!("the task is stored, but {}", describe(&error)), "`sw coordinator start` starts it")
    })?;
    outcome
}

fn subjects(store: &Store, args: &Sling) -> Result<Vec<Subject>> {
    let spec = args.spec.as_deref().map(spec_in).transpose()?;
    let new = |text: &str| task::from_text(text, spec.as_deref()).map(Subject::New);
    if let Some(path) = &args.from {
        let items = task::items_of_list(&input::file(path)?);
        if items.is_empty() {
            return Err(failure(
                format!("{} has no open list item", path.display()),
                "start each task's line with `- `",
            ));
        }
        return items.iter().map(|item| new(item)).collect();
    }
    Ok(vec![Subject::parse(store, args.task.as_deref().unwrap_or_default(), spec)?])
}

/// An empty one is what a failed command leaves in a pipe, and the agent would start without its details.
fn spec_in(path: &Path) -> Result<String> {
    let spec = input::file(path)?;
    if spec.trim().is_empty() {
        return Err(failure(format!("the spec {} is empty", path.display()), "write it, or leave out --spec"));
    }
    Ok(spec)
}

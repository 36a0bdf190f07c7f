//! `sw sling`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::{Global, input, output, workflow};
use crate::model::config::Complexity;
use crate::model::failure::failure;
use crate::model::graph::Via;
use crate::model::ids::{Branch, Capability};
use crate::model::scope::Scope;
use crate::project::{Project, caller, config};
use crate::run::start::Started;
use crate::sling::{self, Slung, Subject, Wishes, task};
use crate::store::Store;
use crate::tracker::ready;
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
    #[arg(long, conflicts_with_all = ["task", "from", "name", "spec"])]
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

#[derive(Serialize)]
#[serde(untagged)]
enum Begun {
    Task(Slung),
    Run(Started),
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
    subjects.extend(offer.as_ref().map(|offer| Subject::New(offer.task.clone())));
    let is_named = args.workflow.is_some();
    let workflow = workflow::choose(&project, args.workflow, &subjects, &wishes, offer.as_ref())?;
    let (mut begun, mut outcome) = (Vec::new(), Ok(()));
    if args.ready {
        outcome = sling_ready(&mut project, &wishes, workflow.as_deref(), is_named, &mut begun);
    } else if let Some(name) = &workflow {
        outcome = subjects.iter().try_for_each(|subject| {
            let Subject::New(task) = subject else { return Ok(()) };
            workflow::begin(&mut project, name, task, &wishes, offer.as_ref()).map(|run| begun.push(Begun::Run(run)))
        });
    } else if let Some(offer) = offer {
        begun.push(Begun::Task(offer.sling(&mut project, &wishes)?));
    } else {
        begun.extend(sling::sling(&mut project, &subjects, wishes, by.as_ref())?.into_iter().map(Begun::Task));
    }
    if begun.is_empty() {
        if args.ready && config::load(&project.checkout()?)?.tracker.kind.is_none() {
            output::note("the config has no `tracker.kind`, so only the built-in tasks were looked at");
        }
        return outcome.and_then(|()| global.say(&json!({ "tasks": [] }), "Nothing is ready."));
    }
    let started = sling::set_going(&project, "the task");
    report(global, &begun, workflow.as_deref().unwrap_or_default(), args.from.is_some() || args.ready)?;
    started.and(outcome)
}

/// `begun` keeps what was slung before any error. A workflow that `is_named` on the command line is never done without.
fn sling_ready(
    project: &mut Project,
    wishes: &Wishes,
    workflow: Option<&str>,
    is_named: bool,
    begun: &mut Vec<Begun>,
) -> Result<()> {
    for task in ready::tasks(project, wishes)? {
        match workflow {
            Some(_) if is_named => {
                output::note(&format!("{task} is left, since a workflow cannot take a task that exists"));
                continue;
            }
            Some(name) => output::note(&format!("the workflow `{name}` is not used with {task}, a task that exists")),
            None => {}
        }
        let slung = sling::sling(project, &[Subject::Existing(task, None)], wishes.clone(), None)?;
        begun.extend(slung.into_iter().map(Begun::Task));
    }
    ready::for_each_issue(project, |project, offer| {
        match workflow {
            None => begun.push(Begun::Task(offer.sling(project, wishes)?)),
            // A run cannot wait for blockers.
            Some(_) if !offer.after.is_empty() => {}
            Some(name) => begun.push(Begun::Run(workflow::begin(project, name, &offer.task, wishes, Some(&offer))?)),
        }
        Ok(())
    })
}

fn report(global: &Global, begun: &[Begun], workflow: &str, is_list: bool) -> Result<()> {
    let notes = begun.iter().flat_map(|one| if let Begun::Task(slung) = one { &slung.notes[..] } else { &[] });
    std::collections::BTreeSet::from_iter(notes).into_iter().for_each(|note| output::note(note));
    global.print(&if is_list { json!({ "tasks": begun }) } else { json!(begun[0]) }, |page| {
        for one in begun {
            page.line(match one {
                Begun::Task(Slung { task, agent, capability, branch, target, .. }) => {
                    format!("{task}: {agent} has it, as {capability} on {branch}, for {target}")
                }
                Begun::Run(Started { run, .. }) => {
                    format!("{run}: the workflow {workflow} has it; `sw wait {run}` follows it")
                }
            });
        }
    })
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

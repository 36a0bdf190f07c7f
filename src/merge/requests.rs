//! Turns what a person names into requests. Nothing is stored here, so one bad name leaves the queue as it was.

use std::collections::HashSet;

use anyhow::{Context, Result};

use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::{AgentName, Branch, CommitId};
use crate::model::landing::{Hold, Landing, LandingState, Request};
use crate::model::task::TaskState;
use crate::project::target::{default_target, require_branch};
use crate::project::{Project, config};
use crate::sys::git::{Objects, Tip, no_such_branch};

pub enum Selection {
    /// By id or by the agent's name.
    Tasks(Vec<String>),
    Branches(Vec<Branch>),
    /// The tasks that are ready to land, and all that is held, unless for approval.
    All,
}

#[derive(Default)]
pub struct Options {
    pub into: Option<Branch>,
    pub skip_gates: bool,
}

#[derive(Clone)]
pub enum Wanted {
    New(Request),
    /// Is only reported: it has landed, or it waits for an approval that this does not give.
    AsItIs(Box<Landing>),
}

impl Wanted {
    pub fn request(&self) -> Option<&Request> {
        if let Self::New(request) = self { Some(request) } else { None }
    }
}

/// In the order given.
pub fn to_merge(project: &Project, selection: &Selection, options: &Options) -> Result<Vec<Wanted>> {
    let store = &project.store;
    let mut wanted = match selection {
        Selection::Tasks(names) => {
            names.iter().map(|name| of_task(project, &store.find_agent(name)?)).collect::<Result<_>>()?
        }
        Selection::Branches(branches) => of_branches(project, branches, options.into.as_ref())?,
        Selection::All => everything(project)?,
    };
    let (mut seen, mut targets) = (HashSet::new(), HashSet::new());
    for request in
        wanted.iter_mut().filter_map(|wanted| if let Wanted::New(request) = wanted { Some(request) } else { None })
    {
        request.target = options.into.clone().unwrap_or(request.target.clone());
        (request.automatic, request.skip_gates) = (false, options.skip_gates);
        if request.branch == request.target {
            return Err(failure(
                format!("{} cannot be merged into itself", request.branch),
                "name the target with --into",
            ));
        }
        if targets.insert(request.target.clone()) {
            require_branch(project, &request.target)?;
        }
    }
    wanted.retain(|wanted| {
        let request = match wanted {
            Wanted::New(request) => request,
            Wanted::AsItIs(landing) => &landing.request,
        };
        seen.insert((request.branch.clone(), request.target.clone()))
    });
    Ok(wanted)
}

fn everything(project: &Project) -> Result<Vec<Wanted>> {
    let store = &project.store;
    let mut held = store.queue()?;
    held.retain(|landing| landing.state == LandingState::Held && landing.request.undoes.is_none());
    // An approval is given by name, so that a routine `--all` lands nothing that a person was asked to read.
    let unapproved = |landing: &Landing| {
        (landing.course.hold == Some(Hold::Approval)).then(|| Wanted::AsItIs(Box::new(landing.clone())))
    };
    let mut wanted = Vec::new();
    for agent in store.agents()? {
        let entry = held.iter().find(|landing| landing.request.task == Some(agent.task));
        if entry.is_some() || (agent.is_ready_to_land() && agent.orders.resolves.is_none()) {
            wanted.push(entry.and_then(unapproved).map_or_else(|| of_task(project, &agent), Ok)?);
        }
    }
    // As they were asked for: `--all` has not been shown a branch's newer commits.
    let of_branches = held.into_iter().filter(|landing| landing.request.task.is_none());
    wanted.extend(of_branches.map(|landing| unapproved(&landing).unwrap_or(Wanted::New(landing.request))));
    Ok(wanted)
}

fn of_task(project: &Project, agent: &Agent) -> Result<Wanted> {
    let Agent { task, state, .. } = agent;
    let last = project.store.last_landing_of(*task)?;
    if let Some(landing) = project.store.last_landed_of(*task)?.filter(|_| *state == TaskState::Landed) {
        return Ok(Wanted::AsItIs(Box::new(landing)));
    }
    let held = last.as_ref().filter(|last| last.state == LandingState::Held);
    let was_undone =
        last.as_ref().is_some_and(|last| last.request.undoes.is_some() && last.state == LandingState::Landed);
    let may_land =
        matches!(state, TaskState::Done | TaskState::NeedsYou) || (was_undone && *state == TaskState::Stopped);
    let Some(mut request) = Request::for_agent(agent, false).filter(|_| may_land && agent.orders.resolves.is_none())
    else {
        return Err(match state {
            TaskState::Done => failure(
                format!("{task} has no changes of its own to land"),
                format!("`sw task show {task}` gives its result"),
            ),
            TaskState::NeedsYou => {
                failure(format!("{task} needs you first"), format!("`sw task show {task}` says why"))
            }
            _ if state.is_open() => {
                failure(format!("{task} is {state}, not done"), format!("`sw wait {task}` waits for it"))
            }
            _ => failure(
                format!("{task} is {state}, so its work has not been checked"),
                format!("`sw sling {task}` takes it up again"),
            ),
        });
    };
    request.target = held.map_or(request.target, |held| held.request.target.clone());
    Ok(Wanted::New(request))
}

/// Whether the branch is the place where a person resolves the request's conflict.
fn is_being_resolved(project: &Project, request: &Request) -> Result<bool> {
    Ok(project.store.rival_of(request)?.is_some_and(|entry| matches!(entry.course.hold, Some(Hold::Conflict(_)))))
}

/// The branches of those tasks that have been changed since their work was checked.
pub fn moved_branches(project: &Project, wanted: &[Wanted]) -> Result<Vec<Branch>> {
    let of_tasks: Vec<&Request> =
        wanted.iter().filter_map(Wanted::request).filter(|request| request.task.is_some()).collect();
    if of_tasks.is_empty() {
        return Ok(Vec::new());
    }
    let (tips, mut moved) = (project.git().tips(of_tasks.iter().map(|request| request.branch.full_ref()))?, Vec::new());
    for request in of_tasks {
        if tips.get(&request.branch.full_ref()).is_some_and(|tip| tip.commit != request.tip)
            && !is_being_resolved(project, request)?
        {
            moved.push(request.branch.clone());
        }
    }
    Ok(moved)
}

/// A finished agent's branch stands for its task, with any commits that have been added to it.
fn as_task(project: &Project, branch: &Branch, tip: &CommitId) -> Result<Option<Request>> {
    let name = branch.as_str().strip_prefix("sw/").map(AgentName::new);
    let agent = name.map(|name| project.store.agent_named(&name)).transpose()?.flatten();
    let Some(Wanted::New(request)) = agent.and_then(|agent| of_task(project, &agent).ok()) else { return Ok(None) };
    if is_being_resolved(project, &request)? {
        return Ok(Some(request));
    }
    Ok(project.git().is_ancestor(&request.tip, tip)?.then(|| Request { tip: tip.clone(), ..request }))
}

fn of_branches(project: &Project, branches: &[Branch], into: Option<&Branch>) -> Result<Vec<Wanted>> {
    let checkout = project.checkout()?;
    let (config, tips) = (config::load(&checkout)?, project.git().tips(branches.iter().map(Branch::full_ref))?);
    let mut target = into.cloned();
    let mut wanted = Vec::new();
    for branch in branches {
        let Tip { commit: tip, subject } = tips.get(&branch.full_ref()).ok_or_else(|| no_such_branch(branch))?;
        if let Some(request) = as_task(project, branch, tip)? {
            wanted.push(Wanted::New(request));
            continue;
        }
        let chosen = target.take().map_or_else(|| default_target(project, &config, &checkout), Ok)?;
        wanted.push(Wanted::New(Request {
            task: None,
            branch: branch.clone(),
            title: if subject.is_empty() { branch.to_string() } else { subject.clone() },
            tip: tip.clone(),
            base: None,
            target: target.insert(chosen).clone(),
            checkout: checkout.clone(),
            automatic: false,
            skip_gates: false,
            undoes: None,
        }));
    }
    Ok(wanted)
}

pub fn to_undo_task(project: &Project, name: &str, options: &Options) -> Result<Request> {
    let Agent { task, state, orders, .. } = project.store.find_agent(name)?;
    if orders.pull.is_some() {
        return Err(failure(format!("{task} lands by pull request"), "revert that on GitHub"));
    }
    let landing = project.store.last_landed_of(task)?.filter(|_| state == TaskState::Landed);
    let not_landed = || {
        failure(
            format!("{task} is {state}, so there is no landing to undo"),
            format!("`sw task show {task}` says more"),
        )
    };
    revert(project, &landing.ok_or_else(not_landed)?, options)
}

pub fn to_undo_branch(project: &Project, branch: &Branch, options: &Options) -> Result<Request> {
    let checkout = project.checkout()?;
    let target =
        options.into.clone().map_or_else(|| default_target(project, &config::load(&checkout)?, &checkout), Ok)?;
    let landing = project.store.last_landed(branch, &target)?.filter(|landing| landing.request.undoes.is_none());
    match landing {
        Some(Landing { request: Request { task: Some(task), .. }, .. }) => {
            to_undo_task(project, &task.to_string(), options)
        }
        Some(landing) => revert(project, &landing, options),
        None => {
            Err(failure(format!("sw has no landing of {branch} on {target} to undo"), "`sw log` shows what has landed"))
        }
    }
}

/// The revert is a commit on top of the landing, which then merges like any other.
fn revert(project: &Project, landing: &Landing, options: &Options) -> Result<Request> {
    let (git, Request { branch, target, .. }) = (project.git(), &landing.request);
    let by_hand = "take its changes out with git";
    let commit = landing
        .commit
        .as_ref()
        .ok_or_else(|| failure(format!("{target} had the changes of {branch} before sw was asked"), by_hand))?;
    if !git.holds(&git.tip(target)?, commit)? {
        return Err(failure(
            format!("{target} has been rewritten, and no longer holds the landing {}", commit.short()),
            by_hand,
        ));
    }
    let before = git.resolve(&format!("{commit}^"))?.context("the landing has no parent")?;
    let tip = Objects::open(&git)?.scratch_commit(&git.tree_of(&before)?, &[commit])?;
    let request = landing.request.clone();
    Ok(Request {
        tip,
        base: Some(commit.clone()),
        automatic: false,
        skip_gates: options.skip_gates,
        undoes: Some(landing.id),
        ..request
    })
}

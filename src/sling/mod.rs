//! Gives a task to an agent. All is checked before anything is stored, so a refusal leaves nothing behind.

mod again;
mod family;
mod name;
mod orders;
pub mod resident;
pub mod task;

use std::fmt::Display;

use anyhow::Result;
use serde::Serialize;

pub use self::family::members_without_agent;
pub use self::name::require_free_name;
use self::name::take_name;
pub use self::orders::prepare;
use self::task::require_no_cycle;
use crate::control;
use crate::model::agent::{Agent, Orders};
use crate::model::config::{Checkout, Complexity, Route};
use crate::model::failure::{describe, failure};
use crate::model::ids::{AgentName, Branch, Capability, LandingId, TaskId};
use crate::model::scope::Scope;
use crate::model::task::{NewTask, TaskState};
use crate::model::text::list;
use crate::project::{Project, roles};
use crate::store::{Store, Tx};

/// What the caller asks for. Whatever is left out comes from the parent, the config or the checkout.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    pub capability: Option<Capability>,
    pub name: Option<AgentName>,
    pub route: Route,
    pub complexity: Option<Complexity>,
    pub files: Scope,
    pub after: Vec<TaskId>,
    pub awaits: Vec<crate::model::elsewhere::Awaited>,
    pub parent: Option<TaskId>,
    pub into: Option<Branch>,
    pub checkout: Option<Checkout>,
    pub land: bool,
    pub tmux: bool,
    pub budget_usd: Option<f64>,
    pub resolves: Option<LandingId>,
    pub via: Option<crate::model::graph::Via>,
    /// The pull request to take over.
    pub adopt: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum Subject {
    New(NewTask),
    /// With text to add to its body.
    Existing(TaskId, Option<String>),
}

impl Subject {
    /// One word names a task that exists, and more make a new one.
    pub fn parse(store: &Store, text: &str, spec: Option<String>) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() || text.contains(char::is_whitespace) {
            return task::from_text(text, spec.as_deref()).map(Self::New);
        }
        let hint = "to make a new task, describe it in more than one word; `sw task list` shows the ones that exist";
        let existing = store.find_task(text).map_err(|error| failure(error.to_string(), hint))?;
        Ok(Self::Existing(existing.id, spec))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Slung {
    pub task: TaskId,
    pub agent: AgentName,
    pub capability: Capability,
    pub branch: Branch,
    pub target: Branch,
    /// What the caller should know.
    pub notes: Vec<String>,
}

/// Orders that have passed every check that needs git or the config.
#[derive(Clone, Debug)]
pub struct Prepared {
    wishes: Wishes,
    orders: Orders,
    max_children: u32,
    notes: Vec<String>,
}

/// Slings each subject, or none of them. `by` is the agent that asks, if it is no person.
pub fn sling(project: &mut Project, subjects: &[Subject], wishes: Wishes, by: Option<&Agent>) -> Result<Vec<Slung>> {
    let mut wishes = wishes;
    if let [Subject::Existing(task, more)] = subjects {
        crate::projects::after::require_no_cycle(project, *task, &wishes.awaits)?;
        if let Some(agent) = project.store.agent_if_slung(*task)? {
            return Ok(vec![again::take_up(project, &agent, &wishes, more.as_deref())?]);
        }
        let parent = project.store.task(*task)?.parent;
        if let Some((by, other)) = by.zip(parent).filter(|(by, parent)| by.task != *parent) {
            return Err(failure(format!("{task} belongs to {other}, not to {}", by.name), "sling a new task instead"));
        }
        wishes.parent = wishes.parent.or(parent);
    }
    if let Some(by) = by {
        require_permission(by, &wishes)?;
        wishes.parent = Some(by.task);
    }
    if let Some(name) = &wishes.name {
        require_free_name(project, name)?;
    }
    let mut prepared = prepare(project, wishes)?;
    if subjects.len() > 1 && prepared.orders.claimed_files().is_some() {
        prepared.notes.push("these tasks have the same files, so they will not run at the same time".to_owned());
    }
    project.create()?;
    project.store.write(|tx| subjects.iter().map(|subject| prepared.commit(project, tx, subject)).collect())
}

/// Starts the coordinator for work that has been stored. An error says so, or the work would be slung twice.
pub fn set_going(project: &Project, work: impl Display) -> Result<()> {
    control::ensure_running(project).map_err(|error| {
        failure(format!("{work} is stored, but {}", describe(&error)), "`sw coordinator start` starts it")
    })
}

fn capability_of(wishes: &Wishes) -> Capability {
    wishes.capability.clone().unwrap_or_else(|| Capability::new("builder"))
}

fn require_permission(by: &Agent, wishes: &Wishes) -> Result<()> {
    let (role, capability) = (roles::load(&by.orders.checkout, &by.orders.capability)?, capability_of(wishes));
    if !role.spawns.contains(&capability) {
        let hint = if role.spawns.is_empty() {
            "do the work yourself, or ask".to_owned()
        } else {
            format!("it may sling: {}", list(&role.spawns))
        };
        return Err(failure(format!("a {} may not sling a {capability}", role.capability), hint));
    }
    if wishes.into.is_some()
        || wishes.via.is_some()
        || wishes.parent.is_some_and(|parent| parent != by.task)
        || (wishes.land && !by.orders.access.lands())
    {
        return Err(failure(
            "only a person chooses where and when work lands",
            "leave out --into, --land, --pr and --parent",
        ));
    }
    Ok(())
}

impl Prepared {
    pub fn orders(&self) -> &Orders {
        &self.orders
    }

    /// Makes the checks that another sling could race with, and stores the agent.
    pub fn commit(&self, project: &Project, tx: &Tx, subject: &Subject) -> Result<Slung> {
        let Wishes { parent, after, .. } = &self.wishes;
        require_no_cycle(tx, *parent, after)?;
        family::admit_child(tx, *parent, self.max_children)?;
        let mut former_group = None;
        let task = match subject {
            Subject::New(new) => tx.add_task(&NewTask { parent: *parent, after: after.clone(), ..new.clone() })?,
            Subject::Existing(task, more) => {
                if let Some(agent) = tx.agent_if_slung(*task)? {
                    return Err(already_slung(&agent));
                }
                family::require_placeable(tx, *task, *parent, self.orders.access)?;
                former_group = tx.task(*task)?.parent;
                require_no_cycle(tx, Some(*task), after)?;
                tx.add_edges(*task, after)?;
                extend_body(tx, *task, more.as_deref())?;
                *task
            }
        };
        let name = take_name(project, tx, task, self.wishes.name.as_ref(), &self.orders.capability)?;
        let mut agent = Agent::new(task, name, tx.task(task)?.title, self.orders.clone());
        (agent.parent, agent.progress.attached) = (*parent, self.wishes.tmux);
        agent.orders.awaits.extend(tx.awaited_by(task)?);
        tx.save(&agent)?;
        if former_group != *parent {
            [former_group, *parent].into_iter().try_for_each(|group| tx.refresh_group(group))?;
        }
        Ok(slung(&agent, self.notes.clone()))
    }
}

fn slung(agent: &Agent, notes: Vec<String>) -> Slung {
    let Orders { capability, target, .. } = agent.orders.clone();
    Slung { task: agent.task, agent: agent.name.clone(), capability, branch: agent.branch(), target, notes }
}

fn extend_body(tx: &Tx, task: TaskId, more: Option<&str>) -> Result<()> {
    let Some(more) = more else { return Ok(()) };
    tx.set_task_body(task, format!("{}\n\n{more}", tx.task_body(task)?).trim_start())
}

fn already_slung(agent: &Agent) -> anyhow::Error {
    let Agent { task, name, state, .. } = agent;
    let hint = match state {
        TaskState::Done if agent.is_ready_to_land() => {
            format!("`sw merge {task}` lands it, and `sw nudge {name} TEXT` reopens it")
        }
        TaskState::Done => format!("`sw nudge {name} TEXT` reopens it"),
        _ => format!("`sw nudge {name} TEXT` writes to it, and `sw stop {name}` stops it"),
    };
    failure(format!("{task} already has the agent {name} ({state})"), hint)
}

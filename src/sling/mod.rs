//! Gives a task to an agent. All is checked before anything is stored, so a refusal leaves nothing behind.

mod family;
pub mod resident;
pub mod task;

use anyhow::Result;
use serde::Serialize;

use self::task::require_no_cycle;
use crate::control;
use crate::github::terms;
use crate::model::agent::{Agent, Cause, Orders, Progress};
use crate::model::config::{Checkout, Complexity, Config, Route};
use crate::model::failure::failure;
use crate::model::ids::{AgentName, Branch, Capability, LandingId, TaskId};
use crate::model::role::Access;
use crate::model::scope::Scope;
use crate::model::task::{NewTask, TaskState};
use crate::model::text::list;
use crate::project::target::{default_target, require_branch};
use crate::project::{Project, caller, config, roles};
use crate::runtime::{self, Runtime, credentials};
use crate::store::{Store, Tx};
use crate::sys::sandbox;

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
            return Ok(vec![again(project, &agent, &wishes, more.as_deref())?]);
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
    let prepared = prepare(project, wishes)?;
    project.create()?;
    project.store.write(|tx| subjects.iter().map(|subject| prepared.commit(project, tx, subject)).collect())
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

/// The agent of that name, and whether it gives the name up, having failed before it had a worktree.
fn holder_of(store: &Store, name: &AgentName) -> Result<Option<(Agent, bool)>> {
    Ok(store.agent_named(name)?.map(|agent| {
        let yields = agent.state == TaskState::Failed && agent.progress.base.is_none();
        (agent, yields)
    }))
}

fn name_taken(holder: &Agent) -> anyhow::Error {
    let hint = format!("choose another; `sw sling {}` takes up that task, if it has ended", holder.task);
    failure(format!("the name `{}` is taken by {} ({})", holder.name, holder.task, holder.state), hint)
}

pub fn require_free_name(project: &Project, name: &AgentName) -> Result<()> {
    if name.is_reserved() {
        return Err(failure(format!("the name `{name}` is reserved"), "choose another"));
    }
    if let Some((holder, false)) = holder_of(&project.store, name)? {
        return Err(name_taken(&holder));
    }
    if project.git().find_branch(&name.branch())?.is_some() {
        return Err(failure(
            format!("the name `{name}` is taken: the branch {} exists", name.branch()),
            "choose another",
        ));
    }
    Ok(())
}

/// Also makes sure that the runtime can start, so that a missing program is an error now.
fn choose_engine(config: &Config, orders: &mut Orders) -> Result<()> {
    orders.engine = runtime::choose(config, &orders.capability, orders.complexity, &orders.asked);
    orders.fallback = runtime::fallback(config, &orders.engine);
    orders.fallback.iter().try_for_each(|fallback| runtime::adapter_of(config, &fallback.runtime).map(drop))?;
    let runtime = Runtime::find(config, &orders.checkout, &orders.engine.runtime)?;
    // An agent's environment has no gateway tokens; its children get the coordinator's.
    if caller::name()?.is_human() {
        credentials::connect(config, &runtime, orders.engine.model.as_deref())?;
    }
    Ok(())
}

pub fn prepare(project: &Project, wishes: Wishes) -> Result<Prepared> {
    if control::running(project).is_none() {
        project.git().require_supported_version()?;
    }
    let parent = wishes.parent.map(|parent| project.store.agent_if_slung(parent)).transpose()?.flatten();
    let parent = parent.as_ref();
    let inherited = wishes.checkout.clone().or(parent.map(|parent| parent.orders.checkout.clone()));
    let checkout = inherited.map_or_else(|| project.checkout(), Ok)?;
    let config = config::load(&checkout)?;
    let role = roles::load(&checkout, &capability_of(&wishes))?;
    let collector = parent.filter(|parent| parent.orders.access.lands());
    let target = match (&wishes.into, collector, parent) {
        (Some(into), Some(lead), _) if *into != lead.branch() => {
            return Err(failure(format!("a child of {} lands on {}", lead.name, lead.branch()), "leave out --into"));
        }
        (_, Some(lead), _) if lead.progress.base.is_none() => {
            return Err(failure(
                format!("{} has not started, so it has no branch yet", lead.name),
                "add the task once it runs",
            ));
        }
        (_, Some(lead), _) => lead.branch(),
        (Some(into), ..) => into.clone(),
        (_, _, Some(parent)) => parent.orders.target.clone(),
        _ => default_target(project, &config, &checkout)?,
    };
    require_branch(project, &target)?;
    if project.git().find_branch(&Branch::new("sw"))?.is_some() {
        let message = "a branch is named `sw`, so git cannot make the agents' branches, which are sw/NAME";
        return Err(failure(message, "rename it with `git branch -m sw NEW-NAME`"));
    }

    let depth = parent.map_or(0, |parent| parent.orders.depth + u32::from(!parent.name.is_reserved()));
    if depth + u32::from(role.access == Access::Lead) > config.max_depth {
        let message =
            format!("a {} here would go past the depth limit (max_depth is {})", role.capability, config.max_depth);
        return Err(failure(message, "sling the workers directly"));
    }
    let mut orders = Orders {
        engine: runtime::choose(&config, &role.capability, wishes.complexity, &wishes.route),
        capability: role.capability,
        access: role.access,
        complexity: wishes.complexity,
        asked: wishes.route.clone(),
        fallback: None,
        files: wishes.files.clone(),
        target,
        checkout,
        land: wishes.land || collector.is_some() || parent.is_some_and(|parent| parent.orders.land),
        depth,
        budget_usd: wishes.budget_usd,
        resolves: wishes.resolves,
        pull: None,
        awaits: wishes.awaits.clone(),
    };
    if collector.is_none() && orders.resolves.is_none() && orders.access != Access::Resident {
        orders.pull = terms::terms(project, &config, wishes.via, orders.land)?;
        orders.pull.iter_mut().for_each(|terms| terms.adopt = wishes.adopt);
    }
    choose_engine(&config, &mut orders)?;

    let mut notes = Vec::new();
    if config.gates.is_empty() && orders.access.lands() && parent.is_none() {
        let found = if orders.checkout.configured {
            "the config sets no gates"
        } else {
            "no .sw/config.yaml was found (`sw init` writes one)"
        };
        notes.push(format!("{found}, so no test will check this work"));
    }
    if config.sandbox.enabled && !sandbox::support().is_available() {
        notes.push(sandbox::support().to_string());
    }
    Ok(Prepared { wishes, orders, max_children: config.max_children, notes })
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
        let name = self.take_name(project, tx, task)?;
        let progress = Progress { next: Some(Cause::Start), attached: self.wishes.tmux, ..Progress::default() };
        let (title, orders) = (tx.task(task)?.title, self.orders.clone());
        let agent = Agent {
            task,
            name,
            title,
            parent: *parent,
            state: TaskState::Pending,
            reason: None,
            settled: true,
            slot: None,
            orders,
            progress,
            node: None,
        };
        tx.save(&agent)?;
        if former_group != *parent {
            [former_group, *parent].into_iter().try_for_each(|group| tx.refresh_group(group))?;
        }
        let mut notes = self.notes.clone();
        if agent.orders.access.writes() && !agent.orders.files.patterns().is_empty() {
            let is_rival = |other: &&Agent| {
                other.task != task && other.orders.access.writes() && other.orders.files.overlaps(&agent.orders.files)
            };
            let live = tx.live_agents()?;
            let rivals: Vec<_> =
                live.iter().filter(|other| other.state.is_open()).filter(is_rival).map(|other| &other.name).collect();
            notes.extend((!rivals.is_empty()).then(|| {
                format!("its files overlap those of {}, so they will not run at the same time", list(&rivals))
            }));
        }
        Ok(slung(&agent, notes))
    }

    fn take_name(&self, project: &Project, tx: &Tx, task: TaskId) -> Result<AgentName> {
        let Some(name) = &self.wishes.name else {
            // A branch can outlive the store that knew of it.
            let stem = format!("{}-{}", self.orders.capability, task.0);
            for name in std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}-{n}"))).map(AgentName::new) {
                if tx.agent_named(&name)?.is_none() && project.git().find_branch(&name.branch())?.is_none() {
                    return Ok(name);
                }
            }
            unreachable!("the candidates never end");
        };
        match holder_of(tx, name)? {
            Some((holder, false)) => return Err(name_taken(&holder)),
            Some((mut holder, true)) => {
                holder.name = AgentName::new(format!("{name}-was-{}", holder.task.0));
                holder.halt(TaskState::Dropped, format!("it never started, and {task} has taken its place"));
                tx.save(&holder)?;
            }
            None => {}
        }
        Ok(name.clone())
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

/// Takes up a task that has ended or is held, with its work and its conversation.
fn again(project: &Project, agent: &Agent, wishes: &Wishes, more: Option<&str>) -> Result<Slung> {
    caller::require_authority(&project.store, agent)?;
    if let Some(node) = agent.node.as_ref().filter(|_| more.is_some() || !wishes.after.is_empty()) {
        let message = format!("{} is a node, whose prompt and edges come from its graph", agent.task);
        return Err(failure(
            message,
            format!("`sw rewind {} --note TEXT` starts it again with a note", node.reference()),
        ));
    }
    let changes_identity = wishes.name.as_ref().is_some_and(|name| *name != agent.name)
        || wishes.capability.as_ref().is_some_and(|capability| *capability != agent.orders.capability);
    let mut orders = agent.orders.clone();
    orders.asked.model = wishes.route.model.clone().or(orders.asked.model.filter(|_| wishes.route.runtime.is_none()));
    orders.asked.runtime = wishes.route.runtime.clone().or(orders.asked.runtime);
    orders.awaits.extend(wishes.awaits.iter().cloned());
    orders.complexity = wishes.complexity.or(orders.complexity);
    orders.budget_usd = wishes.budget_usd.or(orders.budget_usd);
    if !wishes.files.patterns().is_empty() {
        orders.files = wishes.files.clone();
    }
    if caller::name()?.is_human() {
        orders.land |= wishes.land;
        orders.pull.iter_mut().for_each(|terms| terms.auto |= wishes.land);
        orders.target = wishes.into.clone().unwrap_or(orders.target);
    }
    if !config::path_in(&orders.checkout.path).exists() {
        orders.checkout = project.checkout()?;
    }
    if agent.node.as_ref().is_none_or(|node| node.landing.is_some()) {
        require_branch(project, &orders.target)?;
    }
    let config = config::load(&orders.checkout)?;
    if agent.has_model() {
        choose_engine(&config, &mut orders)?;
    }
    project.store.write(|tx| {
        let mut agent = tx.agent(agent.task)?;
        let is_held = agent.state == TaskState::NeedsYou && !agent.progress.listening;
        if !(is_held || agent.state.is_abandoned() || agent.state == TaskState::Landed) {
            return Err(already_slung(&agent));
        }
        if changes_identity {
            let message =
                format!("{} keeps its name and capability ({}, {})", agent.task, agent.name, orders.capability);
            return Err(failure(message, "leave out --name and --capability"));
        }
        if !agent.is_unfinished() {
            family::admit_child(tx, agent.parent, config.max_children)?;
        }
        require_no_cycle(tx, Some(agent.task), &wishes.after)?;
        tx.add_edges(agent.task, &wishes.after)?;
        extend_body(tx, agent.task, more)?;
        let why =
            format!("the task was {}: {}", agent.state, agent.reason.as_deref().unwrap_or("it is taken up again"));
        let why = family::stopped_children(tx, agent.task)?.unwrap_or_default() + &why;
        // A longer body has to be read again.
        let cause = more.map(|_| Cause::Start).or(agent.progress.next.clone()).unwrap_or(Cause::Resume { why });
        agent.orders = orders;
        agent.progress.attached = wishes.tmux;
        agent.reopen(cause);
        tx.save(&agent)?;
        Ok(slung(&agent, Vec::new()))
    })
}

//! Gives each node its orders, and refuses a graph that cannot be run as it is written.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use crate::model::agent::{Engine, Orders};
use crate::model::config::{Config, Route};
use crate::model::failure::failure;
use crate::model::graph::{self, Handoff, Node, NodeId, Step, with_items};
use crate::model::ids::{Capability, RuntimeName};
use crate::model::role::Access;
use crate::model::run::{Kind, Terms};
use crate::project::roles;
use crate::runtime::{self, Grants, Runtime, credentials};

/// The runtime that a node with no model is booked under.
pub const NO_AGENT: &str = "command";

pub fn kind_of(node: &Node) -> Kind {
    match &node.step {
        Step::Agent(agent) if agent.capability.is_some() => Kind::Worker,
        Step::Agent(_) => Kind::Plain,
        Step::Command { .. } => Kind::Command,
        Step::Gate { .. } => Kind::Gate,
        Step::Land { .. } => Kind::Land,
    }
}

pub struct NodeOrders<'a> {
    config: &'a Config,
    terms: &'a Terms,
    access: HashMap<Capability, Access>,
}

impl<'a> NodeOrders<'a> {
    pub fn new(config: &'a Config, terms: &'a Terms) -> Self {
        Self { config, terms, access: HashMap::new() }
    }

    pub fn orders(&mut self, node: &Node) -> Result<Orders> {
        let kind = kind_of(node);
        let access = if kind == Kind::Land { Access::Write } else { Access::ReadOnly };
        let engine = Engine { runtime: RuntimeName::new(NO_AGENT), model: None };
        let Terms { target, checkout, .. } = self.terms;
        let mut orders =
            Orders::new(Capability::new(kind.to_string()), access, engine, target.clone(), checkout.clone());
        let Some(agent) = node.agent() else { return Ok(orders) };
        if let Some(name) = &agent.capability {
            orders.capability = Capability::new(name);
            orders.access = self.access_of(&orders.capability)?;
        } else if agent.writes {
            orders.access = Access::Write;
        }
        orders.complexity = agent.complexity;
        let of_run = if agent.runtime.is_some() { Route::default() } else { self.terms.route.clone() };
        orders.asked = Route {
            runtime: agent.runtime.as_ref().map(RuntimeName::new).or(of_run.runtime),
            model: agent.model.clone().or(of_run.model),
        };
        orders.engine = runtime::choose(self.config, &orders.capability, orders.complexity, &orders.asked);
        orders.fallback = runtime::fallback(self.config, &orders.engine).filter(|other| {
            agent.handoff == Handoff::Artifact && self.unhonoured(agent, &other.runtime).is_ok_and(|key| key.is_none())
        });
        // The node's own cap must not be cut short by the default for a task.
        orders.budget_usd = agent
            .budget_usd
            .filter(|cap| *cap >= self.config.budget.task_usd.0)
            .map(|cap| cap * f64::from(node.retry.max + 2));
        Ok(orders)
    }

    fn access_of(&mut self, capability: &Capability) -> Result<Access> {
        if !self.access.contains_key(capability) {
            self.access.insert(capability.clone(), roles::load(&self.terms.checkout, capability)?.access);
        }
        Ok(self.access[capability])
    }

    /// The key of the node that the runtime would have to ignore.
    fn unhonoured(&self, agent: &graph::Agent, runtime: &RuntimeName) -> Result<Option<&'static str>> {
        let adapter = runtime::adapter_of(self.config, runtime)?;
        let lacks_sessions = agent.handoff == Handoff::Session && !adapter.shares_sessions();
        Ok(adapter.honour(&Grants::of(agent)).err().or(lacks_sessions.then_some("handoff: session")))
    }

    /// Looks at every agent, those that an expansion may add included, and returns what the user should know.
    pub fn vet(&mut self, nodes: &[Node]) -> Result<Vec<String>> {
        let mut engines: HashMap<&NodeId, Engine> = HashMap::new();
        let agents: Vec<_> = with_items(nodes).filter_map(|node| Some((node, node.agent()?))).collect();
        for (node, _) in &agents {
            engines.insert(&node.id, self.orders(node)?.engine);
        }
        let (mut faults, mut notes, mut started) = (Vec::new(), BTreeSet::new(), HashSet::new());
        for (node, agent) in agents {
            let Engine { runtime, model } = &engines[&node.id];
            if started.insert((runtime, model)) {
                let found = Runtime::find(self.config, &self.terms.checkout, runtime)?;
                credentials::connect(self.config, &found, model.as_deref())?;
            }
            let parent = node.depends_on.first().and_then(|parent| engines.get(parent));
            if let Some(key) = self.unhonoured(agent, runtime)? {
                faults.push(format!("\n  node {}: the runtime `{runtime}` cannot honour `{key}`", node.id));
            } else if agent.handoff == Handoff::Session && parent.is_some_and(|parent| parent.runtime != *runtime) {
                faults.push(format!("\n  node {}: `handoff: session` needs the runtime of its parent", node.id));
            }
            if agent.budget_usd.is_some() && !runtime::adapter_of(self.config, runtime)?.stops_at_budget() {
                notes.insert(format!(
                    "`{runtime}` takes no spending cap, so `budget_usd` is compared afterwards with any cost that it reports"
                ));
            }
        }
        if faults.is_empty() {
            return Ok(notes.into_iter().collect());
        }
        Err(failure(
            format!("the graph cannot run as it is written:{}", faults.concat()),
            "remove the key, or give the node another `runtime`",
        ))
    }
}

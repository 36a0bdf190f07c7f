//! Starts a run. All is checked before anything is stored, so a refusal leaves nothing behind.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::nodes::{self, NodeSource};
use super::orders::NodeOrders;
use crate::github::terms;
use crate::graph::interpolate::{missing_inputs, used_inputs};
use crate::model::agent::Agent;
use crate::model::config::{Checkout, Config, Route};
use crate::model::failure::failure;
use crate::model::graph::{Graph, Node, OnFail, Place, Via, with_items};
use crate::model::ids::{AgentName, Branch, CommitId, TaskId};
use crate::model::run::{RunId, Terms};
use crate::model::text::list;
use crate::model::ticket::IssueId;
use crate::project::{Project, caller, config, target};
use crate::sys::git::Git;

/// What the caller asks for, over what the graph says.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the run is called if the graph has no name.
    pub label: String,
    pub inputs: BTreeMap<String, String>,
    /// Where the nodes that have no lane work. The default is the top of the checkout.
    pub dir: Option<PathBuf>,
    /// What the lanes that do not land start from, if not `HEAD`.
    pub head: Option<CommitId>,
    pub via: Option<Via>,
    pub verify: Option<String>,
    pub concurrency: Option<u32>,
    pub continue_on_fail: bool,
    pub budget_usd: Option<f64>,
    pub route: Route,
    pub into: Option<Branch>,
    /// The landings that do not say go ahead without a person.
    pub lands_unasked: bool,
    /// It is closed when all of the run has landed.
    pub issue: Option<IssueId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Started {
    pub run: RunId,
    /// The first node's.
    pub task: Option<TaskId>,
    pub agent: Option<AgentName>,
    /// What the caller should know.
    pub notes: Vec<String>,
}

/// Only a person may start one, since a graph can run any command. The caller starts the coordinator.
pub fn start(project: &mut Project, graph: Graph, options: Options) -> Result<Started> {
    caller::require_person("run")?;
    let checkout = project.checkout()?;
    store(project, graph, options, checkout, Purpose::Work)
}

pub(super) enum Purpose<'a> {
    Work,
    /// The planner reports to the agent that asked, if one did.
    Planning(Option<&'a Agent>),
}

pub(super) fn store(
    project: &mut Project,
    mut graph: Graph,
    options: Options,
    checkout: Checkout,
    purpose: Purpose,
) -> Result<Started> {
    let config = config::load(&checkout)?;
    require_inputs(&graph, &options.inputs)?;
    let adopts = |node: &&Node| node.landing().is_some_and(|landing| landing.adopt.is_some());
    if let Some(node) = with_items(&graph.nodes).find(adopts).filter(|_| options.via == Some(Via::Queue)) {
        return Err(failure(
            format!("the queue cannot take over a pull request, as {} asks", node.id),
            "leave out --land",
        ));
    }
    let landings = with_items(&graph.nodes).filter_map(Node::landing);
    let pulls = terms::policy(project, &config, options.via, options.lands_unasked, landings)?;
    if options.verify.as_ref().is_some_and(|command| command.trim().is_empty()) {
        return Err(failure("the command for --verify is empty", "give one, or leave the option out"));
    }
    let lands = with_items(&graph.nodes).any(|node| node.landing().is_some());
    let target = match options.into.map_or_else(|| target::default_target(project, &config, &checkout), Ok) {
        // No branch has this name, and a run that lands nothing needs none.
        Err(_) if !lands => Branch::new("HEAD"),
        target => target?,
    };
    if lands {
        target::require_branch(project, &target)?;
    }
    let adopted = with_items(&graph.nodes).filter_map(|node| node.landing()?.adopt);
    terms::require_adoptable(project, &config, &target, adopted)?;
    let head = if options.head.is_some() { options.head } else { Git::at(project.here()).resolve("HEAD")? };
    if head.is_none() && with_items(&graph.nodes).any(|node| matches!(node.place, Place::Lane(_))) {
        target::require_a_commit(project)?;
    }

    let mut notes = advice(&graph, &options.inputs, &config, lands);
    graph.concurrency = options.concurrency.filter(|limit| *limit > 0).unwrap_or(graph.concurrency);
    graph.budget_usd = options.budget_usd.or(graph.budget_usd);
    if options.continue_on_fail {
        graph.on_fail = OnFail::Continue;
    }
    if (graph.concurrency as usize).min(graph.nodes.len()) > config.max_workers.get() as usize {
        notes.push(format!("at most {} nodes run at once, since that is `max_workers`", config.max_workers));
    }
    let nodes = std::mem::take(&mut graph.nodes);
    let terms = Terms {
        name: graph.name.clone().unwrap_or(options.label),
        inputs: graph.defaults.clone().into_iter().chain(options.inputs).collect(),
        graph,
        dir: options.dir.unwrap_or_else(|| project.here().to_owned()),
        head,
        target,
        checkout,
        route: options.route,
        verify: options.verify,
        lands_unasked: options.lands_unasked,
        pulls,
        is_planning: matches!(purpose, Purpose::Planning(_)),
    };
    let mut node_orders = NodeOrders::new(&config, &terms);
    notes.extend(node_orders.vet(&nodes)?);
    let taken = nodes::taken_names(&project.git())?;
    project.create()?;
    project.store.write(|tx| {
        let run = tx.add_run(terms.clone())?;
        nodes::store(
            tx,
            &run,
            &nodes,
            &HashMap::new(),
            NodeSource { orders: &mut |node| node_orders.orders(node), taken },
        )?;
        let first = nodes.first().map(|node| tx.node(run.id, &node.id)).transpose()?.flatten();
        if let (Purpose::Planning(Some(asker)), Some(planner)) = (purpose, &first) {
            tx.update(planner.task, |planner| planner.parent = Some(asker.task))?;
        }
        let (task, agent) = first.map(|node| (node.task, node.name)).unzip();
        if let Some(issue) = &options.issue {
            tx.add_ticket(task.context("the graph has no node to take the issue")?, issue)?;
        }
        Ok(Started { run: run.id, task, agent, notes })
    })
}

fn require_inputs(graph: &Graph, bound: &BTreeMap<String, String>) -> Result<()> {
    match missing_inputs(graph, bound).as_slice() {
        [] => Ok(()),
        missing => Err(failure(
            format!("the graph needs a value for the input {}", list(missing)),
            format!("give it with `--input {}=VALUE`", missing[0]),
        )),
    }
}

fn advice(graph: &Graph, inputs: &BTreeMap<String, String>, config: &Config, lands: bool) -> Vec<String> {
    let used = used_inputs(graph);
    let unused = inputs.keys().filter(|name| !used.contains(name) && !graph.inputs.contains(name));
    let mut notes: Vec<String> = unused.map(|name| format!("the graph has no input `{name}`")).collect();
    if graph.nodes.is_empty() {
        notes.push("the graph has no nodes, so nothing will run".to_owned());
    }
    if lands && config.gates.is_empty() {
        notes.push("the config sets no gates, so the merge queue will run no test on this work".to_owned());
    }
    notes
}

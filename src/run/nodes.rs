//! Stores nodes as tasks: all of a graph when its run starts, and more when a node expands.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::orders::kind_of;
use super::rounds::member_of;
use crate::graph::edges::Edges;
use crate::graph::expand::{self, BadList};
use crate::model::agent::{Agent, Orders};
use crate::model::graph::{self, Graph, Node, NodeId, NodeType, OnFail, Place, Step, Via};
use crate::model::ids::{AgentName, TaskId};
use crate::model::run::{Course, Landing, Lane, Member, Repeat, Run, Spec};
use crate::model::task::{NewTask, TaskState};
use crate::model::text::one_line;
use crate::model::turn::Interrupt;
use crate::store::{Store, Tx};
use crate::sys::git::Git;

/// What storing a node needs from outside the store.
pub struct NodeSource<'a> {
    pub orders: &'a mut dyn FnMut(&Node) -> Result<Orders>,
    /// The names that have a branch under `sw/`, which can outlive the store that knew of it.
    pub taken: HashSet<String>,
}

pub fn taken_names(git: &Git) -> Result<HashSet<String>> {
    Ok(git.agent_branches()?.iter().map(|name| name.to_lowercase()).collect())
}

/// The run's graph as it is now.
pub fn graph_of(store: &Store, run: &Run) -> Result<Graph> {
    Ok(Graph { nodes: store.specs(run.id)?.into_iter().map(|spec| spec.node).collect(), ..run.terms.graph.clone() })
}

/// Adds the items that end the node's output, in place of any from an earlier round.
pub fn expand(tx: &Tx, run: &Run, node: &Agent, output: &str, source: NodeSource) -> Result<Result<(), BadList>> {
    let (id, before) = (&member_of(node)?.id, graph_of(tx, run)?);
    let expanded = match expand::expand(&before, id, output) {
        Ok(expanded) => expanded,
        Err(bad) => return Ok(Err(bad)),
    };
    let mut kept = HashMap::new();
    for (agent, old) in tx.nodes(run.id)?.into_iter().zip(before.nodes) {
        if old.added_by.as_ref() != Some(id) {
            kept.insert(old.id.clone(), (agent, old));
            continue;
        }
        if agent.state != TaskState::Landed {
            tx.interrupt(agent.task, Interrupt::Drop { why: format!("{id} has listed its items anew") })?;
        }
        tx.retire_node(agent.task)?;
    }
    store(tx, run, &expanded.graph.nodes, &kept, source)?;
    tx.update(node.task, |node| node.node.iter_mut().for_each(|member| member.course.exits = expanded.exits.clone()))?;
    Ok(Ok(()))
}

/// Stores those of the nodes that are not in `known`, and brings the edges of the rest up to date.
pub fn store(
    tx: &Tx,
    run: &Run,
    nodes: &[Node],
    known: &HashMap<NodeId, (Agent, Node)>,
    source: NodeSource,
) -> Result<()> {
    let mut posts = Vec::new();
    for node in nodes {
        posts.push(match known.get(&node.id) {
            Some((agent, _)) => (agent.task, agent.name.clone()),
            None => {
                let task = tx.add_task(&NewTask { title: title_of(run, node), ..NewTask::default() })?;
                (task, free_name(tx, &node.id, task, &source.taken)?)
            }
        });
    }
    let edges = Edges::new(nodes);
    let (lanes, is_last) = (lanes(nodes, &edges, &posts, known), last_working_nodes(nodes, &edges));
    let spec = |at: usize| Spec { node: nodes[at].clone(), is_verified: is_last[at] || nodes[at].landing().is_some() };
    for (at, node) in nodes.iter().enumerate().filter(|(_, node)| !known.contains_key(&node.id)) {
        let lane = if let Place::Lane(lane) = &node.place { lanes.get(lane).cloned() } else { None };
        let (task, name) = posts[at].clone();
        let slot = lane.as_ref().map(|lane| tx.lane_slot(&lane.branch)).transpose()?.flatten();
        let member = member(run, node, lane);
        let land = member.landing == Some(Landing::Queue { auto: Some(true) });
        let pull = pull_terms(run, nodes, node, &member);
        tx.add_node(task, &member, &spec(at))?;
        let orders = Orders { land, pull, ..(source.orders)(node)? };
        tx.save(&Agent { slot, node: Some(Box::new(member)), ..Agent::new(task, name, title_of(run, node), orders) })?;
    }
    for (at, node) in nodes.iter().enumerate() {
        match known.get(&node.id) {
            // An item of a new round can have the id of an old one.
            Some((_, old)) if old == node && node.depends_on.iter().all(|parent| known.contains_key(parent)) => {
                continue;
            }
            Some(_) => tx.set_spec(posts[at].0, &spec(at))?,
            None => {}
        }
        tx.set_parents(posts[at].0, &edges.parents[at].iter().map(|parent| posts[*parent].0).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Whichever node of a lane comes first makes its worktree, so each must know that the lane starts from the remote.
fn pull_terms(run: &Run, nodes: &[Node], node: &Node, member: &Member) -> Option<crate::model::pull::Terms> {
    let policy = run.terms.pulls.filter(|_| member.lane.as_ref().is_some_and(|lane| lane.starts_from_target))?;
    let of_lane = || nodes.iter().filter(|other| other.place == node.place).find_map(Node::landing);
    node.landing().or_else(of_lane).map_or(Some(policy.terms), |landing| policy.terms_for(landing))
}

fn member(run: &Run, node: &Node, lane: Option<Lane>) -> Member {
    // In the queue, a person's approval stands in for those that a pull request would have needed.
    let auto = |landing: &graph::Landing| match landing {
        graph::Landing { reviews: 1.., .. } | graph::Landing { via: Some(Via::Pr), auto: None, .. } => Some(false),
        _ => landing.auto.or(run.terms.lands_unasked.then_some(true)),
    };
    Member {
        run: run.id,
        id: node.id.clone(),
        kind: kind_of(node),
        lane,
        landing: node.landing().map(|landing| {
            let by_pull = run.terms.pulls.and_then(|policy| policy.terms_for(landing));
            by_pull.map_or(Landing::Queue { auto: auto(landing) }, Landing::Pr)
        }),
        author: if let Step::Gate { author, .. } | Step::Land { author, .. } = &node.step {
            author.clone()
        } else {
            None
        },
        retry: node.retry.clone(),
        repeat: node.feedback.as_ref().map(|feedback| Repeat { rerun: feedback.rerun.clone(), max: feedback.max }),
        optional: node.optional,
        halts: run.terms.graph.on_fail == OnFail::Halt,
        round: 1,
        repeats: 0,
        feedback: None,
        course: Course::default(),
    }
}

/// The title is also the subject of the node's commits, so it says what the work is where that is known.
fn title_of(run: &Run, node: &Node) -> String {
    let of_patch = node.agent().and_then(|agent| agent.patch.as_ref()).map(|patch| patch.title.as_str());
    let of_run =
        run.terms.inputs.get("task").filter(|_| node.added_by.is_none()).and_then(|task| task.trim().lines().next());
    one_line(of_patch.or(of_run).unwrap_or(node.id.as_str()), 100)
}

/// The end of the node's id, and the number of its task.
fn free_name(store: &Store, id: &NodeId, task: TaskId, taken: &HashSet<String>) -> Result<AgentName> {
    const KEPT: usize = 40;
    let safe: String = id.as_str().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let mut name = format!("{}-{}", safe[safe.len().saturating_sub(KEPT)..].trim_matches('-'), task.0);
    loop {
        let free = name.parse::<AgentName>().ok().filter(|_| !taken.contains(&name.to_lowercase()));
        match free {
            Some(free) if store.agent_named(&free)?.is_none() => return Ok(free),
            _ => name.insert_str(0, "n-"),
        }
        anyhow::ensure!(name.len() < 2 * KEPT, "no name is free for the node {id}");
    }
}

/// A lane's branch is named after its first writer.
fn lanes<'a>(
    nodes: &'a [Node],
    edges: &Edges,
    posts: &[(TaskId, AgentName)],
    known: &HashMap<NodeId, (Agent, Node)>,
) -> HashMap<&'a graph::Lane, Lane> {
    let mut lands_or_follows = vec![false; nodes.len()];
    for &at in &edges.order {
        lands_or_follows[at] =
            nodes[at].landing().is_some() || edges.parents[at].iter().any(|parent| lands_or_follows[*parent]);
    }
    let mut members: HashMap<&graph::Lane, Vec<usize>> = HashMap::new();
    for (at, node) in nodes.iter().enumerate() {
        if let Place::Lane(lane) = &node.place {
            members.entry(lane).or_default().push(at);
        }
    }
    let lane_of = |members: Vec<usize>| {
        let existing = members.iter().find_map(|at| known.get(&nodes[*at].id)?.0.lane().cloned());
        let writer = members.iter().find(|at| nodes[**at].agent().is_some_and(|agent| agent.writes));
        existing.unwrap_or_else(|| Lane {
            branch: posts[*writer.unwrap_or(&members[0])].1.branch(),
            starts_from_target: members.iter().any(|at| lands_or_follows[*at]),
        })
    };
    members.into_iter().map(|(lane, members)| (lane, lane_of(members))).collect()
}

/// Whether nothing but gates comes after each node. A gate cannot run a check, so the node before it does.
fn last_working_nodes(nodes: &[Node], edges: &Edges) -> Vec<bool> {
    let mut is_last = vec![true; nodes.len()];
    for &at in edges.order.iter().rev() {
        is_last[at] =
            edges.children[at].iter().all(|child| is_last[*child] && nodes[*child].node_type() == NodeType::Gate);
    }
    is_last
}

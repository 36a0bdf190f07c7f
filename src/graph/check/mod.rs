//! The rules that span nodes. Checking also works out what follows from the edges: loop bodies and authors.

mod authors;
mod loops;
mod placeholders;

use super::edges::Edges;
use super::words::{did_you_mean, listed, quoted};
use crate::model::graph::{Graph, Handoff, Node, NodeId, Step};

/// Looking for a near name reads every id, so suggestions stop once this many have been read.
const MAX_IDS_COMPARED: usize = 20_000;

pub struct Finding {
    /// The position of the node in the graph's list.
    pub node: usize,
    /// The key at fault, as a dotted path.
    pub key: &'static str,
    /// The entry at fault, when the key holds a list.
    pub entry: Option<NodeId>,
    pub message: String,
}

#[derive(Default)]
pub struct Findings {
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
}

pub fn check(graph: &mut Graph) -> Findings {
    let mut checker = Checker { nodes: &graph.nodes, edges: Edges::new(&graph.nodes), found: Findings::default() };
    checker.ids_and_edges();
    checker.sessions();
    let loops = checker.loops();
    checker.placeholders(graph, &loops);
    let authors = checker.authors();
    let found = checker.found;

    for (declarer, body) in loops.bodies {
        let body = body.iter().map(|&at| graph.nodes[at].id.clone()).collect();
        if let Some(feedback) = &mut graph.nodes[declarer].feedback {
            feedback.body = body;
        }
    }
    for (at, found_author) in authors {
        let (id, place) = (graph.nodes[found_author].id.clone(), graph.nodes[found_author].place.clone());
        let node = &mut graph.nodes[at];
        match &mut node.step {
            Step::Gate { author, .. } => *author = Some(id),
            Step::Land { author, .. } => (*author, node.place) = (Some(id), place),
            Step::Agent(_) | Step::Command { .. } => {}
        }
    }
    found
}

struct Checker<'a> {
    nodes: &'a [Node],
    edges: Edges<'a>,
    found: Findings,
}

impl Checker<'_> {
    fn error(&mut self, node: usize, key: &'static str, message: String) {
        self.found.errors.push(Finding { node, key, entry: None, message });
    }

    fn warn(&mut self, node: usize, key: &'static str, message: String) {
        self.found.warnings.push(Finding { node, key, entry: None, message });
    }

    fn name(&self, at: usize) -> String {
        quoted(self.nodes[at].id.as_str())
    }

    /// The position of the node that `key` of the node `at` names, or an error.
    fn find(&mut self, at: usize, key: &'static str, id: &NodeId) -> Option<usize> {
        let position = self.edges.position(id);
        if position.is_none() {
            let compared = (self.found.errors.len() + 1) * self.nodes.len();
            let searched = if compared <= MAX_IDS_COMPARED { self.nodes } else { &[] };
            let others = searched.iter().filter(|node| node.id != self.nodes[at].id);
            let hint = did_you_mean(id.as_str(), others.map(|node| node.id.as_str()));
            let message = format!("`{key}` names the unknown node {}{hint}", quoted(id.as_str()));
            self.found.errors.push(Finding { node: at, key, entry: Some(id.clone()), message });
        }
        position
    }

    /// Below a cycle or an unknown parent, a rule about ancestors would only echo that error.
    fn has_sound_ancestry(&self, at: usize) -> bool {
        self.edges.rank[at].is_some()
    }

    fn ids_and_edges(&mut self) {
        for (at, node) in self.nodes.iter().enumerate() {
            if self.edges.position(&node.id) != Some(at) {
                self.error(at, "id", format!("duplicate id {}: an earlier node has it", self.name(at)));
            }
            if self.edges.parents[at].len() < node.depends_on.len() {
                for parent in &node.depends_on {
                    self.find(at, "depends_on", parent);
                }
            }
        }
        for cycle in self.edges.cycles() {
            let members = listed(cycle.iter().map(|&at| &self.nodes[at].id), 50);
            let fault = if cycle.len() == 1 { "depends on itself" } else { "wait for one another" };
            self.error(cycle[0], "depends_on", format!("dependency cycle: {members} {fault}"));
        }
    }

    fn sessions(&mut self) {
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| resumes_session(node)) {
            let fault = match (node.depends_on.len(), self.edges.parents[at].first()) {
                (1, Some(&parent)) if self.nodes[parent].agent().is_none() => {
                    format!(
                        "an agent to resume, and {} is a {} node",
                        self.name(parent),
                        self.nodes[parent].node_type()
                    )
                }
                (1, Some(&parent)) if self.nodes[parent].expand.is_some() && node.added_by.is_none() => {
                    format!("exactly one parent, and {} expands into more", self.name(parent))
                }
                (1, _) => continue,
                (count, _) => format!("exactly one parent, and this node has {count}"),
            };
            self.error(at, "handoff", format!("`handoff: session` needs {fault}"));
        }
    }
}

fn resumes_session(node: &Node) -> bool {
    node.agent().is_some_and(|agent| agent.handoff == Handoff::Session)
}

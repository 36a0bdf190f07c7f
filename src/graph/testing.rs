//! What the tests of this module share.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Capability;
use super::interpolate;
use super::load::{Loaded, Problem, Search, load, load_text};
use crate::model::graph::{Agent, Graph, Node, NodeId, Step};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn search() -> Search {
    let role = |name: &str, spawns, writes, tools: &[&str]| Capability {
        name: name.to_owned(),
        spawns,
        writes,
        tools: tools.iter().map(|tool| (*tool).to_owned()).collect(),
    };
    let mut capabilities = vec![
        role("scout", false, false, &["Read"]),
        role("reviewer", false, false, &["Read"]),
        role("builder", false, true, &["Read", "Edit"]),
        role("lead", true, true, &["Read", "Edit"]),
    ];
    let lenses = crate::panel::Lens::ALL.iter().map(|lens| role(&format!("lens-{lens}"), false, false, &["Read"]));
    capabilities
        .extend(lenses.chain([role("explorer", false, false, &["Read"]), role("chair", true, false, &["Read"])]));
    Search { folders: Vec::new(), capabilities }
}

#[track_caller]
pub fn loaded(text: &str) -> Loaded {
    load_text("graph.yaml", text, &search()).unwrap()
}

#[track_caller]
pub fn graph(text: &str) -> Graph {
    loaded(text).graph
}

#[track_caller]
pub fn errors(text: &str) -> Vec<Problem> {
    load_text("graph.yaml", text, &search()).map(|loaded| loaded.warnings).unwrap_err()
}

#[track_caller]
pub fn assert_error(text: &str, line: u32, expected: &str) {
    let found = errors(text);
    let is_expected = |problem: &Problem| problem.line == Some(line) && problem.message.contains(expected);
    assert!(found.iter().any(is_expected), "no {expected:?} on line {line} of\n{text}\nin {found:#?}");
}

/// Loads `text` from a file that has `fragments` beside it, each given as its name and the keys after its header.
pub fn load_with(text: &str, fragments: &[(&str, &str)]) -> Result<Loaded, Vec<Problem>> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("fragments")).unwrap();
    for (name, keys) in fragments {
        let file = folder.path().join(format!("fragments/{name}.yaml"));
        fs::write(file, format!("fragment: {name}\ndescription: A test.\n{keys}")).unwrap();
    }
    fs::write(folder.path().join("graph.yaml"), text).unwrap();
    load(&folder.path().join("graph.yaml"), &search())
}

#[track_caller]
pub fn node<'a>(graph: &'a Graph, id: &str) -> &'a Node {
    graph.nodes.iter().find(|node| node.id.as_str() == id).expect("the node exists")
}

/// Each node as `id` or `id<parent,parent`.
pub fn shape(graph: &Graph) -> Vec<String> {
    let line = |node: &Node| {
        let parents: Vec<_> = node.depends_on.iter().map(NodeId::as_str).collect();
        format!("{}<{}", node.id, parents.join(",")).trim_end_matches('<').to_owned()
    };
    graph.nodes.iter().map(line).collect()
}

/// An agent's prompt, with each placeholder that is still live written as `<KIND.NAME>`.
pub fn prompt(graph: &Graph, id: &str) -> String {
    let prompt = &node(graph, id).agent().expect("the node is an agent").prompt;
    interpolate::text(prompt, |live| Some(format!("<{}>", live.to_string().trim_matches(['{', '}', ' '])))).unwrap()
}

/// The parents of each node of a graph with no cycle, declared in any order.
pub fn dags(most: usize) -> impl Strategy<Value = Vec<Vec<usize>>> {
    let picks = prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 0..4), 1..=most);
    let with_positions =
        picks.prop_flat_map(|picks| (Just(Vec::from_iter(0..picks.len())).prop_shuffle(), Just(picks)));
    with_positions.prop_map(|(positions, picks)| {
        let mut parents = vec![Vec::new(); picks.len()];
        for (rank, picks) in picks.iter().enumerate().skip(1) {
            let earlier: BTreeSet<_> = picks.iter().map(|pick| positions[pick.index(rank)]).collect();
            parents[positions[rank]] = Vec::from_iter(earlier);
        }
        parents
    })
}

pub fn ancestors(parents: &[Vec<usize>], of: usize) -> BTreeSet<usize> {
    let (mut found, mut open) = (BTreeSet::new(), parents[of].clone());
    while let Some(at) = open.pop() {
        if found.insert(at) {
            open.extend(&parents[at]);
        }
    }
    found
}

/// Agents named `n0`, `n1` and so on.
pub fn nodes_with(parents: &[Vec<usize>]) -> Vec<Node> {
    let id = |at: &usize| NodeId::new(format!("n{at}"));
    let node = |(at, parents): (usize, &Vec<usize>)| Node {
        depends_on: parents.iter().map(id).collect(),
        ..Node::new(id(&at), Step::Agent(Agent::default()))
    };
    parents.iter().enumerate().map(node).collect()
}

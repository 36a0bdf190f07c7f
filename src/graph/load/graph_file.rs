//! From the tree of a graph file to a checked graph.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::decode::{Decode, boolean};
use super::node::Builder;
use super::report::Report;
use super::spec::{GraphSpec, NodeSpec};
use super::splice::{self, Spliced, Written};
use super::tree::Value;
use super::{check_graph, fragment};
use crate::graph::words::{did_you_mean, quoted};
use crate::graph::{Capability, planned};
use crate::model::graph::{Expand, Graph, Lane, Node, NodeId, OnFail, Place};

const DEFAULT_CONCURRENCY: u32 = 4;

pub fn read(root: &Value, folders: &[PathBuf], capabilities: &[Capability], report: &mut Report) -> Option<Graph> {
    if root.get("fragment").is_some() {
        report.error(root.site_of("fragment"), "this file is a fragment; check a graph that names it with `use`");
        return None;
    }
    let is_planned = root.get("planned").and_then(boolean) == Some(true);
    report.refuses_extra_keys = is_planned;
    let root = &if is_planned { root.clone() } else { without_anchor_named_defaults(root) };
    let spec = GraphSpec::decode(root, "graph file", report)?;
    if is_planned {
        planned::graph_faults(&spec).into_iter().for_each(|(key, fault)| report.error(root.site_of(key), fault));
    }

    let GraphSpec { name, version: _, inputs, defaults, concurrency, on_fail, budget_usd, planned, nodes } = spec;
    let mut graph = Graph {
        name: name.map(|name| name.0),
        inputs: inputs.into_iter().flatten().map(|name| name.0).collect(),
        defaults: defaults.into_iter().flatten().map(|(name, value)| (name, value.0)).collect(),
        concurrency: concurrency.filter(|&most| most > 0).map_or(DEFAULT_CONCURRENCY, i32::unsigned_abs),
        on_fail: on_fail.unwrap_or(OnFail::Halt),
        budget_usd: budget_usd.filter(|&cap| cap > 0.0),
        planned: planned.unwrap_or(false),
        nodes: Vec::new(),
    };
    check_defaults(&graph, root, report);

    let nodes: Vec<_> = nodes.into_iter().flatten().map(|node| node.value).collect();
    nodes.iter().for_each(|node| fragment::check_ids(node, report));
    let spliced = if is_planned {
        // A model's `use` must reach the planner's table, and open no file.
        let nodes = nodes.into_iter().map(|value| Written { value, added_by: None, expands: None }).collect();
        Spliced { nodes, groups: HashMap::new() }
    } else {
        splice::splice(nodes, root.weight, folders, report)?
    };

    let written = build_nodes(&mut graph, &spliced, capabilities, report);
    place_items(&mut graph.nodes);
    check_graph(&mut graph, report, |finding| {
        let value = written[finding.node];
        let entries = value.get(finding.key).map_or(&[][..], Value::items);
        let entry =
            finding.entry.as_ref().and_then(|id| entries.iter().find(|entry| entry.text() == Some(id.as_str())));
        entry.map_or_else(|| value.site_of(finding.key), |entry| entry.site)
    });
    check_exits(&graph, &spliced, report);
    graph.nodes = tuck_items_away(graph.nodes);
    Some(graph)
}

/// In oh-my-graph `defaults` is an unknown key, and so a natural place for an anchor.
fn without_anchor_named_defaults(root: &Value) -> Value {
    let inputs = root.get("inputs").map_or(&[][..], Value::items);
    let inputs: HashSet<_> = inputs.iter().filter_map(Value::text).collect();
    let names_an_input = |defaults: &Value| defaults.entries().iter().any(|entry| inputs.contains(&*entry.key));
    match root.get("defaults") {
        Some(defaults) if defaults.only_holds_anchors() && !names_an_input(defaults) => root.without(&["defaults"]),
        _ => root.clone(),
    }
}

fn check_defaults(graph: &Graph, root: &Value, report: &mut Report) {
    let declared: HashSet<_> = graph.inputs.iter().map(String::as_str).collect();
    let defaults = root.get("defaults").map_or(&[][..], Value::entries);
    for (count, entry) in defaults.iter().filter(|entry| !declared.contains(&*entry.key)).enumerate() {
        let hint = did_you_mean(&entry.key, graph.inputs.iter().map(String::as_str).take_while(|_| count < 20));
        report.error(entry.site, format!("`defaults` names the unknown input {}{hint}", quoted(&entry.key)));
    }
}

/// Adds the nodes to `graph`, and returns what was written for each.
fn build_nodes<'a>(
    graph: &mut Graph,
    spliced: &'a Spliced,
    capabilities: &[Capability],
    report: &mut Report,
) -> Vec<&'a Value> {
    let (mut values, mut patterns) = (Vec::new(), HashMap::new());
    for written in &spliced.nodes {
        let value = &written.value;
        report.about(value.text_of("id"));
        let Some(spec) = NodeSpec::decode(value, "node", report) else { continue };
        if graph.planned {
            let faults = planned::node_faults(&spec, capabilities);
            faults.into_iter().for_each(|(key, fault)| report.error(value.site_of(key), fault));
        }
        let mut builder = Builder { written, spliced, capabilities, patterns: &mut patterns, report };
        let Some(node) = builder.node(spec) else { continue };
        if spliced.groups.contains_key(&node.id) {
            let message = format!("duplicate id {}: a node that uses a fragment has it", quoted(node.id.as_str()));
            report.error(value.site_of("id"), message);
        }
        graph.nodes.push(node);
        values.push(value);
    }
    values
}

/// An item has a lane of its own if its fragment lands, and otherwise works where the expanding node did.
fn place_items(nodes: &mut [Node]) {
    for family in nodes.chunk_by_mut(|_, next| next.added_by.is_some()) {
        let [expanding, items @ ..] = family else { continue };
        let lands = items.iter().any(|node| node.landing().is_some());
        // A writer never works where the run started, and the nodes that check its work must share its lane.
        let is_homeless = expanding.place == Place::Start && items.iter().any(|node| node.place != Place::Start);
        for node in items {
            node.place = if lands || is_homeless {
                Place::Lane(Lane::Own(expanding.id.child(Expand::ITEM)))
            } else {
                expanding.place.clone()
            };
        }
    }
}

/// What follows a fragment would otherwise start on work that the fragment's own loop may still redo.
fn check_exits(graph: &Graph, spliced: &Spliced, report: &mut Report) {
    let loops = graph.nodes.iter().filter_map(|node| Some((&node.id, &node.feedback.as_ref()?.body)));
    let declarers: HashMap<&NodeId, &NodeId> =
        loops.flat_map(|(declarer, body)| body.iter().map(move |member| (member, declarer))).collect();
    for (id, group) in &spliced.groups {
        let exit = spliced.resolve(id);
        let is_inside = |declarer: &NodeId| declarer.as_str().starts_with(id.child("").as_str());
        if let Some(declarer) = declarers.get(exit).filter(|declarer| **declarer != exit && is_inside(declarer)) {
            report.about(Some(id.as_str()));
            report.error(
                group.site,
                format!("the fragment's exit `{exit}` is in the middle of the loop of `{declarer}`"),
            );
        }
    }
}

/// Moves the nodes of each stand-in item into the node that expands.
fn tuck_items_away(nodes: Vec<Node>) -> Vec<Node> {
    let mut declared: Vec<Node> = Vec::with_capacity(nodes.len());
    for node in nodes {
        match declared.last_mut().and_then(|last| last.expand.as_mut()) {
            Some(expand) if node.added_by.is_some() => expand.nodes.push(node),
            _ => declared.push(node),
        }
    }
    declared
}

//! The planner: a read-only agent writes a graph for a goal, or one for each milestone of a large goal.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Serialize;
use serde_json::json;

use super::start::{self, Options, Purpose, Started};
use super::values;
use crate::graph::load::{self, Search};
use crate::graph::planned;
use crate::model::config::{Checkout, Route};
use crate::model::failure::failure;
use crate::model::graph::{Graph, Node, Step, Template};
use crate::model::ids::Capability;
use crate::model::run::{Run, RunId};
use crate::model::template::render;
use crate::project::{Project, caller, roles};
use crate::sys::files;

const MAX_MILESTONES: usize = 10;
/// Its one retry is the chance to repair the plan.
const PLANNER: &str = "name: plan
nodes: [{id: planner, capability: scout, retry: {max: 1, on: [result_mismatch]}}]";

pub struct Milestone {
    pub graph: Graph,
    /// With the mark `planned: true`.
    pub yaml: String,
}

#[derive(Debug, Serialize)]
pub struct Estimate {
    /// The planner's guess, if it made one.
    pub tokens: Option<u64>,
    pub agents: usize,
    /// With every retry and every repeat used.
    pub most_attempts: usize,
}

/// Starts the planner. An agent that may sling a scout may call this too, and is woken with the result.
pub fn start(project: &mut Project, goal: &str, route: Route) -> Result<Started> {
    if goal.trim().is_empty() {
        return Err(failure("the goal is empty", "say what is to be done"));
    }
    let asker = caller::agent(&project.store)?;
    if let Some(asker) = &asker
        && !roles::load(&asker.orders.checkout, &asker.orders.capability)?.spawns.contains(&Capability::new("scout"))
    {
        return Err(failure(
            format!("a {} may not start a planner", asker.orders.capability),
            "plan it yourself, or ask",
        ));
    }
    let checkout = asker.as_ref().map_or_else(|| project.checkout(), |asker| Ok(asker.orders.checkout.clone()))?;
    let search = super::search(&checkout)?;
    let mut graph =
        load::load_text("the planner", PLANNER, &search).map_err(|problems| super::invalid(&problems))?.graph;
    if let Step::Agent(planner) = &mut graph.nodes[0].step {
        planner.prompt = Template::literal(prompt(goal, &checkout, &search)?);
    }
    graph.inputs.push("task".to_owned());
    let options = Options {
        inputs: [("task".to_owned(), format!("Plan: {}", goal.trim()))].into(),
        dir: asker.is_some().then(|| checkout.path.clone()),
        route,
        ..Options::default()
    };
    start::store(project, graph, options, checkout, Purpose::Planning(asker.as_ref()))
}

fn prompt(goal: &str, checkout: &Checkout, search: &Search) -> Result<String> {
    let mut roles = Vec::new();
    for capability in search.capabilities.iter().filter(|capability| !capability.spawns && capability.name != "merger")
    {
        let role = roles::load(checkout, &Capability::new(&capability.name))?;
        roles.push(json!({ "name": capability.name, "description": role.description }));
    }
    let values = json!({
        "goal": goal.trim(),
        "roles": roles,
        "max_nodes": planned::MAX_NODES,
        "max_repeats": planned::MAX_REPEATS,
        "max_milestones": MAX_MILESTONES,
    });
    render(include_str!("../../templates/plan.md"), &values)
}

/// The fenced blocks that hold a graph, or else the whole reply. A fence inside a graph is indented.
fn graph_texts(reply: &str) -> Vec<String> {
    let (mut blocks, mut open): (Vec<String>, Option<String>) = (Vec::new(), None);
    for line in reply.lines() {
        match (line.starts_with("```"), &mut open) {
            (true, Some(_)) => blocks.extend(open.take()),
            (true, None) => open = Some(String::new()),
            (false, Some(block)) => block.extend([line, "\n"]),
            (false, None) => {}
        }
    }
    blocks.retain(|block| block.contains("nodes"));
    if blocks.is_empty() { vec![reply.to_owned()] } else { blocks }
}

/// The graphs in a planner's reply, or what is wrong with them in words for the planner.
pub fn milestones(reply: &str, checkout: &Checkout) -> Result<Result<Vec<Milestone>, String>> {
    let (texts, search) = (graph_texts(reply), super::search(checkout)?);
    if texts.len() > MAX_MILESTONES {
        return Ok(Err(format!("the plan has {} milestones, and the most is {MAX_MILESTONES}", texts.len())));
    }
    let (mut milestones, mut faults) = (Vec::new(), Vec::new());
    for (text, number) in texts.iter().zip(1..) {
        match load::load_plan(&format!("graph {number}"), text, &search) {
            Ok((loaded, yaml)) => milestones.push(Milestone { graph: loaded.graph, yaml }),
            Err(problems) => faults.extend(problems.iter().take(20).map(|problem| format!("\n{problem}"))),
        }
    }
    Ok(if faults.is_empty() { Ok(milestones) } else { Err(format!("the plan is not valid:{}", faults.concat())) })
}

/// `path` itself for a plan of one graph, and otherwise with each milestone's number before the extension.
fn paths(path: &Path, count: usize) -> Vec<PathBuf> {
    let numbered = |number: usize| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}."));
        name.push(path.extension().unwrap_or("yaml".as_ref()));
        path.with_file_name(name)
    };
    if count == 1 { vec![path.to_owned()] } else { (1..=count).map(numbered).collect() }
}

/// Refuses a name under which a plan of any size would replace a file, and makes its folder.
pub fn make_room(path: &Path) -> Result<()> {
    if let Some(file) = [1, MAX_MILESTONES].into_iter().flat_map(|count| paths(path, count)).find(|file| file.exists())
    {
        return Err(failure(format!("{} exists already", file.display()), "remove it, or choose another name"));
    }
    let Some(folder) = path.parent() else { return Ok(()) };
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Where the plan of a run is kept.
pub fn kept_at(project: &Project, run: RunId) -> Result<PathBuf> {
    Ok(values::folder(project.state_dir(), run)?.join("plan.yaml"))
}

pub fn save(milestones: &[Milestone], path: &Path) -> Result<Vec<PathBuf>> {
    let paths = paths(path, milestones.len());
    paths.iter().zip(milestones).try_for_each(|(path, milestone)| files::write_atomically(path, &milestone.yaml))?;
    Ok(paths)
}

/// The planner's check: a valid plan is kept with its run.
pub fn accept(project: &Project, run: &Run, reply: &str) -> Result<Result<Vec<PathBuf>, String>> {
    match milestones(reply, &run.terms.checkout)? {
        Ok(milestones) => save(&milestones, &kept_at(project, run.id)?).map(Ok),
        Err(faults) => Ok(Err(faults)),
    }
}

pub fn estimate(reply: &str, milestones: &[Milestone]) -> Estimate {
    static GUESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^[#* ]*estimate[*: ~]+([0-9][0-9,_]*)[* ]*tokens").expect("the regex is valid")
    });
    let tokens = GUESS.captures(reply).and_then(|found| found[1].replace([',', '_'], "").parse().ok());
    let attempts = |graph: &Graph, node: &Node| {
        let feedback =
            graph.nodes.iter().filter_map(|node| node.feedback.as_ref()).find(|it| it.body.contains(&node.id));
        ((1 + node.retry.max) * (1 + feedback.map_or(0, |feedback| feedback.max))) as usize
    };
    let agents = milestones.iter().flat_map(|Milestone { graph, .. }| {
        graph.nodes.iter().filter(|node| node.agent().is_some()).map(move |node| attempts(graph, node))
    });
    Estimate { tokens, agents: agents.clone().count(), most_attempts: agents.sum() }
}

//! `sw graph`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Global;
use super::output::{self, state_cell};
use crate::graph::draw::{self, Annotation};
use crate::graph::load::{self, Loaded, Search};
use crate::graph::schema;
use crate::model::config::Checkout;
use crate::model::graph::{Graph, Node};
use crate::model::run::RunId;
use crate::model::text::count;
use crate::run::{self, nodes, view};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Report all that is wrong with a graph; it needs no inputs, repository or agent
    Check {
        /// A graph, a gameplan, or the name of a graph
        file: PathBuf,
    },
    /// Draw a graph, or a run with each node's state, round, evidence and cost
    Show {
        #[arg(value_name = "FILE|RUN")]
        source: PathBuf,
        /// Draw it as a Mermaid flowchart
        #[arg(long)]
        mermaid: bool,
    },
    /// List the runs, and the graphs that can be run by name
    List,
    /// Print the JSON Schema of graph files, for an editor
    Schema {
        /// That of fragments
        #[arg(long)]
        fragment: bool,
    },
}

pub fn run(global: &Global, command: Command) -> Result<ExitCode> {
    match command {
        Command::Check { file } => return check(global, &file),
        Command::Show { source, mermaid } => show(global, &source, mermaid)?,
        Command::List => list(global)?,
        Command::Schema { fragment } => {
            output::say(serde_json::to_string_pretty(&if fragment { schema::fragment() } else { schema::graph() })?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Outside a repository, the current folder stands in for the checkout.
fn search(global: &Global) -> Result<Search> {
    let here = || Ok(Checkout { path: global.project.clone().unwrap_or_default(), configured: false });
    run::search(&global.project().map_or_else(|_| here(), |project| project.checkout())?)
}

fn outline(graph: &Graph) -> Vec<serde_json::Value> {
    graph
        .nodes
        .iter()
        .map(|node| json!({ "id": node.id, "type": node.node_type(), "depends_on": node.depends_on }))
        .collect()
}

fn check(global: &Global, file: &Path) -> Result<ExitCode> {
    match load::load(file, &search(global)?) {
        Ok(Loaded { graph, warnings }) => {
            global.print(&json!({ "nodes": outline(&graph), "warnings": warnings }), |page| {
                warnings.iter().for_each(|warning| _ = page.line(format!("warning: {warning}")));
                page.line(format!("{} is valid: {}", file.display(), count(graph.nodes.len(), "node")));
            })?;
            Ok(ExitCode::SUCCESS)
        }
        Err(errors) if global.json => output::json(&json!({ "errors": errors })).map(|()| ExitCode::FAILURE),
        Err(errors) => Err(run::invalid(&errors)),
    }
}

fn show(global: &Global, source: &Path, mermaid: bool) -> Result<()> {
    let draw = |graph: &Graph, annotate: &dyn Fn(&Node) -> Option<Annotation>| {
        if mermaid { draw::mermaid(graph, annotate) } else { draw::terminal(graph, annotate) }
    };
    let Some(id) = source.to_str().and_then(|text| text.parse::<RunId>().ok()).filter(|_| !source.is_file()) else {
        let graph = load::load(source, &search(global)?).map_err(|errors| run::invalid(&errors))?.graph;
        let drawing = draw(&graph, &|_| None);
        return global.say(&json!({ "nodes": outline(&graph), "drawing": drawing }), drawing.trim_end());
    };
    let store = global.project()?.store;
    let run = store.run(id)?;
    let (graph, status) = store.read(|| Ok((nodes::graph_of(&store, &run)?, view::status(&store, &run)?)))?;
    let by_id: HashMap<_, _> = status.nodes.iter().map(|node| (&node.id, node)).collect();
    let drawing = draw(&graph, &|node| {
        let node = by_id.get(&node.id)?;
        let cost_usd = Some(node.cost_usd).filter(|cost| *cost > 0.0);
        Some(Annotation {
            state: node.state.to_show(node.reason.as_deref()).to_string(),
            round: node.round,
            cost_usd,
            evidence: node.evidence.clone(),
        })
    });
    let mut data = json!(status);
    data["drawing"] = json!(drawing);
    for (entry, node) in data["nodes"].as_array_mut().into_iter().flatten().zip(&graph.nodes) {
        (entry["type"], entry["depends_on"]) = (json!(node.node_type()), json!(node.depends_on));
    }
    let heading = if mermaid { String::new() } else { format!("{status}\n") };
    global.say(&data, heading + drawing.trim_end())
}

fn list(global: &Global) -> Result<()> {
    let store = global.project()?.store;
    let runs = store.runs()?.iter().map(|run| view::status(&store, run)).collect::<Result<Vec<_>>>()?;
    let graphs = load::graph_names(&search(global)?.folders);
    let brief = |run: &view::RunStatus| json!({ "run": run.run, "name": run.name, "state": run.state, "created_at": run.created_at, "progress": run.progress, "cost_usd": run.cost_usd });
    global.print(&json!({ "runs": runs.iter().map(brief).collect::<Vec<_>>(), "graphs": graphs }), |page| {
        let rows = runs.iter().map(|run| {
            let cost = run.known_cost().map(|cost| cost.to_string()).unwrap_or_default();
            vec![
                run.run.into(),
                (&run.name).into(),
                state_cell(run.state),
                run.progress.into(),
                cost.into(),
                run.created_at.into(),
            ]
        });
        if !runs.is_empty() {
            page.heading("Runs").table("  ", rows);
        }
        page.heading("Graphs: `sw run NAME`").indented(&graphs.join(", "));
    })
}

//! Reads a graph file or a gameplan into a checked [`Graph`], or reports all that is wrong with it.
//!
//! The stages: `tree` parses, `splice` resolves fragments, `decode` reads the keys of `spec`, `node` builds each node,
//! and `graph::check` looks at the whole.

mod decode;
mod duration;
mod fragment;
mod gameplan;
mod graph_file;
mod node;
mod report;
mod source;
pub(super) mod spec;
mod splice;
mod substitute;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;
mod write;

use std::path::{Path, PathBuf};

pub use self::report::Problem;
use self::report::{MAX_LISTED, Report, Site};
use self::source::Source;
pub use self::source::graph_names;
use self::tree::{Kind, Value};
use super::Capability;
use super::check::{Finding, check};
use crate::model::graph::Graph;

/// What a graph file can name.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Folders of named graphs, each with its `fragments` folder. The first wins, and the built-in ones come last.
    pub folders: Vec<PathBuf>,
    pub capabilities: Vec<Capability>,
}

#[derive(Debug)]
pub struct Loaded {
    pub graph: Graph,
    pub warnings: Vec<Problem>,
}

/// Loads the file at `source` or, if there is none, the graph of that name.
pub fn load(source: &Path, search: &Search) -> Result<Loaded, Vec<Problem>> {
    load_found(&source.display().to_string(), source::graph(source, &search.folders), search)
}

pub fn load_named(name: &str, search: &Search) -> Result<Loaded, Vec<Problem>> {
    load_found(name, source::named_graph(name, &search.folders), search)
}

fn load_found(name: &str, found: Result<Source, String>, search: &Search) -> Result<Loaded, Vec<Problem>> {
    let unread = |message| vec![Problem { file: name.to_owned(), line: None, node: None, message }];
    let Source { label, folder, text } = found.map_err(unread)?;
    let folders = folder.into_iter().chain(search.folders.iter().cloned()).collect();
    load_text(&label, &text, &Search { folders, capabilities: search.capabilities.clone() })
}

/// Loads a graph that is not in a file. Problems call it `label`.
pub fn load_text(label: &str, text: &str, search: &Search) -> Result<Loaded, Vec<Problem>> {
    let mut report = Report::default();
    let graph = parse(label, text, &mut report).and_then(|root| read(&root, search, &mut report));
    report.finish(graph).map(|(graph, warnings)| Loaded { graph, warnings })
}

/// Loads what a planner wrote under the rules of `planned: true`, whatever it says itself.
///
/// The problems have the lines of `text`. The result comes with the YAML to save, which carries the mark.
pub fn load_plan(label: &str, text: &str, search: &Search) -> Result<(Loaded, String), Vec<Problem>> {
    let mut report = Report::default();
    let marked = parse(label, text, &mut report).and_then(|root| {
        let root = root.with("planned", Value::new(root.site, Kind::Plain("true".into())));
        read(&root, search, &mut report)?;
        write::yaml(&root).map_err(|error| report.error(root.site, format!("cannot be saved: {error}"))).ok()
    });
    let (marked, _) = report.finish(marked)?;
    Ok((load_text(label, &marked, search)?, marked))
}

fn parse(label: &str, text: &str, report: &mut Report) -> Option<Value> {
    let file = report.add_file(label);
    source::check_size(text.len()).map_err(|why| report.error(file, why)).ok()?;
    let root = tree::parse(text, file, report)?;
    Some(if root.is_set() { root } else { Value::map(file, []) })
}

fn read(root: &Value, search: &Search, report: &mut Report) -> Option<Graph> {
    let has = |key| root.entry(key).is_some();
    if has("patches") && !has("nodes") && !has("planned") {
        gameplan::read(root, report)
    } else {
        graph_file::read(root, &search.folders, &search.capabilities, report)
    }
}

fn check_graph(graph: &mut Graph, report: &mut Report, site_of: impl Fn(&Finding) -> Site) {
    type Record = fn(&mut Report, Site, String);
    let findings = check(graph);
    let (error, warn): (Record, Record) = (Report::error, Report::warn);
    for (findings, record) in [(findings.errors, error), (findings.warnings, warn)] {
        for finding in findings.into_iter().take(MAX_LISTED) {
            report.about(Some(graph.nodes[finding.node].id.as_str()));
            record(report, site_of(&finding), finding.message);
        }
    }
}

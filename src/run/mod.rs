//! Runs of graphs. Each node is an ordinary task; `schedule::nodes` decides, and `worker::node` runs one.

pub mod nodes;
pub mod orders;
pub mod plan;
pub mod rounds;
pub mod start;
pub mod values;
pub mod view;
pub mod workflow;

use std::path::Path;

use anyhow::Result;

use crate::graph::Capability;
use crate::graph::load::{self, Loaded, Problem, Search};
use crate::model::config::Checkout;
use crate::model::failure::failure;
use crate::model::ids;
use crate::model::role::Access;
use crate::model::text::count;
use crate::project::{roles, user_config_dir};

/// The tools that a planned graph may name for a role that reads, and for one that also writes.
const READING_TOOLS: [&str; 4] = ["Read", "Glob", "Grep", "Bash"];
const WRITING_TOOLS: [&str; 2] = ["Edit", "Write"];

/// The graphs, fragments and roles that a graph can name from this checkout.
pub fn search(checkout: &Checkout) -> Result<Search> {
    let mut capabilities = Vec::new();
    for name in roles::names(checkout)? {
        let role = roles::load(checkout, &ids::Capability::new(&name))?;
        let tools = READING_TOOLS.iter().chain(WRITING_TOOLS.iter().filter(|_| role.access.writes()));
        let tools = tools.map(|tool| (*tool).to_owned()).collect();
        let capability = Capability { name, spawns: !role.spawns.is_empty(), writes: role.access.lands(), tools };
        capabilities.extend((role.access != Access::Resident).then_some(capability));
    }
    Ok(Search { folders: vec![checkout.path.join(".sw/graphs"), user_config_dir()?.join("graphs")], capabilities })
}

/// Loads a file or a named graph, with all of its problems in one error.
pub fn load(source: &Path, checkout: &Checkout) -> Result<Loaded> {
    load::load(source, &search(checkout)?).map_err(|problems| invalid(&problems))
}

/// Loads a graph by its name, even if the current folder has a file called that.
pub fn load_named(name: &str, checkout: &Checkout) -> Result<Loaded> {
    load::load_named(name, &search(checkout)?).map_err(|problems| invalid(&problems))
}

pub fn invalid(problems: &[Problem]) -> anyhow::Error {
    let lines: String = problems.iter().map(|problem| format!("\n  {problem}")).collect();
    failure(
        format!("the graph has {}:{lines}", count(problems.len(), "error")),
        "`sw graph schema` describes the format, and `sw graph list` shows the named graphs",
    )
}

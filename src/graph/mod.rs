//! Graph files: loading, checking, filling in and drawing them. `docs/graph-format.md` describes the format.

mod check;
pub mod draw;
pub mod edges;
pub mod expand;
pub mod interpolate;
pub mod load;
pub mod pattern;
pub mod planned;
pub mod schema;
#[cfg(test)]
mod testing;
mod words;

/// The most nodes in a graph, with its fragments and expansions.
pub const MAX_NODES: usize = 50_000;

/// What loading needs to know of a role that a node can name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capability {
    pub name: String,
    pub spawns: bool,
    pub writes: bool,
    pub tools: Vec<String>,
}

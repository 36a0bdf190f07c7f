//! Workers: their worktrees, their prompts, and the runner that sees one turn through.

mod allowance;
pub mod attached;
mod check;
mod converse;
pub mod ending;
pub mod gates;
mod minutes;
mod node;
mod opening;
pub mod pool;
pub mod prepare;
pub mod prompt;
pub mod runner;
pub mod saved;
pub mod tidy;
mod triage;
pub mod view;
mod vitals;

//! Workers: their prompts, and the runner that sees one turn through.

mod allowance;
pub mod attached;
mod check;
mod converse;
mod hand_on;
mod minutes;
mod node;
mod opening;
pub mod prepare;
pub mod prompt;
pub mod runner;
mod triage;
pub mod view;
mod vitals;

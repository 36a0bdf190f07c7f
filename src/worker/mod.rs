//! Workers: their prompts, and the runner that sees one turn through.

mod allowance;
pub mod attached;
mod check;
mod hand_on;
mod headless;
mod node;
mod opening;
pub mod prepare;
pub mod prompt;
mod record;
pub mod runner;
mod triage;
pub mod view;
mod vitals;

//! A swarm coordinator for coding agents. `docs/architecture.md` is the map.
//!
//! This library is the inside of the `sw` program, and promises no stable interface. Only what the tests and
//! benchmarks need is public, so that the compiler finds dead code in the rest. So is `sys`, part of which is
//! unused on each system.

mod backup;
pub mod cli;
mod control;
mod coordinator;
mod demo;
mod doctor;
mod forge;
mod github;
mod graph;
mod guard;
mod hooks;
mod mail;
mod mcp;
mod merge;
pub mod model;
pub mod notes;
mod ontology;
mod panel;
pub mod project;
mod projects;
mod report;
mod run;
mod runtime;
mod schedule;
mod sling;
mod step;
pub mod store;
pub mod sys;
mod team;
mod tracker;
mod ui;
mod worker;
mod worktree;

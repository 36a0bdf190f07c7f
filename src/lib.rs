//! A swarm coordinator for coding agents. `docs/architecture.md` is the map.
//!
//! This library is the inside of the `sw` program, and promises no stable interface.

pub mod backup;
pub mod cli;
pub mod control;
pub mod coordinator;
pub mod demo;
pub mod doctor;
pub mod forge;
pub mod github;
pub mod graph;
pub mod guard;
pub mod hooks;
pub mod mail;
pub mod mcp;
pub mod merge;
pub mod model;
pub mod notes;
pub mod ontology;
pub mod panel;
pub mod project;
pub mod projects;
pub mod report;
pub mod run;
pub mod runtime;
pub mod schedule;
pub mod sling;
pub mod step;
pub mod store;
pub mod sys;
pub mod team;
pub mod tracker;
pub mod ui;
pub mod worker;
pub mod worktree;

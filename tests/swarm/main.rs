//! sw as its users meet it: the real binary, git, SQLite and agent CLIs, in a sealed world. Only the model is a mock.
#![allow(clippy::disallowed_methods, reason = "tests start sw, and are not part of it")]

mod backlog;
mod backup;
mod budget;
#[cfg(target_os = "linux")]
mod chaos;
mod claude;
mod clean;
mod config;
mod context;
mod conventions;
mod coordinator_agent;
mod dashboard;
mod dispatch;
mod end_to_end;
mod forge;
mod forge_trouble;
mod graphs;
mod graphs_claude;
mod graphs_landing;
mod graphs_workflows;
mod guards;
mod hooks;
mod mail;
mod mcp;
mod merge;
mod merge_agents;
mod merge_checkout;
mod merge_conflicts;
mod merge_crash;
mod merge_history;
mod notes;
mod ontology;
mod panel;
mod projects;
mod recovery;
mod repositories;
mod runtimes;
mod support;
mod team;
mod tmux;
mod trackers;
mod waking;
mod watchdog;
mod web;
mod worktrees;

//! A swarm coordinator for coding agents. `docs/architecture.md` is the map.
//!
//! This library is the inside of the `sw` program, and promises no stable interface.

pub mod mail;
pub mod model;
pub mod project;
pub mod runtime;
pub mod store;
pub mod sys;
pub mod worker;

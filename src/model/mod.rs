//! The types that every other layer speaks in. Nothing here touches a file, a process or the store.

pub mod action;
pub mod agent;
pub mod config;
pub mod elsewhere;
pub mod event;
pub mod failure;
pub mod graph;
pub mod ids;
pub mod landing;
pub mod message;
pub mod note;
pub mod payload;
pub mod pull;
pub mod redact;
pub mod role;
pub mod run;
pub mod scope;
pub mod task;
pub mod template;
pub mod text;
pub mod ticket;
pub mod time;
pub mod turn;
pub mod usage;

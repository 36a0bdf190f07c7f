//! sw as its users meet it: the real binary, git, SQLite and agent CLIs, in a sealed world. Only the model is a mock.
#![allow(clippy::disallowed_methods, reason = "tests start sw, and are not part of it")]

mod claude;
mod context;
mod dispatch;
mod hooks;
mod mail;
mod mcp;
mod support;
mod waking;

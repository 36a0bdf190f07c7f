//! Workers: their worktrees, their prompts, and the runner that sees one turn through.

pub mod gates;
pub mod pool;
pub mod saved;

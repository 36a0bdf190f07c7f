//! The operating system: processes, git, locks and files. This is the only code that spawns, and the only code that
//! differs between Linux and macOS.

pub mod awake;
pub mod daemon;
pub mod doorbell;
pub mod environment;
pub mod files;
pub mod gh;
pub mod git;
pub mod latch;
pub mod lock;
pub mod pane;
pub mod process;
pub mod process_tree;
pub mod sandbox;
pub mod stdio;
pub mod supervised;
pub mod tmux;

//! The operating system: processes, git, locks and files. This is the only code that spawns, and the only code that
//! differs between Linux and macOS.

pub(crate) mod awake;
pub(crate) mod doorbell;
pub(crate) mod environment;
pub(crate) mod files;
pub(crate) mod gh;
pub(crate) mod git;
pub(crate) mod latch;
pub(crate) mod lock;
pub(crate) mod pane;
pub(crate) mod process;
pub mod process_tree;
pub(crate) mod sandbox;
pub(crate) mod stdio;
pub(crate) mod supervised;
pub(crate) mod tmux;

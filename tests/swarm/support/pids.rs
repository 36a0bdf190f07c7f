//! Processes that a test's own agent has named, so that the test signals and looks for no others.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sw::sys::process_tree::is_running;

use super::World;

/// A shell command that hands these pids to `noted`.
pub fn note_pids(pids: &str) -> String {
    format!(r#"echo {pids} > "$WORLD/marks/pids"; : > "$WORLD/marks/noted""#)
}

#[track_caller]
pub fn noted(world: &World) -> Vec<u32> {
    world.await_mark("noted");
    world.read("../marks/pids").split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

/// One that has gone already is left out.
pub fn signal(pids: &[u32], signal: Signal) {
    for pid in pids {
        assert!(matches!(kill(Pid::from_raw(pid.cast_signed()), signal), Ok(()) | Err(nix::Error::ESRCH)));
    }
}

#[track_caller]
pub fn require_gone(pids: &[u32]) {
    let alive: Vec<_> = pids.iter().filter(|pid| is_running(**pid)).collect();
    assert!(!pids.is_empty() && alive.is_empty(), "still running: {alive:?}");
}

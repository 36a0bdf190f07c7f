//! Cuts this process off from whoever started it.

use anyhow::{Context, Result};
use nix::unistd::{Pid, setpgid, setsid};

/// Leaves the caller's session. It must run before anything is opened.
pub fn detach() -> Result<()> {
    setsid().context("cannot start a new session")?;
    drop_leaked_descriptors()
}

/// Like `detach`, but stays in a session that has no terminal. Linux shares the CPU among sessions first, so a swarm
/// with a session for each worker would crowd out its user, and priorities within it would count for nothing.
pub fn detach_from_terminal() -> Result<()> {
    if std::fs::File::open("/dev/tty").is_ok() {
        return detach();
    }
    setpgid(Pid::this(), Pid::this()).context("cannot start a new process group")?;
    drop_leaked_descriptors()
}

/// So that nobody's pipe stays open.
fn drop_leaked_descriptors() -> Result<()> {
    let names: Vec<_> = std::fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name()).collect();
    for fd in names.iter().filter_map(|name| name.to_str()?.parse::<i32>().ok()).filter(|fd| *fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

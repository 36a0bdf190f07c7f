//! Cuts this process off from whoever started it.

use anyhow::{Context, Result};

/// Leaves the terminal's session and drops every descriptor that a caller leaked, so that nobody's pipe stays open.
/// It must run before anything is opened.
pub fn detach() -> Result<()> {
    nix::unistd::setsid().context("cannot start a new session")?;
    let names: Vec<_> = std::fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name()).collect();
    for fd in names.iter().filter_map(|name| name.to_str()?.parse::<i32>().ok()).filter(|fd| *fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

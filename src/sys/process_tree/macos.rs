//! Processes on macOS, read from `ps`.

use super::{Duration, PathBuf, Process, Result};
use crate::sys::process::Cmd;

/// macOS has no subreaper, so orphans are found by their mark alone.
pub fn adopt_orphans(_adopt: bool) -> Result<bool> {
    Ok(false)
}

pub fn end_with_parent(_command: &mut std::process::Command) {}

pub fn is_being_killed(_pid: u32) -> bool {
    false
}

pub fn is_running(pid: u32) -> bool {
    list("-").is_ok_and(|all| all.iter().any(|process| process.pid == pid))
}

pub(super) fn folder_of(_pid: u32) -> Option<PathBuf> {
    None
}

/// With no subreaper, the tree's orphans may be anywhere.
pub(super) fn list_own_tree(mark: &str) -> Result<Vec<Process>> {
    list(mark)
}

/// Every live process but zombies and the `ps` that lists them.
pub(super) fn list(mark: &str) -> Result<Vec<Process>> {
    const COLUMNS: &str = "pid=,ppid=,state=,time=,command=";
    let listing = Cmd::new("/bin/ps").args(["-A", "-E", "-S", "-ww", "-o", COLUMNS]).text()?;
    let read = |line: &str| {
        let mut fields = line.split_whitespace();
        let (pid, parent) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let is_zombie = fields.next()?.starts_with('Z');
        let seconds =
            fields.next()?.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?;
        let name = fields.next()?.rsplit('/').next()?.to_owned();
        let is_marked = fields.any(|word| word.starts_with(mark));
        (!is_zombie).then(|| Process { pid, parent, name, cpu: Duration::from_secs_f64(seconds), is_marked })
    };
    Ok(listing.lines().filter(|line| !line.contains(COLUMNS)).filter_map(read).collect())
}

//! Finds and ends the processes of a turn or a gate run. They are known by a mark in their environment and by
//! descent, never by a stored pid, which may be somebody else's by now.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(not(target_os = "linux"))]
use self::macos as platform;
pub(super) use self::platform::end_with_parent;
pub use self::platform::{adopt_orphans, is_being_killed, is_running};
use super::{environment, files};
use crate::model::ids::Token;

/// How long a process has between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(2);

struct Process {
    pid: u32,
    parent: u32,
    name: String,
    /// Its own and that of the children that it has waited for.
    cpu: Duration,
    is_marked: bool,
}

/// Where to look for marked processes.
#[derive(Clone, Copy)]
pub enum Reach {
    Machine,
    /// Enough for a process that has adopted their orphans from the start, and quick however many others there are.
    OwnTree,
}

/// Ends every process that carries the mark or descends from one that does, except this one, and returns when they
/// have gone.
pub fn end_marked(token: &Token) -> Result<()> {
    end_marked_in(Reach::Machine, token)
}

fn end_marked_in(reach: Reach, token: &Token) -> Result<()> {
    let started = Instant::now();
    let mut known = HashSet::new();
    let mut pause = Duration::from_micros(500);
    loop {
        let members = members(reach, token, &known)?;
        if members.is_empty() {
            return Ok(());
        }
        if started.elapsed() > 5 * GRACE {
            let pids: Vec<u32> = members.iter().map(|process| process.pid).collect();
            bail!("these processes will not end: {}", crate::model::text::list(&pids));
        }
        let is_late = started.elapsed() > GRACE;
        for process in members.iter().filter(|process| is_late || !known.contains(&process.pid)) {
            // A process that has just gone is the only way for this to fail, or the next look finds it again.
            let pid = Pid::from_raw(process.pid.cast_signed());
            let _ = kill(pid, if is_late { Signal::SIGKILL } else { Signal::SIGTERM });
            let _ = kill(pid, Signal::SIGCONT);
        }
        // A process with a cleared environment stays a member after its parent has gone.
        known = members.iter().map(|process| process.pid).collect();
        // No portable event tells of the exit of a process that is not a child.
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

/// A token that is kept in a file while it is in use, for work that only one process does at a time. Whoever does
/// that work next can then end what a holder that was killed has left running.
pub struct StoredToken {
    pub token: Token,
    file: PathBuf,
}

impl StoredToken {
    /// The caller holds the lock on the work.
    pub fn take_over(file: &Path) -> Result<Self> {
        if let Some(abandoned) = std::fs::read_to_string(file).ok().filter(|token| !token.is_empty()) {
            end_marked(&Token::new(abandoned))?;
        }
        let token = Token::random();
        files::write_atomically(file, token.as_str())?;
        Ok(Self { token, file: file.to_owned() })
    }
}

impl Drop for StoredToken {
    fn drop(&mut self) {
        // If it stays, the next holder only looks for processes that have gone.
        let _ = std::fs::remove_file(&self.file);
    }
}

/// The gits that run in any of the folders, or in a folder that cannot be told.
pub fn gits_in(folders: &[PathBuf]) -> Result<Vec<u32>> {
    let is_inside = |own: PathBuf| folders.iter().any(|folder| own.starts_with(folder));
    let gits = platform::list("-")?.into_iter().filter(|process| process.name.split('-').next() == Some("git"));
    Ok(gits.map(|process| process.pid).filter(|pid| platform::folder_of(*pid).is_none_or(is_inside)).collect())
}

/// The CPU time that the marked processes have used so far.
pub fn cpu_time(reach: Reach, token: &Token, but_for: Option<u32>) -> Result<Duration> {
    let members = members(reach, token, &HashSet::new())?;
    Ok(members.iter().filter(|process| Some(process.pid) != but_for).map(|process| process.cpu).sum())
}

/// Ends what this process's children have left running. No thread may be waiting for a child.
pub fn end_leftovers(token: &Token, has_adopted_orphans: bool) -> Result<()> {
    if has_adopted_orphans && has_children()? {
        end_marked_in(Reach::OwnTree, token)?;
    }
    // A walk of the tree can miss a process whose parent exits meanwhile.
    if !has_adopted_orphans || has_children()? {
        end_marked(token)?;
        has_children()?;
    }
    Ok(())
}

/// Reaps the children that have exited, and says whether any are left.
fn has_children() -> Result<bool> {
    use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return Ok(true),
            Ok(_) => {}
            Err(nix::Error::ECHILD) => return Ok(false),
            Err(error) => return Err(error.into()),
        }
    }
}

fn members(reach: Reach, token: &Token, known: &HashSet<u32>) -> Result<Vec<Process>> {
    let mark = format!("{}=", environment::mark(token));
    let me = std::process::id();
    let listed = match reach {
        Reach::Machine => platform::list(&mark)?,
        Reach::OwnTree => platform::list_own_tree(&mark)?,
    };
    let (mut members, others): (Vec<_>, Vec<_>) =
        listed.into_iter().partition(|process| process.is_marked || known.contains(&process.pid));
    let mut children: HashMap<u32, Vec<Process>> = HashMap::new();
    for process in others {
        children.entry(process.parent).or_default().push(process);
    }
    let mut next = 0;
    while let Some(parent) = members.get(next) {
        members.extend(children.remove(&parent.pid).unwrap_or_default());
        next += 1;
    }
    members.retain(|process| process.pid != me);
    Ok(members)
}

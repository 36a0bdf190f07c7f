//! Processes on Linux, read from `/proc`.

use std::os::unix::process::CommandExt;

use super::{Duration, PathBuf, Process, Result, Signal};

/// Makes this process the parent of every descendant whose own parent exits.
pub fn adopt_orphans(adopt: bool) -> Result<bool> {
    nix::sys::prctl::set_child_subreaper(adopt)?;
    Ok(adopt)
}

pub fn end_with_parent(command: &mut std::process::Command) {
    // SAFETY: prctl is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?)) };
}

/// A process that has been sent SIGKILL holds its locks until it next gets a CPU.
pub fn is_being_killed(pid: u32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let pending = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("ShdPnd:")?.trim(), 16).ok());
    pending.is_some_and(|signals| signals & (1 << (libc::SIGKILL - 1)) != 0)
}

pub fn is_running(pid: u32) -> bool {
    read(pid, "-").is_some()
}

pub(super) fn folder_of(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// Every live process but zombies.
pub(super) fn list(mark: &str) -> Result<Vec<Process>> {
    let pids = std::fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Ok(pids.filter_map(|pid| read(pid, mark)).collect())
}

/// This process and all below it. A kernel that is built not to name a process's children gives every process.
pub(super) fn list_own_tree(mark: &str) -> Result<Vec<Process>> {
    if !std::fs::exists("/proc/thread-self/children")? {
        return list(mark);
    }
    let (mut pids, mut tree) = (vec![std::process::id()], Vec::new());
    while let Some(pid) = pids.pop() {
        tree.extend(read(pid, mark));
        for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            pids.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
    }
    Ok(tree)
}

fn read(pid: u32, mark: &str) -> Option<Process> {
    const KERNEL_THREAD: u64 = 0x0020_0000;
    const MILLISECONDS_PER_TICK: u64 = 10;
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The fields are counted from after the program's name, which may hold anything.
    let stat = String::from_utf8_lossy(&stat);
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = fields.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    if fields[0] == "Z" || number(6)? & KERNEL_THREAD != 0 {
        return None;
    }
    let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    Some(Process {
        pid,
        parent: number(1)?.try_into().ok()?,
        name: name.to_owned(),
        cpu: Duration::from_millis((11..=14).filter_map(number).sum::<u64>() * MILLISECONDS_PER_TICK),
        is_marked: environment.split(|byte| *byte == 0).any(|entry| entry.starts_with(mark.as_bytes())),
    })
}

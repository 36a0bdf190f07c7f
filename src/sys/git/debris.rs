//! Clears what a killed git leaves behind. Git records no owner for a lock, so one counts as stale only when every
//! git that could have made it has gone.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use crate::sys::lock::Lock;
use crate::sys::{files, process_tree};

/// Time for a holder that cannot be seen, such as an editor's git library, to finish.
const LEAST_AGE: Duration = Duration::from_secs(1);
/// How long to wait for the gits that may hold a lock.
const PATIENCE: Duration = Duration::from_secs(10);
/// No git holds a lock on refs for this long.
const SURELY_STALE: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Copy, PartialEq)]
pub enum Guarding {
    /// A worktree or a branch that sw made.
    Ours,
    /// Something that the user's own commands lock too.
    Shared,
}

/// Removes those of the lock files that nobody holds, and returns them. `folders` gives the places in which a holder
/// would be running.
pub fn clear_stale_locks(
    locks: impl IntoIterator<Item = (PathBuf, Guarding)>,
    folders: impl FnOnce() -> Vec<PathBuf>,
    sweeping: &Path,
) -> Result<Vec<PathBuf>> {
    let mut found: Vec<Found> = locks.into_iter().filter_map(|(path, guarding)| Found::at(path, guarding)).collect();
    // Every commit and checkout takes a shared lock for a moment, which is no reason to search the machine.
    watch(&mut found, LEAST_AGE, || LEAST_AGE);
    if found.is_empty() {
        return Ok(Vec::new());
    }
    // A git that starts after this look cannot hold a lock that was there before it.
    let mut suspects = process_tree::gits_in(&folders())?;
    watch(&mut found, PATIENCE, || {
        suspects.retain(|pid| process_tree::is_running(*pid));
        if suspects.is_empty() { Duration::ZERO } else { SURELY_STALE }
    });
    // Otherwise the slower of two sweepers could remove a lock that was taken after the other had finished.
    let _alone = Lock::acquire(sweeping)?;
    found.retain(|lock| {
        lock.is_still_there() && (suspects.is_empty() || lock.guarding == Guarding::Ours || lock.age() >= SURELY_STALE)
    });
    found.into_iter().map(|lock| files::remove(&lock.path).map(|()| lock.path)).collect()
}

/// Waits until each lock has gone or is old enough, and drops those that have gone.
fn watch(locks: &mut Vec<Found>, limit: Duration, mut old_enough: impl FnMut() -> Duration) {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(1));
    loop {
        let age = old_enough();
        locks.retain(Found::is_still_there);
        if locks.iter().all(|lock| lock.age() >= age) || started.elapsed() > limit {
            return;
        }
        // No portable event tells of the exit of a process that is not a child.
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

#[derive(PartialEq)]
struct Found {
    path: PathBuf,
    guarding: Guarding,
    inode: u64,
    written: SystemTime,
}

impl Found {
    fn at(path: PathBuf, guarding: Guarding) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Self { path, guarding, inode: metadata.ino(), written: metadata.modified().ok()? })
    }

    fn is_still_there(&self) -> bool {
        Self::at(self.path.clone(), self.guarding).as_ref() == Some(self)
    }

    fn age(&self) -> Duration {
        self.written.elapsed().unwrap_or_default()
    }
}

/// The lock files at the top of a folder.
pub fn locks_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "lock"))
}

/// `git worktree add` keeps a worktree's git dir locked until it has finished, and the index comes later still.
pub fn is_half_made(git_dir: &Path) -> bool {
    git_dir.join("locked").exists() && !git_dir.join("index").exists()
}

/// Undoes a `git worktree add` of this path that was killed. Such a record can make git fail in every worktree.
pub fn forget_half_made(common_dir: &Path, worktree: &Path) -> Result<()> {
    let (dot_git, records) = (worktree.join(".git"), common_dir.join("worktrees"));
    // Git makes the folder before a record names it. So a new worktree need not read the records of all the others.
    if !worktree.exists() && worktree.file_name().is_some_and(|name| !records.join(name).exists()) {
        return Ok(());
    }
    for record in records.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let names_it = |text: String| Path::new(text.trim_end()) == dot_git;
        if is_half_made(&record) && std::fs::read_to_string(record.join("gitdir")).is_ok_and(names_it) {
            files::remove(&dot_git)?;
            files::remove(&record)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_goes_by_itself_costs_no_search_for_its_holder() {
        let dir = tempfile::tempdir().unwrap();
        let lock = dir.path().join("packed-refs.lock");
        std::fs::write(&lock, "").unwrap();
        let release = std::iter::from_fn(|| std::fs::remove_file(&lock).map(|()| None).unwrap());
        let locks = [(lock.clone(), Guarding::Shared)].into_iter().chain(release);
        let removed = clear_stale_locks(locks, || panic!("it searched"), &dir.path().join("sweep")).unwrap();
        assert!(removed.is_empty());
    }
}

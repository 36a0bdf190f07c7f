//! File locks. The kernel releases one when its holder dies, so a held lock proves that the holder is alive.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::latch::Latch;

pub struct Lock(Option<File>);

/// Holds a lock until it is dropped or its time is up.
pub struct Lease {
    _ended_by_drop: mpsc::Sender<()>,
}

fn open(path: &Path) -> Result<File> {
    let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path);
    file.with_context(|| format!("cannot open {}", path.display()))
}

impl Lock {
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock()?;
        Ok(Self(Some(file)))
    }

    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(Some(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Takes whichever of `count` locks in the folder comes free first, or nothing if the latch is set before that.
    pub fn acquire_one_of(dir: &Path, count: u32, latch: &Latch) -> Result<Option<Self>> {
        let paths: Vec<_> = (0..count).map(|index| dir.join(index.to_string())).collect();
        for path in &paths {
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(Some(lock));
            }
        }
        let (sender, receiver) = mpsc::channel();
        let (acquired, acquired_writer) = io::pipe()?;
        for path in paths {
            let (sender, mut writer) = (sender.clone(), acquired_writer.try_clone()?);
            // A lock that is won too late is released when the send fails or the channel is dropped.
            std::thread::spawn(move || {
                sender.send(Self::acquire(&path)).map(|()| io::Write::write(&mut writer, b"!")).is_ok()
            });
        }
        if latch.wait(Some(acquired.as_fd()), None)? { Ok(None) } else { receiver.recv()?.map(Some) }
    }

    pub fn for_at_most(self, limit: Duration) -> Lease {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || (receiver.recv_timeout(limit), drop(self)));
        Lease { _ended_by_drop: sender }
    }

    /// Hands the lock to a child as its stdin, so that there is no moment when neither holds it.
    pub fn into_stdin(mut self) -> Stdio {
        self.0.take().map_or_else(Stdio::null, Stdio::from)
    }

    /// The lock that a parent handed over with `into_stdin`.
    pub fn from_stdin() -> Result<Self> {
        Ok(Self(Some(io::stdin().as_fd().try_clone_to_owned()?.into())))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child that another thread is starting shares the descriptor for a moment, so closing is not enough.
        if let Some(file) = &self.0 {
            let _ = file.unlock();
        }
    }
}

pub fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Blocks until nobody holds the lock.
pub fn wait_for_release(path: &Path) {
    if let Ok(file) = File::open(path) {
        while file.lock_shared().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
    }
}

/// Whether the lock was released within the time.
pub fn released_within(path: &Path, limit: Duration) -> bool {
    let (sender, receiver) = mpsc::channel();
    let path = path.to_owned();
    std::thread::spawn(move || {
        wait_for_release(&path);
        sender.send(())
    });
    receiver.recv_timeout(limit).is_ok()
}

//! A request to stop, made through a FIFO. Unlike a signal, it cannot reach the wrong process.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use nix::sys::stat::Mode;

use super::process::wait_readable;

/// It is never read, so once set it stays set, for every thread.
#[derive(Clone)]
pub struct Latch(Arc<File>);

impl Latch {
    /// Creates the FIFO. SIGTERM, SIGINT and SIGHUP set the latch too.
    pub fn listen(path: &Path) -> Result<Self> {
        match nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR) {
            Ok(()) | Err(nix::Error::EEXIST) => {}
            Err(error) => return Err(error).with_context(|| format!("cannot create {}", path.display())),
        }
        let fifo = OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
            signal_hook::low_level::pipe::register(signal, fifo.try_clone()?)?;
        }
        Ok(Self(Arc::new(fifo)))
    }

    /// Sets the latch at `path`, and says whether anyone listens to it.
    pub fn set_at(path: &Path) -> bool {
        let fifo = OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(path);
        fifo.and_then(|mut fifo| fifo.write_all(b"!")).is_ok()
    }

    pub fn is_set(&self) -> bool {
        let mut polled = [nix::poll::PollFd::new(self.as_fd(), nix::poll::PollFlags::POLLIN)];
        nix::poll::poll(&mut polled, nix::poll::PollTimeout::ZERO) == Ok(1)
    }

    /// Blocks until the latch is set or `other` can be read, and says whether the latch is set.
    pub fn wait(&self, other: Option<BorrowedFd<'_>>, deadline: Option<Instant>) -> io::Result<bool> {
        loop {
            let ready = wait_readable(&[Some(self.as_fd()), other], deadline)?;
            if ready.contains(&true) || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(ready[0]);
            }
        }
    }
}

impl AsFd for Latch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

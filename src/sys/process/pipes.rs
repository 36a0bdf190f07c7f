//! Reading pipes without blocking, and waiting on several at once.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// The reading end of a child's pipe, which never blocks.
pub(in crate::sys) struct Stream {
    pipe: Option<io::PipeReader>,
    pub bytes: Vec<u8>,
}

impl Stream {
    pub fn new(pipe: io::PipeReader) -> Result<Self> {
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { pipe: Some(pipe), bytes: Vec::new() })
    }

    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    /// Reads what is there, up to the most that a pipe holds, so that a flood cannot outrun a deadline.
    pub fn drain(&mut self) -> io::Result<()> {
        const PIPE_CAPACITY: usize = 1 << 20;
        let Some(pipe) = &self.pipe else { return Ok(()) };
        match pipe.take(PIPE_CAPACITY as u64).read_to_end(&mut self.bytes) {
            Ok(PIPE_CAPACITY) => {}
            Ok(_) => self.pipe = None,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn keep_last(&mut self, limit: usize) {
        if self.bytes.len() / 2 > limit {
            self.bytes.drain(..self.bytes.len() - limit);
        }
    }
}

/// Waits until a descriptor can be read, a signal arrives or the deadline passes, and says which can be read.
pub(in crate::sys) fn wait_readable(
    fds: &[Option<BorrowedFd<'_>>],
    deadline: Option<Instant>,
) -> io::Result<Vec<bool>> {
    let mut polled: Vec<PollFd> = fds.iter().flatten().map(|fd| PollFd::new(*fd, PollFlags::POLLIN)).collect();
    let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
        let left = deadline.saturating_duration_since(Instant::now()) + Duration::from_micros(999);
        PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX)
    });
    match poll(&mut polled, timeout) {
        Ok(_) | Err(nix::Error::EINTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut answers = polled.iter().map(|fd| fd.any().unwrap_or(true));
    Ok(fds.iter().map(|fd| fd.is_some() && answers.next() == Some(true)).collect())
}

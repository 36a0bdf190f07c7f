//! A long-running child whose output is read line by line, while its orphans are adopted and reaped.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::errno::Errno;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

use super::latch::Latch;
use super::process::{Cmd, Exit, Stream, wait_readable};
use super::process_tree;
use crate::model::ids::Token;

/// A longer line is handed over in pieces, so that output with no line break cannot use up memory.
const LINE_LIMIT: usize = 64 << 20;
/// `git commit` leaves a short-lived process behind. Letting it finish leaves none of its locks.
const STRAGGLER_GRACE: Duration = Duration::from_millis(100);

/// On a busy machine an agent and its builds give way to the user, and to sw's own steps.
const NICENESS: i32 = 10;

#[derive(Debug)]
pub enum Happening {
    Stdout(String),
    Stderr(String),
    Exited(Exit),
    Cancelled,
    Deadline,
}

pub struct Supervised {
    pid: u32,
    stdin: Option<mpsc::Sender<Vec<u8>>>,
    streams: [Stream; 2],
    child_signals: UnixStream,
    pending: VecDeque<Happening>,
    adopts_orphans: bool,
    has_exited: bool,
}

impl Supervised {
    /// While the child runs, this process must wait for its other children only on the calling thread.
    pub fn start(cmd: Cmd, stdin: Stdio) -> Result<Self> {
        let adopts_orphans = process_tree::adopt_orphans(true)?;
        let (child_signals, signal_writer) = UnixStream::pair()?;
        child_signals.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(libc::SIGCHLD, signal_writer)?;
        let ((stdout, stdout_writer), (stderr, stderr_writer)) = (io::pipe()?, io::pipe()?);
        let cmd = cmd.configure(|command| {
            process_tree::end_with_parent(command.process_group(0));
            // SAFETY: `nice` makes only system calls. If it fails, the child has this process's priority.
            unsafe { command.pre_exec(|| Ok(_ = libc::nice(NICENESS))) };
        });
        let mut child = cmd.spawn(stdin, stdout_writer.into(), stderr_writer.into())?;
        let stdin = child.stdin.take().map(|mut pipe| {
            let (sender, receiver) = mpsc::channel::<Vec<u8>>();
            std::thread::spawn(move || receiver.iter().try_for_each(|bytes| pipe.write_all(&bytes)));
            sender
        });
        let streams = [Stream::new(stdout)?, Stream::new(stderr)?];
        Ok(Self {
            pid: child.id(),
            stdin,
            streams,
            child_signals,
            pending: VecDeque::new(),
            adopts_orphans,
            has_exited: false,
        })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Writes to a piped stdin without blocking. A child that no longer reads will say why by exiting.
    pub fn send(&self, bytes: Vec<u8>) {
        if let Some(stdin) = &self.stdin {
            let _ = stdin.send(bytes);
        }
    }

    /// The start of what has been printed since the last line break.
    pub fn unfinished_line(&self) -> String {
        let starts = self.streams.iter().map(|stream| &stream.bytes[..stream.bytes.len().min(4096)]);
        starts.map(String::from_utf8_lossy).collect()
    }

    /// The next thing to happen. All that the child printed comes before its exit.
    pub fn next(&mut self, latch: &Latch, deadline: Instant) -> Result<Happening> {
        loop {
            if let Some(happening) = self.pending.pop_front() {
                return Ok(happening);
            }
            if Instant::now() >= deadline {
                return Ok(Happening::Deadline);
            }
            let watched =
                [Some(latch.as_fd()), Some(self.child_signals.as_fd()), self.streams[0].fd(), self.streams[1].fd()];
            let ready = wait_readable(&watched, Some(deadline))?;
            if ready[0] {
                return Ok(Happening::Cancelled);
            }
            let exit = if ready[1] { self.reap()?.exit } else { None };
            self.read_lines(exit.is_some())?;
            self.pending.extend(exit.map(Happening::Exited));
        }
    }

    fn read_lines(&mut self, is_last: bool) -> Result<()> {
        for (stream, wrap) in self.streams.iter_mut().zip([Happening::Stdout, Happening::Stderr]) {
            let searched = stream.bytes.len();
            stream.drain()?;
            let complete = if is_last || stream.bytes.len() > LINE_LIMIT {
                stream.bytes.len()
            } else {
                stream.bytes[searched..].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| searched + at + 1)
            };
            if complete > 0 {
                let rest = stream.bytes.split_off(complete);
                let lines = std::mem::replace(&mut stream.bytes, rest);
                self.pending.extend(String::from_utf8_lossy(&lines).lines().map(|line| wrap(line.to_owned())));
            }
        }
        Ok(())
    }

    fn reap(&mut self) -> Result<Reaped> {
        // The socket only says "look again", and reading it ends with `WouldBlock`.
        let _ = self.child_signals.read_to_end(&mut Vec::new());
        let mut exit = None;
        loop {
            let (pid, how) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) => (pid, Exit::Code(code)),
                Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, Exit::Signal(signal as i32)),
                Ok(_) => return Ok(Reaped { exit, children_remain: true }),
                Err(Errno::ECHILD) => return Ok(Reaped { exit, children_remain: false }),
                Err(error) => return Err(error.into()),
            };
            if pid.as_raw().cast_unsigned() == self.pid {
                (exit, self.has_exited) = (Some(how), true);
            }
        }
    }

    /// Ends the child and all that it started.
    pub fn end(mut self, token: &Token) -> Result<()> {
        let deadline = Instant::now() + if self.has_exited { STRAGGLER_GRACE } else { Duration::ZERO };
        while self.reap()?.children_remain && Instant::now() < deadline {
            wait_readable(&[Some(self.child_signals.as_fd())], Some(deadline))?;
        }
        process_tree::end_leftovers(token, self.adopts_orphans)
    }
}

struct Reaped {
    exit: Option<Exit>,
    children_remain: bool,
}

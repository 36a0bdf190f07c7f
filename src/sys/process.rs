//! The one door for child processes. It sets their folder, environment, stdin, process group and deadline.

use std::ffi::OsStr;
use std::fmt;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::environment::{self, Changes};
use super::latch::Latch;
use super::process_tree;
use crate::model::ids::Token;
use crate::model::text::{one_line, tail};

/// How much of a shell command's output is kept. The end is what says why it failed.
const SHELL_OUTPUT_LIMIT: usize = 1 << 20;

pub struct Cmd {
    command: Command,
    input: Vec<u8>,
    timeout: Option<Duration>,
    latch: Option<Latch>,
    is_shell: bool,
    output_limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut(Duration),
    Cancelled,
}

#[derive(Debug)]
pub struct Output {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The command, for messages.
    pub label: String,
}

impl Cmd {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        #[expect(clippy::disallowed_methods)]
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        for name in environment::misdirecting() {
            command.env_remove(name);
        }
        Self { command, input: Vec::new(), timeout: None, latch: None, is_shell: false, output_limit: usize::MAX }
    }

    /// A user's command line. Its stderr is merged into its stdout, of which only the end is kept, and nothing that
    /// it starts outlives it.
    pub fn shell(script: &str) -> Self {
        Self { is_shell: true, output_limit: SHELL_OUTPUT_LIMIT, ..Self::new("sh").args(["-c", script]) }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir).env("PWD", dir);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn envs(mut self, changes: &Changes) -> Self {
        for (name, value) in changes.iter() {
            match value {
                Some(value) => self.command.env(name, value),
                None => self.command.env_remove(name),
            };
        }
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    /// Keeps at least this many bytes from the end of each stream, and at most a few times as many.
    pub fn keep_last(self, bytes: usize) -> Self {
        Self { output_limit: bytes, ..self }
    }

    /// Ends the command early once the latch is set.
    pub fn cancel_on<'a>(self, latch: impl Into<Option<&'a Latch>>) -> Self {
        Self { latch: latch.into().cloned(), ..self }
    }

    fn label(&self) -> String {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let words: Vec<_> = words.skip(if self.is_shell { 2 } else { 0 }).map(OsStr::to_string_lossy).collect();
        one_line(&words.join(" "), 160)
    }

    /// Starts a long-lived process that the caller talks to and waits for.
    pub fn spawn(mut self, stdin: Stdio, stdout: Stdio, stderr: Stdio) -> Result<Child> {
        tracing::debug!(command = self.label(), "spawn");
        let spawned = self.command.stdin(stdin).stdout(stdout).stderr(stderr).spawn();
        spawned.with_context(|| format!("cannot start `{}`", self.command.get_program().display()))
    }

    pub(super) fn configure(mut self, change: impl FnOnce(&mut Command)) -> Self {
        change(&mut self.command);
        self
    }

    /// Replaces this process, which keeps its terminal. Returns only if that fails.
    pub fn exec(mut self, stdin: Stdio) -> anyhow::Error {
        let error = self.command.stdin(stdin).exec();
        anyhow!(error).context(format!("cannot start `{}`", self.command.get_program().display()))
    }

    /// Runs to the end. Only a failure to start is an error.
    pub fn output(mut self) -> Result<Output> {
        let label = self.label();
        let (input, latch, timeout) = (std::mem::take(&mut self.input), self.latch.take(), self.timeout);
        let token = self.is_shell.then(Token::random);
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        let stderr_writer = if self.is_shell { stdout_writer.try_clone()? } else { stderr_writer };
        let limit = self.output_limit;
        if let Some(token) = &token {
            self.command.env(environment::mark(token), "1");
        }
        self.command.process_group(0);
        let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let mut child = self.spawn(stdin, stdout_writer.into(), stderr_writer.into())?;
        let group = Pid::from_raw(child.id().cast_signed());
        let mut streams = [Stream::new(stdout)?, Stream::new(stderr)?];

        // A background child can hold the pipes open, so the exit has a descriptor of its own.
        let (exited, exited_writer) = io::pipe()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A child that stops reading has its own exit status to say why.
            std::thread::spawn(move || stdin.write_all(&input));
        }
        let waiter = std::thread::spawn(move || (child.wait(), drop(exited_writer)).0);
        let deadline = timeout.map(|limit| Instant::now() + limit);
        let cut_short = loop {
            let mut watched = vec![Some(exited.as_fd()), latch.as_ref().map(Latch::as_fd)];
            watched.extend(streams.iter().map(Stream::fd));
            let ready = wait_readable(&watched, deadline)?;
            for stream in &mut streams {
                stream.drain()?;
                stream.keep_last(limit);
            }
            if ready[0] {
                break None;
            } else if ready[1] {
                break Some(Exit::Cancelled);
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break timeout.map(Exit::TimedOut);
            }
        };
        if cut_short.is_some() {
            // Git removes its lock files on SIGTERM. Either signal fails only if the group has gone.
            let _ = killpg(group, Signal::SIGTERM);
            if !wait_readable(&[Some(exited.as_fd())], Some(Instant::now() + process_tree::GRACE))?[0] {
                let _ = killpg(group, Signal::SIGKILL);
            }
        }
        if let Some(token) = &token {
            process_tree::end_marked(token)?;
        }
        let status = waiter.join().map_err(|_| anyhow!("lost track of `{label}`"))??;
        let [stdout, stderr] = streams.map(|stream| stream.bytes);
        Ok(Output { exit: cut_short.unwrap_or(status.into()), stdout, stderr, label })
    }

    /// Runs to the end and requires success.
    pub fn run(self) -> Result<Output> {
        let output = self.output()?;
        if output.succeeded() { Ok(output) } else { Err(output.into_error()) }
    }

    /// The stdout of a successful run, less its final line break.
    pub fn text(self) -> Result<String> {
        Ok(self.run()?.text())
    }

    /// The NUL-separated records that a successful run printed.
    pub fn records(self) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.run()?.stdout).split_terminator('\0').map(str::to_owned).collect())
    }

    /// Runs a command whose exit status of 0 or 1 is its answer; `Some` holds the stdout of a 0.
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.exit {
            Exit::Code(0) => Ok(Some(output.text())),
            Exit::Code(1) => Ok(None),
            _ => Err(output.into_error()),
        }
    }
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.stdout.strip_suffix(b"\n").unwrap_or(&self.stdout)).into_owned()
    }

    /// The end of what the command printed.
    pub fn complaint(&self) -> String {
        let printed = String::from_utf8_lossy(&[self.stdout.as_slice(), &self.stderr].concat()).into_owned();
        tail(&printed, 6000).into_owned()
    }

    pub fn into_error(self) -> anyhow::Error {
        let complaint = self.complaint();
        let message =
            format!("`{}` {}{}{complaint}", self.label, self.exit, if complaint.is_empty() { "" } else { ": " });
        CommandFailed { exit: self.exit, message }.into()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct CommandFailed {
    pub exit: Exit,
    message: String,
}

/// Whether the error is of a command that was killed or that crashed, and so might go better another time.
pub fn was_killed(error: &anyhow::Error) -> bool {
    let exit = error.downcast_ref::<CommandFailed>().map(|failed| failed.exit);
    exit.is_some_and(|exit| matches!(exit, Exit::Signal(_)) || exit.is_by_sigkill())
}

impl Exit {
    /// A shell, and git, pass on the signal that killed their child as a status.
    pub fn is_by_sigkill(self) -> bool {
        [Self::Signal(libc::SIGKILL), Self::Code(128 + libc::SIGKILL)].contains(&self)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signal(status.signal().unwrap_or_default()), Self::Code)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(number) => {
                write!(
                    f,
                    "was killed by signal {number} ({})",
                    Signal::try_from(number).map_or("unknown", Signal::as_str)
                )
            }
            Self::TimedOut(limit) => write!(f, "timed out after {}", crate::model::time::Span(limit)),
            Self::Cancelled => f.write_str("was stopped"),
        }
    }
}

/// The reading end of a child's pipe, which never blocks.
pub(super) struct Stream {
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
pub(super) fn wait_readable(fds: &[Option<BorrowedFd<'_>>], deadline: Option<Instant>) -> io::Result<Vec<bool>> {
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

/// Leaves the terminal's session and drops every descriptor that a caller leaked, so that nobody's pipe stays open.
/// It must run before anything is opened.
pub fn become_daemon() -> Result<()> {
    nix::unistd::setsid().context("cannot start a new session")?;
    let names: Vec<_> = std::fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name()).collect();
    for fd in names.iter().filter_map(|name| name.to_str()?.parse::<i32>().ok()).filter(|fd| *fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_background_child_neither_holds_up_a_shell_command_nor_outlives_it() {
        let pid = Cmd::shell("sleep 600 & echo $!").text().unwrap().parse().unwrap();
        assert!(!process_tree::is_running(pid));
    }

    #[test]
    fn a_command_that_floods_and_ignores_sigterm_still_times_out() {
        let limit = Duration::from_millis(50);
        let output = Cmd::shell("trap '' TERM; yes").timeout(limit).output().unwrap();
        assert_eq!(output.exit, Exit::TimedOut(limit));
        assert!(output.stdout.len() <= 3 * SHELL_OUTPUT_LIMIT);
    }

    #[test]
    fn input_larger_than_a_pipe_goes_through() {
        let input = vec![b'x'; 3 << 20];
        assert_eq!(Cmd::new("cat").input(input.clone()).run().unwrap().stdout, input);
    }
}

//! The one door for child processes. It sets their folder, environment, stdin, process group and deadline.

mod output;
mod pipes;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

pub use self::output::{Exit, Output, unless_killed, was_killed};
pub(super) use self::pipes::{Stream, wait_readable};
use super::environment::{self, Changes};
use super::latch::Latch;
use super::process_tree;
use crate::model::ids::Token;
use crate::model::text::one_line;

/// How much of a shell command's output is kept. The end is what says why it failed.
const SHELL_OUTPUT_LIMIT: usize = 1 << 20;

pub struct Cmd {
    command: Command,
    input: Vec<u8>,
    timeout: Option<Duration>,
    latch: Option<Latch>,
    is_shell: bool,
    /// How many of the first words are sw's own, and so are left out of messages.
    unsaid_words: usize,
    output_limit: usize,
}

impl Cmd {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        #[expect(clippy::disallowed_methods)]
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        for name in environment::misdirecting() {
            command.env_remove(name);
        }
        Self {
            command,
            input: Vec::new(),
            timeout: None,
            latch: None,
            is_shell: false,
            unsaid_words: 0,
            output_limit: usize::MAX,
        }
    }

    /// A user's command line. Its stderr is merged into its stdout, of which only the end is kept, and nothing that
    /// it starts outlives it.
    pub fn shell(script: &str) -> Self {
        Self {
            is_shell: true,
            unsaid_words: 2,
            output_limit: SHELL_OUTPUT_LIMIT,
            ..Self::new("sh").args(["-c", script])
        }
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
            set_or_remove(&mut self.command, name, value);
        }
        self
    }

    /// Puts a program, which is to become this command, and its arguments before it.
    pub fn behind(self, launcher: &[OsString]) -> Self {
        let Some((program, args)) = launcher.split_first() else { return self };
        let mut command = Self::new(program).args(args).arg(self.command.get_program()).command;
        command.args(self.command.get_args());
        for (name, value) in self.command.get_envs() {
            set_or_remove(&mut command, name, value);
        }
        if let Some(dir) = self.command.get_current_dir() {
            command.current_dir(dir);
        }
        Self { command, unsaid_words: self.unsaid_words + launcher.len(), ..self }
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
        let words: Vec<_> = words.skip(self.unsaid_words).map(OsStr::to_string_lossy).collect();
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

pub(super) fn set_or_remove(command: &mut Command, variable: &OsStr, value: Option<&OsStr>) {
    match value {
        Some(value) => command.env(variable, value),
        None => command.env_remove(variable),
    };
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

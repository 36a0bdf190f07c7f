//! A git process that stays up and answers one request after another.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::{Git, TIME_LIMIT};
use crate::sys::process::{Exit, Output, wait_readable};

/// Dropping it closes git's input, which makes git give up whatever it has not been told to finish.
pub(super) struct Session {
    child: Child,
    answers: BufReader<ChildStdout>,
    complaints: File,
    label: String,
}

impl Session {
    pub fn start(git: &Git, args: &[&str]) -> Result<Self> {
        let complaints = tempfile::tempfile()?;
        let cmd = git.cmd(args).configure(|command| {
            command.process_group(0);
        });
        let mut child = cmd.spawn(Stdio::piped(), Stdio::piped(), complaints.try_clone()?.into())?;
        let answers = BufReader::new(child.stdout.take().context("git has no output")?);
        Ok(Self { child, answers, complaints, label: format!("git {}", args.join(" ")) })
    }

    /// Sends one request, and returns the first line of the answer.
    pub fn ask(&mut self, request: &[u8]) -> Result<String> {
        if let Some(input) = &mut self.child.stdin {
            // If git has gone, the missing answer says why.
            let _ = input.write_all(&[request, b"\n"].concat());
        }
        let deadline = Instant::now() + TIME_LIMIT;
        while self.answers.buffer().is_empty()
            && !wait_readable(&[Some(self.answers.get_ref().as_fd())], Some(deadline))?[0]
        {
            if Instant::now() >= deadline {
                killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGTERM)?;
                return Err(self.failure(Some(Exit::TimedOut(TIME_LIMIT)))?);
            }
        }
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        if line.pop() == Some('\n') { Ok(line) } else { Err(self.failure(None)?) }
    }

    /// The rest of an answer.
    pub fn read(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        if self.answers.read_exact(&mut bytes).is_ok() { Ok(bytes) } else { Err(self.failure(None)?) }
    }

    fn failure(&mut self, exit: Option<Exit>) -> Result<anyhow::Error> {
        let exit = exit.unwrap_or(self.child.wait()?.into());
        let mut stderr = Vec::new();
        self.complaints.rewind()?;
        self.complaints.read_to_end(&mut stderr)?;
        Ok(Output { exit, stdout: Vec::new(), stderr, label: self.label.clone() }.into_error())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Waiting closes the input first. It fails only if git has been waited for already.
        let _ = self.child.wait();
    }
}

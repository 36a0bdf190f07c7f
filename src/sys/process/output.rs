//! How a command ended and what it printed, and the error that a failure makes.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::model::text::tail;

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
struct CommandFailed {
    exit: Exit,
    message: String,
}

/// Whether the error is of a command that was killed or that crashed, and so might go better another time.
pub fn was_killed(error: &anyhow::Error) -> bool {
    let exit = error.downcast_ref::<CommandFailed>().map(|failed| failed.exit);
    exit.is_some_and(|exit| matches!(exit, Exit::Signal(_)) || exit.is_by_sigkill())
}

/// Passes a kill on as the outer error, for a caller that works around other failures. A killed git leaves its locks,
/// so the next command would fail in a way that looks lasting.
pub fn unless_killed<T>(result: anyhow::Result<T>) -> anyhow::Result<anyhow::Result<T>> {
    match result {
        Err(error) if was_killed(&error) => Err(error),
        other => Ok(other),
    }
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

//! The standard streams, where the standard library hides too much.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::process::wait_readable;

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Rust opens /dev/null in place of a closed stdout before `main`, so the look has to come before that.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn look_at_stdout() {
        // SAFETY: F_GETFD only asks whether the descriptor is open.
        STDOUT_WAS_CLOSED.store(unsafe { libc::fcntl(1, libc::F_GETFD) } == -1, Ordering::Relaxed);
    }
    look_at_stdout
};

/// Writes all of the text to stdout, or fails.
pub fn write_out(text: impl AsRef<[u8]>) -> io::Result<()> {
    if STDOUT_WAS_CLOSED.load(Ordering::Relaxed) {
        return Err(io::Error::other("stdout is closed"));
    }
    io::Write::write_all(&mut std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?), text.as_ref())
}

/// Stderr for a logger that writes each entry in one piece.
pub struct RedactedStderr;

impl io::Write for RedactedStderr {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(super::environment::redact(&String::from_utf8_lossy(entry)).as_bytes())?;
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The JSON value that a hook's caller wrote to stdin, if there is one. It does not wait for stdin to close.
pub fn read_hook_input<T: serde::de::DeserializeOwned>(patience: Duration) -> Result<Option<T>> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    let mut chunk = vec![0; 1 << 16];
    loop {
        let is_readable = wait_readable(&[Some(stdin.as_fd())], Some(Instant::now() + patience))?[0];
        let length = if is_readable { nix::unistd::read(&stdin, &mut chunk)? } else { 0 };
        bytes.extend_from_slice(&chunk[..length]);
        if length > 0 && bytes.trim_ascii_start().starts_with(b"{") && !bytes.trim_ascii_end().ends_with(b"}") {
            continue;
        }
        match serde_json::from_slice(&bytes) {
            Ok(value) => return Ok(Some(value)),
            Err(error) if error.is_eof() && length > 0 => {}
            Err(_) => return Ok(None),
        }
    }
}

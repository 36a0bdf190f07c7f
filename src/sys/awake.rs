//! Keeps the machine from idle sleep.

use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::process::Cmd;

/// The helper would otherwise compete with the worker whose start it follows.
const DELAY: Duration = Duration::from_millis(200);

/// The helper holds its lock for as long as `cat` can read from this process, so it cannot outlive a crash.
pub struct KeepAwake {
    _until_dropped: mpsc::Sender<()>,
}

impl KeepAwake {
    /// Does nothing on a system that has no such helper.
    pub fn start() -> Self {
        let helper = if cfg!(target_os = "macos") {
            Cmd::new("caffeinate").arg("-i")
        } else {
            Cmd::new("systemd-inhibit").args(["--what=idle", "--who=sw", "--why=Agents are working"])
        };
        let (sender, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            if dropped.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout)
                && let Ok(mut helper) = helper.arg("cat").spawn(Stdio::piped(), Stdio::null(), Stdio::null())
            {
                let _ = dropped.recv();
                let _ = helper.wait();
            }
        });
        Self { _until_dropped: sender }
    }
}

//! Keeps the machine from idle sleep.

use std::process::{Child, Stdio};

use super::process::Cmd;

/// The helper holds its lock for as long as `cat` can read from this process, so it cannot outlive a crash.
pub struct KeepAwake(Option<Child>);

impl KeepAwake {
    /// Does nothing on a system that has no such helper.
    pub fn start() -> Self {
        let helper = if cfg!(target_os = "macos") {
            Cmd::new("caffeinate").arg("-i")
        } else {
            Cmd::new("systemd-inhibit").args(["--what=idle", "--who=sw", "--why=Agents are working"])
        };
        Self(helper.arg("cat").spawn(Stdio::piped(), Stdio::null(), Stdio::null()).ok())
    }
}

impl Drop for KeepAwake {
    fn drop(&mut self) {
        if let Some(mut helper) = self.0.take() {
            std::thread::spawn(move || helper.wait());
        }
    }
}

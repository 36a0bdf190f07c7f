//! A builder's sandbox for the gates, and for sw's other commands that run what an agent wrote.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::{opened, surroundings};
use crate::model::config::{Checkout, Config};
use crate::project::Project;
use crate::sys::process::Cmd;
use crate::sys::{environment, sandbox};

/// How programs report a write that the sandbox refused.
const REFUSED_WRITES: [&str; 3] = ["permission denied", "read-only file system", "operation not permitted"];
const HINT: &str = "(this runs in the sandbox; the user can open a folder to it with `sandbox.write` in the config, or \
                    free it with `sandbox.gates: false`)";

/// The default confines nothing.
#[derive(Default)]
pub struct GateSandbox {
    launcher: Vec<OsString>,
}

impl GateSandbox {
    pub fn around(project: &Project, config: &Config, checkout: &Checkout, worktree: &Path) -> Result<Self> {
        if !(config.sandbox.enabled && config.sandbox.gates && sandbox::support().is_available()) {
            return Ok(Self::default());
        }
        if let Err(error) = sandbox::create_caches(&environment::home()?) {
            tracing::warn!("{error:#}");
        }
        let confinement = opened(surroundings(project, config, checkout, Some(worktree))?, project, Some(worktree));
        let words =
            ["internal", "confine", "--within", &serde_json::to_string(&confinement)?, "--"].map(OsString::from);
        Ok(Self { launcher: [project.program()?.into()].into_iter().chain(words).collect() })
    }

    pub fn confine(&self, cmd: Cmd) -> Cmd {
        cmd.behind(&self.launcher)
    }

    /// What a command that failed has printed, with a hint if the sandbox may be why.
    pub fn explain(&self, printed: &str) -> String {
        let may_be_why =
            !self.launcher.is_empty() && REFUSED_WRITES.iter().any(|error| printed.to_lowercase().contains(error));
        if may_be_why { format!("{}\n{HINT}", printed.trim_end()) } else { printed.to_owned() }
    }
}

//! The OS sandbox around a worker's shell. It confines writes only: reads, programs and the network stay free.

mod caches;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", test))]
mod macos;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

pub use caches::{create_caches, default_writable};
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "macos")]
use macos as platform;

/// Which sandbox this machine has. Its `Display` tells a user why there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Landlock,
    /// Landlock ABI 2, which cannot stop `truncate(2)`.
    LandlockWithoutTruncate,
    SandboxExec,
    LandlockTooOld,
    LandlockDisabled,
    LandlockMissing,
    SandboxExecMissing,
}

impl Support {
    pub fn is_available(self) -> bool {
        matches!(self, Self::Landlock | Self::LandlockWithoutTruncate | Self::SandboxExec)
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Landlock => "Landlock",
            Self::LandlockWithoutTruncate => "Landlock, which before Linux 6.2 cannot stop a file from being truncated",
            Self::SandboxExec => "sandbox-exec",
            Self::LandlockTooOld => "no sandbox: this kernel's Landlock is too old for git; Linux 5.19 or later has it",
            Self::LandlockDisabled => {
                "no sandbox: Landlock is turned off; add `landlock` to the kernel's `lsm=` option"
            }
            Self::LandlockMissing => "no sandbox: this kernel has no Landlock, or a container's filter hides it",
            Self::SandboxExecMissing => "no sandbox: /usr/bin/sandbox-exec is missing",
        })
    }
}

pub fn support() -> Support {
    platform::support()
}

/// What may be written. The deepest entry that holds a path decides, and a path in both lists is protected.
/// A path under no entry cannot be written. Entries that do not exist when the sandbox starts are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
}

/// Replaces this process with `argv`, confined, or unconfined where [`support`] finds no sandbox.
/// Returns only on failure. Call it before any thread is started.
#[allow(clippy::disallowed_methods)]
pub fn exec_confined(confinement: &Confinement, argv: &[OsString]) -> anyhow::Error {
    let Some(program) = argv.first() else { return anyhow!("no command was given to run in the sandbox") };
    let launcher = if support().is_available() { platform::confine(&Rules::new(confinement)) } else { Ok(Vec::new()) };
    let argv = match launcher {
        Ok(launcher) => [&launcher, argv].concat(),
        Err(error) => return error.context("cannot start the sandbox"),
    };
    let error = Command::new(&argv[0]).args(&argv[1..]).exec();
    anyhow::Error::new(error).context(format!("cannot run {}", program.display()))
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Writable,
    Protected,
}

/// The real paths at which access changes, each folder before what is in it.
struct Rules(BTreeMap<PathBuf, Access>);

impl Rules {
    fn new(confinement: &Confinement) -> Self {
        let writable = confinement.writable.iter().map(|path| (path, Access::Writable));
        let protected = confinement.protected.iter().map(|path| (path, Access::Protected));
        let real = writable.chain(protected).filter_map(|(path, access)| Some((path.canonicalize().ok()?, access)));
        let mut rules = Self(BTreeMap::new());
        for (path, access) in real.collect::<BTreeMap<_, _>>() {
            if rules.access(&path) != access {
                rules.0.insert(path, access);
            }
        }
        rules
    }

    fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|folder| self.0.get(folder).copied()).unwrap_or(Access::Protected)
    }
}

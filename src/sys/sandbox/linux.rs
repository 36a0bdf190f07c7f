//! The sandbox on Linux: Landlock.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules};
use nix::errno::Errno;
use nix::libc;

use super::{Access, Rules, Support, mounts};

pub fn support() -> Support {
    const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;
    let no_attributes = std::ptr::null::<u8>();
    // SAFETY: with this flag the call reads no memory and only returns a number.
    let abi = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, no_attributes, 0_usize, LANDLOCK_CREATE_RULESET_VERSION)
    };
    match Errno::result(abi) {
        Ok(3..) => Support::Landlock,
        Ok(2) => Support::LandlockWithoutTruncate,
        Ok(_) => Support::LandlockTooOld,
        Err(Errno::EOPNOTSUPP) => Support::LandlockDisabled,
        Err(_) => Support::LandlockMissing,
    }
}

/// Confines this process, so the command needs no launcher before it.
pub fn confine(rules: &Rules) -> Result<Vec<OsString>> {
    // Landlock only adds rights, so a protected path under a writable folder needs other means.
    let holes_are_mounted = rules.with(Access::Protected).next().is_some() && mounts::protect(rules);
    if holes_are_mounted {
        restrict(rules.with(Access::Writable))?;
    } else {
        restrict(around_protected(rules))?;
    }
    Ok(Vec::new())
}

pub fn restrict(writable: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let writes = AccessFs::from_write(ABI::V3);
    let ruleset = Ruleset::default().handle_access(writes)?.create()?;
    let status = ruleset.add_rules(path_beneath_rules(writable, writes))?.restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "the kernel did not enforce the Landlock rules");
    Ok(())
}

/// The writable paths, with each folder that holds a protected path replaced by its other entries.
pub fn around_protected(rules: &Rules) -> Vec<PathBuf> {
    let mut granted = Vec::new();
    let mut pending: Vec<PathBuf> = rules.with(Access::Writable).map(PathBuf::from).collect();
    while let Some(path) = pending.pop() {
        if !rules.with(Access::Protected).any(|protected| protected.starts_with(&path)) {
            granted.push(path);
        } else if rules.access(&path) == Access::Writable {
            // A rule on a symlink would apply to its target, which may be protected.
            let entries = path.read_dir().into_iter().flatten().flatten();
            let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            pending.extend(real.map(|entry| entry.path()));
        }
    }
    granted
}

impl Rules {
    pub(super) fn with(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(move |(_, access)| **access == wanted).map(|(path, _)| path.as_path())
    }
}

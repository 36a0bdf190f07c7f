//! Makes protected paths read-only in a private mount namespace, so that the folder around them, often `/tmp`, can
//! stay writable as a whole. Landlock then forbids any change to the mounts.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, getegid, geteuid};
use nix::{NixPath, libc};

use super::{Access, Rules};

const NONE: Option<&str> = None;

/// Returns whether the protected paths are now read-only. Many containers and some distributions do not allow it.
pub fn protect(rules: &Rules) -> bool {
    is_possible(rules) && enter_and_mount(rules).is_ok()
}

/// Tries in a child first: a system may grant a namespace but no rights in it, and there is no way back out.
pub fn is_possible(rules: &Rules) -> bool {
    // SAFETY: the child only allocates and makes system calls, and ends without running exit handlers.
    match unsafe { fork() } {
        Ok(ForkResult::Child) => unsafe { libc::_exit(enter_and_mount(rules).is_err().into()) },
        Ok(ForkResult::Parent { child }) => waitpid(child, None) == Ok(WaitStatus::Exited(child, 0)),
        Err(_) => false,
    }
}

fn enter_and_mount(rules: &Rules) -> Result<()> {
    let cwd = std::env::current_dir()?;
    enter_namespace()?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;

    let points = mount_points(rules);
    for &point in &points {
        mount(Some(point), point, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
    }
    for &point in &points {
        set_access(point, rules.access(point))?;
    }
    // The old current folder lies beneath the new mounts, where it is still writable.
    Ok(std::env::set_current_dir(cwd)?)
}

fn enter_namespace() -> Result<()> {
    if unshare(CloneFlags::CLONE_NEWNS).is_ok() {
        return Ok(());
    }
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    Ok(fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?)
}

/// Every rule inside another, and the folders on the way to a protected one, since a mount point cannot be renamed.
fn mount_points(rules: &Rules) -> BTreeSet<&Path> {
    let mut points = BTreeSet::new();
    for protected in rules.with(Access::Protected) {
        points.extend(rules.0.keys().filter(|path| path.starts_with(protected)).map(|path| path.as_path()));
        points.extend(protected.ancestors().skip(1).take_while(|folder| !rules.0.contains_key(*folder)));
    }
    points
}

fn set_access(point: &Path, access: Access) -> Result<()> {
    let (attr_set, attr_clr, flags) = match access {
        Access::Protected => (libc::MOUNT_ATTR_RDONLY, 0, libc::AT_RECURSIVE),
        Access::Writable => (0, libc::MOUNT_ATTR_RDONLY, 0),
    };
    let attributes = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&attributes);
    // SAFETY: the path and the attributes outlive the call, which only reads them.
    let result = point.with_nix_path(|path| unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &raw const attributes, size)
    })?;
    Errno::result(result)?;
    Ok(())
}

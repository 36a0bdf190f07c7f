//! Starting and finding the coordinator from outside. Its lock says whether it runs; its pid is only shown.

pub mod ending;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::model::event::EventKind;
use crate::model::failure::failure;
use crate::project::Project;
use crate::store::{Bell, Setting};
use crate::sys::environment::{self, Changes};
use crate::sys::lock::{self, Lock};
use crate::sys::process::Cmd;
use crate::sys::{files, process_tree};

const LOG_LIMIT: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Running {
    pub pid: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub foreground: bool,
    pub exit_when_done: bool,
}

pub fn lock_path(project: &Project) -> PathBuf {
    project.state_dir().join("coordinator.lock")
}

pub fn latch_path(project: &Project) -> PathBuf {
    project.state_dir().join("coordinator.stop")
}

pub fn log_path(project: &Project) -> PathBuf {
    project.state_dir().join("coordinator.log")
}

pub fn open_log(project: &Project) -> Result<File> {
    let log = File::options().create(true).append(true).open(log_path(project))?;
    if log.metadata()?.len() > LOG_LIMIT {
        log.set_len(0)?;
    }
    Ok(log)
}

/// Held while a coordinator is being started, or is deciding to exit.
pub fn start_lock(project: &Project) -> Result<Lock> {
    Lock::acquire(&project.state_dir().join("start.lock"))
}

pub fn running(project: &Project) -> Option<Running> {
    let path = lock_path(project);
    lock::is_held(&path).then(|| std::fs::read_to_string(&path).ok()?.parse().ok()).flatten().map(|pid| Running { pid })
}

/// `None` while it runs, after a crash, and before the first start.
pub fn last_exit(project: &Project) -> Result<Option<Exit>> {
    Ok(project.store.setting(Setting::CoordinatorExit)?.map(|exit| exit.parse()).transpose()?)
}

pub fn record_exit(project: &Project, exit: Exit) -> Result<()> {
    project.store.write(|tx| {
        tx.set(Setting::CoordinatorExit, Some(&exit.to_string()))?;
        tx.log(None, EventKind::Coordinator, &exit.to_string().replace('_', " "))
    })
}

/// For a person's command that has stored work. An agent's command starts nothing, since the daemon would inherit
/// its sandbox.
pub fn ensure_running(project: &Project) -> Result<()> {
    if environment::get(environment::AGENT).is_none() {
        start(project, Options::default())?;
    }
    Ok(())
}

/// Like `ensure_running`, but leaves alone a coordinator that a person stopped. Says whether one runs now.
pub fn revive(project: &Project) -> Result<bool> {
    if !lock::is_held(&lock_path(project)) && environment::get(environment::AGENT).is_none() {
        // Looked at under the lock, or a stop that came in between would be undone.
        let starting = start_lock(project)?;
        if last_exit(project)? != Some(Exit::Stopped) {
            start_under(starting, project, Options::default())?;
        }
    }
    Ok(lock::is_held(&lock_path(project)))
}

/// Returns when a coordinator is ready, and says whether this call started it. In the foreground it becomes that
/// coordinator, and returns only if one runs already.
pub fn start(project: &Project, options: Options) -> Result<bool> {
    start_under(start_lock(project)?, project, options)
}

fn start_under(starting: Lock, project: &Project, options: Options) -> Result<bool> {
    let path = lock_path(project);
    let is_dying = running(project).is_some_and(|running| process_tree::is_being_killed(running.pid));
    if is_dying {
        lock::released_within(&path, Duration::from_secs(10));
    }
    if lock::is_held(&path) {
        if last_exit(project)?.is_none() {
            return Ok(false);
        }
        lock::wait_for_release(&path);
    }
    project.git().require_supported_version()?;
    let program = install_program(project)?;
    let mut daemon = Cmd::new(&program)
        .args(["internal", "coordinator", "--project"])
        .arg(project.common_dir())
        .args(options.exit_when_done.then_some("--exit-when-done"))
        .dir(project.common_dir())
        .envs(&daemon_environment(project, &program)?);
    project.store.write_quietly(|tx| tx.set(Setting::CoordinatorExit, None))?;
    std::fs::write(&path, "")?;
    let lock = Lock::acquire(&path)?;
    if options.foreground {
        std::fs::write(&path, std::process::id().to_string())?;
        drop(starting);
        daemon = daemon.arg("--foreground");
        return Err(daemon.exec(lock.into_stdin()));
    }
    let mut child = daemon.spawn(lock.into_stdin(), Stdio::piped(), open_log(project)?.into())?;
    std::fs::write(&path, child.id().to_string())?;
    // It writes one byte when it is ready.
    if child.stdout.take().context("the coordinator has no stdout")?.read(&mut [0])? == 0 {
        let log = std::fs::read_to_string(log_path(project)).unwrap_or_default();
        let message = format!("the coordinator did not start: {}", crate::model::text::tail(&log, 500));
        return Err(failure(message, "`sw doctor` checks the installation"));
    }
    // A caller that lives on, such as `sw wait`, must not keep a dead coordinator as a zombie.
    std::thread::spawn(move || child.wait());
    Ok(true)
}

/// Puts this binary where an upgrade will not replace it under a running swarm.
fn install_program(project: &Project) -> Result<PathBuf> {
    let program = project.program()?;
    let bin = program.parent().context("the program has no folder")?;
    files::create_private_dir(bin)?;
    // A running program whose file has been replaced is no longer at its own path; the newer one stays then.
    if let Some(own) = std::env::current_exe()?.canonicalize().ok().filter(|own| *own != program) {
        let staged = bin.join("staged");
        files::remove(&staged)?;
        std::fs::copy(&own, &staged).with_context(|| format!("cannot copy sw to {}", bin.display()))?;
        std::fs::rename(&staged, &program)?;
    }
    let shell = bin.join(crate::guard::SHELL_NAME);
    if !shell.is_symlink() {
        std::os::unix::fs::symlink("sw", shell)?;
    }
    Ok(program)
}

/// Everything that the swarm starts inherits this.
fn daemon_environment(project: &Project, program: &Path) -> Result<Changes> {
    let mut changes = project.git().fallback_identity()?;
    for name in environment::turn_variables() {
        changes.remove(name);
    }
    let (bin, path) = (program.parent().unwrap_or(program), std::env::var_os("PATH").unwrap_or_default());
    let rest = std::env::split_paths(&path).filter(|dir| dir != bin);
    changes.set("PATH", std::env::join_paths(std::iter::once(bin.to_owned()).chain(rest))?);
    Ok(changes)
}

/// Why a coordinator is not running, when it did not crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Exit {
    Stopped,
    AllWorkDone,
}

/// Looks after every ring of the bell until `look` finds something, and keeps a coordinator running meanwhile.
/// `None` means that the time ran out.
pub fn watch<T>(
    project: &Project,
    bell: Bell,
    limit: Option<Duration>,
    mut look: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    if let Some(found) = look()? {
        return Ok(Some(found));
    }
    let listener = project.store.listen(bell)?;
    let has_gone = Arc::new(AtomicBool::new(true));
    listener.until(limit, || {
        if let Some(found) = look()? {
            return Ok(Some(found));
        }
        if has_gone.swap(false, Ordering::SeqCst) {
            if !revive(project)? {
                // It may have exited because it had just finished.
                let stopped = || {
                    failure(
                        "the coordinator is stopped, so nothing can go on",
                        "`sw coordinator start` resumes the work",
                    )
                };
                return look()?.map(Some).ok_or_else(stopped);
            }
            let (path, waker, has_gone) = (lock_path(project), listener.waker(), has_gone.clone());
            std::thread::spawn(move || {
                lock::wait_for_release(&path);
                has_gone.store(true, Ordering::SeqCst);
                waker.wake();
            });
        }
        Ok(None)
    })
}

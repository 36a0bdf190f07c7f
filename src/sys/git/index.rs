//! Holds a checkout's index across several git commands, with a lock that can be told from anybody else's.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Git;
use crate::model::failure::failure;
use crate::sys::environment::Changes;
use crate::sys::files;

const SIGNATURE: &str = "sw is landing work here. If it was killed, `sw coordinator start` puts this checkout right.\n";
/// Editors and shell prompts take the lock for a moment all the time.
const PATIENCE: Duration = Duration::from_secs(2);

/// Git works on a draft of the index, which replaces the real one in one step, or not at all.
pub struct HeldIndex {
    git: Git,
    git_dir: PathBuf,
}

impl HeldIndex {
    pub fn take(git: &Git, git_dir: &Path) -> Result<Self> {
        let lock = git_dir.join("index.lock");
        let mut signed = tempfile::Builder::new().prefix("sw-lock").tempfile_in(git_dir)?;
        std::io::Write::write_all(&mut signed, SIGNATURE.as_bytes())?;
        let started = Instant::now();
        while let Err(refused) = signed.persist_noclobber(&lock) {
            if refused.error.kind() != ErrorKind::AlreadyExists {
                return Err(refused.error).with_context(|| format!("cannot create {}", lock.display()));
            }
            if started.elapsed() > PATIENCE {
                return Err(failure(
                    format!("another git is at work in {}: {} exists", git.dir().display(), lock.display()),
                    "let it finish, or remove that file if it has crashed",
                ));
            }
            signed = refused.file;
            std::thread::sleep(Duration::from_millis(20));
        }
        let draft = git_dir.join("sw-index");
        let held = Self {
            git: git.clone().with(Changes::default().set("GIT_INDEX_FILE", &draft)),
            git_dir: git_dir.to_owned(),
        };
        files::remove(&draft.with_extension("lock"))?;
        files::remove(&draft)?;
        copy_index(git_dir, &draft)?;
        Ok(held)
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn commit(self) -> Result<()> {
        let index = self.git_dir.join("index");
        std::fs::rename(self.git_dir.join("sw-index"), &index)
            .with_context(|| format!("cannot write {}", index.display()))
    }

    /// Removes the lock if it is sw's. Its holder must be known to have gone.
    pub fn clear_lock(git_dir: &Path) -> Result<()> {
        let lock = git_dir.join("index.lock");
        if std::fs::read(&lock).is_ok_and(|content| content == SIGNATURE.as_bytes()) {
            files::remove(&git_dir.join("sw-index"))?;
            files::remove(&lock)?;
        }
        Ok(())
    }
}

impl Drop for HeldIndex {
    fn drop(&mut self) {
        if let Err(error) = Self::clear_lock(&self.git_dir) {
            tracing::warn!("{error:#}");
        }
    }
}

/// Copies the index, if there is one. Git tells which files are unchanged partly by the index's own time.
pub(super) fn copy_index(git_dir: &Path, copy: &Path) -> Result<()> {
    let index = git_dir.join("index");
    if let Ok(metadata) = index.metadata() {
        std::fs::copy(index, copy)?;
        std::fs::File::options().write(true).open(copy)?.set_modified(metadata.modified()?)?;
    }
    Ok(())
}

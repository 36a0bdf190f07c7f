//! The pooled worktrees. Each step can be repeated after a crash.

mod follow;
mod furnish;
pub mod gates;
mod nested;
pub mod pool;
mod reset;
pub mod saved;
pub mod stale_locks;
mod submodules;
pub mod unseen;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::model::config::Config;
use crate::model::event::EventKind;
use crate::model::ids::{Branch, CommitId, SlotId, Token};
use crate::model::time::Moment;
use crate::project::Project;
use crate::runtime::credentials;
use crate::sys::environment::{self, Changes};
use crate::sys::git::{self, Git, NO_HOOKS};
use crate::sys::latch::Latch;
use crate::sys::lock::{Lease, Lock};
use crate::sys::process::{self, Cmd};

/// Blocks of ten ports, from 10000 up to where Linux starts to hand out ports of its own.
const PORT_BLOCKS: u64 = 2270;
const CHECKOUTS_PER_CORE: u64 = 8;
/// A checkout that waits for a hook or a download must not hold up the others for long.
const LONGEST_LEASE: Duration = Duration::from_secs(3);

pub struct Worktree<'a> {
    project: &'a Project,
    config: &'a Config,
    pub slot: SlotId,
    pub path: PathBuf,
    /// For everything that runs here.
    environment: Changes,
    /// Lists what sw put here and no commit may take in.
    excludes: PathBuf,
}

impl<'a> Worktree<'a> {
    pub fn new(project: &'a Project, config: &'a Config, slot: SlotId) -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        project.home()?.hash(&mut hasher);
        let block = (hasher.finish() % PORT_BLOCKS + slot.0.cast_unsigned()) % PORT_BLOCKS;
        let mut environment = credentials::withheld(config);
        environment.extend(&git::reftable::patience(project.common_dir()));
        environment.set(environment::SLOT, slot.to_string()).set(environment::PORT, (10_000 + block * 10).to_string());
        let excludes = project.state_dir().join(format!("excludes/{slot}"));
        Ok(Self { project, config, slot, path: project.worktree_path(slot)?, environment, excludes })
    }

    /// A folder of the user's, for a node that has no lane. Nothing here may check it out or reset it.
    pub fn outside_pool(project: &'a Project, config: &'a Config, path: PathBuf) -> Self {
        Self {
            project,
            config,
            slot: SlotId(0),
            path,
            environment: credentials::withheld(config),
            excludes: PathBuf::new(),
        }
    }

    /// Marks all that runs here, so that it can be ended after a crash.
    pub fn marked(mut self, token: &Token) -> Self {
        self.environment.set(environment::mark(token), "1");
        self
    }

    pub fn environment(&self) -> Changes {
        let mut changes = self.environment.clone();
        // `info/exclude` and the config file are shared by all worktrees, the user's too.
        if self.excludes.exists() {
            changes.set_for_git("core.excludesFile", &self.excludes);
        }
        changes
    }

    pub fn git(&self) -> Git {
        Git::at(&self.path).with(&self.environment())
    }

    /// One of the user's command lines, at the top of the worktree and under the gates' time limit.
    pub fn shell(&self, script: &str, latch: &Latch) -> Cmd {
        Cmd::shell(script)
            .dir(&self.path)
            .envs(&self.environment())
            .timeout(self.config.gate_timeout.0)
            .cancel_on(latch)
    }

    /// The worktree's own git dir, or `None` if the worktree or git's record of it has gone.
    pub fn git_dir(&self) -> Option<PathBuf> {
        git_dir_of(&self.path).filter(|git_dir| !git::debris::is_half_made(git_dir))
    }

    pub fn exists(&self) -> bool {
        self.git_dir().is_some()
    }

    pub fn is_merging(&self) -> bool {
        self.git_dir().is_some_and(|dir| dir.join("MERGE_HEAD").exists())
    }

    pub fn is_rebasing(&self) -> bool {
        self.git_dir().is_some_and(|dir| ["rebase-merge", "rebase-apply"].iter().any(|state| dir.join(state).exists()))
    }

    /// Removes the lock files that a killed git left.
    pub fn clear_stale_locks(&self, branch: Option<&Branch>) -> Result<()> {
        stale_locks::clear(self.project, self.git_dir(), branch)
    }

    /// Makes the worktree hold the commit, on the branch if one is given. Changes to tracked files are overwritten.
    pub fn check_out(&self, branch: Option<&Branch>, commit: &CommitId) -> Result<()> {
        let before = if self.has_own_clones() { self.git().resolve("HEAD")? } else { None };
        let Some(before) = before else { return self.check_out_files(branch, commit) };
        // Git would leave the files of a submodule that has been removed.
        for (path, _) in self.moves(&before, commit)?.iter().filter(|(_, link)| link.is_none()) {
            self.empty_folder(path)?;
        }
        self.check_out_files(branch, commit)?;
        self.follow_links(&before, commit)?.iter().try_for_each(|(path, _)| self.empty_folder(path))
    }

    fn check_out_files(&self, branch: Option<&Branch>, commit: &CommitId) -> Result<()> {
        let is_new = !self.exists();
        let _lease = is_new.then(|| self.wait_to_check_out()).transpose()?;
        if is_new {
            self.register(commit)?;
        }
        let place = branch.map_or(vec!["--detach"], |branch| vec!["--no-track", "-B", branch.as_str()]);
        let options = ["-c", "submodule.recurse=false", "checkout", "--quiet", "--force", "--ignore-other-worktrees"];
        let check_out = |first: &[&str]| self.git().cmd(first).args(options).args(&place).arg(commit).run();
        // Git dies if it meets a worktree that another process is just creating, so the second try waits for that.
        let again = |_| {
            self.clear_stale_locks(branch)?;
            self.registry_lock().and_then(|_lock| check_out(&[]))
        };
        let Err(error) = process::unless_killed(check_out(&[]).or_else(again))? else {
            if let Some(git_dir) = self.git_dir().filter(|_| is_new) {
                // It only saves time.
                let _ = git::racy::vouch_for_checkout(&git_dir, &self.path);
            }
            return Ok(());
        };
        // A post-checkout hook cannot undo a checkout, but git exits with its status. Many need the set-up first.
        check_out(&NO_HOOKS)?;
        self.warn(&format!("a git hook failed, so the worktree was checked out without hooks: {error:#}"))
    }

    fn warn(&self, text: &str) -> Result<()> {
        self.note(EventKind::Warning, text)
    }

    fn note(&self, kind: EventKind, text: &str) -> Result<()> {
        self.project.store.note(self.project.store.slot_owner(self.slot)?, kind, text)
    }

    /// Only a few new worktrees are checked out at a time, so that the first agents need not wait for the last.
    fn wait_to_check_out(&self) -> Result<Lease> {
        let at_once = std::thread::available_parallelism()?.get() as u64 * CHECKOUTS_PER_CORE;
        let place = self.slot.0.cast_unsigned() % at_once;
        Ok(Lock::acquire(&self.project.state_folder("checkouts")?.join(place.to_string()))?.for_at_most(LONGEST_LEASE))
    }

    fn registry_lock(&self) -> Result<Lock> {
        Lock::acquire(&self.project.state_dir().join("worktrees.lock"))
    }

    fn register(&self, commit: &CommitId) -> Result<()> {
        git::debris::forget_half_made(self.project.common_dir(), &self.path)?;
        if self.has_files_in("") {
            // Git no longer knows these files, so they cannot be saved under a ref.
            let aside = self.path.with_extension(format!("orphaned-{}", Moment::now().0));
            std::fs::rename(&self.path, &aside)?;
            let text = format!("git had lost track of a worktree; its files are now in {}", aside.display());
            self.warn(&text)?;
        }
        if git::register_plainly(self.project.common_dir(), self.project.state_dir(), &self.path, commit)? {
            return Ok(());
        }
        let _lock = self.registry_lock()?;
        // Forcing twice takes over the record of a worktree that was deleted by hand, or left half made.
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--no-checkout", "--detach"];
        self.project.git().cmd(add).arg(&self.path).arg(commit).run().map(drop)
    }
}

/// `None` unless the folder is itself the top of a checkout.
fn git_dir_of(top: &Path) -> Option<PathBuf> {
    let location = git::locate(top).ok().flatten()?;
    (location.worktree.as_deref() == Some(top)).then_some(location.git_dir)
}

/// An ignore pattern for a configured path. Without the slash, `target` would also hide a new `src/target/mod.rs`.
fn from_top(path: &str) -> String {
    format!("/{}", path.trim_start_matches("./"))
}

/// The options that make git, in the repository at `folder`, pass over these configured paths.
fn sparing<'a>(paths: impl IntoIterator<Item = &'a String>, folder: &str) -> Vec<String> {
    let inside = paths.into_iter().filter_map(|path| {
        if folder.is_empty() || path.starts_with("**/") {
            Some(path.as_str())
        } else {
            path.trim_start_matches("./").strip_prefix(folder)?.strip_prefix('/')
        }
    });
    inside.map(|path| format!("--exclude={}", from_top(path))).collect()
}

//! The pooled worktrees. Each step can be repeated after a crash.

pub mod gates;
pub mod pool;
pub mod saved;
pub mod stale_locks;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::model::config::{Checkout, Config, WorktreeConfig};
use crate::model::event::EventKind;
use crate::model::ids::{Branch, CommitId, SlotId, Token};
use crate::project::Project;
use crate::runtime::credentials;
use crate::sys::environment::{self, Changes};
use crate::sys::files;
use crate::sys::git::{self, Git, NO_HOOKS};
use crate::sys::latch::Latch;
use crate::sys::lock::{Lease, Lock};
use crate::sys::process::Cmd;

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
            let index: usize = environment::get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
            changes.set("GIT_CONFIG_COUNT", (index + 1).to_string());
            changes.set(format!("GIT_CONFIG_KEY_{index}"), "core.excludesFile");
            changes.set(format!("GIT_CONFIG_VALUE_{index}"), &self.excludes);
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
        let location = git::locate(&self.path).ok().flatten();
        let own = location.filter(|location| location.worktree.as_ref() == Some(&self.path));
        own.map(|location| location.git_dir).filter(|git_dir| !git::debris::is_half_made(git_dir))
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
        let Err(error) = check_out(&[]).or_else(again) else { return Ok(()) };
        // A post-checkout hook cannot undo a checkout, but git exits with its status. Many need the set-up first.
        check_out(&NO_HOOKS)?;
        self.warn(&format!("a git hook failed, so the worktree was checked out without hooks: {error:#}"))
    }

    fn warn(&self, text: &str) -> Result<()> {
        self.project.store.note(self.project.store.slot_owner(self.slot)?, EventKind::Warning, text)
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
        if self.path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            // Git no longer knows these files, so they cannot be saved under a ref.
            let aside = self.path.with_extension(format!("orphaned-{}", crate::model::time::Moment::now().0));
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

    pub fn needs_no_furnishing(&self) -> bool {
        let WorktreeConfig { setup, copy, keep, teardown: _ } = &self.config.worktree;
        setup.is_none() && copy.is_empty() && keep.is_empty() && !self.path.join(".gitmodules").exists()
    }

    /// Gets a fresh checkout ready for work: submodules, `worktree.copy` and `worktree.setup`.
    pub fn furnish(&self, checkout: &Checkout, latch: &Latch) -> Result<()> {
        let settings = &self.config.worktree;
        self.fill_submodules()?;
        let mut excluded: Vec<String> = settings.keep.iter().chain(&settings.copy).map(|path| from_top(path)).collect();
        self.exclude(&excluded)?;
        for path in &settings.copy {
            // A tracked file comes from the branch: the user's edits to it would otherwise be committed.
            if checkout.path.join(path).exists() && self.git().cmd(["ls-files", "--", path]).text()?.is_empty() {
                let copy = self.path.join(path);
                files::remove(&copy)?;
                std::fs::create_dir_all(copy.parent().unwrap_or(&self.path))?;
                Cmd::new("cp").arg("-RLp").arg(checkout.path.join(path)).arg(copy).run()?;
            }
        }
        if let Some(setup) = &settings.setup {
            let untracked = || self.git().cmd(["ls-files", "-z", "--others", "--exclude-standard"]).records();
            let before = untracked()?;
            let ran = self.shell(setup, latch).run();
            excluded
                .extend(untracked()?.iter().filter(|path| !before.contains(path)).map(|path| literal_pattern(path)));
            self.exclude(&excluded)?;
            ran.context("the worktree's set-up failed")?;
        }
        Ok(())
    }

    fn exclude(&self, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return files::remove(&self.excludes);
        }
        // This file takes the place of the user's own, so it starts with a copy of that.
        let users = match self.project.git().cmd(["config", "--path", "--get", "core.excludesFile"]).answer()? {
            Some(path) => PathBuf::from(path),
            None => etcetera::choose_base_strategy()?.config_dir().join("git/ignore"),
        };
        self.project.state_folder("excludes")?;
        let ours = format!("\n{}\n", patterns.join("\n"));
        files::write_atomically(&self.excludes, [std::fs::read(users).unwrap_or_default(), ours.into_bytes()].concat())
    }

    /// Each submodule that the user has fetched: its path, its name, and the user's copy of its repository.
    pub fn submodules(&self) -> Result<Vec<(String, String, PathBuf)>> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let query = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let listing = self.git().cmd(query).answer()?.unwrap_or_default();
        let read = |entry: &str| {
            let (key, path) = entry.split_once('\n')?;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            let source = self.project.common_dir().join("modules").join(name);
            source.is_dir().then(|| (path.to_owned(), name.to_owned(), source))
        };
        Ok(listing.split('\0').filter_map(read).collect())
    }

    /// Clones from the user's copies, which needs no network and writes nothing to the shared config.
    fn fill_submodules(&self) -> Result<()> {
        for (path, name, source) in self.submodules()? {
            let settings = [
                "protocol.file.allow=always".to_owned(),
                format!("submodule.{name}.active=true"),
                format!("submodule.{name}.url={}", source.display()),
            ];
            let options = settings.iter().flat_map(|setting| ["-c", setting]);
            if let Err(error) =
                self.git().cmd(options).args(["submodule", "update", "--quiet", "--checkout", "--", &path]).run()
            {
                let text = format!("the submodule {path} is left empty: {error:#}");
                self.warn(&text)?;
            }
        }
        Ok(())
    }

    /// A teardown that fails is logged, and holds nothing up.
    pub fn tear_down(&self, latch: &Latch) -> Result<()> {
        let Some(Err(error)) = self.config.worktree.teardown.as_ref().map(|script| self.shell(script, latch).run())
        else {
            return Ok(());
        };
        let text = format!("the worktree's teardown failed: {error:#}");
        self.warn(&text)
    }

    /// Leaves the branch and throws away all but the `worktree.keep` folders. Save first.
    pub fn reset(&self) -> Result<()> {
        let Some(git_dir) = self.git_dir() else { return Ok(()) };
        for state in ["rebase-merge", "rebase-apply", "sequencer", "BISECT_START", "BISECT_LOG"] {
            files::remove(&git_dir.join(state))?;
        }
        self.clear_stale_locks(None)?;
        let kept: Vec<String> =
            self.config.worktree.keep.iter().map(|folder| format!("--exclude={}", from_top(folder))).collect();
        let empty = || {
            let detach = ["-c", "submodule.recurse=false", "checkout", "--quiet", "--force", "--detach"];
            self.git().cmd(NO_HOOKS).args(detach).run()?;
            self.git().cmd(["clean", "-qffdx"]).args(&kept).run()
        };
        self.unhide_files()?;
        empty().or_else(|_| self.unlock_folders().and_then(|()| empty()))?;
        files::remove(&self.excludes)
    }

    /// Git would overlook the next task's edits to a file that the last one marked assume-unchanged or skip-worktree.
    /// A sparse checkout marks its own files again.
    fn unhide_files(&self) -> Result<()> {
        let listing = self.git().cmd(["ls-files", "-z", "-v"]).records()?;
        let is_hidden = |(tag, path): (&str, &str)| {
            tag.starts_with(char::is_lowercase) || (tag == "S" && self.path.join(path).exists())
        };
        if listing.iter().filter_map(|entry| entry.split_once(' ')).any(is_hidden) {
            self.git().cmd(["read-tree", "--empty"]).run()?;
            self.git().cmd(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()?;
        }
        Ok(())
    }

    /// Go and Bazel, among others, leave folders from which nothing can be deleted.
    fn unlock_folders(&self) -> Result<()> {
        let unlock = ["-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"];
        Cmd::new("find").arg(&self.path).args(unlock).run().map(drop)
    }

    /// Deletes the worktree, caches and all. Save first.
    pub fn remove(&self) -> Result<()> {
        let _lock = self.registry_lock()?;
        if self.project.git().worktrees()?.iter().any(|entry| entry.path == self.path) {
            if self.path.exists() {
                self.unlock_folders()?;
            }
            self.project.git().cmd(["worktree", "remove", "--force", "--force"]).arg(&self.path).run()?;
        }
        files::remove(&self.excludes)
    }
}

/// An ignore pattern for a configured path. Without the slash, `target` would also hide a new `src/target/mod.rs`.
fn from_top(path: &str) -> String {
    format!("/{}", path.trim_start_matches("./"))
}

/// An ignore pattern that matches this one path.
fn literal_pattern(path: &str) -> String {
    let escaped =
        path.chars().flat_map(|c| ["\\*?[ ".contains(c).then_some('\\'), Some(if c == '\n' { '?' } else { c })]);
    std::iter::once('/').chain(escaped.flatten()).collect()
}

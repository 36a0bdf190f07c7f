//! A repository as sw sees it: its store, its folders, and the settings of the user's checkout.

pub(crate) mod caller;
pub(crate) mod config;
pub(crate) mod init;
mod moved;
pub(crate) mod retention;
pub(crate) mod roles;
pub(crate) mod target;
pub(crate) mod transcript;
pub(crate) mod yaml;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::model::config::Checkout;
use crate::model::failure::failure;
use crate::model::ids::{AgentName, SlotId, TmuxSession, Token, TurnId};
use crate::model::note::Owner;
use crate::store::{Setting, Store, Tx, damage};
use crate::sys::git::{self, Git, Location};
use crate::sys::{environment, files, lock};

pub struct Project {
    pub store: Store,
    /// Where the command was typed.
    here: Location,
    state_dir: PathBuf,
    home: OnceCell<PathBuf>,
}

impl Project {
    /// Finds the repository around `path`, or else the calling agent's, or else the one around the current folder.
    /// Nothing is created: until `create`, a repository that has no store gets an empty one in memory.
    pub fn find(path: Option<&Path>) -> Result<Self> {
        let (here, state_dir) = Self::locate(path)?;
        let open = || {
            let store = if Store::exists(&state_dir) { Store::open(&state_dir)? } else { Store::empty()? };
            let project = Self { store, here, state_dir: state_dir.clone(), home: OnceCell::new() };
            moved::follow(&project).map(|()| project)
        };
        open().map_err(|error| damage::explain(&state_dir, error))
    }

    /// With an empty store in place of its own, for the commands that must work when that cannot be opened.
    pub fn find_without_store(path: Option<&Path>) -> Result<Self> {
        let (here, state_dir) = Self::locate(path)?;
        Ok(Self { store: Store::empty()?, here, state_dir, home: OnceCell::new() })
    }

    /// Returns the state folder too.
    fn locate(path: Option<&Path>) -> Result<(Location, PathBuf)> {
        let of_agent = std::env::var_os(environment::PROJECT).filter(|path| !path.is_empty());
        let start = path.or(of_agent.as_ref().map(Path::new)).unwrap_or(Path::new("."));
        let here = git::locate(start)?.ok_or_else(|| {
            let shown = std::path::absolute(start).unwrap_or_else(|_| start.to_owned());
            failure(
                format!("{} is not a git repository, or inside one", shown.display()),
                "go to your project, name it with --project, or start one with `git init`",
            )
        })?;
        let state_dir = state_dir_of(&here.common_dir);
        Ok((here, state_dir))
    }

    /// Creates the store if there is none yet.
    pub fn create(&mut self) -> Result<()> {
        if !self.store.is_on_disk() {
            self.store = Store::open(&self.state_dir)?;
        }
        Ok(())
    }

    /// The same project for a process that only keeps books; see `Store::relaxed`.
    pub fn relaxed(self) -> Result<Self> {
        Ok(Self { store: self.store.relaxed()?, ..self })
    }

    pub fn common_dir(&self) -> &Path {
        &self.here.common_dir
    }

    pub fn state_dir(&self) -> &Path {
        &self.state_dir
    }

    /// The top of the worktree, or the git dir, in which the command was typed.
    pub fn here(&self) -> &Path {
        self.here.worktree.as_deref().unwrap_or(&self.here.git_dir)
    }

    /// Git on the repository itself, with no worktree.
    pub fn git(&self) -> Git {
        Git::at(self.common_dir()).with(&git::reftable::patience(self.common_dir()))
    }

    /// The repository's folder name, short and safe enough for any path or session name.
    pub fn name(&self) -> String {
        folder_name(self.common_dir()).chars().take(24).collect()
    }

    /// A folder in the state folder, made on first use.
    pub fn state_folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.state_dir.join(name);
        files::create_private_dir(&folder)?;
        Ok(folder)
    }

    /// Holds the agent's prompts, settings and transcripts.
    pub fn agent_dir(&self, name: &AgentName) -> Result<PathBuf> {
        self.state_folder(format!("agents/{name}"))
    }

    /// Held by the turn's runner for as long as it lives.
    pub fn turn_lock(&self, turn: TurnId) -> PathBuf {
        self.state_dir.join(format!("turns/{turn}.lock"))
    }

    /// After a crash or a reboot the store still has the turn open, but its lock is free.
    pub fn has_runner(&self, turn: TurnId) -> bool {
        lock::is_held(&self.turn_lock(turn))
    }

    pub fn turn_latch(&self, turn: TurnId) -> PathBuf {
        self.state_dir.join(format!("turns/{turn}.stop"))
    }

    /// This repository's folder under the XDG data folder, if one has been chosen.
    pub fn existing_home(&self) -> Result<Option<PathBuf>> {
        let is_ours = self.store.setting(Setting::HomeOwner)?.is_some_and(|owner| Path::new(&owner) == self.state_dir);
        Ok(self.store.setting(Setting::Home)?.filter(|_| is_ours).map(PathBuf::from))
    }

    /// The folder outside the repository that holds its worktrees. Its name is unique to the repository.
    pub fn home(&self) -> Result<&Path> {
        if let Some(home) = self.home.get() {
            return Ok(home);
        }
        let home = match self.existing_home()? {
            Some(home) => home,
            None => self.store.write_quietly(|tx| {
                if let Some(home) = self.existing_home()? {
                    return Ok(home);
                }
                let name = format!("{}-{}", self.name(), &Token::random().as_str()[..6]);
                let home = user_data_dir()?.join(name);
                files::create_private_dir(&home)?;
                let home = home.canonicalize()?;
                tx.set(Setting::Home, Some(home.to_str().context("the data folder's path is not UTF-8")?))?;
                self.own_home(tx)?;
                Ok(home)
            })?,
        };
        Ok(self.home.get_or_init(|| home))
    }

    fn own_home(&self, tx: &Tx) -> Result<()> {
        tx.set(Setting::HomeOwner, Some(self.state_dir.to_str().context("the repository's path is not UTF-8")?))
    }

    /// The store's folder or the worktrees', if the disk under it is full.
    pub fn full_disk(&self) -> Option<PathBuf> {
        let mut folders = std::iter::once(self.state_dir.clone()).chain(self.existing_home().ok().flatten());
        folders.find(|folder| files::is_disk_full(folder))
    }

    /// Only reads. A copied repository has slots before it has a home, and nothing is at their paths.
    pub fn worktree_path(&self, slot: SlotId) -> Result<PathBuf> {
        let home = self.existing_home()?.unwrap_or_else(|| self.state_dir.clone());
        // The home keeps the name that the repository had, so renaming that moves no worktree.
        let folder = home.file_name().unwrap_or_default().to_string_lossy();
        Ok(home.join(format!("worktrees/{}-{slot}", stem_of_home(&folder))))
    }

    /// The home's name tells this repository from any other on the same tmux server.
    pub fn tmux_session(&self, agent: &AgentName) -> Result<TmuxSession> {
        Ok(TmuxSession::new(format!("sw-{agent}-{}", self.home()?.file_name().unwrap_or_default().display())))
    }

    /// The copy of sw that the swarm runs, so that an upgrade does not change it under running workers.
    pub fn program(&self) -> Result<PathBuf> {
        Ok(self.home()?.join("bin/sw"))
    }

    /// The worktrees that belong to the user, the main one first.
    pub fn user_checkouts(&self) -> Result<Vec<git::WorktreeEntry>> {
        let home = self.existing_home()?;
        let mut entries = self.git().worktrees()?;
        entries.retain(|entry| !home.as_ref().is_some_and(|home| entry.path.starts_with(home)) && entry.path.is_dir());
        Ok(entries)
    }

    /// The folder of every worktree, read from git's own records: a turn has no time to start git for this.
    pub fn worktree_folders(&self) -> Vec<PathBuf> {
        let linked = git::linked_worktrees(self.common_dir()).map(|linked| linked.folder);
        self.main_folder().map(Path::to_owned).into_iter().chain(linked).collect()
    }

    /// The checkout that holds the git dir, if one does.
    pub fn main_folder(&self) -> Option<&Path> {
        self.common_dir().parent().filter(|_| self.common_dir().ends_with(".git"))
    }

    pub fn is_in_workers_worktree(&self) -> Result<bool> {
        Ok(self.existing_home()?.is_some_and(|home| self.here().starts_with(home)))
    }

    /// The checkout whose `.sw/` applies here: this one, or else the first of the user's that has a config file.
    /// It is never a worker's.
    pub fn checkout(&self) -> Result<Checkout> {
        let is_workers = self.is_in_workers_worktree()?;
        let mut candidates: Vec<PathBuf> = if is_workers { Vec::new() } else { vec![self.here().to_owned()] };
        let has_config = |path: &PathBuf| config::path_in(path).exists();
        let is_only_checkout = || self.here.worktree.is_some() && !self.common_dir().join("worktrees").exists();
        if !candidates.iter().any(has_config) && !is_only_checkout() {
            candidates.extend(self.user_checkouts()?.into_iter().map(|entry| entry.path));
        }
        let configured = candidates.iter().find(|path| has_config(path));
        let path = configured
            .or(candidates.iter().find(|path| *path != self.common_dir()))
            .map_or(self.common_dir(), |path| path);
        Ok(Checkout { path: path.to_owned(), configured: configured.is_some() })
    }
}

pub fn state_dir_of(common_dir: &Path) -> PathBuf {
    common_dir.join("sw")
}

/// The name of a repository's folder, as `in_safe_characters` writes it.
pub fn folder_name(common_dir: &Path) -> String {
    let mut folders = common_dir.iter().rev().map(|folder| folder.to_string_lossy());
    in_safe_characters(folders.find(|folder| !folder.starts_with('.')).unwrap_or_default().trim_end_matches(".git"))
}

pub fn in_safe_characters(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// The name of a home, without the suffix that makes it unique.
pub fn stem_of_home(name: &str) -> &str {
    name.rsplit_once('-').map_or(name, |(stem, _)| stem)
}

/// Holds the user's own config, roles and graphs, for every repository.
pub fn user_config_dir() -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()?.config_dir().join("sw"))
}

/// Holds the user's own notes, and a folder for each repository's worktrees.
pub fn user_data_dir() -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()?.data_dir().join("sw"))
}

pub fn pack_folder(checkout: &Checkout, owner: Owner) -> Result<PathBuf> {
    Ok(if owner == Owner::User { user_config_dir()? } else { checkout.path.join(".sw") }.join("packs"))
}

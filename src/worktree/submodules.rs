//! The submodules of a worktree. Each is a clone of the worktree's own, made from the user's where there is one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Worktree, git_dir_of};
use crate::model::ids::CommitId;
use crate::sys::files;
use crate::sys::git::Git;

/// A folder that an index has as a link to a commit.
pub(super) struct Link {
    /// From the top of the worktree.
    pub path: String,
    pub commit: CommitId,
    /// `None` if no `.gitmodules` declares it.
    pub name: Option<String>,
    /// The git dir of the user's clone.
    pub users: Option<PathBuf>,
}

impl Worktree<'_> {
    /// The repository whose top is this folder of the worktree. What sw excludes at the top does not apply there.
    pub(super) fn repository_at(&self, path: &str) -> Option<Git> {
        let folder = self.path.join(path);
        git_dir_of(&folder).map(|_| Git::at(&folder).with(&self.environment))
    }

    pub(super) fn has_files_in(&self, path: &str) -> bool {
        self.path.join(path).read_dir().is_ok_and(|mut entries| entries.next().is_some())
    }

    /// At any depth, each before those inside it.
    pub(super) fn links(&self) -> Result<Vec<Link>> {
        let mut links = self.outermost_links()?;
        let mut next = 0;
        while let Some(link) = links.get(next) {
            if let Some(inner) = self.repository_at(&link.path).filter(|_| link.name.is_some()) {
                links.extend(self.links_of(&inner, &format!("{}/", link.path), link.users.as_deref())?);
            }
            next += 1;
        }
        Ok(links)
    }

    /// The declared ones of `links`.
    pub(super) fn submodules(&self) -> Result<Vec<Link>> {
        let links = if self.declares_submodules() { self.links()? } else { Vec::new() };
        Ok(links.into_iter().filter(|link| link.name.is_some()).collect())
    }

    pub(super) fn declares_submodules(&self) -> bool {
        self.path.join(".gitmodules").exists()
    }

    fn outermost_links(&self) -> Result<Vec<Link>> {
        self.links_of(&self.git(), "", Some(self.project.common_dir()))
    }

    fn links_of(&self, git: &Git, prefix: &str, users: Option<&Path>) -> Result<Vec<Link>> {
        let names = submodule_names(git)?;
        let link = |(inner_path, commit): (String, CommitId)| {
            let (name, path) = (names.get(&inner_path).cloned(), format!("{prefix}{inner_path}"));
            let absorbed = users.zip(name.as_ref()).map(|(users, name)| users.join("modules").join(name));
            let in_place = name.as_ref().and(self.project.main_folder()).map(|main| main.join(&path).join(".git"));
            Link { path, commit, name, users: absorbed.into_iter().chain(in_place).find(|dir| dir.is_dir()) }
        };
        let mut links: Vec<Link> = git.gitlinks()?.into_iter().map(link).collect();
        links.dedup_by(|a, b| a.path == b.path);
        Ok(links)
    }

    /// Clones from the user's copies, which needs no network and writes nothing to the shared config.
    pub(super) fn fill_submodules(&self) -> Result<()> {
        let links = if self.declares_submodules() { self.outermost_links()? } else { Vec::new() };
        for Link { path, name, users, .. } in links {
            let Some((name, users)) = name.zip(users) else { continue };
            let settings = [
                "protocol.file.allow=always".to_owned(),
                format!("submodule.{name}.active=true"),
                format!("submodule.{name}.url={}", users.display()),
            ];
            let git = self.git().cmd(settings.iter().flat_map(|setting| ["-c", setting]));
            let was_empty = !self.has_files_in(&path);
            match git.args(["submodule", "update", "--quiet", "--checkout", "--", &path]).run() {
                Ok(_) => {}
                Err(error) if was_empty => self.leave_empty(&path, &error)?,
                Err(error) => self.warn(&format!("the submodule {path} is left as it was: {error:#}"))?,
            }
        }
        Ok(())
    }

    pub(super) fn leave_empty(&self, path: &str, error: &anyhow::Error) -> Result<()> {
        self.empty_folder(path)?;
        self.warn(&format!("the submodule {path} is left empty: {error:#}"))
    }

    /// To git, an empty folder is a submodule with no change.
    pub(super) fn empty_folder(&self, path: &str) -> Result<()> {
        files::remove(&self.path.join(path))?;
        Ok(std::fs::create_dir_all(self.path.join(path))?)
    }
}

/// By path.
fn submodule_names(git: &Git) -> Result<HashMap<String, String>> {
    if !git.dir().join(".gitmodules").exists() {
        return Ok(HashMap::new());
    }
    let paths_in = |source| git.cmd(["config", "-z", source, "--get-regexp", r"^submodule\..*\.path$"]).answer();
    // In a conflict the file has markers.
    let listing = paths_in("--file=.gitmodules").or_else(|_| paths_in("--blob=HEAD:.gitmodules"))?;
    let read = |entry: &str| {
        let (key, path) = entry.split_once('\n')?;
        Some((path.to_owned(), key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned()))
    };
    Ok(listing.unwrap_or_default().split('\0').filter_map(read).collect())
}

//! The submodules of a worktree. Each is a clone of the worktree's own, made from the user's where there is one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Worktree;
use crate::model::ids::CommitId;
use crate::sys::files;
use crate::sys::git::{self, Entry, Git, Mode};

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
    /// The repository whose top is this folder of the worktree.
    pub(super) fn repository_at(&self, path: &str) -> Option<Git> {
        let folder = self.path.join(path);
        let location = git::locate(&folder).ok().flatten()?;
        (location.worktree.as_ref() == Some(&folder)).then(|| self.git().moved_to(&folder))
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
        for link in links.iter().filter(|link| link.users.is_some()) {
            let was_empty = !self.has_files_in(&link.path);
            match self.update(link, &[]) {
                Ok(()) => {}
                Err(error) if was_empty => self.leave_empty(&link.path, &error)?,
                Err(error) => self.warn(&format!("the submodule {} is left as it was: {error:#}", link.path))?,
            }
        }
        Ok(())
    }

    fn update(&self, link: &Link, options: &[&str]) -> Result<()> {
        let mut settings = Vec::from_iter(link.name.iter().map(|name| format!("submodule.{name}.active=true")));
        if let (Some(name), Some(users)) = (&link.name, &link.users) {
            settings.extend(["protocol.file.allow=always".into(), format!("submodule.{name}.url={}", users.display())]);
        }
        let git = self.git().cmd(settings.iter().flat_map(|setting| ["-c", setting]));
        git.args(["submodule", "update", "--quiet", "--checkout"])
            .args(options)
            .args(["--", &link.path])
            .run()
            .map(drop)
    }

    fn leave_empty(&self, path: &str, error: &anyhow::Error) -> Result<()> {
        self.empty_folder(path)?;
        self.warn(&format!("the submodule {path} is left empty: {error:#}"))
    }

    /// To git, an empty folder is a submodule with no change.
    pub(super) fn empty_folder(&self, path: &str) -> Result<()> {
        files::remove(&self.path.join(path))?;
        Ok(std::fs::create_dir_all(self.path.join(path))?)
    }

    /// Whether git has ever filled a submodule here.
    pub fn has_own_clones(&self) -> bool {
        self.git_dir().is_some_and(|dir| dir.join("modules").exists())
    }

    /// The links of `old` that `new` has at another commit, or not at all.
    pub(super) fn changed_links(&self, old: &CommitId, new: &CommitId) -> Result<Vec<(String, Option<CommitId>)>> {
        if old == new || !self.has_own_clones() {
            return Ok(Vec::new());
        }
        let linked = |entry: Option<Entry>| entry.filter(|it| it.mode == Mode::Submodule).map(|it| it.id.to_string());
        let changed = self.git().differences(old, new)?.into_iter().filter(|change| linked(change.old).is_some());
        Ok(changed
            .map(|change| (change.path.to_string_lossy().into(), linked(change.new).map(CommitId::new)))
            .collect())
    }

    /// For after the commits from `old` to `new` have been taken in. Git leaves each submodule where it was, and
    /// `git add` would then undo what they did to it. Returns those that have work of their own in the way, each with
    /// the commit that it lacks.
    pub fn follow_links(&self, old: &CommitId, new: &CommitId) -> Result<Vec<(String, CommitId)>> {
        let (git, mut behind) = (self.git(), Vec::new());
        for (path, commit) in self.changed_links(old, new)? {
            let Some(inner) = self.repository_at(&path) else { continue };
            let head = inner.head()?;
            let is_left_over = git.was_linked(&path, &head, old, new)?;
            match commit {
                None if is_left_over && inner.is_spotless()? && !git.tracks(&path)? => {
                    files::remove(&self.path.join(&path))?;
                }
                Some(commit) if commit != head => {
                    let has_it = if is_left_over {
                        self.move_link(&path, &inner, &commit)?
                    } else {
                        inner.holds(&head, &commit)?
                    };
                    behind.extend((!has_it).then_some((path, commit)));
                }
                _ => {}
            }
        }
        Ok(behind)
    }

    /// `follow_links` for the merge that is under way, if there is one.
    pub fn follow_merge(&self) -> Result<Vec<(String, CommitId)>> {
        let git = self.git();
        if self.is_merging()
            && let Some(merged) = git.resolve("MERGE_HEAD")?
            && let Some(shared) = git.merge_base(&git.head()?, &merged)?
        {
            return self.follow_links(&shared, &merged);
        }
        Ok(Vec::new())
    }

    /// Says whether the submodule is now at the commit, or else empty.
    fn move_link(&self, path: &str, inner: &Git, commit: &CommitId) -> Result<bool> {
        let Some(link) = self.outermost_links()?.into_iter().find(|link| link.path == path) else { return Ok(true) };
        self.git().cmd(["update-index", "--cacheinfo", &format!("160000,{commit},{path}")]).run()?;
        match self.update(&link, &["--recursive"]) {
            Ok(()) => Ok(true),
            Err(_) if !inner.is_spotless()? => Ok(false),
            Err(error) => self.leave_empty(path, &error).map(|()| true),
        }
    }
}

/// By path.
fn submodule_names(git: &Git) -> Result<HashMap<String, String>> {
    if !git.dir().join(".gitmodules").exists() {
        return Ok(HashMap::new());
    }
    let query = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
    let read = |entry: &str| {
        let (key, path) = entry.split_once('\n')?;
        Some((path.to_owned(), key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned()))
    };
    Ok(git.cmd(query).answer()?.unwrap_or_default().split('\0').filter_map(read).collect())
}

//! Edits that no commit of the worktree takes in, although the project does not ignore their files.
//!
//! They are kept as plain copies, out of git's objects, since a file that the set-up made may hold a secret.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::Worktree;
use super::submodules::Link;
use crate::model::event::EventKind;
use crate::model::ids::AgentName;
use crate::model::text::list;
use crate::model::time::Moment;
use crate::project::Project;
use crate::sys::files;
use crate::sys::git::Git;
use crate::sys::process::Cmd;

const FOLDER: &str = "saved";
/// Stays far below any system's limit on a command line.
const FILES_PER_CALL: usize = 100;

/// Files from one worktree, under the paths that they had there.
#[derive(Debug, Serialize)]
pub struct Copies {
    pub agent: AgentName,
    pub at: Moment,
    pub folder: PathBuf,
}

/// Oldest first.
pub fn list_copies(project: &Project) -> Vec<Copies> {
    let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let read = |folder: PathBuf| {
        let agent = AgentName::new(folder.parent()?.file_name()?.to_str()?);
        Some(Copies { agent, at: Moment(folder.file_name()?.to_str()?.parse().ok()?), folder })
    };
    let mut copies: Vec<Copies> = inside(project.state_dir().join(FOLDER)).flat_map(inside).filter_map(read).collect();
    copies.sort_by_key(|copies| copies.at);
    copies
}

impl Worktree<'_> {
    /// Saves what `saved::save` would miss. It fails if there is a submodule that cannot be saved.
    pub fn save_unseen(&self, owner: &AgentName) -> Result<()> {
        let Some(git_dir) = self.git_dir() else { return Ok(()) };
        let mut paths = self.git().edited_although_marked(&git_dir)?;
        if self.config.worktree.setup.is_some() {
            paths.extend(self.hidden_since_set_up()?);
        }
        if self.declares_submodules() {
            self.require_none(&self.dangling_links()?)?;
            self.keep_submodule_commits(owner)?;
            paths.extend(self.edits_in(&self.submodules()?)?);
        }
        self.copy_out(owner, paths)
    }

    /// Saves the edits in the submodules at or below these paths, and then takes them out.
    pub fn set_aside_in_submodules(&self, owner: &AgentName, paths: &[String]) -> Result<()> {
        let mut links = self.submodules()?;
        links.retain(|link| paths.iter().any(|path| Path::new(&link.path).starts_with(path)));
        self.copy_out(owner, self.edits_in(&links)?)?;
        for link in &links {
            let Some(inner) = self.repository_at(&link.path) else { continue };
            inner.cmd(["reset", "--quiet", "--hard", "--no-recurse-submodules"]).arg(&link.commit).run()?;
            inner.cmd(["clean", "-qfd"]).args(self.sparing_what_sw_put(&link.path)).run()?;
        }
        Ok(())
    }

    /// The untracked files that only sw's list of what the set-up made hides.
    fn hidden_since_set_up(&self) -> Result<Vec<String>> {
        let seen = self.untracked_in("", &self.git())?;
        let mut hidden = self.untracked_in("", &Git::at(&self.path).with(&self.environment))?;
        hidden.retain(|path| seen.binary_search(path).is_err());
        Ok(hidden)
    }

    fn edits_in(&self, submodules: &[Link]) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for Link { path, .. } in submodules {
            let Some(inner) = self.repository_at(path) else {
                paths.extend(self.has_files_in(path).then(|| path.clone()));
                continue;
            };
            let diff = ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", "HEAD", "--"];
            let edited = inner.cmd(diff).records()?.into_iter().chain(self.untracked_in(path, &inner)?);
            paths.extend(edited.map(|inner_path| format!("{path}/{inner_path}")));
        }
        Ok(paths)
    }

    /// Sorted.
    fn untracked_in(&self, folder: &str, git: &Git) -> Result<Vec<String>> {
        let others = git.cmd(["ls-files", "-z", "--others", "--exclude-standard"]);
        let mut paths = others.args(self.sparing_what_sw_put(folder)).records()?;
        paths.sort();
        Ok(paths)
    }

    fn sparing_what_sw_put(&self, folder: &str) -> Vec<String> {
        super::sparing(self.config.worktree.keep.iter().chain(&self.config.worktree.copy), folder)
    }

    /// Leaves out what is as the set-up left it. The list of what that made is written when it ends.
    fn copy_out(&self, owner: &AgentName, mut paths: Vec<String>) -> Result<()> {
        let changed = |path: &Path| path.symlink_metadata().ok().as_ref().map(files::changed_at);
        let set_up = self.config.worktree.setup.as_ref().and_then(|_| changed(&self.excludes));
        paths.retain(|path| changed(&self.path.join(path)) > set_up);
        if paths.is_empty() {
            return Ok(());
        }
        let top = self.project.state_dir().join(format!("{FOLDER}/{owner}/{}", Moment::now().0));
        let mut by_folder: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for path in paths.iter().map(|path| Path::new(path.trim_end_matches('/'))) {
            by_folder.entry(top.join(path.parent().unwrap_or(path))).or_default().push(self.path.join(path));
        }
        for (folder, sources) in &by_folder {
            files::create_private_dir(folder)?;
            for some in sources.chunks(FILES_PER_CALL) {
                Cmd::new("cp").arg("-RPp").args(some).arg(folder).run()?;
            }
        }
        let text = format!("edits that no commit takes in ({}): copied to {}", list(&paths), top.display());
        self.note(EventKind::Saved, &text)
    }
}

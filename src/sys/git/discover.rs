//! Finds the repository around a folder. Asking git would double the cost of a mail check.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Debug)]
pub struct Location {
    /// The top of the worktree, or `None` inside a git dir.
    pub worktree: Option<PathBuf>,
    /// The worktree's own git dir, which holds its HEAD and index.
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

pub fn locate(start: &Path) -> Result<Option<Location>> {
    let start = start.canonicalize().with_context(|| format!("cannot open {}", start.display()))?;
    for dir in start.ancestors() {
        let dot_git = dir.join(".git");
        let (worktree, git_dir) = if dot_git.is_file() {
            (Some(dir), follow(&dot_git, "gitdir: ")?)
        } else if dot_git.join("HEAD").is_file() {
            (Some(dir), dot_git.canonicalize()?)
        } else if dir.join("HEAD").is_file() && dir.join("objects").is_dir() && dir.join("refs").is_dir() {
            (None, dir.to_owned())
        } else {
            continue;
        };
        let pointer = git_dir.join("commondir");
        let common_dir = if pointer.exists() { follow(&pointer, "")? } else { git_dir.clone() };
        return Ok(Some(Location { worktree: worktree.map(Path::to_owned), git_dir, common_dir }));
    }
    Ok(None)
}

pub struct Linked {
    pub folder: PathBuf,
    git_dir: PathBuf,
}

/// The linked worktrees in git's records, whether or not their folders are still there.
pub fn linked_worktrees(common_dir: &Path) -> impl Iterator<Item = Linked> {
    common_dir.join("worktrees").read_dir().into_iter().flatten().flatten().filter_map(|record| {
        let git_dir = record.path();
        let dot_git = std::fs::read_to_string(git_dir.join("gitdir")).ok()?;
        Some(Linked { folder: git_dir.join(dot_git.trim_end()).parent()?.to_owned(), git_dir })
    })
}

impl Linked {
    /// Points the worktree at its record again. `git worktree repair` would do so to the user's worktrees too.
    pub fn reconnect(&self) -> Result<()> {
        let dot_git = self.folder.join(".git");
        if !dot_git.is_file() {
            return Ok(());
        }
        crate::sys::files::write_atomically(&dot_git, format!("gitdir: {}\n", self.git_dir.display()))
    }
}

/// The folder that a one-line file names, relative to that file.
fn follow(pointer: &Path, prefix: &str) -> Result<PathBuf> {
    let text = std::fs::read_to_string(pointer).with_context(|| format!("cannot read {}", pointer.display()))?;
    let named = text.strip_prefix(prefix).unwrap_or(&text).trim_end_matches(['\r', '\n']);
    let dir = pointer.parent().unwrap_or(pointer).join(named);
    dir.canonicalize().with_context(|| format!("{} names {named}, which cannot be opened", pointer.display()))
}

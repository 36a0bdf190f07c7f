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

/// The folder that a one-line file names, relative to that file.
fn follow(pointer: &Path, prefix: &str) -> Result<PathBuf> {
    let text = std::fs::read_to_string(pointer).with_context(|| format!("cannot read {}", pointer.display()))?;
    let named = text.strip_prefix(prefix).unwrap_or(&text).trim_end_matches(['\r', '\n']);
    let dir = pointer.parent().unwrap_or(pointer).join(named);
    dir.canonicalize().with_context(|| format!("{} names {named}, which cannot be opened", pointer.display()))
}

//! Takes half a landing back out of a checkout. A file that the user has changed since is left as it is.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::checkout::OpenCheckout;
use crate::model::ids::CommitId;
use crate::sys::environment::Changes;
use crate::sys::files;
use crate::sys::git::{Difference, Entry, Git, HeldIndex, Objects, raw_records};
use crate::sys::process::Cmd;

pub fn roll_back(checkout: &OpenCheckout, old: &CommitId, new: &CommitId) -> Result<()> {
    let index = HeldIndex::take(&checkout.git, &checkout.git_dir)?;
    let (git, top) = (index.git(), checkout.git.dir());
    let committed_since: HashSet<PathBuf> =
        git.differences(old, &git.head()?)?.into_iter().map(|change| change.path).collect();
    let mut incoming = git.differences(old, new)?;
    incoming.retain(|change| !committed_since.contains(&change.path));

    let unlike_new = files_unlike_new(&checkout.git, &incoming)?;
    let mut objects = Objects::open(git)?;
    for change in &incoming {
        let (file, Some(entry)) = (top.join(&change.path), change.new) else { continue };
        let is_file = file.symlink_metadata().is_ok_and(|found| !found.is_dir());
        if is_file && (!unlike_new.contains(&change.path) || is_half_written(&file, change, entry, &mut objects)?) {
            files::remove(&file)?;
        }
        // Only empty folders go.
        let folders = file.ancestors().skip(usize::from(change.old.is_some())).take_while(|folder| *folder != top);
        folders.for_each(|folder| drop(std::fs::remove_dir(folder)));
    }

    let staged_otherwise =
        paths(git.cmd(["diff-index", "--cached", "-z", "--name-only", "--no-renames", new.as_str()]))?;
    set_entries(
        git,
        incoming.iter().filter(|change| !staged_otherwise.contains(&change.path)).map(|change| (change, change.old)),
    )?;
    let is_missing =
        |path: &Path| top.join(path).symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let in_index = paths(git.cmd(["ls-files", "-z"]))?;
    let missing =
        incoming.iter().map(|change| &change.path).filter(|path| in_index.contains(*path) && is_missing(path));
    let names: Vec<u8> = missing.flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect();
    git.cmd(["checkout-index", "--index", "--ignore-skip-worktree-bits", "-z", "--stdin"]).input(names).run()?;
    index.commit()?;
    files::remove(&checkout.flag())
}

/// Git does the comparing, so that line endings and filters count as they do anywhere else.
fn files_unlike_new(git: &Git, incoming: &[Difference]) -> Result<HashSet<PathBuf>> {
    let scratch = tempfile::tempdir()?;
    let git = git.clone().with(Changes::default().set("GIT_INDEX_FILE", scratch.path().join("index")));
    set_entries(&git, incoming.iter().map(|change| (change, change.new)))?;
    git.cmd(["update-index", "-q", "--refresh"]).answer()?;
    paths(git.cmd(["diff-files", "-z", "--name-only"]))
}

/// Git writes a file in whole blocks, so one that it was killed over is the first blocks of the new content.
fn is_half_written(file: &Path, change: &Difference, new: Entry, objects: &mut Objects) -> Result<bool> {
    let length = file.symlink_metadata()?.len();
    if !new.mode.is_file() || length % 4096 != 0 {
        return Ok(false);
    }
    let content = std::fs::read(file)?;
    let is_old = |objects: &mut Objects| match change.old.filter(|old| old.mode.is_file()) {
        Some(old) => objects.blob(old.id).map(|old| old == content),
        None => Ok(false),
    };
    Ok(objects.blob(new.id)?.starts_with(&content) && !is_old(objects)?)
}

/// `None` removes the path from the index.
fn set_entries<'a>(git: &Git, entries: impl Iterator<Item = (&'a Difference, Option<Entry>)>) -> Result<()> {
    let mut records = Vec::new();
    for (change, entry) in entries {
        let Some(any) = entry.or(change.old).or(change.new) else { continue };
        records.extend(format!("{:o} {}\t", entry.map_or(0, |entry| entry.mode as u32), any.id).bytes());
        records.extend([change.path.as_os_str().as_encoded_bytes(), b"\0"].concat());
    }
    git.cmd(["update-index", "-z", "--index-info"]).input(records).run().map(drop)
}

fn paths(listing: Cmd) -> Result<HashSet<PathBuf>> {
    Ok(raw_records(&listing.run()?.stdout).map(PathBuf::from).collect())
}

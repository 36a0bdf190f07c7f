//! Reads a branch or HEAD from git's files. Starting git for each of these would double the time of a `sling`.

use std::io::ErrorKind;
use std::path::Path;

use super::{locate, reftable};
use crate::model::ids::{Branch, CommitId};

/// The outer `None` means that only git can tell, as for a symbolic ref or in a repository that uses reftable.
pub(super) fn branch_tip(dir: &Path, branch: &Branch) -> Option<Option<CommitId>> {
    tip_in(&locate(dir).ok()??.common_dir, branch)
}

/// The commit of the branch that is checked out. `None` means that only git can tell.
pub(super) fn head(dir: &Path) -> Option<CommitId> {
    // A worktree that has lost its `.git` must not be taken for part of a repository above it.
    let location = locate(dir).ok()?.filter(|location| location.worktree.as_deref() == Some(dir))?;
    tip_in(&location.common_dir, &named_by_head(&location.git_dir)?)?
}

fn tip_in(common_dir: &Path, branch: &Branch) -> Option<Option<CommitId>> {
    let as_id = |text: &[u8]| {
        let is_id = [40, 64].contains(&text.len()) && text.iter().all(u8::is_ascii_hexdigit);
        is_id.then(|| CommitId::new(String::from_utf8_lossy(text)))
    };
    let is_plain = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    if reftable::is_used(common_dir) || !branch.as_str().split('/').all(is_plain) {
        return None;
    }
    // Git packs a ref before it deletes the loose one, so this order never misses it.
    match std::fs::read(common_dir.join(branch.full_ref())) {
        Ok(loose) => return as_id(loose.trim_ascii_end()).map(Some),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {}
        Err(_) => return None,
    }
    let packed = common_dir.join("packed-refs");
    // Git searches a large file without reading all of it.
    let packed = match packed.metadata() {
        Ok(metadata) if metadata.len() < 1 << 20 => std::fs::read(packed).ok()?,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        _ => return None,
    };
    let Some(end) = memchr::memmem::find(&packed, format!(" {}\n", branch.full_ref()).as_bytes()) else {
        return Some(None);
    };
    as_id(packed[..end].rsplit(|byte| *byte == b'\n').next()?).map(Some)
}

/// The branch that is checked out, if the HEAD file plainly names one.
pub(super) fn checked_out(dir: &Path) -> Option<Branch> {
    named_by_head(&locate(dir).ok()??.git_dir)
}

fn named_by_head(git_dir: &Path) -> Option<Branch> {
    let head = std::fs::read_to_string(git_dir.join("HEAD")).ok()?;
    // Under reftable the file names `.invalid`.
    head.trim_end().strip_prefix("ref: refs/heads/").filter(|name| !name.starts_with('.')).map(Branch::new)
}

//! File operations that must not leave half a result.

use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};

const SPARE_ROOM: &str = "spare-room";

/// Replaces a file by renaming a sibling over it. An existing file's permissions stay.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut sibling = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        sibling.write_all(contents.as_ref())?;
        if let Ok(existing) = path.metadata() {
            sibling.as_file().set_permissions(existing.permissions())?;
        }
        sibling.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Creates a folder, and those above it, for the owner alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create {}", path.display()))
}

/// A text file's content, less any byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// Removes a file or a folder, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => std::fs::remove_dir_all(path),
        Ok(_) => std::fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// What changes when the file does: its length and its time. `None` if there is no file.
pub fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    path.symlink_metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

/// In seconds and nanoseconds. Unlike the time of modification, no program can set it.
pub fn changed_at(file: &std::fs::Metadata) -> (i64, i64) {
    (file.ctime(), file.ctime_nsec())
}

/// Whether the file system that holds `path` has next to no room left.
pub fn is_disk_full(path: &Path) -> bool {
    const RESERVE: u128 = 1 << 20;
    nix::sys::statvfs::statvfs(path)
        // Some network file systems report no size at all.
        .is_ok_and(|disk| {
            disk.blocks() > 0 && u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()) < RESERVE
        })
}

/// Holds some room in the folder for `release_spare_room_if_full`. It is too little to make a full disk look free.
pub fn keep_spare_room(dir: &Path) -> Result<()> {
    let path = dir.join(SPARE_ROOM);
    if path.exists() || is_disk_full(dir) { Ok(()) } else { write_atomically(&path, vec![b'.'; 768 << 10]) }
}

pub fn release_spare_room_if_full(dir: &Path) {
    if is_disk_full(dir) {
        // It has gone already, unless this is the first write since the disk filled.
        let _ = std::fs::remove_file(dir.join(SPARE_ROOM));
    }
}

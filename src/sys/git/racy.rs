//! Spares git from reading a new checkout again.
//!
//! Git compares times by the second. So it trusts no file that was written in the same second as the index, and reads
//! it at every command until the index is written again; see "racy git" in its documentation. That is most files of a
//! quick checkout. The file system's finer times can show that none has changed, and the index may then count as newer.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::sys::files::changed_at;

/// Longer than a tick of any kernel's clock for files.
const TICK: Duration = Duration::from_millis(20);

/// For right after a checkout, before anything else may write there. The thread says whether it made the index newer.
/// There is none if a change made now would have the index's own time.
pub fn vouch_for_checkout(git_dir: &Path, top: &Path) -> io::Result<Option<JoinHandle<io::Result<bool>>>> {
    // An index that git writes meanwhile is another file, and is left alone.
    let index = File::options().write(true).open(git_dir.join("index"))?;
    let (git_dir, top) = (git_dir.to_owned(), top.to_owned());
    let (written, started) = (index.metadata()?, now_in(&git_dir)?);
    let written = (written.mtime(), written.mtime_nsec());
    let vouch = move || {
        thread::sleep(Duration::from_secs(1) + TICK - Duration::from_nanos(written.1.cast_unsigned()));
        // From here on, a change falls in a later second, which git sees by itself.
        let now = now_in(&git_dir)?;
        let is_safe = now.mtime() > written.0 && !has_changed_since(&top, written)?;
        if is_safe { index.set_modified(now.modified()?).map(|()| true) } else { Ok(false) }
    };
    Ok((changed_at(&started) > written).then(|| thread::spawn(vouch)))
}

/// A new file shows the file system's own clock.
fn now_in(folder: &Path) -> io::Result<Metadata> {
    tempfile::tempfile_in(folder)?.metadata()
}

fn has_changed_since(folder: &Path, time: (i64, i64)) -> io::Result<bool> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let file = entry.metadata()?;
        if changed_at(&file) > time || (file.is_dir() && has_changed_since(&entry.path(), time)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::environment::Changes;
    use crate::sys::git::Git;

    /// Whether the index was made newer, and what git then sees.
    fn after(edit: impl Fn(&Path)) -> (bool, Vec<String>) {
        let dir = tempfile::tempdir().unwrap();
        let (top, git_dir) = (dir.path().join("top"), dir.path().join("git"));
        let file = top.join("src/a");
        std::fs::create_dir_all(top.join("src")).unwrap();
        std::fs::write(&file, "old").unwrap();
        let mut alone = Changes::default();
        alone.set("GIT_CONFIG_GLOBAL", "/dev/null").set("GIT_CONFIG_NOSYSTEM", "1");
        let git = Git::at(&top).with(&alone);
        git.cmd(["init", "--quiet", "--separate-git-dir"]).arg(&git_dir).run().unwrap();
        git.cmd(["add", "."]).run().unwrap();
        let thread = std::iter::repeat_with(|| vouch_for_checkout(&git_dir, &top).unwrap()).flatten().next().unwrap();
        edit(&file);
        (thread.join().unwrap().unwrap(), git.cmd(["diff", "-z", "--name-only"]).records().unwrap())
    }

    #[test]
    fn an_untouched_checkout_is_vouched_for() {
        assert_eq!(after(|_| ()), (true, Vec::new()));
    }

    #[test]
    fn an_edit_of_the_same_size_right_after_the_checkout_is_still_seen() {
        assert_eq!(after(|file| std::fs::write(file, "new").unwrap()).1, ["src/a"]);
    }
}

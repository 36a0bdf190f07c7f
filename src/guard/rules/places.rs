//! Where a path really leads, and whether the policy lets the worker change it.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use super::{Policy, Refusal, SOME_TEMP_PATH, UNKNOWN, Verdict};

/// As in Linux, after which the call fails anyway.
const MAX_LINKS: usize = 40;
const STREAMS: [&str; 7] =
    ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd", "/dev/tcp", "/proc/self/fd"];

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// Writes to the file or into the folder, through a final symlink.
    Content,
    /// Removes or replaces the name, with all that is under it. A final symlink is not followed.
    Entry,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    Worktree,
    Writable,
    Forbidden,
    Unknown,
}

pub struct Places<'a> {
    pub policy: &'a Policy,
    // Resolved on first use, as most commands change nothing.
    worktree: OnceCell<PathBuf>,
    folders: OnceCell<Vec<(PathBuf, Zone)>>,
}

impl<'a> Places<'a> {
    pub fn new(policy: &'a Policy) -> Self {
        Self { policy, worktree: OnceCell::new(), folders: OnceCell::new() }
    }

    pub fn check(&self, path: &Path, change: Change) -> Verdict {
        if STREAMS.iter().any(|stream| path.starts_with(stream)) {
            return Ok(());
        }
        let path = resolve(path, change);
        match self.zone(&path) {
            Zone::Worktree if !self.policy.writes => {
                Err(Refusal::ReadOnly { what: format!("change {}", path.display()) })
            }
            Zone::Worktree if path.starts_with(self.worktree().join(".git")) => Err(Refusal::GitLink { path }),
            Zone::Worktree if change == Change::Entry && path == self.worktree() => {
                Err(Refusal::GitLink { path: path.join(".git") })
            }
            Zone::Forbidden => Err(self.outside(path)),
            Zone::Writable => match self.guarded_folder_hit(&path, change) {
                Some(folder) => Err(self.outside(folder.into())),
                None => Ok(()),
            },
            Zone::Worktree | Zone::Unknown => Ok(()),
        }
    }

    /// The zone of the repository that git finds from `folder`. One nested in the worktree is the worker's to use.
    pub fn repository_zone(&self, folder: &Path) -> Zone {
        let folder = resolve(folder, Change::Content);
        let mut below_root = folder.ancestors().take_while(|ancestor| *ancestor != self.worktree());
        match self.zone(&folder) {
            Zone::Worktree if below_root.any(|ancestor| ancestor.join(".git").exists()) => Zone::Writable,
            zone => zone,
        }
    }

    pub fn outside(&self, path: PathBuf) -> Refusal {
        Refusal::Outside { path, worktree: self.policy.worktree.clone() }
    }

    fn zone(&self, resolved: &Path) -> Zone {
        if !resolved.is_absolute() {
            return if resolved.starts_with(SOME_TEMP_PATH) { Zone::Writable } else { Zone::Unknown };
        }
        if self.policy.writes && resolved.starts_with(self.worktree()) {
            return Zone::Worktree;
        }
        let holding = self.folders().iter().filter(|(folder, _)| resolved.starts_with(folder));
        holding.max_by_key(|(folder, _)| folder.as_os_str().len()).map_or(Zone::Forbidden, |(_, zone)| *zone)
    }

    /// A folder that is not writable, but that the change reaches from above or by a wildcard: `rm -r /tmp/*`.
    fn guarded_folder_hit(&self, path: &Path, change: Change) -> Option<&Path> {
        let mut guarded = self.folders().iter().filter(|(_, zone)| *zone != Zone::Writable).map(|(folder, _)| folder);
        let hit = guarded.find(|folder| {
            !path.starts_with(folder)
                && (change == Change::Entry || path.iter().count() >= folder.iter().count())
                && path.iter().zip(folder.iter()).all(|(pattern, name)| could_match(pattern, name))
        });
        hit.map(PathBuf::as_path)
    }

    fn worktree(&self) -> &Path {
        self.worktree.get_or_init(|| resolve(&self.policy.worktree, Change::Content))
    }

    /// Among equal paths, the later one decides.
    fn folders(&self) -> &[(PathBuf, Zone)] {
        self.folders.get_or_init(|| {
            let writable = self.policy.writable.iter().map(|folder| (folder, Zone::Writable));
            let protected = self.policy.protected.iter().map(|folder| (folder, Zone::Forbidden));
            let resolved = writable.chain(protected).map(|(folder, zone)| (resolve(folder, Change::Content), zone));
            resolved.chain([(self.worktree().into(), Zone::Worktree)]).collect()
        })
    }
}

/// Compares only what stands before the first wildcard and after the last.
fn could_match(pattern: &OsStr, name: &OsStr) -> bool {
    let (pattern, name) = (pattern.to_string_lossy(), name.to_string_lossy());
    match (pattern.split_once(['*', '?']), pattern.rsplit_once(['*', '?'])) {
        (Some((start, _)), Some((_, end))) => name.starts_with(start) && name.ends_with(end),
        _ => pattern == name,
    }
}

/// Follows `..` and symlinks as the kernel would, also where the end of the path does not exist yet.
/// The result ends at the first name that is not fully known.
fn resolve(path: &Path, change: Change) -> PathBuf {
    let bytes = path.as_os_str().as_encoded_bytes();
    let follow_last = change == Change::Content || bytes.ends_with(b"/") || bytes.ends_with(b"/.");
    let mut resolved = PathBuf::new();
    follow(&mut resolved, path, follow_last, &mut 0);
    resolved
}

fn follow(resolved: &mut PathBuf, path: &Path, follow_last: bool, links: &mut usize) {
    let mut components = path.components().peekable();
    while let Some(component) = components.next() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if name.to_string_lossy().contains(UNKNOWN) {
                    return;
                }
                if (follow_last || components.peek().is_some())
                    && *links < MAX_LINKS
                    && let Ok(target) = resolved.read_link()
                {
                    *links += 1;
                    resolved.pop();
                    follow(resolved, &target, true, links);
                }
            }
        }
    }
}

//! The worktrees that have the target checked out, whose files must move with it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::failure::failure;
use crate::model::ids::{Branch, CommitId};
use crate::sys::environment::Changes;
use crate::sys::files;
use crate::sys::git::{self, Difference, Git, HeldIndex, Mode, raw_records};
use crate::sys::process::Cmd;

pub struct OpenCheckout {
    pub git: Git,
    pub git_dir: PathBuf,
    branch: Option<Branch>,
}

/// Something of the user's that an incoming path would overwrite.
pub struct Obstacle {
    pub incoming: PathBuf,
    pub what: String,
}

/// Every worktree of the repository that is still there. `users` is one that is known to be the user's.
pub fn all(repository: &Git, environment: &Changes, users: &Path) -> Result<Vec<OpenCheckout>> {
    let open = |path: &Path, branch: &Option<Branch>| {
        let location = git::locate(path).ok()??;
        let worktree = location.worktree.filter(|top| path.canonicalize().is_ok_and(|path| path == *top))?;
        let git = Git::at(&worktree).with(environment);
        (location.common_dir == repository.dir()).then(|| OpenCheckout {
            git,
            git_dir: location.git_dir,
            branch: branch.clone(),
        })
    };
    let mut checkouts = Vec::new();
    for entry in repository.worktrees()?.into_iter().filter(|entry| !entry.is_bare) {
        if entry.path != repository.dir() {
            checkouts.extend(open(&entry.path, &entry.branch));
            continue;
        }
        // For a submodule, or after `--separate-git-dir`, git names the git dir in place of the main checkout.
        let configured = repository.config("core.worktree")?.map(|path| repository.dir().join(path));
        let main =
            open(configured.as_deref().unwrap_or(users), &entry.branch).filter(|main| main.git_dir == repository.dir());
        let unknown = || {
            failure(format!("the main checkout of {} cannot be found", entry.path.display()), "set core.worktree to it")
        };
        checkouts.push(main.ok_or_else(unknown)?);
    }
    Ok(checkouts)
}

/// Fails while git is in the middle of something that a move of the target would upset.
pub fn of_target(repository: &Git, environment: &Changes, users: &Path, target: &Branch) -> Result<Vec<OpenCheckout>> {
    let mut checkouts = all(repository, environment, users)?;
    for checkout in &checkouts {
        if let Some(operation) = checkout.operation_on(target) {
            let message = format!("a {operation} of {target} is under way in {}", checkout.git.dir().display());
            return Err(failure(message, "finish or abort it"));
        }
    }
    checkouts.retain(|checkout| checkout.branch.as_ref() == Some(target));
    Ok(checkouts)
}

/// Git looks at every file of the checkout unless it is given paths, and is slow to match very many.
fn status_of(git: &Git, incoming: &[Difference]) -> Cmd {
    const MOST_PATHS: usize = 50;
    let paths = incoming.iter().filter(|_| incoming.len() <= MOST_PATHS).map(|change| &change.path);
    let options = ["--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all", "--"];
    git.cmd(["--literal-pathspecs", "status"]).args(options).args(paths)
}

impl OpenCheckout {
    fn operation_on(&self, target: &Branch) -> Option<&'static str> {
        const OF_NAMED_BRANCH: [(&str, &str); 4] = [
            ("rebase-merge/head-name", "rebase"),
            ("rebase-merge/update-refs", "rebase"),
            ("rebase-apply/head-name", "rebase"),
            ("BISECT_START", "bisect"),
        ];
        const OF_HEAD: [(&str, &str); 4] = [
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("rebase-apply", "`git am`"),
        ];
        let names_target = |file: &str| {
            let text = std::fs::read_to_string(self.git_dir.join(file)).unwrap_or_default();
            text.lines().any(|line| line.strip_prefix("refs/heads/").unwrap_or(line) == target.as_str())
        };
        let is_here = |file: &str| self.branch.as_ref() == Some(target) && self.git_dir.join(file).exists();
        let found = OF_NAMED_BRANCH.iter().find(|(file, _)| names_target(file));
        found.or(OF_HEAD.iter().find(|(file, _)| is_here(file))).map(|(_, operation)| *operation)
    }

    /// Git would refuse most of these itself, but it overwrites an ignored file without a word.
    pub fn obstacles(&self, incoming: &[Difference]) -> Result<Vec<Obstacle>> {
        let status = status_of(&self.git, incoming).run()?.stdout;
        let edited: HashSet<&[u8]> =
            raw_records(&status).filter_map(|entry| entry.as_encoded_bytes().get(3..)).collect();
        let leaving = incoming.iter().filter(|change| change.new.is_none());
        let leaving: HashSet<_> = leaving.filter_map(|change| self.identity(&change.path)).collect();
        let mut obstacles = Vec::new();
        for change in incoming {
            let what = if edited.contains(change.path.as_os_str().as_encoded_bytes()) {
                Some(format!("{} has uncommitted changes", change.path.display()))
            } else {
                self.stranger_at(change, &leaving)?.map(|path| format!("{} is untracked or ignored", path.display()))
            };
            obstacles.extend(what.map(|what| Obstacle { incoming: change.path.clone(), what }));
        }
        Ok(obstacles)
    }

    /// Tells a file by more than its name, which a file system may not match case for case.
    fn identity(&self, path: &Path) -> Option<(u64, std::ffi::OsString)> {
        let metadata = self.git.dir().join(path).symlink_metadata().ok()?;
        Some((std::os::unix::fs::MetadataExt::ino(&metadata), path.as_os_str().to_ascii_lowercase()))
    }

    /// What git does not track, at a new path, inside it or in place of a folder above it.
    fn stranger_at(
        &self,
        change: &Difference,
        leaving: &HashSet<(u64, std::ffi::OsString)>,
    ) -> Result<Option<PathBuf>> {
        let (None, Some(new)) = (change.old, change.new) else { return Ok(None) };
        let from_the_top: Vec<&Path> = change.path.ancestors().collect();
        for path in from_the_top.into_iter().rev().skip(1) {
            let Ok(found) = self.git.dir().join(path).symlink_metadata() else { return Ok(None) };
            if !found.is_dir() {
                return Ok(self.identity(path).filter(|file| !leaving.contains(file)).map(|_| path.to_owned()));
            }
        }
        if new.mode == Mode::Submodule {
            return Ok(None);
        }
        let inside =
            self.git.cmd(["--literal-pathspecs", "ls-files", "-z", "--others", "--"]).arg(&change.path).run()?;
        Ok(raw_records(&inside.stdout).next().map(PathBuf::from))
    }

    /// While this file exists, the checkout may hold some of a landing that the target does not.
    pub fn flag(&self) -> PathBuf {
        self.git_dir.join("sw-landing")
    }

    /// Changes the files and the index from `old` to `new`, which differ by `incoming`, and keeps the user's other changes.
    pub fn switch(&self, index: HeldIndex, old: &CommitId, new: &CommitId, incoming: &[Difference]) -> Result<()> {
        // This refreshes the index. Otherwise git takes a file that was only touched for one that was edited.
        status_of(index.git(), incoming).env("GIT_OPTIONAL_LOCKS", "1").run()?;
        files::write_atomically(&self.flag(), "")?;
        index.git().cmd(["read-tree", "-m", "-u", "--no-recurse-submodules"]).args([old, new]).run()?;
        index.commit()
    }
}

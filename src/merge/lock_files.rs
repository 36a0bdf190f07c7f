//! Makes lock files anew, with the commands of `merge.regenerate`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::attributes::{Scratch, specially_merged};
use super::combine::scratch_commit;
use super::structural::is_lock_file;
use crate::model::config::MergeConfig;
use crate::model::ids::{CommitId, TreeId};
use crate::model::landing::Dispute;
use crate::model::text::one_line;
use crate::sys::git::{Git, Merge, ObjectId, Objects};
use crate::worktree::Worktree;
use crate::worktree::gates::{Cancelled, Gates};

/// A key that is the whole path comes before one that is the file's name.
pub fn command_for<'a>(config: &'a MergeConfig, path: &str) -> Option<&'a str> {
    let name = path.rsplit('/').next()?;
    config.regenerate.get(path).or(config.regenerate.get(name)).map(String::as_str)
}

/// A model could only merge it by line, so it goes to a person.
pub fn without_command(path: &str) -> Dispute {
    let why = "a lock file is never merged by line: make it anew, or set `merge.regenerate` and abort the merge";
    Dispute { path: path.to_owned(), why: why.to_owned(), needs_person: true }
}

/// A branch's change to a lock file.
pub struct Edit {
    pub path: String,
    pub from: ObjectId,
    pub to: ObjectId,
}

/// A line that an edit did away with and that the tree still has, as when an update that no manifest asks for has not
/// been made again.
pub fn undone_line(objects: &mut Objects, edits: &[Edit], tree: &TreeId) -> Result<Option<String>> {
    for Edit { path, from, to } in edits {
        let Some(made) = objects.entry(tree, path)? else { continue };
        let mut text = |id| objects.blob(id).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (from, to, made) = (text(*from)?, text(*to)?, text(made.id)?);
        // In JSON a line gains a comma when another is added after it.
        let [from, to, made] = [&from, &to, &made]
            .map(|text| text.lines().map(|line| line.trim().trim_end_matches(',')).collect::<BTreeSet<_>>());
        if let Some(line) = from.difference(&to).find(|line| made.contains(*line)) {
            return Ok(Some(one_line(line, 100)));
        }
    }
    Ok(None)
}

/// Why two commits were not joined.
pub enum Obstacle {
    Conflict,
    /// Both changed these lock files, and sw cannot make them anew.
    LockFiles {
        paths: Vec<String>,
        why: String,
    },
}

/// A commit that holds both, for a task's branch. As in the queue, no lock file is merged by line.
pub fn join(
    gates: &Gates,
    git: &Git,
    ours: &CommitId,
    theirs: &CommitId,
    message: &str,
) -> Result<Result<CommitId, Obstacle>> {
    let joined = match git.join(ours, theirs, message)? {
        None => return Ok(Err(Obstacle::Conflict)),
        Some(side) if [ours, theirs].contains(&&side) => return Ok(Ok(side)),
        Some(joined) => joined,
    };
    let remarks = git.merge_tree(ours, theirs)?.remarks;
    let merged_by_line = remarks.into_iter().filter(|remark| remark.is_content_merge()).flat_map(|remark| remark.paths);
    let (stale, mut plain): (Vec<_>, Vec<_>) =
        merged_by_line.partition(|path| command_for(&gates.config.merge, path).is_some());
    plain.retain(|path| is_lock_file(path));
    if stale.is_empty() && plain.is_empty() {
        return Ok(Ok(joined));
    }
    let scratch = Scratch::new(&gates.project.git(), ours)?;
    let Merge { mut tree, is_clean: true, .. } = scratch.git.merge_tree(ours, theirs)? else {
        return Ok(Err(Obstacle::Conflict));
    };
    let special = specially_merged(&scratch.git, &Vec::from_iter(plain.iter().map(String::as_str)))?;
    plain.retain(|path| !special.contains(path));
    if !plain.is_empty() {
        return Ok(Err(Obstacle::LockFiles { paths: plain, why: "`merge.regenerate` has no command".to_owned() }));
    }
    if !stale.is_empty() {
        let mut objects = Objects::open(git)?;
        let blobs = match regenerate(gates, ours, &scratch_commit(&mut objects, &tree, &[ours])?, &stale)? {
            Ok(blobs) => blobs,
            Err(why) => return Ok(Err(Obstacle::LockFiles { paths: stale, why })),
        };
        for (path, blob) in stale.iter().zip(blobs) {
            tree = objects.with_blob(&tree, path, blob)?;
        }
    }
    git.commit_for_history(&tree, &[ours, theirs], message).map(Ok)
}

/// The new content of each path, made in a checkout of `merged`, or else why there is none.
pub fn regenerate(
    gates: &Gates,
    onto: &CommitId,
    merged: &CommitId,
    paths: &[String],
) -> Result<Result<Vec<ObjectId>, String>> {
    // The set-up runs before the merge is checked out, since it may refuse a lock file that is out of date.
    let made = gates.clean_room()?.with(onto, |worktree| {
        worktree.check_out(None, merged)?;
        Ok(paths.iter().map(|path| make(gates, worktree, path)).collect::<Result<Vec<_>>>())
    })?;
    if gates.latch.is_set() {
        return Err(Cancelled.into());
    }
    Ok(made.map_err(|red| red.to_string()).and_then(|made| made.map_err(|error| format!("{error:#}"))))
}

fn make(gates: &Gates, worktree: &Worktree, path: &str) -> Result<ObjectId> {
    let (file, command) = (worktree.path.join(path), command_for(&gates.config.merge, path).unwrap_or_default());
    worktree.shell(command, gates.latch).dir(file.parent().unwrap_or(&worktree.path)).run()?;
    ObjectId::parse(&worktree.git().cmd(["hash-object", "-w", "--", path]).text()?)
}

//! Lock files are never merged by line. They are made anew, with the commands of `merge.regenerate`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::attributes::specially_merged;
use super::structural::is_lock_file;
use crate::guard::GateSandbox;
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

/// The lock files that both sides changed, and whose lines git merged with no conflict.
pub struct MergedByLine {
    /// Those with a command.
    pub stale: Vec<String>,
    /// Those with neither a command nor a merge driver.
    pub without_command: Vec<String>,
}

impl MergedByLine {
    /// `git` is the one that made the merge.
    pub fn find(config: &MergeConfig, git: &Git, merge: &Merge) -> Result<Self> {
        let (stale, mut plain): (Vec<_>, Vec<_>) =
            merge.merged_by_line().into_iter().partition(|path| command_for(config, path).is_some());
        plain.retain(|path| is_lock_file(path));
        let special = specially_merged(git, &plain)?;
        plain.retain(|path| !special.contains(*path));
        let [stale, without_command] = [stale, plain].map(|paths| paths.into_iter().map(str::to_owned).collect());
        Ok(Self { stale, without_command })
    }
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

/// The tree of a merge into `onto` with those paths made anew, or else why they could not be.
pub fn regenerate(
    gates: &Gates,
    objects: &mut Objects,
    onto: &CommitId,
    tree: &TreeId,
    paths: &[String],
) -> Result<Result<TreeId, String>> {
    let merged = objects.scratch_commit(tree, &[onto])?;
    // The set-up runs before the merge is checked out, since it may refuse a lock file that is out of date.
    let made = gates.clean_room()?.with(onto, |worktree| {
        worktree.check_out(None, &merged)?;
        Ok(paths.iter().map(|path| make(gates, worktree, path)).collect::<Result<Vec<_>>>())
    })?;
    if gates.latch.is_set() {
        return Err(Cancelled.into());
    }
    let blobs = match made {
        Ok(Ok(blobs)) => blobs,
        Ok(Err(error)) => return Ok(Err(format!("{error:#}"))),
        Err(red) => return Ok(Err(red.to_string())),
    };
    paths.iter().zip(blobs).try_fold(tree.clone(), |tree, (path, blob)| objects.with_blob(&tree, path, blob)).map(Ok)
}

fn make(gates: &Gates, worktree: &Worktree, path: &str) -> Result<ObjectId> {
    let (file, command) = (worktree.path.join(path), command_for(&gates.config.merge, path).unwrap_or_default());
    let sandbox = GateSandbox::around(gates.project, gates.config, gates.checkout, &worktree.path)?;
    let made = sandbox.confine(worktree.shell(command, gates.latch).dir(file.parent().unwrap_or(&worktree.path))).run();
    made.map_err(|error| anyhow::anyhow!(sandbox.explain(&format!("{error:#}"))))?;
    ObjectId::parse(&worktree.git().cmd(["hash-object", "-w", "--", path]).text()?)
}

//! Merges the target or a dependency into a task's branch. As in the queue, no lock file is merged by line.

use anyhow::Result;

use super::attributes::Scratch;
use super::lock_files::{self, MergedByLine};
use super::overlay::overlay;
use crate::model::ids::{CommitId, TreeId};
use crate::sys::git::{Git, Kinship, Objects};
use crate::worktree::gates::Gates;

/// Why two commits were not joined.
pub enum Obstacle {
    Conflict,
    /// Both changed these lock files, and sw cannot make them anew.
    LockFiles {
        paths: Vec<String>,
        why: String,
    },
}

/// A commit that holds both, made only if neither holds the other.
pub fn join(
    gates: &Gates,
    git: &Git,
    ours: &CommitId,
    theirs: &CommitId,
    message: &str,
) -> Result<Result<CommitId, Obstacle>> {
    let bases = match git.kinship(ours, theirs)? {
        Kinship::HeldBy(holder) => return Ok(Ok(holder.clone())),
        Kinship::Forked(bases) => bases,
    };
    let mut objects = Objects::open(git)?;
    let overlaid = if let [base] = &bases[..] { overlay(&mut objects, [base, ours, theirs])? } else { None };
    match overlaid.map_or_else(|| merge_contents(gates, &mut objects, ours, theirs), |tree| Ok(Ok(tree)))? {
        Ok(tree) => git.commit_for_history(&tree, &[ours, theirs], message).map(Ok),
        Err(obstacle) => Ok(Err(obstacle)),
    }
}

fn merge_contents(
    gates: &Gates,
    objects: &mut Objects,
    ours: &CommitId,
    theirs: &CommitId,
) -> Result<Result<TreeId, Obstacle>> {
    let scratch = Scratch::new(&gates.project.git(), ours)?;
    let merge = scratch.git.merge_tree(ours, theirs)?;
    if !merge.is_clean {
        return Ok(Err(Obstacle::Conflict));
    }
    let MergedByLine { stale, without_command } = MergedByLine::find(&gates.config.merge, &scratch.git, &merge)?;
    Ok(if !without_command.is_empty() {
        Err(Obstacle::LockFiles { paths: without_command, why: "`merge.regenerate` has no command".to_owned() })
    } else if stale.is_empty() {
        Ok(merge.tree)
    } else {
        let made = lock_files::regenerate(gates, objects, ours, &merge.tree, &stale)?;
        made.map_err(|why| Obstacle::LockFiles { paths: stale, why })
    })
}

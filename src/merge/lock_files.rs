//! Makes lock files anew, with the commands of `merge.regenerate`.

use anyhow::Result;

use super::Queue;
use crate::model::config::MergeConfig;
use crate::model::ids::CommitId;
use crate::model::landing::{Dispute, Request};
use crate::sys::git::ObjectId;
use crate::worktree::Worktree;
use crate::worktree::gates::Cancelled;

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

/// The new content of each path, made in a checkout of `merged`, or else why there is none.
pub fn regenerate(
    queue: Queue,
    request: &Request,
    onto: &CommitId,
    merged: &CommitId,
    paths: &[String],
) -> Result<Result<Vec<ObjectId>, String>> {
    let gates = queue.gates(request);
    // The set-up runs before the merge is checked out, since it may refuse a lock file that is out of date.
    let made = gates.clean_room()?.with(onto, |worktree| {
        worktree.check_out(None, merged)?;
        Ok(paths.iter().map(|path| make(queue, worktree, path)).collect::<Result<Vec<_>>>())
    })?;
    if queue.latch.is_set() {
        return Err(Cancelled.into());
    }
    Ok(made.map_err(|red| red.to_string()).and_then(|made| made.map_err(|error| format!("{error:#}"))))
}

fn make(queue: Queue, worktree: &Worktree, path: &str) -> Result<ObjectId> {
    let (file, command) = (worktree.path.join(path), command_for(&queue.config.merge, path).unwrap_or_default());
    worktree.shell(command, queue.latch).dir(file.parent().unwrap_or(&worktree.path)).run()?;
    ObjectId::parse(&worktree.git().cmd(["hash-object", "-w", "--", path]).text()?)
}

//! A task's diff, set out for review.

mod edits;
mod patch;
mod weakened;

use anyhow::Result;
use serde::Serialize;

pub use self::patch::{File, FileStatus, Line, LineKind};
pub use self::weakened::{Finding, FindingKind};
use super::diff;
use crate::model::ids::{CommitId, TaskId};
use crate::project::Project;
use crate::sys::git::Git;

const LINES_PER_FILE: usize = 3000;
const LINES_IN_ALL: usize = 15_000;

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    pub added: usize,
    pub removed: usize,
    /// What the diff does to tests. All of it is searched, shown or not.
    pub findings: Vec<Finding>,
    pub files: Vec<File>,
}

/// Empty for a task that has not started.
pub fn changes(project: &Project, task: TaskId) -> Result<Changes> {
    let agent = project.store.agent_if_slung(task)?;
    let Some(agent) = agent.filter(|agent| agent.progress.base.is_some()) else { return Ok(Changes::default()) };
    let (base, tip) = diff::range(project, &agent)?;
    between(&project.git(), &base, &tip)
}

fn between(git: &Git, base: &CommitId, tip: &CommitId) -> Result<Changes> {
    // Plumbing, so that no setting of the user's changes the format.
    let diff = git.cmd(["diff-tree", "-r", "-z", "--find-renames", "--raw", "--patch"]).args([base, tip]);
    Ok(from_output(&String::from_utf8_lossy(&diff.run()?.stdout)))
}

fn from_output(output: &str) -> Changes {
    let mut files = patch::parse(output);
    let findings = weakened::find(&files);
    let mut room = LINES_IN_ALL;
    for file in &mut files {
        file.show_only(room.min(LINES_PER_FILE));
        room -= file.lines.len();
    }
    let (added, removed) = files.iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
    Changes { added, removed, findings, files }
}

#[cfg(test)]
mod tests;

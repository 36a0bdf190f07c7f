//! A conflict set out in a worktree, for a merger or a person. The work is checked out and the target is merged into
//! it, so the result is an ordinary branch that has caught up.

use anyhow::{Context, Result};

use super::structural::is_lock_file;
use super::verify::Resolved;
use crate::model::agent::Agent;
use crate::model::config::Config;
use crate::model::ids::{Branch, CommitId};
use crate::model::landing::{Conflict, Landing, Tier};
use crate::project::Project;
use crate::sys::git::{Git, Swap};
use crate::worktree::{Worktree, saved};

/// The conflict that a merger has been given.
pub struct Assignment {
    landing: Landing,
    conflict: Conflict,
}

impl Assignment {
    /// `None` for any agent but a merger.
    pub fn of(project: &Project, agent: &Agent) -> Result<Option<Self>> {
        let Some(id) = agent.orders.resolves else { return Ok(None) };
        let landing = project.store.landing(id)?;
        anyhow::ensure!(
            landing.resolver == Some(agent.task),
            "its conflict is no longer its to resolve; `sw drop {}` ends it",
            agent.task
        );
        let conflict = landing.course.conflict.clone().filter(|_| landing.tier == Some(Tier::Ai));
        Ok(conflict.map(|conflict| Self { landing, conflict }))
    }

    /// Returns the commit that the merger's result is measured from.
    pub fn check_out(&self, worktree: &Worktree, branch: &Branch) -> Result<CommitId> {
        worktree.check_out(Some(branch), self.landing.incoming().0).map(|()| self.conflict.other.clone())
    }

    /// For before the first turn, and after the set-up, which could not read a file with markers in it.
    pub fn stage(&self, worktree: &Worktree) -> Result<()> {
        if worktree.is_merging() || worktree.git().head()? != *self.landing.incoming().0 {
            return Ok(());
        }
        worktree.git().cmd(["reset", "--quiet", "--hard"]).run()?;
        stage(worktree, &self.landing, &self.conflict)
    }
}

/// What is wrong with an agent's claim, if a conflict was set out in its worktree. A merger's files are marked as
/// resolved if nothing is.
pub fn check(project: &Project, agent: &Agent, worktree: &Worktree) -> Result<Option<String>> {
    let assignment = Assignment::of(project, agent)?;
    // A task that waited for a person may have been reopened to resolve its conflict itself.
    let last = project.store.last_landing_of(agent.task)?.filter(|last| last.tier == Some(Tier::Human));
    let Some(landing) = assignment.as_ref().map(|assignment| &assignment.landing).or(last.as_ref()) else {
        return Ok(None);
    };
    let Some(conflict) = &landing.course.conflict else { return Ok(None) };
    let faults = match Resolved::in_worktree(worktree, landing.incoming().0, conflict)? {
        Ok(_) if assignment.is_none() => return Ok(None),
        Ok(mut resolved) => resolved.losses(agent.progress.summary.as_deref().unwrap_or_default())?,
        Err(leftovers) => leftovers,
    };
    if !faults.is_empty() {
        return Ok(Some(format!("The conflict is not resolved:\n- {}", faults.join("\n- "))));
    }
    worktree.git().cmd(["add", "--update"]).run().map(|_| None)
}

/// The worktree must hold the entry's tip. What the structural tier merged is filled in.
pub(super) fn stage(worktree: &Worktree, landing: &Landing, conflict: &Conflict) -> Result<()> {
    let (git, request) = (worktree.git(), &landing.request);
    let options =
        ["-c", "rerere.enabled=false", "merge", "--no-commit", "--no-ff", "--no-autostash", "--no-verify-signatures"];
    let message = format!("Merge {} into {}", request.target, request.branch);
    let merge = git.cmd(options).args(["-m", &message]).arg(&conflict.other).output()?;
    if !worktree.is_merging() {
        return Err(merge.into_error().context("setting out the conflict"));
    }
    worktree.follow_merge()?;
    if !conflict.settled.is_empty() {
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        git.cmd(["--literal-pathspecs", "checkout", conflict.tree.as_str()])
            .args(from_input)
            .input(conflict.settled.join("\0"))
            .run()?;
    }
    let mut locks = conflict.disputes.iter().filter(|dispute| dispute.needs_person && is_lock_file(&dispute.path));
    locks.try_for_each(|lock| leave_unmerged(&git, &lock.path))
}

/// Takes back git's merge of a file, so that it cannot land untouched. The file is left as the target has it.
fn leave_unmerged(git: &Git, path: &str) -> Result<()> {
    let about_path = |args: &[&str]| git.cmd(["--literal-pathspecs"]).args(args).args(["--", path]);
    if !about_path(&["ls-files", "-z", "--unmerged"]).records()?.is_empty() {
        return Ok(());
    }
    about_path(&["update-index", "--force-remove"]).run()?;
    for (stage, side) in [(2, "HEAD"), (3, "MERGE_HEAD")] {
        for entry in about_path(&["ls-tree", "-z", side]).records()? {
            let staged = entry.replacen(" blob ", " ", 1).replacen('\t', &format!(" {stage}\t"), 1);
            git.cmd(["update-index", "-z", "--index-info"]).input(staged + "\0").run()?;
            about_path(&["checkout-index", "--force", &format!("--stage={stage}")]).run()?;
        }
    }
    Ok(())
}

/// Moves a finished task's branch, and its worktree, from its checked work to that work's resolution.
pub fn move_branch(project: &Project, config: &Config, agent: &Agent, from: &CommitId, to: &CommitId) -> Result<()> {
    let (git, branch) = (project.git(), agent.branch());
    let tip = git.find_branch(&branch)?;
    if tip.as_ref() == Some(to) {
        return Ok(());
    }
    anyhow::ensure!(tip.as_ref().is_none_or(|tip| tip == from), "{branch} has moved meanwhile");
    let worktree = own_worktree(project, config, agent)?;
    if !git.is_ancestor(from, to)? {
        saved::save(project, agent, worktree.as_ref(), "the work before it was rewritten")?;
    }
    let moved = match worktree {
        Some(worktree) => {
            let checked_out = worktree.git().cmd(["checkout", "--quiet", "-B", branch.as_str(), to.as_str()]).run();
            checked_out.and_then(|_| worktree.follow_links(from, to)).map(drop)
        }
        None => Swap::set(&git, &branch, tip.as_ref(), to, "sw: resolve"),
    };
    moved.with_context(|| format!("moving {branch} to its resolution"))
}

/// The agent's worktree, if it has one and its branch is checked out there.
pub(super) fn own_worktree<'a>(
    project: &'a Project,
    config: &'a Config,
    agent: &Agent,
) -> Result<Option<Worktree<'a>>> {
    let worktree = agent.slot.map(|slot| Worktree::new(project, config, slot)).transpose()?;
    let Some(worktree) = worktree.filter(Worktree::exists) else { return Ok(None) };
    Ok((worktree.git().current_branch()? == Some(agent.branch())).then_some(worktree))
}

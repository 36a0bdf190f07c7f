//! Work kept under `refs/sw/saved/`, before anything that would destroy it.

use anyhow::Result;
use serde::Serialize;

use super::Worktree;
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::ids::{AgentName, CommitId};
use crate::model::time::Moment;
use crate::project::Project;
use crate::sys::git::Tip;

pub(super) const PREFIX: &str = "refs/sw/saved/";
/// Starts the reason for saving what was then taken out of a worktree, and should not come back with it.
pub const SET_ASIDE: &str = "set aside: ";

/// A commit whose tree is the worktree as it was, and whose first parent is what was checked out.
#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    pub agent: AgentName,
    pub at: Moment,
    #[serde(rename = "ref")]
    pub reference: String,
    pub commit: CommitId,
    pub why: String,
}

impl Saved {
    /// Whether its changes are part of the task's work.
    pub fn comes_back(&self) -> bool {
        !self.why.starts_with(SET_ASIDE)
    }
}

/// A commit on top of HEAD of all that the worktree holds but ignored files. It runs no hook and no signer, and
/// leaves the index, the files and the branch alone.
pub fn snapshot(worktree: &Worktree, also_keep: Option<&CommitId>, message: &str) -> Result<CommitId> {
    let git_dir = worktree.git_dir().ok_or_else(|| anyhow::anyhow!("{} is not a worktree", worktree.path.display()))?;
    let git = worktree.git();
    let tree = git.tree_of_files(&git_dir)?;
    let head = git.head()?;
    let parents: Vec<&CommitId> = std::iter::once(&head).chain(also_keep.filter(|other| **other != head)).collect();
    git.clone().with(&git.fallback_identity()?).commit_tree(&tree, &parents, message)
}

/// Where HEAD last was by the worktree's own log, which outlives a deleted branch. With no such file, as under
/// reftable, it is the last commit that sw knows of, and the worktree's files still hold all that came after.
pub fn last_head(worktree: &Worktree, agent: &Agent) -> Option<CommitId> {
    let log = std::fs::read_to_string(worktree.git_dir()?.join("logs/HEAD")).unwrap_or_default();
    let mut ids = log.lines().rev().filter_map(|line| line.split(' ').nth(1));
    let known = agent.progress.work.as_ref().map(|work| &work.tip).or(agent.progress.base.as_ref());
    ids.find(|id| id.contains(|digit| digit != '0')).map(CommitId::new).or(known.cloned())
}

/// Saves the agent's worktree, or just its branch if it has none. `None` if it has neither.
pub fn save(project: &Project, agent: &Agent, worktree: Option<&Worktree>, why: &str) -> Result<Option<String>> {
    let git = project.git();
    let tip = git.find_branch(&agent.branch())?;
    let commit = match (worktree.filter(|worktree| worktree.exists()), &tip) {
        (Some(worktree), _) => all_of(worktree, &agent.name, tip.as_ref(), why)?,
        (None, Some(tip)) => {
            git.clone().with(&git.fallback_identity()?).commit_tree(&git.tree_of(tip)?, &[tip], why)?
        }
        (None, None) => return Ok(None),
    };
    keep(project, Some(agent), &commit, why).map(Some)
}

/// What no agent owns is the person's.
fn owner(agent: Option<&Agent>) -> AgentName {
    agent.map_or_else(AgentName::human, |agent| agent.name.clone())
}

fn keep(project: &Project, agent: Option<&Agent>, commit: &CommitId, why: &str) -> Result<String> {
    let reference = format!("{PREFIX}{}/{}", owner(agent), Moment::now().0);
    project.git().cmd(["update-ref", &reference, commit.as_str()]).run()?;
    project.store.note(agent.map(|agent| agent.task), EventKind::Saved, &format!("{why}: saved as {reference}"))?;
    Ok(reference)
}

/// Saves a worktree in which a conflict was set out for a person.
pub fn save_conflict(project: &Project, worktree: &Worktree) -> Result<()> {
    let why = "the worktree of a conflict";
    worktree.save_unseen(&owner(None))?;
    keep(project, None, &all_of(worktree, &owner(None), None, why)?, why).map(drop)
}

/// After this and `save_unseen`, the worktree may be emptied. It fails if there is work that both would miss.
fn all_of(worktree: &Worktree, owner: &AgentName, also_keep: Option<&CommitId>, why: &str) -> Result<CommitId> {
    worktree.require_none(&worktree.unsavable(&worktree.git().dirty_paths()?)?)?;
    worktree.keep_submodule_commits(owner)?;
    snapshot(worktree, also_keep, why)
}

/// Checks out the agent's branch, with the uncommitted changes that were last saved on top of it. A branch that has
/// gone is made again from that save. Says whether there was anything to check out.
pub fn bring_back(project: &Project, agent: &Agent, worktree: &Worktree) -> Result<bool> {
    let (git, branch) = (project.git(), agent.branch());
    let tip = git.find_branch(&branch)?;
    let last = last_of(project, agent)?;
    let saved_on = last.as_ref().map(|saved| git.resolve(&format!("{}^", saved.commit))).transpose()?.flatten();
    let Some(start) = saved_on.or(tip.clone()) else { return Ok(false) };
    // Work that was saved off the branch, as in the middle of a rebase, comes back off the branch.
    let is_on_branch = tip.as_ref().map_or(Ok(true), |tip| git.is_ancestor(tip, &start))?;
    worktree.check_out(is_on_branch.then_some(&branch), &start)?;
    if let Some(saved) = last.filter(Saved::comes_back) {
        worktree.git().cmd(["read-tree", "--reset", "-u"]).arg(&saved.commit).run()?;
        worktree.git().cmd(["reset", "--quiet"]).run()?;
    }
    Ok(true)
}

/// The agent's last save, unless its branch has moved on since.
pub fn last_of(project: &Project, agent: &Agent) -> Result<Option<Saved>> {
    let Some(last) = list_saved(project)?.into_iter().rfind(|saved| saved.agent == agent.name) else { return Ok(None) };
    let git = project.git();
    let holds_branch = git.find_branch(&agent.branch())?.map_or(Ok(true), |tip| git.is_ancestor(&tip, &last.commit))?;
    Ok(holds_branch.then_some(last))
}

/// Oldest first.
pub fn list_saved(project: &Project) -> Result<Vec<Saved>> {
    let read = |(reference, Tip { commit, subject }): (String, Tip)| {
        let (agent, at) = reference.strip_prefix(PREFIX)?.split_once('/')?;
        Some(Saved { agent: AgentName::new(agent), at: Moment(at.parse().ok()?), reference, commit, why: subject })
    };
    let mut saved: Vec<Saved> = project.git().tips([PREFIX])?.into_iter().filter_map(read).collect();
    saved.sort_by_key(|saved| saved.at);
    Ok(saved)
}

//! Brings the work onto a commit of the remote's. The merge queue finds the tree, through all its tiers and the gates,
//! by landing on a local branch that stands for that commit. The history is then written here.

use anyhow::{Context, Result};

use super::Round;
use super::observe::checked_work;
use crate::merge::staged;
use crate::model::agent::Agent;
use crate::model::ids::{CommitId, TreeId};
use crate::model::landing::{LandingState, Request, Tier};
use crate::model::pull::{CatchUp, Pull, stage_for};
use crate::project::Project;
use crate::sys::environment::Changes;
use crate::sys::git::Git;

/// What the work is brought onto.
#[derive(Clone, Copy, PartialEq)]
pub enum Onto {
    Base,
    /// What somebody else has pushed to its own branch.
    Remote,
}

impl Round<'_> {
    pub(super) fn start_catch_up(&self, agent: &Agent, onto: &CommitId, kind: Onto) -> Result<()> {
        let request = Request::for_agent(agent, true).context("the task has no checked work")?;
        let (tip, target) = (request.tip.clone(), stage_for(&agent.name));
        let (anchor, next_anchor) = match kind {
            Onto::Base => (self.anchor(agent, &tip, onto)?, onto.clone()),
            Onto::Remote => (tip.clone(), agent.progress.base.clone().unwrap_or(onto.clone())),
        };
        self.project.git().cmd(["update-ref", &target.full_ref(), onto.as_str()]).run()?;
        let request = Request { base: (kind == Onto::Base).then(|| anchor.clone()), target, ..request };
        self.record(agent, |tx, pull| {
            if checked_work(&tx.agent(agent.task)?).is_some_and(|work| work.tip == tip) {
                let landing = tx.add_landing(&request)?;
                pull.catch_up = Some(CatchUp { landing, tip, onto: onto.clone(), anchor, next_anchor, result: None });
            }
            Ok(())
        })
    }

    pub(super) fn finish_catch_up(&self, pull: &Pull, agent: &Agent) -> Result<()> {
        let catch_up = pull.catch_up.as_ref().context("nothing is being caught up")?;
        // A person's `sw merge` may have put a new entry in the place of the first.
        let landing = self.project.store.last_landing_of(agent.task)?.context("its entry has left the queue")?;
        let from = &checked_work(agent).context("the task has no checked work")?.tip;
        if landing.state == LandingState::Landed
            && [Some(&landing.request.tip), catch_up.result.as_ref()].contains(&Some(from))
        {
            let result = match (&catch_up.result, &landing.commit) {
                (Some(result), _) => result.clone(),
                (None, commit) => self.history(pull, agent, catch_up, commit.as_ref())?,
            };
            let is_mechanical = landing.tier.is_none_or(|tier| tier <= Tier::Structural);
            let is_approved =
                is_mechanical && catch_up.onto == catch_up.next_anchor && pull.approved.as_ref() == Some(from);
            self.record(agent, |_, pull| {
                pull.catch_up = Some(CatchUp { result: Some(result.clone()), ..catch_up.clone() });
                pull.approved = is_approved.then(|| result.clone()).or(pull.approved.take());
                Ok(())
            })?;
            self.move_work(agent, &result, &catch_up.next_anchor)?;
        }
        remove_stage(self.project, agent)?;
        self.note(agent, None, |pull| pull.catch_up = None)
    }

    /// Moves the agent's branch, its worktree and its record of checked work.
    pub(super) fn move_work(&self, agent: &Agent, to: &CommitId, anchor: &CommitId) -> Result<()> {
        let from = &checked_work(agent).context("the task has no checked work")?.tip;
        staged::move_branch(self.project, &self.config, agent, from, to)?;
        let files = self.project.git().changed_paths(anchor, to)?;
        let moved = self.project.store.write(|tx| {
            tx.update(agent.task, |agent| {
                agent.progress.base = Some(anchor.clone());
                if let Some(work) = agent.progress.work.as_mut().filter(|work| work.tip == *from) {
                    (work.tip, work.outside_scope) = (to.clone(), agent.orders.files.outside(&files));
                    work.files = files;
                }
            })
        });
        moved.map(drop)
    }

    /// A rebase, unless the branch has somebody else's commits, which only a merge keeps.
    fn history(&self, pull: &Pull, agent: &Agent, catch_up: &CatchUp, gated: Option<&CommitId>) -> Result<CommitId> {
        let (git, CatchUp { tip, onto, anchor, .. }) = (self.project.git(), catch_up);
        let Some(gated) = gated else { return Ok(onto.clone()) };
        let tree = git.tree_of(gated)?;
        if pull.kept.is_some() {
            let message = format!("Merge {} into {}", onto.short(), agent.branch());
            return git.commit_for_history(&tree, &[tip, onto], &message);
        }
        match replay(&git, anchor, tip, onto)? {
            Some(replayed) if git.tree_of(&replayed)? == tree => Ok(replayed),
            _ => git.commit_for_history(&tree, &[onto], &agent.title),
        }
    }
}

pub fn remove_stage(project: &Project, agent: &Agent) -> Result<()> {
    project.git().cmd(["update-ref", "-d", &stage_for(&agent.name).full_ref()]).run().map(drop)
}

/// What `git rebase --onto` does, without a worktree. `None` if a commit conflicts.
fn replay(git: &Git, anchor: &CommitId, tip: &CommitId, onto: &CommitId) -> Result<Option<CommitId>> {
    let format = "--format=%H%x00%P%x00%an%x00%ae%x00%aI%x00%B";
    let log = ["log", "-z", "--reverse", "--topo-order", "--no-merges", "--no-show-signature", format];
    let records = git.cmd(log).args([tip.to_string(), format!("^{anchor}"), format!("^{onto}")]).records()?;
    let (mut head, mut tree): (CommitId, TreeId) = (onto.clone(), git.tree_of(onto)?);
    for [id, parent, name, email, date, message] in records.as_chunks().0 {
        // Git before 2.40 is given a merge base only as a parent.
        let stand_in = git.commit_tree(&tree, &[&CommitId::new(parent)], "Stand in for the new base")?;
        let Some(next) = git.merged_tree(&stand_in, &CommitId::new(id))? else { return Ok(None) };
        if next != tree {
            let mut author = Changes::default();
            author.set("GIT_AUTHOR_NAME", name).set("GIT_AUTHOR_EMAIL", email).set("GIT_AUTHOR_DATE", date);
            (head, tree) = (git.clone().with(&author).commit_for_history(&next, &[&head], message)?, next);
        }
    }
    Ok(Some(head))
}

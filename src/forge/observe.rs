//! Gathers from the store and from git what a decision needs.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::decide::{Base, Finished, Relation, Situation};
use super::{Round, parents};
use crate::github::report::{CheckResult, Report, State};
use crate::model::agent::{Agent, Work};
use crate::model::ids::{Branch, CommitId};
use crate::model::landing::LandingState;
use crate::model::pull::{Pull, Standing};
use crate::model::task::TaskState;
use crate::model::text::list;
use crate::store::Store;

/// What GitHub and the remote said at the start of a round.
pub struct Outside {
    pub reports: HashMap<u32, Report>,
    pub tips: HashMap<Branch, CommitId>,
}

/// The work of an agent that is at rest.
pub fn checked_work(agent: &Agent) -> Option<&Work> {
    agent.progress.work.as_ref().filter(|_| matches!(agent.state, TaskState::Done | TaskState::NeedsYou))
}

/// The agent that answers for the work. A graph's `land` node has no model of its own.
pub fn author_of(store: &Store, agent: &Agent) -> Result<Agent> {
    let named = agent.node.as_deref().and_then(|member| Some((member.run, member.author.as_ref()?)));
    Ok(named.map(|(run, id)| store.node(run, id)).transpose()?.flatten().unwrap_or_else(|| agent.clone()))
}

impl Round<'_> {
    pub(super) fn look_outside(&self, pulls: &[(Pull, Agent)]) -> Result<Outside> {
        let numbers: Vec<u32> = pulls.iter().filter_map(|(pull, _)| pull.number).collect();
        let reports = super::poll::reports(&self.github, &numbers)?;
        let mut branches: Vec<Branch> =
            self.project.store.pulls()?.into_iter().filter_map(|pull| pull.branch).collect();
        branches.extend(pulls.iter().map(|(_, agent)| agent.orders.target.clone()));
        branches.extend(reports.values().map(|report| report.branch.clone()));
        Ok(Outside { tips: self.remote.fetch(&branches)?, reports })
    }

    pub(super) fn situation(&self, pull: &Pull, agent: &Agent, outside: &Outside) -> Result<Situation> {
        let report = pull.number.and_then(|number| outside.reports.get(&number)).cloned();
        let branch = report.as_ref().map(|report| &report.branch).or(pull.branch.as_ref());
        let landing =
            pull.catch_up.as_ref().map(|catch_up| self.project.store.landing(catch_up.landing)).transpose()?;
        let finished = |work: &Work| -> Result<Finished> {
            let merged = report.as_ref().filter(|report| report.state == State::Merged);
            Ok(Finished {
                tip: work.tip.clone(),
                holds_kept: pull.kept.as_ref().map_or(Ok(true), |kept| self.project.git().holds(&work.tip, kept))?,
                is_merged: merged.map_or(Ok(false), |report| self.project.git().holds(&report.head, &work.tip))?,
                // On macOS `.SW` is the same folder.
                changes_settings: work.files.iter().any(|file| file.to_lowercase().split('/').next() == Some(".sw")),
                base: self.base(agent, &work.tip, outside)?,
            })
        };
        let author = author_of(&self.project.store, agent)?;
        let is_at_rest = author.task == agent.task || author.state.is_success();
        Ok(Situation {
            pull: pull.clone(),
            terms: agent.orders.pull.unwrap_or_default(),
            target: agent.orders.target.clone(),
            remote: branch.and_then(|branch| outside.tips.get(branch)).cloned(),
            work: checked_work(agent).filter(|_| is_at_rest).map(finished).transpose()?,
            is_catching_up: landing.is_some_and(|it| it.state.is_moving() || it.state == LandingState::Held),
            report,
        })
    }

    /// Where the changes of the pull request begin. Those of an adopted one began before its agent's.
    pub(super) fn anchor(&self, agent: &Agent, tip: &CommitId, base: &CommitId) -> Result<CommitId> {
        let git = self.project.git();
        let is_adopted = agent.orders.pull.is_some_and(|terms| terms.adopt.is_some());
        match agent.progress.base.as_ref().filter(|_| !is_adopted) {
            Some(anchor) if git.is_ancestor(anchor, tip)? => Ok(anchor.clone()),
            _ => git
                .merge_base(base, tip)?
                .with_context(|| format!("{} shares no history with its base", agent.branch())),
        }
    }

    fn base(&self, agent: &Agent, tip: &CommitId, outside: &Outside) -> Result<Result<Base, String>> {
        let target = &agent.orders.target;
        let tip_of = |branch: &Branch| outside.tips.get(branch).ok_or_else(|| self.remote.lacks(branch));
        if let Some(task) = parents::left_on_other_side(self.project, agent, tip_of(target)?)? {
            let remote = &self.config.pr.remote;
            return Ok(Err(format!("waits for you to push {target} to {remote}, since {task} landed only here")));
        }
        let (branch, is_unsound) = match self.parent(agent, outside)? {
            Ok(parent) => parent.unwrap_or((target.clone(), false)),
            Err(why) => return Ok(Err(why)),
        };
        let git = self.project.git();
        let base = tip_of(&branch)?;
        let relation = match git.merge_base(base, tip)? {
            Some(shared) if shared == *tip => Relation::Contained,
            Some(shared) if shared == *base => Relation::OnTop,
            _ if git.is_ancestor(&self.anchor(agent, tip, base)?, base)? => Relation::Behind,
            _ => Relation::Adrift,
        };
        let is_needed = relation == Relation::Behind && parents::are_needed_above(self.project, agent, tip, base)?;
        Ok(Ok(Base { branch, tip: base.clone(), relation, is_unsound, is_needed }))
    }

    /// The branch to stack on, and whether it is unsound. That one branch must hold every dependency.
    fn parent(&self, agent: &Agent, outside: &Outside) -> Result<Result<Option<(Branch, bool)>, String>> {
        let store = &self.project.store;
        let open = store.open_parents(agent.task)?;
        let waits = Ok(Err(format!("waits for {} to merge", list(&Vec::from_iter(open.iter().map(|it| it.task))))));
        let parent = match open.as_slice() {
            [] => return Ok(Ok(None)),
            [parent] => parent,
            _ => return waits,
        };
        let Some(pull) = store.pull(parent.task)? else { return waits };
        let report = pull.number.and_then(|number| outside.reports.get(&number)).filter(|it| it.state == State::Open);
        let Some((report, tip)) = report.and_then(|report| Some((report, outside.tips.get(&report.branch)?))) else {
            return waits;
        };
        if !parents::are_in(self.project, agent, tip)? {
            return Ok(Err(format!("waits for {} to take in its other parents, which have merged", parent.task)));
        }
        let is_red = report.checks.iter().any(|check| check.result == CheckResult::Red);
        let is_changing = pull.standing == Standing::Away && checked_work(parent).is_none_or(|work| work.tip != *tip);
        Ok(Ok(Some((report.branch.clone(), is_red || is_changing))))
    }
}

//! Which of a branch's commits are its own, when history and content disagree: after a rewrite, a squash or an undo.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::model::ids::CommitId;
use crate::model::landing::Landing;
use crate::store::Store;
use crate::sys::git::Git;

/// How an entry's changes are measured.
#[derive(Debug)]
pub enum Measure {
    /// By git, from the merge base, which is given if it is known already. The commits join the target's history.
    ByHistory(Option<CommitId>),
    /// From this commit. Only the changes land, and not the commits.
    From(CommitId),
    /// The target holds the tip.
    Contained,
}

pub struct History<'a> {
    store: &'a Store,
    git: Git,
    /// The parents of each commit of the batch that the target lacks.
    parents: HashMap<CommitId, Vec<CommitId>>,
    /// Those of them that an earlier entry has.
    taken: HashSet<CommitId>,
}

impl<'a> History<'a> {
    pub fn new(store: &'a Store, git: &Git, target: &CommitId, batch: &[Landing]) -> Result<Self> {
        let tips: String = batch.iter().flat_map(|landing| [landing.incoming().0.as_str(), "\n"]).collect();
        let listing = git
            .cmd(["rev-list", "--parents", "--ignore-missing", "--stdin"])
            .input(format!("{tips}^{target}\n"))
            .text()?;
        let read = |line: &str| {
            let mut commits = line.split(' ').map(CommitId::new);
            Some((commits.next()?, commits.collect()))
        };
        Ok(Self { store, git: git.clone(), parents: listing.lines().filter_map(read).collect(), taken: HashSet::new() })
    }

    pub fn measure(&mut self, onto: &CommitId, landing: &Landing) -> Result<Measure> {
        let (tip, base) = landing.incoming();
        let fork = self.fork_point(tip);
        if let Some(start) = self.start_after_earlier_landing(onto, landing)? {
            return Ok(Measure::From(start));
        }
        if let Some(base) = base.filter(|base| fork.as_ref() != Some(base)) {
            // A merge that sw made of a task's dependencies never lands itself, so merges are not counted.
            let missing =
                self.git.cmd(["rev-list", "--no-merges", "-1", base.as_str(), "--not", onto.as_str()]).text()?;
            if !missing.is_empty() {
                return Ok(Measure::From(base.clone()));
            }
        }
        Ok(if fork.is_none() && self.git.is_ancestor(tip, onto)? {
            Measure::Contained
        } else {
            Measure::ByHistory(fork)
        })
    }

    /// The one commit at which the tip's history meets the target's, if it shares nothing with an earlier entry.
    fn fork_point(&mut self, tip: &CommitId) -> Option<CommitId> {
        let mut pending = vec![self.parents.get_key_value(tip)?.0];
        let (mut seen, mut meetings, mut is_shared) = (HashSet::new(), Vec::new(), false);
        while let Some(commit) = pending.pop() {
            match (seen.insert(commit), self.parents.get(commit)) {
                (false, _) => {}
                (true, None) => meetings.push(commit),
                (true, Some(parents)) if self.taken.insert(commit.clone()) => pending.extend(parents),
                (true, Some(_)) => is_shared = true,
            }
        }
        (meetings.len() == 1 && !is_shared).then(|| meetings[0].clone())
    }

    /// A squash leaves the target with a branch's changes but not its commits, and an undo does the reverse.
    fn start_after_earlier_landing(&self, onto: &CommitId, landing: &Landing) -> Result<Option<CommitId>> {
        let (request, (tip, base)) = (&landing.request, landing.incoming());
        let last = self.store.last_landed(&request.branch, &request.target)?;
        let Some(last) = last.filter(|_| request.undoes.is_none() && landing.course.resolution.is_none()) else {
            return Ok(None);
        };
        let original = last.request.undoes.map_or_else(|| Ok(last.clone()), |undone| self.store.landing(undone))?;
        let (Some(commit), Some(original_commit)) = (&last.commit, &original.commit) else { return Ok(None) };
        let earlier_tip = &original.request.tip;
        // After an ordinary merge the target has the earlier tip, and git need not be asked.
        if last.request.undoes.is_none() && !self.parents.contains_key(earlier_tip) {
            return Ok(None);
        }
        if !self.git.holds(onto, commit)? || self.git.holds(tip, commit)? || !self.git.holds(tip, earlier_tip)? {
            return Ok(None);
        }
        if last.request.undoes.is_none() {
            return Ok((!self.git.holds(onto, earlier_tip)?).then(|| earlier_tip.clone()));
        }
        base.map_or_else(|| self.fork_before(original_commit, tip), |base| Ok(Some(base.clone())))
    }

    /// Where the tip had forked from the target before a commit of the target's merged it.
    fn fork_before(&self, merge: &CommitId, tip: &CommitId) -> Result<Option<CommitId>> {
        self.git.resolve(&format!("{merge}^"))?.map_or(Ok(None), |before| self.git.merge_base(&before, tip))
    }

    /// Where the work of a tip that the target holds began, if that can still be told.
    pub fn start_of_contained(&self, onto: &CommitId, landing: &Landing) -> Result<Option<CommitId>> {
        let (tip, base) = landing.incoming();
        if base.is_some() {
            return Ok(base.cloned());
        }
        let merges =
            self.git.cmd(["rev-list", "--first-parent", "--merges", "--parents", &format!("{tip}..{onto}")]).text()?;
        let merge = merges.lines().find(|line| line.ends_with(tip.as_str())).and_then(|line| line.split(' ').next());
        merge.map_or(Ok(None), |merge| self.fork_before(&CommitId::new(merge), tip))
    }
}

//! Merges one entry onto a commit by the two tiers that need no model: git's merge, then the structural one.

use std::collections::HashSet;

use anyhow::Result;

use super::attributes::{Scratch, specially_merged};
use super::history::{History, Measure};
use super::lock_files::{self, MergedByLine};
use super::overlay::overlay;
use super::structural;
use crate::model::config::MergeConfig;
use crate::model::ids::CommitId;
use crate::model::landing::{Conflict, Dispute, Landing, Tier};
use crate::store::Store;
use crate::sys::git::{Entry, Git, Merge, Mode, Objects};

pub enum Combined {
    /// The target has the work already.
    Nothing,
    Tree(Box<Combination>),
}

pub struct Combination {
    /// With no dispute left, its tree is the result but for `stale_locks`.
    pub outcome: Conflict,
    /// The lock files that both sides changed and that have a command to make them anew.
    pub stale_locks: Vec<String>,
    /// The edits of those among them that git could not merge, which the tree therefore lacks.
    pub lock_edits: Vec<lock_files::Edit>,
    /// Whether the entry's own commits may join the target's history.
    pub keeps_history: bool,
}

impl Combination {
    /// The highest tier that has had a hand in it.
    pub fn tier(&self, landing: &Landing) -> Tier {
        let own =
            if self.outcome.settled.is_empty() && self.stale_locks.is_empty() { Tier::Clean } else { Tier::Structural };
        landing.course.resolution.as_ref().map_or(own, |resolution| resolution.tier)
    }
}

pub struct Combiner<'a> {
    pub objects: Objects,
    git: Git,
    config: &'a MergeConfig,
    history: History<'a>,
    target: CommitId,
    scratch: Option<Scratch>,
}

impl<'a> Combiner<'a> {
    /// The entries are then to be combined in the order of `batch`, onto the target or what has been made of it.
    pub fn new(
        store: &'a Store,
        git: &Git,
        config: &'a MergeConfig,
        target: &CommitId,
        batch: &[Landing],
    ) -> Result<Self> {
        let (objects, history) = (Objects::open(git)?, History::new(store, git, target, batch)?);
        Ok(Self { objects, git: git.clone(), config, history, target: target.clone(), scratch: None })
    }

    pub fn combine(&mut self, onto: &CommitId, landing: &Landing) -> Result<Combined> {
        let (tip, _) = landing.incoming();
        let (base, keeps_history) = match self.history.measure(onto, landing)? {
            Measure::ByHistory(fork) => (fork, true),
            Measure::From(base) => (Some(base), false),
            Measure::Contained => match self.history.start_of_contained(onto, landing)? {
                Some(start) if self.is_reverted(onto, &start, tip)? => (Some(start), false),
                _ => return Ok(Combined::Nothing),
            },
        };
        let other = match &base {
            Some(base) if !keeps_history => self.stand_in(onto, base)?,
            _ => onto.clone(),
        };
        let overlaid = base.map(|base| overlay(&mut self.objects, [&base, onto, tip])).transpose()?.flatten();
        let (tree, merge) = if let Some(tree) = overlaid {
            (tree, None)
        } else {
            let merge = self.scratch()?.merge_tree(&other, tip)?;
            (merge.tree.clone(), Some(merge))
        };
        let outcome = Conflict { other, tree, settled: Vec::new(), disputes: Vec::new() };
        let mut combination = Combination { outcome, stale_locks: Vec::new(), lock_edits: Vec::new(), keeps_history };
        if let Some(merge) = merge {
            self.settle(&merge, &mut combination)?;
        }
        Ok(Combined::Tree(Box::new(combination)))
    }

    /// A commit with the files of `commit` and the history of `parent`: git before 2.40 takes a merge base no other way.
    fn stand_in(&mut self, commit: &CommitId, parent: &CommitId) -> Result<CommitId> {
        let tree = self.objects.tree_of(commit)?;
        self.objects.scratch_commit(&tree, &[parent])
    }

    fn scratch(&mut self) -> Result<&Git> {
        let scratch = self.scratch.take().map_or_else(|| Scratch::new(&self.git, &self.target), Ok)?;
        Ok(&self.scratch.insert(scratch).git)
    }

    /// Work has been reverted if reverting it would change nothing.
    fn is_reverted(&mut self, onto: &CommitId, start: &CommitId, tip: &CommitId) -> Result<bool> {
        let (ours, theirs) = (self.stand_in(onto, tip)?, self.stand_in(start, tip)?);
        let merge = self.scratch()?.merge_tree(&ours, &theirs)?;
        Ok(merge.is_clean && merge.tree == self.objects.tree_of(onto)?)
    }

    /// Sorts what git left into files that are merged here, lock files, and disputes.
    fn settle(&mut self, merge: &Merge, combination: &mut Combination) -> Result<()> {
        let Combination { outcome, stale_locks, lock_edits, .. } = combination;
        let (config, conflicts) = (self.config, merge.conflicts());
        let by_line = MergedByLine::find(config, self.scratch()?, merge)?;
        stale_locks.extend(by_line.stale);
        outcome.disputes.extend(by_line.without_command.iter().map(|path| lock_files::without_command(path)));
        let special = specially_merged(self.scratch()?, &Vec::from_iter(conflicts.keys().copied()))?;
        for (path, kinds) in conflicts {
            let stages = merge.stages.get(path).copied().unwrap_or_default();
            let has_command = lock_files::command_for(config, path).is_some();
            match (editable_sides(&kinds, stages), has_command) {
                (Some([ours, theirs]), true) => {
                    let edit = |base: Entry| lock_files::Edit { path: path.to_owned(), from: base.id, to: theirs.id };
                    lock_edits.extend(stages[0].map(edit));
                    outcome.tree = self.objects.with_blob(&outcome.tree, path, ours.id)?;
                    stale_locks.push(path.to_owned());
                }
                (Some(_), false) if structural::is_lock_file(path) && !special.contains(path) => {
                    outcome.disputes.push(lock_files::without_command(path));
                }
                (Some(sides), false) if !kinds.contains(&"binary") => {
                    match self.merge_file(path, stages[0], sides, &special)? {
                        Ok(content) => {
                            let blob = self.objects.write_blob(&content)?;
                            outcome.tree = self.objects.with_blob(&outcome.tree, path, blob)?;
                            outcome.settled.push(path.to_owned());
                        }
                        Err(why) => outcome.disputes.push(Dispute { path: path.to_owned(), why, needs_person: false }),
                    }
                }
                _ => outcome.disputes.push(beyond_text(path, &kinds, stages)),
            }
        }
        let is_accounted_for = !(outcome.disputes.is_empty() && outcome.settled.is_empty() && stale_locks.is_empty());
        anyhow::ensure!(merge.is_clean || is_accounted_for, "git found a conflict, but named no path");
        Ok(())
    }

    fn merge_file(
        &mut self,
        path: &str,
        base: Option<Entry>,
        [ours, theirs]: [Entry; 2],
        special: &HashSet<String>,
    ) -> Result<Result<Vec<u8>, String>> {
        if path.contains(char::REPLACEMENT_CHARACTER) {
            return Ok(Err("its name is not UTF-8".to_owned()));
        }
        if special.contains(path) {
            return Ok(Err("its merge driver or filter left a conflict".to_owned()));
        }
        let base = base.map(|base| self.objects.blob(base.id)).transpose()?.unwrap_or_default();
        let (ours, theirs) = (self.objects.blob(ours.id)?, self.objects.blob(theirs.id)?);
        Ok(structural::merge(path, &base, &ours, &theirs).map_err(|declined| declined.to_string()))
    }
}

/// Our and their entry, if both are ordinary files and only their contents are in conflict.
fn editable_sides(kinds: &[&str], [base, ours, theirs]: [Option<Entry>; 3]) -> Option<[Entry; 2]> {
    let (ours, theirs) = (ours?, theirs?);
    let modes_agree = base.map_or(ours.mode == theirs.mode, |base| base.mode.is_file());
    let is_of_contents = kinds.contains(&"contents") && kinds.iter().all(|kind| ["contents", "binary"].contains(kind));
    (ours.mode.is_file() && theirs.mode.is_file() && modes_agree && is_of_contents).then_some([ours, theirs])
}

fn beyond_text(path: &str, kinds: &[&str], stages: [Option<Entry>; 3]) -> Dispute {
    let has = |mode| stages.iter().flatten().any(|entry| entry.mode == mode);
    let (why, needs_person) = match kinds.iter().find(|kind| **kind != "contents") {
        _ if has(Mode::Submodule) => ("both sides changed this submodule".to_owned(), true),
        _ if kinds.contains(&"binary") => ("both sides changed this binary file".to_owned(), true),
        Some(kind) => (format!("git reports a conflict of the kind `{kind}`"), false),
        None if has(Mode::Link) => ("both sides changed this symbolic link".to_owned(), true),
        None => ("both sides added it, with different modes".to_owned(), false),
    };
    Dispute { path: path.to_owned(), why, needs_person }
}

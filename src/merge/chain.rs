//! Makes a batch into one candidate: a commit for each entry, each on top of the last.

use anyhow::Result;

use super::combine::{Combination, Combined, Combiner};
use super::commits::{self, Committer};
use super::{Queue, lock_files, resolvers, verdict};
use crate::model::config::Strategy;
use crate::model::ids::{CommitId, TreeId};
use crate::model::landing::{Conflict, Dispute, Hold, Landing, Link, Request, Tier};
use crate::model::text::list;

enum Step {
    Linked(Link),
    Nothing,
    Conflict(Conflict),
    ChangesSettings,
}

struct Chain<'a> {
    queue: Queue<'a>,
    combiner: Combiner<'a>,
    committer: Committer,
    tip: CommitId,
}

/// An entry that does not link is judged only against the target itself. Behind another link it stays queued, since
/// that link may never land.
pub fn build(queue: Queue, target: &CommitId, batch: &[Landing]) -> Result<Vec<Link>> {
    let (store, git) = (&queue.project.store, queue.project.git());
    let combiner = Combiner::new(store, &git, &queue.config.merge, target, batch)?;
    let mut chain = Chain { queue, combiner, committer: Committer::new(&git)?, tip: target.clone() };
    let (mut links, mut linked_tasks) = (Vec::new(), Vec::new());
    for landing in batch.iter().take_while(|_| !queue.latch.is_set()) {
        let earlier = landing.request.dependent().map(|task| store.unlanded_work_before(task)).transpose()?;
        if earlier.iter().flatten().any(|agent| !linked_tasks.contains(&agent.task)) {
            continue;
        }
        match chain.step(landing) {
            Ok(Step::Linked(link)) => {
                chain.tip = link.commit.clone();
                links.push(link);
                linked_tasks.extend(landing.request.task);
            }
            _ if !links.is_empty() => {}
            Ok(Step::Nothing) => store.write(|tx| verdict::already_in(tx, landing.id))?,
            Ok(Step::Conflict(conflict)) => {
                if let Err(error) = resolvers::take_on(queue, landing, conflict) {
                    verdict::hold_for_error(queue.project, queue.latch, &[landing.id], &error)?;
                }
            }
            Ok(Step::ChangesSettings) => {
                let (look, command) = (landing.diff_command(), landing.request.command());
                let why = format!("it changes sw's own settings in .sw/; read `{look}`, then approve with `{command}`");
                store.write(|tx| verdict::hold(tx, landing.id, Hold::Approval, &why))?;
            }
            Err(error) => {
                let step = format!("merging {} into {}", landing.request.branch, landing.request.target);
                verdict::hold_for_error(queue.project, queue.latch, &[landing.id], &error.context(step))?;
                // The error may have ended one of the git processes that the chain talks to.
                if !matches!(chain.committer, Committer::Broken(_)) {
                    break;
                }
            }
        }
    }
    Ok(links)
}

impl Chain<'_> {
    fn step(&mut self, landing: &Landing) -> Result<Step> {
        let request = &landing.request;
        let Combined::Tree(mut combination) = self.combiner.combine(&self.tip, landing)? else {
            return Ok(Step::Nothing);
        };
        let before = self.combiner.objects.tree_of(&self.tip)?;
        // Before any command of the project's runs on the merged files.
        if request.automatic
            && self.changes_settings(&before, &combination.outcome.tree)?
            && !self.is_for_a_lead(request)?
        {
            return Ok(Step::ChangesSettings);
        }
        let mut notes = self.regenerate(request, &before, &mut combination)?;
        let tier = combination.tier(landing);
        let Combination { outcome, keeps_history, .. } = *combination;
        if !outcome.disputes.is_empty() {
            return Ok(Step::Conflict(outcome));
        }
        notes.extend(structural_note(&outcome));
        let is_merge = keeps_history && self.queue.config.merge.strategy == Strategy::Merge && request.undoes.is_none();
        if !is_merge && outcome.tree == before {
            return Ok(Step::Nothing);
        }
        let author =
            request.author().filter(|_| !is_merge).map(|task| self.queue.project.store.agent(task)).transpose()?;
        let summary = author.and_then(|agent| agent.progress.summary);
        let body: Vec<String> = summary.iter().chain(&landing.course.notes).chain(&notes).cloned().collect();
        let message = commits::message(request, is_merge, tier, &body);
        let parents: Vec<&CommitId> =
            std::iter::once(&self.tip).chain(is_merge.then(|| landing.incoming().0)).collect();
        let objects = &mut self.combiner.objects;
        let commit = self.committer.commit(objects, &outcome.tree, &parents, &message)?;
        let redo = request.undoes.and(request.task).map(|_| {
            let request = Request { undoes: None, skip_gates: false, ..request.clone() };
            self.committer.commit(objects, &before, &[&commit], &commits::message(&request, false, Tier::Clean, &[]))
        });
        Ok(Step::Linked(Link { landing: landing.id, redo: redo.transpose()?, commit, tier, notes }))
    }

    /// Puts new lock files in the tree, or turns them into disputes. Returns what to say of it.
    fn regenerate(&mut self, request: &Request, before: &TreeId, combination: &mut Combination) -> Result<Vec<String>> {
        let Combination { outcome, stale_locks, lock_edits, .. } = combination;
        let why = if stale_locks.is_empty() {
            return Ok(Vec::new());
        } else if outcome.disputes.is_empty() {
            let objects = &mut self.combiner.objects;
            match lock_files::regenerate(&self.queue.gates(request), objects, &self.tip, &outcome.tree, stale_locks)? {
                Ok(tree) => {
                    outcome.tree = tree;
                    match lock_files::undone_line(objects, lock_edits, &outcome.tree)? {
                        Some(line) => format!("regenerating this lock file keeps `{line}`, which the branch replaced"),
                        None if outcome.tree == *before => {
                            "regenerating this lock file leaves nothing of the branch's change".to_owned()
                        }
                        None => return Ok(vec![format!("structural: regenerated {}", list(stale_locks))]),
                    }
                }
                Err(why) => format!("regenerating this lock file failed: {why}"),
            }
        } else {
            "a lock file, to be regenerated once the rest is resolved".to_owned()
        };
        let dispute = |path: &String| Dispute { path: path.clone(), why: why.clone(), needs_person: false };
        outcome.disputes.extend(stale_locks.iter().map(dispute));
        Ok(Vec::new())
    }

    fn changes_settings(&mut self, before: &TreeId, after: &TreeId) -> Result<bool> {
        let (mut before, mut after) = (self.combiner.objects.tree(before)?, self.combiner.objects.tree(after)?);
        for tree in [&mut before, &mut after] {
            // On macOS `.SW` is the same folder.
            tree.retain(|name, _| name.eq_ignore_ascii_case(b".sw"));
        }
        Ok(before != after)
    }

    /// The lead's own landing then brings the change before a person.
    fn is_for_a_lead(&self, request: &Request) -> Result<bool> {
        let store = &self.queue.project.store;
        let parent = request.task.map(|task| store.task(task)).transpose()?.and_then(|task| task.parent);
        let lead = store.parent_agent(parent)?;
        Ok(lead.is_some_and(|lead| lead.branch() == request.target))
    }
}

pub fn structural_note(outcome: &Conflict) -> Option<String> {
    (!outcome.settled.is_empty()).then(|| format!("structural: merged {}", list(&outcome.settled)))
}

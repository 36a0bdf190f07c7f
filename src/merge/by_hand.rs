//! The human tier: a worktree with the conflict set out in it, and what the person then makes of that.

use anyhow::{Context, Result};

use super::chain::structural_note;
use super::verify::Resolved;
use super::{Queue, staged, verdict};
use crate::model::event::EventKind;
use crate::model::ids::{CommitId, SlotId};
use crate::model::landing::{Conflict, Hold, Landing, Resolution, Tier};
use crate::model::text::list;
use crate::project::{Project, config};
use crate::store::SlotState;
use crate::sys::latch::Latch;
use crate::worktree::{Worktree, pool};

/// `failure` is what went wrong in the tier before.
pub fn hand_over(queue: Queue, landing: &Landing, conflict: &Conflict, failure: Option<&str>) -> Result<()> {
    let request = &landing.request;
    let worktree = worktree_for(queue, landing)?;
    staged::stage(&worktree, landing, conflict)?;
    let why = format!(
        "it conflicts with {} in {}; {}resolve that in {}, then `{}`",
        request.target,
        list(&conflict.disputes),
        failure.map(|failure| format!("{failure}; ")).unwrap_or_default(),
        worktree.path.display(),
        request.command()
    );
    queue.project.store.write(|tx| {
        verdict::change(tx, landing.id, |landing| {
            (landing.tier, landing.course.conflict) = (Some(Tier::Human), Some(conflict.clone()));
            Ok(())
        })?;
        verdict::hold(tx, landing.id, Hold::Conflict(worktree.slot), &why)
    })
}

/// The task's own, if that holds its work and nothing else; otherwise one from the pool.
fn worktree_for<'a>(queue: Queue<'a>, landing: &Landing) -> Result<Worktree<'a>> {
    let (Queue { project, config, latch }, tip) = (queue, landing.incoming().0);
    if let Some(task) = landing.request.author()
        && let Some(own) = staged::own_worktree(project, config, &project.store.agent(task)?)?
        && own.git().head()? == *tip
        && own.git().dirty_paths()?.is_empty()
        && !own.is_merging()
    {
        return Ok(own);
    }
    let worktree =
        Worktree::new(project, config, project.store.write_quietly(|tx| tx.take_slot(SlotState::Conflict, None))?)?;
    worktree.check_out(None, tip)?;
    if let Err(error) = worktree.furnish(&landing.request.checkout, latch) {
        project.store.note(landing.request.task, EventKind::Warning, &format!("{error:#}"))?;
    }
    worktree.git().cmd(["reset", "--quiet", "--hard"]).run()?;
    Ok(worktree)
}

pub enum Progress {
    /// The merge was aborted, or the worktree has gone.
    GivenUp,
    Unfinished(String),
    /// With what to say of it.
    Finished(Resolution, Vec<String>),
}

/// Looks at what the person has done, and commits it if it is finished.
pub fn collect(project: &Project, landing: &Landing, slot: SlotId) -> Result<Progress> {
    let (config, (tip, base)) = (config::load(&landing.request.checkout)?, landing.incoming());
    let author = landing.request.author().map(|task| project.store.agent(task)).transpose()?;
    let is_its_own = author.as_ref().is_some_and(|author| author.slot == Some(slot))
        || project.store.slot_state(slot)? == SlotState::Conflict;
    let worktree = Worktree::new(project, &config, slot)?;
    let Some(conflict) = landing.course.conflict.as_ref().filter(|_| is_its_own && worktree.exists()) else {
        return Ok(Progress::GivenUp);
    };
    let git = worktree.git().with(&project.git().fallback_identity()?);
    let is_merging = worktree.is_merging();
    let mut faults = Resolved::in_worktree(&worktree, tip, conflict)?.err().unwrap_or_default();
    if worktree.is_rebasing() {
        faults.push("a rebase is under way".to_owned());
    } else if !is_merging && git.head()? == *tip {
        return Ok(Progress::GivenUp);
    }
    if !faults.is_empty() {
        let (path, command) = (worktree.path.display(), landing.request.command());
        let why = format!(
            "its conflict is not resolved: {}; finish in {path} (or start afresh with `git merge --abort`), then `{command}`",
            list(&faults)
        );
        return Ok(Progress::Unfinished(why));
    }
    // Only what git tracks, so that a merge tool's backups stay out.
    git.cmd(["add", "--update"]).run()?;
    if is_merging || git.has_staged_changes()? {
        let message = format!("Resolve the conflict of {} with {}", landing.request.branch, landing.request.target);
        git.cmd(["commit", "--quiet", "-m", &message])
            .run()
            .with_context(|| format!("committing in {}", worktree.path.display()))?;
    }
    let head = git.head()?;
    author.iter().try_for_each(|author| staged::move_branch(project, &config, author, tip, &head))?;
    // The person may have rebased, or merged some other way.
    let held = |commit: &&CommitId| git.is_ancestor(commit, &head).unwrap_or(false);
    let base = std::iter::once(&conflict.other).chain(base).find(held).cloned();
    let base = base.map_or_else(|| git.merge_base(&git.tip(&landing.request.target)?, &head), |base| Ok(Some(base)))?;
    let notes = structural_note(conflict).into_iter().chain([format!("human: resolved {}", list(&conflict.paths()))]);
    Ok(Progress::Finished(Resolution { tip: head, base, tier: Tier::Human }, notes.collect()))
}

/// Gives back the worktrees of conflicts that are held no longer, after saving what they hold.
pub fn release_worktrees(project: &Project, latch: &Latch) -> Result<()> {
    let store = &project.store;
    for (slot, _) in store.slots_in(SlotState::Conflict)? {
        if !store.queue()?.iter().any(|landing| landing.course.hold == Some(Hold::Conflict(slot))) {
            pool::recycle_conflict(project, slot, latch)?;
        }
    }
    Ok(())
}

//! Gives worktrees back to the pool.

use anyhow::Result;

use super::{Worktree, saved};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::failure::describe;
use crate::model::ids::{SlotId, TaskId};
use crate::model::task::TaskState;
use crate::project::{Project, config};
use crate::store::{SlotState, Tx};
use crate::sys::latch::Latch;
use crate::sys::lock::Lock;
use crate::sys::process;
use crate::sys::process_tree::StoredToken;

/// Saves what a returned worktree still holds, resets it and frees it. One that cannot be saved is left as it is, and
/// the reason is returned. After an error, another try may go better.
pub fn recycle(project: &Project, slot: SlotId, latch: &Latch) -> Result<Option<String>> {
    let store = &project.store;
    let _alone = Lock::acquire(&project.state_dir().join("recycle.lock"))?;
    let Some(task) =
        store.slot_owner(slot)?.filter(|_| store.slot_state(slot).is_ok_and(|state| state == SlotState::Returned))
    else {
        return Ok(None);
    };
    let agent = store.agent(task)?;
    let config = config::load_or_default(&agent.orders.checkout);
    // A git that outlived a killed coordinator would otherwise go on resetting the worktree under its next owner.
    let stored = StoredToken::take_over(&project.state_dir().join("recycle.token"))?;
    let worktree = Worktree::new(project, &config, slot)?.marked(&stored.token);
    let empty = || -> Result<()> {
        // Git can neither save nor leave a branch that has been deleted under it.
        let git = worktree.git();
        if git.resolve("HEAD")?.is_none()
            && let Some(head) = saved::last_head(&worktree, &agent)
        {
            git.cmd(["update-ref", "--no-deref", "HEAD"]).arg(head).run()?;
        }
        if !store.is_slot_saved(slot)? {
            worktree.save_unseen(&agent.name)?;
            if has_unlanded_work(project, &agent, Some(&worktree))? {
                let why = format!("the worktree of a task that is {}", agent.state);
                saved::save(project, &agent, Some(&worktree), &why)?;
                store.write_quietly(|tx| tx.mark_slot_saved(slot))?;
            }
        }
        worktree.tear_down(latch)?;
        worktree.reset()
    };
    let trouble = lasting_trouble(project, &worktree, empty)?;
    if !latch.is_set() {
        store.write(|tx| conclude(tx, slot, Some(task), trouble.as_deref()))?;
    }
    Ok(trouble)
}

/// Like `recycle`, for a worktree in which a conflict was set out, and which no task owns.
pub fn recycle_conflict(project: &Project, slot: SlotId, latch: &Latch) -> Result<Option<String>> {
    let config = project.checkout().map(|checkout| config::load_or_default(&checkout)).unwrap_or_default();
    let worktree = Worktree::new(project, &config, slot)?;
    let empty = || -> Result<()> {
        saved::save_conflict(project, &worktree)?;
        worktree.tear_down(latch)?;
        worktree.reset()
    };
    let trouble = lasting_trouble(project, &worktree, empty)?;
    project.store.write_quietly(|tx| conclude(tx, slot, None, trouble.as_deref()))?;
    Ok(trouble)
}

/// Empties the worktree, if it exists. What may pass, such as a killed git or a full disk, is an error.
fn lasting_trouble(
    project: &Project,
    worktree: &Worktree,
    empty: impl FnOnce() -> Result<()>,
) -> Result<Option<String>> {
    match worktree.exists().then(empty) {
        None | Some(Ok(())) => Ok(None),
        Some(Err(error)) if process::was_killed(&error) || project.full_disk().is_some() => Err(error),
        Some(Err(error)) => Ok(Some(format!("{} is left as it is: {}", worktree.path.display(), describe(&error)))),
    }
}

fn conclude(tx: &Tx, slot: SlotId, owner: Option<TaskId>, trouble: Option<&str>) -> Result<()> {
    trouble.iter().try_for_each(|trouble| tx.log(owner, EventKind::Warning, trouble))?;
    tx.set_slot_state(slot, if trouble.is_some() { SlotState::Stuck } else { SlotState::Free })
}

/// Whether the agent's branch or worktree holds anything but what it started from or what has landed.
pub fn has_unlanded_work(project: &Project, agent: &Agent, worktree: Option<&Worktree>) -> Result<bool> {
    let landed = agent.progress.work.as_ref().filter(|_| agent.state == TaskState::Landed).map(|work| &work.tip);
    let mut tips: Vec<_> = project.git().find_branch(&agent.branch())?.into_iter().collect();
    let git = worktree.filter(|worktree| worktree.exists()).map(Worktree::git);
    if let Some(git) = &git {
        tips.extend(git.resolve("HEAD")?);
    }
    tips.dedup();
    for tip in tips.iter().filter(|tip| Some(*tip) != landed && Some(*tip) != agent.progress.base.as_ref()) {
        let target = project.git().find_branch(&agent.orders.target)?;
        if !target.map_or(Ok(false), |target| project.git().is_ancestor(tip, &target))? {
            return Ok(true);
        }
    }
    // Last, since it looks at every file.
    git.map_or(Ok(false), |git| Ok(!git.dirty_paths()?.is_empty()))
}

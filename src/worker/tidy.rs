//! Gives worktrees back to the pool, and forgets old records.

use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;

use super::pool::Worktree;
use super::saved;
use crate::model::agent::Agent;
use crate::model::config::Config;
use crate::model::event::EventKind;
use crate::model::failure::describe;
use crate::model::ids::{AgentName, SlotId};
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::project::{Project, config};
use crate::store::SlotState;
use crate::sys::files;
use crate::sys::latch::Latch;
use crate::sys::lock::Lock;

/// The file in an agent's folder that holds all that its processes printed.
pub const TRANSCRIPT: &str = "transcript.log";

/// Saves what a returned worktree still holds, resets it and frees it. One that cannot be saved is left as it is, and
/// the reason is returned.
pub fn recycle(project: &Project, slot: SlotId, latch: &Latch) -> Result<Option<String>> {
    let store = &project.store;
    let _alone = Lock::acquire(&project.state_dir().join("recycle.lock"))?;
    let Some(task) =
        store.slot_owner(slot)?.filter(|_| store.slot_state(slot).is_ok_and(|state| state == SlotState::Returned))
    else {
        return Ok(None);
    };
    let agent = store.agent(task)?;
    let config = config::load(&agent.orders.checkout).unwrap_or_else(|_| Config::default());
    let worktree = Worktree::new(project, &config, slot)?;
    let empty = || -> Result<()> {
        if worktree.exists() {
            if has_unlanded_work(project, &agent, Some(&worktree))? {
                saved::save(
                    project,
                    &agent,
                    Some(&worktree),
                    &format!("the worktree of a task that is {}", agent.state),
                )?;
            }
            worktree.tear_down(latch)?;
            worktree.reset()?;
        }
        Ok(())
    };
    let trouble =
        empty().err().map(|error| format!("{} is left as it is: {}", worktree.path.display(), describe(&error)));
    if !latch.is_set() {
        store.write(|tx| {
            trouble.iter().try_for_each(|trouble| tx.log(Some(task), EventKind::Warning, trouble))?;
            tx.set_slot_state(slot, if trouble.is_some() { SlotState::Stuck } else { SlotState::Free })
        })?;
    }
    Ok(trouble)
}

/// Whether the agent's branch or worktree holds anything but what it started from or what has landed.
pub fn has_unlanded_work(project: &Project, agent: &Agent, worktree: Option<&Worktree>) -> Result<bool> {
    let landed = agent.progress.work.as_ref().filter(|_| agent.state == TaskState::Landed).map(|work| &work.tip);
    let mut tips: Vec<_> = project.git().find_branch(&agent.branch())?.into_iter().collect();
    if let Some(git) = worktree.filter(|worktree| worktree.exists()).map(Worktree::git) {
        if !git.dirty_paths()?.is_empty() {
            return Ok(true);
        }
        tips.extend(git.resolve("HEAD")?);
    }
    for tip in tips.iter().filter(|tip| Some(*tip) != landed && Some(*tip) != agent.progress.base.as_ref()) {
        let target = project.git().find_branch(&agent.orders.target)?;
        if !target.map_or(Ok(false), |target| project.git().is_ancestor(tip, &target))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Applies `retention` to events, read mail and transcripts. Tasks, costs and saved work are kept for good.
pub fn forget_old_records(project: &Project) -> Result<()> {
    let cutoff = Moment::now() - config::load(&project.checkout()?)?.retention.0;
    project.store.write_quietly(|tx| Ok(tx.forget_events_before(cutoff)? + tx.forget_mail_before(cutoff)?))?;
    for folder in project.state_dir().join("agents").read_dir().into_iter().flatten() {
        let folder = folder?;
        let task = project.store.find_task(&folder.file_name().to_string_lossy());
        if task.is_ok_and(|task| !task.state.is_open() && task.updated_at < cutoff) {
            files::remove(&folder.path().join(TRANSCRIPT))?;
        }
    }
    Ok(())
}

/// The last `bytes` or so of what the agent's processes printed.
pub fn transcript_tail(project: &Project, agent: &AgentName, bytes: u64) -> Result<String> {
    let mut tail = Vec::new();
    if let Ok(mut file) = std::fs::File::open(project.agent_dir(agent)?.join(TRANSCRIPT)) {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
        file.read_to_end(&mut tail)?;
    }
    Ok(String::from_utf8_lossy(&tail).into_owned())
}

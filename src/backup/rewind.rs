//! Makes an earlier store safe to use with the worktrees as they are now.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::control::Exit;
use crate::model::ids::{Branch, SlotId};
use crate::model::turn::Interrupt;
use crate::project::Project;
use crate::store::{Setting, SlotState, Store};
use crate::sys::git::Git;

/// Returns where it has moved the worktrees that `earlier` would take for free, or for another task's.
pub fn fit_to_present(project: &Project, earlier: &Store, label: &str) -> Result<Vec<PathBuf>> {
    if project.existing_home()?.is_some() {
        for setting in [Setting::Home, Setting::HomeOwner] {
            earlier.write_quietly(|tx| tx.set(setting, project.store.setting(setting)?.as_deref()))?;
        }
    }
    let home = earlier.setting(Setting::Home)?.map(PathBuf::from);
    let (mut unchanged, mut moved) = (HashSet::new(), Vec::new());
    for entry in project.git().worktrees()? {
        let is_pooled = home.as_ref().is_some_and(|home| entry.path.starts_with(home)) && entry.path.is_dir();
        let Some(slot) = slot_at(&entry.path).filter(|_| is_pooled) else { continue };
        let git = Git::at(&entry.path);
        let branch = git.current_branch()?;
        if branch.is_some() && branch == branch_in(earlier, slot)? {
            unchanged.insert(slot);
        } else if branch.is_some() || !git.dirty_paths()?.is_empty() {
            let aside = entry.path.with_extension(format!("{label}.kept"));
            std::fs::rename(&entry.path, &aside)?;
            project.git().cmd(["worktree", "repair"]).arg(&aside).run()?;
            moved.push(aside);
        }
    }
    earlier.write_quietly(|tx| {
        for state in [SlotState::CheckedOut, SlotState::Ready] {
            for (slot, _) in tx.slots_in(state)?.into_iter().filter(|(slot, _)| !unchanged.contains(slot)) {
                tx.set_slot_state(slot, SlotState::Assigned)?;
            }
        }
        // Its work may have been finished since, so nothing goes on until a person says so.
        for agent in tx.live_agents()?.into_iter().filter(|agent| agent.state.is_open()) {
            let why = "it was unfinished in the backup that was restored".to_owned();
            tx.interrupt(agent.task, Interrupt::Stop { why })?;
        }
        for landing in tx.queue()? {
            tx.withdraw(landing, "a backup was restored; `sw merge` queues it again".to_owned())?;
        }
        tx.set_intent(None)?;
        tx.set(Setting::CoordinatorExit, Some(&Exit::Stopped.to_string()))
    })?;
    Ok(moved)
}

fn slot_at(worktree: &Path) -> Option<SlotId> {
    worktree.file_name()?.to_str()?.rsplit_once('-')?.1.parse().ok()
}

fn branch_in(store: &Store, slot: SlotId) -> Result<Option<Branch>> {
    let owner = store.slot_owner(slot)?.map(|task| store.agent_if_slung(task)).transpose()?.flatten();
    Ok(owner.filter(|owner| owner.slot == Some(slot)).map(|owner| owner.branch()))
}

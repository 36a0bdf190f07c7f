//! Removing worktrees and branches. Only what has landed or been saved is removed.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::model::agent::Agent;
use crate::model::config::Config;
use crate::model::failure::describe;
use crate::model::ids::{AgentName, SlotId};
use crate::model::task::TaskState;
use crate::project::{Project, caller, config, retention};
use crate::step;
use crate::store::SlotState;
use crate::sys::files;
use crate::sys::latch::Latch;
use crate::worktree::gates::CleanRoom;
use crate::worktree::{Worktree, pool, saved, stale_locks};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Also the tasks that failed or were stopped, and the idle worktrees with their build caches.
    pub all: bool,
    /// Also the tasks whose work has not landed, which is saved first.
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Cleaned {
    pub removed: Vec<Item>,
    pub kept: Vec<Item>,
    /// What was to be removed, and could not be.
    pub failed: Vec<Item>,
}

#[derive(Debug, Serialize)]
pub struct Item {
    pub agent: Option<AgentName>,
    pub what: String,
}

/// A latch for a command's own slow steps, which Ctrl-C sets.
pub(super) fn own_latch(project: &Project) -> Result<Latch> {
    let path = project.state_dir().join(format!("command-{}.stop", std::process::id()));
    let latch = Latch::listen(&path)?;
    files::remove(&path)?;
    Ok(latch)
}

pub fn clean(project: &Project, options: Options) -> Result<Cleaned> {
    caller::require_person("clean")?;
    let mut report = Cleaned::default();
    if !project.store.is_on_disk() {
        return Ok(report);
    }
    let (store, latch) = (&project.store, own_latch(project)?);
    let branches: HashSet<String> = project.git().agent_branches()?.into_iter().collect();
    let (mut emptied, mut listed) = (Vec::new(), HashSet::new());
    let agents = store.agents()?;
    let left_behind = [store.slots_in(SlotState::Returned)?, store.slots_in(SlotState::Stuck)?].concat();
    for agent in agents.into_iter().take_while(|_| !latch.is_set()) {
        let slot = agent.slot.or(left_behind.iter().find(|(_, task)| *task == Some(agent.task)).map(|(slot, _)| *slot));
        if slot.is_none() && !branches.contains(agent.name.as_str()) {
            continue;
        }
        let item = |what: String| Item { agent: Some(agent.name.clone()), what };
        // The nodes of a lane share one worktree and branch.
        let mut first = |is_kept: bool, what: String| listed.insert((agent.branch(), is_kept)).then(|| item(what));
        match reason_to_keep(project, &agent, slot, options) {
            Ok(Some(why)) => report.kept.extend(first(true, why)),
            Ok(None) if options.dry_run => report
                .removed
                .extend(first(false, format!("the worktree and branch of {} ({})", agent.task, agent.state))),
            Ok(None) => match remove_task(project, &agent, slot, &latch) {
                Ok(what) => {
                    emptied.extend(slot);
                    report.removed.extend(first(false, what));
                }
                Err(error) => report.failed.push(item(describe(&error))),
            },
            Err(error) => report.failed.push(item(describe(&error))),
        }
    }
    for (slot, _) in
        store.slots_in(SlotState::Stuck)?.into_iter().filter(|(_, owner)| owner.is_none() && !options.dry_run)
    {
        let trouble = pool::recycle_conflict(project, slot, &latch).unwrap_or_else(|error| Some(describe(&error)));
        report.failed.extend(trouble.map(|what| Item { agent: None, what }));
    }
    for (slot, _) in
        store.slots_in(SlotState::Free)?.into_iter().filter(|(slot, _)| options.all || emptied.contains(slot))
    {
        match remove_idle(project, slot, options.dry_run) {
            Ok(Some(path)) if !emptied.contains(&slot) => {
                report.removed.push(Item { agent: None, what: format!("the idle worktree {}", path.display()) })
            }
            Ok(_) => {}
            Err(error) => report.failed.push(Item { agent: None, what: describe(&error) }),
        }
    }
    if !options.dry_run {
        if options.all {
            CleanRoom::remove(project)?;
        }
        let forgotten = retention::forget_old_records(project);
        report.failed.extend(
            forgotten.err().map(|error| Item { agent: None, what: format!("old records: {}", describe(&error)) }),
        );
        step::keep_books(project)?;
    }
    Ok(report)
}

fn reason_to_keep(project: &Project, agent: &Agent, slot: Option<SlotId>, options: Options) -> Result<Option<String>> {
    let Agent { task, name, state, .. } = agent;
    let store = &project.store;
    if state.is_open() {
        return Ok(Some(format!("it is still open ({state}), so its work is live; `sw stop {name}` ends it")));
    }
    if agent.lane().map_or(Ok(false), |lane| store.lane_has_open_node(&lane.branch))? {
        return Ok(Some("other nodes of its run still need its worktree".to_owned()));
    }
    if store.queue()?.iter().any(|landing| landing.request.task == Some(*task) && landing.state.is_moving()) {
        return Ok(Some("it is in the merge queue".to_owned()));
    }
    if store.children(*task)?.iter().any(|child| child.is_unfinished() && child.orders.target == agent.branch()) {
        return Ok(Some("its children are still working on its branch".to_owned()));
    }
    if let Some(checkout) = project.user_checkouts()?.iter().find(|checkout| checkout.branch == Some(agent.branch())) {
        return Ok(Some(format!("its branch is checked out in {}", checkout.path.display())));
    }
    let config = config::load_or_default(&agent.orders.checkout);
    let worktree = checked_out(project, &config, slot)?;
    let is_given_up = matches!(state, TaskState::Dropped | TaskState::Landed);
    Ok(if options.force {
        None
    } else if !is_given_up && pool::has_unlanded_work(project, agent, worktree.as_ref())? {
        Some(format!("it is {state}, and its work has not landed; --force saves that work and removes it"))
    } else {
        (!is_given_up && state.is_abandoned() && !options.all).then(|| format!("it is {state}; --all removes it"))
    })
}

/// A slot that has only been assigned still holds what its last owner left.
pub(super) fn checked_out<'a>(
    project: &'a Project,
    config: &'a Config,
    slot: Option<SlotId>,
) -> Result<Option<Worktree<'a>>> {
    let Some(slot) = slot else { return Ok(None) };
    let is_checked_out = project.store.slot_state(slot)? != SlotState::Assigned;
    Ok(Some(Worktree::new(project, config, slot)?).filter(|worktree| is_checked_out && worktree.exists()))
}

fn remove_task(project: &Project, agent: &Agent, slot: Option<SlotId>, latch: &Latch) -> Result<String> {
    let store = &project.store;
    // From this transaction on the scheduler starts no turn of the task until its worktree has been emptied.
    let agent = store.write(|tx| {
        let mut now = tx.agent(agent.task)?;
        anyhow::ensure!(now.state == agent.state, "it has just become {}", now.state);
        if now.is_ready_to_land() || now.state.is_abandoned() {
            now.halt(TaskState::Dropped, format!("cleaned away; `sw restore {}` brings its work back", now.name));
        }
        if let Some(slot) = slot.filter(|slot| {
            now.slot.take().is_some() || tx.slot_state(*slot).is_ok_and(|state| state == SlotState::Stuck)
        }) {
            tx.set_slot_state(slot, SlotState::Returned)?;
        }
        tx.save(&now)?;
        Ok(now)
    })?;
    if let Some(slot) = slot {
        let trouble = pool::recycle(project, slot, latch)?;
        anyhow::ensure!(!latch.is_set(), "the command was interrupted");
        anyhow::ensure!(
            store.slot_state(slot)? != SlotState::Stuck,
            trouble.unwrap_or_else(|| "its worktree could not be saved".to_owned())
        );
    }
    let git = project.git();
    let mut kept_as = None;
    if let Some(tip) = git.find_branch(&agent.branch())? {
        kept_as = saved::last_of(project, &agent)?.filter(saved::Saved::comes_back).map(|saved| saved.reference);
        if kept_as.is_none() && pool::has_unlanded_work(project, &agent, None)? {
            kept_as = saved::save(project, &agent, None, "the branch of a task that was cleaned away")?;
        }
        anyhow::ensure!(!store.agent(agent.task)?.state.is_open(), "it has just been taken up again");
        stale_locks::clear(project, None, Some(&agent.branch()))?;
        git.cmd(["update-ref", "-d", &agent.branch().full_ref(), tip.as_str()]).run()?;
        if kept_as.is_none() && agent.state != TaskState::Landed {
            // With no branch and nothing saved, a later turn starts from the target.
            store.write_quietly(|tx| tx.update(agent.task, |agent| agent.progress.base = None))?;
        }
    }
    let saved = kept_as.map(|reference| format!("; saved as {reference}")).unwrap_or_default();
    Ok(format!("the worktree and branch of {}{saved}", agent.task))
}

/// Returns the path if there was a worktree.
fn remove_idle(project: &Project, slot: SlotId, dry_run: bool) -> Result<Option<PathBuf>> {
    let config = Config::default();
    let worktree = Worktree::new(project, &config, slot)?;
    let path = worktree.exists().then(|| worktree.path.clone());
    if dry_run {
        return Ok(path);
    }
    let set_state = |from: SlotState, to: SlotState| {
        project.store.write_quietly(|tx| {
            if tx.slot_state(slot)? == from { tx.set_slot_state(slot, to).map(|()| true) } else { Ok(false) }
        })
    };
    // Out of the pool meanwhile, so that no task is given it.
    if !set_state(SlotState::Free, SlotState::Stuck)? {
        return Ok(None);
    }
    worktree.remove()?;
    set_state(SlotState::Stuck, SlotState::Free)?;
    Ok(path)
}

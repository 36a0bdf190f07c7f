//! Gets a task's worktree ready for a turn, whatever a crash or a person has done to it.

use anyhow::Result;

use super::runner::TurnContext;
use crate::merge::join::{self, Obstacle};
use crate::merge::staged::Assignment;
use crate::model::agent::{Agent, Cause};
use crate::model::event::EventKind;
use crate::model::failure::failure;
use crate::model::ids::CommitId;
use crate::model::role::Access;
use crate::model::text::list;
use crate::store::SlotState;
use crate::sys::git::{Git, Swap};
use crate::worktree::gates::Gates;
use crate::worktree::saved;

/// Returns what the agent should be told about its worktree.
pub fn worktree(context: &TurnContext, agent: &Agent) -> Result<Vec<String>> {
    let (store, worktree) = (&context.project.store, &context.worktree);
    let mut news = Vec::new();
    let mut state = store.slot_state(worktree.slot)?;
    if state != SlotState::Assigned && !worktree.exists() {
        let text = "The worktree had been deleted, and was made again from the branch. Changes that were not committed have gone.";
        context.note(EventKind::Warning, text)?;
        news.push(text.to_owned());
        store.write_quietly(|tx| tx.set_slot_state(worktree.slot, SlotState::Assigned))?;
        state = SlotState::Assigned;
    }
    if context.turn.cause != Cause::Mail || state == SlotState::Assigned {
        worktree.clear_stale_locks(Some(&agent.branch()))?;
    }
    let is_new = agent.progress.base.is_none();
    if state == SlotState::CheckedOut && !is_new {
        // A person may have worked in a restored worktree. After the set-up, that would count as the set-up's doing.
        worktree.save_unseen(&agent.name)?;
    }
    if state == SlotState::Assigned || is_new {
        let base = check_out(context, agent)?;
        let has_nothing_to_furnish = worktree.needs_no_furnishing();
        state = if has_nothing_to_furnish { SlotState::Ready } else { SlotState::CheckedOut };
        store.write_quietly(|tx| {
            tx.update(agent.task, |agent| agent.progress.base = Some(base))?;
            tx.set_slot_state(worktree.slot, state)
        })?;
        if agent.progress.session.is_some() {
            news.push(format!("Your worktree is now {}, freshly checked out.", worktree.path.display()));
        }
    } else if context.turn.cause != Cause::Mail {
        mend_deleted_branch(context, agent)?;
    }
    follow_children(context, agent)?;
    if !is_new && agent.progress.behind_target && agent.only_looks() {
        news.extend(look_afresh(context, agent)?);
    } else if !is_new && (agent.progress.behind_target || agent.orders.access == Access::Resident) {
        news.extend(catch_up(context, agent)?.filter(|_| agent.progress.behind_target));
    }
    if state == SlotState::CheckedOut {
        worktree.furnish(&agent.orders.checkout, context.latch)?;
        store.write_quietly(|tx| tx.set_slot_state(worktree.slot, SlotState::Ready))?;
    }
    if let Some(assignment) = Assignment::of(context.project, agent)?.filter(|_| context.turn.cause == Cause::Start) {
        assignment.stage(worktree)?;
    }
    Ok(news)
}

/// The queue lands children's work in their parent's worktree, and moves no submodule.
pub fn follow_children(context: &TurnContext, agent: &Agent) -> Result<()> {
    if let Some(base) = agent.progress.base.as_ref().filter(|_| context.worktree.has_own_clones())
        && !context.project.store.children(agent.task)?.is_empty()
    {
        context.worktree.follow_links(base, &context.worktree.git().head()?)?;
    }
    Ok(())
}

/// Returns the task's base.
fn check_out(context: &TurnContext, agent: &Agent) -> Result<CommitId> {
    if let Some(base) = &agent.progress.base {
        if saved::bring_back(context.project, agent, &context.worktree)? {
            return Ok(base.clone());
        }
        context.update(|agent| {
            agent.progress = crate::model::agent::Progress { next: Some(Cause::Start), ..Default::default() }
        })?;
        let message = format!(
            "the worktree and the branch {} have both been deleted, so the task must start again",
            agent.branch()
        );
        return Err(failure(message, "see that this was meant"));
    }
    if let Some(assignment) = Assignment::of(context.project, agent)? {
        return assignment.check_out(&context.worktree, &agent.branch());
    }
    let start = starting_point(context, agent)?;
    start_branch_at(context, agent, &start)?;
    crate::forge::start::base(context.project, context.config, agent, start, context.latch)
}

/// A task that is taken up after it landed has a branch already, on which a person may have committed since.
fn start_branch_at(context: &TurnContext, agent: &Agent, start: &CommitId) -> Result<()> {
    let git = context.project.git();
    if let Some(tip) = git.find_branch(&agent.branch())?.filter(|tip| Some(tip) != agent.progress.base.as_ref())
        && !git.is_ancestor(&tip, start)?
    {
        saved::save(
            context.project,
            agent,
            None,
            &format!("{}the branch, before it started afresh", saved::SET_ASIDE),
        )?;
    }
    context.worktree.check_out(Some(&agent.branch()), start)
}

/// A reviewer that is asked again must see the work as it is now.
fn look_afresh(context: &TurnContext, agent: &Agent) -> Result<Option<String>> {
    let git = context.worktree.git();
    let earlier = context.project.store.unlanded_work_before(agent.task)?;
    let is_finished = earlier.iter().all(|earlier| earlier.progress.work.is_some());
    let news = match is_finished.then(|| starting_point(context, agent).ok()).flatten() {
        Some(start) if git.tree_of(&start)? == git.tree_of(&git.head()?)? => None,
        Some(start) if git.dirty_paths()?.is_empty() => {
            start_branch_at(context, agent, &start)?;
            context.update(|agent| agent.progress.base = Some(start))?;
            Some("The code has changed since your last turn, and your worktree now has the latest.")
        }
        _ => Some("Your worktree could not be brought up to date, so it shows the code as you last saw it."),
    };
    context.update(|agent| agent.progress.behind_target = false)?;
    Ok(news.map(str::to_owned))
}

/// The target, merged with the dependencies that have not landed.
pub fn starting_point(context: &TurnContext, agent: &Agent) -> Result<CommitId> {
    let git = context.project.git();
    let on_remote = crate::forge::start::starting_point(context.project, context.config, agent, context.latch)?;
    let mut start = on_remote.map_or_else(|| git.tip(&agent.orders.target), Ok)?;
    crate::forge::start::require_parents(context.project, context.config, agent, &start)?;
    for earlier in context.project.store.unlanded_work_before(agent.task)? {
        let Some(work) = &earlier.progress.work else { continue };
        let joined =
            join(context, agent, &git, [&start, &work.tip], &format!("Merge {} to build on it", earlier.branch()))?;
        start = joined.map_err(|obstacle| {
            let (task, target) = (earlier.task, &agent.orders.target);
            let message = match obstacle {
                Obstacle::Conflict => {
                    format!("it comes after {task}, whose work conflicts with {target} or with another dependency")
                }
                Obstacle::LockFiles { paths, why } => format!(
                    "it comes after {task}, which changed {} as {target} or another dependency did; \
                     a lock file is never merged by line, and it could not be made anew: {why}",
                    list(&paths)
                ),
            };
            failure(message, format!("land that first with `sw merge {task}`"))
        })?;
    }
    Ok(start)
}

/// The worktree's own log of HEAD says where a deleted branch was.
pub fn mend_deleted_branch(context: &TurnContext, agent: &Agent) -> Result<()> {
    let (git, branch) = (context.worktree.git(), agent.branch());
    if git.find_branch(&branch)?.is_some() {
        return Ok(());
    }
    let Some(tip) = saved::last_head(&context.worktree, agent) else { return Ok(()) };
    Swap::set(&git, &branch, None, &tip, "sw: made again")?;
    context.note(
        EventKind::Warning,
        &format!("the branch {branch} had been deleted, and was made again at {}", tip.short()),
    )
}

/// Merges the target into the branch if that is clean, and says what happened.
fn catch_up(context: &TurnContext, agent: &Agent) -> Result<Option<String>> {
    let (git, target) = (context.worktree.git(), &agent.orders.target);
    if agent.orders.pull.is_some() {
        // The local target may hold commits that are not to be pushed.
        return context.update(|agent| agent.progress.behind_target = false).map(|_| None);
    }
    let news = match bring_in(context, agent, &git.tip(target)?, target.as_str())? {
        Ok(is_new) => is_new.then(|| format!("The latest {target} has been merged into your branch.")),
        Err(advice) => Some(format!("{target} has moved on. {advice}")),
    };
    context.update(|agent| agent.progress.behind_target = false)?;
    Ok(news)
}

/// Merges a commit, which git knows as `name`, into the worktree's branch, and says whether that lacked it. If sw
/// cannot, it gives what the agent is to do.
pub fn bring_in(context: &TurnContext, agent: &Agent, commit: &CommitId, name: &str) -> Result<Result<bool, String>> {
    let git = context.worktree.git();
    let head = git.head()?;
    let advice = format!("Bring it in with `git merge {name}`, and resolve any conflicts.");
    Ok(match join(context, agent, &git, [&head, commit], &format!("Merge {name} into {}", agent.branch()))? {
        Ok(joined) if joined == head => Ok(false),
        Ok(joined) => {
            let moved = git.cmd(["merge", "--quiet", "--ff-only", "--no-verify-signatures"]).arg(&joined).output()?;
            if moved.succeeded() {
                context.worktree.follow_links(&head, &joined).map(|_| Ok(true))?
            } else {
                Err(advice)
            }
        }
        Err(Obstacle::Conflict) => Err(advice),
        Err(Obstacle::LockFiles { paths, .. }) => Err(format!(
            "{advice} Both sides changed {}, which git merges by line: make that anew with its own tool.",
            list(&paths)
        )),
    })
}

fn join(
    context: &TurnContext,
    agent: &Agent,
    git: &Git,
    [ours, theirs]: [&CommitId; 2],
    message: &str,
) -> Result<Result<CommitId, Obstacle>> {
    let TurnContext { project, config, latch, .. } = *context;
    let gates = Gates { project, config, checkout: &agent.orders.checkout, commands: &[], task: None, latch };
    join::join(&gates, git, ours, theirs, message)
}

/// Where the task's own changes begin: its base, moved forward if the branch has since taken in more of the target.
pub fn base_now(git: &Git, agent: &Agent, tip: &CommitId) -> Result<CommitId> {
    let base = agent.progress.base.clone().ok_or_else(|| anyhow::anyhow!("{} has not started yet", agent.task))?;
    let target = git.find_branch(&agent.orders.target)?.filter(|target| *target != base);
    let shared = target.map(|target| git.merge_base(&target, tip)).transpose()?.flatten();
    // If the target holds all of the branch, somebody has merged it by hand, and its changes are still its own.
    let Some(shared) = shared.filter(|shared| *shared != base && (shared != tip || agent.progress.work.is_none()))
    else {
        return Ok(base);
    };
    let identity = git.fallback_identity()?;
    Ok(git.clone().with(&identity).join_unsigned(&base, &shared, "Merge the target")?.unwrap_or(shared))
}

//! Gets a lane's worktree ready for one of the nodes that share it.

use anyhow::Result;

use super::Assignment;
use crate::model::agent::{Agent, Cause};
use crate::sys::git::Swap;
use crate::sys::lock::Lock;
use crate::worker::prepare;
use crate::worker::runner::TurnContext;

/// Returns what an agent should be told about its worktree.
pub fn prepare(context: &TurnContext, node: &Assignment, agent: &Agent) -> Result<Vec<String>> {
    let Some(lane) = &node.member.lane else { return Ok(Vec::new()) };
    let (project, store) = (context.project, &context.project.store);
    // Nodes with no edge between them start together, and only one may make the worktree.
    let _alone = Lock::acquire(&project.state_folder("lanes")?.join(context.worktree.slot.to_string()))?;
    let known = store.lane_base(&lane.branch)?;
    let from_head = node.run.terms.head.clone().filter(|_| known.is_none() && !lane.starts_from_target);
    if let Some(head) = &from_head
        && project.git().find_branch(&lane.branch)?.is_none()
    {
        Swap::set(&project.git(), &lane.branch, None, head, "sw: made again")?;
    }
    // With a base, the branch is taken as it is. Without one it is made from the target.
    let base = known.clone().or(from_head);
    let agent = match (&agent.progress.base, base) {
        (None, Some(base)) => context.update(|agent| agent.progress.base = Some(base))?,
        _ => agent.clone(),
    };
    let news = prepare::worktree(context, &agent);
    if let (None, Some(base)) = (known, context.agent()?.progress.base) {
        store.write_quietly(|tx| tx.set_lane_base(&lane.branch, &base))?;
    }
    let mut news = news?;
    let is_new_round = node.member.round > 1 && context.turn.cause == Cause::Start;
    if is_new_round && node.spec.node.stack && lane.starts_from_target {
        news.extend(restack(context, node, &agent)?);
    }
    Ok(news)
}

/// Puts the lane on top of its parents' work as that is now.
fn restack(context: &TurnContext, node: &Assignment, agent: &Agent) -> Result<Option<String>> {
    let (store, branch) = (&context.project.store, agent.branch());
    let shares_lane = store.unlanded_work_before(agent.task)?.iter().any(|earlier| earlier.branch() == branch);
    if shares_lane || agent.orders.pull.is_some_and(|terms| terms.adopt.is_some()) {
        return Ok(None);
    }
    let start = prepare::starting_point(context, agent)?;
    let is_new = match prepare::bring_in(context, agent, &start, start.short())? {
        Ok(is_new) => is_new,
        Err(advice) => return Ok(Some(format!("The work that yours builds on has changed. {advice}"))),
    };
    store.write_quietly(|tx| {
        let in_lane = |other: &Agent| other.branch() == branch && other.progress.base.is_some();
        for other in tx.nodes(node.member.run)?.into_iter().filter(in_lane) {
            tx.update(other.task, |other| other.progress.base = Some(start.clone()))?;
        }
        tx.set_lane_base(&branch, &start)
    })?;
    Ok(is_new.then(|| "The work that yours builds on has changed, and has been merged into your branch.".to_owned()))
}

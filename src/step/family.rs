//! Ending a task together with all below it.

use anyhow::Result;

use crate::model::agent::Agent;
use crate::model::ids::TaskId;
use crate::model::turn::{Interrupt, Turn};
use crate::store::Tx;

/// Returns the tasks that it has ended, and their open turns, whose runners the caller must tell after the commit.
pub fn end(
    tx: &Tx,
    roots: &[TaskId],
    interrupt: &Interrupt,
    is_affected: impl Fn(&Agent) -> bool,
) -> Result<(Vec<TaskId>, Vec<Turn>)> {
    let (mut ended, mut turns, mut family) = (Vec::new(), Vec::new(), roots.to_vec());
    let mut next = 0;
    while let Some(task) = family.get(next).copied() {
        next += 1;
        family.extend(tx.child_tasks(task)?.iter().map(|child| child.id).filter(|child| !roots.contains(child)));
        match tx.agent_if_slung(task)? {
            Some(agent) if is_affected(&agent) => turns.extend(tx.interrupt(task, interrupt.clone())?),
            None if matches!(interrupt, Interrupt::Drop { .. }) => tx.drop_task(task)?,
            _ => continue,
        }
        ended.push(task);
    }
    Ok((ended, turns))
}

/// Stops what still works for a task that has failed.
pub fn stop_below(tx: &Tx, failed: TaskId) -> Result<Vec<Turn>> {
    let agent = tx.agent(failed)?;
    let why = format!("{} has failed; `{}` takes that up again", agent.name, agent.retry_command());
    let is_affected = |agent: &Agent| agent.task != failed && agent.state.is_open();
    Ok(end(tx, &[failed], &Interrupt::Stop { why }, is_affected)?.1)
}

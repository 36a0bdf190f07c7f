//! Takes up, all at once, the tasks that something outside them held up.

use anyhow::Result;

use crate::merge::retry;
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::turn::Outcome;
use crate::project::{Project, caller};
use crate::sling::{self, Subject, Wishes};
use crate::store::Store;

/// Resumes the blocked tasks among `named` and below them, or all if none is named. Those named get the new budget.
pub fn resume(project: &mut Project, named: &[TaskId], budget_usd: Option<f64>) -> Result<Vec<TaskId>> {
    caller::require_person("resume")?;
    if budget_usd.is_some() && named.is_empty() {
        return Err(failure("--budget needs a task", "name one, or raise `budget.task_usd` in .sw/config.yaml"));
    }
    if !project.store.is_on_disk() {
        return Ok(Vec::new());
    }
    let mut blocked = project.store.write(|tx| {
        for task in named.iter().filter(|_| budget_usd.is_some()) {
            tx.update(*task, |agent| agent.orders.budget_usd = budget_usd)?;
        }
        tx.lift_open_ended_pauses()?;
        let mut blocked = Vec::new();
        for agent in tx.agents_out_of_line()? {
            if is_blocked(tx, &agent)? && (named.is_empty() || is_within(tx, agent.task, named)?) {
                blocked.push(agent.task);
            }
        }
        Ok(blocked)
    })?;
    for task in &blocked {
        sling::sling(project, &[Subject::Existing(*task, None)], Wishes::default(), None)?;
    }
    let is_named = |task| is_within(&project.store, task, named).unwrap_or(false);
    blocked
        .extend(retry::unblocked(project, |landing| named.is_empty() || landing.request.task.is_some_and(is_named))?);
    Ok(blocked)
}

/// A question, an approval or a conflict needs an answer of its own, and so does not count.
fn is_blocked(store: &Store, agent: &Agent) -> Result<bool> {
    if !agent.is_halted() {
        return Ok(false);
    }
    let last = store.turns_of(agent.task)?.pop();
    Ok(last.is_some_and(|turn| matches!(turn.outcome, Some(Outcome::Blocked(_)))))
}

fn is_within(store: &Store, task: TaskId, roots: &[TaskId]) -> Result<bool> {
    Ok(roots.contains(&task) || store.task(task)?.parent.map_or(Ok(false), |above| is_within(store, above, roots))?)
}

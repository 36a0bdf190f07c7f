//! Lets the runner of a command node go straight on to the next, so that a node costs one transaction and no process
//! but its own shell.
//!
//! The runner asks the same scheduler as the coordinator does, and acts only on a plan that it can carry out alone.
//! The new turn has the old one's token, lock and latch, so the runner is watched and stopped as before.

use anyhow::Result;

use crate::model::run::Kind;
use crate::model::turn::{Outcome, Turn};
use crate::project::Project;
use crate::schedule::{Action, Dispatch, Plan, Sequel};
use crate::step;
use crate::store::Setting;
use crate::sys::files;

/// Stores the outcome and starts the next turn in one transaction. With `None` the caller ends its turn as usual.
pub fn hand_on(project: &Project, turn: &Turn, outcome: &Outcome) -> Result<Option<Turn>> {
    let is_pass = matches!(outcome, Outcome::Checked(report) if report.result.is_ok());
    if !is_pass || project.store.agent(turn.task)?.kind() != Some(Kind::Command) || project.full_disk().is_some() {
        return Ok(None);
    }
    let files_of = |turn: &Turn| [project.turn_lock(turn.id), project.turn_latch(turn.id)];
    let next = project.store.write_durably(|tx| {
        tx.end_turn(turn.id, outcome)?;
        // Whoever has interrupted the turn is about to set its latch.
        if tx.turn(turn.id)?.interrupt.is_some() || tx.setting(Setting::CoordinatorExit)?.is_some() {
            return Ok(None);
        }
        // A node that waited for this one is seen only by the step after the one that judges it.
        let next = loop {
            let plan = step::decide(&step::snapshot(project)?, Dispatch::Allowed);
            if plan.is_empty() || !starts_at_most_one_command(&plan) {
                return Ok(None);
            }
            if let Some(next) = step::commit(tx, project.state_dir(), plan)?.turns.pop() {
                break next;
            }
        };
        tx.set_turn_token(next.id, &turn.token)?;
        for (old, new) in files_of(turn).iter().zip(files_of(&next)) {
            files::remove(&new)?;
            std::fs::hard_link(old, new)?;
        }
        Ok(Some(Turn { token: turn.token.clone(), ..next }))
    })?;
    if next.is_some() {
        // The new turn is stored, and must be taken even if an old name stays.
        files_of(turn).iter().for_each(|path| _ = files::remove(path));
    }
    Ok(next)
}

fn starts_at_most_one_command(plan: &Plan) -> bool {
    let mut starts = plan.actions.iter().filter_map(|action| match action {
        Action::StartTurn { task, .. } => Some(plan.changed.iter().find(|agent| agent.task == *task)),
        _ => None,
    });
    starts.next().is_none_or(|agent| agent.is_some_and(|agent| agent.kind() == Some(Kind::Command)))
        && starts.next().is_none()
        && !plan.actions.iter().any(|action| matches!(action, Action::AnnounceFailure(_) | Action::StopChildren(_)))
        && plan.sequels.iter().all(|(sequel, _)| matches!(sequel, Sequel::Ask | Sequel::Close))
}

//! What an agent says about its own task. A claim is only recorded here; its runner checks it when the turn ends.

use anyhow::Result;

use crate::model::agent::{Agent, Claim, SUMMARY_LIMIT};
use crate::model::event::EventKind;
use crate::model::failure::failure;
use crate::model::role::Access;
use crate::model::text::{list, one_line};
use crate::project::{Project, caller};
use crate::sling;
use crate::store::Tx;
use crate::sys::environment;

fn own_task<T>(
    project: &Project,
    command: &str,
    text: &str,
    change: impl FnOnce(&Tx, &mut Agent, String) -> Result<T>,
) -> Result<T> {
    let task = caller::agent(&project.store)?.map(|agent| agent.task).ok_or_else(|| {
        failure(
            format!("`sw {command}` is for an agent, and SW_AGENT is not set"),
            "a person uses `sw merge`, `sw stop` or `sw drop`",
        )
    })?;
    if text.len() > SUMMARY_LIMIT {
        return Err(failure("the text is over the limit of 64 KiB", "shorten it"));
    }
    project.store.write_quietly(|tx| {
        let mut agent = tx.agent(task)?;
        if tx.open_turn(task)?.is_none() {
            return Err(failure(
                format!("{} is {}, and has no turn under way", agent.name, agent.state),
                "`sw status` says what it waits for",
            ));
        }
        let result = change(tx, &mut agent, environment::redact(text.trim()).into_owned())?;
        tx.save(&agent)?;
        Ok(result)
    })
}

pub fn done(project: &Project, summary: &str, no_changes: bool) -> Result<()> {
    own_task(project, "done", summary, |tx, agent, summary| {
        if let Some(refusal) = sling::members_without_agent(tx, agent)? {
            return Err(refusal);
        }
        let children = tx.children(agent.task)?;
        let unfinished: Vec<_> =
            children.iter().filter(|child| child.is_unfinished()).map(|child| &child.name).collect();
        if !unfinished.is_empty() && agent.orders.access != Access::Resident {
            let message = format!("these children have not finished: {}", list(&unfinished));
            return Err(failure(message, "end your turn, and their results will wake you; or `sw stop` them"));
        }
        tx.log(Some(agent.task), EventKind::Claim, &format!("says it is done: {}", one_line(&summary, 300)))?;
        agent.progress.claim = Some(Claim::Done { no_changes });
        agent.progress.expects_mail = false;
        agent.progress.summary = Some(summary).filter(|summary| !summary.is_empty());
        Ok(())
    })
}

pub fn fail(project: &Project, reason: &str) -> Result<()> {
    own_task(project, "fail", reason, |tx, agent, reason| {
        if reason.is_empty() {
            return Err(failure("the reason is empty", "say what stopped you"));
        }
        tx.log(Some(agent.task), EventKind::Claim, &format!("gives up: {}", one_line(&reason, 300)))?;
        agent.progress.claim = Some(Claim::Fail { reason });
        Ok(())
    })
}

pub fn checkpoint(project: &Project, text: &str) -> Result<()> {
    own_task(project, "checkpoint", text, |_, agent, text| {
        agent.progress.checkpoint = Some(text);
        Ok(())
    })
}

/// Makes the end of this turn a wait for mail.
pub fn expect_mail(project: &Project) -> Result<()> {
    own_task(project, "mail wait", "", |_, agent, _| {
        agent.progress.expects_mail = true;
        agent.progress.claim = None;
        Ok(())
    })
}

//! Mail to `repo:name`. An agent may write only its own store, so its mail waits there for the coordinator to carry it.

use anyhow::Result;

use super::send;
use crate::mail;
use crate::model::elsewhere;
use crate::model::failure::describe;
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::{Letter, MessageType};
use crate::project::Project;
use crate::sling::resident;
use crate::store::{Setting, Tx};

/// The role whose mail starts another repository's coordinator agent.
const ORCHESTRATOR: &str = "orchestrator";

/// Checks an address of the form `repo:name`, and delivers a person's letter at once. Returns the address as others
/// write it. Any other address is returned as it is.
pub fn begin(project: &Project, to: &str, letter: &Letter) -> Result<String> {
    let Some((repository, name)) = elsewhere::split(to) else { return Ok(to.to_owned()) };
    let to = AgentName::new(format!("{}:{name}", crate::projects::find(repository)?.name));
    if letter.from.is_human() {
        carry(project, &to, letter)?;
    }
    Ok(to.to_string())
}

/// For a message to `repo:name` that has just been stored.
pub fn keep(tx: &Tx, id: MessageId, letter: &Letter) -> Result<()> {
    if letter.from.is_human() { tx.mark_read(id, true) } else { tx.set(Setting::Outbox, Some("")) }
}

/// Carries all that waits. A message that cannot be delivered comes back to its sender with the reason.
pub fn carry_waiting(project: &Project) -> Result<()> {
    let store = &project.store;
    if store.setting(Setting::Outbox)?.is_none() {
        return Ok(());
    }
    for message in store.outbox()? {
        let outcome = carry(project, &message.to, &message.letter);
        store.write(|tx| {
            tx.mark_read(message.id, true)?;
            let Err(error) = outcome else { return Ok(()) };
            tx.close_question(message.id)?;
            let subject = format!("Message {} to {} was not delivered", message.id, message.to);
            tx.insert_message(&message.letter.from, &send::notice(MessageType::Error, subject, describe(&error)), 0)
                .map(drop)
        })?;
    }
    store.write(|tx| if tx.outbox()?.is_empty() { tx.set(Setting::Outbox, None) } else { Ok(()) })
}

fn carry(project: &Project, to: &AgentName, letter: &Letter) -> Result<()> {
    let (repository, name) =
        elsewhere::split(to.as_str()).ok_or_else(|| anyhow::anyhow!("{to} names no repository"))?;
    let mut other = crate::projects::find(repository)?.open()?;
    let sender =
        project.store.agent_named(&letter.from)?.filter(|agent| agent.orders.capability.as_str() == ORCHESTRATOR);
    if let Some(orchestrator) = sender.filter(|_| name == AgentName::coordinator().as_str() && letter.wakes()) {
        let coordinator = resident::prepare(&other, &AgentName::coordinator(), None, orchestrator.orders.land)?;
        other.store.write(|tx| {
            let is_at_work = tx.agent_named(&AgentName::coordinator())?.is_some_and(|agent| agent.state.is_open());
            if is_at_work { Ok(()) } else { coordinator.ensure(&other, tx).map(drop) }
        })?;
    }
    // The user is the same person everywhere, but the answer to a question has to find its way back.
    let is_from_user = letter.from.is_human() && !letter.kind.expects_answer();
    let from = if is_from_user {
        AgentName::human()
    } else {
        AgentName::new(format!("{}:{}", crate::projects::name_of(project)?, letter.from))
    };
    // A thread's id means nothing in another store, and a reply must wake all the same.
    let kind = if letter.thread.is_some() { MessageType::Result } else { letter.kind };
    let sent = send::send(&mut other, name, &Letter { from, kind, thread: None, ..letter.clone() })?;
    // It has been delivered, whether or not a coordinator starts.
    if let Err(error) = mail::wake_recipients(&other, &sent) {
        tracing::warn!("{error:#}");
    }
    Ok(())
}

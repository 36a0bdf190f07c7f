//! Hands mail over. A message counts as read only once it has been written out, and the mailbox is locked meanwhile,
//! so a crash can repeat a message but never lose one, and two checks never share one.

use std::time::Duration;

use anyhow::Result;

use super::frame::{Framed, frame};
use crate::model::agent::Agent;
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::Message;
use crate::model::role::Access;
use crate::project::Project;
use crate::runtime::hooks::{CONTEXT_LIMIT, HookCall};
use crate::store::{MailFilter, Tx};
use crate::sys::lock::Lock;
use crate::sys::stdio;

/// A hook's caller writes its input at once; anything else is not worth holding an agent up for.
pub const HOOK_PATIENCE: Duration = Duration::from_millis(500);

fn lock_path(project: &Project, mailbox: &AgentName) -> Result<std::path::PathBuf> {
    Ok(project.state_folder("mailboxes")?.join(mailbox.as_str()))
}

/// Gives unread mail to `write`, in whole messages, until about `bytes` are reached.
pub fn check<T>(
    project: &Project,
    mailbox: &AgentName,
    bytes: usize,
    write: impl FnOnce(&[Message]) -> Result<T>,
) -> Result<T> {
    if !project.store.has_unread(mailbox)? {
        return write(&[]);
    }
    let _lock = Lock::acquire(&lock_path(project, mailbox)?)?;
    let messages = project.store.unread(mailbox, bytes)?;
    let written = write(&messages)?;
    project.store.write_quietly(|tx| messages.iter().try_for_each(|message| tx.mark_read(message.id, true)))?;
    Ok(written)
}

/// Gives the answer to a question to `write`, if it has come, and leaves other mail unread.
pub fn take_answer<T>(
    project: &Project,
    question: MessageId,
    write: impl FnOnce(&Message) -> Result<T>,
) -> Result<Option<T>> {
    let store = &project.store;
    if store.open_questions()?.iter().any(|open| open.id == question) {
        return Ok(None);
    }
    let asked = store.message(question)?;
    let _lock = Lock::acquire(&lock_path(project, &asked.letter.from)?)?;
    let later =
        store.messages(&MailFilter { to: Some(asked.letter.from), after: Some(question), ..MailFilter::default() })?;
    let in_thread = later.iter().find(|message| message.letter.thread == Some(question));
    let Some(answer) =
        in_thread.or(later.iter().find(|message| message.letter.from == asked.to && message.letter.wakes()))
    else {
        return Ok(None);
    };
    let written = write(answer)?;
    store.write_quietly(|tx| tx.mark_read(answer.id, true))?;
    Ok(Some(written))
}

/// The hook's check. With an empty inbox it makes one query and prints nothing.
pub fn inject(project: &Project, mailbox: &AgentName) -> Result<()> {
    if !project.store.has_unread(mailbox)? {
        return Ok(());
    }
    inject_for(project, mailbox, &HookCall::read(HOOK_PATIENCE)?)
}

/// `inject`, for a caller that has read the hook's input already.
pub fn inject_for(project: &Project, mailbox: &AgentName, call: &HookCall) -> Result<()> {
    // A resident's last words are its answer, and would be lost if the turn went on. The mail starts its next turn.
    let is_resident = |agent: Agent| agent.orders.access == Access::Resident && !agent.progress.attached;
    if call.ends_turn() && project.store.agent_named(mailbox)?.is_some_and(is_resident) {
        return Ok(());
    }
    // Whoever holds the lock is delivering this mail, and a hook must not wait for them.
    let Some(lock) = Lock::try_acquire(&lock_path(project, mailbox)?)?.filter(|_| !call.would_lose_mail()) else {
        return Ok(());
    };
    let parcel = Parcel::pack(project, mailbox, CONTEXT_LIMIT, lock)?;
    if !parcel.text().is_empty() {
        stdio::write_out(call.add_context(parcel.text()))?;
    }
    parcel.delivered(|_, _| Ok(()))
}

/// Framed mail on its way to an agent.
pub struct Parcel<'a> {
    project: &'a Project,
    framed: Framed,
    _lock: Option<Lock>,
}

impl<'a> Parcel<'a> {
    /// The mail that opens a turn. What is over the limit comes through the hooks, or in the next turn.
    pub fn for_prompt(project: &'a Project, mailbox: &AgentName) -> Result<Self> {
        const PROMPT_LIMIT: usize = 100_000;
        Self::pack(project, mailbox, PROMPT_LIMIT, Lock::acquire(&lock_path(project, mailbox)?)?)
    }

    fn pack(project: &'a Project, mailbox: &AgentName, limit: usize, lock: Lock) -> Result<Self> {
        Ok(Self { project, framed: frame(&project.store.unread(mailbox, limit)?, limit), _lock: Some(lock) })
    }

    /// For mail that is under way while the agent runs a command, which may be a `sw mail check` of its own.
    pub fn unlocked(self) -> Self {
        Self { _lock: None, ..self }
    }

    pub fn text(&self) -> &str {
        &self.framed.text
    }

    /// Marks the mail as read. `also` runs in the same transaction, and is given the messages concerned.
    pub fn delivered(self, also: impl FnOnce(&Tx, Vec<MessageId>) -> Result<()>) -> Result<()> {
        let Framed { whole, part, .. } = &self.framed;
        self.project.store.write_quietly(|tx| {
            whole.iter().try_for_each(|id| tx.mark_read(*id, true))?;
            part.map_or(Ok(()), |(id, bytes)| tx.mark_partly_read(id, bytes))?;
            also(tx, whole.iter().copied().chain(part.map(|(id, _)| id)).collect())
        })
    }
}

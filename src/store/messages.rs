//! Mailboxes.

use anyhow::Result;
use rusqlite::{Row, ToSql, params};

use super::{Store, Tx};
use crate::model::failure::failure;
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::{Letter, Message, MessageType, Priority, Question};
use crate::model::text::titled;
use crate::model::time::Moment;

const SELECT: &str = "SELECT id, recipient, sender, type, priority, subject, body, payload, thread, read, created_at,
    delivered_bytes FROM messages";

fn read(row: &Row) -> rusqlite::Result<Message> {
    let letter = Letter {
        from: row.get(2)?,
        kind: row.get(3)?,
        priority: row.get(4)?,
        subject: row.get(5)?,
        body: row.get(6)?,
        payload: row.get(7)?,
        thread: row.get(8)?,
    };
    Ok(Message {
        id: row.get(0)?,
        to: row.get(1)?,
        letter,
        read: row.get(9)?,
        created_at: row.get(10)?,
        delivered_bytes: row.get(11)?,
    })
}

#[derive(Clone, Debug, Default)]
pub struct MailFilter {
    pub from: Option<AgentName>,
    pub to: Option<AgentName>,
    pub kind: Option<MessageType>,
    pub priority: Option<Priority>,
    /// The first message of a thread.
    pub thread: Option<MessageId>,
    pub after: Option<MessageId>,
    pub unread_only: bool,
    /// Only this many of the newest.
    pub last: Option<u32>,
}

impl Store {
    pub fn message(&self, id: MessageId) -> Result<Message> {
        self.row(&format!("{SELECT} WHERE id = ?"), [id], read)?
            .ok_or_else(|| failure(format!("there is no message {id}"), "`sw mail list` shows the messages"))
    }

    /// Oldest first.
    pub fn messages(&self, filter: &MailFilter) -> Result<Vec<Message>> {
        fn given<'a>(test: &'a str, value: Option<&'a impl ToSql>) -> Option<(&'a str, &'a dyn ToSql)> {
            value.map(|value| (test, value as &dyn ToSql))
        }
        let tests = [
            given("sender = ?", filter.from.as_ref()),
            given("recipient = ?", filter.to.as_ref()),
            given("type = ?", filter.kind.as_ref()),
            given("priority = ?", filter.priority.as_ref()),
            given("coalesce(thread, id) = ?", filter.thread.as_ref()),
            given("id > ?", filter.after.as_ref()),
            given("read = ?", filter.unread_only.then_some(&false)),
        ];
        let (tests, params): (Vec<&str>, Vec<&dyn ToSql>) = tests.into_iter().flatten().unzip();
        let conditions: String = tests.iter().flat_map(|test| [" AND ", test]).collect();
        let sql = format!("{SELECT} WHERE 1{conditions} ORDER BY id DESC LIMIT {}", filter.last.map_or(-1, i64::from));
        let mut messages = self.rows(&sql, params.as_slice(), read)?;
        messages.reverse();
        Ok(messages)
    }

    pub fn has_unread(&self, mailbox: &AgentName) -> Result<bool> {
        Ok(self.row("SELECT 1 FROM messages WHERE recipient = ? AND read = 0", [mailbox], |_| Ok(()))?.is_some())
    }

    pub fn has_waking_mail(&self, mailbox: &AgentName) -> Result<bool> {
        Ok(self
            .row("SELECT 1 FROM messages WHERE recipient = ? AND read = 0 AND wakes", [mailbox], |_| Ok(()))?
            .is_some())
    }

    /// The oldest unread messages: enough to fill about `bytes`, and at least one if there is any.
    pub fn unread(&self, mailbox: &AgentName, bytes: usize) -> Result<Vec<Message>> {
        const HEADER_BYTES: usize = 40;
        let mut statement =
            self.connection.prepare_cached(&format!("{SELECT} WHERE recipient = ? AND read = 0 ORDER BY id"))?;
        let (mut messages, mut taken) = (Vec::new(), 0);
        for message in statement.query_map([mailbox], read)? {
            let message = message?;
            taken += HEADER_BYTES + message.letter.body.len().saturating_sub(message.delivered_bytes);
            messages.push(message);
            if taken >= bytes {
                break;
            }
        }
        Ok(messages)
    }

    pub fn open_questions(&self) -> Result<Vec<Question>> {
        let sql = "SELECT id, sender, recipient, subject, substr(body, 1, 8000) FROM messages
                   INDEXED BY messages_unanswered WHERE unanswered ORDER BY id";
        self.rows(sql, [], |row| {
            let (subject, body): (String, String) = (row.get(3)?, row.get(4)?);
            // Before it is shortened for a reason, since a key that has been cut is no longer known for one.
            let [subject, body] = [subject, body].map(|text| crate::sys::environment::redact(&text).into_owned());
            let text = titled(&subject, ": ", &body);
            Ok(Question { id: row.get(0)?, from: row.get(1)?, to: row.get(2)?, text })
        })
    }

    pub fn unread_escalations(&self, mailbox: &AgentName) -> Result<Vec<Message>> {
        let sql = format!(
            "{SELECT} INDEXED BY messages_escalations WHERE type = 'escalation' AND NOT read AND recipient = ?"
        );
        self.rows(&sql, [mailbox], read)
    }

    pub fn has_open_question(&self, asker: &AgentName) -> Result<bool> {
        Ok(self.row("SELECT 1 FROM messages WHERE sender = ? AND unanswered", [asker], |_| Ok(()))?.is_some())
    }

    /// The hops of the last message that the agent has read, of those that wake.
    pub fn hops_behind(&self, agent: &AgentName) -> Result<u32> {
        let sql = "SELECT hops FROM messages WHERE recipient = ? AND read = 1 AND wakes ORDER BY id DESC LIMIT 1";
        Ok(self.row(sql, [agent], |row| row.get(0))?.unwrap_or(0))
    }

    /// The mail for `repo:name` that has not been carried there. Oldest first.
    pub fn outbox(&self) -> Result<Vec<Message>> {
        let sql = format!("{SELECT} INDEXED BY messages_inbox WHERE instr(recipient, ':') AND NOT read ORDER BY id");
        self.rows(&sql, [], read)
    }
}

impl Tx<'_> {
    /// Stores the letter as it is. `mail::send` has the rules.
    pub fn insert_message(&self, to: &AgentName, letter: &Letter, hops: u32) -> Result<MessageId> {
        let Letter { from, kind, priority, subject, body, payload, thread } = letter;
        let id = self.insert(
            "INSERT INTO messages (recipient, sender, type, priority, thread, wakes, unanswered, hops, created_at, subject,
                 payload, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![to, from, kind, priority, thread, letter.wakes(), kind.expects_answer(), hops, Moment::now(), subject, payload, body],
        )?;
        Ok(MessageId(id))
    }

    pub fn mark_read(&self, id: MessageId, is_read: bool) -> Result<()> {
        self.execute("UPDATE messages SET read = ?, delivered_bytes = 0 WHERE id = ?", params![is_read, id]).map(drop)
    }

    pub fn mark_partly_read(&self, id: MessageId, bytes: usize) -> Result<()> {
        self.execute("UPDATE messages SET delivered_bytes = ? WHERE id = ?", params![bytes, id]).map(drop)
    }

    pub fn close_question(&self, id: MessageId) -> Result<()> {
        self.execute("UPDATE messages SET unanswered = 0 WHERE id = ? AND unanswered", [id]).map(drop)
    }

    /// Closes the asker's questions to one mailbox, or to all.
    pub fn close_questions(&self, asker: &AgentName, to: Option<&AgentName>) -> Result<()> {
        let sql =
            "UPDATE messages SET unanswered = 0 WHERE sender = ?1 AND unanswered AND (?2 IS NULL OR recipient = ?2)";
        self.execute(sql, params![asker, to]).map(drop)
    }

    /// Forgets old mail that has been read and waits for no answer. The newest stays, so that no id is used twice.
    pub fn forget_mail_before(&self, time: Moment) -> Result<usize> {
        let sql = "DELETE FROM messages WHERE read AND NOT unanswered AND created_at < ? AND id < (SELECT max(id) FROM messages)";
        self.execute(sql, [time])
    }
}

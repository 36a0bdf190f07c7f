//! The latest mail, by conversation.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::prose::{self, Prose};
use crate::model::action::{Action, Offer};
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::{Message, MessageType};
use crate::model::text::{head, one_line};
use crate::model::time::Moment;
use crate::store::{MailFilter, Store};

const MESSAGES_SHOWN: u32 = 300;
const BODY_LIMIT: usize = 8 << 10;

#[derive(Debug, Serialize)]
pub struct Thread {
    /// Its first message.
    pub id: MessageId,
    pub subject: String,
    /// It has mail for the user that they have not read.
    pub is_unread: bool,
    /// Oldest first, and never empty.
    pub posts: Vec<Post>,
    pub offers: Vec<Offer>,
}

#[derive(Debug, Serialize)]
pub struct Post {
    pub id: MessageId,
    pub from: AgentName,
    pub to: AgentName,
    #[serde(rename = "type")]
    pub kind: MessageType,
    pub at: Moment,
    pub text: Prose,
}

/// The thread with the newest message comes first.
pub fn threads(store: &Store) -> Result<Vec<Thread>> {
    let mut by_root: BTreeMap<MessageId, Vec<Message>> = BTreeMap::new();
    for message in store.messages(&MailFilter { last: Some(MESSAGES_SHOWN), ..MailFilter::default() })? {
        by_root.entry(message.root()).or_default().push(message);
    }
    let mut threads: Vec<Thread> = by_root.into_iter().map(|(id, messages)| thread(id, messages)).collect();
    threads.sort_by_key(|thread| std::cmp::Reverse(thread.posts.last().map(|post| post.id)));
    Ok(threads)
}

fn thread(id: MessageId, messages: Vec<Message>) -> Thread {
    let unread = messages.iter().find(|message| message.to.is_human() && !message.read);
    let last = messages.iter().rfind(|message| message.letter.from != AgentName::sw());
    let actions = [
        last.map(|message| Action::Reply { message: message.id }),
        unread.map(|message| Action::Dismiss { message: message.id }),
    ];
    let (subject, is_unread) = (one_line(&messages[0].letter.subject, 200), unread.is_some());
    let post = |Message { id, to, letter, created_at, .. }| {
        let text = prose::parse(&head(&letter.body, BODY_LIMIT));
        Post { id, from: letter.from, to, kind: letter.kind, at: created_at, text }
    };
    let offers = actions.into_iter().flatten().map(Offer::from).collect();
    Thread { id, subject, is_unread, posts: messages.into_iter().map(post).collect(), offers }
}

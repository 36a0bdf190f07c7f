//! A person's conversation with a resident agent.

use anyhow::Result;

use super::relay;
use crate::mail;
use crate::model::agent::Agent;
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::{Letter, MessageType, Question};
use crate::model::time::Moment;
use crate::project::{Project, caller};
use crate::sling::resident::prepare;
use crate::store::{MailFilter, Tx};

/// Sends a person's words to the coordinator agent, which this starts if it is the first message.
pub fn tell_coordinator(project: &mut Project, kind: MessageType, text: &str, land: bool) -> Result<MessageId> {
    caller::require_person("coordinator send")?;
    let letter = Letter::new(AgentName::human(), kind, super::subject_of(text), text);
    mail::send::validate(&letter)?;
    anyhow::ensure!(!text.trim().is_empty(), "the message is empty");
    let coordinator = prepare(project, &AgentName::coordinator(), None, land)?;
    project.create()?;
    project.store.write(|tx| {
        // A question about a goal that is under way does not change where or when that goal's work lands.
        let only_asks = kind == MessageType::Question && !land;
        let at_work = tx.agent_named(&AgentName::coordinator())?.filter(|agent| only_asks && agent.state.is_open());
        let task = at_work.map_or_else(|| coordinator.ensure(project, tx), |agent| Ok(agent.task))?;
        mail::send::post(tx, task, &letter)
    })
}

/// Mails a resident's last words to the user. They answer each question, the user's or another repository's, that it has
/// read and not answered.
pub fn pass_on_reply(tx: &Tx, agent: &Agent, turn_started: Moment, reply: &str) -> Result<()> {
    let mut letter = Letter::new(agent.name.clone(), MessageType::Result, super::subject_of(reply), reply);
    let mut threads = Vec::new();
    for Question { id, from, to, .. } in tx.open_questions()? {
        if to != agent.name || !(from.is_human() || from.is_elsewhere()) || !tx.message(id)?.read {
            continue;
        }
        tx.close_question(id)?;
        if from.is_human() {
            threads.push(Some(id));
        } else {
            relay::keep(tx, tx.insert_message(&from, &letter, tx.hops_behind(&to)? + 1)?, &letter)?;
        }
    }
    let own = MailFilter {
        from: Some(agent.name.clone()),
        to: Some(AgentName::human()),
        last: Some(1),
        ..MailFilter::default()
    };
    let has_replied =
        tx.messages(&own)?.iter().any(|message| message.created_at >= turn_started && message.letter.thread.is_some());
    if threads.is_empty() && !has_replied {
        threads.push(None);
    }
    for thread in threads {
        letter.thread = thread;
        tx.insert_message(&AgentName::human(), &letter, 0)?;
    }
    Ok(())
}

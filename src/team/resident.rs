//! The agents that never finish: the coordinator agent and the monitor. One costs nothing until mail comes for it.

use anyhow::Result;

use super::sling::{self, Prepared, Subject, Wishes};
use crate::mail;
use crate::model::agent::{Agent, Orders};
use crate::model::ids::{AgentName, Capability, MessageId, TaskId};
use crate::model::message::{Letter, MessageType};
use crate::model::task::NewTask;
use crate::model::text::one_line;
use crate::model::time::Moment;
use crate::project::Project;
use crate::store::{MailFilter, Tx};

pub struct Resident {
    name: AgentName,
    prepared: Prepared,
}

/// `like` gives the checkout and the target, which otherwise are those of the caller.
pub fn prepare(project: &Project, name: &AgentName, like: Option<&Orders>, land: bool) -> Result<Resident> {
    let wishes = Wishes {
        capability: Some(Capability::new(name.as_str())),
        name: Some(name.clone()),
        checkout: like.map(|orders| orders.checkout.clone()),
        into: like.map(|orders| orders.target.clone()),
        land,
        ..Wishes::default()
    };
    Ok(Resident { name: name.clone(), prepared: sling::prepare(project, wishes)? })
}

impl Resident {
    /// Makes the agent, or gives the one that exists the new orders.
    pub fn ensure(&self, project: &Project, tx: &Tx) -> Result<TaskId> {
        let Some(mut agent) = tx.agent_named(&self.name)? else {
            let task = NewTask { title: format!("Be the {}: act on your mail", self.name), ..NewTask::default() };
            return Ok(self.prepared.commit(project, tx, &Subject::New(task))?.task);
        };
        agent.orders = self.prepared.orders().clone();
        tx.save(&agent)?;
        Ok(agent.task)
    }
}

/// Sends a person's words to the coordinator agent, which this starts if it is the first message.
pub fn tell_coordinator(project: &mut Project, kind: MessageType, text: &str, land: bool) -> Result<MessageId> {
    super::require_person("coordinator send")?;
    let letter = Letter::new(AgentName::human(), kind, one_line(text, 60), text);
    mail::send::validate(&letter)?;
    anyhow::ensure!(!text.trim().is_empty(), "the message is empty");
    let coordinator = prepare(project, &AgentName::coordinator(), None, land)?;
    project.create()?;
    project.store.write(|tx| {
        // A question about a goal that is under way does not change where or when that goal's work lands.
        let only_asks = kind == MessageType::Question && !land;
        let at_work = tx.agent_named(&coordinator.name)?.filter(|agent| only_asks && agent.state.is_open());
        let task = at_work.map_or_else(|| coordinator.ensure(project, tx), |agent| Ok(agent.task))?;
        mail::send::post(tx, task, &letter)
    })
}

/// Mails a resident's last words to the user, as the answer to each question of theirs that it has read and not answered.
pub fn pass_on_reply(tx: &Tx, agent: &Agent, turn_started: Moment, reply: &str) -> Result<()> {
    crate::projects::relay::answer_with(tx, &agent.name, reply)?;
    let mut threads = Vec::new();
    for question in tx.open_questions()?.iter().filter(|question| question.from.is_human() && question.to == agent.name)
    {
        if tx.message(question.id)?.read {
            tx.close_question(question.id)?;
            threads.push(Some(question.id));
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
        let letter =
            Letter { thread, ..Letter::new(agent.name.clone(), MessageType::Result, one_line(reply, 60), reply) };
        tx.insert_message(&AgentName::human(), &letter, 0)?;
    }
    Ok(())
}

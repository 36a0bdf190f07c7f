//! What needs a person, with the actions that would settle each thing.

use anyhow::Result;
use serde::Serialize;

use super::attention::{self, Need, NeedKind};
use super::board::Row;
use super::prose::{self, Prose};
use super::stage::Stage;
use crate::model::action::{Action, Offer};
use crate::model::agent::Agent;
use crate::model::ids::{MessageId, TaskId};
use crate::model::run::Kind;
use crate::model::text::{head, list, titled};
use crate::project::Project;

const SHOWN: usize = 200;
const TEXT_LIMIT: usize = 16 << 10;

#[derive(Debug, Serialize)]
pub struct Item {
    pub task: Option<TaskId>,
    pub message: Option<MessageId>,
    /// Who, and what kind of matter: `ada asks`.
    pub heading: String,
    pub text: Prose,
    /// The answers that the asker has put forward.
    pub choices: Vec<String>,
    pub offers: Vec<Offer>,
}

pub fn inbox(project: &Project, agents: &[Agent], rows: &[Row]) -> Result<Vec<Item>> {
    let needs = attention::among(project, agents)?;
    let mut items =
        needs.iter().take(SHOWN).map(|need| item(project, need, agents, rows)).collect::<Result<Vec<_>>>()?;
    let failures = rows.iter().filter(|row| row.stage == Stage::Failed).map(|row| Item {
        task: Some(row.task),
        message: None,
        heading: format!("{} failed", row.name()),
        text: prose::parse(&row.now),
        choices: Vec::new(),
        offers: row.offers.clone(),
    });
    items.extend(failures.take(SHOWN - items.len()));
    Ok(items)
}

fn item(project: &Project, need: &Need, agents: &[Agent], rows: &[Row]) -> Result<Item> {
    let row = rows.iter().find(|row| Some(row.task) == need.task);
    let letter = need.message.map(|id| project.store.message(id)).transpose()?.map(|message| message.letter);
    let who = letter.as_ref().map(|letter| letter.from.to_string()).or(row.map(Row::name));
    let what = match need.kind {
        NeedKind::Escalation => "escalates",
        _ if letter.is_some() => "asks",
        NeedKind::Landing => "has not landed",
        _ => "needs you",
    };
    let mut text =
        letter.as_ref().map_or_else(|| need.reason.clone(), |letter| titled(&letter.subject, "\n\n", &letter.body));
    // A gate's body is its question, with the results that it is about.
    if let Some(gate) = agents.iter().find(|agent| Some(agent.task) == need.task && agent.kind() == Some(Kind::Gate)) {
        text = Some(project.store.task_body(gate.task)?).filter(|body| !body.trim().is_empty()).unwrap_or(text);
    }
    if !need.also.is_empty() {
        text = format!("The same holds up {}.\n\n{text}", list(&need.also));
    }
    let mut offers: Vec<Offer> = need.message.map(|message| Action::Reply { message }.into()).into_iter().collect();
    if let Some(message) = need.message.filter(|_| need.kind == NeedKind::Escalation) {
        offers.push(Action::Dismiss { message }.into());
    }
    let is_free = |offer: &&Offer| offers.iter().all(|taken| taken.key != offer.key);
    let of_task: Vec<Offer> = row.iter().flat_map(|row| &row.offers).filter(is_free).cloned().collect();
    offers.extend(of_task);
    let options = letter.and_then(|letter| serde_json::from_value(letter.payload?.get("options")?.clone()).ok());
    Ok(Item {
        task: need.task,
        message: need.message,
        heading: format!("{} {what}", who.as_deref().unwrap_or("sw")),
        text: prose::parse(&head(&text, TEXT_LIMIT)),
        choices: options.unwrap_or_default(),
        offers,
    })
}

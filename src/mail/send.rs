//! The rules of sending: who may be written to, and what a message does to its recipient.

use anyhow::Result;
use serde::Serialize;

use super::relay;
use crate::model::agent::{Agent, Cause};
use crate::model::failure::{failure, nearest};
use crate::model::ids::{AgentName, MessageId, TaskId};
use crate::model::message::{Letter, MessageType, Priority};
use crate::model::payload;
use crate::model::role::Access;
use crate::model::task::TaskState;
use crate::model::text::one_line;
use crate::model::turn::Interrupt;
use crate::project::Project;
use crate::store::{Store, Tx};
use crate::sys::latch::Latch;

pub const BODY_LIMIT: usize = 1 << 20;
const SUBJECT_LIMIT: usize = 1000;
const PAYLOAD_LIMIT: usize = 1 << 16;
/// How many messages may each prompt the next before the agents are taken to be talking in circles.
const HOP_LIMIT: u32 = 30;

#[derive(Debug, Default, Serialize)]
#[must_use = "`mail::wake_recipients` sees that it is read"]
pub struct Sent {
    pub messages: Vec<Receipt>,
    /// Whether a recipient has no process now, so that a coordinator is needed to start one.
    #[serde(skip)]
    pub wakes_somebody: bool,
    /// Whether it went to the mailbox `coordinator` before there was an agent to read that.
    #[serde(skip)]
    pub lacks_coordinator_agent: bool,
}

#[derive(Debug, Serialize)]
pub struct Receipt {
    pub id: MessageId,
    pub to: AgentName,
}

enum Recipient {
    /// A mailbox that no agent stands behind.
    Mailbox(AgentName),
    Agent(Box<Agent>),
}

/// Sends to a name, a task id or a group. Nothing is stored unless all of it is.
pub fn send(project: &mut Project, to: &str, letter: &Letter) -> Result<Sent> {
    send_answering(project, to, letter, None)
}

/// Sends to the other party of a message, in its thread.
pub fn reply(project: &mut Project, id: MessageId, from: AgentName, body: String) -> Result<Sent> {
    let original = project.store.message(id)?;
    if !from.is_human() && ![&original.to, &original.letter.from].contains(&&from) {
        return Err(failure(
            format!(
                "message {id} is between {} and {}, so it is not yours to answer",
                original.letter.from, original.to
            ),
            "write with `sw mail send` instead",
        ));
    }
    let to = if original.letter.from == from { &original.to } else { &original.letter.from };
    let subject = format!("Re: {}", original.letter.subject.trim_start_matches("Re: "));
    // A reply never takes the original's type, which could claim that work is done.
    let kind = if original.letter.kind.expects_answer() && *to != original.to {
        MessageType::Result
    } else {
        MessageType::Status
    };
    let letter = Letter { thread: Some(original.root()), ..Letter::new(from, kind, one_line(&subject, 200), body) };
    send_answering(project, to.as_str(), &letter, (*to != original.to).then_some(id))
}

fn send_answering(project: &mut Project, to: &str, letter: &Letter, answered: Option<MessageId>) -> Result<Sent> {
    validate(letter)?;
    let to = &relay::begin(project, to, letter)?;
    if !project.store.is_on_disk() {
        resolve(&project.store, to, letter)?;
        project.create()?;
    }
    let goes_elsewhere = AgentName::new(to).is_elsewhere();
    // Routine status gives the coordinator nothing to do, and a large swarm sends a lot of it.
    let write = if letter.wakes() || goes_elsewhere { Store::write } else { Store::write_quietly };
    let sent = write(&project.store, |tx: &Tx| {
        let recipients = resolve(tx, to, letter)?;
        let is_to_agent = goes_elsewhere || recipients.iter().any(|to| matches!(to, Recipient::Agent(_)));
        let hops = if is_to_agent { hops_of(tx, letter)? } else { 0 };
        if hops > HOP_LIMIT {
            return Ok(None);
        }
        if let Some(id) = answered {
            tx.close_question(id)?;
            if tx.message(id)?.to == letter.from {
                tx.mark_read(id, true)?;
            }
        }
        let mut sent = Sent::default();
        for recipient in recipients {
            let to = match recipient {
                Recipient::Mailbox(name) => {
                    sent.lacks_coordinator_agent |= name == AgentName::coordinator();
                    // A reply from another repository has lost its thread on the way.
                    if letter.from.is_elsewhere() {
                        take_as_answer(tx, &name, letter)?;
                    }
                    name
                }
                Recipient::Agent(agent) => {
                    sent.wakes_somebody |= letter.wakes() && agent.state != TaskState::Running;
                    receive(tx, *agent, letter, answered.is_some())?
                }
            };
            let id = tx.insert_message(&to, letter, hops)?;
            if to.is_elsewhere() {
                relay::keep(tx, id, letter)?;
            }
            sent.messages.push(Receipt { id, to });
        }
        if let Some(asker) = letter.kind.expects_answer().then(|| tx.agent_named(&letter.from)).transpose()?.flatten() {
            tx.update(asker.task, |asker| asker.progress.claim = None)?;
        }
        Ok(Some(sent))
    })?;
    sent.map_or_else(|| Err(stop_circling(project, &letter.from, to)?), Ok)
}

/// Mail that wakes nobody cannot keep a loop going, however much of it a busy team sends.
fn hops_of(store: &Store, letter: &Letter) -> Result<u32> {
    if letter.from.is_human() || !letter.wakes() { Ok(0) } else { Ok(store.hops_behind(&letter.from)? + 1) }
}

pub fn validate(letter: &Letter) -> Result<()> {
    if letter.body.len() > BODY_LIMIT {
        return Err(failure("the body is over the limit of 1 MiB", "put it in a file, and send the path"));
    }
    if letter.subject.len() > SUBJECT_LIMIT {
        return Err(failure(
            format!("the subject is over the limit of {SUBJECT_LIMIT} bytes"),
            "put the rest in the body",
        ));
    }
    let Some(payload) = &letter.payload else { return Ok(()) };
    if payload.to_string().len() > PAYLOAD_LIMIT {
        return Err(failure("the payload is over the limit of 64 KiB", "put the rest in the body"));
    }
    payload::validate(letter.kind, payload)
}

fn resolve(store: &Store, to: &str, letter: &Letter) -> Result<Vec<Recipient>> {
    if let Some(group) = to.strip_prefix('@') {
        return members(store, group, &letter.from);
    }
    let name = AgentName::new(to);
    if name.is_human() || name.is_elsewhere() {
        return Ok(vec![Recipient::Mailbox(name)]);
    }
    let agent = match to.parse() {
        Ok(task) => Some(store.agent(store.task(task)?.id)?),
        Err(_) => store.agent_named(&name)?,
    };
    match agent {
        Some(agent) => {
            require_reachable(store, &agent, letter)?;
            Ok(vec![Recipient::Agent(Box::new(agent))])
        }
        None if name == AgentName::coordinator() => Ok(vec![Recipient::Mailbox(name)]),
        None => Err(unknown_recipient(store, to)?),
    }
}

/// Each open agent of the group but the sender.
fn members(store: &Store, group: &str, sender: &AgentName) -> Result<Vec<Recipient>> {
    let mut open = store.live_agents()?;
    open.retain(|agent| agent.state.is_open() && agent.has_model() && agent.name != *sender);
    let role = group.strip_suffix('s').unwrap_or(group);
    let role = if role == "supervisor" { "lead" } else { role };
    let (members, others): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|agent| group == "all" || [group, role].contains(&agent.orders.capability.as_str()));
    if members.is_empty() {
        let groups: std::collections::BTreeSet<_> =
            others.iter().map(|agent| format!(", @{}s", agent.orders.capability)).collect();
        let hint = match groups.into_iter().collect::<String>() {
            groups if groups.is_empty() => "no other agent is at work; `sw status` shows them all".to_owned(),
            groups => format!("the groups that have members are @all{groups}"),
        };
        return Err(failure(format!("the group `@{group}` is unknown or has no members"), hint));
    }
    Ok(members.into_iter().map(|agent| Recipient::Agent(Box::new(agent))).collect())
}

fn unknown_recipient(store: &Store, to: &str) -> Result<anyhow::Error> {
    if to.trim().is_empty() {
        return Ok(failure(
            "the recipient is empty",
            "give --to an agent's name, `human`, `coordinator` or a group such as @all",
        ));
    }
    if to == AgentName::sw().as_str() {
        return Ok(failure("sw itself reads no mail", "write to an agent, or to `human`"));
    }
    let agents = store.agents()?;
    let of_role = agents.iter().rev().find(|agent| agent.orders.capability.as_str() == to && agent.state.is_open());
    let names = agents.iter().map(|agent| agent.name.as_str()).chain(["human", "coordinator"]);
    let hint = match (of_role, nearest(to, names)) {
        (Some(agent), _) => format!("that is a role; did you mean `{}`, or the group `@{to}s`?", agent.name),
        (None, Some(name)) => format!("did you mean `{name}`?"),
        (None, None) => "`sw status` lists the agents".to_owned(),
    };
    Ok(failure(format!("unknown recipient `{to}`"), hint))
}

/// A finished agent can be written to only by those who may reopen it.
fn require_reachable(store: &Store, agent: &Agent, letter: &Letter) -> Result<()> {
    require_mailbox(store, agent)?;
    let Agent { name, task, state, .. } = agent;
    if state.is_open() || agent.orders.access == Access::Resident {
        return Ok(());
    }
    let parent = store.parent_agent(agent.parent)?;
    let is_from_parent = parent.is_some_and(|parent| parent.name == letter.from);
    let hint = match state {
        TaskState::Done if letter.from.is_human() => return Ok(()),
        TaskState::Done | TaskState::Landed if is_from_parent && letter.wakes() => return Ok(()),
        TaskState::Done | TaskState::Landed if is_from_parent => {
            "send it with `--type assign` to reopen the task".to_owned()
        }
        TaskState::Landed if letter.from.is_human() => {
            format!("`sw sling {task} --spec FILE` gives it more to do, with its conversation")
        }
        _ if letter.from.is_human() || is_from_parent => format!("`sw sling {task}` takes the task up again"),
        _ => "write to your parent, or to `human`, instead".to_owned(),
    };
    Err(failure(format!("{name} has ended ({state}), and reads no more mail"), hint))
}

/// Applies what the letter means for its recipient. The scheduler wakes those that are listening.
fn receive(tx: &Tx, mut agent: Agent, letter: &Letter, is_reply: bool) -> Result<AgentName> {
    if !letter.wakes() {
        return Ok(agent.name);
    }
    if !is_reply {
        take_as_answer(tx, &agent.name, letter)?;
    }
    let is_resident = agent.orders.access == Access::Resident;
    if agent.state.is_success() || (letter.from.is_human() && (agent.is_halted() || agent.state.is_abandoned())) {
        let cause = agent.progress.next.clone().filter(|cause| !matches!(cause, Cause::Recheck | Cause::Reminder));
        agent.progress.behind_target |= agent.state.is_success() && agent.only_looks();
        agent.reopen(cause.unwrap_or(Cause::Mail));
        tx.save(&agent)?;
    } else if agent.state == TaskState::NeedsYou && agent.progress.listening {
        // The scheduler would do the same, but until then the person would be asked what they have just answered.
        tx.update(agent.task, |agent| agent.queue(Cause::Mail))?;
    }
    if is_resident && letter.from.is_human() {
        tx.reset_spent(agent.task)?;
    }
    Ok(agent.name)
}

/// A reply answers one question. Any other word from the one who was asked is taken to answer them all.
fn take_as_answer(tx: &Tx, asker: &AgentName, letter: &Letter) -> Result<()> {
    if letter.wakes() && !letter.kind.expects_answer() { tx.close_questions(asker, Some(&letter.from)) } else { Ok(()) }
}

/// Hands the sender to a person, and gives the error that tells it so.
fn stop_circling(project: &Project, sender: &AgentName, to: &str) -> Result<anyhow::Error> {
    let why = format!(
        "{sender} and {to} seem to be in a loop: {HOP_LIMIT} messages have each prompted the next; \
         read them with `sw mail list`, then send {sender} a message to go on, or `sw stop {sender}`"
    );
    let turn = project.store.write(|tx| {
        let Some(agent) = tx.agent_named(sender)? else { return Ok(None) };
        tx.interrupt(agent.task, Interrupt::Hold { why })
    })?;
    if let Some(turn) = turn {
        Latch::set_at(&project.turn_latch(turn.id));
    }
    Ok(failure(
        format!("not sent: the last {HOP_LIMIT} messages have only answered each other"),
        "end your turn; a person will look",
    ))
}

/// Sends a letter that sw has written or checked, inside the transaction that makes it true. A child's report counts
/// as a hop, or a parent could reopen that child for ever.
pub fn post(tx: &Tx, to: TaskId, letter: &Letter) -> Result<MessageId> {
    tx.insert_message(&receive(tx, tx.agent(to)?, letter, false)?, letter, hops_of(tx, letter)?)
}

/// A letter from sw itself.
pub fn notice(kind: MessageType, subject: impl Into<String>, body: impl Into<String>) -> Letter {
    Letter { priority: Priority::High, ..Letter::new(AgentName::sw(), kind, subject, body) }
}

/// Mail may wake a node that is done only while a gate or a landing that it answers for is open.
pub fn require_mailbox(store: &Store, agent: &Agent) -> Result<()> {
    let Some(member) = &agent.node else { return Ok(()) };
    let reference = member.reference();
    if !member.kind.is_agent() {
        let hint = member.author.as_ref().map_or_else(
            || format!("`sw rewind {reference}` runs it again"),
            |author| format!("write to its author, {}:{author}", member.run),
        );
        return Err(failure(format!("{reference} is a {} node, and reads no mail", member.kind), hint));
    }
    let is_open_for_it = |node: &Agent| {
        let answers = node.node.as_ref().is_some_and(|later| later.author.as_ref() == Some(&member.id));
        answers && (node.state.is_open() || node.is_ready_to_land())
    };
    if agent.state != TaskState::Done || agent.is_ready_to_land() || store.nodes(member.run)?.iter().any(is_open_for_it)
    {
        return Ok(());
    }
    Err(failure(
        format!("{reference} is done, and no gate or landing of its work is open"),
        format!("`sw rewind {reference} --note TEXT` starts it again"),
    ))
}

//! What an agent is told: its standing instructions, its task, and what is new in each turn.

use anyhow::Result;
use serde_json::json;

use super::runner::TurnContext;
use crate::mail;
use crate::model::agent::{Agent, Cause};
use crate::model::config::Config;
use crate::model::event::EventKind;
use crate::model::role::Role;
use crate::model::template::render;
use crate::model::text::{one_line, opens_with, tail};
use crate::notes::choose::{self, Occasion};
use crate::project::Project;
use crate::runtime::Memory;
use crate::runtime::hooks::CONTEXT_LIMIT;
use crate::store::{EventFilter, MailFilter};

pub struct Texts {
    pub instructions: String,
    pub prompt: String,
}

/// The role, and how to work with sw.
pub fn instructions(
    project: &Project,
    config: &Config,
    agent: &Agent,
    role: &Role,
    claims_by_exit: bool,
) -> Result<String> {
    let values = json!({
        "name": agent.name,
        "role": role.prompt,
        "access": agent.orders.access,
        "spawns": role.spawns,
        "branch": agent.branch(),
        "target": agent.orders.target,
        "gates": config.workers_gates(),
        "ask": mail::superior_of(&project.store, &agent.name)?,
        "claims_by_exit": claims_by_exit,
    });
    render(include_str!("../../templates/instructions.md"), &values)
}

/// The task, its scope, what the tasks before it found, and the latest checkpoint.
pub fn task(project: &Project, agent: &Agent) -> Result<String> {
    let store = &project.store;
    if agent.is_plain() {
        return store.task_body(agent.task);
    }
    let mut earlier = Vec::new();
    // A node's prompt quotes what it needs of its parents.
    for id in store.task(agent.task)?.after.into_iter().filter(|_| agent.node.is_none()) {
        let summary = store.agent_if_slung(id)?.and_then(|before| before.progress.summary);
        earlier.push(json!({ "id": id, "title": store.task(id)?.title, "summary": summary }));
    }
    let children = store.child_tasks(agent.task)?;
    let children: Vec<_> = children
        .iter()
        .map(|child| match &child.agent {
            Some(name) => format!("{name} ({}, {}): {}", child.id, child.state, child.title),
            None => format!("{} ({}, with no agent yet): {}", child.id, child.state, child.title),
        })
        .collect();
    let body = store.task_body(agent.task)?;
    let values = json!({
        "id": agent.task,
        // A title that was taken from the body is not said twice.
        "title": Some(&agent.title).filter(|title| agent.node.is_none() && !opens_with(body.trim_start(), title)),
        "body": body.trim(),
        "files": agent.orders.files,
        "earlier": earlier,
        "children": children,
        "checkpoint": agent.progress.checkpoint,
    });
    render(include_str!("../../templates/task.md"), &values)
}

/// Notes that cannot be read are logged, and hold up no work.
fn notes(context: &TurnContext, agent: &Agent) -> Result<Option<String>> {
    if agent.is_plain() {
        return Ok(None);
    }
    let (store, orders) = (&context.project.store, &agent.orders);
    let run = agent.node.as_ref().map(|member| store.run(member.run)).transpose()?;
    let input = |name: &str| run.as_ref()?.terms.inputs.get(name);
    // A node's prompt opens with the graph's own words, which say little about this run.
    let gist = input("task").unwrap_or(&agent.title);
    let occasion = Occasion {
        role: orders.capability.as_str(),
        domain: input("domain")
            .or(context.config.domain.as_ref())
            .map(String::as_str)
            .filter(|domain| !domain.is_empty()),
        files: &orders.files,
        task: &format!("{gist}\n{}", store.task_body(agent.task)?),
        // A reviewer that starts late must not learn what another has found.
        as_of: run.as_ref().filter(|_| !orders.access.writes()).map(|run| run.created_at),
    };
    choose::for_prompt(context.project, &occasion)
        .or_else(|error| context.note(EventKind::Warning, &format!("{error:#}")).map(|()| None))
}

/// What a new conversation needs to know of an earlier one, if there was one that got anywhere.
fn hand_off(context: &TurnContext, agent: &Agent) -> Result<Option<String>> {
    if context.turn.cause == Cause::Start || agent.progress.base.is_none() {
        return Ok(None);
    }
    let (store, git) = (&context.project.store, context.worktree.git());
    let mut actions =
        store.events(&EventFilter { task: Some(agent.task), last: Some(40), ..EventFilter::default() })?;
    actions.retain(|event| matches!(event.kind, EventKind::Said | EventKind::Tool));
    let mut mail =
        store.messages(&MailFilter { to: Some(agent.name.clone()), last: Some(20), ..MailFilter::default() })?;
    mail.retain(|message| message.read);
    if actions.is_empty() && mail.is_empty() {
        return Ok(None);
    }
    let range = format!("{}..HEAD", agent.progress.base.as_ref().map_or("HEAD", |base| base.as_str()));
    let values = json!({
        "commits": git.cmd(["log", "--no-show-signature", "--format=%h %s", "-30", &range]).text()?,
        "uncommitted": crate::model::text::list(&git.dirty_paths()?),
        "actions": actions.iter().map(|event| one_line(&event.text, 200)).collect::<Vec<_>>(),
        "mail": mail.iter().map(|message| {
            format!("{} from {}: {}", message.id, message.letter.from, one_line(&format!("{}: {}", message.letter.subject, message.letter.body), 600))
        }).collect::<Vec<_>>(),
    });
    render(include_str!("../../templates/hand-off.md"), &values).map(Some)
}

/// `resumes` says that the agent still has its conversation.
pub fn for_turn(context: &TurnContext, agent: &Agent, resumes: bool, news: &[String], mail: &str) -> Result<Texts> {
    let (features, cause) = (context.runtime.adapter.features(), &context.turn.cause);
    let claims_by_exit = features.claims_by_exit || agent.is_plain();
    let instructions = if agent.is_plain() {
        String::new()
    } else {
        instructions(context.project, context.config, agent, &context.role, claims_by_exit)?
    };
    let knows_task = match features.memory {
        Memory::Program => !matches!(cause, Cause::Start | Cause::Resume { .. }),
        Memory::Session | Memory::Fresh => resumes && *cause != Cause::Start,
    };
    let mut parts = Vec::new();
    if !knows_task {
        parts.extend((!features.takes_instructions && !agent.is_plain()).then(|| instructions.clone()));
        parts.push(task(context.project, agent)?);
        parts.extend(notes(context, agent)?);
        if features.memory != Memory::Program {
            parts.extend(hand_off(context, agent)?);
        }
    }
    parts.extend(news.iter().cloned());
    parts.extend(match cause {
        Cause::Start | Cause::Recheck => None,
        Cause::Mail => mail.is_empty().then(|| "Go on with your task.".to_owned()),
        Cause::Reminder => Some(include_str!("../../templates/reminder.md").to_owned()),
        Cause::Resume { why } => {
            Some(render(include_str!("../../templates/resume.md"), &json!({ "why": one_line(why, 400) }))?)
        }
        Cause::Rejected { feedback } => {
            let values = json!({ "feedback": tail(feedback, 20_000), "claims_by_exit": claims_by_exit });
            Some(render(include_str!("../../templates/rejected.md"), &values)?)
        }
    });
    parts.extend((!mail.is_empty()).then(|| mail.to_owned()));
    let prompt = parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n") + "\n";
    Ok(Texts { instructions, prompt })
}

/// The role is in the system prompt, which compaction leaves alone.
pub fn after_compaction(agent: &Agent, task: &str) -> String {
    restated(agent, "Your context was compacted", task)
}

/// For a conversation that a person has changed to, as with `/clear`.
pub fn for_another_conversation(context: &TurnContext) -> Result<String> {
    let (agent, features) = (context.agent()?, context.runtime.adapter.features());
    let task = task(context.project, &agent)?;
    let task = restated(&agent, "This conversation may lack your context", &task);
    if features.takes_instructions {
        return Ok(task);
    }
    Ok(instructions(context.project, context.config, &agent, &context.role, features.claims_by_exit)? + "\n" + &task)
}

/// The task again, cut to what a hook may add.
fn restated(agent: &Agent, why: &str, task: &str) -> String {
    let Agent { name, orders, .. } = agent;
    let opening =
        format!("You are the agent \"{name}\", a {}. {why}; `sw prime` prints all of it.\n\n", orders.capability);
    let room = CONTEXT_LIMIT - opening.len();
    if task.len() <= room {
        return opening + task;
    }
    // The checkpoint is at the end, and matters as much as the start.
    let half = room / 2 - 16;
    format!("{opening}{}\n{}", &task[..task.floor_char_boundary(half)], tail(task, half))
}

//! What needs a person.

use std::collections::HashMap;
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::control;
use crate::model::agent::Agent;
use crate::model::ids::{AgentName, MessageId, TaskId};
use crate::model::landing::LandingState;
use crate::model::task::TaskState;
use crate::model::text::one_line;
use crate::model::turn::SharedCause;
use crate::project::Project;
use crate::schedule::{Snapshot, outlook};
use crate::step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum NeedKind {
    Question,
    Escalation,
    Task,
    Landing,
    Runtime,
    Disk,
}

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub kind: NeedKind,
    pub task: Option<TaskId>,
    pub agent: Option<AgentName>,
    /// The message to answer or to read.
    pub message: Option<MessageId>,
    /// What is the matter, and what to type.
    pub reason: String,
    /// The other tasks that are held up by the same thing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<TaskId>,
    #[serde(skip)]
    cause: Option<SharedCause>,
}

impl Need {
    fn new(kind: NeedKind, reason: String) -> Self {
        Self { kind, task: None, agent: None, message: None, reason, also: Vec::new(), cause: None }
    }

    fn of(self, agent: Option<&Agent>) -> Self {
        Self { task: agent.map(|agent| agent.task), agent: agent.map(|agent| agent.name.clone()), ..self }
    }

    /// The same for as long as it is the same need.
    pub fn key(&self) -> String {
        format!("{} {:?} {:?} {}", self.kind, self.task, self.message, one_line(&self.reason, 60))
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.agent {
            Some(agent) if !self.reason.starts_with(agent.as_str()) => write!(f, "{agent}: {}", self.reason)?,
            _ => f.write_str(&self.reason)?,
        }
        if self.also.is_empty() {
            Ok(())
        } else {
            write!(f, " (the same holds up {})", crate::model::text::list(&self.also))
        }
    }
}

/// Whether there is work to do, and no coordinator to do it.
pub fn is_stalled(project: &Project) -> Result<bool> {
    let has_coordinator = control::running(project).is_some() && control::last_exit(project)?.is_none();
    Ok(!has_coordinator && project.store.has_work_under_way()?)
}

pub fn all(project: &Project) -> Result<Vec<Need>> {
    among(project, &project.store.agents_out_of_line()?)
}

/// `agents` must hold at least the open ones that are not in line for a slot.
pub fn among(project: &Project, agents: &[Agent]) -> Result<Vec<Need>> {
    needs(project, agents.iter(), || Ok(step::moving_tasks(project)?.is_some_and(|moving| moving.is_empty())))
}

/// For a snapshot that leaves nothing to decide.
pub fn at_rest(project: &Project, snapshot: &Snapshot) -> Result<Vec<Need>> {
    let agents = snapshot.entries.iter().map(|entry| &entry.agent);
    needs(project, agents, || Ok(outlook::moving_tasks(snapshot, Vec::new()).is_empty()))
}

fn needs<'a>(
    project: &Project,
    agents: impl Iterator<Item = &'a Agent>,
    nothing_moves: impl FnOnce() -> Result<bool>,
) -> Result<Vec<Need>> {
    let store = &project.store;
    let agents: Vec<&Agent> = agents.filter(|agent| agent.state.is_open()).collect();
    let named = |name: &AgentName| agents.iter().copied().find(|agent| agent.name == *name);
    let mut needs = Vec::new();
    let questions = store.open_questions()?;
    for question in questions.iter().filter(|question| question.to.is_human() && !question.from.is_human()) {
        let need = Need::new(NeedKind::Question, question.for_person());
        needs.push(Need { message: Some(question.id), ..need.of(named(&question.from)) });
    }
    for agent in agents.iter().filter(|agent| agent.state == TaskState::NeedsYou) {
        let asked = questions.iter().find(|question| question.from == agent.name).filter(|_| agent.progress.listening);
        let cause = agent.progress.held_up_by.clone();
        if let Some(first) = needs.iter_mut().find(|other| cause.is_some() && other.cause == cause) {
            first.also.push(agent.task);
        } else if asked.is_none_or(|question| !question.to.is_human()) {
            let need = Need::new(NeedKind::Task, agent.reason.clone().unwrap_or_default()).of(Some(agent));
            needs.push(Need { message: asked.map(|question| question.id), cause, ..need });
        }
    }
    for landing in store.queue()?.into_iter().filter(|landing| landing.state == LandingState::Held) {
        let request = &landing.request;
        if request.task.is_none() || needs.iter().all(|need| need.task != request.task) {
            let reason = format!("{} has not landed: {}", request.branch, landing.reason.unwrap_or_default());
            needs.push(Need { task: request.task, ..Need::new(NeedKind::Landing, reason) });
        }
    }
    for pause in store.pauses()?.into_iter().filter(|pause| pause.until.is_none()) {
        let remedy = "log in again and run `sw resume`, or export a new key and run `sw coordinator stop` and `sw coordinator start`";
        needs.push(Need::new(
            NeedKind::Runtime,
            format!("nothing more starts on {}: {}; {remedy}", pause.runtime, pause.reason),
        ));
    }
    for message in store.unread_escalations(&AgentName::human())? {
        let reason = format!(
            "{} escalates: {}; see `sw mail read {}`",
            message.letter.from,
            one_line(&message.letter.subject, 200),
            message.id
        );
        needs.push(Need {
            message: Some(message.id),
            ..Need::new(NeedKind::Escalation, reason).of(named(&message.letter.from))
        });
    }
    if let Some(folder) = project.full_disk()
        && (!agents.is_empty() || store.has_work_under_way()?)
    {
        needs.push(Need::new(
            NeedKind::Disk,
            format!("the disk that holds {} is full; free some space", folder.display()),
        ));
    }
    if !needs.is_empty() || agents.is_empty() || agents.iter().any(|agent| agent.state == TaskState::Running) {
        return Ok(needs);
    }
    let unslung = store.unslung_dependencies()?;
    needs.extend(agents.iter().filter_map(|agent| waiting_in_vain(agent, &unslung)));
    Ok(if needs.is_empty() || nothing_moves()? { needs } else { Vec::new() })
}

/// Once all else has come to rest, no mail will come, and nobody will be given a task that nobody has.
fn waiting_in_vain(agent: &Agent, unslung: &HashMap<TaskId, TaskId>) -> Option<Need> {
    let name = &agent.name;
    let reason = if agent.progress.listening {
        let advice = format!("write to it with `sw nudge {name} TEXT`");
        agent.progress.expects_mail.then(|| format!("{name} waits for mail, and no agent is at work; {advice}"))?
    } else {
        let task = unslung.get(&agent.task)?;
        format!("{name} waits for {task}, which has no agent; see `sw task show {task}`, or `sw sling {task}`")
    };
    Some(Need::new(NeedKind::Task, reason).of(Some(agent)))
}

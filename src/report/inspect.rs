//! All about one task: for `sw inspect`, for the views' detail, and, with its `changes`, for its card in the review.

use anyhow::Result;
use serde::Serialize;

use super::activity::{self, Entry, Programs};
use super::offers;
use super::prose::{self, Prose};
use super::stage::Stage;
use super::status::{self, TaskDetail};
use crate::model::action::Offer;
use crate::model::agent::{Agent, Cause};
use crate::model::event::{Event, EventKind};
use crate::model::ids::TaskId;
use crate::model::landing::{Landing, LandingState, Tier};
use crate::model::text::{count, list, one_line};
use crate::model::time::Moment;
use crate::model::turn::{Outcome, Turn};
use crate::project::Project;
use crate::store::{EventFilter, Store};

const DOCUMENTS_SHOWN: usize = 10;

#[derive(Debug, Serialize)]
pub struct Inspection {
    #[serde(flatten)]
    pub detail: TaskDetail,
    pub stage: Stage,
    /// What it is doing, if it is running.
    pub now: Option<String>,
    /// The summary, as styled text.
    pub account: Prose,
    /// `None` until there is checked work.
    pub gate: Option<GateResult>,
    /// What a reviewer should know, apart from what the diff does to tests.
    pub cautions: Vec<String>,
    /// With its children's. `None` if nothing with a price has been spent.
    pub usd: Option<f64>,
    /// The time that its turns have taken.
    pub seconds: u64,
    /// The first is the task as it was given.
    pub texts: Vec<Document>,
    pub transcript: Vec<Entry>,
    pub offers: Vec<Offer>,
    /// Changes whenever the diff may have.
    pub revision: String,
}

#[derive(Debug, Serialize)]
pub struct Document {
    pub name: String,
    pub text: Prose,
}

#[derive(Debug, Serialize)]
pub struct GateResult {
    pub verdict: Verdict,
    pub runs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[strum(to_string = "gates passed")]
    Passed,
    #[strum(to_string = "gates passed on a second try")]
    Flaky,
    #[strum(to_string = "no gate run on record")]
    Unchecked,
}

impl Inspection {
    /// The agent's name, or else the task's id.
    pub fn name(&self) -> String {
        let task = &self.detail.task;
        task.agent.as_ref().map_or_else(|| task.id.to_string(), ToString::to_string)
    }
}

pub fn inspect(project: &Project, id: TaskId) -> Result<Inspection> {
    let store = &project.store;
    store.read(|| {
        let detail = status::task_detail(project, id)?;
        let (agent, landing) = (store.agent_if_slung(id)?, store.last_landing_of(id)?);
        let agent = agent.as_ref();
        let stage = Stage::of(&detail.task, agent, landing.as_ref());
        let running = agent.filter(|_| stage == Stage::Running);
        let transcript = agent.map(|agent| activity::transcript(project, agent)).transpose()?.unwrap_or_default();
        let now = running.map(|agent| activity::now(project, agent, &mut Programs::default())).transpose()?;
        let length = |turn: &Turn| turn.ended_at.unwrap_or_else(Moment::now).since(turn.started_at);
        Ok(Inspection {
            stage,
            account: prose::parse(detail.summary.as_deref().unwrap_or_default()),
            gate: detail.work.as_ref().map(|_| gate_result(store, &detail)).transpose()?,
            cautions: agent.map(|agent| cautions(store, agent, &detail, landing)).transpose()?.unwrap_or_default(),
            usd: Some(store.spent_by(id)?.usd).filter(|usd| *usd > 0.0),
            seconds: detail.turns.iter().map(length).sum::<std::time::Duration>().as_secs(),
            texts: documents(&detail),
            offers: offers::for_task(&detail.task, agent, stage),
            revision: match &detail.work {
                Some(work) => format!("{id} {}", work.tip),
                None => format!("{id} {:?} {now:?}", transcript.last().map(|entry| entry.at)),
            },
            now,
            transcript,
            detail,
        })
    })
}

fn documents(detail: &TaskDetail) -> Vec<Document> {
    let document = |name: &str, text: &str| Document { name: name.to_owned(), text: prose::parse(text) };
    let task = if detail.body.trim().is_empty() { &detail.task.title } else { &detail.body };
    let results = detail.documents.iter().rev().take(DOCUMENTS_SHOWN).map(|it| {
        let outcome = if it.passed { "passed" } else { "failed" };
        document(&format!("Round {}, attempt {}: {outcome}", it.round, it.attempt), &it.text)
    });
    let checkpoint = detail.checkpoint.as_ref().map(|text| document("Checkpoint", text));
    let summary = detail.summary.as_ref().filter(|_| detail.documents.is_empty()).map(|text| document("Summary", text));
    std::iter::once(document("Task", task)).chain(results).chain(summary).chain(checkpoint).collect()
}

/// Work exists only once its checks have passed, so the question is whether there were any, and how they went.
fn gate_result(store: &Store, detail: &TaskDetail) -> Result<GateResult> {
    let turn = detail.turns.iter().rfind(|turn| matches!(turn.outcome, Some(Outcome::Passed { .. })));
    let events = store.events(&EventFilter {
        task: Some(detail.task.id),
        since: turn.map(|turn| turn.started_at),
        until: turn.and_then(|turn| turn.ended_at),
        last: Some(100),
        ..EventFilter::default()
    })?;
    let is_flaky = events.iter().any(|event| event.kind == EventKind::Flake);
    let is_run = |event: &Event| event.kind == EventKind::Gate;
    let runs: Vec<String> = events.into_iter().filter(is_run).map(|event| event.text).collect();
    let verdict = match (runs.is_empty(), is_flaky) {
        (true, _) => Verdict::Unchecked,
        (_, true) => Verdict::Flaky,
        _ => Verdict::Passed,
    };
    Ok(GateResult { verdict, runs })
}

fn cautions(store: &Store, agent: &Agent, detail: &TaskDetail, landing: Option<Landing>) -> Result<Vec<String>> {
    let Some(work) = &agent.progress.work else { return Ok(Vec::new()) };
    let mut cautions = Vec::new();
    if let Some(landing) = landing.filter(|landing| landing.request.tip == work.tip) {
        if let (LandingState::Held | LandingState::Refused, Some(reason)) = (landing.state, &landing.reason) {
            cautions.push(format!("It has not landed: {}", one_line(reason, 600)));
        }
        if landing.request.skip_gates {
            cautions.push("The queue's gates were skipped.".to_owned());
        }
        match landing.tier {
            Some(Tier::Ai) => cautions.push("A model resolved its conflicts.".to_owned()),
            Some(Tier::Reimplement) => cautions.push("A model did the task again, for a conflict.".to_owned()),
            Some(Tier::Clean | Tier::Structural | Tier::Human) | None => {}
        }
    }
    if work.files.iter().any(|path| path.starts_with(".sw/")) {
        cautions.push("It changes sw's own settings, in .sw/.".to_owned());
    }
    if !work.outside_scope.is_empty() {
        cautions.push(format!("It changes files outside its scope: {}.", list(&work.outside_scope)));
    }
    let refusals = detail.turns.iter().filter(|turn| matches!(turn.cause, Cause::Rejected { .. })).count();
    if refusals > 0 {
        cautions.push(format!("The checks refused it {} before it passed.", count(refusals, "time")));
    }
    if agent.is_ready_to_land() {
        let before: Vec<_> = store.unlanded_work_before(agent.task)?.into_iter().map(|agent| agent.name).collect();
        if !before.is_empty() {
            cautions.push(format!("It is built on the work of {}, which must land first.", list(&before)));
        }
    }
    Ok(cautions)
}

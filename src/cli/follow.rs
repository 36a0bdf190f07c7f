//! Following a run to its end, and saying how it stands.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::output::{self, Page, state_cell};
use crate::model::event::EventKind;
use crate::model::run::{Kind, RunId};
use crate::model::task::TaskState;
use crate::model::text::one_line;
use crate::project::Project;
use crate::run::view::{self, NodeStatus, RunStatus};
use crate::store::{EventFilter, Store};
use crate::team::wait::{self, Verdict};

/// Where each node's changes of state are shown as they happen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Hidden,
    OnStdout,
    /// For a command whose stdout is a result.
    OnStderr,
}

impl Progress {
    pub fn of(global: &Global) -> Self {
        if global.json { Self::Hidden } else { Self::OnStdout }
    }
}

pub fn follow(project: &Project, run: RunId, limit: Option<Duration>, progress: Progress) -> Result<Verdict> {
    let store = &project.store;
    let mut filter = EventFilter { run: Some(run), since: Some(store.run(run)?.created_at), ..EventFilter::default() };
    wait::wait_for_run(project, run, limit, || {
        if progress == Progress::Hidden || output::is_quiet() {
            return Ok(());
        }
        let mut page = Page::default();
        for event in store.events(&filter)? {
            (filter.after, filter.since) = (Some(event.id), None);
            if let (Some(agent), EventKind::State | EventKind::Merge | EventKind::Warning) = (event.agent, event.kind) {
                page.line(format!("{}  {agent:<20} {}", event.at.local().strftime("%T"), one_line(&event.text, 200)));
            }
        }
        if progress == Progress::OnStderr { page.print_to_stderr() } else { page.print() }
    })
}

/// Says how the run stands and what to do next, and gives the exit status for that.
pub fn conclude(global: &Global, project: &Project, run: RunId, verdict: Verdict) -> Result<ExitCode> {
    let store = &project.store;
    let mut status = view::status(store, &store.run(run)?)?;
    status.state = verdict.state_of_run(status.state);
    if global.json {
        let mut data = json!(status);
        data["verdict"] = json!(verdict);
        output::json(&data)?;
    } else {
        let mut page = summary(store, &status)?;
        let lanes = if verdict == Verdict::Succeeded { view::lanes_left(project, run)? } else { Vec::new() };
        if !lanes.is_empty() {
            let rows = lanes.iter().map(|(writer, branch)| vec![writer.into(), branch.into()]);
            page.heading("Work that the graph does not land: `sw merge --branch BRANCH`").table("  ", rows);
        }
        page.print()?;
    }
    let has_failure = status.nodes.iter().any(|node| matches!(node.state, TaskState::Failed | TaskState::Stopped));
    match verdict {
        Verdict::Failed if !has_failure => output::note(&format!("`sw rewind {run}:ID` starts a dropped node again")),
        Verdict::Failed => output::note(&after_failure(run)),
        Verdict::NeedsYou => output::note(&format!("after you have acted, `sw wait {run}` follows the rest")),
        Verdict::TimedOut => output::note("the time ran out; the work goes on"),
        Verdict::Succeeded => {}
    }
    Ok(verdict.exit_code().into())
}

pub fn after_failure(run: RunId) -> String {
    format!("`sw task show {run}:ID` says why, and `sw rewind {run}` tries again")
}

fn summary(store: &Store, status: &RunStatus) -> Result<Page> {
    const SHOWN: usize = 20;
    let RunStatus { run, nodes, .. } = status;
    let mut page = Page::default();
    page.line(status.to_string());
    let mut notable: Vec<&NodeStatus> =
        nodes.iter().filter(|node| node.reason.is_some() || node.ready_to_land).collect();
    notable.sort_by_key(|node| matches!(node.state, TaskState::Pending | TaskState::Stopped));
    let rows = notable.iter().take(SHOWN).map(|node| {
        let to_land = || format!("`sw diff {0}` shows its work, and `sw approve {0}` lands it", node.task);
        let note = node.reason.as_deref().map_or_else(to_land, |reason| one_line(reason, 400));
        vec![(&node.id).into(), state_cell(node.state.to_show(node.reason.as_deref())), note.into()]
    });
    page.table("  ", rows);
    if notable.len() > SHOWN {
        page.indented(&format!("and {} more: `sw graph show {run}`", notable.len() - SHOWN));
    }
    for gate in nodes.iter().filter(|node| node.kind == Kind::Gate && node.state == TaskState::NeedsYou).take(SHOWN) {
        page.heading(&format!("{run}:{} asks", gate.id)).indented(&store.task_body(gate.task)?);
    }
    Ok(page)
}

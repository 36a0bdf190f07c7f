//! `sw` and `sw status`.

use std::collections::HashSet;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::output::Page;
use super::{Global, task};
use crate::model::task::{Task, TaskState};
use crate::model::text::count;
use crate::project::caller;
use crate::report::status::{self, Extent, Status, Unlisted};
use crate::report::{digest, overview};
use crate::ui::act;

/// A program gets every task, and a person as many as they could read.
fn extent(global: &Global, ended: u32) -> Extent {
    if global.json { Extent::All } else { Extent::Foremost { open: 300, ended } }
}

pub fn overview(global: &Global) -> Result<()> {
    let project = global.project()?;
    let status = status::within(&project, extent(global, 0))?;
    let is_for_person = !global.json && caller::name()?.is_human();
    let news = if is_for_person { digest::digest(&project.store)? } else { None };
    global.print(&status, |page| {
        news.iter().for_each(|news| _ = page.line(news.to_string()));
        describe(page, &status);
    })?;
    news.map_or(Ok(()), |_| act::catch_up(&project.store))
}

#[derive(Args)]
pub struct Scope {
    /// Every repository in use, from any folder
    #[arg(long)]
    all_projects: bool,
}

fn all_projects(global: &Global) -> Result<()> {
    const ENDED_SHOWN: u32 = 3;
    let projects = overview::statuses(extent(global, ENDED_SHOWN))?;
    global.print(&json!({ "projects": projects }), |page| {
        for project in &projects {
            page.heading(&format!("== {}: {}", project.name, project.path.display()));
            project.status.iter().for_each(|status| describe(page, status));
            project.error.iter().for_each(|error| _ = page.indented(error));
        }
        if projects.is_empty() {
            page.line("No repository is in use yet.");
        }
    })
}

pub fn status(global: &Global, scope: &Scope) -> Result<()> {
    const ENDED_SHOWN: u32 = 20;
    if scope.all_projects {
        return all_projects(global);
    }
    let status = status::within(&global.project()?, extent(global, ENDED_SHOWN))?;
    global.print(&status, |page| describe(page, &status))
}

/// What needs a person comes first.
pub fn describe(page: &mut Page, status: &Status) {
    if status.is_stalled {
        page.heading("The coordinator is not running: `sw coordinator start` resumes the work that is under way");
    }
    if !status.needs_you.is_empty() {
        page.heading("Needs you");
        for need in &status.needs_you {
            page.indented(&need.to_string());
        }
    }
    let ready: HashSet<_> = status.agents.iter().filter(|agent| agent.ready_to_land).map(|agent| agent.task).collect();
    let in_queue: HashSet<_> = status.queue.iter().filter_map(|entry| entry.task).collect();
    let mut section = |heading: &str, unlisted: usize, belongs: &dyn Fn(&Task) -> bool| {
        let mut tasks = status.tasks.iter().filter(|task| belongs(task)).peekable();
        if tasks.peek().is_some() {
            page.heading(heading).table("  ", tasks.map(|task| task::row_beside(task, &status.needs_you)));
            if unlisted > 0 {
                page.indented(&format!("and {}: `sw task list`", count(unlisted, "other")));
            }
        }
    };
    section("Failed or stopped", 0, &|task| matches!(task.state, TaskState::Failed | TaskState::Stopped));
    section("Ready to land: `sw dashboard --review`, `sw diff TASK`, `sw merge --all`", 0, &|task| {
        ready.contains(&task.id) && !in_queue.contains(&task.id)
    });
    section("Under way", 0, &|task| task.state.is_open() && task.agent.is_some());
    section("Groups, and tasks with no agent", 0, &|task| task.state.is_open() && task.agent.is_none());
    section("Finished", status.unlisted.finished, &|task| {
        (task.state.is_success() && !ready.contains(&task.id)) || task.state == TaskState::Dropped
    });
    let Unlisted { unfinished, ready_to_land, .. } = status.unlisted;
    if ready_to_land > 0 {
        page.heading(&format!("{} ready to land and not shown: `sw task list`", count(ready_to_land, "task")));
    }
    if unfinished > 0 {
        page.heading(&format!("{} not shown: `sw task list`", count(unfinished, "unfinished task")));
    }
    if !status.queue.is_empty() {
        let rows = status.queue.iter().map(|entry| {
            vec![
                (&entry.branch).into(),
                entry.state.into(),
                entry.tier.map(|tier| tier.to_string()).unwrap_or_default().into(),
            ]
        });
        page.heading("Merge queue").table("  ", rows);
    }
    if status.tasks.is_empty() && status.unlisted.finished == 0 {
        page.line("No tasks yet. Start one with: sw sling \"describe a change\"");
    } else if page.is_empty() {
        page.line("Nothing needs you, and nothing is running.");
    }
}

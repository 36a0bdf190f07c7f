//! `sw task`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::input::OneTask;
use super::output::{Cell, Page, state_cell};
use super::{Global, input};
use crate::model::run::Document;
use crate::model::task::{NewTask, Task, TaskState};
use crate::model::text::{list, one_line};
use crate::model::usage::Dollars;
use crate::report::attention::Need;
use crate::report::status::{self, TaskDetail};
use crate::sling::task;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Store a task and print its id; it starts when it is slung
    Add {
        title: String,
        /// The details, or - for stdin
        #[arg(long, allow_hyphen_values = true)]
        body: Option<String>,
        /// A task that must be done first, or a REPO:TASK that must have landed
        #[arg(long, value_name = "TASK", value_delimiter = ',')]
        after: Vec<String>,
        /// The group or lead that it belongs to
        #[arg(long, value_name = "TASK")]
        parent: Option<String>,
    },
    /// List every task
    List,
    /// Show one task in full
    Show(OneTask),
}

pub fn run(global: &Global, command: Command) -> Result<()> {
    let mut project = global.project()?;
    match command {
        Command::Add { title, body, after, parent } => {
            let (after, awaits) = crate::projects::after::resolve(&project, &after)?;
            let new = NewTask {
                after,
                awaits,
                parent: task::resolve_all(&project.store, parent.as_slice())?.pop(),
                ..task::from_text(&title, body.map(input::text).transpose()?.as_deref())?
            };
            let id = task::add(&mut project, new)?;
            global.say(&json!({ "id": id, "task": id }), id.to_string())
        }
        Command::List => {
            let tasks = project.store.tasks()?;
            global.print(&json!({ "tasks": tasks }), |page| {
                page.table("", tasks.iter().map(row));
            })
        }
        Command::Show(one) => {
            let detail = status::task_detail(&project, project.store.find_task(&one.task)?.id)?;
            global.print(&detail, |page| show(page, &detail))
        }
    }
}

pub fn row(task: &Task) -> Vec<Cell> {
    let agent = task.agent.as_ref().map_or("-", |agent| agent.as_str());
    let reason = task.reason.as_deref().map(|reason| one_line(reason, 160)).unwrap_or_default();
    vec![
        task.id.into(),
        agent.into(),
        state_cell(task.state.to_show(task.reason.as_deref())),
        one_line(&task.title, 48).into(),
        reason.into(),
    ]
}

/// For a page that also lists the needs, and so gives those reasons in full.
pub fn row_beside(task: &Task, needs: &[Need]) -> Vec<Cell> {
    let is_listed = task.state == TaskState::NeedsYou && needs.iter().any(|need| need.task == Some(task.id));
    if is_listed { row(&Task { reason: None, ..task.clone() }) } else { row(task) }
}

pub fn show(page: &mut Page, detail: &TaskDetail) {
    let task = &detail.task;
    page.heading(&format!("{}: {}", task.id, task.title));
    let mut facts = vec![vec!["state".into(), state_cell(task.state.to_show(task.reason.as_deref()))]];
    let mut fact = |name: &str, value: Option<String>| {
        facts.extend(value.filter(|value| !value.is_empty()).map(|value| vec![name.into(), value.into()]))
    };
    if let Some(worker) = &detail.worker {
        let model = worker.model.as_ref().map(|model| format!(", {model}")).unwrap_or_default();
        fact("agent", Some(format!("{} ({} on {}{model})", worker.name, worker.capability, worker.runtime)));
        fact("branch", Some(format!("{} for {}", worker.branch, worker.target)));
        fact("worktree", worker.worktree.as_ref().map(|path| path.display().to_string()));
        fact(
            "cost",
            Some(format!("{} in {}", Dollars(detail.usage.usd), crate::model::text::count(detail.turns.len(), "turn"))),
        );
    }
    if let Some(node) = &detail.node {
        fact("node", Some(format!("{}:{}, round {}", node.run, node.id, node.round)));
        fact("evidence", node.evidence.clone());
    }
    fact("parent", task.parent.map(|parent| parent.to_string()));
    fact("after", Some(list(&task.after)));
    fact("scope", Some(list(detail.scope.patterns())));
    fact("changed", detail.work.as_ref().map(|work| list(&work.files)));
    fact(
        "landing",
        detail.landing.as_ref().map(|landing| {
            format!("{} {}", landing.state, landing.commit.as_ref().map_or("", |commit| commit.short()))
        }),
    );
    page.table("  ", facts);
    let texts = [
        ("Reason", task.reason.as_ref()),
        ("Task", Some(&detail.body)),
        (
            "Summary",
            detail.summary.as_ref().filter(|summary| detail.documents.iter().all(|kept| kept.text != **summary)),
        ),
        ("Checkpoint", detail.checkpoint.as_ref()),
    ];
    for (heading, text) in texts {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            page.heading(heading).indented(text);
        }
    }
    for Document { round, attempt, passed, text } in detail.documents.iter().filter(|kept| !kept.text.is_empty()) {
        let verdict = if *passed { "passed" } else { "not accepted" };
        page.heading(&format!("Document: round {round}, attempt {attempt}, {verdict}")).indented(text);
    }
    if let Some(progress) = detail.progress {
        page.heading(&format!("Children ({progress})")).table("  ", detail.children.iter().map(row));
    }
}

//! `sw dashboard`, `sw serve` and `sw inspect`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::input::OneTask;
use super::output::Page;
use super::{Global, task};
use crate::project::{Project, caller};
use crate::report::inspect::{self, Inspection};
use crate::report::prose;
use crate::ui::dashboard::{self, Screen};
use crate::ui::web::Server;

const ENTRIES_SHOWN: usize = 20;

#[derive(Args)]
pub struct Dashboard {
    /// Open at the review, to land the finished work, send it back or undo it
    #[arg(long)]
    review: bool,
}

#[derive(Args)]
#[command(after_help = "It listens on 127.0.0.1 only. From another machine: ssh -L 7420:127.0.0.1:7420 HOST")]
pub struct Serve {
    /// 0 takes any free port; by default 7420, or any if that is in use
    #[arg(long)]
    port: Option<u16>,
}

/// A view acts in a person's name, and needs a store to listen to.
fn project_for_view(global: &Global, command: &str) -> Result<Project> {
    caller::require_person(command)?;
    let mut project = global.project()?;
    project.create()?;
    Ok(project)
}

pub fn dashboard(global: &Global, args: &Dashboard) -> Result<()> {
    dashboard::run(project_for_view(global, "dashboard")?, if args.review { Screen::Review } else { Screen::Now })
}

pub fn serve(global: &Global, args: &Serve) -> Result<()> {
    let server = Server::bind(&project_for_view(global, "serve")?, args.port)?;
    let url = server.url()?;
    global.say(&json!({ "url": url }), &url)?;
    server.run()
}

pub fn inspect(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    let inspection = inspect::inspect(&project, project.store.find_task(&args.task)?.id)?;
    global.print(&inspection, |page| describe(page, &inspection))
}

fn describe(page: &mut Page, inspection: &Inspection) {
    task::show(page, &inspection.detail);
    if let Some(gate) = &inspection.gate {
        page.heading(&format!("Checks: {}", gate.verdict));
        gate.runs.iter().chain(&inspection.cautions).for_each(|line| _ = page.indented(line));
    }
    let entries = &inspection.transcript;
    if !entries.is_empty() {
        page.heading(&format!("Latest (`sw log --agent {}` has all events)", inspection.name()));
    }
    for entry in &entries[entries.len().saturating_sub(ENTRIES_SHOWN)..] {
        let (time, kind) =
            entry.at.map_or((String::new(), "output".to_owned()), |at| (at.brief(), entry.kind.to_string()));
        let lead = format!("{time:5}  {kind:8} ");
        page.indented(&(lead.clone() + &prose::plain(&entry.text).replace('\n', &format!("\n{:1$}", "", lead.len()))));
    }
    if let Some(now) = &inspection.now {
        page.heading("Now").indented(now);
    }
}

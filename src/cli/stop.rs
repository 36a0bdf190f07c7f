//! `sw stop`, `sw resume` and `sw drop`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::input::OneTask;
use super::{Global, input};
use crate::control;
use crate::model::text::list;
use crate::sling::task;
use crate::team::{resume, stop};

#[derive(Args)]
pub struct Resume {
    /// Only these tasks and their children
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// A new budget in dollars for each task named, its children and what it has spent included
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
}

pub fn stop(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    if let Some(run) = project.store.find_run(&args.task)? {
        let stopped = stop::stop_run(&project, run)?;
        let line = match stopped.as_slice() {
            [] => format!("No node of {run} is open, so there was nothing to stop."),
            all => format!("Stopped {}. The work is kept, and `sw rewind {run}` starts them again.", list(all)),
        };
        return global.say(&json!({ "stopped": stopped }), line);
    }
    let task = project.store.find_task(&args.task)?;
    let stopped = stop::stop(&project, task.id)?;
    let line = match stopped.as_slice() {
        [] => format!("{} is {}, so there was nothing to stop.", task.id, task.state),
        all => format!("Stopped {}. The work is kept, and `sw sling {}` takes it up again.", list(all), all[0]),
    };
    global.say(&json!({ "stopped": stopped }), line)
}

pub fn resume(global: &Global, args: &Resume) -> Result<()> {
    let mut project = global.project()?;
    let named = task::resolve_all(&project.store, &args.tasks)?;
    let budget_usd = input::budget(args.budget)?;
    let resumed = resume::resume(&mut project, &named, budget_usd)?;
    let is_landing = project.store.queue_is_moving()?;
    if is_landing || !project.store.live_agents()?.is_empty() {
        control::ensure_running(&project)?;
    }
    let line = match resumed.as_slice() {
        [] => "No task was blocked. `sw` shows anything else that needs you.".to_owned(),
        all => format!("Resumed {}.", list(all)),
    };
    global.say(&json!({ "resumed": resumed }), line)
}

pub fn drop(global: &Global, args: &OneTask) -> Result<()> {
    let project = global.project()?;
    let dropped = match project.store.find_run(&args.task)? {
        Some(run) => stop::drop_run(&project, run)?,
        None => stop::drop(&project, project.store.find_task(&args.task)?.id)?,
    };
    let line = if dropped.is_empty() {
        format!("{} has nothing left to drop.", args.task)
    } else {
        format!("Dropped {}. Any work is kept for `sw restore`.", list(&dropped))
    };
    global.say(&json!({ "dropped": dropped }), line)
}

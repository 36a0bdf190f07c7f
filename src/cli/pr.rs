//! `sw pr`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Global;
use crate::control;
use crate::forge::requests;
use crate::model::config::Route;
use crate::model::ids::RuntimeName;
use crate::sling::Wishes;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the pull requests that sw follows
    List,
    /// Take over an open pull request: mend its checks, answer its reviews, keep it mergeable
    Adopt {
        number: u32,
        /// The agent's name
        #[arg(long)]
        name: Option<String>,
        /// The agent CLI, in place of the configured one
        #[arg(long)]
        runtime: Option<String>,
        #[arg(long)]
        model: Option<String>,
        /// Merge it when it is green, without `sw merge`
        #[arg(long)]
        land: bool,
    },
    /// Go on with a pull request that was held up or closed
    Retry { task: String },
    /// For an agent: answer a review comment
    Reply {
        /// The number that the comment's mail gave
        comment: usize,
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Leave its thread unresolved
        #[arg(long)]
        keep_open: bool,
    },
}

pub fn run(global: &Global, command: Command) -> Result<()> {
    let mut project = global.project()?;
    match command {
        Command::List => {
            let (mut data, mut rows) = (Vec::new(), Vec::new());
            for pull in project.store.pulls()? {
                let task = project.store.task(pull.task)?;
                data.push(json!({
                    "task": task.id, "number": pull.number, "url": pull.url, "branch": pull.branch,
                    "state": task.state, "reason": task.reason,
                }));
                let cells = [
                    task.id.to_string(),
                    task.state.to_string(),
                    pull.url.unwrap_or_default(),
                    task.reason.unwrap_or_default(),
                ];
                rows.push(Vec::from(cells.map(Into::into)));
            }
            global.print(&json!({"pulls": data}), |page| {
                if page.table("", rows).is_empty() {
                    page.line("sw follows no pull request");
                }
            })
        }
        Command::Adopt { number, name, runtime, model, land } => {
            let route = Route { runtime: runtime.map(RuntimeName::new), model };
            let wishes = Wishes { name: name.map(|name| name.parse()).transpose()?, route, land, ..Wishes::default() };
            let slung = requests::adopt(&mut project, number, wishes)?;
            control::ensure_running(&project)?;
            global.print(&slung, |page| _ = page.line(format!("{}: {} looks after #{number}", slung.task, slung.agent)))
        }
        Command::Retry { task } => {
            let task = requests::retry(&project, &task)?;
            global.print(&json!({"task": task}), |page| _ = page.line(format!("{task} goes on")))
        }
        Command::Reply { comment, text, keep_open } => {
            requests::reply(&project, comment, &text, !keep_open)?;
            global.print(&json!({"comment": comment}), |page| _ = page.line("the answer is posted after `sw done`"))
        }
    }
}

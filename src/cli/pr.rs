//! `sw pr`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::{Global, input};
use crate::forge::{adopt, requests};
use crate::sling::{self, Wishes};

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
        #[command(flatten)]
        engine: input::Engine,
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
        Command::Adopt { number, name, engine, land } => {
            let route = engine.route();
            let wishes = Wishes { name: name.map(|name| name.parse()).transpose()?, route, land, ..Wishes::default() };
            let slung = adopt::adopt(&mut project, number, wishes)?;
            sling::set_going(&project, slung.task)?;
            global.say(&slung, format!("{}: {} looks after #{number}", slung.task, slung.agent))
        }
        Command::Retry { task } => {
            let task = requests::retry(&project, &task)?;
            global.say(&json!({"task": task}), format!("{task} goes on"))
        }
        Command::Reply { comment, text, keep_open } => {
            requests::reply(&project, comment, &text, !keep_open)?;
            global.say(&json!({"comment": comment}), "the answer is posted after `sw done`")
        }
    }
}

//! `sw coordinator`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::mail::waiting::{self, Patience};
use super::{Global, input, output};
use crate::control::{self, Exit, Options};
use crate::coordinator::stop;
use crate::mail::{conversation, deliver};
use crate::model::failure::failure;
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::MessageType;
use crate::project::{Project, caller, config, target};
use crate::step;
use crate::store::{Bell, MailFilter};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start the daemon, and resume any stopped work; harmless if it runs already
    Start {
        /// Stay in this terminal
        #[arg(long)]
        foreground: bool,
        /// Exit once all work is done
        #[arg(long)]
        exit_when_done: bool,
    },
    /// Stop the daemon and the workers, and keep their work
    Stop,
    /// Say whether the daemon runs, and if not, why
    Status,
    /// Give a goal to the coordinator agent, which forms a team for it
    Send(Words),
    /// Ask the coordinator agent something, and wait for its answer
    Ask {
        #[command(flatten)]
        words: Words,
        #[command(flatten)]
        patience: Patience,
    },
    /// Print what the coordinator agent has said to you
    Output {
        /// How many of its last messages
        #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
        limit: u32,
    },
}

#[derive(Args)]
pub struct Words {
    /// The text, or - for stdin
    text: String,
    /// Land the work that it starts as soon as that is done, without `sw merge`
    #[arg(long)]
    land: bool,
}

pub fn run(global: &Global, command: Command) -> Result<ExitCode> {
    let mut project = global.project()?;
    match command {
        Command::Start { foreground, exit_when_done } => {
            caller::require_person("coordinator start")?;
            project.git().require_supported_version()?;
            target::require_a_commit(&project)?;
            config::load(&project.checkout()?)?;
            project.create()?;
            crate::merge::retry::unblocked(&project, |_| true)?;
            if !control::start(&project, Options { foreground, exit_when_done })? && !global.json {
                output::note("it was running already");
            }
            status(global, &project)?;
        }
        Command::Stop => {
            caller::require_person("coordinator stop")?;
            let was_running = stop::stop(&project)?;
            let line = if was_running {
                "The coordinator has stopped. `sw coordinator start` resumes the work."
            } else {
                "The coordinator was not running."
            };
            global.say(&json!({ "was_running": was_running }), line)?;
        }
        Command::Status => status(global, &project)?,
        Command::Send(words) => {
            let id = tell(&mut project, MessageType::Dispatch, words)?;
            global.say(
                &json!({ "id": id }),
                "Sent. `sw coordinator output` shows what it says, and `sw wait` waits for the work.",
            )?;
        }
        Command::Ask { words, patience } => {
            let id = tell(&mut project, MessageType::Question, words)?;
            return Ok(waiting::exit_code(control::watch(&project, Bell::Any, patience.timeout, || {
                print_answer(global, &project, id)
            })?));
        }
        Command::Output { limit } => {
            let filter = MailFilter {
                from: Some(AgentName::coordinator()),
                to: Some(AgentName::human()),
                last: Some(limit),
                ..MailFilter::default()
            };
            let messages = project.store.messages(&filter)?;
            global.print(&json!({ "messages": messages }), |page| {
                messages.iter().for_each(|message| {
                    _ = page.heading(&message.created_at.to_string()).indented(&message.letter.body)
                });
                if messages.is_empty() {
                    page.line("The coordinator agent has said nothing yet.");
                }
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn tell(project: &mut Project, kind: MessageType, words: Words) -> Result<MessageId> {
    let id = conversation::tell_coordinator(project, kind, &input::text(words.text)?, words.land)?;
    control::ensure_running(project)?;
    Ok(id)
}

/// `None` while an answer may still come.
fn print_answer(global: &Global, project: &Project, question: MessageId) -> Result<Option<()>> {
    let agent = project.store.find_agent(AgentName::coordinator().as_str())?;
    let is_stuck = step::moving_tasks(project)?.is_some_and(|moving| !moving.contains(&agent.task));
    let printed = deliver::take_answer(project, question, |answer| global.say(answer, &answer.letter.body))?;
    if printed.is_none() && is_stuck {
        let agent = project.store.agent(agent.task)?;
        let message = format!(
            "the coordinator agent gave no answer, and is {}: {}",
            agent.state,
            agent.reason.unwrap_or_default()
        );
        return Err(failure(message, "`sw log --agent coordinator` shows what it did"));
    }
    Ok(printed)
}

fn status(global: &Global, project: &Project) -> Result<()> {
    let running = control::running(project);
    let exit = control::last_exit(project)?.filter(|_| running.is_none());
    let line = match (running, exit) {
        (Some(running), _) => format!("The coordinator is running (pid {}).", running.pid),
        (None, Some(Exit::AllWorkDone)) => {
            "The coordinator is not running: it exited because all work is done.".to_owned()
        }
        (None, Some(Exit::Stopped)) => "The coordinator is not running: it was stopped.".to_owned(),
        (None, None) if control::lock_path(project).exists() => {
            "The coordinator is not running: it crashed, or the machine restarted.".to_owned()
        }
        (None, None) => "The coordinator is not running.".to_owned(),
    };
    global.say(&json!({ "running": running.is_some(), "pid": running.map(|running| running.pid), "coordinator": running, "exit": exit }), line)
}

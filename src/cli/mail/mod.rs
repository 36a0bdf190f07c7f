//! `sw mail` and `sw nudge`.

mod list;
pub mod waiting;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use self::list::List;
use self::waiting::{Patience, ask, wait};
use super::output::{self, Page};
use super::{Global, input};
use crate::mail::send::{self, Sent};
use crate::mail::{self, deliver};
use crate::model::failure::failure;
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::{Letter, Message, MessageType, Priority};
use crate::model::text::one_line;
use crate::project::{Project, caller};

/// About how many bytes of mail one check prints.
const CHECK_LIMIT: usize = 64 << 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send a message
    Send {
        /// An agent, a task, `human`, `coordinator`, a group such as @all or @builders, or REPO:NAME
        #[arg(long)]
        to: String,
        #[arg(long = "type", value_name = "TYPE", default_value = "status", value_parser = input::one_of::<MessageType>())]
        kind: MessageType,
        #[command(flatten)]
        content: Content,
    },
    /// Send a question and wait for the reply; a headless worker is told to end its turn instead
    Ask {
        /// The default is your parent, or else `human`
        #[arg(long)]
        to: Option<String>,
        #[command(flatten)]
        content: Content,
        #[command(flatten)]
        patience: Patience,
    },
    /// Answer a message, in its thread
    Reply {
        id: MessageId,
        /// The text, or - for stdin
        #[arg(long, allow_hyphen_values = true)]
        body: String,
    },
    /// Print unread mail, and mark it as read
    Check {
        #[command(flatten)]
        mailbox: Mailbox,
        /// Answer as an agent CLI's hook, and print nothing if there is no mail
        #[arg(long)]
        inject: bool,
    },
    /// Wait for mail and print it; a headless worker is told to end its turn instead
    Wait {
        #[command(flatten)]
        mailbox: Mailbox,
        #[command(flatten)]
        patience: Patience,
    },
    /// List messages, oldest first, and mark nothing
    List(List),
    /// Print one message, and mark it as read if it is yours
    Read {
        id: MessageId,
        #[command(flatten)]
        mailbox: Mailbox,
    },
}

#[derive(Args)]
pub struct Content {
    /// The default is the start of the body
    #[arg(long, allow_hyphen_values = true)]
    subject: Option<String>,
    /// The text, up to 1 MiB, or - for stdin
    #[arg(long, allow_hyphen_values = true)]
    body: String,
    #[arg(long, default_value = "normal", value_parser = input::one_of::<Priority>())]
    priority: Priority,
    /// Data that fits the message's type
    #[arg(long, value_name = "JSON")]
    payload: Option<String>,
}

#[derive(Args)]
pub struct Mailbox {
    /// Whose mail, if not your own
    #[arg(long)]
    agent: Option<String>,
}

#[derive(Args)]
pub struct Nudge {
    agent: String,
    /// The default asks it how it is getting on
    text: Option<String>,
}

impl Content {
    fn into_letter(self, kind: MessageType) -> Result<Letter> {
        let body = input::text(self.body)?;
        let subject = self.subject.unwrap_or_else(|| mail::subject_of(&body));
        let payload = self
            .payload
            .map(|payload| serde_json::from_str(&payload))
            .transpose()
            .context("the payload is not JSON")?;
        Ok(Letter { priority: self.priority, payload, ..Letter::new(caller::name()?, kind, subject, body) })
    }
}

/// A person may open any mailbox, and an agent only its own.
fn mailbox(project: &Project, named: Option<&str>) -> Result<AgentName> {
    let own = caller::name()?;
    match named {
        None => Ok(own),
        Some(name) if name == own.as_str() => Ok(own),
        Some(name) if !own.is_human() => {
            Err(failure(format!("the mail of {name} is not yours to take"), "leave out --agent"))
        }
        Some(name) if name == AgentName::coordinator().as_str() => Ok(AgentName::coordinator()),
        Some(name) => Ok(project.store.find_agent(name)?.name),
    }
}

pub fn inject(global: &Global, named: Option<&str>) -> Result<()> {
    let project = global.project()?;
    deliver::inject(&project, &mailbox(&project, named)?)
}

pub fn run(global: &Global, command: Command) -> Result<ExitCode> {
    if let Command::Check { mailbox, inject: true } = &command {
        return inject(global, mailbox.agent.as_deref()).map(super::success);
    }
    let mut project = global.project()?;
    match command {
        Command::Send { to, kind, content } => {
            let sent = send::send(&mut project, &to, &content.into_letter(kind)?)?;
            report(global, &project, &sent)?;
        }
        Command::Ask { to, content, patience } => return ask(global, project, to, content, patience.timeout),
        Command::Reply { id, body } => {
            let sent = send::reply(&mut project, id, caller::name()?, input::text(body)?)?;
            report(global, &project, &sent)?;
        }
        Command::Check { mailbox: named, .. } => check(global, &project, &mailbox(&project, named.agent.as_deref())?)?,
        Command::Wait { mailbox: named, patience } => {
            let mailbox = mailbox(&project, named.agent.as_deref())?;
            return wait(global, project, &mailbox, patience.timeout);
        }
        Command::List(args) => list::run(global, &project, args)?,
        Command::Read { id, mailbox: named } => {
            let (message, reader) = (project.store.message(id)?, mailbox(&project, named.agent.as_deref())?);
            global.print(&message, |page| describe(page, &message))?;
            // A person who looks at an agent's mail must not keep it from that agent.
            if message.to == reader || (reader.is_human() && project.store.agent_named(&message.to)?.is_none()) {
                project.store.write(|tx| tx.mark_read(id, true))?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn nudge(global: &Global, args: Nudge) -> Result<()> {
    let mut project = global.project()?;
    let text = args
        .text
        .map(input::text)
        .transpose()?
        .unwrap_or_else(|| "Go on with your task, or say what is in the way.".to_owned());
    let letter =
        Letter { priority: Priority::High, ..Letter::new(caller::name()?, MessageType::Status, "Nudge", text) };
    let sent = send::send(&mut project, &args.agent, &letter)?;
    report(global, &project, &sent)
}

pub fn wake_recipients(project: &Project, sent: &Sent) -> Result<()> {
    mail::wake_recipients(project, sent)?.into_iter().for_each(output::note);
    Ok(())
}

fn report(global: &Global, project: &Project, sent: &Sent) -> Result<()> {
    wake_recipients(project, sent)?;
    global.print(&json!({ "id": sent.messages[0].id, "messages": sent.messages }), |page| {
        sent.messages
            .iter()
            .for_each(|receipt| _ = page.line(format!("Sent message {} to {}", receipt.id, receipt.to)));
    })
}

pub fn describe(page: &mut Page, message: &Message) {
    let letter = &message.letter;
    page.heading(&format!(
        "Message {} from {} to {} ({}): {}",
        message.id,
        letter.from,
        message.to,
        letter.kind,
        one_line(&letter.subject, 200)
    ));
    page.indented(&letter.body);
    if let Some(payload) = &letter.payload {
        page.indented(&format!("Payload: {payload}"));
    }
}

pub fn print_messages(global: &Global, messages: &[Message]) -> Result<()> {
    global.print(&json!({ "messages": messages }), |page| {
        messages.iter().for_each(|message| describe(page, message));
        if messages.is_empty() {
            page.line("No new mail.");
        }
    })
}

fn check(global: &Global, project: &Project, mailbox: &AgentName) -> Result<()> {
    deliver::check(project, mailbox, CHECK_LIMIT, |messages| print_messages(global, messages))
}

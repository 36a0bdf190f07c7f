//! `sw mail wait` and `sw mail ask`, which block until mail comes.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{CHECK_LIMIT, Content, print_messages, wake_recipients};
use crate::cli::{Global, input, output};
use crate::mail::{self, deliver, send};
use crate::model::failure::failure;
use crate::model::ids::AgentName;
use crate::model::message::MessageType;
use crate::project::{Project, caller};
use crate::store::Bell;
use crate::team::claim;
use crate::team::wait::Verdict;

#[derive(Args)]
pub struct Patience {
    /// Give up after this many seconds, with exit status 124
    #[arg(long, value_name = "SECONDS", value_parser = input::timeout)]
    pub timeout: Option<Duration>,
}

pub fn wait(global: &Global, mut project: Project, mailbox: &AgentName, limit: Option<Duration>) -> Result<ExitCode> {
    if caller::is_headless() && !project.store.has_unread(mailbox)? {
        claim::expect_mail(&project)?;
        global.say(
            &json!({ "messages": [], "end_turn": true }),
            "No mail yet. End your turn now; mail will start your next one.",
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    project.create()?;
    // Another reader may take the mail first, and the wait then goes on.
    let take = || {
        deliver::check(&project, mailbox, CHECK_LIMIT, |messages| {
            (!messages.is_empty()).then(|| print_messages(global, messages)).transpose()
        })
    };
    let found = project.store.listen(Bell::Any)?.until(limit, take)?;
    Ok(exit_code(found))
}

pub fn exit_code(found: Option<()>) -> ExitCode {
    if found.is_none() {
        output::note("the time ran out with no answer");
    }
    found.map_or(Verdict::TimedOut, |()| Verdict::Succeeded).exit_code().into()
}

pub fn ask(
    global: &Global,
    mut project: Project,
    to: Option<String>,
    content: Content,
    limit: Option<Duration>,
) -> Result<ExitCode> {
    let letter = content.into_letter(MessageType::Question)?;
    if to.is_none() && letter.from.is_human() {
        return Err(failure("there is nobody to ask", "name an agent with --to, or use `sw coordinator ask`"));
    }
    let to = to.map_or_else(|| mail::superior_of(&project.store, &letter.from).map(|name| name.to_string()), Ok)?;
    let sent = send::send(&mut project, &to, &letter)?;
    let id = sent.messages[0].id;
    wake_recipients(&project, &sent)?;
    if caller::is_headless() {
        let advice = format!("Asked {to} (message {id}). End your turn now; the answer will start your next one.");
        return global.say(&json!({ "id": id, "end_turn": true }), advice).map(crate::cli::success);
    }
    let take = || {
        // Read first: an agent may answer and end between the two looks.
        let ended = project.store.agent_named(&sent.messages[0].to)?.filter(|asked| !asked.state.is_open());
        match (
            deliver::take_answer(&project, id, |answer| print_messages(global, std::slice::from_ref(answer)))?,
            ended,
        ) {
            (None, Some(asked)) => Err(failure(
                format!("{} has ended ({}) without answering", asked.name, asked.state),
                format!("`sw task show {}` has its last words", asked.task),
            )),
            (printed, _) => Ok(printed),
        }
    };
    Ok(exit_code(project.store.listen(Bell::Any)?.until(limit, take)?))
}

//! `sw mail list`.

use anyhow::Result;
use clap::Args;

use crate::cli::{Global, input};
use crate::model::ids::{AgentName, MessageId};
use crate::model::message::{Message, MessageType, Priority};
use crate::model::text::one_line;
use crate::project::Project;
use crate::store::MailFilter;

const SHOWN: u32 = 100;

#[derive(Args)]
pub struct List {
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    #[arg(long, visible_alias = "agent", value_name = "NAME")]
    to: Option<String>,
    #[arg(long = "type", value_name = "TYPE", value_parser = input::one_of::<MessageType>())]
    kind: Option<MessageType>,
    #[arg(long, value_parser = input::one_of::<Priority>())]
    priority: Option<Priority>,
    /// Only the thread that this message is in
    #[arg(long, value_name = "ID")]
    thread: Option<MessageId>,
    #[arg(long)]
    unread: bool,
    /// Only this many of the newest; the default is 100, or all with --json
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
}

pub fn run(global: &Global, project: &Project, args: List) -> Result<()> {
    let store = &project.store;
    let name = |given: String| store.find_agent(&given).map_or_else(|_| AgentName::new(given), |agent| agent.name);
    let thread = args.thread.map(|id| store.message(id)).transpose()?.map(|message| message.root());
    let List { kind, priority, unread: unread_only, limit, .. } = args;
    let last = limit.or((!global.json).then_some(SHOWN));
    let filter = MailFilter {
        from: args.from.map(name),
        to: args.to.map(name),
        kind,
        priority,
        thread,
        unread_only,
        last,
        after: None,
    };
    #[derive(serde::Serialize)]
    struct Listing {
        messages: Vec<Message>,
    }
    let listing = Listing { messages: store.messages(&filter)? };
    global.print(&listing, |page| {
        let rows = listing.messages.iter().map(|Message { id, to, letter, read, created_at, .. }| {
            let (route, mark) = (format!("{} → {to}", letter.from), if *read { "" } else { "unread" });
            vec![
                id.into(),
                created_at.into(),
                route.into(),
                letter.kind.into(),
                mark.into(),
                one_line(&letter.subject, 80).into(),
            ]
        });
        if limit.is_none() && listing.messages.len() == SHOWN as usize {
            page.line(format!("These are the newest {SHOWN}; -n shows more."));
        }
        page.table("", rows);
    })
}

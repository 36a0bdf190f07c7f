//! `sw approve`, `sw reject` and `sw rewind`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{Global, input};
use crate::merge::submit;
use crate::model::landing::LandingState;
use crate::model::text::list;
use crate::team::approval;

#[derive(Args)]
pub struct Verdict {
    /// A task's id, RUN:ID, or a node's id that only one unfinished run has
    node: String,
    /// A word for whoever works on it next; - reads stdin
    #[arg(long, allow_hyphen_values = true)]
    note: Option<String>,
}

impl Verdict {
    fn note(&self) -> Result<Option<String>> {
        self.note.clone().map(input::text).transpose()
    }
}

/// Like `sw merge`, it waits for a landing, and fails unless that goes through.
pub fn approve(global: &Global, args: &Verdict) -> Result<ExitCode> {
    let project = global.project()?;
    let decided = approval::approve(&project, &args.node, args.note()?.as_deref())?;
    let Some(landing) = submit::follow(&project, decided.landing.as_slice(), |_| {})?.pop() else {
        return global.say(&decided, &decided.message).map(|()| ExitCode::SUCCESS);
    };
    let has_landed = landing.state == LandingState::Landed;
    let message = if has_landed {
        format!("{} has landed on {}.", decided.task, landing.target)
    } else {
        format!("{} has not landed: {}", decided.task, landing.reason.as_deref().unwrap_or_default())
    };
    global.say(&json!({ "task": decided.task, "message": message, "landing": landing }), &message)?;
    Ok(u8::from(!has_landed).into())
}

pub fn reject(global: &Global, args: &Verdict) -> Result<()> {
    let decided = approval::reject(&global.project()?, &args.node, args.note()?.as_deref())?;
    global.say(&decided, &decided.message)
}

pub fn rewind(global: &Global, args: &Verdict) -> Result<()> {
    let rewound = approval::rewind(&global.project()?, &args.node, args.note()?.as_deref())?;
    global.say(&json!({ "rewound": rewound }), format!("Started {} again, with what follows.", list(&rewound)))
}

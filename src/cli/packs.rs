//! `sw packs`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Global;
use super::follow::{Progress, conclude, follow};
use super::input::{self, Engine};
use super::run::begin_named;
use crate::model::failure::failure;
use crate::model::note::NoteId;
use crate::panel::{pack, reply_of};
use crate::run::start::Options;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the packs and the drafts
    List,
    /// Print a pack
    Show { name: String },
    /// Have an agent draft a pack for a new domain
    Draft {
        name: String,
        /// What the domain is; - reads stdin
        description: String,
        #[command(flatten)]
        engine: Engine,
    },
    /// Show the domain's notes that the pack lacks, or add those that you approve
    Feedback {
        name: String,
        /// The notes to add
        #[arg(long, value_name = "NOTES", value_delimiter = ',')]
        accept: Vec<NoteId>,
    },
    /// Make a draft whose criteria you have confirmed a standard for reviews
    Promote { name: String },
}

pub fn run(global: &Global, command: Command) -> Result<ExitCode> {
    let mut project = global.project()?;
    let checkout = &project.checkout()?;
    let wrote = |path: &Path, what: &str| global.say(&json!({ "path": path }), format!("{} {what}", path.display()));
    match command {
        Command::List => {
            let packs = Vec::from_iter(pack::all(checkout)?.into_values());
            let rows = packs.iter().map(|pack| {
                let place = pack.path.as_ref().map_or("built in".into(), |path| path.to_string_lossy());
                vec![(&pack.name).into(), if pack.is_draft { "draft" } else { "established" }.into(), place.into()]
            });
            global.print(&json!({ "packs": packs }), |page| _ = page.table("", rows))?;
        }
        Command::Show { name } => {
            let pack = pack::find(checkout, &name)?;
            global.print(&pack, |page| _ = page.line(pack.text.trim_end()))?;
        }
        Command::Draft { name, description, engine } => {
            pack::require_free_name(checkout, &name)?;
            let description = input::text(description)?;
            if description.trim().is_empty() {
                return Err(failure("the description is empty", "say what work the domain covers"));
            }
            let inputs = [("task".to_owned(), description.clone())].into();
            let options = Options { inputs, route: engine.route(), ..Options::default() };
            let id = begin_named(&mut project, "pack-draft", options)?.run;
            let (ending, store) = (follow(&project, id, None, Progress::OnStderr)?, &project.store);
            let Some(Ok(reply)) = store.nodes(id)?.last().map(|node| reply_of(store, node)).transpose()? else {
                return conclude(global, &project, id, ending);
            };
            let path = pack::save_draft(checkout, &name, &description, &reply)?;
            wrote(&path, &format!("is the draft. Confirm its criteria there, and then `sw packs promote {name}`."))?;
        }
        Command::Feedback { name, accept } if accept.is_empty() => {
            let proposals = pack::proposals(&project, &pack::find(checkout, &name)?)?;
            let rows = proposals.iter().map(|it| vec![it.note.into(), it.lens.into(), format!("+ {}", it.text).into()]);
            let next =
                if proposals.is_empty() { "The pack lacks no note of its domain." } else { "Add any with --accept." };
            global.print(&json!({ "proposals": proposals }), |page| _ = page.table("", rows).line(next))?;
        }
        Command::Feedback { name, accept } => {
            wrote(&pack::accept(&project, checkout, pack::find(checkout, &name)?, &accept)?, "has them now.")?;
        }
        Command::Promote { name } => wrote(&pack::promote(checkout, &name)?, "can now be a review's standard.")?,
    }
    Ok(ExitCode::SUCCESS)
}

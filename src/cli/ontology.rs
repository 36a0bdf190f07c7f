//! The commands that the nodes of the ontology graph run.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::{Global, input, output};
use crate::model::text::count;
use crate::ontology::{Ontology, Stage, formats};
use crate::panel::NodeCall;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Step {
    /// Print what the explorer is told in a new round
    Brief { stage: Stage },
    /// Check the explorer's summary, or a reply that it has yet to give
    Check {
        stage: Stage,
        /// - reads stdin
        reply: Option<String>,
    },
    /// Print the ontology so far
    Draft,
    /// Fail if the stage needs another round
    Settle { stage: Stage },
    /// Write the ontology in every format
    Write { folder: PathBuf },
}

pub fn step(global: &Global, step: Step) -> Result<()> {
    let project = global.project()?;
    let call = NodeCall::of_caller(&project)?;
    let ontology = Ontology::so_far(&call)?;
    match step {
        Step::Brief { stage } => output::say(ontology.brief(&call, stage)?),
        Step::Check { stage, reply } => {
            ontology.check(&call, stage, reply.map(input::text).transpose()?.as_deref().unwrap_or(call.summary()))
        }
        Step::Draft => output::say(formats::yaml(&ontology)?),
        Step::Settle { stage } => ontology.settle(stage),
        Step::Write { folder } => {
            ontology.write(&folder)?;
            output::say(format!("Wrote {} to {}", count(ontology.facts.len(), "fact"), folder.display()))
        }
    }
}

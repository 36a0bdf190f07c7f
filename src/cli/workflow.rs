//! `sw sling` with a workflow.

use std::path::Path;

use anyhow::Result;

use super::{output, run};
use crate::model::task::NewTask;
use crate::project::Project;
use crate::run::start::Started;
use crate::run::workflow::{self, Choice};
use crate::sling::{Subject, Wishes};
use crate::tracker::take::Offer;

pub fn choose(
    project: &Project,
    asked: Option<String>,
    subjects: &[Subject],
    wishes: &Wishes,
    offer: Option<&Offer>,
) -> Result<Option<String>> {
    let is_blocked = offer.is_some_and(|offer| !offer.after.is_empty());
    Ok(match workflow::choose(project, asked, subjects, wishes, is_blocked)? {
        Choice::Workflow(name) => Some(name),
        Choice::SingleTask => None,
        Choice::SetAside { name, obstacle } => {
            output::note(&format!("the workflow `{name}` is not used with {obstacle}"));
            None
        }
    })
}

pub fn begin(
    project: &mut Project,
    name: &str,
    task: &NewTask,
    wishes: &Wishes,
    offer: Option<&Offer>,
) -> Result<Started> {
    let options = workflow::options(task, wishes, offer.map(|offer| offer.id.clone()));
    let begin = |project: &mut Project| run::begin(project, Path::new(name), options);
    if let Some(offer) = offer { offer.claim_for(project, begin) } else { begin(project) }
}

//! `sw sling` with a workflow: each task becomes a run of a graph, whose input `task` is its text.

use std::path::Path;

use anyhow::Result;

use super::{output, run};
use crate::model::failure::failure;
use crate::model::task::NewTask;
use crate::model::text::titled;
use crate::project::{Project, caller, config};
use crate::run::start::{Options, Started};
use crate::sling::{Subject, Wishes};
use crate::tracker::take::Offer;

/// The name that turns the configured workflow off.
const NONE: &str = "none";

/// The workflow that was asked for, or else the configured one if the sling is a person's and one that it can take.
pub fn choose(
    project: &Project,
    asked: Option<String>,
    subjects: &[Subject],
    wishes: &Wishes,
    offer: Option<&Offer>,
) -> Result<Option<String>> {
    let obstacles = [
        (subjects.iter().any(|subject| matches!(subject, Subject::Existing(..))), "a task that exists"),
        (offer.is_some_and(|offer| !offer.after.is_empty()), "an issue that is blocked"),
        (wishes.capability.is_some(), "--capability"),
        (wishes.name.is_some(), "--name"),
        (wishes.complexity.is_some(), "--complexity"),
        (!wishes.files.patterns().is_empty(), "--files"),
        (!wishes.after.is_empty() || !wishes.awaits.is_empty(), "--after"),
        (wishes.parent.is_some(), "--parent"),
        (wishes.tmux, "--tmux"),
    ];
    let obstacle = obstacles.into_iter().find_map(|(applies, what)| applies.then_some(what));
    let name = match &asked {
        None if caller::name()?.is_human() => config::load(&project.checkout()?)?.workflow,
        asked => asked.clone(),
    };
    match (name.filter(|name| name != NONE), obstacle) {
        (Some(_), Some(what)) if asked.is_some() => {
            Err(failure(format!("a workflow cannot take {what}"), "leave out one of the two"))
        }
        (Some(name), Some(what)) => {
            output::note(&format!("the workflow `{name}` is not used with {what}"));
            Ok(None)
        }
        (name, _) => Ok(name),
    }
}

pub fn begin(
    project: &mut Project,
    name: &str,
    task: &NewTask,
    wishes: &Wishes,
    offer: Option<&Offer>,
) -> Result<Started> {
    let text = titled(&task.title, "\n\n", &task.body);
    let options = Options {
        inputs: [("task".to_owned(), text.trim_end().to_owned())].into(),
        route: wishes.route.clone(),
        into: wishes.into.clone(),
        lands_unasked: wishes.land,
        via: wishes.via,
        budget_usd: wishes.budget_usd,
        issue: offer.map(|offer| offer.id.clone()),
        ..Options::default()
    };
    let begin = |project: &mut Project| run::begin(project, Path::new(name), options);
    if let Some(offer) = offer { offer.claim_for(project, begin) } else { begin(project) }
}

//! A sling with a workflow: each task becomes a run of a graph, whose input `task` is its text.

use anyhow::Result;

use super::start::Options;
use crate::model::failure::failure;
use crate::model::task::NewTask;
use crate::model::text::titled;
use crate::model::ticket::IssueId;
use crate::project::{Project, caller, config};
use crate::sling::{Subject, Wishes};

/// The name that turns the configured workflow off.
const NONE: &str = "none";

pub enum Choice {
    SingleTask,
    Workflow(String),
    /// The configured workflow cannot take this sling, so it is a single task.
    SetAside {
        name: String,
        obstacle: &'static str,
    },
}

/// The workflow that was asked for, or else the configured one if the sling is a person's.
pub fn choose(
    project: &Project,
    asked: Option<String>,
    subjects: &[Subject],
    wishes: &Wishes,
    is_blocked_issue: bool,
) -> Result<Choice> {
    let obstacles = [
        (subjects.iter().any(|subject| matches!(subject, Subject::Existing(..))), "a task that exists"),
        (is_blocked_issue, "an issue that is blocked"),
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
        (None, _) => Ok(Choice::SingleTask),
        (Some(name), None) => Ok(Choice::Workflow(name)),
        (Some(name), Some(obstacle)) if asked.is_none() => Ok(Choice::SetAside { name, obstacle }),
        (Some(_), Some(obstacle)) => {
            Err(failure(format!("a workflow cannot take {obstacle}"), "leave out one of the two"))
        }
    }
}

/// What the wishes mean for the run that takes the task.
pub fn options(task: &NewTask, wishes: &Wishes, issue: Option<IssueId>) -> Options {
    let text = titled(&task.title, "\n\n", &task.body);
    Options {
        inputs: [("task".to_owned(), text.trim_end().to_owned())].into(),
        route: wishes.route.clone(),
        into: wishes.into.clone(),
        lands_unasked: wishes.land,
        via: wishes.via,
        budget_usd: wishes.budget_usd,
        issue,
        ..Options::default()
    }
}

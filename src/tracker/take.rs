//! Slings one issue.

use std::rc::Rc;

use anyhow::Result;

use super::{Issue, Status, Tracker};
use crate::github::remote::Address;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::task::NewTask;
use crate::model::ticket::{IssueId, TrackerKind};
use crate::project::{Project, caller, config};
use crate::sling::{self, Slung, Subject, Wishes, task};
use crate::store::Store;

/// The issue that one word names, unless it names a task or is no issue's name.
pub fn issue_named(project: &Project, word: &str) -> Result<Option<IssueId>> {
    let word = word.trim();
    if word.is_empty() || word.contains(char::is_whitespace) || project.store.find_task(word).is_ok() {
        return Ok(None);
    }
    let id = |tracker, key: &str| Some(IssueId { tracker, key: key.to_owned() });
    let prefixes = TrackerKind::ALL.map(|tracker| (tracker.prefix(), tracker));
    let mut prefixes = prefixes.into_iter().chain([("gh:", TrackerKind::Github)]);
    if let Some(named) = prefixes.find_map(|(prefix, tracker)| id(tracker, word.strip_prefix(prefix)?)) {
        return Ok(Some(named));
    }
    let checkout = project.checkout()?;
    let config = config::load(&checkout)?;
    let Some((repository, number)) = word.split_once("/issues/") else {
        let folders = [(".beads", TrackerKind::Beads), (".seeds", TrackerKind::Sd)];
        let in_use = folders.into_iter().find(|(folder, _)| word.contains('-') && checkout.path.join(folder).is_dir());
        let tracker = config.tracker.kind.or(in_use.map(|(_, tracker)| tracker));
        return Ok(tracker.filter(|_| word.parse::<TaskId>().is_err()).and_then(|tracker| id(tracker, word)));
    };
    let own = Address::find(&project.git(), &config.pr)?;
    if Address::parse(repository).is_none_or(|named| !named.to_string().eq_ignore_ascii_case(&own.to_string())) {
        return Err(failure(format!("{word} is not an issue of {own}"), "sling it in its own repository"));
    }
    Ok(id(TrackerKind::Github, number.split(['#', '?', '/']).next().unwrap_or_default()))
}

pub(super) fn require_free_hand(wishes: &Wishes) -> Result<()> {
    caller::require_person("sling ISSUE")?;
    // A child lands on its lead's branch, which is not yet the target.
    if wishes.parent.is_some() {
        return Err(failure("an issue cannot be slung under a parent", "leave out --parent"));
    }
    Ok(())
}

/// An issue that is free to be taken.
pub struct Offer {
    tracker: Rc<dyn Tracker>,
    pub id: IssueId,
    pub task: NewTask,
    /// The tasks of its blockers.
    pub after: Vec<TaskId>,
}

impl Offer {
    pub fn find(project: &Project, id: IssueId, spec: Option<&str>, wishes: &Wishes) -> Result<Self> {
        require_free_hand(wishes)?;
        let tracker = super::open(project, &project.checkout()?, id.tracker, None)?;
        let mut issue = tracker.show(&id.key)?;
        // `bd` takes any part of an id, and so would find an issue for a mistyped name.
        if issue.key != id.key {
            let found = IssueId { key: issue.key, ..id.clone() };
            return Err(failure(format!("there is no issue {id}"), format!("did you mean `{found}`?")));
        }
        project.store.require_unslung(&id)?;
        match issue.status {
            Status::Free => {}
            Status::Taken => {
                return Err(failure(format!("{id} is claimed or put aside"), "set it free in the tracker first"));
            }
            Status::Closed => return Err(failure(format!("{id} is closed"), "reopen it in the tracker first")),
        }
        let after = tasks_before(&project.store, id.tracker, &issue)?.map_err(|blocker| {
            let hint = format!("close {blocker}, or sling it first as a single task, which this one then comes after");
            failure(format!("{id} is blocked by {blocker}"), hint)
        })?;
        issue.body.extend(spec.into_iter().flat_map(|spec| ["\n\n", spec]));
        Self::new(tracker, id, &issue, after)
    }

    pub(super) fn new(tracker: Rc<dyn Tracker>, id: IssueId, issue: &Issue, after: Vec<TaskId>) -> Result<Self> {
        let body = issue.body.trim();
        let body = format!("{body}\n\nThis is the issue {id}. Leave it open: sw closes it when the work has landed.");
        Ok(Self { tracker, id, task: task::from_text(&issue.title, Some(body.trim_start()))?, after })
    }

    pub fn sling(&self, project: &mut Project, wishes: &Wishes) -> Result<Slung> {
        wishes.name.iter().try_for_each(|name| sling::require_free_name(project, name))?;
        let after = [&self.after[..], &wishes.after].concat();
        let prepared = sling::prepare(project, Wishes { after, ..wishes.clone() })?;
        project.create()?;
        self.claim_for(project, |project| {
            project.store.write(|tx| {
                let slung = prepared.commit(project, tx, &Subject::New(self.task.clone()))?;
                tx.add_ticket(slung.task, &self.id).map(|()| slung)
            })
        })
    }

    /// `start` stores the work with its ticket. The claim comes first, so that no agent has an issue that looks free.
    pub fn claim_for<T>(&self, project: &mut Project, start: impl FnOnce(&mut Project) -> Result<T>) -> Result<T> {
        self.tracker.claim(&self.id.key)?;
        let started = start(project);
        if started.is_err() && project.store.task_for(&self.id)?.is_none() {
            self.tracker.release(&self.id.key)?;
        }
        started
    }
}

/// The tasks of the issue's blockers, or else a blocker that has none. A workflow has no one task to build on.
pub(super) fn tasks_before(store: &Store, tracker: TrackerKind, issue: &Issue) -> Result<Result<Vec<TaskId>, IssueId>> {
    let mut tasks = Vec::new();
    for id in issue.blockers.iter().map(|key| IssueId { tracker, key: key.clone() }) {
        match store.task_for(&id)? {
            Some(task) if store.run_of(task)?.is_none() => tasks.push(task),
            _ => return Ok(Err(id)),
        }
    }
    Ok(Ok(tasks))
}

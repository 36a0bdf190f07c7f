//! Issue trackers: an issue is claimed when it is slung, and closed when its work has landed.

mod beads;
mod github;
mod program;
mod sd;
pub mod take;

use std::rc::Rc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::config::Checkout;
use crate::model::event::EventKind;
use crate::model::failure::describe;
use crate::model::task::TaskState;
use crate::model::text::list;
use crate::model::ticket::{Ticket, TrackerKind};
use crate::project::{Project, config};
use crate::sys::latch::Latch;

const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Free,
    /// Somebody is working on it, or it has been put aside.
    Taken,
    Closed,
}

impl Status {
    /// As `bd` and `sd` write it.
    fn named(status: &str) -> Self {
        match status {
            "open" => Self::Free,
            "closed" => Self::Closed,
            _ => Self::Taken,
        }
    }
}

#[derive(Clone, Debug)]
struct Issue {
    key: String,
    title: String,
    body: String,
    status: Status,
    /// The keys of the issues that must be finished first, and that are not closed.
    blockers: Vec<String>,
}

trait Tracker {
    fn show(&self, key: &str) -> Result<Issue>;
    /// The free issues that are meant for agents, blocked or not.
    fn offered(&self) -> Result<Vec<Issue>>;
    fn claim(&self, key: &str) -> Result<()>;
    fn release(&self, key: &str) -> Result<()>;
    /// Harmless for an issue that is closed already.
    fn close(&self, key: &str, why: &str) -> Result<()>;
}

fn open(project: &Project, checkout: &Checkout, kind: TrackerKind, latch: Option<&Latch>) -> Result<Rc<dyn Tracker>> {
    Ok(match kind {
        TrackerKind::Github => Rc::new(github::Issues::new(project, &config::load(checkout)?, latch)?),
        TrackerKind::Beads => Rc::new(beads::Beads::new(&checkout.path, latch)?),
        TrackerKind::Sd => Rc::new(sd::Sd::new(&checkout.path, latch)?),
    })
}

/// Closes the issues of landed tasks and gives back those of dropped ones, until `calls` is closed.
pub fn serve(project: &Project, latch: &Latch, calls: &Receiver<()>) -> Result<()> {
    let mut retry_at = Instant::now();
    loop {
        let may_retry = retry_at <= Instant::now();
        for ticket in project.store.due_tickets()?.into_iter().filter(|ticket| may_retry || !ticket.has_failed) {
            conclude(project, latch, ticket)?;
        }
        if may_retry {
            retry_at = Instant::now() + RETRY_AFTER;
        }
        let called = if project.store.due_tickets()?.is_empty() {
            calls.recv().map_err(RecvTimeoutError::from)
        } else {
            calls.recv_timeout(retry_at.saturating_duration_since(Instant::now()))
        };
        if called == Err(RecvTimeoutError::Disconnected) {
            return Ok(());
        }
    }
}

fn conclude(project: &Project, latch: &Latch, ticket: Ticket) -> Result<()> {
    let (store, Ticket { task, issue, .. }) = (&project.store, &ticket);
    let agent = store.agent(*task)?;
    let workers = store.ticket_workers(*task)?;
    let has_landed = workers.iter().all(|worker| worker.state != TaskState::Dropped);
    let mut commits = Vec::new();
    for worker in &workers {
        commits.extend(store.last_landed_of(worker.task)?.and_then(|landing| landing.commit));
    }
    let as_commits = if commits.is_empty() { String::new() } else { format!(" as {}", list(&commits)) };
    let why = format!("Landed on {}{as_commits}.", agent.orders.target);
    let outcome = open(project, &agent.orders.checkout, issue.tracker, Some(latch))
        .and_then(|tracker| if has_landed { tracker.close(&issue.key, &why) } else { tracker.release(&issue.key) });
    let deed = if has_landed { "closed" } else { "given back" };
    store.write(|tx| match outcome {
        Ok(()) => {
            tx.forget_ticket(*task)?;
            tx.log(Some(*task), EventKind::Merge, &format!("the issue {issue} is {deed}"))
        }
        Err(_) if latch.is_set() || ticket.has_failed => Ok(()),
        Err(error) => {
            tx.save_ticket(&Ticket { has_failed: true, ..ticket.clone() })?;
            let text = format!("the issue {issue} could not be {deed}, and sw keeps trying: {}", describe(&error));
            tx.log(Some(*task), EventKind::Warning, &text)
        }
    })
}

//! Issue trackers: an issue is claimed when it is slung, and closed when its work has landed.

mod beads;
mod github;
mod program;
pub mod ready;
mod sd;
pub mod take;

use std::rc::Rc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::model::agent::Agent;
use crate::model::config::Checkout;
use crate::model::event::EventKind;
use crate::model::failure::describe;
use crate::model::text::list;
use crate::model::ticket::{Deed, Ticket, TrackerKind};
use crate::project::{Project, config};
use crate::store::Store;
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

/// Keeps the issues in step with their tasks, until `calls` is closed.
pub fn serve(project: &Project, latch: &Latch, calls: &Receiver<()>) -> Result<()> {
    let mut retry_at = Instant::now();
    loop {
        let may_retry = retry_at <= Instant::now();
        for ticket in project.store.due_tickets()?.into_iter().filter(|ticket| may_retry || !ticket.has_failed) {
            carry_out(project, latch, &ticket)?;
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

fn carry_out(project: &Project, latch: &Latch, ticket: &Ticket) -> Result<()> {
    let (store, Ticket { task, issue, due, has_failed }) = (&project.store, ticket);
    let agent = store.agent(*task)?;
    let outcome = open(project, &agent.orders.checkout, issue.tracker, Some(latch)).and_then(|tracker| match due {
        Deed::Close => tracker.close(&issue.key, &how_it_landed(store, &agent)?),
        Deed::GiveBack => tracker.release(&issue.key),
        Deed::ClaimAgain => {
            ensure!(tracker.show(&issue.key)?.status == Status::Free, "it is no longer free");
            tracker.claim(&issue.key)
        }
    });
    store.write(|tx| match outcome {
        Ok(()) => {
            tx.mark_ticket_done(ticket)?;
            tx.log(Some(*task), EventKind::Merge, &format!("the issue {issue} is {due}"))
        }
        Err(_) if latch.is_set() || *has_failed => Ok(()),
        Err(error) => {
            tx.mark_ticket_failed(ticket)?;
            let text = format!("the issue {issue} could not be {due}, and sw keeps trying: {}", describe(&error));
            tx.log(Some(*task), EventKind::Warning, &text)
        }
    })
}

fn how_it_landed(store: &Store, agent: &Agent) -> Result<String> {
    let mut commits = Vec::new();
    for worker in store.ticket_workers(agent.task)? {
        commits.extend(store.last_landed_of(worker.task)?.and_then(|landing| landing.commit));
    }
    let as_commits = if commits.is_empty() { String::new() } else { format!(" as {}", list(&commits)) };
    Ok(format!("Landed on {}{as_commits}.", agent.orders.target))
}

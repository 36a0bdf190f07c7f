//! The issues that have been slung, until they are closed.

use anyhow::Result;
use rusqlite::params;

use super::nodes::IS_UNFINISHED;
use super::{Store, Tx};
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::ticket::{Deed, IssueId, Ticket};

/// The tickets, each with whether its work `is_over`, and whether any of that `is_dropped`.
fn with_progress() -> String {
    let in_its_run = "SELECT 1 FROM nodes AS other CROSS JOIN tasks ON id = other.task
                      WHERE other.run = nodes.run AND other.name IS NOT NULL";
    let has_ended = "state IN ('landed', 'dropped')";
    format!(
        "(SELECT task, issue, claimed, failed,
             iif(run IS NULL, {has_ended},
                 NOT EXISTS ({in_its_run} AND {IS_UNFINISHED}) AND EXISTS ({in_its_run} AND {has_ended})) AS is_over,
             iif(run IS NULL, state = 'dropped', EXISTS ({in_its_run} AND state = 'dropped')) AS is_dropped
          FROM tickets CROSS JOIN tasks ON id = tickets.task LEFT JOIN nodes USING (task))"
    )
}

impl Store {
    pub fn task_for(&self, issue: &IssueId) -> Result<Option<TaskId>> {
        let sql = format!("SELECT task FROM {} WHERE issue = ? AND (claimed OR NOT is_dropped)", with_progress());
        self.row(&sql, [issue], |row| row.get(0))
    }

    pub fn require_unslung(&self, issue: &IssueId) -> Result<()> {
        self.task_for(issue)?.map_or(Ok(()), |task| {
            let hint = format!("`sw task show {task}` says how it stands");
            Err(failure(format!("{issue} has been slung already, as {task}"), hint))
        })
    }

    /// The ticket's task, or all the nodes of its run.
    pub fn ticket_workers(&self, task: TaskId) -> Result<Vec<Agent>> {
        self.run_of(task)?.map_or_else(|| Ok(vec![self.agent(task)?]), |run| self.nodes(run))
    }

    /// A blocker comes before what it blocks.
    pub fn due_tickets(&self) -> Result<Vec<Ticket>> {
        let sql = format!(
            "SELECT task, issue, due, failed IS due FROM (
                 SELECT *, CASE WHEN is_dropped THEN iif(is_over AND claimed, ?1, NULL)
                                WHEN is_over THEN ?2 WHEN NOT claimed THEN ?3 END AS due FROM {})
             WHERE due IS NOT NULL ORDER BY task",
            with_progress()
        );
        self.rows(&sql, [Deed::GiveBack, Deed::Close, Deed::ClaimAgain], |row| {
            Ok(Ticket { task: row.get(0)?, issue: row.get(1)?, due: row.get(2)?, has_failed: row.get(3)? })
        })
    }

    /// The tasks whose issues are about to be changed in their tracker.
    pub fn moving_tickets(&self) -> Result<Vec<TaskId>> {
        Ok(self.due_tickets()?.into_iter().filter(|ticket| !ticket.has_failed).map(|ticket| ticket.task).collect())
    }
}

impl Tx<'_> {
    /// A task that has given the issue back loses it.
    pub fn add_ticket(&self, task: TaskId, issue: &IssueId) -> Result<()> {
        self.require_unslung(issue)?;
        self.execute("DELETE FROM tickets WHERE issue = ?", [issue])?;
        self.execute("INSERT INTO tickets (task, issue) VALUES (?, ?)", params![task, issue]).map(drop)
    }

    pub fn mark_ticket_done(&self, Ticket { task, due, .. }: &Ticket) -> Result<()> {
        if *due == Deed::Close {
            return self.execute("DELETE FROM tickets WHERE task = ?", [task]).map(drop);
        }
        let is_claimed = *due == Deed::ClaimAgain;
        self.execute("UPDATE tickets SET claimed = ?, failed = NULL WHERE task = ?", params![is_claimed, task])
            .map(drop)
    }

    pub fn mark_ticket_failed(&self, Ticket { task, due, .. }: &Ticket) -> Result<()> {
        self.execute("UPDATE tickets SET failed = ? WHERE task = ?", params![due, task]).map(drop)
    }
}

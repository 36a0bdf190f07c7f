//! The issues that sw has claimed in a tracker.

use anyhow::Result;
use rusqlite::params;

use super::{Store, Tx};
use crate::model::ids::TaskId;
use crate::model::ticket::{IssueId, Ticket};

impl Store {
    pub fn task_for(&self, issue: &IssueId) -> Result<Option<TaskId>> {
        self.row("SELECT task FROM tickets WHERE issue = ?", [issue], |row| row.get(0))
    }

    /// Those whose tasks have landed or been dropped.
    pub fn due_tickets(&self) -> Result<Vec<Ticket>> {
        let sql = "SELECT task, issue, failed FROM tickets CROSS JOIN tasks ON id = task WHERE state IN ('landed', 'dropped')";
        self.rows(sql, [], |row| Ok(Ticket { task: row.get(0)?, issue: row.get(1)?, has_failed: row.get(2)? }))
    }

    /// The tasks whose issues are about to be closed or given back.
    pub fn closing_tickets(&self) -> Result<Vec<TaskId>> {
        Ok(self.due_tickets()?.into_iter().filter(|ticket| !ticket.has_failed).map(|ticket| ticket.task).collect())
    }
}

impl Tx<'_> {
    pub fn save_ticket(&self, Ticket { task, issue, has_failed }: &Ticket) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO tickets VALUES (?, ?, ?)", params![task, issue, has_failed]).map(drop)
    }

    pub fn forget_ticket(&self, task: TaskId) -> Result<()> {
        self.execute("DELETE FROM tickets WHERE task = ?", [task]).map(drop)
    }
}

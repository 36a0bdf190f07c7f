//! The issues that sw has claimed in a tracker.

use anyhow::Result;
use rusqlite::params;

use super::nodes::IS_UNFINISHED;
use super::{Store, Tx};
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::ticket::{IssueId, Ticket};

impl Store {
    pub fn task_for(&self, issue: &IssueId) -> Result<Option<TaskId>> {
        self.row("SELECT task FROM tickets WHERE issue = ?", [issue], |row| row.get(0))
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

    /// Those whose work has landed or been dropped, with none left to do. A blocker comes before what it blocks.
    pub fn due_tickets(&self) -> Result<Vec<Ticket>> {
        let in_its_run = "SELECT 1 FROM nodes AS other CROSS JOIN tasks ON id = other.task
                          WHERE other.run = nodes.run AND other.name IS NOT NULL";
        let has_ended = "state IN ('landed', 'dropped')";
        let sql = format!(
            "SELECT task, issue, failed FROM tickets LEFT JOIN nodes USING (task)
             WHERE CASE WHEN run IS NULL THEN (SELECT {has_ended} FROM tasks WHERE id = tickets.task)
                 ELSE NOT EXISTS ({in_its_run} AND {IS_UNFINISHED}) AND EXISTS ({in_its_run} AND {has_ended}) END
             ORDER BY task"
        );
        self.rows(&sql, [], |row| Ok(Ticket { task: row.get(0)?, issue: row.get(1)?, has_failed: row.get(2)? }))
    }

    /// The tasks whose issues are about to be closed or given back.
    pub fn closing_tickets(&self) -> Result<Vec<TaskId>> {
        Ok(self.due_tickets()?.into_iter().filter(|ticket| !ticket.has_failed).map(|ticket| ticket.task).collect())
    }
}

impl Tx<'_> {
    pub fn add_ticket(&self, task: TaskId, issue: &IssueId) -> Result<()> {
        self.require_unslung(issue)?;
        self.save_ticket(&Ticket { task, issue: issue.clone(), has_failed: false })
    }

    pub fn save_ticket(&self, Ticket { task, issue, has_failed }: &Ticket) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO tickets VALUES (?, ?, ?)", params![task, issue, has_failed]).map(drop)
    }

    pub fn forget_ticket(&self, task: TaskId) -> Result<()> {
        self.execute("DELETE FROM tickets WHERE task = ?", [task]).map(drop)
    }
}

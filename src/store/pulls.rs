//! The pull requests of tasks that have not landed.

use std::collections::HashSet;

use anyhow::{Context, Result};
use rusqlite::params;

use super::nodes::IS_UNFINISHED;
use super::{Store, Tx};
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::pull::Pull;

/// A dropped task's record is only kept for when the task is taken up again.
const FOLLOWED: &str = "pulls CROSS JOIN tasks ON id = task WHERE NOT (state = 'dropped' AND record ->> 'has_ended')";

impl Store {
    pub fn pull(&self, task: TaskId) -> Result<Option<Pull>> {
        self.row("SELECT record FROM pulls WHERE task = ?", [task], |row| row.get(0))
    }

    pub fn pulls(&self) -> Result<Vec<Pull>> {
        self.values(&format!("SELECT record FROM {FOLLOWED} ORDER BY task"), [])
    }

    pub fn has_pulls(&self) -> Result<bool> {
        self.value(&format!("SELECT EXISTS (SELECT 1 FROM {FOLLOWED})"), [])
    }

    /// A graph's landing has the pull request from the start of its run, before there is a record.
    pub fn require_unfollowed(&self, number: u32) -> Result<()> {
        let sql = format!(
            "SELECT task FROM {FOLLOWED} AND record ->> 'number' = ?1
             UNION SELECT id FROM tasks WHERE {IS_UNFINISHED} AND orders ->> '$.pull.adopt' = ?1"
        );
        self.row(&sql, [number], |row| row.get(0))?.map_or(Ok(()), |task: TaskId| {
            Err(failure(
                format!("#{number} belongs to {task} already"),
                format!("`sw task show {task}` says how it stands"),
            ))
        })
    }

    /// Of the unlanded work before the task, that which none of the rest is built on.
    pub fn open_parents(&self, task: TaskId) -> Result<Vec<Agent>> {
        let (mut earlier, mut beneath) = (self.unlanded_work_before(task)?, HashSet::new());
        for agent in earlier.iter().rev() {
            if !beneath.contains(&agent.task) {
                beneath.extend(self.unlanded_dependencies(agent.task)?);
            }
        }
        earlier.retain(|agent| !beneath.contains(&agent.task));
        Ok(earlier)
    }

    /// The landed tasks that it comes after, directly or through groups and tasks that have no work of their own.
    pub fn landed_parents(&self, task: TaskId) -> Result<Vec<TaskId>> {
        self.values(
            "WITH RECURSIVE earlier (id) AS (
                 VALUES (?1) UNION
                 SELECT edges.after FROM earlier JOIN tasks USING (id) JOIN edges ON edges.task = tasks.id
                 WHERE tasks.id = ?1 OR (state != 'landed' AND progress ->> 'work' IS NULL)
                 UNION
                 SELECT member.id FROM earlier JOIN tasks USING (id) JOIN tasks AS member ON member.parent = tasks.id
                 WHERE tasks.agent IS NULL)
             SELECT id FROM earlier CROSS JOIN tasks USING (id) WHERE id != ?1 AND state = 'landed' ORDER BY id",
            [task],
        )
    }

    /// The finished tasks whose pull requests will get further unaided.
    pub fn moving_pulls(&self) -> Result<Vec<TaskId>> {
        let sql =
            "SELECT task FROM pulls CROSS JOIN tasks ON id = task WHERE moving AND state IN ('done', 'needs_you')";
        self.values(sql, [])
    }
}

impl Tx<'_> {
    pub fn save_pull(&self, pull: &Pull) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO pulls VALUES (?, ?, ?)", params![pull.task, pull.is_moving(), pull])
            .map(drop)
    }

    /// Changes the record as it is now, so that nobody else's change is overwritten.
    pub fn change_pull(&self, task: TaskId, change: impl FnOnce(&mut Pull)) -> Result<()> {
        let mut pull = self.pull(task)?.with_context(|| format!("{task} has no pull request"))?;
        change(&mut pull);
        self.save_pull(&pull)
    }

    /// Asks for a look at all that are open, since one that has changed may have others stacked on it.
    pub fn stir_pulls(&self) -> Result<()> {
        let mut open = self.pulls()?.into_iter().filter(|pull| !pull.has_ended);
        open.try_for_each(|pull| self.save_pull(&Pull { due: pull.due + 1, ..pull }))
    }

    pub fn forget_pull(&self, task: TaskId) -> Result<()> {
        self.execute("DELETE FROM pulls WHERE task = ?", [task]).map(drop)
    }
}

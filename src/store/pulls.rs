//! The pull requests of tasks that have not landed.

use anyhow::{Context, Result};
use rusqlite::params;

use super::{Store, Tx};
use crate::model::ids::TaskId;
use crate::model::pull::Pull;

impl Store {
    pub fn pull(&self, task: TaskId) -> Result<Option<Pull>> {
        self.row("SELECT record FROM pulls WHERE task = ?", [task], |row| row.get(0))
    }

    pub fn pulls(&self) -> Result<Vec<Pull>> {
        self.values("SELECT record FROM pulls ORDER BY task", [])
    }

    pub fn has_pulls(&self) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM pulls)", [])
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

//! The paths that each open task has changed so far, and the collisions that their agents have been told of.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::params;

use super::{Store, Tx};
use crate::model::ids::TaskId;

impl Store {
    /// How many collisions the task's agent has been told of.
    pub fn collisions_of(&self, task: TaskId) -> Result<u32> {
        self.value("SELECT count(*) FROM drafts, json_each(told) WHERE task = ?", [task])
    }

    /// The drafts of the other open tasks that this one is not known to collide with. A task that has been told of
    /// `limit` collisions takes no more part.
    pub fn drafts_unknown_to(&self, task: TaskId, limit: u32) -> Result<Vec<(TaskId, BTreeSet<String>)>> {
        if self.collisions_of(task)? >= limit {
            return Ok(Vec::new());
        }
        let sql = "SELECT task, paths FROM drafts JOIN tasks ON tasks.id = task WHERE live AND task != ?1
                   AND json_array_length(told) < ?2 AND ?1 NOT IN (SELECT value FROM json_each(told))";
        let rows: Vec<(TaskId, String)> = self.rows(sql, params![task, limit], |row| Ok((row.get(0)?, row.get(1)?)))?;
        rows.into_iter().map(|(task, paths)| Ok((task, serde_json::from_str(&paths)?))).collect()
    }
}

impl Tx<'_> {
    pub fn set_draft(&self, task: TaskId, paths: &BTreeSet<String>) -> Result<()> {
        self.execute(
            "DELETE FROM drafts WHERE (SELECT state IN ('landed', 'dropped') FROM tasks WHERE id = task)",
            [],
        )?;
        let sql = "INSERT INTO drafts VALUES (?1, ?2, '[]') ON CONFLICT DO UPDATE SET paths = ?2";
        self.execute(sql, params![task, serde_json::to_string(paths)?]).map(drop)
    }

    /// Says whether this is the first that is heard of it.
    pub fn note_collision(&self, a: TaskId, b: TaskId) -> Result<bool> {
        let sql = "UPDATE drafts SET told = json_insert(told, '$[#]', ?2)
                   WHERE task = ?1 AND ?2 NOT IN (SELECT value FROM json_each(told))";
        Ok(self.execute(sql, [a, b])? + self.execute(sql, [b, a])? > 0)
    }
}

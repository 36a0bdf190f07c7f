//! The queries behind the views. Each returns a bounded number of rows, and none scans the event log.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use crate::model::event::EventKind;
use crate::model::ids::{EventId, TaskId};
use crate::model::task::TaskState;
use crate::model::time::Moment;

/// A node that another follows, and that is done with nothing to report or to land. The run's last node speaks for it.
const IS_PASSED_STEP: &str = "(state = 'done' AND reason IS NULL
    AND EXISTS (SELECT 1 FROM edges JOIN nodes USING (task) WHERE after = tasks.id) AND progress ->> '$.work.tip' IS NULL)";

const IS_READY_TO_LAND: &str = "(state = 'done' AND progress ->> '$.work.tip' IS NOT NULL)";

/// Whether a list of tasks has the steps that runs have passed.
#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    Listed,
    LeftOut,
}

impl Store {
    /// The tasks that matter most now: those that need a person, then those at work, and of the rest the latest.
    pub fn foremost_tasks(&self, limit: u32, ended_limit: u32, steps: Steps) -> Result<Vec<TaskId>> {
        let left_out = if steps == Steps::LeftOut { IS_PASSED_STEP } else { "0" };
        self.values(
            &format!(
                "SELECT id FROM (
                 SELECT id FROM tasks WHERE state IN ('needs_you', 'running', 'waiting', 'failed', 'stopped', 'pending')
                     OR {IS_READY_TO_LAND}
                 ORDER BY CASE state WHEN 'needs_you' THEN 0 WHEN 'running' THEN 1 WHEN 'pending' THEN 3
                     WHEN 'stopped' THEN 4 ELSE 2 END, id
                 LIMIT ?)
             UNION SELECT id FROM (
                 SELECT id FROM tasks WHERE state IN ('done', 'landed', 'stopped', 'dropped') AND NOT {left_out}
                 ORDER BY updated_at DESC LIMIT ?)
             ORDER BY id"
            ),
            [limit, ended_limit],
        )
    }

    pub fn passed_steps(&self) -> Result<Vec<TaskId>> {
        self.values(&format!("SELECT id FROM tasks WHERE {IS_PASSED_STEP}"), [])
    }

    pub fn task_counts(&self) -> Result<Vec<(TaskState, u32)>> {
        self.rows("SELECT state, count(*) FROM tasks GROUP BY state", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn ready_to_land_count(&self) -> Result<usize> {
        self.value(&format!("SELECT count(*) FROM tasks WHERE {IS_READY_TO_LAND}"), [])
    }

    /// Whether an agent or the merge queue has something to do that does not wait for a person.
    pub fn has_work_under_way(&self) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM tasks
                       WHERE state IN ('pending', 'running', 'waiting') AND +agent IS NOT NULL)";
        Ok(self.value(sql, [])? || self.queue_is_moving()?)
    }

    /// The tasks that have entered their present state since then, where that state is a result.
    pub fn results_since(&self, time: Moment) -> Result<Vec<(TaskId, TaskState)>> {
        self.rows(
            &format!(
                "SELECT id, state FROM tasks
             WHERE state IN ('done', 'landed', 'failed') AND updated_at > ?1 AND NOT {IS_PASSED_STEP}
                 AND (created_at > ?1
                     OR (SELECT at FROM events WHERE task = tasks.id AND kind = ?2 ORDER BY id DESC LIMIT 1) > ?1)"
            ),
            params![time, EventKind::State],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn last_event_id(&self) -> Result<EventId> {
        self.value("SELECT coalesce(max(id), 0) FROM events", [])
    }

    pub fn total_spent(&self) -> Result<f64> {
        self.value("SELECT total(usd) FROM spending", [])
    }
}

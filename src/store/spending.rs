//! What turns have cost.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;

use super::{Store, Tx};
use crate::model::ids::TaskId;
use crate::model::turn::Turn;
use crate::model::usage::{Spent, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    Agent,
    Task,
    Turn,
    #[strum(to_string = "capability", serialize = "role")]
    Capability,
    Model,
    Day,
    Run,
}

#[derive(Clone, Debug, Serialize)]
pub struct CostRow {
    pub key: String,
    pub turns: u32,
    /// How many of the turns used a model that has no known price. That cost is not in `usd`.
    pub unpriced_turns: u32,
    pub seconds: f64,
    /// How many of the tasks that had these turns are now done or landed.
    pub finished_tasks: u32,
    pub failed_tasks: u32,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Store {
    /// What the task and all below it have spent.
    pub fn spent_by(&self, task: TaskId) -> Result<Spent> {
        let read = |row: &rusqlite::Row| Ok(Spent { usd: row.get(0)?, unpriced_tokens: row.get(1)? });
        Ok(self.row("SELECT spent_usd, unpriced_tokens FROM tasks WHERE id = ?", [task], read)?.unwrap_or_default())
    }

    pub fn spent_on(&self, day: &str) -> Result<f64> {
        self.value("SELECT total(usd) FROM spending WHERE day = ?", [day])
    }

    pub fn costs(&self, grouping: Grouping, task: Option<TaskId>) -> Result<Vec<CostRow>> {
        let key = match grouping {
            Grouping::Agent => "agent",
            Grouping::Task => "'t-' || tasks.id",
            Grouping::Turn => "agent || ' #' || turn",
            Grouping::Capability => "orders ->> 'capability'",
            Grouping::Model => "spending.model",
            Grouping::Day => "day",
            Grouping::Run => "coalesce(node ->> 'run', 'no run')",
        };
        let sql = format!(
            "SELECT key, count(*), sum(is_unpriced), total(seconds), sum(input), sum(cached), sum(output), sum(usd),
                 count(DISTINCT task) FILTER (WHERE state IN ('done', 'landed')),
                 count(DISTINCT task) FILTER (WHERE state = 'failed')
             FROM (SELECT {key} AS key, turn, tasks.id AS task, tasks.state AS state,
                       (coalesce(ended_at, unixepoch('subsec') * 1000) - started_at) / 1000.0 AS seconds,
                       sum(input_tokens) AS input, sum(cached_tokens) AS cached, sum(output_tokens) AS output, sum(usd) AS usd,
                       count(usd) < count(*) AS is_unpriced
                   FROM spending JOIN turns ON turns.id = turn JOIN tasks ON tasks.id = turns.task
                   WHERE ?1 IS NULL OR tasks.id = ?1 GROUP BY key, turn)
             GROUP BY key ORDER BY min(turn)"
        );
        self.rows(&sql, [task], |row| {
            let usage = Usage {
                input_tokens: row.get(4)?,
                cached_tokens: row.get(5)?,
                output_tokens: row.get(6)?,
                usd: row.get(7)?,
            };
            Ok(CostRow {
                key: row.get(0)?,
                turns: row.get(1)?,
                unpriced_turns: row.get(2)?,
                seconds: row.get(3)?,
                finished_tasks: row.get(8)?,
                failed_tasks: row.get(9)?,
                usage,
            })
        })
    }
}

impl Tx<'_> {
    /// Adds to the turn's record, and to the totals of its task and of every task above.
    pub fn spend(&self, turn: &Turn, day: &str, model: &str, usage: Usage) -> Result<()> {
        self.execute(
            "INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                 input_tokens = input_tokens + excluded.input_tokens, cached_tokens = cached_tokens + excluded.cached_tokens,
                 output_tokens = output_tokens + excluded.output_tokens, usd = coalesce(usd + excluded.usd, usd, excluded.usd)",
            params![day, turn.id, model, usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.usd],
        )?;
        // A resident agent never finishes, so its children would use up its budget sooner or later.
        self.execute(
            "WITH RECURSIVE payers (id) AS (
                 VALUES (?) UNION
                 SELECT above.id FROM payers JOIN tasks USING (id) JOIN tasks AS above ON above.id = tasks.parent
                 WHERE above.orders ->> 'access' != 'resident')
             UPDATE tasks SET spent_usd = spent_usd + ?, unpriced_tokens = unpriced_tokens + ? WHERE id IN payers",
            params![turn.task, usage.usd.unwrap_or(0.0), if usage.usd.is_some() { 0 } else { usage.tokens() }],
        )?;
        self.spend_in_run(turn.task, usage.usd.unwrap_or(0.0))
    }

    /// Gives a resident agent its whole budget again. The record of its turns stays.
    pub fn reset_spent(&self, task: TaskId) -> Result<()> {
        self.execute("UPDATE tasks SET spent_usd = 0, unpriced_tokens = 0 WHERE id = ?", [task]).map(drop)
    }
}

//! The tasks that are nodes of a run.
//!
//! Each has a count of the parents that it still waits for, which every save keeps right. The next nodes to start are
//! thus found by an index, and not by looking at all that are pending.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::params;

use super::agents::{SELECT, read};
use super::{Store, Tx};
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::graph::NodeId;
use crate::model::ids::{Branch, CommitId, SlotId, TaskId};
use crate::model::run::{Clearance, Kind, Member, RunId, Spec};
use crate::model::task::TaskState;
use crate::model::text::list;

pub(super) const IS_UNFINISHED: &str =
    "(state NOT IN ('done', 'landed', 'dropped') OR (state = 'done' AND progress ->> 'work' IS NOT NULL))";

impl Store {
    /// In declared order, with those that were added last.
    pub fn nodes(&self, run: RunId) -> Result<Vec<Agent>> {
        let sql = format!("{SELECT} JOIN nodes ON task = id WHERE run = ? AND name IS NOT NULL ORDER BY id");
        self.rows(&sql, [run], read)
    }

    /// In the order of `nodes`.
    pub fn specs(&self, run: RunId) -> Result<Vec<Spec>> {
        self.values("SELECT spec FROM nodes WHERE run = ? AND name IS NOT NULL ORDER BY task", [run])
    }

    pub fn spec(&self, task: TaskId) -> Result<Spec> {
        self.value("SELECT spec FROM nodes WHERE task = ?", [task])
    }

    pub fn node(&self, run: RunId, id: &NodeId) -> Result<Option<Agent>> {
        self.row(
            &format!("{SELECT} JOIN nodes ON task = id WHERE run = ? AND name = ?"),
            params![run, id.as_str()],
            read,
        )
    }

    pub fn run_of(&self, task: TaskId) -> Result<Option<RunId>> {
        self.row("SELECT run FROM nodes WHERE task = ?", [task], |row| row.get(0))
    }

    /// The runs that any of the tasks is a node of.
    pub fn runs_of(&self, tasks: impl IntoIterator<Item = TaskId>) -> Result<HashSet<RunId>> {
        let ids = serde_json::Value::from_iter(tasks.into_iter().map(|task| task.0)).to_string();
        let sql = "SELECT DISTINCT run FROM json_each(?) CROSS JOIN nodes ON task = value";
        Ok(self.values(sql, [ids])?.into_iter().collect())
    }

    /// The task that `RUN:ID` stands for, or an id that only one run has. Unfinished runs are looked at first.
    pub(super) fn find_node(&self, reference: &str) -> Result<Option<TaskId>> {
        if let Some((run, id)) = reference.split_once(':').and_then(|(run, id)| Some((run.parse().ok()?, id))) {
            let node = self.node(self.run(run)?.id, &NodeId::new(id))?;
            let unknown = || failure(format!("{run} has no node `{id}`"), format!("`sw graph show {run}` draws it"));
            return node.map(|node| Some(node.task)).ok_or_else(unknown);
        }
        let sql = format!(
            "SELECT named.task, named.run,
                 EXISTS (SELECT 1 FROM nodes JOIN tasks ON id = task WHERE run = named.run AND {IS_UNFINISHED})
             FROM nodes AS named WHERE name = ? ORDER BY named.run"
        );
        let mut found: Vec<(TaskId, RunId, bool)> =
            self.rows(&sql, [reference], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        if found.iter().any(|(.., is_open)| *is_open) {
            found.retain(|(.., is_open)| *is_open);
        }
        if found.len() > 1 {
            let choices: Vec<String> = found.iter().map(|(_, run, _)| format!("{run}:{reference}")).collect();
            return Err(failure(
                format!("several runs have a node `{reference}`"),
                format!("name one: {}", list(&choices)),
            ));
        }
        Ok(found.pop().map(|(task, ..)| task))
    }

    pub fn runs_with_ready_nodes(&self) -> Result<Vec<RunId>> {
        let sql = "SELECT min(run) FROM nodes INDEXED BY nodes_ready WHERE dormant AND unmet = 0 AND run > ?";
        let mut runs = Vec::new();
        while let Some(next) = self.value(sql, [runs.last().unwrap_or(&RunId(0))])? {
            runs.push(next);
        }
        Ok(runs)
    }

    /// The first dormant nodes that wait for no parent: the gates among them, or the rest.
    pub fn ready_nodes(&self, run: RunId, gates: bool, limit: usize) -> Result<Vec<Agent>> {
        let sql = "SELECT task FROM nodes INDEXED BY nodes_ready
                   WHERE dormant AND unmet = 0 AND run = ? AND is_gate = ? ORDER BY task";
        let tasks = self.first_rows(sql, params![run, gates], limit, |row| row.get(0))?;
        tasks.into_iter().map(|task| self.agent(task)).collect()
    }

    pub fn waits_for_parents(&self, task: TaskId) -> Result<bool> {
        self.value("SELECT unmet > 0 FROM nodes WHERE task = ?", [task])
    }

    /// The nodes that name this one in `depends_on`.
    pub fn next_nodes(&self, task: TaskId) -> Result<Vec<TaskId>> {
        self.values("SELECT task FROM edges JOIN nodes USING (task) WHERE after = ? ORDER BY task", [task])
    }

    /// Whether a turn is open in the run, or anywhere.
    pub fn is_at_work(&self, run: Option<RunId>) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM turns INDEXED BY turns_open LEFT JOIN nodes USING (task)
                   WHERE NOT judged AND (?1 IS NULL OR run = ?1))";
        self.value(sql, [run])
    }

    /// The commit that the lane's own changes are measured from, once it has been checked out.
    pub fn lane_base(&self, lane: &Branch) -> Result<Option<CommitId>> {
        self.row("SELECT base FROM nodes WHERE lane = ? AND base IS NOT NULL", [lane.as_str()], |row| row.get(0))
    }

    pub fn lane_slot(&self, lane: &Branch) -> Result<Option<SlotId>> {
        let sql = "SELECT slot FROM nodes JOIN tasks ON id = task WHERE lane = ? ORDER BY task";
        Ok(self.row(sql, [lane.as_str()], |row| row.get(0))?.flatten())
    }

    pub fn lane_has_open_node(&self, lane: &Branch) -> Result<bool> {
        self.lane_has(lane, "state IN ('pending', 'running', 'waiting', 'needs_you')")
    }

    /// The node that has landed or dropped a lane in which nothing is left to do.
    pub fn lane_closed_by(&self, lane: &Branch) -> Result<Option<TaskId>> {
        if self.lane_has(lane, IS_UNFINISHED)? {
            return Ok(None);
        }
        let sql = "SELECT task FROM nodes JOIN tasks ON id = task WHERE lane = ? AND state IN ('landed', 'dropped')
                   ORDER BY updated_at DESC";
        self.row(sql, [lane.as_str()], |row| row.get(0))
    }

    fn lane_has(&self, lane: &Branch, condition: &str) -> Result<bool> {
        // The last nodes of a lane are the likeliest to be open.
        let sql =
            format!("SELECT 1 FROM nodes JOIN tasks ON id = task WHERE lane = ? AND {condition} ORDER BY task DESC");
        Ok(self.row(&sql, [lane.as_str()], |_| Ok(()))?.is_some())
    }
}

impl Tx<'_> {
    /// Makes the task a node. `set_parents` must follow in the same transaction.
    pub fn add_node(&self, task: TaskId, member: &Member, spec: &Spec) -> Result<()> {
        let needs = if spec.node.stack { Clearance::Stacked } else { Clearance::All };
        let lane = member.lane.as_ref().map(|lane| lane.branch.as_str());
        let sql = "INSERT INTO nodes (task, run, name, is_gate, needs, lane, spec) VALUES (?, ?, ?, ?, ?, ?, ?)";
        let is_gate = member.kind == Kind::Gate;
        self.execute(sql, params![task, member.run, member.id.as_str(), is_gate, needs as u8, lane, spec]).map(drop)
    }

    pub fn set_spec(&self, task: TaskId, spec: &Spec) -> Result<()> {
        self.execute("UPDATE nodes SET spec = ? WHERE task = ?", params![spec, task]).map(drop)
    }

    pub fn set_parents(&self, task: TaskId, parents: &[TaskId]) -> Result<()> {
        self.execute("DELETE FROM edges WHERE task = ?", [task])?;
        self.add_edges(task, parents)?;
        let sql = "UPDATE nodes SET unmet = (SELECT count(*) FROM edges JOIN nodes AS parent ON parent.task = after
                       WHERE edges.task = nodes.task AND parent.clears < nodes.needs) WHERE task = ?";
        self.execute(sql, [task]).map(drop)
    }

    /// Takes a node out of its graph. Its task and its documents stay.
    pub fn retire_node(&self, task: TaskId) -> Result<()> {
        self.execute("DELETE FROM edges WHERE task = ?", [task])?;
        self.execute("UPDATE nodes SET name = NULL, unmet = 1 WHERE task = ?", [task]).map(drop)
    }

    /// Brings all that is derived from a node's task up to date. A lane's nodes all have the same worktree.
    pub(super) fn save_node(&self, agent: &Agent, slot_before: Option<SlotId>) -> Result<()> {
        let sql = "SELECT clears, dormant FROM nodes WHERE task = ?";
        let before: (u8, bool) = self.row(sql, [agent.task], |row| Ok((row.get(0)?, row.get(1)?)))?.unwrap_or_default();
        let now = (agent.clearance() as u8, agent.is_dormant());
        if now != before {
            self.execute("UPDATE nodes SET clears = ?, dormant = ? WHERE task = ?", params![now.0, now.1, agent.task])?;
        }
        if now.0 != before.0 {
            let sql = "UPDATE nodes SET unmet = unmet + (?1 >= needs) - (?2 >= needs)
                       WHERE task IN (SELECT task FROM edges WHERE after = ?3)";
            self.execute(sql, params![before.0, now.0, agent.task])?;
        }
        if let Some(lane) = agent.lane().filter(|_| agent.slot != slot_before) {
            let sql = "UPDATE tasks SET slot = ? WHERE id IN (SELECT task FROM nodes WHERE lane = ?)";
            self.execute(sql, params![agent.slot, lane.branch.as_str()])?;
        }
        Ok(())
    }

    pub fn set_lane_base(&self, lane: &Branch, base: &CommitId) -> Result<()> {
        self.execute("UPDATE nodes SET base = ? WHERE lane = ?", params![base, lane.as_str()]).map(drop)
    }

    /// Gives the reason to the pending nodes below this one that have none.
    pub fn explain_wait_below(&self, task: TaskId, reason: &str) -> Result<()> {
        let sql = "WITH RECURSIVE below (id) AS (
                       VALUES (?1) UNION
                       SELECT task FROM below JOIN edges ON after = below.id JOIN nodes USING (task)
                       JOIN tasks ON tasks.id = task WHERE state = ?3 AND reason IS NULL)
                   UPDATE tasks SET reason = ?2 WHERE id IN below AND id != ?1";
        self.execute(sql, params![task, reason, TaskState::Pending]).map(drop)
    }

    pub fn forget_wait_reasons(&self, run: RunId) -> Result<()> {
        let sql = "UPDATE tasks SET reason = NULL
                   WHERE state = 'pending' AND id IN (SELECT task FROM nodes WHERE run = ? AND unmet > 0)";
        self.execute(sql, [run]).map(drop)
    }
}

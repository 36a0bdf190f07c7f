//! The rows of `tasks` that have been slung.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rusqlite::{Row, params};

use super::{Store, Tx};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::failure::failure;
use crate::model::ids::{AgentName, TaskId};
use crate::model::task::TaskState;
use crate::model::time::Moment;

pub(super) const SELECT: &str =
    "SELECT id, agent, title, parent, state, reason, settled, slot, orders, progress, node FROM tasks";

/// The values of `live` for a row that is not finished history.
const OUT_OF_LINE: u8 = 1;
const IN_LINE: u8 = 2;

fn liveness(agent: &Agent) -> u8 {
    let is_live = (agent.state.is_open() || !agent.settled) && !agent.is_dormant();
    match (is_live, agent.is_in_line()) {
        (false, _) => 0,
        (true, false) => OUT_OF_LINE,
        (true, true) => IN_LINE,
    }
}

pub(super) fn read(row: &Row) -> rusqlite::Result<Agent> {
    Ok(Agent {
        task: row.get(0)?,
        name: row.get(1)?,
        title: row.get(2)?,
        parent: row.get(3)?,
        state: row.get(4)?,
        reason: row.get(5)?,
        settled: row.get(6)?,
        slot: row.get(7)?,
        orders: row.get(8)?,
        progress: row.get(9)?,
        node: row.get::<_, Option<_>>(10)?.map(Box::new),
    })
}

impl Store {
    /// `None` if the task has not been slung.
    pub fn agent_if_slung(&self, task: TaskId) -> Result<Option<Agent>> {
        self.row(&format!("{SELECT} WHERE id = ? AND agent IS NOT NULL"), [task], read)
    }

    /// The agent of a task's parent. A group has none.
    pub fn parent_agent(&self, parent: Option<TaskId>) -> Result<Option<Agent>> {
        parent.map_or(Ok(None), |parent| self.agent_if_slung(parent))
    }

    pub fn agent(&self, task: TaskId) -> Result<Agent> {
        self.agent_if_slung(task)?
            .ok_or_else(|| failure(format!("{task} has no agent yet"), format!("`sw sling {task}` gives it one")))
    }

    pub fn agent_named(&self, name: &AgentName) -> Result<Option<Agent>> {
        self.row(&format!("{SELECT} WHERE agent = ?"), [name], read)
    }

    /// The agent that a task id or a name stands for.
    pub fn find_agent(&self, reference: &str) -> Result<Agent> {
        self.agent(self.find_task(reference)?.id)
    }

    pub fn agents(&self) -> Result<Vec<Agent>> {
        self.rows(&format!("{SELECT} WHERE agent IS NOT NULL ORDER BY id"), [], read)
    }

    /// Those that are open or not yet settled, less the dormant nodes.
    pub fn live_agents(&self) -> Result<Vec<Agent>> {
        self.rows(&format!("{SELECT} INDEXED BY tasks_live WHERE live ORDER BY id"), [], read)
    }

    /// The live agents, less those that are in line for a free slot.
    pub fn agents_out_of_line(&self) -> Result<Vec<Agent>> {
        self.rows(&format!("{SELECT} WHERE live AND live = {OUT_OF_LINE} ORDER BY id"), [], read)
    }

    pub fn first_in_line(&self, count: usize) -> Result<Vec<Agent>> {
        self.first_rows(&format!("{SELECT} WHERE live AND live = {IN_LINE} ORDER BY id"), [], count, read)
    }

    /// With the groups that they belong to.
    pub fn tasks_in_line(&self) -> Result<Vec<TaskId>> {
        let sql = format!(
            "WITH line AS (SELECT id, parent FROM tasks WHERE live AND live = {IN_LINE})
             SELECT id FROM line UNION ALL SELECT id FROM tasks WHERE agent IS NULL AND id IN (SELECT parent FROM line)"
        );
        self.values(&sql, [])
    }

    /// For each live agent that waits for open tasks which have no agent, the first of those.
    pub fn unslung_dependencies(&self) -> Result<HashMap<TaskId, TaskId>> {
        let sql = format!(
            "SELECT task, min(after) FROM edges CROSS JOIN tasks ON id = after
             WHERE task IN (SELECT id FROM tasks WHERE live AND live = {OUT_OF_LINE})
                 AND agent IS NULL AND state = 'pending' GROUP BY task"
        );
        Ok(self.rows(&sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    pub fn children(&self, parent: TaskId) -> Result<Vec<Agent>> {
        self.rows(&format!("{SELECT} WHERE parent = ? AND agent IS NOT NULL ORDER BY id"), [parent], read)
    }

    pub fn tasks_awaiting_elsewhere(&self) -> Result<Vec<TaskId>> {
        let awaits = "state = 'pending' AND orders ->> 'awaits' IS NOT NULL";
        self.values(
            &format!("SELECT id FROM tasks INDEXED BY tasks_live WHERE live AND live = {OUT_OF_LINE} AND {awaits}"),
            [],
        )
    }

    pub fn agent_names(&self) -> Result<Vec<AgentName>> {
        self.values("SELECT agent FROM tasks WHERE agent IS NOT NULL", [])
    }

    /// The dependencies whose work the task starts from and lands after. Oldest first.
    pub fn unlanded_work_before(&self, task: TaskId) -> Result<Vec<Agent>> {
        let mut agents = Vec::new();
        for id in self.unlanded_dependencies(task)? {
            agents.extend(
                self.agent_if_slung(id)?.filter(|agent| agent.state != TaskState::Done || agent.is_ready_to_land()),
            );
        }
        Ok(agents)
    }
}

impl Tx<'_> {
    /// Stores the agent, and logs a change of state.
    pub fn save(&self, agent: &Agent) -> Result<()> {
        let sql = "SELECT state, slot FROM tasks WHERE id = ?";
        let (before, slot_before): (TaskState, _) =
            self.row(sql, [agent.task], |row| Ok((row.get(0)?, row.get(1)?)))?.context("the task has gone")?;
        let reason = agent.reason.as_deref().map(crate::sys::environment::redact);
        self.execute(
            "UPDATE tasks SET agent = ?, parent = ?, state = ?, reason = ?, settled = ?, live = ?, slot = ?, orders = ?,
                 progress = ?, node = ?, updated_at = ? WHERE id = ?",
            params![
                agent.name,
                agent.parent,
                agent.state,
                reason,
                agent.settled,
                liveness(agent),
                agent.slot,
                agent.orders,
                agent.progress,
                agent.node.as_deref(),
                Moment::now(),
                agent.task
            ],
        )?;
        if agent.node.is_some() {
            self.save_node(agent, slot_before)?;
        }
        if before != agent.state {
            let text =
                agent.reason.as_ref().map_or_else(|| agent.state.to_string(), |why| format!("{}: {why}", agent.state));
            let is_trouble = matches!(agent.state, TaskState::Failed | TaskState::NeedsYou);
            self.insert_event(Some(agent.task), EventKind::State, is_trouble, &text)?;
            self.refresh_group(agent.parent)?;
            self.withdraw_unless_finished(agent)?;
        }
        Ok(())
    }

    /// Changes the agent as it is now, so that nobody else's change is overwritten.
    pub fn update(&self, task: TaskId, change: impl FnOnce(&mut Agent)) -> Result<Agent> {
        let mut agent = self.agent(task)?;
        change(&mut agent);
        self.save(&agent)?;
        Ok(agent)
    }
}

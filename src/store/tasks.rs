//! Tasks and the edges between them.

use anyhow::{Context, Result};
use rusqlite::{Row, params};
use serde_json::json;

use super::{Store, Tx};
use crate::model::elsewhere::Awaited;
use crate::model::failure::{failure, nearest};
use crate::model::ids::{AgentName, TaskId};
use crate::model::task::{Dependency, NewTask, Tally, Task, TaskState};
use crate::model::time::Moment;

const SELECT: &str = "SELECT id, title, state, reason, agent, parent, created_at, updated_at,
    (SELECT group_concat(after) FROM edges WHERE task = id) FROM tasks";

fn read(row: &Row) -> rusqlite::Result<Task> {
    let after: Option<String> = row.get(8)?;
    Ok(Task {
        id: row.get(0)?,
        title: row.get(1)?,
        state: row.get(2)?,
        reason: row.get(3)?,
        agent: row.get(4)?,
        parent: row.get(5)?,
        created_at: row.get(6)?,
        updated_at: row.get(7)?,
        after: after.iter().flat_map(|ids| ids.split(',')).filter_map(|id| id.parse().ok().map(TaskId)).collect(),
    })
}

impl Store {
    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.row(&format!("{SELECT} WHERE id = ?"), [id], read)?.with_context(|| format!("there is no task {id}"))
    }

    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.rows(&format!("{SELECT} ORDER BY id"), [], read)
    }

    pub fn child_tasks(&self, parent: TaskId) -> Result<Vec<Task>> {
        self.rows(&format!("{SELECT} WHERE parent = ? ORDER BY id"), [parent], read)
    }

    /// Dropped children do not count.
    pub fn children_progress(&self, parent: TaskId) -> Result<Tally> {
        let sql = "SELECT count(*) FILTER (WHERE state IN ('done', 'landed')), count(*) FROM tasks
                   WHERE parent = ? AND state != 'dropped'";
        Ok(self.row(sql, [parent], |row| Ok(Tally { finished: row.get(0)?, total: row.get(1)? }))?.unwrap_or_default())
    }

    pub fn task_body(&self, id: TaskId) -> Result<String> {
        self.value("SELECT body FROM tasks WHERE id = ?", [id])
    }

    /// What the task waits for in other repositories, whether or not it has been slung.
    pub fn awaited_by(&self, id: TaskId) -> Result<Vec<Awaited>> {
        let list: String = self.value("SELECT coalesce(orders ->> 'awaits', '[]') FROM tasks WHERE id = ?", [id])?;
        Ok(serde_json::from_str(&list)?)
    }

    /// The task that an id, an agent's name, `RUN:ID` or a node's id stands for.
    pub fn find_task(&self, reference: &str) -> Result<Task> {
        let id = reference.parse::<TaskId>().ok();
        if let Some(task) = self.row(&format!("{SELECT} WHERE id = ? OR agent = ?"), params![id, reference], read)? {
            return Ok(task);
        }
        if let Some(node) = self.find_node(reference)? {
            return self.task(node);
        }
        if let Some(run) = self.find_run(reference)? {
            let hint = format!("name one of its nodes as {run}:ID; `sw graph show {run}` lists them");
            return Err(failure(format!("{run} is a run, and not a task"), hint));
        }
        let names = self.agent_names()?;
        let hint = match nearest(reference, names.iter().map(AgentName::as_str)) {
            Some(name) if id.is_none() => format!("did you mean `{name}`?"),
            _ => "`sw task list` shows the tasks and their agents".to_owned(),
        };
        Err(failure(format!("there is no task or agent named `{reference}`"), hint))
    }

    /// What the task is still waiting for. A node has a count instead.
    pub fn unmet_dependencies(&self, task: TaskId) -> Result<Vec<Dependency>> {
        self.rows(
            "SELECT id, state, agent IS NOT NULL, (SELECT run FROM nodes WHERE nodes.task = id)
             FROM edges CROSS JOIN tasks ON id = after WHERE edges.task = ? AND state NOT IN ('done', 'landed')",
            [task],
            |row| Ok(Dependency { task: row.get(0)?, state: row.get(1)?, is_slung: row.get(2)?, run: row.get(3)? }),
        )
    }

    /// All that depends on the task, directly or not, and has not landed.
    pub fn dependents(&self, id: TaskId) -> Result<Vec<TaskId>> {
        self.values(
            "WITH RECURSIVE later (id) AS (
                 VALUES (?1) UNION
                 SELECT tasks.id FROM later JOIN edges ON edges.after = later.id JOIN tasks ON tasks.id = edges.task
                 WHERE tasks.state != 'landed')
             SELECT id FROM later WHERE id != ?1 ORDER BY id",
            [id],
        )
    }

    /// All that the task depends on, directly or not, as far back as what has landed. Oldest first.
    pub fn unlanded_dependencies(&self, id: TaskId) -> Result<Vec<TaskId>> {
        self.values(
            "WITH RECURSIVE earlier (id) AS (
                 VALUES (?1) UNION
                 SELECT tasks.id FROM earlier JOIN edges ON edges.task = earlier.id JOIN tasks ON tasks.id = edges.after
                 WHERE tasks.state != 'landed'
                 UNION
                 SELECT member.id FROM earlier JOIN tasks USING (id) JOIN tasks AS member ON member.parent = tasks.id
                 WHERE tasks.agent IS NULL AND member.state NOT IN ('landed', 'dropped'))
             SELECT id FROM earlier WHERE id != ?1 ORDER BY id",
            [id],
        )
    }
}

impl Tx<'_> {
    pub fn add_task(&self, task: &NewTask) -> Result<TaskId> {
        // Until the task is slung, these are all the orders that it has.
        let orders = (!task.awaits.is_empty()).then(|| json!({"awaits": task.awaits}).to_string());
        let id = TaskId(self.insert(
            "INSERT INTO tasks (title, body, parent, state, reason, created_at, updated_at, orders)
             VALUES (?1, ?2, ?3, 'pending', 'not slung yet', ?4, ?4, ?5)",
            params![task.title, task.body, task.parent, Moment::now(), orders],
        )?);
        self.add_edges(id, &task.after)?;
        self.refresh_group(task.parent)?;
        Ok(id)
    }

    pub fn add_edges(&self, task: TaskId, after: &[TaskId]) -> Result<()> {
        after
            .iter()
            .try_for_each(|before| self.execute("INSERT OR IGNORE INTO edges VALUES (?, ?)", [task, *before]).map(drop))
    }

    pub fn set_task_body(&self, id: TaskId, body: &str) -> Result<()> {
        self.execute("UPDATE tasks SET body = ? WHERE id = ?", params![body, id]).map(drop)
    }

    /// Drops a task that was never slung.
    pub fn drop_task(&self, id: TaskId) -> Result<()> {
        let sql =
            "UPDATE tasks SET state = 'dropped', reason = 'dropped before it was slung', updated_at = ? WHERE id = ?";
        self.execute(sql, params![Moment::now(), id])?;
        self.refresh_group(self.task(id)?.parent)
    }

    /// A parent with no agent is a group, which is done when all of its children are.
    pub fn refresh_group(&self, parent: Option<TaskId>) -> Result<()> {
        let Some(group) = parent.map(|id| self.task(id)).transpose()? else { return Ok(()) };
        if group.agent.is_some() || group.state == TaskState::Dropped {
            return Ok(());
        }
        let children = self.children_progress(group.id)?;
        let state = if children.finished == children.total { TaskState::Done } else { TaskState::Pending };
        let sql = "UPDATE tasks SET state = ?, reason = ?, updated_at = ? WHERE id = ?";
        self.execute(sql, params![state, children.to_string(), Moment::now(), group.id])?;
        self.refresh_group(group.parent)
    }
}

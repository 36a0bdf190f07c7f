//! The facts of one task, as `sw task show` gives them.

use anyhow::Result;
use serde::Serialize;

use super::{AgentStatus, agent_status};
use crate::model::agent::Work;
use crate::model::ids::TaskId;
use crate::model::landing::QueueEntry;
use crate::model::run::Document;
use crate::model::scope::Scope;
use crate::model::task::{Tally, Task};
use crate::model::turn::Turn;
use crate::model::usage::Usage;
use crate::project::Project;
use crate::run::view::{self, NodeStatus};
use crate::store::Grouping;

#[derive(Debug, Serialize)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub task: Task,
    pub body: String,
    pub children: Vec<Task>,
    pub progress: Option<Tally>,
    pub worker: Option<AgentStatus>,
    pub scope: Scope,
    pub summary: Option<String>,
    pub checkpoint: Option<String>,
    pub work: Option<Work>,
    pub landing: Option<QueueEntry>,
    pub turns: Vec<Turn>,
    /// Its place in a run, and what each of its attempts produced.
    pub node: Option<NodeStatus>,
    pub documents: Vec<Document>,
    /// The task's own, without its children's.
    pub usage: Usage,
}

pub fn task_detail(project: &Project, id: TaskId) -> Result<TaskDetail> {
    let store = &project.store;
    store.read(|| {
        let agent = store.agent_if_slung(id)?;
        let turn = store.open_turn(id)?;
        let progress = agent.as_ref().map(|agent| agent.progress.clone()).unwrap_or_default();
        Ok(TaskDetail {
            task: store.task(id)?,
            body: store.task_body(id)?,
            children: store.child_tasks(id)?,
            progress: Some(store.children_progress(id)?).filter(|tally| tally.total > 0),
            worker: agent.as_ref().map(|agent| agent_status(project, agent, turn.as_ref())).transpose()?,
            node: agent
                .as_ref()
                .filter(|agent| agent.node.is_some())
                .map(|node| view::node_status(store, node))
                .transpose()?,
            documents: store.documents(id)?,
            scope: agent.map(|agent| agent.orders.files).unwrap_or_default(),
            summary: progress.summary,
            checkpoint: progress.checkpoint,
            work: progress.work,
            landing: store.last_landing_of(id)?.map(QueueEntry::from),
            turns: store.turns_of(id)?,
            usage: store.costs(Grouping::Task, Some(id))?.first().map(|row| row.usage).unwrap_or_default(),
        })
    })
}

//! The state of the swarm, and of one task.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::attention::{self, Need};
use crate::control::{self, Running};
use crate::model::agent::{Agent, Work};
use crate::model::ids::{AgentName, Branch, Capability, RuntimeName, TaskId, TmuxSession};
use crate::model::landing::QueueEntry;
use crate::model::run::Document;
use crate::model::scope::Scope;
use crate::model::task::{Tally, Task, TaskState};
use crate::model::turn::{Pause, Turn};
use crate::model::usage::Usage;
use crate::project::Project;
use crate::run::view::{self, NodeStatus};
use crate::store::{Grouping, Steps, Store};

#[derive(Debug, Serialize)]
pub struct Status {
    pub coordinator: Option<Running>,
    #[serde(skip)]
    pub is_stalled: bool,
    pub agents: Vec<AgentStatus>,
    pub tasks: Vec<Task>,
    #[serde(skip_serializing_if = "Unlisted::is_none")]
    pub unlisted: Unlisted,
    pub queue: Vec<QueueEntry>,
    pub needs_you: Vec<Need>,
    pub paused: Vec<Pause>,
}

#[derive(Debug, Serialize)]
pub struct AgentStatus {
    pub name: AgentName,
    pub task: TaskId,
    pub capability: Capability,
    pub state: TaskState,
    /// The agent CLI's process.
    pub pid: Option<u32>,
    pub worktree: Option<PathBuf>,
    pub branch: Branch,
    pub tmux: Option<TmuxSession>,
    pub target: Branch,
    pub runtime: RuntimeName,
    pub model: Option<String>,
    pub restarts: u32,
    pub ready_to_land: bool,
}

fn agent_status(project: &Project, agent: &Agent, turn: Option<&Turn>) -> Result<AgentStatus> {
    let live_turn = turn.filter(|turn| turn.outcome.is_none() && project.has_runner(turn.id));
    let engine = turn.map_or(&agent.orders.engine, |turn| &turn.engine);
    Ok(AgentStatus {
        name: agent.name.clone(),
        task: agent.task,
        capability: agent.orders.capability.clone(),
        state: agent.state,
        pid: live_turn.and_then(|turn| turn.pid),
        worktree: agent
            .slot
            .filter(|_| agent.progress.base.is_some())
            .map(|slot| project.worktree_path(slot))
            .transpose()?
            .filter(|path| path.exists()),
        branch: agent.branch(),
        tmux: live_turn.and_then(|turn| turn.tmux.clone()).or_else(|| crate::worker::view::session(project, agent)),
        target: agent.orders.target.clone(),
        runtime: engine.runtime.clone(),
        model: engine.model.clone(),
        restarts: agent.progress.restarts,
        ready_to_land: agent.is_ready_to_land(),
    })
}

/// Which tasks a status lists.
#[derive(Clone, Copy)]
pub enum Extent {
    All,
    /// As many of those that matter most as a reader can take in, and this many that have ended.
    Foremost {
        open: u32,
        ended: u32,
    },
}

/// How many tasks a status leaves out.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Unlisted {
    pub unfinished: usize,
    pub ready_to_land: usize,
    pub finished: usize,
}

impl Unlisted {
    fn beside(store: &Store, listed: &[Task], agents: &[Agent], is_cut_short: bool) -> Result<Self> {
        let mut unlisted = Self::default();
        for (state, count) in store.task_counts()? {
            let is_finished = state.is_success() || state == TaskState::Dropped;
            let sum = if is_finished { &mut unlisted.finished } else { &mut unlisted.unfinished };
            *sum += count as usize - listed.iter().filter(|task| task.state == state).count();
        }
        if is_cut_short {
            let ready = agents.iter().filter(|agent| agent.is_ready_to_land()).count();
            unlisted.ready_to_land = store.ready_to_land_count()? - ready;
            unlisted.finished -= unlisted.ready_to_land;
        }
        Ok(unlisted)
    }

    fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

pub fn status(project: &Project) -> Result<Status> {
    within(project, Extent::All)
}

pub fn within(project: &Project, extent: Extent) -> Result<Status> {
    let store = &project.store;
    store.read(|| {
        let (agents, tasks, unlisted) = match extent {
            Extent::All => (store.agents()?, store.tasks()?, Unlisted::default()),
            Extent::Foremost { open, ended } => {
                let ids = store.foremost_tasks(open, ended, Steps::LeftOut)?;
                let agents = ids.iter().filter_map(|id| store.agent_if_slung(*id).transpose());
                let agents = agents.collect::<Result<Vec<_>>>()?;
                let tasks = ids.iter().map(|id| store.task(*id)).collect::<Result<Vec<_>>>()?;
                let unlisted = Unlisted::beside(store, &tasks, &agents, ids.len() >= open as usize)?;
                (agents, tasks, unlisted)
            }
        };
        let turns: HashMap<TaskId, Turn> = store.open_turns()?.into_iter().map(|turn| (turn.task, turn)).collect();
        Ok(Status {
            coordinator: control::running(project),
            is_stalled: attention::is_stalled(project)?,
            agents: agents
                .iter()
                .map(|agent| agent_status(project, agent, turns.get(&agent.task)))
                .collect::<Result<_>>()?,
            tasks,
            unlisted,
            queue: store.queue()?.into_iter().map(QueueEntry::from).collect(),
            needs_you: attention::all(project)?,
            paused: store.pauses()?,
        })
    })
}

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

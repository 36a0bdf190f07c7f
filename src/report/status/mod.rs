//! The state of the swarm.

mod detail;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

pub use self::detail::{TaskDetail, task_detail};
use super::attention::{self, Need};
use crate::control::{self, Running};
use crate::model::agent::Agent;
use crate::model::ids::{AgentName, Branch, Capability, RuntimeName, TaskId, TmuxSession};
use crate::model::landing::QueueEntry;
use crate::model::task::{Task, TaskState};
use crate::model::turn::{Pause, Turn};
use crate::project::Project;
use crate::store::{Steps, Store};

#[derive(Debug, Serialize)]
pub struct Status {
    pub coordinator: Option<Running>,
    /// There is work to do, and no coordinator to do it.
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

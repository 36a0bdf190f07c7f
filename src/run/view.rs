//! How a run stands.

use std::collections::HashSet;
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::rounds::member_of;
use crate::model::agent::Agent;
use crate::model::graph::NodeId;
use crate::model::ids::{AgentName, Branch, TaskId};
use crate::model::run::{Kind, Run, RunId};
use crate::model::task::{Tally, TaskState};
use crate::model::time::Moment;
use crate::model::usage::Dollars;
use crate::project::Project;
use crate::store::Store;

#[derive(Debug, Serialize)]
pub struct RunStatus {
    pub run: RunId,
    pub name: String,
    pub state: TaskState,
    pub created_at: Moment,
    pub progress: Tally,
    pub cost_usd: f64,
    pub nodes: Vec<NodeStatus>,
}

impl RunStatus {
    /// None while no turn has had a known price, which does not make the run free.
    pub fn known_cost(&self) -> Option<Dollars> {
        (self.cost_usd > 0.0).then_some(Dollars(Some(self.cost_usd)))
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, name, state, progress, .. } = self;
        write!(f, "{run} ({name}) is {state}: {progress}")?;
        self.known_cost().map_or(Ok(()), |cost| write!(f, ", {cost}"))
    }
}

#[derive(Debug, Serialize)]
pub struct NodeStatus {
    pub run: RunId,
    pub id: NodeId,
    pub kind: Kind,
    pub task: TaskId,
    pub agent: AgentName,
    pub state: TaskState,
    pub reason: Option<String>,
    pub round: u32,
    pub attempt: u32,
    /// What showed that it passed.
    pub evidence: Option<String>,
    pub cost_usd: f64,
    pub ready_to_land: bool,
}

pub fn node_status(store: &Store, node: &Agent) -> Result<NodeStatus> {
    let member = member_of(node)?;
    Ok(NodeStatus {
        run: member.run,
        id: member.id.clone(),
        kind: member.kind,
        task: node.task,
        agent: node.name.clone(),
        state: node.state,
        reason: node.reason.clone(),
        round: member.round,
        attempt: member.course.retries + 1,
        evidence: member.course.evidence.clone().filter(|_| node.state.is_success()),
        cost_usd: store.spent_by(node.task)?.usd,
        ready_to_land: node.is_ready_to_land(),
    })
}

pub fn status(store: &Store, run: &Run) -> Result<RunStatus> {
    store.read(|| {
        let nodes = store.nodes(run.id)?.iter().map(|node| node_status(store, node)).collect::<Result<Vec<_>>>()?;
        let finished = nodes.iter().filter(|node| node.state.is_success()).count();
        Ok(RunStatus {
            run: run.id,
            name: run.terms.name.clone(),
            state: state_of(&nodes),
            created_at: run.created_at,
            progress: Tally { finished: finished.try_into()?, total: nodes.len().try_into()? },
            cost_usd: store.allowance(run.id)?.spent_usd,
            nodes,
        })
    })
}

/// The first writer and the branch of each lane that has commits of its own and no landing.
pub fn lanes_left(project: &Project, run: RunId) -> Result<Vec<(NodeId, Branch)>> {
    let nodes = project.store.nodes(run)?;
    let lands = |node: &&Agent| node.node.as_ref().is_some_and(|member| member.landing.is_some());
    let mut seen: HashSet<Branch> = nodes.iter().filter(lands).map(Agent::branch).collect();
    let writers = nodes.iter().filter(|node| node.lane().is_some() && node.orders.access.lands());
    let writers: Vec<&Agent> = writers.filter(|writer| seen.insert(writer.branch())).collect();
    if writers.is_empty() {
        return Ok(Vec::new());
    }
    let tips = project.git().tips(["refs/heads/sw/"])?;
    let has_commits = |writer: &&Agent| {
        let ends = tips.get(&writer.branch().full_ref()).zip(writer.progress.base.as_ref());
        ends.is_some_and(|(tip, base)| tip.commit != *base)
    };
    writers.into_iter().filter(has_commits).map(|writer| Ok((member_of(writer)?.id.clone(), writer.branch()))).collect()
}

/// The state of the node that says most about the whole.
fn state_of(nodes: &[NodeStatus]) -> TaskState {
    use TaskState::{Done, Dropped, Failed, Landed, NeedsYou, Pending, Running, Stopped, Waiting};
    let has = |state: &TaskState| nodes.iter().any(|node| node.state == *state);
    match [Running, Waiting, Failed, Stopped, Dropped, NeedsYou, Pending, Landed].into_iter().find(has) {
        Some(Landed) if nodes.iter().any(|node| node.ready_to_land) => Done,
        state => state.unwrap_or(Done),
    }
}

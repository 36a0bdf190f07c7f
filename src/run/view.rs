//! How a run stands.

use anyhow::Result;
use serde::Serialize;

use super::rounds::member_of;
use crate::model::agent::Agent;
use crate::model::graph::NodeId;
use crate::model::ids::{AgentName, TaskId};
use crate::model::run::{Kind, Run, RunId};
use crate::model::task::{Tally, TaskState};
use crate::model::time::Moment;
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

/// The state of the node that says most about the whole.
fn state_of(nodes: &[NodeStatus]) -> TaskState {
    use TaskState::{Done, Dropped, Failed, Landed, NeedsYou, Pending, Running, Stopped, Waiting};
    let has = |state: &TaskState| nodes.iter().any(|node| node.state == *state);
    match [Running, Waiting, Failed, Stopped, Dropped, NeedsYou, Pending, Landed].into_iter().find(has) {
        Some(Landed) if nodes.iter().any(|node| node.ready_to_land) => Done,
        state => state.unwrap_or(Done),
    }
}

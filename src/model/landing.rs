//! An entry of the merge queue.

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::config::Checkout;
use super::ids::{Branch, CommitId, LandingId, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LandingState {
    Queued,
    Gating,
    /// An agent is working on its conflict.
    Resolving,
    /// It waits for a person.
    Held,
    Landed,
    /// It left the queue without landing.
    Refused,
}

impl LandingState {
    /// Whether the queue will take it further unaided.
    pub fn is_moving(self) -> bool {
        matches!(self, Self::Queued | Self::Gating | Self::Resolving)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    Clean,
    Structural,
    Ai,
    Reimplement,
    Human,
}

/// What was asked of the queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// `None` for a branch that no agent made.
    pub task: Option<TaskId>,
    pub branch: Branch,
    pub title: String,
    /// The commit that was checked or named, wherever the branch has moved since.
    pub tip: CommitId,
    /// Where a task's own commits begin.
    pub base: Option<CommitId>,
    pub target: Branch,
    pub checkout: Checkout,
    /// No person asked for this landing.
    pub automatic: bool,
    pub skip_gates: bool,
}

impl Request {
    /// `None` if the agent has no checked work.
    pub fn for_agent(agent: &Agent, automatic: bool) -> Option<Self> {
        Some(Self {
            task: Some(agent.task),
            branch: agent.branch(),
            title: agent.title.clone(),
            tip: agent.progress.work.as_ref()?.tip.clone(),
            base: agent.progress.base.clone(),
            target: agent.orders.target.clone(),
            checkout: agent.orders.checkout.clone(),
            automatic,
            skip_gates: false,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Landing {
    pub id: LandingId,
    pub request: Request,
    pub state: LandingState,
    pub tier: Option<Tier>,
    pub reason: Option<String>,
    /// The commit that brought the work into the target.
    pub commit: Option<CommitId>,
}

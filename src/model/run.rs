//! A run of a graph, and what makes a task one of its nodes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::agent::{self, Agent, Progress, Work};
use super::config::{Checkout, Route};
use super::graph::{Cause, Graph, Node, NodeId, Retry};
pub use super::ids::RunId;
use super::ids::{Branch, CommitId};
use super::task::TaskState;
use super::time::Moment;

#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub terms: Terms,
    pub created_at: Moment,
}

/// What was decided when the run was started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub name: String,
    /// The graph's own keys. Its nodes are stored one by one.
    pub graph: Graph,
    /// With the defaults filled in.
    pub inputs: BTreeMap<String, String>,
    /// Where the run was started, and what was checked out there.
    pub dir: PathBuf,
    pub head: Option<CommitId>,
    pub target: Branch,
    pub checkout: Checkout,
    /// For the agents that name no runtime or model.
    pub route: Route,
    /// A command that must pass before each landing and at each last node.
    pub verify: Option<String>,
    /// The landings that do not say go ahead without a person.
    pub lands_unasked: bool,
    /// Absent if nothing lands by pull request.
    pub pulls: Option<super::pull::Policy>,
    /// Its one node is a planner, whose reply must hold valid graphs.
    pub is_planning: bool,
}

/// What the scheduler needs of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allowance {
    pub concurrency: u32,
    pub cap_usd: Option<f64>,
    pub spent_usd: f64,
}

/// A node as its runner needs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub node: Node,
    /// `Terms::verify` applies to it.
    pub is_verified: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// An agent with a role.
    Worker,
    /// An agent whose prompt goes as it was written.
    Plain,
    Command,
    Gate,
    Land,
}

impl Kind {
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Worker | Self::Plain)
    }
}

/// A task's place in a run: the rules that the scheduler applies to it, and how far it has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub run: RunId,
    pub id: NodeId,
    pub kind: Kind,
    pub lane: Option<Lane>,
    pub landing: Option<Landing>,
    pub author: Option<NodeId>,
    pub retry: Retry,
    pub repeat: Option<Repeat>,
    pub optional: bool,
    /// Its failure stops the rest of the run.
    pub halts: bool,
    /// From 1.
    pub round: u32,
    /// The extra rounds that its own failures have started, and what the last of them said.
    pub repeats: u32,
    pub feedback: Option<String>,
    pub course: Course,
}

/// What has happened to a node in its present round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Course {
    pub has_begun: bool,
    pub retries: u32,
    pub last_miss: Option<Miss>,
    /// What the task had cost when this attempt was given its prompt. Absent until then.
    pub spent_before: Option<f64>,
    /// From the person who rewound it.
    pub note: Option<String>,
    /// The ending that the scheduler has last acted on.
    pub concluded: Option<TaskState>,
    pub evidence: Option<String>,
    /// For each item that it added, the node whose artifact is the item's.
    pub exits: Vec<(String, NodeId)>,
    pub is_rejected: bool,
    /// It was stopped because another node failed.
    pub is_halted: bool,
    /// It stands for a run whose budget is used up.
    pub awaits_budget: bool,
    /// Its open turn no longer counts, and this follows when that has ended.
    pub renewal: Option<Renewal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub branch: Branch,
    /// Otherwise it starts from `Terms::head`.
    pub starts_from_target: bool,
}

/// How a node's work reaches the target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "via", rename_all = "snake_case")]
pub enum Landing {
    /// With no `auto`, the project's `merge.auto` decides.
    Queue {
        auto: Option<bool>,
    },
    Pr(super::pull::Terms),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub rerun: NodeId,
    pub max: u32,
}

/// How a node goes into a new round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renewal {
    /// For the node that asked for the round, which may ask only so often.
    pub keeps_counts: bool,
    pub note: Option<String>,
}

/// Why an attempt failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{why}")]
pub struct Miss {
    pub cause: Cause,
    pub why: String,
    /// What a new round is told. There is none if the work was not judged, as after a timeout.
    pub feedback: Option<String>,
    /// Whether a retry may be told `why`. A check of the author's is not disclosed.
    pub is_open_secret: bool,
}

impl Miss {
    pub fn new(cause: Cause, why: impl Into<String>) -> Self {
        Self { cause, why: why.into(), feedback: None, is_open_secret: false }
    }
}

/// What a runner found when it checked an attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// It moves to the task's documents when the turn is judged.
    #[serde(default)]
    pub output: String,
    pub result: Result<Pass, Miss>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub evidence: String,
    pub work: Option<Work>,
}

/// What one attempt produced. The last one that passed is the node's artifact.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Document {
    pub round: u32,
    pub attempt: u32,
    pub passed: bool,
    pub text: String,
}

/// Which of its dependents a node lets start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clearance {
    None,
    /// Its work has yet to land.
    Stacked,
    All,
}

impl Member {
    pub fn reference(&self) -> String {
        format!("{}:{}", self.run, self.id)
    }

    pub fn document(&self, passed: bool, text: String) -> Document {
        Document { round: self.round, attempt: self.course.retries + 1, passed, text }
    }

    pub fn next_round(&mut self, renewal: Renewal) {
        self.round += u32::from(self.course.has_begun);
        self.course = Course { note: renewal.note, ..Course::default() };
        if !renewal.keeps_counts {
            (self.repeats, self.feedback) = (0, None);
        }
    }
}

impl Agent {
    pub fn kind(&self) -> Option<Kind> {
        self.node.as_ref().map(|member| member.kind)
    }

    pub fn is_plain(&self) -> bool {
        self.kind() == Some(Kind::Plain)
    }

    /// A command, a gate and a landing have no model to talk to.
    pub fn has_model(&self) -> bool {
        self.kind().is_none_or(Kind::is_agent)
    }

    pub fn lane(&self) -> Option<&Lane> {
        self.node.as_ref()?.lane.as_ref()
    }

    /// What a person types to try it again after it has failed.
    pub fn retry_command(&self) -> String {
        match &self.node {
            Some(member) => format!("sw rewind {}", member.reference()),
            None => format!("sw sling {}", self.task),
        }
    }

    /// A node that only waits for its turn. The scheduler sees few of these, however many there are.
    pub fn is_dormant(&self) -> bool {
        let waits_for_more = self.progress.not_before.is_some() || self.progress.awaits_stack;
        self.node.is_some() && self.state == TaskState::Pending && self.settled && !waits_for_more
    }

    pub fn clearance(&self) -> Clearance {
        match self.state {
            TaskState::Done if self.is_ready_to_land() => Clearance::Stacked,
            TaskState::Done | TaskState::Landed => Clearance::All,
            _ => Clearance::None,
        }
    }

    /// Whether `sw approve` is what it waits for: a gate that is asking, or a run that wants more money.
    pub fn awaits_approval(&self) -> bool {
        let asks = |member: &Member| member.kind == Kind::Gate || member.course.awaits_budget;
        self.state == TaskState::NeedsYou && self.node.as_deref().is_some_and(asks)
    }

    /// Asks for an attempt in a fresh session. The worktree stays as it is.
    pub fn start_afresh(&mut self) {
        let Progress { base, attached, .. } = std::mem::take(&mut self.progress);
        self.progress = Progress { base, attached, ..Progress::default() };
        self.queue(agent::Cause::Start);
    }

    /// Returns a node that has no open turn to `pending`, in a new round.
    pub fn renew(&mut self, renewal: Renewal) {
        let rejections = if renewal.keeps_counts { self.progress.rejections } else { 0 };
        self.start_afresh();
        self.progress.rejections = rejections;
        if let Some(member) = &mut self.node {
            member.next_round(renewal);
        }
    }
}

//! An entry of the merge queue.

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::config::Checkout;
use super::ids::{Branch, CommitId, LandingId, SlotId, TaskId, Token, TreeId};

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
    /// The landing that `tip` reverts.
    pub undoes: Option<LandingId>,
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
            undoes: None,
        })
    }

    /// The task whose work this would bring in. An undo has none.
    pub fn author(&self) -> Option<TaskId> {
        self.task.filter(|_| self.undoes.is_none())
    }

    /// Whether it only brings a pull request up to date, and so lands nothing.
    pub fn is_catch_up(&self) -> bool {
        super::pull::is_stage(&self.target)
    }

    /// The task whose dependencies must land first.
    pub fn dependent(&self) -> Option<TaskId> {
        self.author().filter(|_| !self.is_catch_up())
    }

    /// Whether only one of the two can be in the queue. A branch may go to several targets, but a task lands once.
    pub fn competes_with(&self, other: &Self) -> bool {
        self.branch == other.branch && (self.target == other.target || self.task.is_some())
    }

    /// What a person types to ask for this landing.
    pub fn command(&self) -> String {
        let verb = if self.undoes.is_some() { "undo" } else { "merge" };
        match self.task {
            Some(task) => format!("sw {verb} {task}"),
            None => format!("sw {verb} --branch {} --into {}", self.branch, self.target),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Landing {
    pub id: LandingId,
    pub request: Request,
    pub state: LandingState,
    pub tier: Option<Tier>,
    pub reason: Option<String>,
    /// The commit that brought the work into the target. There is none if the target had it already.
    pub commit: Option<CommitId>,
    /// The agent that was given its conflict, until that agent has been dismissed.
    pub resolver: Option<TaskId>,
    pub course: Course,
}

impl Landing {
    /// The tip and the base of what is to be merged: the request's, unless a conflict has been resolved since.
    pub fn incoming(&self) -> (&CommitId, Option<&CommitId>) {
        match &self.course.resolution {
            Some(resolution) => (&resolution.tip, resolution.base.as_ref()),
            None => (&self.request.tip, self.request.base.as_ref()),
        }
    }

    /// What a person types to read what would land.
    pub fn diff_command(&self) -> String {
        match (self.request.author(), self.incoming()) {
            (Some(task), _) => format!("sw diff {task}"),
            (None, (tip, Some(base))) => format!("git diff {} {}", base.short(), tip.short()),
            (None, (tip, None)) => format!("git diff {}...{}", self.request.target, tip.short()),
        }
    }

    pub fn enter(&mut self, state: LandingState, reason: Option<String>) {
        (self.course.hold, self.course.behind) = (None, None);
        (self.state, self.reason) = (state, reason);
    }
}

/// What has happened to an entry on its way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Course {
    pub hold: Option<Hold>,
    pub conflict: Option<Conflict>,
    pub resolution: Option<Resolution>,
    /// What each tier did, for the commit message.
    pub notes: Vec<String>,
    /// How many of its conflicts have been given to an agent.
    pub rounds: u32,
    /// How often a git that was working on it has been killed.
    pub interruptions: u32,
    /// The entry that is being resolved in the same files. Resolving both at once would only conflict again.
    pub behind: Option<LandingId>,
}

/// Why an entry is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// Something is in the way that only a person can clear.
    Obstacle,
    /// It goes on by itself once what it is built on has landed.
    Dependency,
    /// It goes on by itself once something else has landed, since that makes the target green.
    RedTarget,
    Approval,
    /// The conflict is staged in this worktree.
    Conflict(SlotId),
}

/// What the tiers without a model left over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    /// The commit to merge into the incoming tip: the target, or a stand-in for it that has no other history.
    pub other: CommitId,
    /// The merge as far as it came, markers and all.
    pub tree: TreeId,
    /// The files that the structural tier merged.
    pub settled: Vec<String>,
    pub disputes: Vec<Dispute>,
}

impl Conflict {
    pub fn paths(&self) -> Vec<&str> {
        self.disputes.iter().map(|dispute| dispute.path.as_str()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dispute {
    pub path: String,
    pub why: String,
    /// No edit of text can resolve it, so no model is asked to.
    pub needs_person: bool,
}

impl std::fmt::Display for Dispute {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.path, self.why)
    }
}

/// The work with the target taken into it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    pub tip: CommitId,
    pub base: Option<CommitId>,
    pub tier: Tier,
}

/// An entry as one commit of a candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub landing: LandingId,
    pub commit: CommitId,
    pub tier: Tier,
    /// What the tiers did while this commit was made.
    pub notes: Vec<String>,
    /// For the undo of a task: a commit on top of this one that brings the work back.
    pub redo: Option<CommitId>,
}

/// A move of the target, recorded before it starts so that a crash can be put right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub target: Branch,
    pub checkout: Checkout,
    pub old: CommitId,
    pub new: CommitId,
    pub links: Vec<Link>,
    /// Marks the git processes that make the move.
    pub token: Token,
}

/// An entry as commands and views show it.
#[derive(Debug, Serialize)]
pub struct QueueEntry {
    pub branch: Branch,
    pub state: LandingState,
    pub tier: Option<Tier>,
    pub task: Option<TaskId>,
    pub target: Branch,
    pub reason: Option<String>,
    pub commit: Option<CommitId>,
}

impl From<Landing> for QueueEntry {
    fn from(Landing { request, state, tier, reason, commit, .. }: Landing) -> Self {
        Self { branch: request.branch, state, tier, task: request.task, target: request.target, reason, commit }
    }
}

//! A turn: one run of an agent's process, with the set-up before it and the checks after it.

use serde::{Deserialize, Serialize};

use super::agent::{Cause, Engine, Work};
use super::ids::{Branch, RuntimeName, TaskId, TmuxSession, Token, TurnId};
use super::run::Report;
use super::time::Moment;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Turn {
    pub id: TurnId,
    pub task: TaskId,
    #[serde(skip)]
    pub token: Token,
    pub cause: Cause,
    pub engine: Engine,
    /// The agent CLI's process, for display only: nothing is ever signalled by a stored pid.
    pub pid: Option<u32>,
    /// The tmux session that the turn runs in.
    pub tmux: Option<TmuxSession>,
    pub started_at: Moment,
    pub ended_at: Option<Moment>,
    pub interrupt: Option<Interrupt>,
    pub outcome: Option<Outcome>,
}

/// Why a turn was asked to end early, which says what becomes of its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Interrupt {
    /// The task goes on in a later turn.
    Suspend {
        /// What the agent is told in that turn.
        why: String,
        /// What a person is shown until then.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Stop {
        why: String,
    },
    Drop {
        why: String,
    },
    /// The task needs a person.
    Hold {
        why: String,
    },
}

impl Interrupt {
    /// For a next turn that follows at once, so that a person needs no reason.
    pub fn suspend(why: impl Into<String>) -> Self {
        Self::Suspend { why: why.into(), reason: None }
    }
}

/// What a runner saw. The scheduler decides what follows from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    /// The agent ended its turn, and there is nothing to check yet.
    Rested,
    Passed {
        work: Option<Work>,
    },
    /// An attempt of a node has been checked.
    Checked(Box<Report>),
    Rejected {
        feedback: String,
    },
    /// The process ended badly, and another try may go better.
    Died {
        why: String,
    },
    /// The watchdog ended a process that was getting nowhere.
    Stalled {
        why: String,
    },
    /// The runner itself died.
    Lost,
    /// The runtime no longer has the conversation.
    SessionGone,
    /// The runtime cannot be used until a time, or until a person mends its login.
    Unavailable {
        why: String,
        until: Option<Moment>,
    },
    /// Another try would end the same way.
    Failed {
        why: String,
    },
    /// Only a person can clear the way.
    Blocked(Blockage),
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blockage {
    pub why: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<SharedCause>,
    /// The remedy that `why` names takes the task up again by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remedy_resumes: bool,
}

impl Blockage {
    pub fn shared(why: String, cause: SharedCause) -> Self {
        Self { shared: Some(cause), ..why.into() }
    }

    pub fn with_resuming_remedy(why: String) -> Self {
        Self { remedy_resumes: true, ..why.into() }
    }
}

/// What can hold up many tasks at once. A person is told of it once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SharedCause {
    RedBase { target: Branch },
    DayBudget,
    DayBudgetOfAllProjects,
}

/// One that is the task's own.
impl From<String> for Blockage {
    fn from(why: String) -> Self {
        Self { why, shared: None, remedy_resumes: false }
    }
}

/// A runtime on which nothing may start.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pause {
    pub runtime: RuntimeName,
    /// `None` lasts until a person acts.
    pub until: Option<Moment>,
    pub reason: String,
}

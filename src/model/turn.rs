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
        why: String,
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
        Self { why, shared: None }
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

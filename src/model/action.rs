//! What a person can do from a view, and how a view offers it. `ui::act` carries it out.

use serde::{Deserialize, Serialize};

use super::ids::{CommitId, MessageId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Sling,
    /// Starts a task that was only added.
    Start {
        task: TaskId,
    },
    /// Takes up a task that has ended or is stuck.
    Retry {
        task: TaskId,
    },
    /// `tip` is the commit that the person was shown.
    Land {
        task: TaskId,
        tip: CommitId,
    },
    SendBack {
        task: TaskId,
    },
    Undo {
        task: TaskId,
    },
    Approve {
        task: TaskId,
    },
    Reject {
        task: TaskId,
    },
    Attach {
        task: TaskId,
    },
    Write {
        task: TaskId,
    },
    Stop {
        task: TaskId,
    },
    Drop {
        task: TaskId,
    },
    Reply {
        message: MessageId,
    },
    Dismiss {
        message: MessageId,
    },
    /// Starts the summary of what has happened afresh.
    CatchUp,
}

/// What a view asks before it acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "prompt", rename_all = "snake_case")]
pub enum Ask {
    Nothing,
    Confirm(&'static str),
    Text(&'static str),
    /// Text that may be left empty.
    Note(&'static str),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Offer {
    pub request: Action,
    pub key: char,
    pub label: &'static str,
    pub ask: Ask,
}

impl From<Action> for Offer {
    fn from(request: Action) -> Self {
        let (key, label, ask) = match request {
            Action::Sling => ('s', "Sling", Ask::Text("What should a new agent do?")),
            Action::Start { .. } => ('S', "Start", Ask::Nothing),
            Action::Retry { .. } => ('S', "Try again", Ask::Nothing),
            Action::Land { .. } => ('l', "Land", Ask::Nothing),
            Action::SendBack { .. } => ('b', "Send back", Ask::Text("What should change?")),
            Action::Undo { .. } => ('u', "Undo", Ask::Nothing),
            Action::Approve { .. } => ('y', "Approve", Ask::Nothing),
            Action::Reject { .. } => ('x', "Reject", Ask::Note("Why is it rejected?")),
            Action::Attach { .. } => ('a', "Attach", Ask::Nothing),
            Action::Write { .. } => ('r', "Write", Ask::Text("What should it know?")),
            Action::Stop { .. } => ('X', "Stop", Ask::Confirm("Stop it and its children? The work is kept.")),
            Action::Drop { .. } => ('d', "Drop", Ask::Confirm("Drop it and all that waits for it? The work is kept.")),
            Action::Reply { .. } => ('r', "Reply", Ask::Text("Your answer")),
            Action::Dismiss { .. } => ('e', "Dismiss", Ask::Nothing),
            Action::CatchUp => ('m', "Mark as seen", Ask::Nothing),
        };
        Self { request, key, label, ask }
    }
}

//! Mail.

use serde::Serialize;

use super::ids::{AgentName, MessageId};
use super::time::Moment;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageType {
    #[default]
    Status,
    Question,
    Result,
    Error,
    Dispatch,
    Assign,
    WorkerDone,
    WorkerDied,
    MergeReady,
    Merged,
    MergeFailed,
    Escalation,
    HealthCheck,
    DecisionGate,
}

impl MessageType {
    pub fn expects_answer(self) -> bool {
        matches!(self, Self::Question | Self::DecisionGate)
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
    Urgent,
}

/// What a sender writes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Letter {
    pub from: AgentName,
    #[serde(rename = "type")]
    pub kind: MessageType,
    pub priority: Priority,
    pub subject: String,
    pub body: String,
    pub payload: Option<serde_json::Value>,
    /// The first message of the thread, if this is a reply.
    pub thread: Option<MessageId>,
}

impl Letter {
    pub fn new(from: AgentName, kind: MessageType, subject: impl Into<String>, body: impl Into<String>) -> Self {
        let (subject, body) = (subject.into(), body.into());
        Self { from, kind, priority: Priority::Normal, subject, body, payload: None, thread: None }
    }

    /// Whether it starts a turn for an idle recipient. An agent's routine status does not, and neither does sw's
    /// advice, which is only of use to an agent at work.
    pub fn wakes(&self) -> bool {
        if self.from == AgentName::sw() {
            return !matches!(self.kind, MessageType::Status | MessageType::HealthCheck);
        }
        self.from.is_human()
            || self.thread.is_some()
            || self.kind != MessageType::Status
            || self.priority >= Priority::High
    }

    /// Whether it is worth a banner above the mail that it arrives with.
    pub fn is_pressing(&self) -> bool {
        use MessageType::{Error, Escalation, MergeFailed, MergeReady, WorkerDone};
        self.priority >= Priority::High
            || matches!(self.kind, WorkerDone | MergeReady | MergeFailed | Error | Escalation)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Message {
    pub id: MessageId,
    pub to: AgentName,
    #[serde(flatten)]
    pub letter: Letter,
    pub read: bool,
    pub created_at: Moment,
    /// How many bytes of a long message earlier checks have delivered.
    #[serde(skip)]
    pub delivered_bytes: usize,
}

impl Message {
    /// The first message of its thread, which may be itself.
    pub fn root(&self) -> MessageId {
        self.letter.thread.unwrap_or(self.id)
    }
}

/// A question that still waits for its answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub id: MessageId,
    pub from: AgentName,
    pub to: AgentName,
    /// The subject and the start of the body.
    pub text: String,
}

impl Question {
    /// The question as a person is shown it, with what to type.
    pub fn for_person(&self) -> String {
        let Self { id, from, to, text } = self;
        let asks = if to.is_human() { "asks".to_owned() } else { format!("got no answer from {to} to") };
        format!("{from} {asks}: {}; answer with `sw mail reply {id} --body TEXT`", super::text::one_line(text, 300))
    }
}

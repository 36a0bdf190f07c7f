//! What a script can make the model do.

use std::sync::Arc;

use serde_json::Value;

use super::Request;
use super::api::{Failure, Usage};

/// The model's answer to one request.
#[derive(Clone)]
pub struct Step {
    pub(super) action: Action,
    pub(super) usage: Option<Usage>,
    pub(super) persistent: bool,
}

#[derive(Clone)]
pub(super) enum Action {
    Say(String),
    Shell(String),
    Write { path: String, content: String },
    Tool { name: String, input: Value },
    Fail(Failure),
    Hang,
    Computed(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
}

impl Step {
    /// Ends the turn with this text.
    pub fn say(text: impl Into<String>) -> Self {
        Self::new(Action::Say(text.into()))
    }

    /// Calls whichever shell tool the CLI offers.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::new(Action::Shell(command.into()))
    }

    /// Writes a file with whichever tool the CLI offers for that. Copilot's neither overwrites nor makes folders, and
    /// Codex's always ends the file with a newline.
    pub fn write(path: impl Into<String>, content: impl Into<String>) -> Self {
        Self::new(Action::Write { path: path.into(), content: content.into() })
    }

    /// Calls a tool by name, whether or not the CLI offers it.
    pub fn tool(name: impl Into<String>, input: Value) -> Self {
        Self::new(Action::Tool { name: name.into(), input })
    }

    /// Answers with an HTTP error. A CLI that retries gets the next step, unless this one is [`Self::persistent`].
    pub fn error(status: u16) -> Self {
        Self::error_saying(status, format!("scripted error {status}"))
    }

    /// [`Self::error`] for the errors that CLIs recognise by their message, such as a low credit balance.
    pub fn error_saying(status: u16, message: impl Into<String>) -> Self {
        Self::new(Action::Fail(Failure::new(status, message)))
    }

    /// Refuses as a used-up subscription does, until this Unix time. Claude Code tells it from a plain 429 only when
    /// it is logged in with `CLAUDE_CODE_OAUTH_TOKEN`.
    pub fn usage_limit(resets_at: i64) -> Self {
        Self::new(Action::Fail(Failure { resets_at: Some(resets_at), ..Failure::new(429, "usage limit reached") }))
    }

    /// Leaves the request unanswered until the server stops.
    pub fn hang() -> Self {
        Self::new(Action::Hang)
    }

    /// Decides when the request arrives. `choose` may block until the test is ready: other requests go on meanwhile.
    pub fn computed(choose: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Self {
        Self::new(Action::Computed(Arc::new(choose)))
    }

    /// Sets the tokens that the answer reports, in place of 1,000 in and 100 out.
    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { usage: Some(Usage { input: input_tokens, output: output_tokens }), ..self }
    }

    /// Answers every request of the script until [`super::MockModel::clear`].
    pub fn persistent(self) -> Self {
        Self { persistent: true, ..self }
    }

    fn new(action: Action) -> Self {
        Self { action, usage: None, persistent: false }
    }
}

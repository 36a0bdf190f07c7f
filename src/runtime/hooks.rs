//! What the agent CLIs' hooks send to sw, and the answers that they understand.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::sys::stdio;

/// The most that a hook may add to the conversation, in UTF-16 units, which is how Claude Code counts.
pub const CONTEXT_LIMIT: usize = 10_000;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct HookCall {
    /// Empty when the caller is no hook, and wants plain text.
    hook_event_name: String,
    /// Present inside a subagent, which would keep the mail from its parent.
    agent_id: Option<String>,
    source: String,
    pub cwd: Option<PathBuf>,
    tool_name: String,
    tool_input: Value,
}

/// What a tool call is about to do, as far as the guard cares.
#[derive(Debug, PartialEq)]
pub enum Intent {
    Shell(String),
    Write(PathBuf),
}

impl HookCall {
    /// Reads stdin without hanging on one that stays open.
    pub fn read(patience: Duration) -> Result<Self> {
        Ok(stdio::read_hook_input(patience)?.unwrap_or_default())
    }

    pub fn is_from_subagent(&self) -> bool {
        self.agent_id.is_some()
    }

    /// Whether a session is starting with all of its conversation, or with a first prompt to come.
    pub fn has_context(&self) -> bool {
        matches!(self.source.as_str(), "startup" | "resume")
    }

    /// Adds text to the conversation. At the end of a turn, that makes the turn go on.
    pub fn add_context(&self, text: &str) -> String {
        if self.hook_event_name.is_empty() {
            return text.to_owned();
        }
        self.specific(json!({ "additionalContext": text }))
    }

    pub fn intents(&self) -> Vec<Intent> {
        let field = |name: &str| self.tool_input[name].as_str();
        let intent = match self.tool_name.as_str() {
            "Bash" => field("command").map(|command| Intent::Shell(command.to_owned())),
            "Edit" | "Write" | "MultiEdit" => field("file_path").map(|path| Intent::Write(path.into())),
            "NotebookEdit" => field("notebook_path").map(|path| Intent::Write(path.into())),
            _ => None,
        };
        intent.into_iter().collect()
    }

    /// The answer to a call that the guard has nothing against.
    pub fn allow(&self) -> String {
        match self.hook_event_name.as_str() {
            "PermissionRequest" => self.specific(json!({ "decision": { "behavior": "allow" } })),
            _ => String::new(),
        }
    }

    pub fn refuse(&self, reason: &str) -> String {
        match self.hook_event_name.as_str() {
            "PermissionRequest" => self.specific(json!({ "decision": { "behavior": "deny", "message": reason } })),
            _ => self.specific(json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })),
        }
    }

    fn specific(&self, mut output: Value) -> String {
        output["hookEventName"] = self.hook_event_name.as_str().into();
        format!("{}\n", json!({ "hookSpecificOutput": output }))
    }
}

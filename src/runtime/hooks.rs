//! What the agent CLIs' hooks send to sw, and the answers that they understand.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::sys::stdio;

/// The most that a hook may add to the conversation, in UTF-16 units, which is how Claude Code counts.
pub const CONTEXT_LIMIT: usize = 10_000;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct HookCall {
    /// Empty when the caller is no hook, and wants plain text.
    hook_event_name: String,
    /// Present inside a subagent.
    agent_id: Option<String>,
    source: String,
    prompt: String,
    pub cwd: Option<PathBuf>,
    tool_name: String,
    tool_input: Value,
    tool_response: Value,
    /// Only Copilot has this name for it.
    tool_result: Option<IgnoredAny>,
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

    /// A subagent would keep mail from its parent, and Gemini forgets a prompt that looks like a command and the result
    /// of a command that was cancelled.
    pub fn would_lose_mail(&self) -> bool {
        let result = self.tool_response["llmContent"].as_str().unwrap_or_default();
        self.agent_id.is_some()
            || result.lines().take(2).any(|line| line.starts_with("Command was cancelled by user"))
            || (self.hook_event_name == "BeforeAgent" && self.prompt.trim().starts_with('/'))
    }

    pub fn starts_session(&self) -> bool {
        self.hook_event_name == "SessionStart"
    }

    pub fn ends_turn(&self) -> bool {
        self.hook_event_name == "Stop"
    }

    /// Whether a session is starting with all of its conversation, or with a first prompt to come, which brings the task.
    pub fn has_context(&self) -> bool {
        matches!(self.source.as_str(), "startup" | "resume" | "clear")
    }

    /// Adds text to the conversation. At the end of a turn, that makes the turn go on.
    pub fn add_context(&self, text: &str) -> String {
        if self.hook_event_name.is_empty() {
            return text.to_owned();
        }
        let context = json!({ "additionalContext": text });
        if self.tool_result.is_some() { format!("{context}\n") } else { self.specific(context) }
    }

    pub fn intents(&self) -> Vec<Intent> {
        let field = |names: &[&str]| names.iter().find_map(|name| self.tool_input[name].as_str());
        // Copilot gives `apply_patch` the name of Claude Code's tool, and the patch as its whole input.
        let patch = self.tool_input.as_str().or(field(&["patchText", "patch", "input", "command"]));
        match self.tool_name.to_lowercase().as_str() {
            "bash" | "run_shell_command" => {
                let folder = field(&["workdir", "dir_path"]).filter(|folder| !folder.is_empty());
                let cd = folder.and_then(|folder| shlex::try_quote(folder).ok()).map(|folder| format!("cd {folder}\n"));
                Vec::from_iter(field(&["command"]).map(|command| Intent::Shell(cd.unwrap_or_default() + command)))
            }
            "edit" | "write" | "multiedit" | "notebookedit" | "write_file" | "replace" | "apply_patch" => {
                let path = field(&["file_path", "filePath", "path", "notebook_path"]);
                let paths = path.into_iter().chain(patch.into_iter().flat_map(patched_paths));
                paths.map(|path| Intent::Write(path.into())).collect()
            }
            _ => Vec::new(),
        }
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
            "BeforeTool" | "BeforeAgent" => format!("{}\n", json!({ "decision": "deny", "reason": reason })),
            _ => self.specific(json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })),
        }
    }

    fn specific(&self, mut output: Value) -> String {
        output["hookEventName"] = self.hook_event_name.as_str().into();
        format!("{}\n", json!({ "hookSpecificOutput": output }))
    }
}

/// The files that a patch in OpenAI's format changes.
fn patched_paths(patch: &str) -> impl Iterator<Item = &str> {
    const HEADINGS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    patch.lines().filter_map(|line| HEADINGS.iter().find_map(|heading| line.trim().strip_prefix(heading)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intents(tool_name: &str, tool_input: Value) -> Vec<Intent> {
        HookCall { tool_name: tool_name.to_owned(), tool_input, ..HookCall::default() }.intents()
    }

    #[test]
    fn a_patch_writes_every_file_that_it_names() {
        let patch = "*** Begin Patch\r\n*** Update File: a b\r\n*** Move to: ../c\r\n+*** Add File: quoted\r\n";
        let expected = [Intent::Write("a b".into()), Intent::Write("../c".into())];
        assert_eq!(intents("apply_patch", json!({ "command": patch })), expected);
    }

    #[test]
    fn a_command_runs_in_the_folder_that_the_call_names() {
        let call = json!({ "command": "rm x", "workdir": "/else where" });
        assert_eq!(intents("bash", call), [Intent::Shell("cd '/else where'\nrm x".into())]);
    }
}

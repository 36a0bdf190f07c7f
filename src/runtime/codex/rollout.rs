//! The file in which Codex records a thread, which it calls a rollout.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::runtime::Signal;
use crate::runtime::api_errors::api_error;
use crate::runtime::events::{Dialect, Report, items, text, usage_with_cache};
use crate::runtime::setup::entries;

/// Codex keeps them by year, month and day.
pub fn find(codex_home: &Path, thread: &str) -> Option<PathBuf> {
    let name_end = format!("{thread}.jsonl");
    let files = entries(codex_home.join("sessions")).flat_map(entries).flat_map(entries).flat_map(entries);
    files.into_iter().find(|file| file.to_string_lossy().ends_with(&name_end))
}

/// Says whether the entry was the usage of a model call.
pub fn count_usage(entry: &Value, report: &mut Report) -> bool {
    let (call, usage) = (&entry["payload"], &entry["payload"]["usage"]);
    let is_usage = entry["type"] == "token_usage_record";
    if is_usage {
        report.uses(&call["model"]);
        report.spent(usage_with_cache(&usage["input_tokens"], &usage["cached_input_tokens"], &usage["output_tokens"]));
    }
    is_usage
}

/// For an entry that begins or ends a turn, whether the turn has run to its end.
pub fn completes_turn(line: &str) -> Option<bool> {
    let kinds = [(r#""task_started""#, false), (r#""turn_aborted""#, false), (r#""task_complete""#, true)];
    // The kind comes before any text of the conversation, and a rollout is too long to parse for this alone.
    let kind = line.split_once(r#""type":"event_msg","payload":{"type":"#)?.1;
    kinds.iter().find(|(name, _)| kind.starts_with(name)).map(|(_, completes)| *completes)
}

/// Also reads the input of the hook before a tool, since the rollout has a call only once it has ended.
pub struct Entries;

impl Dialect for Entries {
    fn event(&mut self, entry: &Value, report: &mut Report) {
        count_usage(entry, report);
        if entry["hook_event_name"] == "PreToolUse" {
            return report.signal(Signal::tool_call(tool_name(text(&entry["tool_name"])), &entry["tool_input"]));
        }
        let (event, item) = (&entry["payload"], &entry["payload"]["item"]);
        match (text(&event["type"]), text(&item["type"])) {
            ("item_completed", "AgentMessage") => {
                report.said(&items(&item["content"]).map(|part| text(&part["text"])).collect::<String>());
            }
            ("item_completed", "CommandExecution" | "FileChange" | "McpToolCall") => {
                report.returned(item["status"] != "completed");
            }
            ("task_complete", _) => {
                report.end(event["error"]["message"].as_str().map_or(Ok(()), |why| Err(api_error(None, why))));
            }
            ("turn_aborted", _) => report.end(Ok(())),
            _ => {}
        }
    }
}

/// As a headless turn logs it.
fn tool_name(in_hook: &str) -> &str {
    if in_hook == "Bash" { "shell" } else { in_hook }
}

//! What a headless Codex prints.

use serde_json::Value;

use super::{find_rollout, rollout};
use crate::runtime::api_errors::api_error;
use crate::runtime::events::{Dialect, Report, text, usage_with_cache};
use crate::runtime::growing::GrowingFile;
use crate::runtime::{Launch, Signal};

/// The events have the usage only at the end, and the rollout after each model call.
pub struct Turn {
    thread: Option<String>,
    rollout: Option<GrowingFile>,
    has_counted: bool,
}

impl Turn {
    pub fn new(launch: &Launch) -> Self {
        let rollout = launch.session.filter(|_| !launch.interactive).and_then(find_rollout);
        Self { thread: None, rollout: rollout.map(GrowingFile::from_now_on), has_counted: false }
    }
}

impl Dialect for Turn {
    const SESSION_GONE: Option<&'static str> = Some("no rollout found");

    fn event(&mut self, event: &Value, report: &mut Report) {
        self.catch_up(report);
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => {
                self.thread = event["thread_id"].as_str().map(str::to_owned);
                report.session(self.thread.as_deref());
            }
            ("item.completed", "agent_message") => report.said(text(&item["text"])),
            ("item.started", "command_execution") => report.signal(Signal::tool_call("shell", item)),
            ("item.started", "file_change") => report.signal(Signal::tool_call("apply_patch", &item["changes"])),
            ("item.started", "mcp_tool_call") => report.called(&item["tool"], &item["arguments"]),
            ("item.completed", "command_execution" | "file_change" | "mcp_tool_call") => {
                report.returned(item["status"] != "completed");
            }
            ("error", _) => report.warn(text(&event["message"])),
            ("turn.completed", _) if self.has_counted => report.succeeded(),
            // With `--ephemeral` there is no rollout.
            ("turn.completed", _) => {
                let usage = &event["usage"];
                let total =
                    usage_with_cache(&usage["input_tokens"], &usage["cached_input_tokens"], &usage["output_tokens"]);
                report.spent_in_all("tokens", total);
                report.succeeded();
            }
            ("turn.failed", _) => report.failed(api_error(None, text(&event["error"]["message"]))),
            _ => {}
        }
    }

    fn catch_up(&mut self, report: &mut Report) {
        if self.rollout.is_none() {
            self.rollout = self.thread.as_deref().and_then(find_rollout).map(GrowingFile::new);
        }
        for line in self.rollout.iter_mut().flatten() {
            self.has_counted |= rollout::count_usage(&serde_json::from_str(&line).unwrap_or_default(), report);
        }
    }
}

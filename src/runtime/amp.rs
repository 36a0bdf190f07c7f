//! Amp. It talks only to its own service, so no turn of it has been run: this follows its help text.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::api_errors::api_error;
use super::events::{Dialect, Events, Report, anthropic_usage, items, text};
use super::setup::xdg_folders;
use super::{Adapter, Ending, Features, Invocation, Launch};

pub struct Amp;

impl Adapter for Amp {
    fn program(&self) -> Option<&'static str> {
        Some("amp")
    }

    fn features(&self) -> Features {
        Features::WITHOUT_INSTRUCTIONS
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let invocation = Invocation::new(Events::new(Self, launch));
        let invocation = match launch.session {
            Some(thread) => invocation.flags("threads").option("continue", thread),
            None => invocation.flags("--no-archive-after-execute"),
        };
        // Amp has no choice of model, only modes that stand for one.
        invocation
            .optional("--mode", launch.model)
            .flags("--dangerously-allow-all --no-ide --stream-json --execute")
            .before_bash(launch)
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        xdg_folders(home, "amp")
    }
}

impl Dialect for Amp {
    /// Without a login, Amp would wait for a person to open a browser.
    fn prose(&mut self, line: &str, report: &mut Report) {
        if line.starts_with("No API key found") {
            report.end(Err(Ending::Unauthorized("Amp has no login; run `amp login`".to_owned())));
        }
    }

    fn event(&mut self, event: &Value, report: &mut Report) {
        report.session(event["session_id"].as_str());
        for block in items(&event["message"]["content"]) {
            match text(&block["type"]) {
                "text" if event["type"] == "assistant" => report.said(text(&block["text"])),
                "tool_use" => report.called(&block["name"], &block["input"]),
                "tool_result" => report.returned(block["is_error"] == true),
                _ => {}
            }
        }
        report.spent(anthropic_usage(&event["message"]["usage"]));
        match text(&event["type"]) {
            "result" if event["is_error"] == false => report.succeeded(),
            "result" => report.failed(api_error(None, text(&event["error"]))),
            _ => {}
        }
    }
}

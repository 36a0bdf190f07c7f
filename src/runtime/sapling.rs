//! Sapling.

use anyhow::Result;
use serde_json::{Value, json};

use super::api_errors::api_error;
use super::events::{Dialect, Events, Report, text, tokens};
use super::{Adapter, Ending, Features, Gateway, Input, Invocation, Launch, Memory, Signal};
use crate::model::failure::failure;
use crate::model::usage::Usage;
use crate::sys::environment::Changes;
use crate::sys::files;

pub struct Sapling;

impl Adapter for Sapling {
    fn program(&self) -> Option<&'static str> {
        Some("sapling")
    }

    fn features(&self) -> Features {
        Features { memory: Memory::Fresh, ..Features::USUAL }
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        // A settings file in the worktree or above it outranks the environment, so a key could go to the wrong place.
        let mut settings = launch.worktree.ancestors().map(|folder| folder.join(".sapling/config.yaml"));
        let sets_api = |text: String| text.lines().any(|line| line.trim_start().starts_with("api_"));
        if let Some(file) = settings.find(|file| launch.gateway.is_some() && files::read_text(file).is_ok_and(sets_api))
        {
            let message = format!("Sapling cannot use a gateway while {} sets a key or a URL", file.display());
            return Err(failure(message, "move `api_key` and `api_base_url` from there to the environment"));
        }
        // Sapling cannot ask sw's guard, and takes only fixed rules.
        let guards = json!({
            "rules": [],
            "blockedBashPatterns": [r"(^|[;&|(\n])\s*git\s+(-[Cc]\s+\S+\s+)*(push|stash)\b"],
            "blockedTools": if launch.writes { vec![] } else { vec!["write", "edit"] },
        });
        let invocation = Invocation::new(Events::new(Turn::default(), launch))
            .flags("run --json --mode rpc")
            .optional("--model", launch.model)
            .option("--system-prompt-file", launch.file("instructions.md", launch.instructions)?)
            .option("--prompt-file", launch.file("prompt.md", launch.prompt)?)
            .option("--guards-file", launch.file("guards.json", guards.to_string())?)
            .before_bash(launch)?;
        Ok(Invocation { input: Input::Dialogue(Vec::new()), ..invocation })
    }

    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        environment.set("ANTHROPIC_BASE_URL", &gateway.base_url).set("ANTHROPIC_API_KEY", &gateway.token);
        Ok(())
    }
}

fn steer(mail: &str) -> Vec<u8> {
    format!("{}\n", json!({ "method": "steer", "params": { "content": mail } })).into_bytes()
}

#[derive(Default)]
struct Turn {
    counted: Usage,
    /// Sapling has queued mail, which the model gets once a tool call has ended.
    has_queued: bool,
}

impl Dialect for Turn {
    fn event(&mut self, event: &Value, report: &mut Report) {
        match text(&event["type"]) {
            "ready" => report.uses(&event["model"]),
            "tool_start" => {
                // The summary is cut short, so it is JSON only for a short call.
                let summary = &event["argsSummary"];
                let arguments = serde_json::from_str(text(summary)).unwrap_or_else(|_| summary.clone());
                report.called(&event["toolName"], &arguments);
                report.signal(Signal::TakesMail(steer));
            }
            "rpc_request_ack" => self.has_queued |= event["status"] == "queued",
            "tool_end" => {
                report.returned(event["success"] != true);
                if std::mem::take(&mut self.has_queued) {
                    report.signal(Signal::TookMail);
                }
                report.signal(Signal::TakesMail(steer));
            }
            "turn_end" => {
                let (input_tokens, output_tokens) = (tokens(&event["inputTokens"]), tokens(&event["outputTokens"]));
                let total = Usage { input_tokens, output_tokens, ..Usage::default() };
                // Only the cache figures are of the last model call alone.
                let cache = Usage {
                    input_tokens: tokens(&event["cacheWriteTokens"]),
                    cached_tokens: tokens(&event["cacheReadTokens"]),
                    ..Usage::default()
                };
                report.spent(total - std::mem::replace(&mut self.counted, total) + cache);
            }
            "error" => report.end(Err(api_error(None, text(&event["message"])))),
            _ => {}
        }
        // These come last, and then the open stdin keeps Sapling running.
        match text(&event["command"]) {
            "response" => report.said(text(&event["response"])),
            "run" => report.end(match text(&event["exitReason"]) {
                "task_complete" => Ok(()),
                reason => Err(Ending::Crashed(format!("Sapling ended its turn early ({reason})"))),
            }),
            _ => {}
        }
    }
}

//! Reads Claude Code's `stream-json` output.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::time::Moment;
use crate::model::usage::Usage;
use crate::runtime::events::{anthropic_usage, items, text, tokens};
use crate::runtime::{Ending, Reader, Signal};
use crate::sys::process::Exit;

#[derive(Default)]
pub struct Stream {
    hooks_ran: bool,
    /// Each block of a reply repeats that reply's usage, so only what is new counts.
    counted: HashMap<String, Usage>,
    /// By model, since the last `result`, which has the real figures.
    estimated: HashMap<String, Usage>,
    error_kind: String,
    resets_at: Option<Moment>,
    ending: Option<Ending>,
}

impl Reader for Stream {
    fn line(&mut self, line: &str) -> Vec<Signal> {
        serde_json::from_str(line).map(|event| self.event(&event)).unwrap_or_default()
    }

    fn finish(&mut self, exit: Exit, stderr: &str) -> Ending {
        match self.ending.take() {
            Some(Ending::Clean { .. }) if exit != Exit::Code(0) => Ending::unexplained(exit, stderr),
            Some(ending) => ending,
            None => Ending::unexplained(exit, if stderr.is_empty() { "it gave no result" } else { stderr }),
        }
    }
}

impl Stream {
    pub(super) fn event(&mut self, event: &Value) -> Vec<Signal> {
        match text(&event["type"]) {
            "system" => self.system(event).into_iter().collect(),
            "assistant" => self.assistant(event),
            "user" => blocks(event)
                .filter(|block| block["type"] == "tool_result")
                .map(|block| Signal::ToolResult { failed: block["is_error"] == true })
                .collect(),
            "rate_limit_event" => {
                self.resets_at = reset_time(event);
                Vec::new()
            }
            "result" => {
                self.ending = Some(self.ending_of(event));
                self.correct_estimates(&event["model_usage_since_last_result"])
            }
            _ => Vec::new(),
        }
    }

    fn system(&mut self, event: &Value) -> Option<Signal> {
        match text(&event["subtype"]) {
            "hook_started" | "hook_response" => {
                self.hooks_ran = true;
                None
            }
            // Claude Code ignores a settings file that it dislikes, in silence.
            "init" if !self.hooks_ran => Some(Signal::End(Ending::Fatal(
                "Claude Code did not run sw's hooks, so the worker would have no mail or guards; \
                 check for a managed setting that turns hooks off, and that Claude Code is up to date"
                    .to_owned(),
            ))),
            "init" => event["session_id"].as_str().map(|id| Signal::Session(id.to_owned())),
            "api_retry" => {
                let (status, kind) = (event["error_status"].as_u64(), text(&event["error"]));
                let ending = Ending::of_api_error(status, kind);
                // The CLI would try for three minutes. One retry is enough to refresh a login.
                if kind == "authentication_failed" && event["attempt"].as_u64() > Some(1) {
                    return Some(Signal::End(ending));
                }
                let status = status.map(|status| format!(" {status}")).unwrap_or_default();
                Some(Signal::Warning(format!("API error{status} ({kind}); Claude Code tries again")))
            }
            _ => None,
        }
    }

    fn assistant(&mut self, event: &Value) -> Vec<Signal> {
        if let Some(kind) = event["error"].as_str() {
            kind.clone_into(&mut self.error_kind);
            return Vec::new();
        }
        let mut signals: Vec<Signal> = blocks(event)
            .filter_map(|block| match text(&block["type"]) {
                "text" => Some(Signal::Said(text(&block["text"]).to_owned())),
                "tool_use" => Some(Signal::tool_call(text(&block["name"]), &block["input"])),
                _ => None,
            })
            .collect();
        let message = &event["message"];
        let model = text(&message["model"]);
        let usage = estimate(model, &message["usage"]);
        let new = usage - self.counted.insert(text(&message["id"]).to_owned(), usage).unwrap_or_default();
        if new.tokens() > 0 {
            let total = self.estimated.entry(model.to_owned()).or_default();
            *total = *total + new;
            signals.push(Signal::Spent { model: model.to_owned(), usage: new });
        }
        signals
    }

    pub(super) fn correct_estimates(&mut self, reported: &Value) -> Vec<Signal> {
        let Some(reported) = reported.as_object().filter(|models| !models.is_empty()) else { return Vec::new() };
        let mut corrections = Vec::new();
        for (model, figures) in reported {
            let tokens = |key: &str| tokens(&figures[key]);
            let actual = Usage {
                input_tokens: tokens("inputTokens") + tokens("cacheCreationInputTokens"),
                cached_tokens: tokens("cacheReadInputTokens"),
                output_tokens: tokens("outputTokens"),
                usd: figures["costUSD"].as_f64(),
            };
            // The result names a model as it was asked for, and a reply as the API knows it: `x[1m]` and `x-20260101`.
            let asked = model.split('[').next().unwrap_or(model);
            let answered = self.estimated.keys().filter(|name| name.starts_with(asked)).min().cloned();
            let only = (reported.len() == 1).then(|| self.estimated.keys().min().cloned()).flatten();
            let model = answered.or(only).unwrap_or_else(|| model.clone());
            let usage = actual - self.estimated.remove(&model).unwrap_or_default();
            corrections.push(Signal::Spent { model, usage });
        }
        self.estimated.clear();
        corrections
    }

    pub(super) fn api_failure(kind: &str, status: Option<u64>, said: &str, resets_at: Option<Moment>) -> Ending {
        match (kind, Ending::of_api_error(status, said)) {
            ("authentication_failed" | "billing_error", _) => {
                Ending::Unauthorized(format!("the API refused the key or the account: {said}"))
            }
            // The CLI gives an overloaded API two seconds, in which every task would use up its restarts.
            _ if status == Some(529) => Ending::Limited { why: format!("the API is overloaded: {said}"), until: None },
            (_, Ending::Limited { why, .. }) => Ending::Limited { why, until: resets_at },
            (_, ending) => ending,
        }
    }

    fn ending_of(&self, result: &Value) -> Ending {
        let errors = items(&result["errors"]).map(text).collect::<Vec<_>>().join("; ");
        let said = result["result"].as_str().unwrap_or(&errors);
        let reason = text(&result["terminal_reason"]);
        if result["startup_failure_reason"] == "resume_target_not_found" || reason == "prompt_too_long" {
            return Ending::SessionGone;
        }
        match (reason, self.error_kind.as_str()) {
            ("completed", _) if result["is_error"] == false => Ending::Clean { reply: said.to_owned() },
            ("budget_exhausted", _) => Ending::OverBudget,
            ("api_error", kind) => Self::api_failure(kind, result["api_error_status"].as_u64(), said, self.resets_at),
            _ => Ending::Crashed(format!("Claude Code ended its turn early ({reason}): {said}")),
        }
    }
}

pub(super) fn blocks(event: &Value) -> impl Iterator<Item = &Value> {
    items(&event["message"]["content"])
}

/// When a usage limit that has been reached ends.
pub(super) fn reset_time(event: &Value) -> Option<Moment> {
    let limit = &event["rate_limit_info"];
    let seconds = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected")?;
    Some(Moment(seconds.saturating_mul(1000)))
}

/// The stream has no dollars until the turn ends, so a budget is held to list prices meanwhile.
fn estimate(model: &str, usage: &Value) -> Usage {
    const USD_PER_MILLION_INPUT_TOKENS: [(&str, f64); 3] = [("haiku", 1.0), ("sonnet", 3.0), ("opus", 5.0)];
    const WEIGHTS: [(&str, f64); 4] = [
        ("input_tokens", 1.0),
        ("cache_creation_input_tokens", 1.25),
        ("cache_read_input_tokens", 0.1),
        ("output_tokens", 5.0),
    ];
    let weight: f64 = WEIGHTS.iter().map(|(kind, weight)| weight * tokens(&usage[kind]) as f64).sum();
    let price = USD_PER_MILLION_INPUT_TOKENS.iter().find(|(family, _)| model.contains(family));
    Usage { usd: price.map(|(_, usd)| usd * weight / 1e6), ..anthropic_usage(usage) }
}

//! OpenCode.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::api_errors::api_error;
use super::events::{Dialect, Events, Report, text, tokens};
use super::plugin::Reports;
use super::setup::{GATEWAY, GATEWAY_TOKEN, overlay, parse_settings, xdg_folders};
use super::{Adapter, Ending, Features, Gateway, Invocation, Launch, Terminal};
use crate::model::time::Moment;
use crate::model::usage::Usage;
use crate::sys::environment::{self, Changes};
use crate::sys::files;

const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const SCREEN_SETTINGS_VARIABLE: &str = "OPENCODE_TUI_CONFIG";
/// The file that names the folder of the agent's conversation.
const BEGAN_IN: &str = "session-folder";
/// OpenCode retries without end. A longer wait than this is left to the coordinator, which can use a fallback.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

pub struct OpenCode;

impl Adapter for OpenCode {
    fn program(&self) -> Option<&'static str> {
        Some("opencode")
    }

    fn features(&self) -> Features {
        Features::USUAL
    }

    fn terminal(&self) -> Terminal {
        Terminal::Observed(|launch| Box::new(Reports::new(Self, launch, None)))
    }

    /// OpenCode continues a conversation only in the folder where it began, which may by now be another task's worktree.
    fn can_resume_in(&self, worktree: &Path, dir: &Path) -> bool {
        std::fs::read(dir.join(BEGAN_IN)).ok().is_none_or(|folder| folder == worktree.as_os_str().as_encoded_bytes())
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        launch.file(BEGAN_IN, launch.worktree.as_os_str().as_encoded_bytes())?;
        let instructions = launch.file("instructions.md", launch.instructions)?;
        launch.prepare_plugins()?;
        let mut plugins = vec![launch.file("plugin.js", include_str!("../../hooks/opencode.js"))?];
        plugins.extend(launch.terminal_plugin("attached.js", include_str!("../../hooks/opencode-attached.js"))?);
        // A subagent would take its parent's mail, and spend unseen. The other tools wait for a person.
        let tools = json!({ "task": false, "question": false, "plan_enter": false, "plan_exit": false });
        let settings = json!({ "instructions": [instructions], "plugin": plugins, "tools": tools });
        let mut invocation = with_settings(launch, settings)?.flags("--auto").optional("--session", launch.session);
        if launch.interactive {
            invocation = invocation.env(SCREEN_SETTINGS_VARIABLE, screen_settings(launch)?);
        }
        Ok(Invocation { input: launch.input(), ..invocation })
    }

    /// The folder is no checkout, so there is nothing to take a snapshot of.
    fn one_shot(&self, launch: &Launch) -> Result<Option<Invocation>> {
        let agent = json!({ "mode": "primary", "prompt": "Answer as you are asked.", "permission": { "*": "deny" } });
        let settings = json!({ "agent": { "sw": agent }, "snapshot": false });
        Ok(Some(with_settings(launch, settings)?.flags("--agent sw")))
    }

    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        environment.set(GATEWAY_TOKEN, &gateway.token);
        Ok(())
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        xdg_folders(home, "opencode")
    }
}

fn with_settings(launch: &Launch, ours: Value) -> Result<Invocation> {
    let mut settings = parse_settings(environment::get(SETTINGS_VARIABLE).as_deref().unwrap_or("{}"))
        .with_context(|| format!("{SETTINGS_VARIABLE} is not JSON"))?;
    overlay(&mut settings, ours);
    if let Some(gateway) = launch.gateway {
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": gateway.openai_url(), "apiKey": format!("{{env:{GATEWAY_TOKEN}}}") },
            "models": { &gateway.model: {} },
        });
        overlay(&mut settings, json!({ "provider": { GATEWAY: provider }, "enabled_providers": [GATEWAY] }));
    }
    // A title saves the model call that would make one up.
    Ok(Invocation::new(Events::new(OpenCode, launch))
        .flags(launch.either("run --format json --title sw", ""))
        .optional("--dir", Some(launch.worktree).filter(|_| !launch.interactive))
        .optional("--model", launch.model_with_provider())
        .env(SETTINGS_VARIABLE, settings.to_string()))
}

/// OpenCode lays this file over the user's usual one.
fn screen_settings(launch: &Launch) -> Result<PathBuf> {
    let mut settings = match environment::get(SCREEN_SETTINGS_VARIABLE) {
        Some(path) => {
            parse_settings(&files::read_text(path.as_ref())?).with_context(|| format!("{path} is not JSON"))?
        }
        None => json!({}),
    };
    let plugin = launch.file("screen.js", include_str!("../../hooks/opencode-screen.js"))?;
    overlay(&mut settings, json!({ "plugin": [plugin] }));
    launch.file("screen.json", settings.to_string())
}

impl Dialect for OpenCode {
    const SESSION_GONE: Option<&'static str> = Some("Session not found");

    fn event(&mut self, event: &Value, report: &mut Report) {
        report.session(event["sessionID"].as_str());
        let part = &event["part"];
        match text(&event["type"]) {
            "text" => report.said(text(&part["text"])),
            "tool_use" => {
                report.called(&part["tool"], &part["state"]["input"]);
                let exit_code = part["state"]["metadata"]["exit"].as_i64().unwrap_or(0);
                report.returned(part["state"]["status"] != "completed" || exit_code != 0);
            }
            "step_finish" => {
                let used = &part["tokens"];
                report.spent(Usage {
                    input_tokens: tokens(&used["input"]) + tokens(&used["cache"]["write"]),
                    cached_tokens: tokens(&used["cache"]["read"]),
                    output_tokens: tokens(&used["output"]) + tokens(&used["reasoning"]),
                    usd: part["cost"].as_f64(),
                });
                if part["reason"] == "stop" {
                    report.succeeded();
                }
            }
            "error" => {
                let error = &event["error"];
                let message = format!("{}: {}", text(&error["name"]), text(&error["data"]["message"]));
                report.failed(api_error(error["data"]["statusCode"].as_u64(), &message));
            }
            // From sw's plugin.
            "retry" => retry(text(&event["message"]), Moment(event["next"].as_i64().unwrap_or(0)), report),
            _ => {}
        }
    }
}

fn retry(message: &str, next: Moment, report: &mut Report) {
    if next <= Moment::now() || next.since(Moment::now()) < LONGEST_WAIT {
        return report.warn(&format!("API error ({message}); OpenCode tries again"));
    }
    report.end(Err(match api_error(None, message) {
        Ending::Limited { why, .. } => Ending::Limited { why, until: Some(next) },
        ending => ending,
    }));
}

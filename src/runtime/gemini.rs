//! The Gemini CLI.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::events::{Dialect, Events, Report, api_error, text, usage_with_cache};
use super::setup::{folder, mentions, overlay};
use super::{Adapter, Ending, Features, Gateway, Invocation, Launch};
use crate::sys::environment::{self, Changes};
use crate::sys::files;
use crate::sys::process::Exit;

const SETTINGS_VARIABLE: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";
const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub struct Gemini;

impl Adapter for Gemini {
    fn program(&self) -> Option<&'static str> {
        Some("gemini")
    }

    fn features(&self) -> Features {
        Features::USUAL
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        // Outside a code fence, Gemini replaces each `@word` with the file of that name or with an error.
        let fence = "`".repeat(launch.instructions.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 3);
        let instructions = format!("Your instructions:\n\n{fence}\n{}\n{fence}\n", launch.instructions);
        let instructions = launch.file("context/GEMINI.md", instructions)?;

        let mut settings = administrators_settings()?;
        overlay(&mut settings, serde_json::from_str(&launch.hooks(include_str!("../../hooks/gemini.json"))?)?);
        overlay(&mut settings, json!({ "context": { "includeDirectories": [instructions.parent()] } }));
        if launch.gateway.is_some() {
            overlay(&mut settings, json!({ "security": { "auth": { "selectedType": "gemini-api-key" } } }));
        }
        Ok(Invocation::new(Events::new(Self, launch))
            .flags("--output-format stream-json --skip-trust --approval-mode yolo")
            .optional("--model", launch.model)
            .optional("--resume", launch.session)
            .env("GEMINI_SANDBOX", "false")
            .env(SETTINGS_VARIABLE, launch.file("gemini.json", settings.to_string())?))
    }

    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        environment.set("GOOGLE_GEMINI_BASE_URL", &gateway.base_url).set("GEMINI_API_KEY", &gateway.token);
        environment.remove("GEMINI_CLI_CUSTOM_HEADERS");
        Ok(())
    }

    fn api_keys(&self) -> &'static [&'static str] {
        &["GEMINI_API_KEY", "GOOGLE_API_KEY"]
    }

    fn has_subscription(&self, home: &Path) -> bool {
        mentions(&gemini_home(home).join("settings.json"), "\"oauth-personal\"")
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        vec![gemini_home(home)]
    }
}

fn gemini_home(home: &Path) -> PathBuf {
    folder("GEMINI_CLI_HOME", home, "").join(".gemini")
}

/// sw's settings take the place of these, so they must carry them along.
fn administrators_settings() -> Result<Value> {
    let path = PathBuf::from(environment::get(SETTINGS_VARIABLE).as_deref().unwrap_or(SYSTEM_SETTINGS));
    if !path.exists() {
        return Ok(json!({}));
    }
    serde_json::from_str(&files::read_text(&path)?)
        .with_context(|| format!("Gemini's system settings in {} are not plain JSON", path.display()))
}

impl Dialect for Gemini {
    const SESSION_GONE: Option<&'static str> = Some("Error resuming session");

    fn event(&mut self, event: &Value, report: &mut Report) {
        match text(&event["type"]) {
            "init" => report.session(event["session_id"].as_str()),
            "message" if event["role"] == "assistant" => report.said_piece(text(&event["content"])),
            "tool_use" => report.called(&event["tool_name"], &event["parameters"]),
            "tool_result" => report.returned(event["status"] != "success"),
            "error" => report.warn(text(&event["message"])),
            "result" => {
                for (model, usage) in event["stats"]["models"].as_object().into_iter().flatten() {
                    report.model.clone_from(model);
                    report.spent(usage_with_cache(&usage["input_tokens"], &usage["cached"], &usage["output_tokens"]));
                }
                match text(&event["status"]) {
                    "success" => report.succeeded(),
                    _ => report.failed(Ending::Crashed(text(&event["error"]["message"]).to_owned())),
                }
            }
            _ => {}
        }
    }

    /// The exit code is the HTTP status modulo 256, or 41 when there is no login.
    fn explain(&self, ending: Ending, exit: Exit) -> Ending {
        match (ending, exit) {
            (Ending::Crashed(why), Exit::Code(41)) => Ending::Unauthorized(why),
            (Ending::Crashed(why), Exit::Code(code @ 145..)) => api_error(u64::try_from(code + 256).ok(), &why),
            (Ending::Crashed(why), Exit::Code(144)) => api_error(None, &format!("400 {why}")),
            (Ending::Crashed(why), _) if why.starts_with("[API Error") => api_error(None, &why),
            (ending, _) => ending,
        }
    }
}

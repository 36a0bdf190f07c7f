//! The Gemini CLI.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::events::{Dialect, Events, Report, api_error, text, usage_with_cache};
use super::setup::{folder, mentions, overlay, parse_settings};
use super::{Adapter, Ending, Features, Gateway, Invocation, Launch, Terminal, credentials};
use crate::sys::environment::{self, Changes};
use crate::sys::files;
use crate::sys::process::Exit;

const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const INSTRUCTIONS: &str = "sw-instructions.md";
/// What an agent does not share with the user: the settings, and the conversations with their index.
const PRIVATE: [&str; 4] = ["settings.json", "tmp", "history", "projects.json"];

pub struct Gemini;

impl Adapter for Gemini {
    fn program(&self) -> Option<&'static str> {
        Some("gemini")
    }

    fn features(&self) -> Features {
        Features::USUAL
    }

    fn terminal(&self) -> Terminal {
        Terminal::Resumes
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        // Outside a code fence, Gemini replaces each `@word` with the file of that name or with an error.
        let fence = "`".repeat(launch.instructions.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 3);
        let instructions = format!("Your instructions:\n\n{fence}\n{}\n{fence}\n", launch.instructions);
        launch.file(&format!("gemini/.gemini/{INSTRUCTIONS}"), instructions)?;

        // Gemini takes hooks only from its home, the project, or system settings that root owns. So the agent gets a
        // home of its own, with links to the user's login, extensions and skills, and a copy of their settings.
        let (home, own_home) = (std::env::home_dir().context("there is no home folder")?, launch.dir.join("gemini"));
        link_entries(&folder(HOME_VARIABLE, &home, ""), &own_home, |name| name == ".agents" || name == ".env")?;
        link_entries(&gemini_home(&home), &own_home.join(".gemini"), |name| !PRIVATE.iter().any(|own| name == *own))?;

        let mut settings = users_settings(&gemini_home(&home).join("settings.json"))?;
        let context_files = match settings["context"]["fileName"].clone() {
            Value::Array(_) => json!([INSTRUCTIONS]),
            Value::String(name) => json!([name, INSTRUCTIONS]),
            _ => json!(["GEMINI.md", INSTRUCTIONS]),
        };
        overlay(&mut settings, json!({ "context": { "fileName": context_files } }));
        overlay(&mut settings, serde_json::from_str(&launch.hooks(include_str!("../../hooks/gemini.json"))?)?);
        if launch.gateway.is_some() {
            overlay(&mut settings, json!({ "security": { "auth": { "selectedType": "gemini-api-key" } } }));
        }
        launch.file("gemini/.gemini/settings.json", settings.to_string())?;
        launch.file("gemini/hide-keys.sh", key_hiding_script()?)?;
        Ok(Invocation::new(Events::new(Self, launch))
            .flags(launch.either("--output-format stream-json", ""))
            .flags("--skip-trust --approval-mode yolo")
            .optional("--model", launch.model)
            .optional("--resume", launch.session)
            .env("GEMINI_SANDBOX", "false")
            // Bash expands this value, so the path itself could not be given.
            .env("BASH_ENV", format!("${HOME_VARIABLE}/hide-keys.sh"))
            .env(HOME_VARIABLE, own_home))
    }

    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        environment.set("GOOGLE_GEMINI_BASE_URL", &gateway.base_url).set("GEMINI_API_KEY", &gateway.token);
        // Gemini would fill in an unset variable from an `.env` file.
        environment.set("GOOGLE_API_KEY", "").set("GEMINI_CLI_CUSTOM_HEADERS", "");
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

/// What bash runs before each command. Gemini's own redaction would take the project's tokens away too.
fn key_hiding_script() -> Result<String> {
    let keys = Vec::from_iter(credentials::all_keys()).join(" ");
    let users_own = match environment::get("BASH_ENV") {
        Some(script) => format!(r#"export BASH_ENV={}; . "$BASH_ENV""#, shlex::try_quote(&script)?),
        None => "unset BASH_ENV".to_owned(),
    };
    // Only Gemini's shell has this variable. A script that starts Gemini must keep the keys.
    Ok(format!(r#"if [ -n "${{GEMINI_CLI-}}" ]; then unset {keys}; {users_own}; fi"#))
}

fn gemini_home(home: &Path) -> PathBuf {
    folder(HOME_VARIABLE, home, "").join(".gemini")
}

fn link_entries(from: &Path, into: &Path, is_wanted: impl Fn(&OsStr) -> bool) -> Result<()> {
    for entry in from.read_dir().into_iter().flatten().flatten().filter(|entry| is_wanted(&entry.file_name())) {
        let link = into.join(entry.file_name());
        files::remove(&link)?;
        symlink(entry.path(), &link).with_context(|| format!("cannot create {}", link.display()))?;
    }
    Ok(())
}

fn users_settings(path: &Path) -> Result<Value> {
    if !path.exists() {
        return Ok(json!({}));
    }
    parse_settings(&files::read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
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

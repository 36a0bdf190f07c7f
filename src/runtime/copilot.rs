//! The GitHub Copilot CLI.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::events::{Dialect, Events, Report, api_error, text, usage_with_cache};
use super::setup::folder;
use super::{Adapter, Features, Gateway, Invocation, Launch, Terminal, credentials};
use crate::sys::environment::{self, Changes};
use crate::sys::files;

const INSTRUCTIONS_VARIABLE: &str = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS";

pub struct Copilot;

impl Adapter for Copilot {
    fn program(&self) -> Option<&'static str> {
        Some("copilot")
    }

    fn features(&self) -> Features {
        Features::USUAL
    }

    fn terminal(&self) -> Terminal {
        Terminal::Resumes
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let plugin = launch.dir.join("copilot");
        launch.file("copilot/plugin.json", r#"{"name":"sw"}"#)?;
        launch.file("copilot/hooks.json", launch.hooks(include_str!("../../hooks/copilot.json"))?)?;
        launch.file("copilot/sw.instructions.md", launch.instructions)?;
        let mut instruction_folders = OsString::from(&plugin);
        if let Some(theirs) = environment::get(INSTRUCTIONS_VARIABLE) {
            instruction_folders.push(format!(",{theirs}"));
        }

        // The `task` tool starts a subagent, which would take its parent's mail.
        Ok(start(launch)?
            .flags("--allow-all --no-ask-user --excluded-tools=task")
            .option("--secret-env-vars", Vec::from_iter(credentials::all_keys()).join(","))
            .option("--plugin-dir", plugin)
            .env(INSTRUCTIONS_VARIABLE, instruction_folders))
    }

    /// The list names no tool that there is.
    fn one_shot(&self, launch: &Launch) -> Result<Option<Invocation>> {
        Ok(Some(start(launch)?.flags("--available-tools=none --disable-builtin-mcps --no-custom-instructions")))
    }

    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        for setting in ["TYPE", "API_KEY_COMMAND", "HEADERS", "WIRE_API", "TRANSPORT", "MODEL_ID", "WIRE_MODEL"] {
            environment.remove(format!("COPILOT_PROVIDER_{setting}"));
        }
        environment.set("COPILOT_PROVIDER_BASE_URL", gateway.openai_url());
        environment.set("COPILOT_PROVIDER_API_KEY", &gateway.token);
        Ok(())
    }

    fn api_keys(&self) -> &'static [&'static str] {
        &["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"]
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        vec![folder("COPILOT_HOME", home, ".copilot"), folder("XDG_CACHE_HOME", home, ".cache").join("copilot")]
    }
}

fn start(launch: &Launch) -> Result<Invocation> {
    let (session, usage_file) = (launch.session_or_new(), launch.dir.join("usage.json"));
    files::remove(&usage_file)?;
    let turn = Turn { session: session.clone(), usage_file: usage_file.clone(), has_failed: false };
    Ok(Invocation::new(Events::new(turn, launch))
        .flags(launch.either("--output-format json", ""))
        .optional("--model", launch.model)
        .option("--session-id", session)
        .option("--usage-output-file", usage_file))
}

struct Turn {
    session: String,
    usage_file: PathBuf,
    has_failed: bool,
}

impl Dialect for Turn {
    fn event(&mut self, event: &Value, report: &mut Report) {
        let data = &event["data"];
        match text(&event["type"]) {
            "user.message" => report.session(Some(&self.session)),
            "assistant.message" => report.said(text(&data["content"])),
            "tool.execution_start" => report.called(&data["toolName"], &data["arguments"]),
            "tool.execution_complete" => {
                let exit_code = data["shellExecution"]["exitCode"].as_i64().unwrap_or(0);
                report.returned(data["success"] != true || exit_code != 0);
            }
            "session.error" => {
                self.has_failed = true;
                report.failed(api_error(data["statusCode"].as_u64(), text(&data["message"])));
            }
            "result" if event["exitCode"] == 0 && !self.has_failed => report.succeeded(),
            _ => {}
        }
    }

    /// No event has the tokens.
    fn after_exit(&mut self, report: &mut Report) {
        let written = std::fs::read(&self.usage_file).unwrap_or_default();
        let totals: Value = serde_json::from_slice(&written).unwrap_or_default();
        for (model, metrics) in totals["modelMetrics"].as_object().into_iter().flatten() {
            let usage = &metrics["usage"];
            report.model.clone_from(model);
            let total = usage_with_cache(&usage["inputTokens"], &usage["cacheReadTokens"], &usage["outputTokens"]);
            report.spent_in_all(model, total);
        }
    }
}

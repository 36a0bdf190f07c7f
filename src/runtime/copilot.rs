//! The GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::api_errors::api_error;
use super::events::{Dialect, Events, Report, text, usage_with_cache};
use super::growing::GrowingFile;
use super::plugin::Reports;
use super::setup::folder;
use super::{Adapter, Features, Gateway, Invocation, Launch, Screen, Terminal, credentials};
use crate::sys::environment::{self, Changes};
use crate::sys::files;

const INSTRUCTIONS_VARIABLE: &str = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS";
const FEATURES_VARIABLE: &str = "COPILOT_CLI_ENABLED_FEATURE_FLAGS";

pub struct Copilot;

impl Adapter for Copilot {
    fn program(&self) -> Option<&'static str> {
        Some("copilot")
    }

    fn features(&self) -> Features {
        Features::USUAL
    }

    fn terminal(&self) -> Terminal {
        Terminal::Observed(|launch| Box::new(Reports::new(Turn::default(), launch, Some(read_screen))))
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let plugin = launch.dir.join("copilot");
        launch.file("copilot/plugin.json", r#"{"name":"sw"}"#)?;
        launch.file("copilot/hooks.json", launch.hooks(include_str!("../../hooks/copilot.json"))?)?;
        launch.file("copilot/sw.instructions.md", launch.instructions)?;

        // The `task` tool starts a subagent, which would take its parent's mail.
        let invocation = start(launch)?
            .flags("--allow-all --no-ask-user --excluded-tools=task")
            .option("--secret-env-vars", Vec::from_iter(credentials::all_keys()).join(","))
            .option("--plugin-dir", &plugin)
            .env(INSTRUCTIONS_VARIABLE, before_the_users(&plugin.to_string_lossy(), INSTRUCTIONS_VARIABLE));
        if !launch.interactive {
            files::remove(&plugin.join("extensions"))?;
            return Ok(invocation);
        }
        launch.file(
            "copilot/extensions/sw/extension.mjs",
            include_str!("../../hooks/copilot/extensions/sw/extension.js"),
        )?;
        // Or Node would go by the package.json of the repository, which is above this folder.
        launch.file("package.json", r#"{"type":"module"}"#)?;
        // `--experimental` would turn extensions on too, but is saved in the user's settings.
        let invocation = invocation.env(FEATURES_VARIABLE, before_the_users("EXTENSIONS", FEATURES_VARIABLE));
        launch.prepare_plugins()?;
        Ok(Invocation { input: launch.input(), ..invocation })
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
        vec![copilot_home(home), folder("XDG_CACHE_HOME", home, ".cache").join("copilot")]
    }
}

fn start(launch: &Launch) -> Result<Invocation> {
    let (session, home) = (launch.session_or_new(), environment::home()?);
    let record = copilot_home(&home).join("session-state").join(&session).join("events.jsonl");
    let turn =
        Turn { session: Some(session.clone()), record: Some(GrowingFile::from_now_on(record)), has_failed: false };
    Ok(Invocation::new(Events::new(turn, launch))
        .flags(launch.either("--output-format json", ""))
        .optional("--model", launch.model)
        // In a terminal it would go back to the folder where the conversation began.
        .option("-C", launch.worktree)
        .option("--session-id", session))
}

/// A dialog's box starts in the first column, and what the agent prints is further in.
fn read_screen(screen: &str) -> Screen {
    let is_asking = screen.lines().any(|line| line.starts_with('│') && line.contains("enter to select"));
    if is_asking { Screen::Dialog } else { Screen::Other }
}

fn copilot_home(home: &Path) -> PathBuf {
    folder("COPILOT_HOME", home, ".copilot")
}

/// For a variable that holds a list.
fn before_the_users(ours: &str, variable: &str) -> String {
    environment::get(variable).map_or_else(|| ours.to_owned(), |theirs| format!("{ours},{theirs}"))
}

#[derive(Default)]
struct Turn {
    session: Option<String>,
    /// The session's own file, since no event that is printed has the tokens.
    record: Option<GrowingFile>,
    has_failed: bool,
}

fn count_call(usage: &Value, report: &mut Report) {
    report.uses(&usage["model"]);
    report.spent(usage_with_cache(&usage["inputTokens"], &usage["cacheReadTokens"], &usage["outputTokens"]));
}

impl Dialect for Turn {
    fn event(&mut self, event: &Value, report: &mut Report) {
        self.catch_up(report);
        let data = &event["data"];
        match text(&event["type"]) {
            "user.message" => report.session(self.session.as_deref()),
            "assistant.turn_start" => self.has_failed = false,
            "assistant.usage" if self.record.is_none() => count_call(data, report),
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

    fn catch_up(&mut self, report: &mut Report) {
        for line in self.record.iter_mut().flatten() {
            let entry: Value = serde_json::from_str(&line).unwrap_or_default();
            if entry["type"] == "session.usage_record" {
                count_call(&entry["data"]["usage"], report);
            }
        }
    }
}

//! Pi.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::api_errors::api_error;
use super::events::{Dialect, Events, Report, items, text, tokens};
use super::plugin::Reports;
use super::setup::{GATEWAY_TOKEN, entries, folder};
use super::{Adapter, Ending, Features, Gateway, Invocation, Launch, Screen, Terminal};
use crate::model::usage::Usage;
use crate::sys::environment::Changes;
use crate::sys::files;

pub struct Pi;

impl Adapter for Pi {
    fn program(&self) -> Option<&'static str> {
        Some("pi")
    }

    fn features(&self) -> Features {
        Features::USUAL
    }

    fn terminal(&self) -> Terminal {
        Terminal::Observed(|launch| Box::new(Reports::new(Self, launch, Some(read_screen))))
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let sessions = launch.dir.join("sessions");
        entries(sessions.clone()).try_for_each(|session| move_session(&session, launch.worktree))?;
        let attached = launch.terminal_plugin("attached.js", include_str!("../../hooks/pi-attached.js"))?;
        Ok(with_extension(launch)?
            .flags(launch.either("--print --mode json", ""))
            // Given an id that it finds under another folder's name, Pi would stop to ask a question.
            .option("--session-dir", sessions)
            .optional("--session", launch.session)
            .option("--append-system-prompt", launch.file("instructions.md", launch.instructions)?)
            .optional("--extension", attached))
    }

    /// sw's extension is there for a gateway.
    fn one_shot(&self, launch: &Launch) -> Result<Option<Invocation>> {
        let invocation =
            with_extension(launch)?.flags("--print --mode json --no-session --no-tools --no-skills --no-context-files");
        Ok(Some(invocation))
    }

    /// The extension registers the provider.
    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        environment.set("SW_GATEWAY_URL", gateway.openai_url()).set("SW_GATEWAY_MODEL", &gateway.model);
        environment.set(GATEWAY_TOKEN, &gateway.token);
        Ok(())
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        vec![folder("PI_CODING_AGENT_DIR", home, ".pi/agent")]
    }
}

/// Pi asks this about a conversation from outside `--session-dir`, which a person can have opened.
fn read_screen(screen: &str) -> Screen {
    let is_asking = screen.lines().last().is_some_and(|line| line.contains("Fork this session"));
    if is_asking { Screen::Dialog } else { Screen::Other }
}

/// Pi works in the folder that a conversation's first line names, which may by now be another task's worktree.
fn move_session(file: &Path, worktree: &Path) -> Result<()> {
    let bytes = std::fs::read(file).unwrap_or_default();
    let (first_line, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap_or(0));
    let mut header: Value = serde_json::from_slice(first_line).unwrap_or_default();
    if header["cwd"].as_str().is_none_or(|folder| worktree == Path::new(folder)) {
        return Ok(());
    }
    header["cwd"] = serde_json::to_value(worktree)?;
    files::write_atomically(file, [header.to_string().as_bytes(), rest].concat())
}

fn with_extension(launch: &Launch) -> Result<Invocation> {
    launch.prepare_plugins()?;
    Ok(Invocation { input: launch.input(), ..Invocation::new(Events::new(Pi, launch)) }
        .optional("--model", launch.model_with_provider())
        .option("--extension", launch.file("plugin.js", include_str!("../../hooks/pi.js"))?))
}

impl Dialect for Pi {
    const SESSION_GONE: Option<&'static str> = Some("No session found");

    fn event(&mut self, event: &Value, report: &mut Report) {
        match text(&event["type"]) {
            "session" => report.session(event["id"].as_str()),
            "tool_execution_start" => report.called(&event["toolName"], &event["args"]),
            "tool_execution_end" => report.returned(event["isError"] == true),
            "auto_retry_start" => report.warn(&format!("API error ({}); Pi tries again", text(&event["errorMessage"]))),
            "message_end" if event["message"]["role"] == "assistant" => answered(&event["message"], report),
            _ => {}
        }
    }
}

/// Pi exits with 0 after an error too, so its last message is the verdict.
fn answered(message: &Value, report: &mut Report) {
    report.said(&items(&message["content"]).map(|block| text(&block["text"])).collect::<String>());
    let usage = &message["usage"];
    report.uses(&message["model"]);
    report.spent(Usage {
        input_tokens: tokens(&usage["input"]) + tokens(&usage["cacheWrite"]),
        cached_tokens: tokens(&usage["cacheRead"]),
        output_tokens: tokens(&usage["output"]),
        usd: usage["cost"]["total"].as_f64(),
    });
    match text(&message["stopReason"]) {
        "stop" => report.succeeded(),
        "toolUse" => {}
        "error" => report.failed(api_error(None, text(&message["errorMessage"]))),
        reason => report.failed(Ending::Crashed(format!("Pi ended its turn early ({reason})"))),
    }
}

//! The Gemini CLI.

mod chat;
mod observer;
mod stream;

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use self::stream::Turn;
use super::events::Events;
use super::setup::{folder, mentions, overlay, parse_settings};
use super::{Adapter, Features, Gateway, Input, Invocation, Launch, Terminal};
use crate::sys::environment::{self, Changes};
use crate::sys::files;

const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const INSTRUCTIONS: &str = "sw-instructions.md";
const SESSION_GONE: &str = "Error resuming session";
/// What an agent does not share with the user: what sw adds to, and the conversations with their index.
const PRIVATE: [&str; 5] = ["settings.json", "commands", "tmp", "history", "projects.json"];

pub struct Gemini;

impl Adapter for Gemini {
    fn program(&self) -> Option<&'static str> {
        Some("gemini")
    }

    fn features(&self) -> Features {
        Features::USUAL
    }

    fn terminal(&self) -> Terminal {
        Terminal::Observed(|launch| {
            let resumption = launch.session.and_then(|session| chat::Resumption::of(&agents_home(launch), session));
            Box::new(observer::Chats::new(launch.prompt, resumption))
        })
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        // Outside a code fence, Gemini replaces each `@word` with the file of that name or with an error.
        let fence = "`".repeat(launch.instructions.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 3);
        let instructions = format!("Your instructions:\n\n{fence}\n{}\n{fence}\n", launch.instructions);
        launch.file(&format!("gemini/.gemini/{INSTRUCTIONS}"), instructions)?;

        let mut settings = users_settings()?;
        let context_files = match settings["context"]["fileName"].clone() {
            Value::Array(_) => json!([INSTRUCTIONS]),
            Value::String(name) => json!([name, INSTRUCTIONS]),
            _ => json!(["GEMINI.md", INSTRUCTIONS]),
        };
        overlay(&mut settings, json!({ "context": { "fileName": context_files } }));
        let attached = launch.either("{}", include_str!("../../../hooks/gemini-attached.json"));
        for hooks in [include_str!("../../../hooks/gemini.json"), attached] {
            overlay(&mut settings, serde_json::from_str(&launch.hooks(hooks)?)?);
        }
        let mut invocation = in_own_home(launch, settings)?
            .flags("--approval-mode yolo")
            .optional("--resume", launch.session)
            .before_bash(launch)?;
        if launch.interactive {
            // With either of these it is headless even in a terminal.
            invocation.environment.remove("CI").remove("GITHUB_ACTIONS");
        }
        Ok(invocation)
    }

    fn one_shot(&self, launch: &Launch) -> Result<Option<Invocation>> {
        let no_tools =
            launch.file("no-tools.toml", r#"rule = [{ toolName = "*", decision = "deny", priority = 999 }]"#)?;
        Ok(Some(in_own_home(launch, users_settings()?)?.flags("--extensions none").option("--policy", no_tools)))
    }

    fn cheap_model(&self) -> Option<&'static str> {
        Some("flash")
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

/// Gemini takes hooks only from its home, the project, or system settings that root owns. So the agent gets a home of
/// its own, with links to the user's login, extensions and skills, and these settings.
fn in_own_home(launch: &Launch, mut settings: Value) -> Result<Invocation> {
    let (home, own_home) = (environment::home()?, launch.dir.join("gemini"));
    let commands = agents_home(launch).join("commands");
    files::remove(&commands)?;
    files::create_private_dir(&commands)?;
    link_entries(&folder(HOME_VARIABLE, &home, ""), &own_home, |name| name == ".agents" || name == ".env")?;
    link_entries(&gemini_home(&home), &agents_home(launch), |name| !PRIVATE.iter().any(|own| name == *own))?;
    link_entries(&gemini_home(&home).join("commands"), &commands, |_| true)?;
    if launch.gateway.is_some() {
        overlay(&mut settings, json!({ "security": { "auth": { "selectedType": "gemini-api-key" } } }));
    }
    launch.file("gemini/.gemini/settings.json", settings.to_string())?;

    if launch.prompts_terminal() {
        Gemini::write_opening_command(launch)?;
    }
    let invocation = Invocation::new(Events::new(Turn::new(launch), launch))
        .flags(launch.either("--output-format stream-json", ""))
        .flags("--skip-trust")
        .optional("--model", launch.model)
        .optional("--prompt-interactive", launch.prompts_terminal().then_some(observer::OPENING_COMMAND))
        .env("GEMINI_SANDBOX", "false")
        .env(HOME_VARIABLE, own_home);
    Ok(Invocation { input: if launch.interactive { Input::Terminal } else { verbatim(launch)? }, ..invocation })
}

/// Gemini pastes in a file for each `@path` in a prompt, but passes on what follows a command as it is.
fn verbatim(launch: &Launch) -> Result<Input> {
    // With no text of its own the message would begin with a slash, and be left out of a resumed conversation.
    launch.file("gemini/.gemini/commands/sw-says.toml", r#"prompt = "From sw:""#)?;
    launch.file("prompt.md", format!("/sw-says\n\n{}", launch.prompt)).map(Input::File)
}

/// What the agent has in place of the user's `gemini_home`.
fn agents_home(launch: &Launch) -> PathBuf {
    launch.dir.join("gemini/.gemini")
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

fn users_settings() -> Result<Value> {
    let path = gemini_home(&environment::home()?).join("settings.json");
    if !path.exists() {
        return Ok(json!({}));
    }
    parse_settings(&files::read_text(&path)?).with_context(|| format!("cannot read {}", path.display()))
}

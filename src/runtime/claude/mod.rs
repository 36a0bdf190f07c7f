//! Claude Code.

mod observer;
mod plain;
mod stream;

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::setup::{GATEWAY_TOKEN, folder, mentions, overlay};
use super::{Adapter, Confine, Features, Gateway, Grants, Honoured, Invocation, Launch, Terminal};
use crate::model::template;
use crate::sys::environment::{self, Changes};

/// Leaves out the tools that start other agents, wait for a person or move to another worktree.
const READING_TOOLS: &str = "Bash,Read,Glob,Grep,Skill,WebFetch,WebSearch";
const WRITING_TOOLS: &str = "Edit,Write,NotebookEdit";

pub struct Claude;

impl Adapter for Claude {
    fn program(&self) -> Option<&'static str> {
        Some("claude")
    }

    fn features(&self) -> Features {
        Features { confinement: Confine::Shell, ..Features::USUAL }
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let tools = if launch.writes { format!("{READING_TOOLS},{WRITING_TOOLS}") } else { READING_TOOLS.to_owned() };
        Ok(in_session(launch, hooks(launch)?)?
            .option("--append-system-prompt-file", launch.file("instructions.md", launch.instructions)?)
            // Otherwise a resumed session keeps the role as it was at its first request.
            .flags("--system-prompt-snapshot off")
            // Under `dontAsk` no hook can allow an edit of a file such as `.cargo/config.toml`.
            .option("--permission-mode", if launch.writes { "acceptEdits" } else { "dontAsk" })
            .option("--tools", tools)
            .env("CLAUDE_CODE_SHELL_PREFIX", launch.shell)
            // A command in the background would hold the process open after its turn.
            .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
            .env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "1000")
            // A title costs a model call.
            .env("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1")
            .env("BASH_DEFAULT_TIMEOUT_MS", environment::get("BASH_DEFAULT_TIMEOUT_MS").as_deref().unwrap_or("600000")))
    }

    fn launch_plain(&self, launch: &Launch, _: &Grants) -> Result<Option<Invocation>> {
        plain::launch(launch).map(Some)
    }

    fn honour(&self, grants: &Grants) -> Honoured {
        Ok(plain::additions(grants))
    }

    fn shares_sessions(&self) -> bool {
        true
    }

    fn stops_at_budget(&self) -> bool {
        true
    }

    fn terminal(&self) -> Terminal {
        Terminal::Observed(|_| Box::<observer::Sessions>::default())
    }

    fn one_shot(&self, launch: &Launch) -> Result<Option<Invocation>> {
        let invocation = start(launch)
            .flags("--no-session-persistence --strict-mcp-config")
            .option("--settings", gateway_settings(launch.gateway).to_string())
            .option("--tools", "");
        Ok(Some(invocation))
    }

    fn cheap_model(&self) -> Option<&'static str> {
        Some("haiku")
    }

    fn use_gateway(&self, gateway: &Gateway, changes: &mut Changes) -> Result<()> {
        changes.set("ANTHROPIC_BASE_URL", &gateway.base_url).set("ANTHROPIC_AUTH_TOKEN", &gateway.token);
        changes.set(GATEWAY_TOKEN, &gateway.token);
        changes.set("ANTHROPIC_API_KEY", "").remove("CLAUDE_CODE_OAUTH_TOKEN").remove("ANTHROPIC_CUSTOM_HEADERS");
        for family in ["HAIKU", "SONNET", "OPUS"] {
            changes.set(format!("ANTHROPIC_DEFAULT_{family}_MODEL"), &gateway.model);
        }
        Ok(())
    }

    fn api_keys(&self) -> &'static [&'static str] {
        &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
    }

    fn has_subscription(&self, home: &Path) -> bool {
        let folder = |usual| folder("CLAUDE_CONFIG_DIR", home, usual);
        environment::get("CLAUDE_CODE_OAUTH_TOKEN").is_some()
            || mentions(&folder(".claude").join(".credentials.json"), "\"claudeAiOauth\"")
            // On macOS the login itself is in the keychain, and only the account is in a file.
            || mentions(&folder("").join(".claude.json"), "\"oauthAccount\"")
    }
}

fn start(launch: &Launch) -> Invocation {
    Invocation::new(stream::Stream::default())
        .flags(launch.either("-p --output-format stream-json --verbose", ""))
        .optional("--model", launch.model)
        // An `@path` in mail, an artifact or a gate's output stays text.
        .env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1")
}

fn in_session(launch: &Launch, mut settings: Value) -> Result<Invocation> {
    overlay(&mut settings, gateway_settings(launch.gateway));
    let budget = (!launch.interactive).then(|| format!("{:.6}", launch.budget_usd.max(1e-6)));
    Ok(start(launch)
        .optional("--max-budget-usd", budget)
        .option(if launch.session.is_some() { "--resume" } else { "--session-id" }, launch.session_or_new())
        .option("--settings", launch.file("settings.json", settings.to_string())?))
}

fn hooks(launch: &Launch) -> Result<Value> {
    let sw = json!({ "sw": serde_json::to_string(launch.sw)? });
    let fill = |settings| Ok::<Value, anyhow::Error>(serde_json::from_str(&template::render(settings, &sw)?)?);
    let mut settings = fill(include_str!("../../../hooks/claude.json"))?;
    // A headless run would wait for the hook that sleeps in the background.
    if launch.interactive {
        overlay(&mut settings, fill(include_str!("../../../hooks/claude-attached.json"))?);
    }
    Ok(settings)
}

/// Keys and addresses in the user's own settings would win over the environment, and so reach the wrong provider.
/// The token comes through a helper, which keeps it out of this file.
fn gateway_settings(gateway: Option<&Gateway>) -> Value {
    let Some(gateway) = gateway else { return json!({}) };
    let env = json!({
        "ANTHROPIC_BASE_URL": gateway.base_url,
        "ANTHROPIC_API_KEY": "",
        "ANTHROPIC_AUTH_TOKEN": "",
        "ANTHROPIC_CUSTOM_HEADERS": "",
    });
    json!({ "apiKeyHelper": format!("printenv {GATEWAY_TOKEN}"), "env": env })
}

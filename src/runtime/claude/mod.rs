//! Claude Code.

mod observer;
mod plain;
mod stream;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::setup::{GATEWAY_TOKEN, folder, mentions, overlay};
use super::{Adapter, Confine, Features, Gateway, Grants, Honoured, Input, Invocation, Launch, Memory, Terminal};
use crate::model::template;
use crate::sys::environment::{self, Changes};
use crate::sys::files;

/// Leaves out the tools that start other agents, wait for a person or move to another worktree.
const READING_TOOLS: &str = "Bash,Read,Glob,Grep,Skill,WebFetch,WebSearch";
const WRITING_TOOLS: &str = "Edit,Write,NotebookEdit";

pub struct Claude;

impl Adapter for Claude {
    fn program(&self) -> Option<&'static str> {
        Some("claude")
    }

    fn features(&self) -> Features {
        Features {
            memory: Memory::Session,
            claims_by_exit: false,
            takes_instructions: true,
            confinement: Confine::Shell,
        }
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let (settings, instructions) = (launch.dir.join("settings.json"), launch.dir.join("instructions.md"));
        files::write_atomically(&settings, hooks(launch)?.to_string())?;
        files::write_atomically(&instructions, launch.instructions)?;

        let mut args: Vec<OsString> = Vec::new();
        if !launch.interactive {
            let budget = format!("{:.6}", launch.budget_usd.max(1e-6));
            args.extend(
                ["-p", "--output-format", "stream-json", "--verbose", "--max-budget-usd", &budget].map(Into::into),
            );
        }
        let mut option = |name: &str, value: OsString| args.extend([name.into(), value]);
        match launch.session {
            Some(session) => option("--resume", session.into()),
            None => option("--session-id", uuid::Uuid::new_v4().to_string().into()),
        }
        if let Some(model) = launch.model {
            option("--model", model.into());
        }
        option("--settings", settings.into());
        option("--append-system-prompt-file", instructions.into());
        // Otherwise a resumed session keeps the role as it was at its first request.
        option("--system-prompt-snapshot", "off".into());
        // Under `dontAsk` no hook can allow an edit of a file such as `.cargo/config.toml`.
        option("--permission-mode", if launch.writes { "acceptEdits" } else { "dontAsk" }.into());
        option(
            "--tools",
            if launch.writes { format!("{READING_TOOLS},{WRITING_TOOLS}").into() } else { READING_TOOLS.into() },
        );

        let mut changes = Changes::default();
        changes.set("CLAUDE_CODE_SHELL_PREFIX", launch.shell);
        // A command in the background would hold the process open after its turn.
        changes.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1").set("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "1000");
        // An `@path` in mail or in a gate's output stays text.
        changes.set("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
        // A title costs a model call.
        changes.set("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1");
        if environment::get("BASH_DEFAULT_TIMEOUT_MS").is_none() {
            changes.set("BASH_DEFAULT_TIMEOUT_MS", "600000");
        }
        Ok(Invocation { args, environment: changes, input: Input::Prompt, reader: Box::<stream::Stream>::default() })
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
        let invocation = Invocation::new(stream::Stream::default())
            .flags("-p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config")
            .option("--settings", gateway_settings(launch.gateway).to_string())
            .option("--tools", "")
            .optional("--model", launch.model)
            .env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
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

fn hooks(launch: &Launch) -> Result<Value> {
    let sw = json!({ "sw": serde_json::to_string(launch.sw)? });
    let fill = |settings| Ok::<Value, anyhow::Error>(serde_json::from_str(&template::render(settings, &sw)?)?);
    let mut settings = fill(include_str!("../../../hooks/claude.json"))?;
    overlay(&mut settings, gateway_settings(launch.gateway));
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

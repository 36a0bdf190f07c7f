//! Codex.

mod observer;
mod rollout;
mod stream;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use self::stream::Turn;
use super::events::Events;
use super::setup::{GATEWAY, GATEWAY_TOKEN, folder, mentions};
use super::{Adapter, Additions, Features, Gateway, Grants, Honoured, Invocation, Launch, Terminal, credentials};
use crate::model::graph::PermissionMode;
use crate::sys::environment::{self, Changes};

pub struct Codex;

impl Adapter for Codex {
    fn program(&self) -> Option<&'static str> {
        Some("codex")
    }

    /// Codex takes instructions only on its command line, where anyone could read the task.
    fn features(&self) -> Features {
        Features::WITHOUT_INSTRUCTIONS
    }

    fn terminal(&self) -> Terminal {
        Terminal::Observed(|launch| Box::new(observer::Threads::new(launch)))
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let attached = launch.either("", include_str!("../../../hooks/codex-attached.toml"));
        let hooks = launch.hooks(&[include_str!("../../../hooks/codex.toml"), attached].concat())?;
        let keys = credentials::all_keys().filter(|key| launch.gateway.is_none() && environment::get(key).is_some());
        let settings = hooks.lines().map(str::to_owned).chain(keys.map(hidden_from_shell)).collect();
        // sw's sandbox is around all of Codex, whose own cannot keep the store writable for a read-only role.
        // Without the last flag Codex skips sw's hooks in silence.
        Ok(exec(launch, "--sandbox danger-full-access --dangerously-bypass-hook-trust", settings))
    }

    /// The permission mode chooses one of Codex's own sandboxes. With no hooks, mail waits for the next turn.
    fn launch_plain(&self, launch: &Launch, grants: &Grants) -> Result<Option<Invocation>> {
        let sandbox = match grants.permission_mode {
            Some(PermissionMode::Plan) => "--sandbox read-only",
            Some(PermissionMode::BypassPermissions) => "--sandbox danger-full-access",
            _ => "--sandbox workspace-write",
        };
        Ok(Some(exec(launch, sandbox, Vec::new())))
    }

    fn shares_sessions(&self) -> bool {
        true
    }

    /// Codex asks about no tool, so there is none left to grant.
    fn honour(&self, grants: &Grants) -> Honoured {
        if grants.is_plain && grants.subagent.is_none() { Ok(Additions::default()) } else { grants.by_fence() }
    }

    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        environment.set(GATEWAY_TOKEN, &gateway.token);
        Ok(())
    }

    fn api_keys(&self) -> &'static [&'static str] {
        &["CODEX_API_KEY", "OPENAI_API_KEY"]
    }

    fn has_subscription(&self, home: &Path) -> bool {
        mentions(&codex_home(home).join("auth.json"), "\"refresh_token\"")
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        vec![codex_home(home)]
    }
}

fn exec(launch: &Launch, flags: &'static str, mut settings: Vec<String>) -> Invocation {
    if let Some(gateway) = launch.gateway {
        let url = json!(gateway.openai_url());
        settings.extend([
            format!(r#"model_provider="{GATEWAY}""#),
            format!(r#"model_providers.{GATEWAY}={{name="{GATEWAY}",base_url={url},env_key="{GATEWAY_TOKEN}"}}"#),
            hidden_from_shell(GATEWAY_TOKEN),
        ]);
    }
    let invocation = Invocation::new(Events::new(Turn::new(launch), launch))
        .flags(launch.either("exec --json", "--no-daemon"))
        .flags(flags)
        // In a terminal it would ask which folder to use for a thread that began in another.
        .optional("--cd", launch.interactive.then_some(launch.worktree))
        .optional("--model", launch.model);
    let settings = settings.iter().filter(|line| !line.starts_with('#'));
    let invocation = settings.fold(invocation, |invocation, setting| invocation.option("--config", setting));
    let mut invocation = invocation.optional("resume", launch.session).flags(launch.either("-", ""));
    invocation.args.extend(launch.prompts_terminal().then(|| observer::OPENING_PROMPT.into()));
    Invocation { input: launch.input(), ..invocation }
}

/// An `exclude` list would replace the user's own, where this table is merged with theirs.
fn hidden_from_shell(variable: &str) -> String {
    format!(r#"shell_environment_policy.set.{variable}="""#)
}

fn codex_home(home: &Path) -> PathBuf {
    folder("CODEX_HOME", home, ".codex")
}

fn find_rollout(thread: &str) -> Option<PathBuf> {
    rollout::find(&codex_home(&std::env::home_dir()?), thread)
}

//! Claude Code for a node of a graph.

use anyhow::Result;
use serde_json::json;

use super::stream::Stream;
use crate::runtime::setup::overlay;
use crate::runtime::{Additions, Grants, Invocation, Launch};

/// Of two `--permission-mode` options the last counts, so a node's replaces a role's.
pub(super) fn additions(grants: &Grants) -> Additions {
    let options = [
        grants.permission_mode.map(|mode| format!("--permission-mode={mode}")),
        (!grants.allowed_tools.is_empty()).then(|| format!("--allowedTools={}", grants.allowed_tools.join(","))),
        grants.subagent.map(|name| format!("--agent={name}")),
    ];
    Additions { args: options.into_iter().flatten().map(Into::into).collect(), ..Additions::default() }
}

/// The user's own Claude Code, with nothing of sw's but the hooks that bring mail.
pub(super) fn launch(launch: &Launch) -> Result<Invocation> {
    let mail = json!([{ "hooks": [{ "type": "command", "command": launch.sw, "args": ["mail", "check", "--inject"], "timeout": 30 }] }]);
    let hooks = json!({ "SessionStart": mail, "PostToolBatch": mail, "Stop": mail });
    let mut settings = json!({ "disableAllHooks": false, "hooks": hooks });
    overlay(&mut settings, super::gateway_settings(launch.gateway));
    let settings = launch.file("settings.json", settings.to_string())?;
    Ok(Invocation::new(Stream::default())
        .flags("-p --output-format stream-json --verbose")
        .option(if launch.session.is_some() { "--resume" } else { "--session-id" }, launch.session_or_new())
        .optional("--model", launch.model)
        .option("--settings", settings)
        .option("--max-budget-usd", format!("{:.6}", launch.budget_usd.max(1e-6)))
        // An `@path` in an artifact or an input stays text.
        .env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1"))
}

//! Claude Code for a node of a graph.

use anyhow::Result;
use serde_json::json;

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
    super::in_session(launch, json!({ "disableAllHooks": false, "hooks": hooks }))
}

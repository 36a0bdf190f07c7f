//! Starts a node's agent CLI with the options that the graph gives it.

use anyhow::{Result, anyhow};

use crate::model::run::Kind;
use crate::runtime::{Grants, Invocation, Launch};
use crate::sys::process::Exit;
use crate::worker::runner::TurnContext;

/// Also says whether the CLI runs inside sw's fence, which a plain node does only where its CLI has no limits of its own.
pub fn invocation(context: &TurnContext, launch: &Launch) -> Result<(Invocation, bool)> {
    let adapter = context.runtime.adapter;
    let Some(spec) = context.node.as_ref().and_then(|node| node.spec.node.agent()) else {
        return Ok((adapter.launch(launch)?, true));
    };
    let grants = Grants::of(spec);
    let unfenced = if grants.is_plain { adapter.launch_plain(launch, &grants)? } else { None };
    let is_fenced = unfenced.is_none();
    let mut invocation = unfenced.map_or_else(|| adapter.launch(launch), Ok)?;
    let added = adapter
        .honour(&grants)
        .map_err(|key| anyhow!("the runtime `{}` cannot honour `{key}`", context.runtime.name))?;
    invocation.args.extend(added.args);
    invocation.environment.extend(&added.environment);
    Ok((invocation, is_fenced))
}

/// Notes how a plain node's process ended, and disregards its status if the node's check leaves that out.
pub fn heeded_exit(context: &TurnContext, exit: Exit) -> Exit {
    let Some(node) = context.node.as_ref().filter(|node| node.member.kind == Kind::Plain) else { return exit };
    node.exit.set(Some(exit));
    if !node.spec.node.check.exit_zero && matches!(exit, Exit::Code(_)) { Exit::Code(0) } else { exit }
}

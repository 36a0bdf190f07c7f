//! Starts a node's agent CLI with the options that the graph gives it.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::{Result, anyhow};

use crate::runtime::{Ending, Grants, Invocation, Launch, Reader, Signal};
use crate::sys::process::Exit;
use crate::worker::runner::TurnContext;

/// Also says whether the CLI runs inside sw's fence, which a plain node does only where its CLI has no limits of its own.
pub fn invocation(context: &TurnContext, launch: &Launch) -> Result<(Invocation, bool)> {
    let adapter = context.runtime.adapter;
    let Some((node, spec)) = context.node.as_ref().and_then(|node| Some((node, node.spec.node.agent()?))) else {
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
    if grants.is_plain {
        let minds_status = node.spec.node.check.exit_zero;
        invocation.reader = Box::new(StatusReader { inner: invocation.reader, minds_status, exit: node.exit.clone() });
    }
    Ok((invocation, is_fenced))
}

/// Notes how the process ended, and disregards its status for a node whose check leaves that out.
struct StatusReader {
    inner: Box<dyn Reader>,
    minds_status: bool,
    exit: Rc<Cell<Option<Exit>>>,
}

impl Reader for StatusReader {
    fn line(&mut self, line: &str) -> Vec<Signal> {
        self.inner.line(line)
    }

    fn catch_up(&mut self) -> Vec<Signal> {
        self.inner.catch_up()
    }

    fn after_exit(&mut self) -> Vec<Signal> {
        self.inner.after_exit()
    }

    fn finish(&mut self, exit: Exit, stderr: &str) -> Ending {
        self.exit.set(Some(exit));
        let is_disregarded = !self.minds_status && matches!(exit, Exit::Code(_));
        self.inner.finish(if is_disregarded { Exit::Code(0) } else { exit }, stderr)
    }
}

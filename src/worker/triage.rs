//! One cheap model call that judges a stalled worker by the end of its log.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::runner::TurnContext;
use crate::guard;
use crate::model::agent::Agent;
use crate::model::ids::Capability;
use crate::model::template;
use crate::model::text::{one_line, tail};
use crate::model::time::Moment;
use crate::model::usage::Usage;
use crate::project::transcript;
use crate::runtime::{Ending, Input, Invocation, Launch, Memory, Reader, Runtime, Signal, credentials};
use crate::schedule::watchdog::Advice;
use crate::store::EventFilter;
use crate::sys::environment::redact;
use crate::sys::files;
use crate::sys::process::Output;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// `None` if triage is turned off, or there is no runtime that can make the call.
pub fn ask(context: &TurnContext, trouble: &str) -> Result<Option<Advice>> {
    let TurnContext { project, config, turn, .. } = context;
    if !config.watchdog.triage {
        return Ok(None);
    }
    let agent = context.agent()?;
    let route = config.capabilities.get(&Capability::new("triage")).cloned().unwrap_or_default();
    let runtime = route.runtime.as_ref().unwrap_or(&turn.engine.runtime);
    let runtime = Runtime::find(config, &agent.orders.checkout, runtime)?;
    let workers_model = turn.engine.model.as_deref().filter(|_| route.runtime.is_none());
    // A worker that goes through a gateway may have no other way to reach a model.
    let model = (route.model.as_deref().or(workers_model.filter(|model| model.contains('/'))))
        .or(runtime.adapter.cheap_model())
        .or(workers_model);
    let connection = credentials::connect(config, &runtime, model)?;
    // The worker's own files are in use.
    let (dir, sw) = (project.agent_dir(&agent.name)?.join("triage"), project.program()?);
    files::create_private_dir(&dir)?;
    let launch = Launch {
        instructions: "",
        prompt: &prompt(context, &agent, trouble)?,
        session: None,
        model: connection.model.as_deref(),
        gateway: connection.gateway.as_ref(),
        worktree: &dir,
        dir: &dir,
        sw: &sw,
        shell: &sw.with_file_name(guard::SHELL_NAME),
        writes: false,
        budget_usd: 0.0,
        interactive: false,
    };
    let is_users_program = route.runtime.is_some() && runtime.adapter.features().memory == Memory::Program;
    let invocation =
        if is_users_program { Some(runtime.adapter.launch(&launch)?) } else { runtime.adapter.one_shot(&launch)? };
    let Some(Invocation { args, environment, input, reader }) = invocation else { return Ok(None) };

    let stdin = if let Input::File(path) = input { files::read_text(&path)? } else { launch.prompt.to_owned() };
    let call = runtime.cmd().args(args).dir(&dir).envs(&credentials::withheld(config));
    let call = call.envs(&connection.environment).envs(&environment).input(stdin);
    let reply = reply_in(context, &call.timeout(TIME_LIMIT).cancel_on(context.latch).output()?, reader)?;
    let first_word = reply.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    first_word.parse().map(Some).ok().with_context(|| format!("the reply was no verdict: {}", one_line(&reply, 100)))
}

fn prompt(context: &TurnContext, agent: &Agent, trouble: &str) -> Result<String> {
    let TurnContext { project, turn, .. } = context;
    let events =
        project.store.events(&EventFilter { task: Some(turn.task), last: Some(30), ..EventFilter::default() })?;
    let log: Vec<String> = events.iter().map(|event| format!("{} {}: {}", event.at, event.kind, event.text)).collect();
    let output = transcript::tail(project, &agent.name, 3000)?;
    let values = json!({ "title": agent.title, "trouble": trouble, "log": log, "output": output, "now": Moment::now().to_string() });
    template::render(include_str!("../../templates/triage.md"), &values)
}

/// Records what the call cost, whether or not it got a reply.
fn reply_in(context: &TurnContext, output: &Output, mut reader: Box<dyn Reader>) -> Result<String> {
    let mut signals: Vec<Signal> = output.text().lines().flat_map(|line| reader.line(line)).collect();
    signals.extend(reader.after_exit());
    let spent = signals.into_iter().fold(Usage::default(), |spent, signal| match signal {
        Signal::Spent { usage, .. } => spent + usage,
        _ => spent,
    });
    context.project.store.write_quietly(|tx| tx.spend(context.turn, &Moment::now().day(), "triage", spent))?;
    match reader.finish(output.exit, &String::from_utf8_lossy(&output.stderr)) {
        Ending::Clean { reply } => Ok(reply),
        Ending::Crashed(why) | Ending::Fatal(why) | Ending::Unauthorized(why) | Ending::Limited { why, .. } => {
            bail!("{}", tail(&redact(&why), 600))
        }
        Ending::OverBudget | Ending::SessionGone => bail!("`{}` gave no reply", output.label),
    }
}

//! One cheap model call that judges a stalled worker by the end of its log.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::runner::Shift;
use crate::model::agent::Engine;
use crate::model::ids::Capability;
use crate::model::template;
use crate::model::text::{one_line, tail};
use crate::model::time::Moment;
use crate::project::transcript;
use crate::runtime::{Memory, Runtime, credentials};
use crate::schedule::watchdog::Advice;
use crate::store::EventFilter;
use crate::sys::environment::redact;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// `None` if triage is turned off, or there is no runtime that can make the call.
pub fn ask(shift: &Shift, trouble: &str) -> Result<Option<Advice>> {
    let Shift { project, config, turn, .. } = shift;
    let agent = shift.agent()?;
    let route = config.capabilities.get(&Capability::new("triage")).cloned().unwrap_or_default();
    let is_chosen = route.runtime.is_some();
    let engine = Engine {
        runtime: route.runtime.unwrap_or_else(|| turn.engine.runtime.clone()),
        // A worker that goes through a gateway may have no other way to reach a model.
        model: route.model.or(turn.engine.model.clone().filter(|model| !is_chosen && model.contains('/'))),
    };
    let runtime = Runtime::find(config, &agent.orders.checkout, &engine.runtime)?;
    let connection = credentials::connect(config, &runtime, engine.model.as_deref())?;
    let is_users_program = is_chosen && runtime.adapter.features().memory == Memory::Program;
    let args = runtime
        .adapter
        .one_shot(connection.model.as_deref(), connection.gateway.as_ref())
        .or(is_users_program.then(Vec::new));
    let Some(args) = args.filter(|_| config.watchdog.triage) else { return Ok(None) };

    let events =
        project.store.events(&EventFilter { task: Some(turn.task), last: Some(30), ..EventFilter::default() })?;
    let log: Vec<String> = events.iter().map(|event| format!("{} {}: {}", event.at, event.kind, event.text)).collect();
    let output = transcript::tail(project, &agent.name, 3000)?;
    let values = json!({ "title": agent.title, "trouble": trouble, "log": log, "output": output, "now": Moment::now().to_string() });
    let call = runtime
        .cmd()
        .args(args)
        .dir(&project.agent_dir(&agent.name)?)
        .envs(&credentials::withheld(config))
        .envs(&connection.environment);
    let call = call
        .input(template::render(include_str!("../../templates/triage.md"), &values)?)
        .timeout(TIME_LIMIT)
        .cancel_on(shift.latch);
    let output = call.output()?;
    let (reply, usage) = runtime.adapter.read_one_shot(output.text());
    project.store.write_quietly(|tx| tx.spend(turn, &Moment::now().day(), "triage", usage))?;
    ensure!(output.succeeded(), "`{}` {}: {}", output.label, output.exit, tail(&redact(&output.complaint()), 600));
    let first_word = reply.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    first_word.parse().map(Some).ok().with_context(|| format!("the reply was no verdict: {}", one_line(&reply, 100)))
}

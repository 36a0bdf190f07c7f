//! Runs the user's `notify` command.

use std::time::Duration;

use crate::model::agent::Agent;
use crate::model::config::Config;
use crate::model::ids::TaskId;
use crate::model::text::one_line;
use crate::project::config;
use crate::runtime::credentials;
use crate::sys::environment;
use crate::sys::process::Cmd;

/// The message goes in a variable, so nothing in it is ever shell syntax.
pub fn person(config: &Config, dir: &std::path::Path, task: Option<TaskId>, message: &str) {
    let Some(script) = &config.notify else { return };
    let command = Cmd::shell(script)
        .dir(dir)
        .envs(&credentials::withheld(config))
        .env("SW_MESSAGE", one_line(&environment::redact(message), 1000))
        .env(environment::TASK, task.map(|task| task.to_string()).unwrap_or_default())
        .timeout(Duration::from_secs(60));
    std::thread::spawn(|| command.run().map_err(|error| tracing::warn!("notify: {error:#}")).is_ok());
}

pub fn failure(agent: &Agent) {
    if let Ok(config) = config::load(&agent.orders.checkout) {
        let message = format!("{} failed: {}", agent.name, agent.reason.as_deref().unwrap_or_default());
        person(&config, &agent.orders.checkout.path, Some(agent.task), &message);
    }
}

//! The agent CLIs. An adapter says how to start and resume one and how to read its output; all else is shared.

mod acp;
mod adapter;
mod aider;
mod amp;
mod api_errors;
mod claude;
mod codex;
mod command;
mod copilot;
pub mod credentials;
mod events;
mod gemini;
mod grants;
mod growing;
pub mod hooks;
mod opencode;
mod pi;
mod plugin;
mod sapling;
mod setup;
mod terminal;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::Result;

pub use self::adapter::*;
pub use self::grants::{Additions, Grants, Honoured};
pub use self::setup::folder;
pub use self::terminal::{Cue, Observer, Screen, ScreenReader, Terminal, WAKING_PROMPT, Waking};
use crate::model::agent::Engine;
use crate::model::config::{Checkout, Complexity, Config, Route};
use crate::model::failure::{failure, unknown};
use crate::model::ids::{Capability, RuntimeName};
use crate::sys::process::Cmd;

/// In the order in which `sw init` prefers them.
const ADAPTERS: &[(&str, &dyn Adapter)] = &[
    ("claude", &claude::Claude),
    ("codex", &codex::Codex),
    ("gemini", &gemini::Gemini),
    ("opencode", &opencode::OpenCode),
    ("copilot", &copilot::Copilot),
    ("pi", &pi::Pi),
    ("cursor", &acp::CURSOR),
    ("amp", &amp::Amp),
    ("aider", &aider::Aider),
    ("sapling", &sapling::Sapling),
    ("goose", &acp::GOOSE),
    ("acp", &acp::ANY),
    ("command", &command::AnyCommand),
];

/// An adapter, with the program that it drives on this machine.
pub struct Runtime {
    pub name: RuntimeName,
    pub adapter: &'static dyn Adapter,
    pub program: PathBuf,
    pub args: Vec<String>,
}

fn built_in(name: &str) -> Option<&'static dyn Adapter> {
    ADAPTERS.iter().find(|(known, _)| *known == name).map(|(_, adapter)| *adapter)
}

/// The first agent CLI that is installed.
pub fn detect() -> Option<RuntimeName> {
    let is_installed = |adapter: &dyn Adapter| adapter.program().is_some_and(|program| which::which(program).is_ok());
    ADAPTERS.iter().find(|(_, adapter)| is_installed(*adapter)).map(|(name, _)| RuntimeName::new(*name))
}

pub fn adapter_of(config: &Config, name: &RuntimeName) -> Result<&'static dyn Adapter> {
    let built_in_names = || ADAPTERS.iter().map(|(name, _)| *name);
    match config.runtimes.get(name).map(|own| own.adapter.as_ref()) {
        Some(Some(kind)) => built_in(kind.as_str()).ok_or_else(|| unknown("adapter", kind.as_str(), built_in_names())),
        Some(None) => Ok(built_in(name.as_str()).unwrap_or(&command::AnyCommand)),
        None => built_in(name.as_str()).ok_or_else(|| {
            unknown("runtime", name.as_str(), built_in_names().chain(config.runtimes.keys().map(RuntimeName::as_str)))
        }),
    }
}

impl Runtime {
    /// A relative program is looked for in the user's checkout, so that no worker's branch can change it.
    pub fn find(config: &Config, checkout: &Checkout, name: &RuntimeName) -> Result<Self> {
        let adapter = adapter_of(config, name)?;
        let command = config.runtimes.get(name).map(|own| own.command.as_slice()).unwrap_or_default();
        let named = command.first().map(String::as_str).or(adapter.program()).ok_or_else(|| {
            failure(
                format!("the runtime `{name}` has no program"),
                format!("set `runtimes.{name}.command` in .sw/config.yaml"),
            )
        })?;
        let program = which::which_in(named, std::env::var_os("PATH"), &checkout.path).map_err(|_| {
            failure(
                format!("the program `{named}` of the runtime `{name}` was not found, or is not executable"),
                "install it, or choose another runtime with --runtime or in .sw/config.yaml",
            )
        })?;
        Ok(Self { name: name.clone(), adapter, program, args: command.iter().skip(1).cloned().collect() })
    }

    pub fn cmd(&self) -> Cmd {
        Cmd::new(&self.program).args(&self.args)
    }
}

/// The runtime and model for a task. What was asked for comes first, then the complexity, the capability and the default.
pub fn choose(config: &Config, capability: &Capability, complexity: Option<Complexity>, asked: &Route) -> Engine {
    let default = Route { runtime: Some(config.runtime.clone()), model: config.model.clone() };
    let by_complexity = complexity.and_then(|complexity| config.routing.get(&complexity));
    let routes: Vec<&Route> = [Some(asked), by_complexity, config.capabilities.get(capability), Some(&default)]
        .into_iter()
        .flatten()
        .collect();
    let runtime_at =
        |level: usize| routes[level..].iter().find_map(|route| route.runtime.as_ref()).unwrap_or(&config.runtime);
    let runtime = runtime_at(0);
    // A model that was chosen for one runtime means nothing to another.
    let model =
        (0..routes.len()).filter(|level| runtime_at(*level) == runtime).find_map(|level| routes[level].model.clone());
    Engine { runtime: runtime.clone(), model }
}

/// The engine that stands in for `first` while that is at its usage limit.
pub fn fallback(config: &Config, first: &Engine) -> Option<Engine> {
    let route = config.fallback.as_ref()?;
    let runtime = route.runtime.clone().filter(|runtime| *runtime != first.runtime)?;
    Some(Engine { runtime, model: route.model.clone() })
}

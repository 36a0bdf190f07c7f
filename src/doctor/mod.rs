//! Checks the installation.

mod leftovers;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::model::config::Config;
use crate::model::failure::describe;
use crate::model::ids::Capability;
use crate::model::note::Owner;
use crate::notes;
use crate::project::{Project, config, roles};
use crate::runtime::{Runtime, credentials};
use crate::store::{NoteBook, damage};
use crate::sys::process::Cmd;
use crate::sys::{environment, sandbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Health {
    Ok,
    Warning,
    Error,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub health: Health,
    /// What was found and, if it is not well, what to do.
    pub detail: String,
}

/// With `fix`, leftovers that hold no work are put right.
pub fn examine(path: Option<&Path>, fix: bool) -> Result<Vec<Check>> {
    let (project, store) = match with_sound_store(path) {
        Ok(project) => (project, Ok("sound".to_owned())),
        Err(error) => (Project::find_without_store(path)?, Err(error)),
    };
    // Without the store, live work would look like leftovers.
    let (project, can_judge_leftovers) = (&project, store.is_ok());
    let mut checks = Vec::new();
    let mut check = |name: &str, if_bad: Health, found: Result<String>| {
        let (health, detail) = found.map_or_else(|error| (if_bad, describe(&error)), |detail| (Health::Ok, detail));
        checks.push(Check { name: name.to_owned(), health, detail });
    };
    let git = project.git();
    let version = git.require_supported_version().and_then(|()| git.version());
    check("git", Health::Error, version.map(|(major, minor)| format!("version {major}.{minor}")));
    check("store", Health::Error, store);
    for owner in [Owner::Project, Owner::User] {
        let path = notes::path(project, owner)?;
        if path.exists() {
            check("notes", Health::Error, sound_notes(&path, owner));
        }
    }
    let support = sandbox::support();
    check(
        "sandbox",
        Health::Warning,
        if support.is_available() { Ok(support.to_string()) } else { Err(anyhow::anyhow!("{support}")) },
    );
    let tmux = Cmd::new("tmux").arg("-V").text();
    check("tmux", Health::Warning, tmux.map_err(|_| anyhow::anyhow!("not found; install it to use `sw attach`")));
    for leftover in if can_judge_leftovers { leftovers::find(project)? } else { Vec::new() } {
        let is_fixed = fix && leftover.fix(project)?;
        let found = if is_fixed {
            Ok(format!("fixed: {leftover}"))
        } else {
            Err(anyhow::anyhow!("{leftover}; {}", leftover.remedy()))
        };
        check("leftover", Health::Warning, found);
    }

    let checkout = project.checkout()?;
    let config = match config::load(&checkout) {
        Ok(config) => config,
        Err(error) => {
            check("config", Health::Error, Err(error));
            return Ok(checks);
        }
    };
    let gates = (!config.gates.is_empty()).then(|| config.gates.join("; "));
    check(
        "gates",
        Health::Warning,
        gates.ok_or_else(|| anyhow::anyhow!("none, so nothing keeps the target green; set `gates` in .sw/config.yaml")),
    );
    let names = roles::names(&checkout)?;
    let loaded = names.iter().try_for_each(|name| roles::load(&checkout, &Capability::new(name)).map(drop));
    check("roles", Health::Error, loaded.map(|()| Vec::from_iter(names).join(", ")));
    let routes = config.capabilities.values().chain(config.routing.values()).chain(&config.fallback);
    let runtimes: BTreeSet<_> = routes.filter_map(|route| route.runtime.as_ref()).chain([&config.runtime]).collect();
    for name in runtimes.iter().copied().chain(config.runtimes.keys()).collect::<BTreeSet<_>>() {
        // One that no route names is needed only by `--runtime` or a graph.
        let if_bad = if runtimes.contains(name) { Health::Error } else { Health::Warning };
        let runtime = Runtime::find(&config, &checkout, name);
        let login = runtime.as_ref().ok().and_then(|runtime| login(&config, runtime));
        check(&format!("runtime {name}"), if_bad, runtime.map(|runtime| runtime.program.display().to_string()));
        if let Some(login) = login {
            check(&format!("login {name}"), Health::Warning, login);
        }
    }
    for (name, provider) in &config.providers {
        let found = credentials::gateway(&config, Some(&format!("{name}/")));
        check(&format!("provider {name}"), Health::Error, found.map(|_| provider.base_url.clone()));
    }
    Ok(checks)
}

fn with_sound_store(path: Option<&Path>) -> Result<Project> {
    let project = Project::find(path)?;
    match project.store.damage().map_err(|error| damage::explain(project.state_dir(), error))? {
        Some(finding) => Err(damage::damaged(project.state_dir(), &finding)),
        None => Ok(project),
    }
}

fn sound_notes(path: &Path, owner: Owner) -> Result<String> {
    let damage = NoteBook::open(path, owner).and_then(|book| book.damage());
    match damage.unwrap_or_else(|error| Some(error.root_cause().to_string())) {
        None => Ok(format!("{} is sound", path.display())),
        Some(why) => anyhow::bail!("{} cannot be used ({why}); move it away, and restore a backup", path.display()),
    }
}

/// How the runtime will pay, as far as that can be told without calling a model. `None` if sw knows of no key for it.
fn login(config: &Config, runtime: &Runtime) -> Option<Result<String>> {
    let keys = runtime.adapter.api_keys();
    let first = keys.first()?;
    if credentials::on_subscription(config, runtime.adapter) {
        return Some(Ok("a subscription".to_owned()));
    }
    let found = keys.iter().find(|key| environment::get(key).is_some()).map(|key| format!("the key in {key}"));
    let program = runtime.program.display();
    Some(found.ok_or_else(|| anyhow::anyhow!("no login or key was found; run {program} and log in, or set {first}")))
}

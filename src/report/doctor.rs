//! Checks the installation.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use crate::model::failure::describe;
use crate::project::{Project, config, roles};
use crate::runtime::{Runtime, credentials};
use crate::store::SlotState;
use crate::sys::sandbox;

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

pub fn examine(project: &Project) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    let mut check = |name: &str, if_bad: Health, found: Result<String>| {
        let (health, detail) = found.map_or_else(|error| (if_bad, describe(&error)), |detail| (Health::Ok, detail));
        checks.push(Check { name: name.to_owned(), health, detail });
    };
    let git = project.git();
    let version = git.require_supported_version().and_then(|()| git.version());
    check("git", Health::Error, version.map(|(major, minor)| format!("version {major}.{minor}")));
    let damage = project.store.damage()?;
    check(
        "store",
        Health::Error,
        damage.map_or(Ok("sound".to_owned()), |damage| Err(anyhow::anyhow!("damaged: {damage}"))),
    );
    let support = sandbox::support();
    check(
        "sandbox",
        Health::Warning,
        if support.is_available() { Ok(support.to_string()) } else { Err(anyhow::anyhow!("{support}")) },
    );
    for (slot, _) in project.store.slots_in(SlotState::Stuck)? {
        let path = project.worktree_path(slot)?;
        check(
            "worktree",
            Health::Warning,
            Err(anyhow::anyhow!("{} could not be saved; look at it, then run `sw clean`", path.display())),
        );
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
    let loaded =
        names.iter().try_for_each(|name| roles::load(&checkout, &crate::model::ids::Capability::new(name)).map(drop));
    check("roles", Health::Error, loaded.map(|()| Vec::from_iter(names).join(", ")));
    let routes = config.capabilities.values().chain(config.routing.values()).chain(&config.fallback);
    let runtimes: BTreeSet<_> = routes.filter_map(|route| route.runtime.as_ref()).chain([&config.runtime]).collect();
    for name in runtimes {
        let found = Runtime::find(&config, &checkout, name).map(|runtime| {
            let billing =
                if credentials::on_subscription(&config, runtime.adapter) { ", on a subscription" } else { "" };
            format!("{}{billing}", runtime.program.display())
        });
        check(&format!("runtime {name}"), Health::Error, found);
    }
    for (name, provider) in &config.providers {
        let found = credentials::gateway(&config, Some(&format!("{name}/")));
        check(&format!("provider {name}"), Health::Error, found.map(|_| provider.base_url.clone()));
    }
    Ok(checks)
}

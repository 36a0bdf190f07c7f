//! Works out the orders from what is wished, the parent and the config, and checks them.

use anyhow::Result;

use super::{Prepared, Wishes, capability_of};
use crate::control;
use crate::github::terms;
use crate::model::agent::Orders;
use crate::model::config::Config;
use crate::model::failure::failure;
use crate::model::ids::Branch;
use crate::model::role::Access;
use crate::model::text::list;
use crate::project::target::{default_target, require_branch};
use crate::project::{Project, caller, config, roles};
use crate::runtime::{self, Runtime, credentials};
use crate::sys::sandbox;

/// Also makes sure that the runtime can start, so that a missing program is an error now.
pub(super) fn choose_engine(config: &Config, orders: &mut Orders) -> Result<()> {
    orders.engine = runtime::choose(config, &orders.capability, orders.complexity, &orders.asked);
    orders.fallback = runtime::fallback(config, &orders.engine);
    orders.fallback.iter().try_for_each(|fallback| runtime::adapter_of(config, &fallback.runtime).map(drop))?;
    let runtime = Runtime::find(config, &orders.checkout, &orders.engine.runtime)?;
    // An agent's environment has no gateway tokens; its children get the coordinator's.
    if caller::name()?.is_human() {
        credentials::connect(config, &runtime, orders.engine.model.as_deref())?;
    }
    Ok(())
}

pub fn prepare(project: &Project, wishes: Wishes) -> Result<Prepared> {
    if control::running(project).is_none() {
        project.git().require_supported_version()?;
    }
    let parent = project.store.parent_agent(wishes.parent)?;
    let parent = parent.as_ref();
    let inherited = wishes.checkout.clone().or(parent.map(|parent| parent.orders.checkout.clone()));
    let checkout = inherited.map_or_else(|| project.checkout(), Ok)?;
    let config = config::load(&checkout)?;
    let role = roles::load(&checkout, &capability_of(&wishes))?;
    let collector = parent.filter(|parent| parent.orders.access.lands());
    let target = match (&wishes.into, collector, parent) {
        (Some(into), Some(lead), _) if *into != lead.branch() => {
            return Err(failure(format!("a child of {} lands on {}", lead.name, lead.branch()), "leave out --into"));
        }
        (_, Some(lead), _) if lead.progress.base.is_none() => {
            return Err(failure(
                format!("{} has not started, so it has no branch yet", lead.name),
                "add the task once it runs",
            ));
        }
        (_, Some(lead), _) => lead.branch(),
        (Some(into), ..) => into.clone(),
        (_, _, Some(parent)) => parent.orders.target.clone(),
        _ => default_target(project, &config, &checkout)?,
    };
    require_branch(project, &target)?;
    if project.git().find_branch(&Branch::new("sw"))?.is_some() {
        let message = "a branch is named `sw`, so git cannot make the agents' branches, which are sw/NAME";
        return Err(failure(message, "rename it with `git branch -m sw NEW-NAME`"));
    }

    let depth = parent.map_or(0, |parent| parent.orders.depth + u32::from(!parent.name.is_reserved()));
    if depth + u32::from(role.access == Access::Lead) > config.max_depth {
        let message =
            format!("a {} here would go past the depth limit (max_depth is {})", role.capability, config.max_depth);
        return Err(failure(message, "sling the workers directly"));
    }
    let mut orders = Orders {
        engine: runtime::choose(&config, &role.capability, wishes.complexity, &wishes.route),
        capability: role.capability,
        access: role.access,
        complexity: wishes.complexity,
        asked: wishes.route.clone(),
        fallback: None,
        files: wishes.files.clone(),
        target,
        checkout,
        land: wishes.land || collector.is_some() || parent.is_some_and(|parent| parent.orders.land),
        depth,
        budget_usd: wishes.budget_usd,
        resolves: wishes.resolves,
        pull: None,
        awaits: wishes.awaits.clone(),
    };
    if collector.is_none() && orders.resolves.is_none() && orders.access != Access::Resident {
        orders.pull = terms::terms(project, &config, wishes.via, orders.land)?;
        orders.pull.iter_mut().for_each(|terms| terms.adopt = wishes.adopt);
    }
    choose_engine(&config, &mut orders)?;

    let mut notes = Vec::new();
    if config.gates.is_empty() && orders.access.lands() && parent.is_none() {
        let found = if orders.checkout.configured {
            "the config sets no gates"
        } else {
            "no .sw/config.yaml was found (`sw init` writes one)"
        };
        notes.push(format!("{found}, so no test will check this work"));
    }
    if config.sandbox.enabled && !sandbox::support().is_available() {
        notes.push(sandbox::support().to_string());
    }
    if let Some(files) = orders.claimed_files() {
        let mut rivals = project.store.live_agents()?;
        rivals
            .retain(|other| other.state.is_open() && other.orders.claimed_files().is_some_and(|it| it.overlaps(files)));
        if !rivals.is_empty() {
            let names = list(&Vec::from_iter(rivals.iter().map(|rival| &rival.name)));
            notes.push(format!("its files overlap those of {names}, so they will not run at the same time"));
        }
    }
    Ok(Prepared { wishes, orders, max_children: config.max_children, notes })
}

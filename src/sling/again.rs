//! Takes up a task that has had an agent before.

use anyhow::Result;

use super::orders::choose_engine;
use super::task::require_no_cycle;
use super::{Slung, Wishes, already_slung, extend_body, family, slung};
use crate::model::agent::{Agent, Cause};
use crate::model::failure::failure;
use crate::model::task::TaskState;
use crate::project::target::require_branch;
use crate::project::{Project, caller, config};

/// Takes up a task that has ended or is held, with its work and its conversation.
pub fn take_up(project: &Project, agent: &Agent, wishes: &Wishes, more: Option<&str>) -> Result<Slung> {
    caller::require_authority(&project.store, agent)?;
    if let Some(node) = agent.node.as_ref().filter(|_| more.is_some() || !wishes.after.is_empty()) {
        let message = format!("{} is a node, whose prompt and edges come from its graph", agent.task);
        return Err(failure(
            message,
            format!("`sw rewind {} --note TEXT` starts it again with a note", node.reference()),
        ));
    }
    let changes_identity = wishes.name.as_ref().is_some_and(|name| *name != agent.name)
        || wishes.capability.as_ref().is_some_and(|capability| *capability != agent.orders.capability);
    let mut orders = agent.orders.clone();
    orders.asked.model = wishes.route.model.clone().or(orders.asked.model.filter(|_| wishes.route.runtime.is_none()));
    orders.asked.runtime = wishes.route.runtime.clone().or(orders.asked.runtime);
    orders.awaits.extend(wishes.awaits.iter().cloned());
    orders.complexity = wishes.complexity.or(orders.complexity);
    orders.budget_usd = wishes.budget_usd.or(orders.budget_usd);
    if !wishes.files.patterns().is_empty() {
        orders.files = wishes.files.clone();
    }
    if caller::name()?.is_human() {
        orders.land |= wishes.land;
        orders.pull.iter_mut().for_each(|terms| terms.auto |= wishes.land);
        orders.target = wishes.into.clone().unwrap_or(orders.target);
    }
    if !config::path_in(&orders.checkout.path).exists() {
        orders.checkout = project.checkout()?;
    }
    if agent.node.as_ref().is_none_or(|node| node.landing.is_some()) {
        require_branch(project, &orders.target)?;
    }
    let config = config::load(&orders.checkout)?;
    if agent.has_model() {
        choose_engine(&config, &mut orders)?;
    }
    project.store.write(|tx| {
        let mut agent = tx.agent(agent.task)?;
        if !(agent.is_halted() || agent.state.is_abandoned() || agent.state == TaskState::Landed) {
            return Err(already_slung(&agent));
        }
        if changes_identity {
            let message =
                format!("{} keeps its name and capability ({}, {})", agent.task, agent.name, orders.capability);
            return Err(failure(message, "leave out --name and --capability"));
        }
        if !agent.is_unfinished() {
            family::admit_child(tx, agent.parent, config.max_children)?;
        }
        require_no_cycle(tx, Some(agent.task), &wishes.after)?;
        tx.add_edges(agent.task, &wishes.after)?;
        extend_body(tx, agent.task, more)?;
        let why =
            format!("the task was {}: {}", agent.state, agent.reason.as_deref().unwrap_or("it is taken up again"));
        let why = family::stopped_children(tx, agent.task)?.unwrap_or_default() + &why;
        // A longer body has to be read again.
        let cause = more.map(|_| Cause::Start).or(agent.progress.next.clone()).unwrap_or(Cause::Resume { why });
        agent.orders = orders;
        agent.progress.attached = wishes.tmux;
        agent.reopen(cause);
        tx.save(&agent)?;
        Ok(slung(&agent, Vec::new()))
    })
}

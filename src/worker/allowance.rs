//! Gathers what the budget rule needs to know.

use anyhow::Result;

use super::runner::TurnContext;
use crate::model::role::Access;
use crate::model::time::Moment;
use crate::model::turn::Blockage;
use crate::runtime::credentials;
use crate::schedule::budget::{self, Day, Payer};

/// The dollars that the agent may still spend, or why it may spend none.
pub fn remaining(context: &TurnContext) -> Result<Result<f64, Blockage>> {
    let (store, settings) = (&context.project.store, &context.config.budget);
    let mut payers = Vec::new();
    let mut next = Some(context.agent()?);
    while let Some(agent) = next {
        let cap_usd = agent.orders.budget_usd.unwrap_or(settings.task_usd.0);
        payers.push(Payer {
            task: agent.task,
            spent: store.spent_by(agent.task)?,
            cap_usd,
            has_own_cap: agent.orders.budget_usd.is_some(),
            cap_tokens: settings.task_tokens,
        });
        let parent = store.parent_agent(agent.parent)?;
        next = parent.filter(|parent| parent.orders.access != Access::Resident);
    }
    let spent_usd = store.spent_on(&Moment::now().day())?;
    // Looking for a login reads files, and makes no difference until something has been spent.
    let on_subscription = spent_usd > 0.0 && credentials::on_subscription(context.config, context.runtime.adapter);
    let overall = crate::projects::limits::left_today(context.project, context.config)?;
    let here = budget::remaining(&payers, Day { spent_usd, cap_usd: settings.day_cap(on_subscription) });
    Ok(here.and_then(|here| Ok(here.min(overall?))))
}

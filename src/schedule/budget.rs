//! Whether an agent may go on spending.

use crate::model::ids::TaskId;
use crate::model::turn::{Blockage, SharedCause};
use crate::model::usage::{Dollars, Spent};

/// A task whose budget pays for the agent: its own, or one above it.
#[derive(Clone, Copy, Debug)]
pub struct Payer {
    pub task: TaskId,
    pub spent: Spent,
    pub cap_usd: f64,
    /// The cap came from `--budget`, so the config cannot raise it.
    pub has_own_cap: bool,
    pub cap_tokens: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Day {
    pub spent_usd: f64,
    pub cap_usd: Option<f64>,
}

/// The dollars that are left under the tightest cap, or what to tell the user if none are.
pub fn remaining(payers: &[Payer], day: Day) -> Result<f64, Blockage> {
    let money = |usd: f64| Dollars(Some(usd));
    let mut left = day.cap_usd.map_or(f64::INFINITY, |cap| cap - day.spent_usd);
    if left <= 0.0 {
        let (spent, cap) = (money(day.spent_usd), Dollars(day.cap_usd));
        let why = format!("today's budget is used up ({spent} of {cap}); raise `budget.day_usd` or wait for tomorrow");
        return Err(Blockage::shared(why, SharedCause::DayBudget));
    }
    for Payer { task, spent, cap_usd, has_own_cap, cap_tokens } in payers {
        if spent.usd >= *cap_usd {
            let (spent, cap) = (money(spent.usd), money(*cap_usd));
            let by_config = if *has_own_cap { "" } else { ", or raise `budget.task_usd` and run `sw resume`" };
            let why = format!(
                "the budget of {task} is used up ({spent} of {cap}); raise it with `sw resume {task} --budget USD`{by_config}"
            );
            return Err(Blockage::with_resuming_remedy(why));
        }
        if spent.unpriced_tokens >= *cap_tokens {
            let tokens = spent.unpriced_tokens;
            let why = format!(
                "the budget of {task} is used up ({tokens} tokens of unknown price); raise `budget.task_tokens`"
            );
            return Err(why.into());
        }
        left = left.min(cap_usd - spent.usd);
    }
    Ok(left)
}

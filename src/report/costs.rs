//! The figures behind the cost charts.

use anyhow::Result;
use serde::Serialize;

use crate::store::{CostRow, Grouping, Store};

const BARS_SHOWN: usize = 14;

#[derive(Debug, Serialize)]
pub struct Costs {
    pub usd: f64,
    /// The latest days, oldest first. The other lists have the dearest first.
    pub day: Vec<CostRow>,
    pub agent: Vec<CostRow>,
    pub capability: Vec<CostRow>,
    pub model: Vec<CostRow>,
}

pub fn costs(store: &Store) -> Result<Costs> {
    let dearest = |grouping| -> Result<Vec<CostRow>> {
        let mut rows = store.costs(grouping, None)?;
        let usd = |row: &CostRow| row.usage.usd.unwrap_or(0.0);
        rows.sort_by(|a, b| usd(b).total_cmp(&usd(a)).then(b.seconds.total_cmp(&a.seconds)));
        rows.truncate(BARS_SHOWN);
        Ok(rows)
    };
    store.read(|| {
        let mut days = store.costs(Grouping::Day, None)?;
        days.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(Costs {
            usd: store.total_spent()?,
            day: days.split_off(days.len().saturating_sub(BARS_SHOWN)),
            agent: dearest(Grouping::Agent)?,
            capability: dearest(Grouping::Capability)?,
            model: dearest(Grouping::Model)?,
        })
    })
}

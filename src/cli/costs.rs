//! `sw costs`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::output::Cell;
use super::{Global, input};
use crate::model::time::Span;
use crate::model::usage::{Dollars, Usage};
use crate::store::Grouping;

#[derive(Args)]
pub struct Costs {
    /// What each row stands for
    #[arg(long, default_value = "agent", value_parser = input::one_of::<Grouping>())]
    by: Grouping,
    /// Only this task or agent
    #[arg(long, visible_alias = "agent", value_name = "TASK")]
    task: Option<String>,
}

pub fn run(global: &Global, args: &Costs) -> Result<()> {
    let store = global.project()?.store;
    let rows =
        store.costs(args.by, args.task.as_ref().map(|task| store.find_task(task)).transpose()?.map(|task| task.id))?;
    let total = rows.iter().fold(Usage::default(), |total, row| total + row.usage);
    let unpriced_turns: u32 = rows.iter().map(|row| row.unpriced_turns).sum();
    let data = json!({ "by": args.by.to_string(), "rows": rows, "total": total, "unpriced_turns": unpriced_turns });
    global.print(&data, |page| {
        let figures = |usage: Usage, unpriced: u32| -> [Cell; 4] {
            let more = if unpriced > 0 && usage.usd.is_some() { " + unknown" } else { "" };
            [
                usage.input_tokens.into(),
                usage.cached_tokens.into(),
                usage.output_tokens.into(),
                format!("{}{more}", Dollars(usage.usd)).into(),
            ]
        };
        let header =
            [args.by.to_string().as_str(), "finished", "failed", "turns", "time", "input", "cached", "output", "cost"]
                .map(Cell::from)
                .into();
        let body = rows.iter().map(|row| {
            let start = [
                (&row.key).into(),
                row.finished_tasks.into(),
                row.failed_tasks.into(),
                row.turns.into(),
                Span(std::time::Duration::from_secs(row.seconds.round() as u64)).into(),
            ];
            start.into_iter().chain(figures(row.usage, row.unpriced_turns)).collect()
        });
        let footer =
            ["total", "", "", "", ""].map(Cell::from).into_iter().chain(figures(total, unpriced_turns)).collect();
        page.table("", std::iter::once(header).chain(body).chain([footer]));
    })
}

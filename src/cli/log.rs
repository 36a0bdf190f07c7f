//! `sw log`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::output::Page;
use super::{Global, output};
use crate::model::event::Event;
use crate::model::run::RunId;
use crate::model::time::{Moment, Span};
use crate::store::{Bell, EventFilter, Store};

#[derive(Args)]
pub struct Log {
    /// Only this task or agent
    #[arg(long, visible_alias = "agent", value_name = "TASK")]
    task: Option<String>,
    /// Only the nodes of this run
    #[arg(long, value_name = "RUN")]
    run: Option<RunId>,
    /// Only failures, refusals and warnings
    #[arg(long)]
    errors: bool,
    /// From this time on: 2h (ago), 2027-01-31, or 2027-01-31T09:00
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Moment>,
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Moment>,
    /// How many of the newest events to show; 0 is all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1000)]
    limit: u32,
    /// Go on printing events as they happen; with --json, one on each line
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
}

fn moment(text: &str) -> Result<Moment, String> {
    let local = || text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(jiff::tz::TimeZone::system()).ok();
    let exact = text.parse::<jiff::Timestamp>().ok().or_else(|| Some(local()?.timestamp()));
    let ago = || text.parse::<Span>().ok().map(|span| Moment::now() - span.0);
    exact
        .map(Moment::from)
        .or_else(ago)
        .ok_or_else(|| "give a time such as 2h, 2027-01-31 or 2027-01-31T09:00".to_owned())
}

/// Prints each event once, as it comes.
pub struct Feed(EventFilter);

impl Feed {
    pub fn from_now(store: &Store) -> Result<Self> {
        Ok(Self(EventFilter { after: Some(store.last_event_id()?), ..EventFilter::default() }))
    }

    pub fn print_new(&mut self, global: &Global, store: &Store, is_wanted: impl Fn(&Event) -> bool) -> Result<()> {
        let events = store.events(&self.0)?;
        self.0.after = events.last().map(|event| event.id).or(self.0.after);
        self.0.last = None;
        events
            .iter()
            .filter(|event| is_wanted(event))
            .try_for_each(|event| global.print(event, |page| describe(page, event)))
    }
}

fn describe(page: &mut Page, event: &Event) {
    let (who, text) = (event.who(), event.text.replace('\n', "\n    "));
    page.line(format!("{}  {who:<14} {:<11} {text}", event.at, event.kind.to_string()));
}

pub fn log(global: &Global, args: &Log) -> Result<()> {
    let mut project = global.project()?;
    let filter = EventFilter {
        task: args.task.as_ref().map(|task| project.store.find_task(task)).transpose()?.map(|task| task.id),
        run: args.run.map(|run| project.store.run(run)).transpose()?.map(|run| run.id),
        trouble_only: args.errors,
        since: args.since,
        until: args.until,
        last: Some(args.limit).filter(|limit| *limit > 0),
        after: None,
    };
    if args.follow {
        project.create()?;
        let mut feed = Feed(filter);
        let never_done = || feed.print_new(global, &project.store, |_| true).map(|()| None::<()>);
        return project.store.listen(Bell::Any)?.until(None, never_done).map(drop);
    }
    let events = project.store.events(&filter)?;
    if filter.last.is_some_and(|limit| events.len() == limit as usize) && !global.json {
        output::note("earlier events are left out; `--limit 0` shows all");
    }
    global.print(&json!({ "events": events }), |page| events.iter().for_each(|event| describe(page, event)))
}

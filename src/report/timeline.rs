//! Who worked when, and the events that mark the way.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::model::event::{Event, EventKind};
use crate::model::ids::{AgentName, EventId, TaskId};
use crate::model::task::TaskState;
use crate::model::text::one_line;
use crate::model::time::Moment;
use crate::model::turn::Outcome;
use crate::store::{EventFilter, Store};

const TURNS_SHOWN: u32 = 500;
const LENGTH_SHOWN: Duration = Duration::from_secs(24 * 60 * 60);
const MILESTONES_SHOWN: usize = 40;
const EVENTS_SEARCHED: i64 = 1000;

#[derive(Debug, Serialize)]
pub struct Timeline {
    pub start: Moment,
    pub end: Moment,
    pub lanes: Vec<Lane>,
}

#[derive(Debug, Serialize)]
pub struct Lane {
    pub task: TaskId,
    pub agent: AgentName,
    pub turns: Vec<Bar>,
}

#[derive(Debug, Serialize)]
pub struct Bar {
    pub start: Moment,
    pub end: Moment,
    pub result: TurnResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TurnResult {
    Running,
    Passed,
    /// The turn ended with nothing to check.
    Paused,
    Refused,
    Failed,
}

/// The turns of the last day of work, with each agent's lane in the order of its first.
pub fn timeline(store: &Store) -> Result<Timeline> {
    store.read(|| {
        let (now, mut lanes) = (Moment::now(), Vec::<Lane>::new());
        let turns = store.latest_turns(TURNS_SHOWN)?;
        let end = turns.iter().map(|turn| turn.ended_at.unwrap_or(now)).max().unwrap_or(now);
        for turn in turns.into_iter().filter(|turn| turn.ended_at.unwrap_or(now) > end - LENGTH_SHOWN) {
            let result = match &turn.outcome {
                None => TurnResult::Running,
                Some(Outcome::Passed { .. }) => TurnResult::Passed,
                Some(Outcome::Checked(report)) if report.result.is_ok() => TurnResult::Passed,
                Some(Outcome::Checked(_)) => TurnResult::Refused,
                Some(Outcome::Rested | Outcome::Interrupted) => TurnResult::Paused,
                Some(Outcome::Rejected { .. } | Outcome::Blocked(_)) => TurnResult::Refused,
                Some(_) => TurnResult::Failed,
            };
            let bar = Bar { start: turn.started_at, end: turn.ended_at.unwrap_or(now), result };
            match lanes.iter_mut().find(|lane| lane.task == turn.task) {
                Some(lane) => lane.turns.push(bar),
                None => lanes.push(Lane { task: turn.task, agent: store.agent(turn.task)?.name, turns: vec![bar] }),
            }
        }
        for lane in &mut lanes {
            // An agent that gives up ends its turn in good order.
            if let (TaskState::Failed, Some(last)) = (store.task(lane.task)?.state, lane.turns.last_mut()) {
                last.result = TurnResult::Failed;
            }
        }
        Ok(Timeline { start: lanes.first().map_or(end, |lane| lane.turns[0].start), end, lanes })
    })
}

/// Newest first, each on one line.
pub fn milestones(store: &Store) -> Result<Vec<Event>> {
    let after = Some(EventId(store.last_event_id()?.0 - EVENTS_SEARCHED));
    let events = store.events(&EventFilter { after, ..EventFilter::default() })?.into_iter().rev();
    let marks = events.filter(|event| {
        !matches!(event.kind, EventKind::Said | EventKind::Tool | EventKind::Started | EventKind::Claim)
    });
    Ok(marks.take(MILESTONES_SHOWN).map(|event| Event { text: one_line(&event.text, 200), ..event }).collect())
}

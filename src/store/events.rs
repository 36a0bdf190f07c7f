//! The event log.

use anyhow::Result;
use rusqlite::{ToSql, params};

use super::{Store, Tx};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{EventId, TaskId};
use crate::model::run::RunId;
use crate::model::time::Moment;

#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    pub trouble_only: bool,
    pub after: Option<EventId>,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    /// Only this many of the newest.
    pub last: Option<u32>,
}

impl Store {
    /// Oldest first.
    pub fn events(&self, filter: &EventFilter) -> Result<Vec<Event>> {
        let first = filter.since.map(|since| self.first_event_from(since)).transpose()?;
        let end = filter.until.map(|until| self.first_event_from(Moment(until.0 + 1))).transpose()?;
        let from = first.max(filter.after.map(|id| id.0 + 1)).unwrap_or(0);
        let (end, limit) = (end.unwrap_or(i64::MAX), filter.last.map_or(-1, i64::from));
        let mut params: Vec<&dyn ToSql> = vec![&from, &end, &limit, &filter.run];
        params.extend(filter.task.as_ref().map(|task| task as &dyn ToSql));
        let sql = format!(
            "SELECT events.id, at, task, agent, kind, text FROM events LEFT JOIN tasks ON tasks.id = task
             WHERE events.id >= ?1 AND events.id < ?2 {} {}
             AND (?4 IS NULL OR ?4 = (SELECT run FROM nodes WHERE nodes.task = events.task)) ORDER BY events.id DESC LIMIT ?3",
            if filter.task.is_some() { "AND task = ?5" } else { "" },
            if filter.trouble_only { "AND trouble" } else { "" },
        );
        let mut events = self.rows(&sql, params.as_slice(), |row| {
            Ok(Event {
                id: row.get(0)?,
                at: row.get(1)?,
                task: row.get(2)?,
                agent: row.get(3)?,
                kind: row.get(4)?,
                text: row.get(5)?,
            })
        })?;
        events.reverse();
        Ok(events)
    }

    /// Events are stored in time order, so a binary search on the id does the work of an index on the time.
    fn first_event_from(&self, time: Moment) -> Result<i64> {
        let (mut low, mut high) = (0, self.value("SELECT coalesce(max(id), 0) + 1 FROM events", [])?);
        while low < high {
            let middle = i64::midpoint(low, high);
            let at: Moment = self.value("SELECT at FROM events WHERE id >= ? ORDER BY id LIMIT 1", [middle])?;
            if at < time { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }

    /// Logs one event in a transaction of its own.
    pub fn note(&self, task: Option<TaskId>, kind: EventKind, text: &str) -> Result<()> {
        self.write_quietly(|tx| tx.log(task, kind, text))
    }
}

impl Tx<'_> {
    pub fn log(&self, task: Option<TaskId>, kind: EventKind, text: &str) -> Result<()> {
        self.insert_event(task, kind, kind.is_trouble(), text)
    }

    pub(super) fn insert_event(
        &self,
        task: Option<TaskId>,
        kind: EventKind,
        is_trouble: bool,
        text: &str,
    ) -> Result<()> {
        let text = crate::sys::environment::redact(text);
        let sql = "INSERT INTO events (at, task, kind, trouble, text) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![Moment::now(), task, kind, is_trouble, text]).map(drop)
    }

    /// Forgets old events, except those of tasks that are still open. The newest stays, so that no id is used twice.
    pub fn forget_events_before(&self, time: Moment) -> Result<usize> {
        let sql = "DELETE FROM events WHERE id < ? AND (task IS NULL OR task NOT IN (SELECT id FROM tasks WHERE live))";
        self.execute(sql, [self.first_event_from(time)?.min(self.last_event_id()?.0)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_misses_no_event_after_all_have_grown_old() {
        let store = Store::empty().unwrap();
        ["one", "two"].iter().for_each(|text| store.note(None, EventKind::Warning, text).unwrap());
        let after = Some(store.last_event_id().unwrap());
        assert_eq!(store.write(|tx| tx.forget_events_before(Moment(i64::MAX))).unwrap(), 1);
        store.note(None, EventKind::Warning, "three").unwrap();
        assert_eq!(store.events(&EventFilter { after, ..EventFilter::default() }).unwrap()[0].text, "three");
    }
}

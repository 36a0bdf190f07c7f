//! What has happened since the user last looked.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::ids::TaskId;
use crate::model::task::TaskState;
use crate::model::text::count;
use crate::model::time::Moment;
use crate::model::usage::Dollars;
use crate::store::{Setting, Store};

/// The last look.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Look {
    at: Moment,
    /// All that had been spent by then.
    usd: f64,
}

#[derive(Debug, Serialize)]
pub struct Digest {
    /// `None` before the first look.
    pub since: Option<Moment>,
    pub landed: Vec<TaskId>,
    pub finished: Vec<TaskId>,
    pub failed: Vec<TaskId>,
    pub usd: f64,
}

/// `None` if no task has reached a result since.
pub fn digest(store: &Store) -> Result<Option<Digest>> {
    let look: Option<Look> = store.setting(Setting::LastLook)?.as_deref().map(serde_json::from_str).transpose()?;
    let results = store.results_since(look.map_or(Moment(0), |look| look.at))?;
    if results.is_empty() {
        return Ok(None);
    }
    let of = |state| results.iter().filter(|result| result.1 == state).map(|result| result.0).collect();
    Ok(Some(Digest {
        since: look.map(|look| look.at),
        landed: of(TaskState::Landed),
        finished: of(TaskState::Done),
        failed: of(TaskState::Failed),
        usd: (store.total_spent()? - look.map_or(0.0, |look| look.usd)).max(0.0),
    }))
}

/// The value for `Setting::LastLook` that says a person is looking now.
pub fn look_now(store: &Store) -> Result<String> {
    Ok(serde_json::to_string(&Look { at: Moment::now(), usd: store.total_spent()? })?)
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let results = [(&self.finished, "finished"), (&self.landed, "landed"), (&self.failed, "failed")];
        let results = results.iter().filter(|(tasks, _)| !tasks.is_empty()).enumerate();
        let mut parts: Vec<String> = results
            .map(|(place, (tasks, what))| match place {
                0 => format!("{} {what}", count(tasks.len(), "task")),
                _ => format!("{} {what}", tasks.len()),
            })
            .collect();
        parts.extend((self.usd > 0.0).then(|| format!("{} spent", Dollars(Some(self.usd)))));
        match self.since {
            Some(since) => write!(f, "Since you last looked ({}): {}.", since.brief(), parts.join(", ")),
            None => write!(f, "So far: {}.", parts.join(", ")),
        }
    }
}

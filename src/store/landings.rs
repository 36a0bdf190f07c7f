//! The merge queue's entries.

use anyhow::{Context, Result};
use rusqlite::{Row, params};

use super::{Setting, Store, Tx};
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::ids::{Branch, LandingId, TaskId};
use crate::model::landing::{Course, Intent, Landing, LandingState, Request};
use crate::model::task::TaskState;

const SELECT: &str = "SELECT id, request, state, tier, reason, commit_id, resolver, course FROM landings";
const IS_IN_QUEUE: &str = "state IN ('queued', 'gating', 'resolving', 'held')";

fn read(row: &Row) -> rusqlite::Result<Landing> {
    Ok(Landing {
        id: row.get(0)?,
        request: row.get(1)?,
        state: row.get(2)?,
        tier: row.get(3)?,
        reason: row.get(4)?,
        commit: row.get(5)?,
        resolver: row.get(6)?,
        course: row.get(7)?,
    })
}

impl Store {
    pub fn landing(&self, id: LandingId) -> Result<Landing> {
        self.row(&format!("{SELECT} WHERE id = ?"), [id], read)?.with_context(|| format!("there is no landing {id}"))
    }

    /// The entries that are still in the queue, first in first.
    pub fn queue(&self) -> Result<Vec<Landing>> {
        self.rows(&format!("{SELECT} WHERE {IS_IN_QUEUE} ORDER BY id"), [], read)
    }

    /// Whether the queue will take any entry further unaided.
    pub fn queue_is_moving(&self) -> Result<bool> {
        let states = self.values(&format!("SELECT DISTINCT state FROM landings WHERE {IS_IN_QUEUE}"), [])?;
        Ok(states.into_iter().any(LandingState::is_moving))
    }

    pub fn newest_landing(&self) -> Result<Option<LandingId>> {
        self.row("SELECT id FROM landings ORDER BY id DESC LIMIT 1", [], |row| row.get(0))
    }

    /// The entry of the queue that the request would replace or repeat.
    pub fn rival_of(&self, request: &Request) -> Result<Option<Landing>> {
        let entries =
            self.rows(&format!("{SELECT} WHERE branch = ? AND +{IS_IN_QUEUE}"), [request.branch.as_str()], read)?;
        Ok(entries.into_iter().find(|entry| request.competes_with(&entry.request)))
    }

    pub fn last_landing_of(&self, task: TaskId) -> Result<Option<Landing>> {
        self.row(&format!("{SELECT} WHERE task = ? ORDER BY id DESC LIMIT 1"), [task], read)
    }

    /// The last entry that brought the task's work in.
    pub fn last_landed_of(&self, task: TaskId) -> Result<Option<Landing>> {
        let sql = format!(
            "{SELECT} WHERE task = ? AND +state = 'landed' AND request ->> 'undoes' IS NULL ORDER BY id DESC LIMIT 1"
        );
        self.row(&sql, [task], read)
    }

    /// The last entry that brought the branch into the target, or took it back.
    pub fn last_landed(&self, branch: &Branch, target: &Branch) -> Result<Option<Landing>> {
        let sql = format!(
            "{SELECT} WHERE branch = ? AND commit_id IS NOT NULL AND request ->> 'target' = ? ORDER BY id DESC LIMIT 1"
        );
        self.row(&sql, [branch.as_str(), target.as_str()], read)
    }

    /// Some of these may have left the queue.
    pub fn landings_with_resolvers(&self) -> Result<Vec<Landing>> {
        self.rows(&format!("{SELECT} WHERE resolver IS NOT NULL"), [], read)
    }

    pub fn intent(&self) -> Result<Option<Intent>> {
        Ok(self.setting(Setting::Intent)?.as_deref().map(serde_json::from_str).transpose()?)
    }
}

impl Tx<'_> {
    /// Returns the entry that the queue has for the same work, or else adds one in place of any for older work.
    pub fn add_landing(&self, request: &Request) -> Result<LandingId> {
        if let Some(rival) = self.rival_of(request)? {
            let Request { tip, target, skip_gates, .. } = &rival.request;
            if (tip, target, *skip_gates) == (&request.tip, &request.target, request.skip_gates) {
                return Ok(rival.id);
            }
            self.withdraw(rival, "a newer request has taken its place".to_owned())?;
        }
        let sql = "INSERT INTO landings (task, branch, state, request, course) VALUES (?, ?, ?, ?, ?)";
        let values = params![request.task, request.branch.as_str(), LandingState::Queued, request, Course::default()];
        Ok(LandingId(self.insert(sql, values)?))
    }

    pub fn save_landing(&self, landing: &Landing) -> Result<()> {
        let Landing { id, request, state, tier, reason, commit, resolver, course } = landing;
        let reason = reason.as_deref().map(crate::sys::environment::redact);
        let sql =
            "UPDATE landings SET request = ?, state = ?, tier = ?, reason = ?, commit_id = ?, resolver = ?, course = ?
                   WHERE id = ?";
        self.execute(sql, params![request, state, tier, reason, commit, resolver, course, id]).map(drop)
    }

    pub fn set_intent(&self, intent: Option<&Intent>) -> Result<()> {
        self.set(Setting::Intent, intent.map(serde_json::to_string).transpose()?.as_deref())
    }

    /// Work that is reopened, stopped or dropped leaves the queue in the same transaction, whoever does that.
    pub(super) fn withdraw_unless_finished(&self, agent: &Agent) -> Result<()> {
        if agent.state.is_success() || agent.state == TaskState::NeedsYou {
            return Ok(());
        }
        let what = if agent.state.is_open() { "reopened".to_owned() } else { agent.state.to_string() };
        for landing in self.rows(&format!("{SELECT} WHERE task = ? AND +{IS_IN_QUEUE}"), [agent.task], read)? {
            self.withdraw(landing, format!("{} was {what} before it landed", agent.task))?;
        }
        Ok(())
    }

    pub fn withdraw(&self, mut landing: Landing, why: String) -> Result<()> {
        self.log(landing.request.task, EventKind::Merge, &format!("{} left the queue: {why}", landing.request.branch))?;
        landing.enter(LandingState::Refused, Some(why));
        self.save_landing(&landing)
    }
}

//! The merge queue's entries.

use anyhow::{Context, Result};
use rusqlite::{Row, params};

use super::{Store, Tx};
use crate::model::ids::{LandingId, TaskId};
use crate::model::landing::{Landing, LandingState, Request};

const SELECT: &str = "SELECT id, request, state, tier, reason, commit_id FROM landings";

fn read(row: &Row) -> rusqlite::Result<Landing> {
    Ok(Landing {
        id: row.get(0)?,
        request: row.get(1)?,
        state: row.get(2)?,
        tier: row.get(3)?,
        reason: row.get(4)?,
        commit: row.get(5)?,
    })
}

impl Store {
    pub fn landing(&self, id: LandingId) -> Result<Landing> {
        self.row(&format!("{SELECT} WHERE id = ?"), [id], read)?.with_context(|| format!("there is no landing {id}"))
    }

    /// The entries that are still in the queue, first in first.
    pub fn queue(&self) -> Result<Vec<Landing>> {
        self.rows(&format!("{SELECT} WHERE state IN ('queued', 'gating', 'resolving', 'held') ORDER BY id"), [], read)
    }

    pub fn last_landing_of(&self, task: TaskId) -> Result<Option<Landing>> {
        self.row(&format!("{SELECT} WHERE task = ? ORDER BY id DESC LIMIT 1"), [task], read)
    }
}

impl Tx<'_> {
    pub fn add_landing(&self, request: &Request) -> Result<LandingId> {
        let sql = "INSERT INTO landings (task, state, request) VALUES (?, ?, ?)";
        Ok(LandingId(self.insert(sql, params![request.task, LandingState::Queued, request])?))
    }

    pub fn save_landing(&self, landing: &Landing) -> Result<()> {
        let Landing { id, request, state, tier, reason, commit } = landing;
        let sql = "UPDATE landings SET request = ?, state = ?, tier = ?, reason = ?, commit_id = ? WHERE id = ?";
        self.execute(sql, params![request, state, tier, reason, commit, id]).map(drop)
    }
}

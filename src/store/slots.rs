//! Who has each worktree of the pool.

use anyhow::Result;
use rusqlite::params;

use super::{Store, Tx};
use crate::model::ids::{SlotId, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum SlotState {
    Free,
    /// It has an owner, but has not been checked out and set up.
    Assigned,
    /// It is checked out, and may hold work, but its set-up has not passed.
    CheckedOut,
    Ready,
    /// Its owner has finished with it, and it waits to be saved and reset.
    Returned,
    /// It could not be saved, so it is left as it is for a person.
    Stuck,
    /// The merge queue's own.
    Queue,
    /// It holds a conflict of the merge queue's, for a person to resolve.
    Conflict,
}

impl Store {
    pub fn slot_state(&self, slot: SlotId) -> Result<SlotState> {
        self.value("SELECT state FROM slots WHERE id = ?", [slot])
    }

    /// Each with the task that has it, or last had it.
    pub fn slots_in(&self, state: SlotState) -> Result<Vec<(SlotId, Option<TaskId>)>> {
        self.rows("SELECT id, task FROM slots WHERE state = ? ORDER BY id", [state], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    /// Whether nothing in a returned worktree needs saving. What a reset has half emptied must not be saved again.
    pub fn is_slot_saved(&self, slot: SlotId) -> Result<bool> {
        self.value("SELECT is_saved FROM slots WHERE id = ?", [slot])
    }

    pub fn slot_owner(&self, slot: SlotId) -> Result<Option<TaskId>> {
        Ok(self.row("SELECT task FROM slots WHERE id = ?", [slot], |row| row.get(0))?.flatten())
    }
}

impl Tx<'_> {
    /// Takes the lowest free slot, or a new one.
    pub fn take_slot(&self, state: SlotState, task: Option<TaskId>) -> Result<SlotId> {
        let free: Option<SlotId> = self.value("SELECT min(id) FROM slots WHERE state = 'free'", [])?;
        Ok(SlotId(
            self.insert("INSERT OR REPLACE INTO slots (id, state, task) VALUES (?, ?, ?)", params![free, state, task])?,
        ))
    }

    pub fn set_slot_state(&self, slot: SlotId, state: SlotState) -> Result<()> {
        // One that is returned before it was checked out holds nothing of its owner's.
        let sql = "UPDATE slots SET state = ?1, is_saved = (?1 = 'returned' AND state = 'assigned') WHERE id = ?2";
        self.execute(sql, params![state, slot]).map(drop)
    }

    /// The slot is saved and emptied in the name of this task.
    pub fn set_slot_owner(&self, slot: SlotId, task: TaskId) -> Result<()> {
        self.execute("UPDATE slots SET task = ? WHERE id = ?", params![task, slot]).map(drop)
    }

    pub fn mark_slot_saved(&self, slot: SlotId) -> Result<()> {
        self.execute("UPDATE slots SET is_saved = 1 WHERE id = ?", [slot]).map(drop)
    }
}

//! Turns, and the runtimes on which none may start.

use anyhow::{Context, Result};
use rusqlite::{Row, params};

use super::{Store, Tx};
use crate::model::agent::{Cause, Engine};
use crate::model::ids::{RuntimeName, TaskId, TmuxSession, Token, TurnId};
use crate::model::time::Moment;
use crate::model::turn::{Interrupt, Outcome, Pause, Turn};

const SELECT: &str =
    "SELECT id, task, token, cause, runtime, model, pid, tmux, started_at, ended_at, interrupt, outcome FROM turns";

fn read(row: &Row) -> rusqlite::Result<Turn> {
    Ok(Turn {
        id: row.get(0)?,
        task: row.get(1)?,
        token: row.get(2)?,
        cause: row.get(3)?,
        engine: Engine { runtime: row.get(4)?, model: row.get(5)? },
        pid: row.get(6)?,
        tmux: row.get(7)?,
        started_at: row.get(8)?,
        ended_at: row.get(9)?,
        interrupt: row.get(10)?,
        outcome: row.get(11)?,
    })
}

impl Store {
    pub fn turn(&self, id: TurnId) -> Result<Turn> {
        self.row(&format!("{SELECT} WHERE id = ?"), [id], read)?.with_context(|| format!("there is no turn {id}"))
    }

    /// The turns that the scheduler has yet to judge.
    pub fn open_turns(&self) -> Result<Vec<Turn>> {
        self.rows(&format!("{SELECT} INDEXED BY turns_open WHERE NOT judged"), [], read)
    }

    pub fn open_turn_count(&self) -> Result<u32> {
        self.value("SELECT count(*) FROM turns INDEXED BY turns_open WHERE NOT judged", [])
    }

    pub fn open_turn(&self, task: TaskId) -> Result<Option<Turn>> {
        self.row(&format!("{SELECT} WHERE task = ? AND NOT judged"), [task], read)
    }

    pub fn turns_of(&self, task: TaskId) -> Result<Vec<Turn>> {
        self.rows(&format!("{SELECT} WHERE task = ? ORDER BY id"), [task], read)
    }

    /// Oldest first.
    pub fn latest_turns(&self, limit: u32) -> Result<Vec<Turn>> {
        self.rows(&format!("SELECT * FROM ({SELECT} ORDER BY id DESC LIMIT ?) ORDER BY id"), [limit], read)
    }

    pub fn pauses(&self) -> Result<Vec<Pause>> {
        self.rows("SELECT runtime, until, reason FROM pauses", [], |row| {
            Ok(Pause { runtime: row.get(0)?, until: row.get(1)?, reason: row.get(2)? })
        })
    }
}

impl Tx<'_> {
    pub fn begin_turn(&self, task: TaskId, cause: &Cause, engine: &Engine) -> Result<Turn> {
        let id = self.insert(
            "INSERT INTO turns (task, token, cause, runtime, model, started_at) VALUES (?, ?, ?, ?, ?, ?)",
            params![task, Token::random(), cause, engine.runtime, engine.model, Moment::now()],
        )?;
        self.turn(TurnId(id))
    }

    pub fn set_turn_token(&self, id: TurnId, token: &Token) -> Result<()> {
        self.execute("UPDATE turns SET token = ? WHERE id = ?", params![token, id]).map(drop)
    }

    pub fn set_turn_process(&self, id: TurnId, pid: Option<u32>, tmux: Option<&TmuxSession>) -> Result<()> {
        self.execute("UPDATE turns SET pid = ?, tmux = ? WHERE id = ?", params![pid, tmux, id]).map(drop)
    }

    /// Applies the interrupt to the agent now or, if a turn is open, when that is judged. Returns the turn, whose
    /// latch the caller must set. A request to suspend never replaces one that ends the task.
    pub fn interrupt(&self, task: TaskId, interrupt: Interrupt) -> Result<Option<Turn>> {
        let turn = self.open_turn(task)?;
        let is_final = !matches!(interrupt, Interrupt::Suspend { .. });
        if let Some(turn) = &turn {
            let sql = "UPDATE turns SET interrupt = ? WHERE id = ? AND (interrupt IS NULL OR ?)";
            self.execute(sql, params![interrupt, turn.id, is_final])?;
        } else if is_final {
            self.update(task, |agent| agent.interrupt(interrupt))?;
        }
        Ok(turn)
    }

    /// Unlike `interrupt`, this replaces any earlier request.
    pub fn replace_interrupt(&self, turn: TurnId, interrupt: &Interrupt) -> Result<()> {
        self.execute("UPDATE turns SET interrupt = ? WHERE id = ?", params![interrupt, turn]).map(drop)
    }

    /// The first outcome stands. Give one only when all of the turn's other processes have gone.
    pub fn end_turn(&self, id: TurnId, outcome: &Outcome) -> Result<()> {
        let sql =
            "UPDATE turns SET outcome = ?, ended_at = ?, pid = NULL, tmux = NULL WHERE id = ? AND outcome IS NULL";
        self.execute(sql, params![outcome, Moment::now(), id]).map(drop)
    }

    pub fn close_turn(&self, id: TurnId) -> Result<()> {
        // A node's output is among its documents from now on.
        self.execute("UPDATE turns SET judged = 1, outcome = json_remove(outcome, '$.output') WHERE id = ?", [id])
            .map(drop)
    }

    pub fn pause(&self, pause: &Pause) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO pauses VALUES (?, ?, ?)",
            params![pause.runtime, pause.until, pause.reason],
        )
        .map(drop)
    }

    pub fn unpause(&self, runtime: &RuntimeName) -> Result<()> {
        self.execute("DELETE FROM pauses WHERE runtime = ?", [runtime]).map(drop)
    }

    /// Lets the runtimes that wait for a person be tried again.
    pub fn lift_open_ended_pauses(&self) -> Result<()> {
        self.execute("DELETE FROM pauses WHERE until IS NULL", []).map(drop)
    }
}

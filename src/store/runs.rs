//! Runs, and the documents of their nodes.

use anyhow::Result;
use rusqlite::{Row, params};

use super::{Store, Tx};
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::run::{Allowance, Document, Run, RunId, Terms};
use crate::model::time::Moment;

fn read(row: &Row) -> rusqlite::Result<Run> {
    Ok(Run { id: row.get(0)?, terms: row.get(1)?, created_at: row.get(2)? })
}

fn read_document(row: &Row) -> rusqlite::Result<Document> {
    Ok(Document { round: row.get(0)?, attempt: row.get(1)?, passed: row.get(2)?, text: row.get(3)? })
}

impl Store {
    pub fn run(&self, id: RunId) -> Result<Run> {
        self.row("SELECT id, terms, created_at FROM runs WHERE id = ?", [id], read)?
            .ok_or_else(|| failure(format!("there is no run {id}"), "`sw graph list` shows the runs"))
    }

    pub fn runs(&self) -> Result<Vec<Run>> {
        self.rows("SELECT id, terms, created_at FROM runs ORDER BY id", [], read)
    }

    /// `None` if the text is not spelled like a run's id, or is an agent's name.
    pub fn find_run(&self, reference: &str) -> Result<Option<RunId>> {
        let is_agent: bool = self.value("SELECT EXISTS (SELECT 1 FROM tasks WHERE agent = ?)", [reference])?;
        reference.parse().ok().filter(|_| !is_agent).map(|id| Ok(self.run(id)?.id)).transpose()
    }

    pub fn allowance(&self, run: RunId) -> Result<Allowance> {
        let read = |row: &Row| Ok(Allowance { concurrency: row.get(0)?, cap_usd: row.get(1)?, spent_usd: row.get(2)? });
        self.row("SELECT concurrency, cap_usd, spent_usd FROM runs WHERE id = ?", [run], read)?
            .ok_or_else(|| anyhow::anyhow!("there is no run {run}"))
    }

    /// Oldest first.
    pub fn documents(&self, task: TaskId) -> Result<Vec<Document>> {
        self.rows(
            "SELECT round, attempt, passed, text FROM documents WHERE task = ? ORDER BY id",
            [task],
            read_document,
        )
    }

    pub fn last_document(&self, task: TaskId, passed: bool) -> Result<Option<Document>> {
        let sql = "SELECT round, attempt, passed, text FROM documents WHERE task = ? AND passed = ? ORDER BY id DESC";
        self.row(sql, params![task, passed], read_document)
    }
}

impl Tx<'_> {
    pub fn add_run(&self, terms: Terms) -> Result<Run> {
        let sql = "INSERT INTO runs (concurrency, cap_usd, created_at, terms) VALUES (?, ?, ?, ?)";
        let created_at = Moment::now();
        let id = self.insert(sql, params![terms.graph.concurrency, terms.graph.budget_usd, created_at, terms])?;
        Ok(Run { id: RunId(id), terms, created_at })
    }

    /// Lets the run spend this much more than it has so far.
    pub fn extend_budget(&self, run: RunId, usd: f64) -> Result<()> {
        self.execute("UPDATE runs SET cap_usd = spent_usd + ? WHERE id = ?", params![usd, run]).map(drop)
    }

    pub(super) fn spend_in_run(&self, task: TaskId, usd: f64) -> Result<()> {
        let sql = "WITH RECURSIVE payers (id) AS (VALUES (?) UNION SELECT parent FROM payers JOIN tasks USING (id))
                   UPDATE runs SET spent_usd = spent_usd + ? WHERE id IN (SELECT run FROM nodes WHERE task IN payers)";
        self.execute(sql, params![task, usd]).map(drop)
    }

    pub fn keep(&self, task: TaskId, Document { round, attempt, passed, text }: &Document) -> Result<()> {
        let sql = "INSERT INTO documents (task, round, attempt, passed, text) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![task, round, attempt, passed, text]).map(drop)
    }
}

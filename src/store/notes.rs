//! A book of notes, in a database file of its own.
//!
//! It keeps SQLite's rollback journal, because a reader then writes nothing: a sandboxed agent can read the user's
//! book, and a look at one costs no `-wal` and `-shm` files.

use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Row, params};

use super::Store;
use crate::model::ids::AgentName;
use crate::model::note::{Key, Mark, NewNote, Note, NoteId, NoteState, Owner, gist};
use crate::model::time::Moment;

const MIGRATIONS: &[&str] = &[include_str!("../../migrations/notes/001_initial.sql")];
const COLUMNS: &str = "id, notes.text, labels, state, author, times, created_at";

pub struct NoteBook {
    database: Store,
    owner: Owner,
}

/// A write transaction on a book.
pub struct NoteTx<'a>(pub &'a NoteBook);

/// Text as one term of a full-text query, in which nothing is an operator.
fn term(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

impl NoteBook {
    /// Creates or upgrades the file if need be.
    pub fn open(path: &Path, owner: Owner) -> Result<Self> {
        let open = || -> Result<Self> {
            let database = Store { connection: super::connect(path)?, dir: None };
            if !database.pending(MIGRATIONS)?.is_empty() {
                database.apply(MIGRATIONS)?;
            }
            Ok(Self { database, owner })
        };
        open().with_context(|| format!("cannot open the notes {}", path.display()))
    }

    pub fn read<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        self.database.read(look)
    }

    pub fn write<T>(&self, change: impl FnOnce(&NoteTx) -> Result<T>) -> Result<T> {
        self.database.transaction("BEGIN IMMEDIATE", || change(&NoteTx(self)))
    }

    pub fn damage(&self) -> Result<Option<String>> {
        self.database.damage()
    }

    fn note_in(&self, row: &Row) -> rusqlite::Result<Note> {
        Ok(Note {
            id: NoteId { owner: self.owner, number: row.get(0)? },
            text: row.get(1)?,
            labels: row.get(2)?,
            state: row.get(3)?,
            author: row.get(4)?,
            times: row.get(5)?,
            created_at: row.get(6)?,
        })
    }

    pub fn note(&self, number: i64) -> Result<Option<Note>> {
        self.database.row(&format!("SELECT {COLUMNS} FROM notes WHERE id = ?"), [number], |row| self.note_in(row))
    }

    pub fn duplicate_of(&self, text: &str) -> Result<Option<Note>> {
        self.database.row(&format!("SELECT {COLUMNS} FROM notes WHERE gist = ?"), [gist(text)], |row| self.note_in(row))
    }

    /// Oldest first, in every state.
    pub fn notes(&self) -> Result<Vec<Note>> {
        self.database.rows(&format!("SELECT {COLUMNS} FROM notes ORDER BY id"), [], |row| self.note_in(row))
    }

    /// The active notes that have all of the words, the best first.
    pub fn search(&self, words: &[&str], limit: u32) -> Result<Vec<Note>> {
        let query = words.iter().map(|word| term(word)).collect::<Vec<_>>().join(" ");
        let sql = format!(
            "SELECT {COLUMNS} FROM words JOIN notes ON id = words.rowid WHERE words MATCH ? ORDER BY rank LIMIT ?"
        );
        self.database.rows(&sql, params![query, limit], |row| self.note_in(row))
    }

    /// No note is ever deleted, so this is also how many there are.
    pub fn last_number(&self) -> Result<i64> {
        self.database.value("SELECT coalesce(max(id), 0) FROM notes", [])
    }

    /// Newest first. Unlike a ranked search, it takes no longer for a word that every note has.
    pub fn newest_with_word(&self, word: &str, limit: usize) -> Result<Vec<i64>> {
        let sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?";
        self.database.values(sql, params![term(word), limit])
    }

    pub fn newest_with_key(&self, key: Key, limit: usize) -> Result<Vec<i64>> {
        let sql = "SELECT note FROM keys WHERE key = ? ORDER BY note DESC LIMIT ?";
        self.database.values(sql, params![key.to_string(), limit])
    }

    pub fn about_files_in(&self, folder: &str, limit: usize) -> Result<Vec<i64>> {
        // `0` is the character after `/`.
        let sql = "SELECT note FROM keys WHERE key > ?1 || '/' AND key < ?1 || '0' LIMIT ?2";
        self.database.values(sql, params![Key::Path(folder).to_string(), limit])
    }

    pub fn marks(&self, note: NoteId) -> Result<Vec<Mark>> {
        self.database.rows("SELECT author, reason FROM marks WHERE note = ?", [note.to_string()], |row| {
            Ok(Mark { author: row.get(0)?, reason: row.get(1)? })
        })
    }
}

impl NoteTx<'_> {
    pub fn insert(&self, NewNote { text, labels }: NewNote, author: &AgentName) -> Result<Note> {
        let (state, created_at) = (NoteState::Active, Moment::now());
        let sql = "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, 1, ?)";
        let number = self.0.database.insert(sql, params![text, gist(&text), labels, state, author, created_at])?;
        let id = NoteId { owner: self.0.owner, number };
        let note = Note { id, text, labels, state, author: author.clone(), times: 1, created_at };
        self.index(&note).map(|()| note)
    }

    /// Changes the labels, the state or the count of a note that was read in this transaction.
    pub fn update(&self, mut note: Note, change: impl FnOnce(&mut Note)) -> Result<Note> {
        let (database, number) = (&self.0.database, note.id.number);
        database.execute("DELETE FROM words WHERE rowid = ?", [number])?;
        for key in note.labels.keys() {
            database.execute("DELETE FROM keys WHERE key = ? AND note = ?", params![key.to_string(), number])?;
        }
        change(&mut note);
        let sql = "UPDATE notes SET labels = ?, state = ?, times = ? WHERE id = ?";
        database.execute(sql, params![note.labels, note.state, note.times, number])?;
        self.index(&note).map(|()| note)
    }

    fn index(&self, note: &Note) -> Result<()> {
        if note.state != NoteState::Active {
            return Ok(());
        }
        let (database, number) = (&self.0.database, note.id.number);
        let text = note.labels.tags.iter().fold(note.text.clone(), |text, tag| text + " " + tag);
        database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", params![number, text])?;
        for key in note.labels.keys() {
            database.execute("INSERT OR IGNORE INTO keys VALUES (?, ?)", params![key.to_string(), number])?;
        }
        Ok(())
    }

    pub fn mark(&self, note: NoteId, Mark { author, reason }: &Mark) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO marks VALUES (?, ?, ?)";
        self.0.database.execute(sql, params![note.to_string(), author, reason]).map(drop)
    }

    pub fn clear_marks(&self, note: NoteId) -> Result<()> {
        self.0.database.execute("DELETE FROM marks WHERE note = ?", [note.to_string()]).map(drop)
    }
}

//! All SQL. The store is the only state that sw's processes share.

mod agents;
mod columns;
mod copy;
pub mod damage;
mod drafts;
mod events;
mod gate_runs;
mod landings;
mod messages;
mod migrate;
mod nodes;
mod notes;
mod pulls;
mod runs;
mod slots;
mod spending;
mod tasks;
mod tickets;
mod turns;
mod views;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};

pub use self::copy::copy_database;
pub use self::events::EventFilter;
pub use self::messages::MailFilter;
pub use self::notes::{NoteBook, NoteTx};
pub use self::slots::SlotState;
pub use self::spending::{CostRow, Grouping};
pub use self::views::Steps;
use crate::sys::doorbell::{Listener, Ring};

const DATABASE: &str = "store.db";

pub struct Store {
    connection: Connection,
    /// `None` for the stand-in of a store that does not exist.
    dir: Option<PathBuf>,
}

/// A write transaction. Only it can change the store.
pub struct Tx<'a>(&'a Store);

impl Deref for Tx<'_> {
    type Target = Store;
    fn deref(&self) -> &Store {
        self.0
    }
}

#[derive(Clone, Copy)]
pub enum Bell {
    /// Rung when the scheduler may have something to do.
    Work,
    /// Rung by every write.
    Any,
}

impl Bell {
    pub fn path(self, dir: &Path) -> PathBuf {
        dir.join(match self {
            Self::Work => "work.bell",
            Self::Any => "any.bell",
        })
    }
}

/// The single values that the store keeps.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Setting {
    /// The folder that holds the worktrees.
    Home,
    /// The store's own folder when `Home` was chosen. A copied repository must not share the original's worktrees.
    HomeOwner,
    /// Why the last coordinator exited; absent while one runs, and after a crash.
    CoordinatorExit,
    /// When a person last looked, for the summary of what has happened since.
    LastLook,
    /// What `notify` has been run for.
    Announced,
    /// The move of a target that has begun and is not yet recorded.
    Intent,
    /// The last event that the monitor was told of.
    MonitorSeen,
    /// Set while mail for another repository waits to be carried there.
    Outbox,
}

/// Creates the file and its folder if need be.
fn connect(path: &Path) -> Result<Connection> {
    if let Some(dir) = path.parent().filter(|_| !path.exists()) {
        crate::sys::files::create_private_dir(dir)?;
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    Ok(connection)
}

impl Store {
    pub fn file_in(dir: &Path) -> PathBuf {
        dir.join(DATABASE)
    }

    pub fn exists(dir: &Path) -> bool {
        Self::file_in(dir).exists()
    }

    /// Opens the store in `dir`, and creates or upgrades it if need be.
    pub fn open(dir: &Path) -> Result<Self> {
        let path = Self::file_in(dir);
        let open = || -> Result<Self> {
            let store = Self { connection: connect(&path)?, dir: Some(dir.to_owned()) };
            store.migrate()?;
            Ok(store)
        };
        open().with_context(|| format!("cannot open the store {}", path.display()))
    }

    /// An empty store in memory, so that looking at a new repository leaves nothing behind.
    pub fn empty() -> Result<Self> {
        let store = Self { connection: Connection::open_in_memory()?, dir: None };
        store.migrate()?;
        Ok(store)
    }

    pub fn is_on_disk(&self) -> bool {
        self.dir.is_some()
    }

    /// Stops waiting for the disk at each commit. A power cut may then undo the last ones, so this is for bookkeeping
    /// that recovery makes again, and never for what a person or an agent was told is stored.
    pub fn relaxed(self) -> Result<Self> {
        self.connection.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(self)
    }

    pub fn listen(&self, bell: Bell) -> Result<Listener> {
        Listener::new(&bell.path(self.dir.as_deref().context("there is no store yet")?))
    }

    /// Runs one transaction, and has the scheduler look.
    pub fn write<T>(&self, change: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let _ring = self.ring(Bell::Work)?;
        self.write_quietly(change)
    }

    /// Like `write`, but waits for the disk even on a relaxed connection.
    pub fn write_durably<T>(&self, change: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let _ring = self.ring(Bell::Work)?;
        let written = self.write_quietly(change)?;
        // This is all that `synchronous=FULL` adds to a commit. Done here, it keeps no other writer waiting.
        if let Some(dir) = &self.dir {
            std::fs::File::open(dir.join(format!("{DATABASE}-wal")))?.sync_data()?;
        }
        Ok(written)
    }

    /// Runs one transaction that gives the scheduler nothing to do.
    pub fn write_quietly<T>(&self, change: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let _ring = self.ring(Bell::Any)?.map(Ring::take_turn).transpose()?;
        // Even on a full disk a task can say so, and can be stopped.
        self.dir.as_deref().inspect(|dir| crate::sys::files::release_spare_room_if_full(dir));
        self.transaction("BEGIN IMMEDIATE", || change(&Tx(self)))
    }

    /// Runs queries that all see the store as it was at one moment.
    pub fn read<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.connection.is_autocommit() { self.transaction("BEGIN", look) } else { look() }
    }

    /// A number that changes when another connection commits.
    pub fn version_seen(&self) -> Result<i64> {
        self.value("PRAGMA data_version", [])
    }

    /// What SQLite finds wrong with the file, if anything.
    pub fn damage(&self) -> Result<Option<String>> {
        Ok(Some(self.value::<String>("PRAGMA quick_check(1)", [])?).filter(|verdict| verdict != "ok"))
    }

    pub fn setting(&self, setting: Setting) -> Result<Option<String>> {
        self.row("SELECT value FROM meta WHERE key = ?", [<&str>::from(setting)], |row| row.get(0))
    }

    fn ring(&self, bell: Bell) -> Result<Option<Ring>> {
        self.dir.as_deref().map(|dir| Ring::prepare(&bell.path(dir))).transpose()
    }

    fn transaction<T>(&self, begin: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.execute(begin, [])?;
        let result = body().and_then(|value| self.execute("COMMIT", []).map(|_| value));
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK", [])?;
        }
        result
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.connection.prepare_cached(sql)?.insert(params)?)
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn rows<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        self.first_rows(sql, params, usize::MAX, read)
    }

    /// With the limit as a parameter, SQLite would plan the query again at every call.
    fn first_rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        limit: usize,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(params, read)?
            .take(limit)
            .collect::<rusqlite::Result<_>>()?)
    }

    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    fn values<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }
}

impl Tx<'_> {
    pub fn set(&self, setting: Setting, value: Option<&str>) -> Result<()> {
        let key = <&str>::from(setting);
        match value {
            Some(value) => self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])?,
            None => self.execute("DELETE FROM meta WHERE key = ?", [key])?,
        };
        Ok(())
    }
}

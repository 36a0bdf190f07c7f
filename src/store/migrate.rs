//! Numbered migrations. `PRAGMA user_version` counts those that have run.

use anyhow::Result;

use super::{Bell, Ring, Store};
use crate::model::failure::failure;

const MIGRATIONS: &[&str] =
    &[include_str!("../../migrations/001_initial.sql"), include_str!("../../migrations/002_tickets_given_back.sql")];

impl Store {
    pub(super) fn migrate(&self) -> Result<()> {
        self.connection.set_prepared_statement_cache_capacity(64);
        if self.pending(MIGRATIONS)?.is_empty() {
            return Ok(());
        }
        // Changing the journal mode does not wait for other connections, so they are kept out here.
        let _alone = self.ring(Bell::Any)?.map(Ring::take_turn).transpose()?;
        self.connection.pragma_update(None, "journal_mode", "WAL")?;
        self.apply(MIGRATIONS)
    }

    pub(super) fn apply(&self, migrations: &[&str]) -> Result<()> {
        self.transaction("BEGIN IMMEDIATE", || {
            for migration in self.pending(migrations)? {
                self.connection.execute_batch(migration)?;
            }
            Ok(self.connection.pragma_update(None, "user_version", migrations.len())?)
        })
    }

    pub(super) fn pending<'a>(&self, migrations: &'a [&'a str]) -> Result<&'a [&'a str]> {
        let version: usize = self.value("PRAGMA user_version", [])?;
        migrations.get(version..).ok_or_else(|| {
            let known = migrations.len();
            failure(
                format!("it has format version {version}, from a newer sw; this sw reads up to version {known}"),
                "upgrade sw; the store was not changed",
            )
        })
    }
}

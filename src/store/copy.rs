//! Whole databases copied while other processes use them.

use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::backup::{Backup, StepResult};

/// Makes the database at `to` what the one at `from` is at one moment, in one transaction.
pub fn copy_database(from: &Path, to: &Path) -> Result<()> {
    const ALL_PAGES: i32 = -1;
    let copy = || -> Result<()> {
        let (source, mut target) = (super::connect(from)?, super::connect(to)?);
        let step = Backup::new(&source, &mut target)?.step(ALL_PAGES)?;
        anyhow::ensure!(step == StepResult::Done, "another process holds one of them");
        Ok(())
    };
    copy().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

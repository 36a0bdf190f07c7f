//! Telling a damaged database from other trouble, and what to do about it.

use std::path::Path;

use rusqlite::ErrorCode;

use crate::model::failure::failure;

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    matches!(code_of(error), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

/// `dir` holds the store.
pub fn damaged(dir: &Path, finding: &str) -> anyhow::Error {
    let remedy = format!(
        "no branch or worktree is harmed; move `store.db*` out of {}, and then `sw backup list` and \
         `sw backup restore ID` bring back the tasks and mail of a backup",
        dir.display()
    );
    failure(format!("the store {} is damaged ({finding})", super::Store::file_in(dir).display()), remedy)
}

/// Adds the remedy to an error from the store in `dir`, if SQLite's code tells of one.
pub fn explain(dir: &Path, error: anyhow::Error) -> anyhow::Error {
    if is_damage(&error) {
        return damaged(dir, &error.root_cause().to_string());
    }
    if matches!(code_of(&error), Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied)) {
        return failure(format!("{error:#}"), format!("see that you may read and write all of {}", dir.display()));
    }
    error
}

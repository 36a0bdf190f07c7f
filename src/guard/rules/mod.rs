//! The guard hook's decision: may this worker make this tool call?
//!
//! The rules stop accidents, not a hostile agent. They refuse what the text of a command shows to be wrong, and leave
//! what only running it would show to the sandbox.

mod expand;
mod flatten;
mod git;
mod options;
mod places;
mod programs;
mod refusal;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;
mod writers;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use places::{Change, Places};
pub use refusal::Refusal;
use walk::Shell;

use crate::model::ids::Branch;

/// Stands in a word for text that only running the command would give. No real argument can hold it.
const UNKNOWN: &str = "\0";
/// A path whose name is unknown, but which lies in the temporary folder.
const SOME_TEMP_PATH: &str = "\0temp";

type Verdict<T = ()> = Result<T, Refusal>;

/// What one worker may change. Of the folders that hold a path, the deepest decides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub worktree: PathBuf,
    pub branch: Branch,
    /// False for read-only roles.
    pub writes: bool,
    /// Folders outside the worktree that any role may write.
    pub writable: Vec<PathBuf>,
    /// Folders that are refused even under a writable one.
    pub protected: Vec<PathBuf>,
}

/// A tool call.
#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    Shell(&'a str),
    Write(&'a Path),
}

/// Decides on `action`, made in the folder `cwd`. It runs nothing and changes nothing.
pub fn judge(policy: &Policy, cwd: &Path, action: Action<'_>) -> Result<(), Refusal> {
    judge_with_home(policy, cwd, std::env::home_dir().as_deref(), action)
}

fn judge_with_home(policy: &Policy, cwd: &Path, home: Option<&Path>, action: Action<'_>) -> Verdict {
    let places = Places::new(policy);
    match action {
        Action::Shell(script) => Shell::new(places, cwd, home).script(script).map(drop),
        Action::Write(path) => {
            let in_home = home.zip(path.strip_prefix("~").ok()).map(|(home, rest)| home.join(rest));
            places.check(&in_home.unwrap_or_else(|| cwd.join(path)), Change::Content)
        }
    }
}

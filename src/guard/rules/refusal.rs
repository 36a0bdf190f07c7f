//! Why a tool call is refused, in words for the agent that made it.

use std::fmt;
use std::path::PathBuf;

use super::UNKNOWN;

/// Its `Display` gives the reason and what to do instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Outside { path: PathBuf, worktree: PathBuf },
    GitLink { path: PathBuf },
    ReadOnly { what: String },
    Push,
    Stash,
    OtherBranch { command: String, branch: String },
    SharedState { command: String },
    GitConfig { command: String },
    Unreadable { cause: String },
    TooBig { limit: &'static str },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Outside { path, worktree } => format!(
                "this would change {}, which is outside your worktree. Make your changes in {}, and keep scratch \
                 files in $TMPDIR.",
                path.display(),
                worktree.display()
            ),
            Self::GitLink { path } => {
                format!("{} ties your worktree to the repository. Leave it as it is, and use git.", path.display())
            }
            Self::ReadOnly { what } => format!(
                "your role is read-only, so you may not {what}. Keep scratch files in $TMPDIR, and report what \
                 should change with `sw mail send` or `sw done --summary`."
            ),
            Self::Push => "workers do not push. Commit on your branch and run `sw done`; sw lands the work.".into(),
            Self::Stash => "all worktrees share one stash, so `git stash` can take another worker's changes. Commit \
                            instead, and undo that later with `git reset HEAD~`."
                .into(),
            Self::OtherBranch { command, branch } => format!(
                "this `git {command}` would switch to, move or delete a branch or tag that is not yours. Stay on \
                 {branch}. Read another branch with `git show BRANCH:FILE`, take its commits with `git merge` or `git \
                 rebase`, and restore a file with `git checkout -- FILE`."
            ),
            Self::SharedState { command } => format!(
                "this `git {command}` would change what all worktrees share. Move your own branch with `git commit` \
                 or `git reset`, and experiment in a `git clone` under $TMPDIR."
            ),
            Self::GitConfig { command } => format!(
                "this `git {command}` would write git's configuration, which the user and all workers share. Set a \
                 value for one command with `git -c NAME=VALUE`."
            ),
            Self::Unreadable { cause } => {
                format!("this command cannot be read as bash ({cause}). Correct it, or split it into simpler ones.")
            }
            Self::TooBig { limit } => {
                format!("this command is too big to check ({limit}). Split it into simpler ones.")
            }
        };
        f.write_str(&text.replace(UNKNOWN, "…"))
    }
}

impl std::error::Error for Refusal {}

impl Refusal {
    pub(super) fn unreadable(cause: impl fmt::Display) -> Self {
        Self::Unreadable { cause: cause.to_string() }
    }
}

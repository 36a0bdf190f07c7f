//! The environment variables that sw sets, and the ones that it keeps from its children.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::model::ids::Token;
use crate::model::redact::Redactor;

pub const AGENT: &str = "SW_AGENT";
pub const TASK: &str = "SW_TASK";
/// The repository's git common dir, so that an agent reaches the store from any folder.
pub const PROJECT: &str = "SW_PROJECT";
/// Set for an agent that has no terminal, and so should end its turn and not block.
pub const HEADLESS: &str = "SW_HEADLESS";
pub const RUN: &str = "SW_RUN";
pub const NODE: &str = "SW_NODE";
pub const SLOT: &str = "SW_SLOT";
pub const PORT: &str = "SW_PORT";

/// A token is part of a variable's name, so that a gate inside a turn carries both of theirs.
const MARK_PREFIX: &str = "SW_MARK_";

/// These would point git at another checkout, or make an agent CLI believe that it runs inside itself.
const MISDIRECTING: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_DATE",
    "GIT_REFLOG_ACTION",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
];

pub fn mark(token: &Token) -> String {
    format!("{MARK_PREFIX}{token}")
}

/// The variables of this process that no child should see.
pub(super) fn misdirecting() -> impl Iterator<Item = &'static str> {
    MISDIRECTING.iter().copied().filter(|name| std::env::var_os(name).is_some())
}

/// The variables that tie this process to one agent's turn.
pub fn turn_variables() -> impl Iterator<Item = OsString> {
    let is_of_turn = |name: &OsStr| {
        name.as_encoded_bytes().starts_with(MARK_PREFIX.as_bytes())
            || [AGENT, TASK, PROJECT, HEADLESS, RUN, NODE, SLOT, PORT].iter().any(|known| name == *known)
    };
    std::env::vars_os().map(|(name, _)| name).filter(move |name| is_of_turn(name))
}

/// A variable's value, unless it is unset or empty.
pub fn get(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn home() -> Result<PathBuf> {
    std::env::home_dir().context("there is no home folder")
}

/// Changes to make to a child's environment, applied in order.
#[derive(Clone, Debug, Default)]
pub struct Changes(Vec<(OsString, Option<OsString>)>);

impl Changes {
    pub fn set(&mut self, name: impl Into<OsString>, value: impl AsRef<OsStr>) -> &mut Self {
        self.0.push((name.into(), Some(value.as_ref().to_owned())));
        self
    }

    /// Adds one of git's settings to those that the environment already gives it.
    pub fn set_for_git(&mut self, key: &str, value: impl AsRef<OsStr>) -> &mut Self {
        const COUNT: &str = "GIT_CONFIG_COUNT";
        let own = self.0.iter().rfind(|(name, _)| name == COUNT).map(|(_, count)| count.clone());
        let count = own.unwrap_or_else(|| std::env::var_os(COUNT));
        let index: usize = count.and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
        self.set(COUNT, (index + 1).to_string());
        self.set(format!("GIT_CONFIG_KEY_{index}"), key).set(format!("GIT_CONFIG_VALUE_{index}"), value)
    }

    pub fn remove(&mut self, name: impl Into<OsString>) -> &mut Self {
        self.0.push((name.into(), None));
        self
    }

    pub fn extend(&mut self, later: &Self) -> &mut Self {
        self.0.extend_from_slice(&later.0);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, Option<&OsStr>)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_deref()))
    }
}

/// The text without this process's secrets, or anything that looks like a key.
pub fn redact(text: &str) -> std::borrow::Cow<'_, str> {
    static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::from_env(std::env::vars_os()));
    REDACTOR.redact(text)
}

/// Removes variables from this process, which must not have started a thread.
pub fn forget(names: impl IntoIterator<Item = &'static str>) {
    for name in names {
        // SAFETY: there is no other thread to be reading the environment.
        unsafe { std::env::remove_var(name) };
    }
}

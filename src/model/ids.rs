//! Identifiers and names, each with a type of its own.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::failure::failure;

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = std::num::ParseIntError;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

macro_rules! named {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl $name {
            /// Wraps text that is known to be valid, such as git's own output.
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl AsRef<std::ffi::OsStr> for $name {
            fn as_ref(&self) -> &std::ffi::OsStr {
                self.0.as_ref()
            }
        }
    };
}

macro_rules! prefixed {
    ($name:ident, $prefix:literal, $noun:literal) => {
        #[doc = concat!("Written `", $prefix, "12`.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{}{}", $prefix, self.0))
            }
        }

        impl FromStr for $name {
            type Err = anyhow::Error;
            fn from_str(text: &str) -> anyhow::Result<Self> {
                let number = text.strip_prefix($prefix).and_then(|digits| digits.parse::<u32>().ok());
                let malformed = || anyhow::anyhow!("`{text}` is not a {} id, such as {}12", $noun, $prefix);
                number.map(|n| Self(n.into())).ok_or_else(malformed)
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = anyhow::Error;
            fn try_from(text: String) -> anyhow::Result<Self> {
                text.parse()
            }
        }
    };
}

numbered!(EventId);
numbered!(LandingId);
numbered!(MessageId);
numbered!(
    /// A place in the worktree pool.
    SlotId
);
numbered!(TurnId);

named!(
    /// An agent's name, which is also its mailbox.
    AgentName
);
named!(
    /// A local branch, by its short name.
    Branch
);
named!(
    /// The name of a role.
    Capability
);
named!(CommitId);
named!(RuntimeName);
named!(
    /// Marks every process of one turn or gate run, so that they can be found after their parent has died.
    Token
);
named!(
    /// The name of a tmux session.
    TmuxSession
);
named!(TreeId);

prefixed!(RunId, "r-", "run");
prefixed!(TaskId, "t-", "task");

impl AgentName {
    const MAX_LENGTH: usize = 64;

    pub fn human() -> Self {
        Self::new("human")
    }

    pub fn coordinator() -> Self {
        Self::new("coordinator")
    }

    /// The sender of mail that sw writes itself.
    pub fn sw() -> Self {
        Self::new("sw")
    }

    pub fn monitor() -> Self {
        Self::new("monitor")
    }

    pub fn is_human(&self) -> bool {
        self.0 == "human"
    }

    /// Whether it is written `repo:name`.
    pub fn is_elsewhere(&self) -> bool {
        super::elsewhere::split(&self.0).is_some()
    }

    /// Whether the name belongs to a mailbox or an agent that sw provides.
    pub fn is_reserved(&self) -> bool {
        ["human", "coordinator", "monitor", "sw"].iter().any(|name| self.0.eq_ignore_ascii_case(name))
    }

    pub fn branch(&self) -> Branch {
        Branch::new(format!("sw/{self}"))
    }
}

/// A name is used in branches, paths and tmux sessions, so it is held to what is safe in all of them.
impl FromStr for AgentName {
    type Err = anyhow::Error;
    fn from_str(text: &str) -> anyhow::Result<Self> {
        let is_safe = text.len() <= Self::MAX_LENGTH
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if !is_safe || text.parse::<TaskId>().is_ok() || text.parse::<RunId>().is_ok() {
            return Err(failure(
                format!("`{text}` cannot be an agent's name"),
                format!(
                    "use up to {} letters, digits, `-` and `_`, starting with a letter or digit, and no id such as t-1",
                    Self::MAX_LENGTH
                ),
            ));
        }
        Ok(Self::new(text))
    }
}

impl Branch {
    pub fn full_ref(&self) -> String {
        format!("refs/heads/{self}")
    }
}

impl CommitId {
    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

impl Token {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_agent_takes_a_name_that_commands_would_read_as_an_id() {
        assert_eq!(["t-3", "r-3", "r-three"].map(|name| name.parse::<AgentName>().is_ok()), [false, false, true]);
    }
}

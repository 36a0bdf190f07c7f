//! A role: what an agent of one capability is told and what it may do.

use serde::{Deserialize, Serialize};

use super::ids::Capability;

#[derive(Clone, Debug)]
pub struct Role {
    pub capability: Capability,
    pub description: String,
    pub access: Access,
    /// The capabilities that it may sling.
    pub spawns: Vec<Capability>,
    pub prompt: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// Reads, runs commands and reports.
    #[serde(alias = "read")]
    ReadOnly,
    /// Changes files in its worktree, and must have changed some to be done.
    #[serde(alias = "read-write")]
    Write,
    /// Changes no file itself. Its children's work lands on its branch.
    Lead,
    /// Changes no file and never finishes: it rests between messages, and its last words are its reply.
    Resident,
}

impl Access {
    pub fn writes(self) -> bool {
        self == Self::Write
    }

    /// Whether the agent's branch can hold work to land.
    pub fn lands(self) -> bool {
        matches!(self, Self::Write | Self::Lead)
    }
}

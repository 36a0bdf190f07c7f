//! The options that a graph's node gives an agent CLI.

use std::ffi::OsString;

use crate::model::graph::{self, PermissionMode};
use crate::sys::environment::Changes;

pub struct Grants<'a> {
    /// The node has no role, so these are all that limits it.
    pub is_plain: bool,
    pub writes: bool,
    pub allowed_tools: &'a [String],
    pub permission_mode: Option<PermissionMode>,
    pub subagent: Option<&'a str>,
}

/// What an invocation needs besides, to honour the grants.
#[derive(Default)]
pub struct Additions {
    pub args: Vec<OsString>,
    pub environment: Changes,
}

/// The additions, or the key that the CLI would have to ignore.
pub type Honoured = Result<Additions, &'static str>;

impl<'a> Grants<'a> {
    pub fn of(agent: &'a graph::Agent) -> Self {
        Self {
            is_plain: agent.capability.is_none(),
            writes: agent.writes,
            allowed_tools: &agent.allowed_tools,
            permission_mode: agent.permission_mode,
            subagent: agent.subagent.as_deref(),
        }
    }

    /// For a CLI that runs with all of its tools inside sw's fence, which either lets it write or does not.
    pub(super) fn by_fence(&self) -> Honoured {
        let mode_fits = match self.permission_mode {
            None | Some(PermissionMode::DontAsk) => true,
            Some(PermissionMode::Plan) => !self.writes,
            Some(PermissionMode::AcceptEdits) => self.writes,
            Some(PermissionMode::Auto | PermissionMode::BypassPermissions | PermissionMode::Manual) => false,
        };
        match self {
            Self { subagent: Some(_), .. } => Err("agent"),
            Self { is_plain: true, allowed_tools: [_, ..], .. } => Err("allowed_tools"),
            _ if !mode_fits => Err("permission_mode"),
            _ => Ok(Additions::default()),
        }
    }
}

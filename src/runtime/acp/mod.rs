//! Any agent that speaks the Agent Client Protocol.

mod client;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::client::Client;
use super::events::Events;
use super::setup::xdg_folders;
use super::{Adapter, Features, Input, Invocation, Launch};

pub struct Acp {
    program: Option<&'static str>,
    flags: &'static str,
    /// The id of the login method that must be named before a session.
    login: Option<&'static str>,
    variables: &'static [(&'static str, &'static str)],
    state_paths: fn(&Path) -> Vec<PathBuf>,
}

pub const ANY: Acp = Acp { program: None, flags: "", login: None, variables: &[], state_paths: |_| Vec::new() };
pub const GOOSE: Acp = Acp {
    program: Some("goose"),
    flags: "acp",
    // Goose asks the guard only in this mode.
    variables: &[("GOOSE_MODE", "approve"), ("GOOSE_SHELL", "bash")],
    state_paths: |home| xdg_folders(home, "goose"),
    ..ANY
};
pub const CURSOR: Acp = Acp {
    program: Some("cursor-agent"),
    flags: "acp",
    login: Some("cursor_login"),
    state_paths: |home| [vec![home.join(".cursor")], xdg_folders(home, "cursor")].concat(),
    ..ANY
};

impl Adapter for Acp {
    fn program(&self) -> Option<&'static str> {
        self.program
    }

    fn features(&self) -> Features {
        Features::WITHOUT_INSTRUCTIONS
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let invocation = Invocation::new(Events::new(Client::new(launch, self.login)?, launch))
            .flags(self.flags)
            .before_bash(launch)?;
        let invocation =
            self.variables.iter().fold(invocation, |invocation, (name, value)| invocation.env(name, value));
        Ok(Invocation { input: Input::Dialogue(client::hello()), ..invocation })
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        (self.state_paths)(home)
    }
}

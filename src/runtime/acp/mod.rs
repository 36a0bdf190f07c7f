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
    adjust: fn(Invocation, &Launch) -> Result<Invocation>,
    state_paths: fn(&Path) -> Vec<PathBuf>,
}

pub const ANY: Acp =
    Acp { program: None, flags: "", login: None, adjust: |invocation, _| Ok(invocation), state_paths: |_| Vec::new() };
pub const GOOSE: Acp = Acp {
    program: Some("goose"),
    flags: "acp",
    adjust: for_goose,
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

/// Goose asks the guard only in this mode. It takes its commands' `PATH` from a login shell, which may have lost sw.
fn for_goose(invocation: Invocation, launch: &Launch) -> Result<Invocation> {
    let script = r#"case :$PATH: in *:"$SW_BIN":*) ;; *) PATH=$SW_BIN:$PATH ;; esac"#;
    let invocation = invocation.env("GOOSE_MODE", "approve").env("GOOSE_SHELL", "bash");
    invocation.env("SW_BIN", launch.sw.parent().unwrap_or(launch.sw)).before_bash(launch, script)
}

impl Adapter for Acp {
    fn program(&self) -> Option<&'static str> {
        self.program
    }

    fn features(&self) -> Features {
        Features::WITHOUT_INSTRUCTIONS
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let client = Client::new(launch, self.login)?;
        let invocation = Invocation::new(Events::new(client, launch)).flags(self.flags);
        Ok(Invocation { input: Input::Dialogue(client::hello()), ..(self.adjust)(invocation, launch)? })
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        (self.state_paths)(home)
    }
}

//! A swarm of scripted agents in a scratch repository, sealed off from the user's own settings.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::sys::environment::{self, Changes};
use crate::sys::git::Git;
use crate::sys::process::Cmd;

const FILES: &[(&str, &str)] = &[
    ("README.md", include_str!("../demo/project/README.md")),
    ("greet.sh", include_str!("../demo/project/greet.sh")),
    ("check.sh", include_str!("../demo/project/check.sh")),
    ("commands/hello.sh", include_str!("../demo/project/commands/hello.sh")),
    ("tests/hello", include_str!("../demo/project/tests/hello")),
    (".sw/config.yaml", include_str!("../demo/config.yaml")),
    (".sw/agent.sh", include_str!("../demo/agent.sh")),
];

/// What a user would type, in order.
pub const COMMANDS: &[&[&str]] = &[
    &["sling", "Map the project", "--name", "scout", "--capability", "scout"],
    &["sling", "Add a shout command", "--name", "shouter", "--after", "scout"],
    &["sling", "Add a wave command", "--name", "waver"],
    &["sling", "Greet in two more languages", "--name", "lead", "--capability", "lead"],
    &["wait"],
    &["merge", "--all"],
];

pub struct Stage {
    pub repo: PathBuf,
    environment: Changes,
}

impl Stage {
    /// Makes the repository, and all that sw will keep for it, inside `dir`.
    pub fn build(dir: &Path) -> Result<Self> {
        let repo = dir.join("greet");
        for (name, content) in FILES {
            let path = repo.join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(&repo))?;
            std::fs::write(path, content)?;
        }
        std::fs::set_permissions(repo.join(".sw/agent.sh"), PermissionsExt::from_mode(0o755))?;
        let mut changes = Changes::default();
        for name in environment::turn_variables() {
            changes.remove(name);
        }
        changes.set("HOME", dir).set("XDG_DATA_HOME", dir.join("data")).set("XDG_CONFIG_HOME", dir.join("config"));
        changes.set("GIT_CONFIG_GLOBAL", "/dev/null").set("GIT_CONFIG_NOSYSTEM", "1");
        let stage = Self { repo, environment: changes };
        let git = stage.git();
        git.require_supported_version()?;
        git.cmd(["init", "--quiet", "--initial-branch=main"]).run()?;
        git.cmd(["config", "user.name", "sw demo"]).run()?;
        git.cmd(["config", "user.email", "demo@localhost"]).run()?;
        git.cmd(["add", "--all"]).run()?;
        git.cmd(["commit", "--quiet", "--message", "Start greet"]).run()?;
        Ok(stage)
    }

    pub fn git(&self) -> Git {
        Git::at(&self.repo).with(&self.environment)
    }

    pub fn sw(&self, args: &[&str]) -> Result<Cmd> {
        Ok(Cmd::new(std::env::current_exe()?).args(args).dir(&self.repo).envs(&self.environment))
    }

    /// Runs the project's own test in the user's checkout.
    pub fn check(&self) -> Result<()> {
        Cmd::shell("sh check.sh").dir(&self.repo).run().map(drop)
    }
}

//! Keeps a worker to its own worktree: a hook that refuses with a reason, and a sandbox behind it.

mod gate;
pub mod rules;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::gate::GateSandbox;
use self::rules::{Action, Policy};
use crate::model::agent::Agent;
use crate::model::config::{Checkout, Config};
use crate::model::event::EventKind;
use crate::model::ids::TaskId;
use crate::model::text::one_line;
use crate::project::Project;
use crate::runtime::hooks::{HookCall, Intent};
use crate::runtime::{Adapter, Confine, credentials};
use crate::sys::environment::home;
use crate::sys::process::Cmd;
use crate::sys::sandbox::{self, Confinement};
use crate::sys::{environment, files, stdio};

/// The name under which sw acts as an agent's shell.
pub const SHELL_NAME: &str = "sw-shell";
/// Names the file that holds a turn's `Fence`, so that the hook needs neither the store nor the config.
pub const FENCE_VARIABLE: &str = "SW_FENCE";

#[derive(Debug, Serialize, Deserialize)]
pub struct Fence {
    task: TaskId,
    policy: Policy,
    /// `None` if the user has turned the sandbox off.
    pub confinement: Option<Confinement>,
}

pub struct Refused {
    pub reason: String,
    pub for_log: String,
}

impl Fence {
    pub fn around(
        project: &Project,
        config: &Config,
        agent: &Agent,
        worktree: &Path,
        adapter: &dyn Adapter,
    ) -> Result<Self> {
        let home = home()?;
        let writes = agent.orders.access.writes();
        let own = writes.then_some(worktree);
        let outside = surroundings(project, config, &agent.orders.checkout, own)?;
        let Confinement { writable, mut protected } = outside.clone();
        let mut confinement = opened(outside, project, own);
        if adapter.features().confinement == Confine::Whole {
            for folder in adapter.state_paths(&home) {
                // The sandbox can allow only what exists.
                files::create_private_dir(&folder)?;
                confinement.writable.push(folder);
            }
        }
        if config.sandbox.enabled
            && let Err(error) = sandbox::create_caches(&home)
        {
            project.store.note(Some(agent.task), EventKind::Warning, &format!("{error:#}"))?;
        }
        protected.push(project.common_dir().to_owned());
        let policy = Policy { worktree: worktree.to_owned(), branch: agent.branch(), writes, writable, protected };
        Ok(Self { task: agent.task, policy, confinement: config.sandbox.enabled.then_some(confinement) })
    }

    pub fn store_in(&self, dir: &Path) -> Result<PathBuf> {
        let path = dir.join("fence.json");
        files::write_atomically(&path, serde_json::to_vec(self)?)?;
        Ok(path)
    }

    /// Why the first of these that may not be done may not.
    pub fn objection(&self, cwd: Option<&Path>, intents: &[Intent]) -> Option<Refused> {
        intents.iter().find_map(|intent| {
            let (action, shown) = match intent {
                Intent::Shell(command) => (Action::Shell(command), command.clone()),
                Intent::Write(path) => (Action::Write(path), format!("write {}", path.display())),
            };
            let reason = rules::judge(&self.policy, cwd.unwrap_or(&self.policy.worktree), action).err()?.to_string();
            Some(Refused {
                for_log: format!("refused `{}`: {reason}", one_line(&environment::redact(&shown), 200)),
                reason,
            })
        })
    }

    fn of_this_turn() -> Result<Self> {
        let path = std::env::var_os(FENCE_VARIABLE).context("this command is for a worker's own processes")?;
        Ok(serde_json::from_str(&files::read_text(Path::new(&path))?)?)
    }
}

/// What may and may not be written outside the git folder and `own`, the worktree that may be changed.
fn surroundings(project: &Project, config: &Config, checkout: &Checkout, own: Option<&Path>) -> Result<Confinement> {
    let (home, pool) = (home()?, project.home()?);
    let mut writable = sandbox::default_writable(&home);
    writable.extend(config.sandbox.write.iter().map(|path| match path.strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => checkout.path.join(path),
    }));
    let mut protected = vec![pool.to_owned(), checkout.path.clone()];
    protected.extend(project.worktree_folders().into_iter().filter(|folder| !folder.starts_with(pool)));
    // A graph's node with no lane works in the user's checkout.
    protected.retain(|folder| folder != project.common_dir() && own != Some(folder));
    Ok(Confinement { writable, protected })
}

/// Git breaks with less than all of its common dir, which also holds the store.
fn opened(mut surroundings: Confinement, project: &Project, own: Option<&Path>) -> Confinement {
    surroundings.writable.extend([project.common_dir()].into_iter().chain(own).map(Path::to_owned));
    surroundings
}

/// The hook that runs before a tool call.
pub fn hook() -> Result<()> {
    let fence = Fence::of_this_turn()?;
    let call = HookCall::read(Duration::from_secs(5))?;
    let Some(refused) = fence.objection(call.cwd.as_deref(), &call.intents()) else {
        return Ok(stdio::write_out(call.allow())?);
    };
    stdio::write_out(call.refuse(&refused.reason))?;
    // An error here would make the CLI disregard the refusal.
    let _ = Project::find(None)
        .and_then(|project| project.store.note(Some(fence.task), EventKind::Refused, &refused.for_log));
    Ok(())
}

/// Becomes the command, inside this turn's sandbox. Returns only if that fails.
pub fn exec_confined(argv: &[OsString]) -> anyhow::Error {
    match (Fence::of_this_turn(), argv) {
        (Ok(Fence { confinement: Some(confinement), .. }), _) => sandbox::exec_confined(&confinement, argv),
        (Ok(_), [program, args @ ..]) => Cmd::new(program).args(args).exec(std::process::Stdio::inherit()),
        (Ok(_), []) => anyhow::anyhow!("no command was given"),
        (Err(error), _) => error,
    }
}

/// Becomes the shell of an agent CLI, which has no need of the keys that pay for the model.
pub fn exec_shell(script: OsString) -> anyhow::Error {
    environment::forget(credentials::all_keys());
    // Claude Code writes its scripts for the user's own shell, when that is one of these two.
    let is_zsh = environment::get("SHELL").is_some_and(|shell| shell.ends_with("/zsh"));
    exec_confined(&[if is_zsh { "zsh" } else { "bash" }.into(), "-c".into(), script])
}

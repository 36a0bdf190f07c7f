//! `sw init` and `sw doctor`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::Global;
use crate::doctor::{self, Health};
use crate::project::{caller, init, target};
use crate::runtime;

pub fn init(global: &Global) -> Result<()> {
    let project = global.project()?;
    project.git().require_supported_version()?;
    target::require_a_commit(&project)?;
    let result = init::init(&project, runtime::detect())?;
    global.print(&result, |page| {
        let path = result.path.display();
        let Some(detected) = &result.detected else {
            page.line(format!("{path} exists already, and was kept."));
            return;
        };
        page.line(format!("Wrote {path}"));
        let runtime = detected
            .runtime
            .as_ref()
            .map_or("none found; install an agent CLI such as Claude Code", |name| name.as_str());
        let gates = if detected.gates.is_empty() {
            "none found; add your test command".to_owned()
        } else {
            detected.gates.join("; ")
        };
        let setup = detected.setup.as_ref().map(|setup| vec!["set-up".into(), setup.into()]);
        page.table(
            "  ",
            [vec!["runtime".into(), runtime.into()], vec!["gates".into(), gates.into()]].into_iter().chain(setup),
        );
        page.line("Next: sw sling \"describe a change\"");
    })
}

#[derive(clap::Args)]
pub struct Doctor {
    /// End leftover processes, forget deleted worktrees and restart a coordinator that crashed
    #[arg(long)]
    fix: bool,
}

pub fn doctor(global: &Global, args: &Doctor) -> Result<ExitCode> {
    if args.fix {
        caller::require_person("doctor --fix")?;
    }
    let checks = doctor::examine(global.project.as_deref(), args.fix)?;
    global.print(&json!({ "checks": checks }), |page| {
        page.table(
            "",
            checks.iter().map(|check| vec![check.health.into(), (&check.name).into(), (&check.detail).into()]),
        );
    })?;
    Ok(u8::from(checks.iter().any(|check| check.health == Health::Error)).into())
}

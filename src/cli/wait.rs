//! `sw wait`.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::follow::{Progress, after_failure, conclude, follow};
use super::{Global, input, log, output, task};
use crate::model::event::EventKind;
use crate::model::task::TaskState;
use crate::model::text::count;
use crate::project::caller;
use crate::report::attention;
use crate::team::wait::{self, Verdict};

#[derive(Args)]
#[command(after_help = "Exit status: 0 done or landed, 1 failed or stopped, 3 needs you, 124 timed out.")]
pub struct Wait {
    /// The tasks or runs to wait for; all of them by default
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = input::timeout)]
    timeout: Option<Duration>,
}

pub fn run(global: &Global, args: &Wait) -> Result<ExitCode> {
    let project = global.project()?;
    let store = &project.store;
    // A worker that blocked here would hold the slot that its children need.
    let is_headless = caller::is_headless();
    let limit = if is_headless { Some(Duration::ZERO) } else { args.timeout };
    if let [only] = args.tasks.as_slice()
        && let Some(id) = store.find_run(only)?
    {
        let progress = if std::io::stdout().is_terminal() { Progress::of(global) } else { Progress::Hidden };
        return conclude(global, &project, id, follow(&project, id, limit, progress)?);
    }
    let named = wait::tasks_meant(store, &args.tasks)?;
    let mut feed = (std::io::stdout().is_terminal() && !global.json).then(|| log::Feed::from_now(store)).transpose()?;
    let show_progress = || {
        feed.as_mut().map_or(Ok(()), |feed| {
            feed.print_new(global, store, |event| matches!(event.kind, EventKind::State | EventKind::Merge))
        })
    };
    let waited = wait::wait(&project, &named, limit, show_progress)?;

    let shows_needs = !global.json && waited.verdict != Verdict::Succeeded;
    let needs = if shows_needs { attention::all(&project)? } else { Vec::new() };
    let steps: HashSet<_> =
        if named.is_empty() && !global.json { store.passed_steps()?.into_iter().collect() } else { HashSet::new() };
    global.print(&waited, |page| {
        let (landed, others): (Vec<_>, Vec<_>) = waited
            .tasks
            .iter()
            .filter(|task| !steps.contains(&task.id))
            .partition(|task| task.state == TaskState::Landed && named.is_empty());
        page.table("", others.into_iter().map(|task| task::row_beside(task, &needs)));
        if !landed.is_empty() {
            page.line(format!("{} landed", count(landed.len(), "task")));
        }
        if !needs.is_empty() {
            page.heading("Needs you");
            needs.iter().for_each(|need| _ = page.indented(&need.to_string()));
        }
    })?;
    match waited.verdict {
        Verdict::TimedOut if is_headless => {
            output::note("do not wait here: end your turn, and the results will wake you")
        }
        Verdict::TimedOut => output::note("the time ran out; the work goes on"),
        Verdict::Failed => {
            let hint = "`sw task show TASK` says why, `sw sling TASK` tries again, and `sw drop TASK` gives it up";
            let failed = waited.tasks.iter().find(|task| matches!(task.state, TaskState::Failed | TaskState::Stopped));
            let run = failed.map(|task| store.run_of(task.id)).transpose()?.flatten();
            output::note(&run.map_or(hint.to_owned(), after_failure))
        }
        Verdict::Succeeded | Verdict::NeedsYou => {}
    }
    Ok(waited.verdict.exit_code().into())
}

//! Tells a view when to look again. Nothing here wakes while nothing changes.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::project::Project;
use crate::report::activity;
use crate::store::Bell;
use crate::sys::doorbell::FileWatch;

/// The first change is passed on at once. Those that follow within this time are passed on as one.
const GAP: Duration = Duration::from_millis(40);
/// On macOS each watched file takes a descriptor, and a process may have only 256.
const FILES_WATCHED: usize = 100;

/// Calls `on_change` from a thread of its own, for any change made after this returns.
pub fn start(project: &Project, on_change: impl Fn() + Send + 'static) -> Result<()> {
    let project = Project::find(Some(project.here()))?;
    let mut listener = project.store.listen(Bell::Any)?;
    let mut transcripts = FileWatch::new(listener.waker())?;
    std::thread::spawn(move || {
        loop {
            // A store that cannot be read is reported by the view, which reads it next.
            let mut paths: Vec<PathBuf> = activity::growing_transcripts(&project).unwrap_or_default();
            paths.truncate(FILES_WATCHED);
            transcripts.watch_only(paths);
            listener.overhear(crate::projects::bells_of_others(&project, Bell::Any).unwrap_or_default());
            listener.wait(None);
            on_change();
            std::thread::sleep(GAP);
        }
    });
    Ok(())
}

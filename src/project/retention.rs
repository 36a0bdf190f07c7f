//! Forgets what is older than `retention`.

use anyhow::Result;

use super::transcript::TRANSCRIPT;
use super::{Project, config};
use crate::model::time::Moment;
use crate::sys::files;

/// Applies `retention` to events, read mail and transcripts. Tasks, costs and saved work are kept for good.
pub fn forget_old_records(project: &Project) -> Result<()> {
    let cutoff = Moment::now() - config::load(&project.checkout()?)?.retention.0;
    project.store.write_quietly(|tx| Ok(tx.forget_events_before(cutoff)? + tx.forget_mail_before(cutoff)?))?;
    for folder in project.state_dir().join("agents").read_dir().into_iter().flatten() {
        let folder = folder?;
        let task = project.store.find_task(&folder.file_name().to_string_lossy());
        if task.is_ok_and(|task| !task.state.is_open() && task.updated_at < cutoff) {
            files::remove(&folder.path().join(TRANSCRIPT))?;
        }
    }
    Ok(())
}

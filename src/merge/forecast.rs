//! Tells two agents, while both still work, that their changes will conflict.
//!
//! Each runner lists the paths that its agent has changed. Only where two lists meet are the files themselves merged,
//! in memory, so the cost does not grow with the number of agents who work apart.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::bench::specially_merged;
use super::structural;
use crate::mail;
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::ids::{CommitId, TaskId};
use crate::model::message::MessageType;
use crate::model::text::{list, one_line};
use crate::project::Project;
use crate::sys::git::Git;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// More than this is generated output, not edits.
const PATH_LIMIT: usize = 2000;
/// How many files of other agents one look may merge.
const MERGE_LIMIT: usize = 200;

/// Kept by a runner for one turn.
pub struct Forecast {
    pause: Duration,
    next_look: Option<Instant>,
    /// Of the changed files, as they were at the last look.
    fingerprint: u64,
}

impl Forecast {
    pub fn new(agent: &Agent) -> Self {
        let takes_part = agent.orders.access.writes() && agent.orders.resolves.is_none();
        Self { pause: FIRST_PAUSE, next_look: takes_part.then(|| Instant::now() + FIRST_PAUSE), fingerprint: 0 }
    }

    pub fn next_look(&self) -> Option<Instant> {
        self.next_look
    }

    /// An agent may have its worktree in any state, so a failure is no error.
    pub fn look(&mut self, project: &Project, task: TaskId, git: &Git) {
        if let Err(error) = self.compare(project, task, git) {
            tracing::debug!("no forecast for {task}: {error:#}");
        }
        self.pause = self.pause.mul_f32(1.5).min(LONGEST_PAUSE);
        self.next_look = Some(Instant::now() + self.pause);
    }

    fn compare(&mut self, project: &Project, task: TaskId, git: &Git) -> Result<()> {
        let (store, agent) = (&project.store, project.store.agent(task)?);
        let base = agent.progress.base.as_ref().context("it has no base")?;
        // An edit follows a rename, so the old name of a renamed file is no collision.
        let tracked = git.cmd(["diff-index", "-z", "--name-only", "--find-renames", base.as_str()]).records()?;
        let untracked = git.cmd(["ls-files", "-z", "--others", "--exclude-standard"]).records()?;
        let paths: BTreeSet<String> = tracked
            .into_iter()
            .chain(untracked)
            .filter(|path| !structural::is_lock_file(path))
            .take(PATH_LIMIT)
            .collect();
        let mut hasher = DefaultHasher::new();
        for path in &paths {
            (path, git.dir().join(path).symlink_metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok())
                .hash(&mut hasher);
        }
        if std::mem::replace(&mut self.fingerprint, hasher.finish()) == hasher.finish() {
            return Ok(());
        }
        // Whichever of two agents stores its list second sees the other's.
        store.write_quietly(|tx| tx.set_draft(task, &paths))?;
        let mut allowance = MERGE_LIMIT;
        for (other, theirs) in store.drafts_unknown_to(task)? {
            let shared: Vec<&str> = theirs.intersection(&paths).map(String::as_str).take(allowance).collect();
            if shared.is_empty() {
                continue;
            }
            let other = store.agent(other)?;
            let (Some(slot), Some(their_base)) = (other.slot, &other.progress.base) else { continue };
            if other.orders.target != agent.orders.target {
                continue;
            }
            allowance -= shared.len();
            let (their_top, special): (_, HashSet<String>) =
                (project.worktree_path(slot)?, specially_merged(git, &shared)?);
            let mut colliding = Vec::new();
            for path in shared.into_iter().filter(|path| !special.contains(*path)) {
                colliding.extend(collides(git, path, base, &their_top, their_base)?.then_some(path));
            }
            if !colliding.is_empty() {
                warn(project, [&agent, &other], &colliding)?;
            }
        }
        Ok(())
    }
}

/// Whether neither git nor the structural tier would merge the two edits.
fn collides(git: &Git, path: &str, base: &CommitId, their_top: &Path, their_base: &CommitId) -> Result<bool> {
    let at = |commit: &CommitId| -> Result<Option<Vec<u8>>> {
        let shown = git.cmd(["cat-file", "--filters", &format!("{commit}:{path}")]).output()?;
        Ok(shown.succeeded().then_some(shown.stdout))
    };
    let on_disk =
        |top: &Path| Some(top.join(path)).filter(|file| file.is_file()).and_then(|file| std::fs::read(file).ok());
    let before = at(base)?;
    let their_before = if their_base == base { before.clone() } else { at(their_base)? };
    let (ours, theirs) = (on_disk(git.dir()), on_disk(their_top));
    if ours == theirs || ours == before || theirs == their_before {
        return Ok(false);
    }
    let (Some(ours), Some(theirs)) = (ours, theirs) else { return Ok(true) };
    let (before, their_before) = (before.unwrap_or_default(), their_before.unwrap_or_default());
    // An edit that does not carry over to our base is in conflict with the target, and not with us.
    let Ok(theirs) = structural::merge(path, &their_before, &before, &theirs) else { return Ok(false) };
    Ok(structural::merge(path, &before, &ours, &theirs).is_err() && !merges_by_line(git, [&ours, &before, &theirs])?)
}

/// The structural tier declines some edits that git merges, and git comes first.
fn merges_by_line(git: &Git, versions: [&[u8]; 3]) -> Result<bool> {
    Ok(git.merge_texts(versions, &[])?.succeeded())
}

fn warn(project: &Project, pair: [&Agent; 2], paths: &[&str]) -> Result<()> {
    project.store.write(|tx| {
        let both_are_open = tx.task(pair[0].task)?.state.is_open() && tx.task(pair[1].task)?.state.is_open();
        if !both_are_open || !tx.note_collision(pair[0].task, pair[1].task)? {
            return Ok(());
        }
        for (to, Agent { name, task, title, .. }) in [(pair[0], pair[1]), (pair[1], pair[0])] {
            let body = format!(
                "Your changes and those of {name} ({task}: {}) conflict in {}. Whichever lands second will have to be merged by hand.\n\
                 `sw diff {task}` shows theirs. If you can do your task without those lines, or the same way as they do, change yours; \
                 if you need to agree on something, write to {name}. Otherwise carry on. You will not be told again.",
                one_line(title, 100),
                list(paths)
            );
            mail::send::post(tx, to.task, &mail::send::notice(MessageType::Status, format!("Your changes conflict with {name}'s"), body))?;
            tx.log(Some(to.task), EventKind::Merge, &format!("will conflict with {name} in {}", list(paths)))?;
        }
        Ok(())
    })
}

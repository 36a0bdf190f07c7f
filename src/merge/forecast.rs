//! Tells two agents, while both still work, that their changes will conflict.
//!
//! Each runner lists the paths that its agent has changed. Only where two lists meet are the files themselves merged,
//! in memory, so the cost does not grow with the number of agents who work apart.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::attributes::specially_merged;
use super::structural;
use crate::mail;
use crate::model::agent::Agent;
use crate::model::event::EventKind;
use crate::model::ids::{CommitId, TaskId};
use crate::model::message::MessageType;
use crate::model::text::{list, one_line};
use crate::project::Project;
use crate::sys::files::stamp;
use crate::sys::git::Git;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// All the workers together spend about one part in this many of a core on looking, and no look counts as cheaper
/// than `LEAST_COST`.
const RESTRAINT: u32 = 20;
const LEAST_COST: Duration = Duration::from_millis(5);
/// More than this is generated output, not edits.
const PATH_LIMIT: usize = 2000;
/// How many collisions one agent is told of. Two hundred agents in one file would otherwise drown in mail.
const WARNING_LIMIT: u32 = 5;

/// Kept by a runner for one turn.
pub struct Forecast {
    pause: Duration,
    last_look: Instant,
    /// How long the last look took.
    cost: Duration,
    /// The most that have been at work since then.
    workers: u32,
    next_look: Option<Instant>,
    /// Of the changed files, as they were at the last look.
    fingerprint: u64,
    /// The pairs of files that have been merged, as they were then.
    compared: HashSet<u64>,
}

impl Forecast {
    pub fn new(agent: &Agent) -> Self {
        let takes_part =
            agent.orders.access.writes() && agent.orders.resolves.is_none() && agent.progress.base.is_some();
        Self {
            pause: FIRST_PAUSE,
            last_look: Instant::now(),
            cost: LEAST_COST,
            workers: 0,
            next_look: takes_part.then(|| Instant::now() + FIRST_PAUSE),
            fingerprint: 0,
            compared: HashSet::new(),
        }
    }

    pub fn next_look(&self) -> Option<Instant> {
        self.next_look
    }

    /// An agent may have its worktree in any state, so a failure is no error.
    pub fn look(&mut self, project: &Project, task: TaskId, git: &Git) {
        self.workers = self.workers.max(project.store.open_turn_count().unwrap_or(1));
        if self.last_look.elapsed() >= self.cost * RESTRAINT * self.workers {
            (self.last_look, self.workers) = (Instant::now(), 0);
            if let Err(error) = self.compare(project, task, git) {
                tracing::debug!("no forecast for {task}: {error:#}");
            }
            self.cost = self.last_look.elapsed().max(LEAST_COST);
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
        let stamps: Vec<_> = paths.iter().map(|path| (path, stamp(&git.dir().join(path)))).collect();
        let fingerprint = hash_of(&stamps);
        if std::mem::replace(&mut self.fingerprint, fingerprint) == fingerprint {
            return Ok(());
        }
        // Whichever of two agents stores its list second sees the other's.
        store.write_quietly(|tx| tx.set_draft(task, &paths))?;
        let mut drafts = store.drafts_unknown_to(task, WARNING_LIMIT)?;
        drafts.retain(|(_, theirs)| !theirs.is_disjoint(&paths));
        if drafts.is_empty() {
            return Ok(());
        }
        let special = specially_merged(git, &paths.iter().map(String::as_str).collect::<Vec<_>>())?;
        let mut originals = Originals { git, known: HashMap::new() };
        for (other, theirs) in drafts {
            let other = store.agent(other)?;
            let (Some(slot), Some(their_base)) = (other.slot, &other.progress.base) else { continue };
            let (their_top, mut colliding) = (project.worktree_path(slot)?, Vec::new());
            let shared = theirs.intersection(&paths).filter(|_| other.orders.target == agent.orders.target);
            for path in shared.filter(|path| !special.contains(*path)) {
                let files = [git.dir().join(path), their_top.join(path)];
                let is_news = self.compared.insert(hash_of(&(&files, files.each_ref().map(|file| stamp(file)))));
                if is_news && collides(git, path, [originals.of(path, base)?, originals.of(path, their_base)?], &files)?
                {
                    colliding.push(path.as_str());
                }
            }
            if !colliding.is_empty() && !warn(project, [&agent, &other], &colliding)? {
                break;
            }
        }
        Ok(())
    }
}

fn hash_of(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Files as they were checked out. Most agents start from the same few commits, so each is asked of git once.
struct Originals<'a> {
    git: &'a Git,
    known: HashMap<String, Option<Vec<u8>>>,
}

impl Originals<'_> {
    fn of(&mut self, path: &str, commit: &CommitId) -> Result<Option<Vec<u8>>> {
        let name = format!("{commit}:{path}");
        if !self.known.contains_key(&name) {
            let shown = self.git.cmd(["cat-file", "--filters", &name]).output()?;
            self.known.insert(name.clone(), shown.succeeded().then_some(shown.stdout));
        }
        Ok(self.known[&name].clone())
    }
}

/// Whether neither git nor the structural tier would merge the two edits. Ours comes first in each pair.
fn collides(git: &Git, path: &str, [before, their_before]: [Option<Vec<u8>>; 2], files: &[PathBuf; 2]) -> Result<bool> {
    let [ours, theirs] = files.each_ref().map(|file| file.is_file().then(|| std::fs::read(file).ok()).flatten());
    if ours == theirs || ours == before || theirs == their_before {
        return Ok(false);
    }
    let (Some(ours), Some(theirs)) = (ours, theirs) else { return Ok(true) };
    let (before, their_before) = (before.unwrap_or_default(), their_before.unwrap_or_default());
    // An edit that does not carry over to our base is in conflict with the target, and not with us.
    let Ok(theirs) = structural::merge(path, &their_before, &before, &theirs) else { return Ok(false) };
    // The structural tier declines some edits that git merges, and git comes first.
    Ok(structural::merge(path, &before, &ours, &theirs).is_err()
        && !git.merge_texts([&ours, &before, &theirs], &[])?.succeeded())
}

/// Says whether the first of the pair may be told of more.
fn warn(project: &Project, pair: [&Agent; 2], paths: &[&str]) -> Result<bool> {
    project.store.write(|tx| {
        let both_are_open = tx.task(pair[0].task)?.state.is_open() && tx.task(pair[1].task)?.state.is_open();
        if !both_are_open || !tx.note_collision(pair[0].task, pair[1].task)? {
            return Ok(true);
        }
        for (to, Agent { name, task, title, .. }) in [(pair[0], pair[1]), (pair[1], pair[0])] {
            let body = format!(
                "Your changes and those of {name} ({task}: {}) conflict in {}. Whichever lands second will need its conflict resolved.\n\
                 `sw diff {task}` shows theirs. If you can do your task without those lines, or the same way as they do, change yours; \
                 if you need to agree on something, write to {name}. Otherwise carry on. You will not be told again.",
                one_line(title, 100),
                list(paths)
            );
            mail::send::post(tx, to.task, &mail::send::notice(MessageType::Status, format!("Your changes conflict with {name}'s"), body))?;
            tx.log(Some(to.task), EventKind::Merge, &format!("will conflict with {name} in {}", list(paths)))?;
        }
        Ok(tx.collisions_of(pair[0].task)? < WARNING_LIMIT)
    })
}

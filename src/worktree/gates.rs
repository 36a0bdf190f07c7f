//! Runs the gates: in a worker's own worktree as feedback, or in the queue's clean one, where the result counts.

use std::time::Instant;

use anyhow::Result;

use super::Worktree;
use crate::guard::GateSandbox;
use crate::model::config::{Checkout, Config};
use crate::model::event::EventKind;
use crate::model::ids::{CommitId, TaskId};
use crate::model::text::one_line;
use crate::project::Project;
use crate::store::SlotState;
use crate::sys::environment;
use crate::sys::latch::Latch;
use crate::sys::lock::Lock;
use crate::sys::process::Exit;
use crate::sys::process_tree::StoredToken;

/// The state folder with the lock on the queue's worktree.
const CLEAN_ROOM: &str = "clean-room";
const KILLED_GATE_RETRIES: u32 = 3;

/// The error of anything that a latch cut short.
#[derive(Debug, thiserror::Error)]
#[error("stopped")]
pub struct Cancelled;

#[derive(Clone, Debug)]
pub struct Red {
    /// The command and how it ended.
    pub headline: String,
    /// The end of what it printed, with secrets removed.
    pub output: String,
}

impl std::fmt::Display for Red {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(format!("{}\n{}", self.headline, self.output).trim_end())
    }
}

/// A commit that has passed the gates in the clean worktree. Only `Gates::on_commit` makes one.
#[derive(Clone, Debug)]
pub struct Gated(CommitId);

impl Gated {
    pub fn commit(&self) -> &CommitId {
        &self.0
    }
}

pub struct Gates<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
    pub checkout: &'a Checkout,
    pub commands: &'a [String],
    /// Whose log the runs go in.
    pub task: Option<TaskId>,
    pub latch: &'a Latch,
}

impl<'a> Gates<'a> {
    /// Runs the commands in order, and returns the first that fails. At most `max_gates` runs go on at once.
    pub fn run_in(&self, worktree: &Worktree) -> Result<Option<Red>> {
        let permits = self.project.state_folder("gates")?;
        let _permit = Lock::acquire_one_of(&permits, self.config.max_gates.get(), self.latch)?.ok_or(Cancelled)?;
        let sandbox = GateSandbox::around(self.project, self.config, self.checkout, &worktree.path)?;
        for command in self.commands {
            let started = Instant::now();
            let run = || sandbox.confine(worktree.shell(command, self.latch)).output();
            // A gate that was killed from outside, as for want of memory, has said nothing about the tree.
            let output = (0..KILLED_GATE_RETRIES)
                .try_fold(run()?, |output, _| if output.exit.is_by_sigkill() { run() } else { Ok(output) })?;
            if output.exit == Exit::Cancelled {
                return Err(Cancelled.into());
            }
            let result = if output.succeeded() { "passed".to_owned() } else { format!("failed: it {}", output.exit) };
            let headline = format!("the gate `{}` {result}", one_line(command, 160));
            self.project.store.note(self.task, EventKind::Gate, &format!("{headline} ({:.1?})", started.elapsed()))?;
            if !output.succeeded() {
                let output = sandbox.explain(&environment::redact(&output.complaint()));
                return Ok(Some(Red { headline, output }));
            }
        }
        Ok(None)
    }

    pub fn log_flake(&self, first: &Red) -> Result<()> {
        let text = format!("flaky gate: it passed when run again on the same tree, after {first}");
        self.project.store.note(self.task, EventKind::Flake, &text)
    }

    /// Waits until nobody else is using the queue's worktree.
    pub fn clean_room(&'a self) -> Result<CleanRoom<'a>> {
        let folder = self.project.state_folder(CLEAN_ROOM)?;
        let lock = Lock::acquire_one_of(&folder, 1, self.latch)?.ok_or(Cancelled)?;
        let store = &self.project.store;
        let slot = match store.slots_in(SlotState::Queue)?.first() {
            Some((slot, _)) => *slot,
            None => store.write_quietly(|tx| tx.take_slot(SlotState::Queue, None))?,
        };
        let stored = StoredToken::take_over(&folder.join("token"))?;
        let worktree = Worktree::new(self.project, self.config, slot)?.marked(&stored.token);
        Ok(CleanRoom { gates: self, worktree, _token: stored, _lock: lock })
    }

    /// Gates a commit where no agent's ignored files can help it. A tree that has passed is not run again.
    pub fn on_commit(&self, commit: &CommitId) -> Result<Result<Gated, Red>> {
        if self.commands.is_empty() {
            return Ok(Ok(Gated(commit.clone())));
        }
        let tree = self.project.git().tree_of(commit)?;
        if !self.project.store.is_green(&tree, self.commands)? {
            let red = self.clean_room()?.with(commit, |worktree| self.run_in(worktree))?;
            if let Some(red) = red.unwrap_or_else(Some) {
                return Ok(Err(red));
            }
            self.project.store.write_quietly(|tx| tx.record_green(&tree, self.commands))?;
        }
        Ok(Ok(Gated(commit.clone())))
    }
}

/// The queue's worktree, held by one user at a time.
pub struct CleanRoom<'a> {
    gates: &'a Gates<'a>,
    worktree: Worktree<'a>,
    _token: StoredToken,
    _lock: Lock,
}

impl CleanRoom<'_> {
    /// Deletes the worktree, unless it is in use.
    pub fn remove(project: &Project) -> Result<()> {
        let Some(_unused) = Lock::try_acquire(&project.state_folder(CLEAN_ROOM)?.join("0"))? else { return Ok(()) };
        let slots = project.store.slots_in(SlotState::Queue)?;
        slots.iter().try_for_each(|(slot, _)| Worktree::new(project, &Config::default(), *slot)?.remove())
    }

    /// Runs `work` on a fresh checkout of the commit. A set-up that fails counts as red, since the commit may be why.
    pub fn with<T>(&self, commit: &CommitId, work: impl FnOnce(&Worktree) -> Result<T>) -> Result<Result<T, Red>> {
        let (worktree, latch) = (&self.worktree, self.gates.latch);
        worktree.renew(commit)?;
        let result = match worktree.furnish(self.gates.checkout, latch) {
            Ok(()) => work(worktree).map(Ok),
            Err(_) if latch.is_set() => Err(Cancelled.into()),
            Err(error) => {
                let output = environment::redact(&error.root_cause().to_string()).into_owned();
                Ok(Err(Red { headline: "the worktree's set-up failed".to_owned(), output }))
            }
        };
        worktree.tear_down(latch)?;
        result
    }
}

//! An agent: a task that has been slung, with its orders and how far it has come.

use serde::{Deserialize, Serialize};

use super::config::{Checkout, Complexity, Route};
use super::ids::{
    AgentName, Branch, Capability, CommitId, LandingId, MessageId, RuntimeName, SlotId, TaskId, TmuxSession,
};
use super::role::Access;
use super::run::Member;
use super::scope::Scope;
use super::task::TaskState;
use super::time::Moment;
use super::turn::{Interrupt, SharedCause};

/// The most bytes of a summary, a reason or a checkpoint.
pub const SUMMARY_LIMIT: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub task: TaskId,
    pub name: AgentName,
    pub title: String,
    pub parent: Option<TaskId>,
    pub state: TaskState,
    pub reason: Option<String>,
    /// Whether the scheduler has done all that follows from the present state, such as telling the parent.
    pub settled: bool,
    pub slot: Option<SlotId>,
    pub orders: Orders,
    pub progress: Progress,
    /// Its place in a run, if it is a node of one.
    pub node: Option<Box<Member>>,
}

/// What was decided when the task was slung.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    pub capability: Capability,
    pub access: Access,
    pub complexity: Option<Complexity>,
    /// What was asked for by name, as against taken from the config.
    pub asked: Route,
    pub engine: Engine,
    /// Takes over while `engine` is at its usage limit.
    pub fallback: Option<Engine>,
    pub files: Scope,
    pub target: Branch,
    pub checkout: Checkout,
    /// Whether finished work joins the merge queue by itself.
    pub land: bool,
    /// How many leads are above this agent.
    pub depth: u32,
    /// Replaces `budget.task_usd`.
    pub budget_usd: Option<f64>,
    /// The conflicted landing that this agent is to resolve.
    pub resolves: Option<LandingId>,
    /// It starts from the remote, and lands by pull request.
    pub pull: Option<super::pull::Terms>,
    /// The tasks of other repositories that have yet to land before it starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub awaits: Vec<super::elsewhere::Awaited>,
}

impl Orders {
    /// Orders with none of the options.
    pub fn new(capability: Capability, access: Access, engine: Engine, target: Branch, checkout: Checkout) -> Self {
        Self {
            capability,
            access,
            complexity: None,
            asked: Route::default(),
            engine,
            fallback: None,
            files: Scope::default(),
            target,
            checkout,
            land: false,
            depth: 0,
            budget_usd: None,
            resolves: None,
            pull: None,
            awaits: Vec::new(),
        }
    }

    /// The files that no other writer may have while it works.
    pub fn claimed_files(&self) -> Option<&Scope> {
        Some(&self.files).filter(|files| self.access.writes() && !files.patterns().is_empty())
    }
}

/// An agent CLI and the model that it is asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Engine {
    pub runtime: RuntimeName,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Why the next turn is needed. It stays until the agent has acted on it, so a crash repeats it.
    pub next: Option<Cause>,
    pub not_before: Option<Moment>,
    /// It has not begun, and waits only for a free slot.
    pub in_line: bool,
    /// Why it needs a person, if other tasks may do so for the same reason.
    pub held_up_by: Option<SharedCause>,
    /// A node waits for the pull request that it is to be stacked on, and so lets later nodes go first.
    pub awaits_stack: bool,
    /// The last turn ended well, and any mail that wakes starts the next.
    pub listening: bool,
    /// The agent said `sw mail wait`.
    pub expects_mail: bool,
    /// Turns run in tmux, where a person can steer them.
    pub attached: bool,
    /// A person has taken the wheel, so a turn in tmux stays open until they hand it back.
    pub steered: bool,
    /// The session that shows the output of a worker that does not itself run in tmux.
    pub view: Option<TmuxSession>,
    /// The branch catches up with the target before the next turn.
    pub behind_target: bool,
    /// The commit that the task's own changes are measured from.
    pub base: Option<CommitId>,
    pub session: Option<Session>,
    /// Mail that opened a turn which has shown no sign of having read it. It is delivered again after a crash.
    pub unconfirmed_mail: Vec<MessageId>,
    pub claim: Option<Claim>,
    /// The changes that passed the checks, if there are any.
    pub work: Option<Work>,
    /// The agent's own account of its result.
    pub summary: Option<String>,
    pub checkpoint: Option<String>,
    /// Restarts since the last turn that ended well.
    pub restarts: u32,
    /// Times that work was sent back since a person last stepped in.
    pub rejections: u32,
}

/// Why a turn starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    Start,
    Mail,
    /// The last turn ended with no claim and nothing to wait for.
    Reminder,
    /// The last turn was cut short.
    Resume {
        why: String,
    },
    Rejected {
        feedback: String,
    },
    /// The agent has had its say; only the checks are still to run.
    Recheck,
}

/// A conversation that a runtime can continue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub runtime: RuntimeName,
    pub id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Claim {
    Done { no_changes: bool },
    Fail { reason: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub tip: CommitId,
    pub files: Vec<String>,
    /// Those of `files` that the task's scope does not cover.
    pub outside_scope: Vec<String>,
}

impl Agent {
    /// One that waits for its first turn.
    pub fn new(task: TaskId, name: AgentName, title: String, orders: Orders) -> Self {
        let progress = Progress { next: Some(Cause::Start), ..Progress::default() };
        let state = TaskState::Pending;
        Self {
            task,
            name,
            title,
            parent: None,
            state,
            reason: None,
            settled: true,
            slot: None,
            orders,
            progress,
            node: None,
        }
    }

    pub fn branch(&self) -> Branch {
        self.lane().map_or_else(|| self.name.branch(), |lane| lane.branch.clone())
    }

    pub fn enter(&mut self, state: TaskState, reason: Option<String>) {
        if self.state != state {
            self.settled = false;
        }
        self.state = state;
        self.reason = reason;
        self.progress.in_line = false;
        self.progress.held_up_by = None;
    }

    /// Work that has begun goes first, so that an answer or a fix does not wait behind a long list.
    pub fn is_new_work(&self) -> bool {
        self.progress.base.is_none() && self.orders.resolves.is_none()
    }

    /// Whether the scheduler may overlook it while earlier tasks are in line too.
    pub fn is_in_line(&self) -> bool {
        self.progress.in_line && self.settled && !self.progress.attached
    }

    /// Leaves the agent in a state that only a person or its parent can get it out of.
    pub fn halt(&mut self, state: TaskState, reason: impl Into<String>) {
        self.progress.listening = false;
        self.progress.not_before = None;
        if self.progress.steered {
            self.leave_tmux();
        }
        self.enter(state, Some(reason.into()));
    }

    pub fn steer(&mut self) {
        (self.progress.attached, self.progress.steered) = (true, true);
    }

    pub fn leave_tmux(&mut self) {
        (self.progress.attached, self.progress.steered) = (false, false);
    }

    /// Asks for another turn.
    pub fn queue(&mut self, cause: Cause) {
        self.progress.next = Some(cause);
        self.progress.listening = false;
        self.progress.expects_mail = false;
        self.progress.not_before = None;
        self.enter(TaskState::Pending, None);
    }

    /// Asks for a turn in place of one that was cut short. A claim made in that turn no longer counts.
    pub fn resume(&mut self, why: &str) {
        let cause = match self.progress.next.take() {
            Some(Cause::Recheck) => Cause::Recheck,
            // The agent has not seen these, or the runner would have cleared them.
            Some(unseen @ (Cause::Start | Cause::Rejected { .. })) => unseen,
            _ => Cause::Resume { why: why.to_owned() },
        };
        if cause != Cause::Recheck {
            self.progress.claim = None;
        }
        self.queue(cause);
    }

    pub fn interrupt(&mut self, interrupt: Interrupt) {
        match interrupt {
            Interrupt::Suspend { why, reason } => {
                self.resume(&why);
                self.reason = reason;
            }
            Interrupt::Stop { why } => self.halt(TaskState::Stopped, why),
            Interrupt::Drop { why } => self.halt(TaskState::Dropped, why),
            Interrupt::Hold { why } => self.halt(TaskState::NeedsYou, why),
        }
    }

    /// Takes the task up again with fresh allowances. Whatever was claimed before must be claimed anew.
    pub fn reopen(&mut self, cause: Cause) {
        if self.state == TaskState::Landed {
            self.progress.base = None;
        }
        if cause != Cause::Recheck {
            self.progress.claim = None;
        }
        self.progress.work = None;
        self.progress.restarts = 0;
        self.progress.rejections = 0;
        self.queue(cause);
    }

    /// Returns refused work to the agent, or fails the task once that has happened `limit` times.
    pub fn send_back(&mut self, feedback: String, limit: u32) {
        self.progress.claim = None;
        self.progress.work = None;
        self.progress.rejections += 1;
        let reason = format!(
            "the work was refused {}: {feedback}",
            super::text::count(self.progress.rejections as usize, "time")
        );
        self.queue(Cause::Rejected { feedback });
        if self.progress.rejections > limit {
            self.halt(TaskState::Failed, reason);
        }
    }

    /// Whether the task is done and has changes that are not in its target yet.
    pub fn is_ready_to_land(&self) -> bool {
        self.state == TaskState::Done && self.progress.work.is_some()
    }

    /// Whether its branch is its own and holds no work, as a reviewer's. A graph's node may share a branch.
    pub fn only_looks(&self) -> bool {
        self.orders.access == Access::ReadOnly && self.node.is_none()
    }

    /// Whether it needs a person for something other than an answer or word from another agent.
    pub fn is_halted(&self) -> bool {
        self.state == TaskState::NeedsYou && !self.progress.listening
    }

    /// Whether a parent must still wait for it.
    pub fn is_unfinished(&self) -> bool {
        self.state.is_open() || (self.is_ready_to_land() && self.orders.land)
    }

    /// Whether it waits only for the scheduler to give it a turn.
    pub fn wants_turn(&self) -> bool {
        matches!(self.state, TaskState::Pending | TaskState::Waiting) && !self.progress.listening
    }

    /// The engine that may run now, given the runtimes that are paused.
    pub fn available_engine(&self, is_paused: impl Fn(&RuntimeName) -> bool) -> Option<&Engine> {
        std::iter::once(&self.orders.engine).chain(&self.orders.fallback).find(|engine| !is_paused(&engine.runtime))
    }
}

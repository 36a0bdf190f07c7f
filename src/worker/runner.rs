//! The runner: a small process that sees one turn through, from the worktree to the checks, and records what it saw.

use std::time::Duration;

use anyhow::Result;

use super::{allowance, attached, hand_on, headless, node, view};
use crate::control::ending;
use crate::guard::GateSandbox;
use crate::mail::conversation;
use crate::model::agent::{self, Agent, Cause, Claim};
use crate::model::config::Config;
use crate::model::event::EventKind;
use crate::model::failure::describe;
use crate::model::ids::TurnId;
use crate::model::role::{Access, Role};
use crate::model::text::{one_line, tail};
use crate::model::time::Moment;
use crate::model::turn::{Blockage, Outcome, Turn};
use crate::project::{Project, config};
use crate::runtime::{Ending, Runtime};
use crate::sys::latch::Latch;
use crate::sys::{environment, process, process_tree};
use crate::worktree::Worktree;

/// How long a runtime rests after a rate limit that names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);

/// All that the steps of one turn share.
pub struct TurnContext<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
    pub turn: &'a Turn,
    pub role: Role,
    pub runtime: Runtime,
    pub worktree: Worktree<'a>,
    pub latch: &'a Latch,
    pub node: Option<node::Assignment>,
}

impl TurnContext<'_> {
    /// The agent as it is now; its own commands change it during the turn.
    pub fn agent(&self) -> Result<Agent> {
        self.project.store.agent(self.turn.task)
    }

    pub fn update(&self, change: impl FnOnce(&mut Agent)) -> Result<Agent> {
        self.project.store.write_quietly(|tx| tx.update(self.turn.task, change))
    }

    pub fn gate_sandbox(&self, agent: &Agent) -> Result<GateSandbox> {
        GateSandbox::around(self.project, self.config, &agent.orders.checkout, &self.worktree.path)
    }

    pub fn note(&self, kind: EventKind, text: &str) -> Result<()> {
        self.project.store.note(Some(self.turn.task), kind, text)
    }
}

/// Returns `Ok` only once the outcome is stored. The caller holds the turn's lock.
pub fn run(project: &Project, id: TurnId) -> Result<()> {
    // Listening comes before reading, so a request to stop is seen in one place or the other.
    let latch = Latch::listen(&project.turn_latch(id))?;
    let mut turn = project.store.turn(id)?;
    loop {
        let outcome = outcome_of(project, &turn, &latch)?;
        // If handing on fails, the coordinator starts the next node.
        match (!latch.is_set()).then(|| hand_on::hand_on(project, &turn, &outcome)) {
            Some(Ok(Some(next))) => turn = next,
            _ => return ending::record(project, turn.id, &outcome),
        }
    }
}

fn outcome_of(project: &Project, turn: &Turn, latch: &Latch) -> Result<Outcome> {
    let outcome = if turn.interrupt.is_some() || turn.outcome.is_some() {
        Outcome::Interrupted
    } else {
        take_turn(project, turn, latch)
            .or_else(|error| process_tree::end_marked(&turn.token).map(|()| outcome_of_error(&error, latch)))?
    };
    process_tree::adopt_orphans(false)?;
    Ok(minding_the_disk(project, outcome))
}

fn outcome_of_error(error: &anyhow::Error, latch: &Latch) -> Outcome {
    let why = environment::redact(&describe(error)).into_owned();
    if latch.is_set() {
        Outcome::Interrupted
    } else if let Some(outcome) = node::outcome_of(error) {
        outcome
    } else if process::was_killed(error) {
        Outcome::Died { why }
    } else {
        Outcome::Blocked(why.into())
    }
}

/// On a full disk anything fails, and the agent is not to blame.
fn minding_the_disk(project: &Project, outcome: Outcome) -> Outcome {
    match (&outcome, project.full_disk()) {
        (
            Outcome::Died { why }
            | Outcome::Failed { why }
            | Outcome::Blocked(Blockage { why, .. })
            | Outcome::Rejected { feedback: why },
            Some(folder),
        ) => {
            let why =
                format!("the disk that holds {} is full ({}); free some space", folder.display(), one_line(why, 200));
            Outcome::Blocked(why.into())
        }
        _ => outcome,
    }
}

fn take_turn(project: &Project, turn: &Turn, latch: &Latch) -> Result<Outcome> {
    let agent = project.store.agent(turn.task)?;
    let checkout = &agent.orders.checkout;
    let config = config::load(checkout)?;
    let runtime = match node::runtime(&config, &agent, &turn.engine.runtime) {
        Ok(runtime) => runtime,
        Err(error) => return Ok(Outcome::Failed { why: describe(&error) }),
    };
    let node = node::Assignment::of(project, &agent)?;
    let worktree = node::worktree(project, &config, &agent, node.as_ref())?;
    let context =
        TurnContext { project, config: &config, turn, role: node::role(&agent)?, runtime, worktree, latch, node };
    if let Some(outcome) = node::without_model(&context, &agent)? {
        return Ok(outcome);
    }

    let is_interactive = attached::is_interactive(project, &agent, context.runtime.adapter)?;
    if turn.cause == Cause::Recheck && !(is_interactive && agent.progress.steered) {
        node::prepare(&context, &agent)?;
        return node::claim(&context);
    }
    let budget_usd = match allowance::remaining(&context)? {
        Ok(usd) => usd,
        Err(blockage) => return Ok(Outcome::Blocked(blockage)),
    };
    let news = node::prepare(&context, &agent)?;
    let budget_usd = node::budget(&context, budget_usd)?;
    if agent.progress.attached && !is_interactive {
        view::open(project, turn.task)?;
    }
    let hold = if is_interactive { attached::hold } else { headless::hold };
    Ok(match hold(&context, &news, budget_usd)? {
        Ok(ending) => conclude(&context, ending)?,
        Err(outcome) => outcome,
    })
}

fn conclude(context: &TurnContext, ending: Ending) -> Result<Outcome> {
    if let Some(outcome) = node::missed_by(context, &ending)? {
        return Ok(outcome);
    }
    let redacted = |why: String| environment::redact(&why).into_owned();
    Ok(match ending {
        Ending::Clean { reply } => return after_clean_exit(context, &reply),
        Ending::Crashed(why) => Outcome::Died { why: redacted(why) },
        Ending::Fatal(why) => Outcome::Failed { why: redacted(why) },
        Ending::Limited { why, until } => {
            let until = until.filter(|until| *until > Moment::now()).unwrap_or(Moment::now() + DEFAULT_PAUSE);
            Outcome::Unavailable { why: redacted(why), until: Some(until) }
        }
        Ending::Unauthorized(why) => Outcome::Unavailable { why: redacted(why), until: None },
        Ending::OverBudget => {
            let unexplained = || "the budget is used up; raise `budget.task_usd`".to_owned().into();
            Outcome::Blocked(allowance::remaining(context)?.err().unwrap_or_else(unexplained))
        }
        Ending::SessionGone => Outcome::SessionGone,
    })
}

/// Decides whether there is a claim to check.
fn after_clean_exit(context: &TurnContext, reply: &str) -> Result<Outcome> {
    let reply = environment::redact(reply);
    let reply = Some(tail(&reply, if context.node.is_some() { node::REPLY_LIMIT } else { agent::SUMMARY_LIMIT }))
        .filter(|reply| !reply.is_empty());
    let claims_by_exit = context.runtime.adapter.features().claims_by_exit;
    let has_claim = context.project.store.write_quietly(|tx| {
        let mut agent = tx.agent(context.turn.task)?;
        let is_resident = agent.orders.access == Access::Resident;
        if let Some(reply) = reply.as_deref().filter(|_| is_resident) {
            conversation::pass_on_reply(tx, &agent, context.turn.started_at, reply)?;
        }
        let waits = agent.progress.expects_mail
            || tx.has_open_question(&agent.name)?
            || tx.children(agent.task)?.iter().any(|child| child.is_unfinished() || !child.settled);
        // Mail may change what the agent would claim, so the checks wait for the turn that reads it.
        let has_more_to_read = tx.has_waking_mail(&agent.name)?;
        let is_plain = agent.is_plain();
        let progress = &mut agent.progress;
        if progress.claim.is_none() && (claims_by_exit || is_plain) && !waits && !has_more_to_read && !is_resident {
            progress.claim = Some(Claim::Done { no_changes: is_plain });
            progress.summary = None;
        }
        let has_claim = matches!(progress.claim, Some(Claim::Done { .. })) && !has_more_to_read && !is_resident;
        if has_claim || is_resident {
            progress.summary = progress.summary.take().filter(|_| !is_resident).or(reply.as_deref().map(str::to_owned));
        }
        progress.unconfirmed_mail.clear();
        // From here on a crash repeats only the checks.
        progress.next = has_claim.then_some(Cause::Recheck);
        tx.save(&agent)?;
        Ok(has_claim)
    })?;
    if has_claim { node::claim(context) } else { Ok(Outcome::Rested) }
}

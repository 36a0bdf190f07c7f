//! Every change of an entry's state, made in one transaction with what it means for the entry's task.
//!
//! An entry can leave the queue at any moment, so each function reads it afresh and leaves one that has left alone.

use anyhow::Result;

use crate::model::config::Config;
use crate::model::event::EventKind;
use crate::model::failure::{describe, hint_of};
use crate::model::ids::LandingId;
use crate::model::landing::{Hold, Landing, LandingState, Link, Resolution, Tier};
use crate::model::task::TaskState;
use crate::project::Project;
use crate::store::Tx;
use crate::sys::latch::Latch;
use crate::sys::process;
use crate::worktree::gates::Red;

/// Changes the entry and stores it, if the queue still has it in hand.
pub fn change(tx: &Tx, id: LandingId, change: impl FnOnce(&mut Landing) -> Result<()>) -> Result<()> {
    let mut landing = tx.landing(id)?;
    if !landing.state.is_moving() {
        return Ok(());
    }
    change(&mut landing)?;
    tx.save_landing(&landing)
}

pub fn log(tx: &Tx, landing: &Landing, text: &str) -> Result<()> {
    tx.log(landing.request.task, EventKind::Merge, &format!("{}: {text}", landing.request.branch))
}

pub fn mark(tx: &Tx, id: LandingId, state: LandingState, tier: Option<Tier>) -> Result<()> {
    change(tx, id, |landing| {
        landing.tier = tier.or(landing.tier);
        landing.enter(state, None);
        Ok(())
    })
}

/// `why` says what to type.
pub fn hold(tx: &Tx, id: LandingId, hold: Hold, why: &str) -> Result<()> {
    change(tx, id, |landing| {
        landing.enter(LandingState::Held, Some(why.to_owned()));
        landing.course.hold = Some(hold);
        // A person who asked for the landing is told of an obstacle at once, and the task is still done.
        let needs_you = match hold {
            Hold::Approval | Hold::Conflict(_) => true,
            Hold::Obstacle | Hold::RedTarget => landing.request.automatic,
            Hold::Dependency => false,
        };
        if let Some(task) = landing.request.author().filter(|_| needs_you) {
            tx.update(task, |agent| agent.halt(TaskState::NeedsYou, why))?;
        }
        log(tx, landing, &format!("held: {why}"))
    })
}

/// Holds those of the entries that no agent is resolving. An error that the latch caused holds nothing, and after
/// a git that was killed an entry stays in line, unless that keeps happening.
pub fn hold_for_error(project: &Project, latch: &Latch, ids: &[LandingId], error: &anyhow::Error) -> Result<()> {
    const MOST_INTERRUPTIONS: u32 = 10;
    if latch.is_set() {
        return Ok(());
    }
    let mend = if hint_of(error).is_some() { "" } else { "; put that right" };
    project.store.write(|tx| {
        for id in ids {
            let mut landing = tx.landing(*id)?;
            if process::was_killed(error) && landing.course.interruptions < MOST_INTERRUPTIONS {
                landing.course.interruptions += 1;
                tx.save_landing(&landing)?;
                log(tx, &landing, &format!("{error:#}; it is tried again"))?;
            } else if landing.state != LandingState::Resolving {
                hold(
                    tx,
                    *id,
                    Hold::Obstacle,
                    &format!("{}{mend}, then `{}`", describe(error), landing.request.command()),
                )?;
            }
        }
        Ok(())
    })
}

/// Puts a held entry back in line, in its old place.
pub fn release(tx: &Tx, mut landing: Landing) -> Result<()> {
    if landing.state != LandingState::Held {
        return Ok(());
    }
    landing.enter(LandingState::Queued, None);
    tx.save_landing(&landing)?;
    mark_done(tx, &landing)
}

/// The task of an entry that is on its way is done, whatever held it or was undone before.
pub fn mark_done(tx: &Tx, landing: &Landing) -> Result<()> {
    let Some(task) = landing.request.author() else { return Ok(()) };
    let updated = tx.update(task, |agent| {
        if let Some(work) = &mut agent.progress.work {
            work.tip = landing.request.tip.clone();
        }
        agent.progress.base = landing.request.base.clone();
        if agent.state != TaskState::Done {
            agent.enter(TaskState::Done, None);
            // All that follows from being done has followed once already.
            agent.settled = true;
        }
    });
    updated.map(drop)
}

/// A task's branch has been moved to the resolution by now, so that `sw diff` shows what will land.
pub fn adopt(tx: &Tx, landing: &mut Landing, resolution: Resolution, notes: Vec<String>) -> Result<()> {
    if landing.request.author().is_some() {
        (landing.request.tip, landing.request.base) = (resolution.tip.clone(), resolution.base.clone());
    }
    log(tx, landing, &notes.join("; "))?;
    landing.tier = Some(resolution.tier);
    landing.course.notes.extend(notes);
    (landing.course.resolution, landing.course.conflict) = (Some(resolution), None);
    mark_done(tx, landing)
}

pub fn blame(tx: &Tx, id: LandingId, red: &Red, config: &Config) -> Result<()> {
    let mut landing = tx.landing(id)?;
    if !landing.state.is_moving() {
        return Ok(());
    }
    let (target, author) = (landing.request.target.clone(), landing.request.author());
    let next = match author {
        Some(_) => "it goes back to its agent".to_owned(),
        None => format!("mend it, then `{}`", landing.request.command()),
    };
    let why = format!("merged with {target}, {}; {next}\n{}", red.headline, red.output).trim_end().to_owned();
    log(tx, &landing, &format!("refused: {why}"))?;
    landing.enter(LandingState::Refused, Some(why));
    tx.save_landing(&landing)?;
    let Some(task) = author else { return Ok(()) };
    let feedback = format!("Your work cannot land: {target} passes the gates without it, but with it {red}");
    let updated = tx.update(task, |agent| {
        if landing.request.is_catch_up() {
            return agent.send_back(format!("{feedback}\nBring it in with `git merge {target}`."), config.gate_retries);
        }
        agent.orders.target = target;
        agent.progress.behind_target = true;
        agent.send_back(feedback, config.gate_retries);
    });
    updated.map(drop)
}

pub fn already_in(tx: &Tx, id: LandingId) -> Result<()> {
    let mut landing = tx.landing(id)?;
    if !landing.state.is_moving() {
        return Ok(());
    }
    let why = format!("{} has these changes already", landing.request.target);
    log(tx, &landing, &why)?;
    landing.tier.get_or_insert(Tier::Clean);
    landing.enter(LandingState::Landed, Some(why));
    conclude(tx, &landing, None)
}

/// The target has moved, so this is recorded even for an entry that was withdrawn in the last moment.
pub fn landed(tx: &Tx, link: &Link) -> Result<()> {
    let mut landing = tx.landing(link.landing)?;
    let unchecked = landing.request.skip_gates.then(|| "unchecked: the gates were skipped".to_owned());
    let verb = match &landing.request {
        request if request.is_catch_up() => "caught up",
        request if request.undoes.is_some() => "reverted",
        _ => "landed",
    };
    let headline = format!("{verb} on {} as {} ({})", landing.request.target, link.commit.short(), link.tier);
    let parts: Vec<&str> =
        std::iter::once(&headline).chain(&link.notes).chain(&unchecked).map(String::as_str).collect();
    log(tx, &landing, &parts.join("; "))?;
    (landing.commit, landing.tier) = (Some(link.commit.clone()), Some(link.tier));
    landing.enter(LandingState::Landed, unchecked);
    conclude(tx, &landing, Some(link))
}

fn conclude(tx: &Tx, landing: &Landing, link: Option<&Link>) -> Result<()> {
    tx.save_landing(landing)?;
    let request = &landing.request;
    if request.is_catch_up() {
        return tx.stir_pulls();
    }
    let Some(task) = request.task else { return Ok(()) };
    let updated = tx.update(task, |agent| {
        // A task that has been reopened has no checked work, and stays as it is.
        let Some(work) = &mut agent.progress.work else { return };
        if request.undoes.is_some() {
            if let Some(Link { commit, redo: Some(redo), .. }) = link {
                (work.tip, agent.progress.base) = (redo.clone(), Some(commit.clone()));
            }
            agent.halt(TaskState::Stopped, format!("its landing was undone; `sw merge {task}` lands the work again"));
        } else if work.tip == request.tip {
            agent.orders.target = request.target.clone();
            agent.enter(TaskState::Landed, landing.reason.clone());
        }
    });
    updated.map(drop)
}

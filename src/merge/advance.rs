//! Moves the target and its checkouts together, and puts right a move that was cut short.
//!
//! The order is: record the intent, lock the ref, move the files, move the ref, record the result. The ref's lock
//! keeps a commit of the user's from coming between, and the ref alone says afterwards whether the move happened.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::checkout::{self, Obstacle, OpenCheckout};
use super::{repair, verdict};
use crate::model::event::EventKind;
use crate::model::ids::{Branch, CommitId, Token};
use crate::model::landing::{Hold, Intent, Link, Request};
use crate::model::text::list;
use crate::project::Project;
use crate::sys::environment::{self, Changes};
use crate::sys::git::debris::Guarding;
use crate::sys::git::{Difference, HeldIndex, Swap, reftable};
use crate::sys::{files, process, process_tree};
use crate::worktree::gates::Gated;
use crate::worktree::stale_locks;

/// Says whether the request's target moved. If not, something changed meanwhile or an entry has been held.
pub fn advance(project: &Project, request: &Request, old: &CommitId, links: &[Link], to: &Gated) -> Result<bool> {
    let (target, checkout, new, token) =
        (&request.target, request.checkout.clone(), to.commit().clone(), Token::random());
    let intent = Intent { target: target.clone(), checkout, old: old.clone(), new, links: links.to_vec(), token };
    let is_wanted = project.store.write_quietly(|tx| {
        for link in links {
            if !tx.landing(link.landing)?.state.is_moving() {
                return Ok(false);
            }
        }
        tx.set_intent(Some(&intent)).map(|()| true)
    })?;
    if !is_wanted {
        return Ok(false);
    }
    match swap(project, &intent) {
        Ok(true) => record(project, &intent).map(|()| true),
        Ok(false) => close(project, &intent),
        Err(error) => {
            if process::was_killed(&error) {
                clear_nameless_locks(project, target)?;
            }
            let has_landed =
                close(project, &intent).with_context(|| format!("{error:#}; and in putting the checkout back"))?;
            if has_landed || project.git().tip(target)? != *old { Ok(has_landed) } else { Err(error) }
        }
    }
}

/// Its time is one at which the swap's git held the ref's locks.
fn prepared_stamp(project: &Project) -> PathBuf {
    project.state_dir().join("landing.prepared")
}

fn marked(intent: &Intent) -> Changes {
    let mut changes = Changes::default();
    changes.set(environment::mark(&intent.token), "1");
    changes
}

fn swap(project: &Project, intent: &Intent) -> Result<bool> {
    let Intent { target, old, new, links, .. } = intent;
    let git = project.git().with(&marked(intent));
    let incoming = git.differences(old, new)?;
    let swap = Swap::prepare(&git, target, old, new, "sw: land")?;
    let checkouts = checkout::of_target(&git, &marked(intent), &intent.checkout.path, target)?;
    std::fs::write(prepared_stamp(project), "")?;
    let indexes = checkouts
        .iter()
        .map(|checkout| HeldIndex::take(&checkout.git, &checkout.git_dir))
        .collect::<Result<Vec<_>>>()?;
    if !hold_what_is_blocked(project, &checkouts, old, links, &incoming)? {
        return Ok(false);
    }
    for (checkout, index) in checkouts.iter().zip(indexes) {
        checkout
            .switch(index, old, new, &incoming)
            .with_context(|| format!("updating the files in {}", checkout.git.dir().display()))?;
    }
    swap.commit()?;
    checkouts.iter().try_for_each(|checkout| files::remove(&checkout.flag()))?;
    Ok(true)
}

/// Holds the entries that something of the user's is in the way of, and says whether there were none.
pub fn way_is_clear(project: &Project, request: &Request, old: &CommitId, links: &[Link]) -> Result<bool> {
    let git = project.git();
    let checkouts = checkout::of_target(&git, &Changes::default(), &request.checkout.path, &request.target)?;
    let Some(last) = links.last().filter(|_| !checkouts.is_empty()) else { return Ok(true) };
    hold_what_is_blocked(project, &checkouts, old, links, &git.differences(old, &last.commit)?)
}

/// `incoming` is what all the links together change.
fn hold_what_is_blocked(
    project: &Project,
    checkouts: &[OpenCheckout],
    old: &CommitId,
    links: &[Link],
    incoming: &[Difference],
) -> Result<bool> {
    let git = project.git();
    for checkout in checkouts {
        let obstacles = checkout.obstacles(incoming)?;
        if obstacles.is_empty() {
            continue;
        }
        let befores = std::iter::once(old).chain(links.iter().map(|link| &link.commit));
        for (before, link) in befores.zip(links) {
            let own: HashSet<_> =
                git.differences(before, &link.commit)?.into_iter().map(|change| change.path).collect();
            let in_the_way = obstacles.iter().filter(|obstacle| own.contains(&obstacle.incoming));
            let mut in_the_way: Vec<&String> = in_the_way.map(|Obstacle { what, .. }| what).collect();
            in_the_way.dedup();
            if !in_the_way.is_empty() {
                let why = format!(
                    "it would overwrite your files in {}: {}; commit or move them, then `{}`",
                    checkout.git.dir().display(),
                    list(&in_the_way),
                    project.store.landing(link.landing)?.request.command()
                );
                project.store.write(|tx| verdict::hold(tx, link.landing, Hold::Obstacle, &why))?;
            }
        }
        return Ok(false);
    }
    Ok(true)
}

/// Closes the recorded move, if there is one. The entries of one that did not happen are still in the queue.
pub fn recover(project: &Project) -> Result<()> {
    let Some(intent) = project.store.intent()? else { return Ok(()) };
    clear_nameless_locks(project, &intent.target)?;
    let step = || format!("putting right a landing on {} that was cut short", intent.target);
    let result = if close(project, &intent).with_context(step)? { "it had happened" } else { "it is done again" };
    project.store.note(None, EventKind::Merge, &format!("{}: {result}", step()))
}

/// A git that is killed just after it has made the ref's lock leaves nothing in it to show whose it is. Under
/// reftable it never does.
fn clear_nameless_locks(project: &Project, target: &Branch) -> Result<()> {
    let lock = project.common_dir().join(format!("{}.lock", target.full_ref()));
    let is_unwritten = !prepared_stamp(project).exists() && lock.metadata().is_ok_and(|lock| lock.len() == 0);
    let locks = is_unwritten.then_some(lock).into_iter().chain([reftable::lock(project.common_dir())]);
    stale_locks::sweep(project, locks.map(|lock| (lock, Guarding::Shared)))
}

/// Leaves the checkouts as the ref has it, and says whether the ref moved.
fn close(project: &Project, intent: &Intent) -> Result<bool> {
    let Intent { target, old, new, token, .. } = intent;
    process_tree::end_marked(token)?;
    let prepared = prepared_stamp(project).metadata().and_then(|stamp| stamp.modified()).ok();
    Swap::clear_locks(project.common_dir(), target, new, prepared)?;
    let git = project.git();
    let tip = git.find_branch(target)?;
    // Git prunes a commit that never landed after some weeks.
    let is_known = git.resolve(new.as_str())?.is_some();
    let has_landed = is_known && tip.map_or(Ok(false), |tip| git.is_ancestor(new, &tip))?;
    // Nothing is touched before the stamp is made.
    let checkouts = prepared.map(|_| checkout::all(&git, &marked(intent), &intent.checkout.path)).transpose()?;
    for checkout in checkouts.unwrap_or_default() {
        HeldIndex::clear_lock(&checkout.git_dir)?;
        if checkout.flag().exists() && is_known && !has_landed {
            repair::roll_back(&checkout, old, new)?;
        }
        files::remove(&checkout.flag())?;
    }
    if has_landed {
        record(project, intent)?;
    } else {
        files::remove(&prepared_stamp(project))?;
        project.store.write_quietly(|tx| tx.set_intent(None))?;
    }
    Ok(has_landed)
}

fn record(project: &Project, intent: &Intent) -> Result<()> {
    files::remove(&prepared_stamp(project))?;
    for link in &intent.links {
        if let Err(error) = keep_undone_work(project, link) {
            project.store.note(None, EventKind::Warning, &format!("the undone work has no branch: {error:#}"))?;
        }
    }
    project.store.write(|tx| {
        intent.links.iter().try_for_each(|link| verdict::landed(tx, link))?;
        let waited = tx.queue()?.into_iter().filter(|landing| landing.course.hold == Some(Hold::RedTarget));
        waited
            .filter(|landing| landing.request.target == intent.target)
            .try_for_each(|landing| verdict::release(tx, landing))?;
        tx.set_intent(None)
    })
}

/// The task's old commits are now in the target's history, where no merge would find them again. So its branch
/// gets the same changes as a new commit.
fn keep_undone_work(project: &Project, link: &Link) -> Result<()> {
    let Some(redo) = &link.redo else { return Ok(()) };
    let agent = project.store.agent(project.store.landing(link.landing)?.request.task.context("it has no task")?)?;
    let (Some(work), git) = (&agent.progress.work, project.git()) else { return Ok(()) };
    match git.find_branch(&agent.branch())? {
        Some(tip) if tip == *redo => Ok(()),
        found => Swap::set(&git, &agent.branch(), found.and(Some(&work.tip)), redo, "sw: undo"),
    }
}

//! Carries out what one node means for the others: new rounds, halts, questions and finished lanes.
//!
//! Each function returns the turns that it has interrupted, whose runners the caller must tell after the commit.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::values::Values;
use crate::model::agent::{Agent, Cause};
use crate::model::failure::failure;
use crate::model::graph::Step;
use crate::model::ids::TaskId;
use crate::model::run::{Kind, Member, Renewal, RunId};
use crate::model::task::TaskState;
use crate::model::text::one_line;
use crate::model::turn::{Interrupt, Turn};
use crate::schedule::Sequel;
use crate::store::{SlotState, Store, Tx};

pub fn member_of(agent: &Agent) -> Result<&Member> {
    agent.node.as_deref().with_context(|| format!("{} is not a node of a run", agent.task))
}

pub fn apply(tx: &Tx, state_dir: &Path, task: TaskId, sequel: Sequel) -> Result<Vec<Turn>> {
    let agent = tx.agent(task)?;
    let member = member_of(&agent)?;
    let named = |id| tx.node(member.run, id)?.with_context(|| format!("{} has no node {id}", member.run));
    match sequel {
        Sequel::Ask => ask(tx, state_dir, agent).map(|()| Vec::new()),
        Sequel::Close => close(tx, &agent).map(|()| Vec::new()),
        Sequel::Reopen { was_dropped } => {
            let mut turns = renew_all(tx, &followers(tx, &agent, was_dropped)?, None)?;
            turns.extend(take_stock(tx, member.run)?);
            Ok(turns)
        }
        Sequel::Repeat { rerun } => {
            let first = named(&rerun)?;
            let mut nodes = followers(tx, &first, false)?;
            nodes.push(first);
            renew_all(tx, &nodes, Some(task))
        }
        Sequel::SendBack { feedback } => {
            let mut author = named(member.author.as_ref().context("a landing has no author")?)?;
            let turns = renew_all(tx, &followers(tx, &author, false)?, Some(task))?;
            if author.state.is_success() {
                author.reopen(Cause::Rejected { feedback });
                author.progress.behind_target = true;
                if let Some(member) = &mut author.node {
                    let spent_before = member.course.spent_before;
                    member.next_round(Renewal::default());
                    member.course.spent_before = spent_before;
                }
                tx.save(&author)?;
            }
            Ok(turns)
        }
        Sequel::Block { halts } if agent.state.is_abandoned() => {
            explain_wait(tx, &agent)?;
            if halts { halt(tx, member) } else { Ok(Vec::new()) }
        }
        // A new round in the same step has overtaken the failure.
        Sequel::Block { .. } => Ok(Vec::new()),
    }
}

/// The nodes after `first` that a new round of it takes back: those that have begun, as far as the next landing.
fn followers(store: &Store, first: &Agent, with_dropped: bool) -> Result<Vec<Agent>> {
    let leads_on = |agent: &Agent| {
        agent
            .node
            .as_ref()
            .is_some_and(|member| member.landing.is_none() || (with_dropped && agent.state != TaskState::Landed))
    };
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    let mut next = if leads_on(first) { store.next_nodes(first.task)? } else { Vec::new() };
    while let Some(task) = next.pop() {
        if !seen.insert(task) {
            continue;
        }
        let agent = store.agent(task)?;
        let is_taken_back = match agent.state {
            TaskState::Dropped => with_dropped,
            _ => member_of(&agent)?.course.has_begun,
        };
        if is_taken_back {
            next.extend(if leads_on(&agent) { store.next_nodes(task)? } else { Vec::new() });
            found.push(agent);
        }
    }
    Ok(found)
}

/// Adds what has begun on top of a landing among the nodes, without waiting for it, and what follows that.
fn add_stacked(store: &Store, first: &Agent, later: &mut Vec<Agent>) -> Result<()> {
    let mut pending: Vec<TaskId> = later.iter().chain([first]).map(|node| node.task).collect();
    let mut seen: HashSet<TaskId> = pending.iter().copied().collect();
    while let Some(parent) = pending.pop() {
        for task in store.next_nodes(parent)?.into_iter().filter(|task| !seen.contains(task)).collect::<Vec<_>>() {
            let child = store.agent(task)?;
            let is_under_way =
                member_of(&child)?.course.has_begun && !matches!(child.state, TaskState::Landed | TaskState::Dropped);
            if is_under_way && store.spec(task)?.node.stack {
                let taken = followers(store, &child, false)?.into_iter().chain([child]);
                for node in taken.filter(|node| seen.insert(node.task)) {
                    pending.push(node.task);
                    later.push(node);
                }
            }
        }
    }
    Ok(())
}

/// `asker` is the node that asked for the round. What has landed stays as it is.
fn renew_all(tx: &Tx, nodes: &[Agent], asker: Option<TaskId>) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for node in nodes.iter().filter(|node| node.state != TaskState::Landed) {
        turns.extend(renew(tx, node.task, Renewal { keeps_counts: asker == Some(node.task), note: None })?);
    }
    Ok(turns)
}

fn renew(tx: &Tx, task: TaskId, renewal: Renewal) -> Result<Option<Turn>> {
    let turn = tx.open_turn(task)?;
    let agent = tx.update(task, |agent| match (&turn, &mut agent.node) {
        (Some(_), Some(member)) => member.course.renewal = Some(renewal),
        _ => agent.renew(renewal),
    })?;
    tx.close_questions(&agent.name, None)?;
    if let Some(turn) = &turn {
        tx.replace_interrupt(turn.id, &Interrupt::suspend("a new round has begun"))?;
    }
    Ok(turn)
}

/// The nodes that a rewind of the whole run starts again.
pub fn failed_or_stopped(store: &Store, run: RunId) -> Result<Vec<Agent>> {
    let mut found = Vec::new();
    for node in store.nodes(run)? {
        let is_due = match node.state {
            TaskState::Failed | TaskState::Stopped => true,
            // An optional loop is meant to end when its rounds are used up, and a landing cannot be taken back.
            state if state.to_show(node.reason.as_deref()) == TaskState::Failed => {
                member_of(&node)?.repeat.is_none()
                    && followers(store, &node, false)?.iter().all(|later| later.state != TaskState::Landed)
            }
            _ => false,
        };
        found.extend(is_due.then_some(node));
    }
    Ok(found)
}

/// Starts the nodes again in fresh sessions, with what follows them.
pub fn rewind(tx: &Tx, nodes: &[Agent], note: Option<&str>) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for node in nodes {
        let node = tx.agent(node.task)?;
        let mut later = followers(tx, &node, node.state == TaskState::Dropped)?;
        if let Some(landed) = later.iter().chain([&node]).find(|node| node.state == TaskState::Landed) {
            let message = format!("{} has landed, and a rewind cannot take that back", member_of(landed)?.reference());
            return Err(failure(message, format!("`sw undo {}` lands a revert", landed.task)));
        }
        add_stacked(tx, &node, &mut later)?;
        turns.extend(renew(tx, node.task, Renewal { keeps_counts: false, note: note.map(str::to_owned) })?);
        turns.extend(renew_all(tx, &later, None)?);
    }
    if let Some(node) = nodes.first() {
        turns.extend(take_stock(tx, member_of(node)?.run)?);
    }
    Ok(turns)
}

/// After a node has been taken up again: ends a halt that has lost its cause, and says anew what the rest wait for.
fn take_stock(tx: &Tx, run: RunId) -> Result<Vec<Turn>> {
    let mut nodes = tx.nodes(run)?;
    let mut turns = Vec::new();
    let halts_run = |node: &Agent| {
        node.state == TaskState::Failed
            && node.node.as_ref().is_some_and(|member| member.halts && !member.course.is_rejected)
    };
    if !nodes.iter().any(halts_run) {
        let is_halted = |node: &mut Agent| {
            matches!(node.state, TaskState::Stopped | TaskState::Running)
                && node.node.as_ref().is_some_and(|member| member.course.is_halted && member.course.renewal.is_none())
        };
        for node in nodes.extract_if(.., is_halted) {
            turns.extend(renew(tx, node.task, Renewal::default())?);
        }
    }
    tx.forget_wait_reasons(run)?;
    nodes.iter().filter(|node| node.state.is_abandoned()).try_for_each(|node| explain_wait(tx, node))?;
    Ok(turns)
}

fn explain_wait(tx: &Tx, ended: &Agent) -> Result<()> {
    let member = member_of(ended)?;
    let how = if member.course.is_rejected { "was rejected".to_owned() } else { format!("ended as {}", ended.state) };
    let reason = format!("waits for {}, which {how}; `sw rewind {}` starts that again", member.id, member.reference());
    tx.explain_wait_below(ended.task, &reason)
}

/// Stops every open node but those below a failure, which cannot start anyway.
fn halt(tx: &Tx, failed: &Member) -> Result<Vec<Turn>> {
    let nodes = tx.nodes(failed.run)?;
    let mut below = HashSet::new();
    for node in nodes.iter().filter(|node| node.state == TaskState::Failed) {
        below.extend(tx.dependents(node.task)?);
    }
    let why = format!("the run halted because {} failed; `sw rewind {}` goes on", failed.id, failed.run);
    let mut turns = Vec::new();
    for node in nodes.iter().filter(|node| node.state.is_open()) {
        let is_waiting_below = node.state == TaskState::Pending && below.contains(&node.task);
        if !is_waiting_below
            && tx.open_turn(node.task)?.is_none_or(|turn| !matches!(turn.interrupt, Some(Interrupt::Drop { .. })))
        {
            tx.update(node.task, |agent| agent.node.iter_mut().for_each(|member| member.course.is_halted = true))?;
            turns.extend(tx.interrupt(node.task, Interrupt::Stop { why: why.clone() })?);
        }
    }
    Ok(turns)
}

/// The gate's task gets its prompt and its parents' artifacts as its body.
fn ask(tx: &Tx, state_dir: &Path, mut gate: Agent) -> Result<()> {
    let (member, node) = (member_of(&gate)?, tx.spec(gate.task)?.node);
    let Step::Gate { prompt, .. } = &node.step else { anyhow::bail!("{} is not a gate", member.reference()) };
    let run = tx.run(member.run)?;
    let values = Values { store: tx, state_dir, run: &run };
    let question = values.text(prompt).unwrap_or_else(|error| format!("(The prompt cannot be shown: {error:#}.)"));
    let mut body = question.trim().to_owned();
    // The artifact of a node that has expanded already holds those of its items.
    let mut included = HashSet::new();
    for parent in &node.depends_on {
        let exits = tx.node(member.run, parent)?.and_then(|parent| parent.node).map(|parent| parent.course.exits);
        included.extend(exits.into_iter().flatten().map(|(_, exit)| exit));
    }
    for parent in node.depends_on.iter().filter(|parent| !included.contains(*parent)) {
        let artifact = values.artifact(parent)?.filter(|artifact| !artifact.trim().is_empty());
        body.extend(artifact.map(|artifact| format!("\n\n## {parent}\n\n{}", artifact.trim_end())));
    }
    tx.set_task_body(gate.task, body.trim_start())?;
    let question = Some(one_line(&question, 200)).filter(|question| !question.is_empty());
    let reference = member.reference();
    gate.reason = Some(format!(
        "{} Read `sw task show {reference}`, then `sw approve {reference}` or `sw reject {reference}`",
        question.as_deref().unwrap_or("A gate waits for your approval.")
    ));
    tx.save(&gate)
}

/// Records a landing, and gives the lane's worktree back once the lane has landed or been dropped.
fn close(tx: &Tx, agent: &Agent) -> Result<()> {
    let member = member_of(agent)?;
    let Some(lane) = &member.lane else { return Ok(()) };
    if let Some(work) = agent.progress.work.as_ref().filter(|_| agent.state == TaskState::Landed) {
        tx.set_lane_base(&lane.branch, &work.tip)?;
        let commit = tx.last_landing_of(agent.task)?.and_then(|landing| landing.commit);
        if let Some(commit) = commit.filter(|_| member.kind == Kind::Land) {
            tx.keep(agent.task, &member.document(true, commit.to_string()))?;
        }
    }
    if let (Some(slot), Some(closer)) = (agent.slot, tx.lane_closed_by(&lane.branch)?) {
        tx.update(agent.task, |agent| agent.slot = None)?;
        tx.set_slot_owner(slot, closer)?;
        tx.set_slot_state(slot, SlotState::Returned)?;
    }
    Ok(())
}

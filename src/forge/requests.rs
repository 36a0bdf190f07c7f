//! What people and agents ask of pull requests.

use anyhow::{Context, Result};

use super::observe::{author_of, checked_work};
use super::perform::TEXT_LIMIT;
use crate::control;
use crate::merge::requests::Wanted;
use crate::model::failure::failure;
use crate::model::ids::{TaskId, Token};
use crate::model::landing::{LandingState, QueueEntry, Request};
use crate::model::pull::Answer;
use crate::model::task::TaskState;
use crate::project::{Project, caller};
use crate::step::{self, publish};
use crate::store::{Bell, Store};

/// Sorts what a person asks to land into the work that goes by pull request, and that which is for the merge queue.
pub fn set_apart(store: &Store, wanted: &[Wanted]) -> Result<(Vec<Request>, Vec<Wanted>)> {
    let (mut by_pull, mut by_queue) = (Vec::new(), Vec::new());
    for wanted in wanted {
        if let Wanted::New(request) = wanted
            && let Some(agent) = request.author().map(|task| store.agent(task)).transpose()?
            && agent.orders.pull.is_some()
            && agent.orders.target == request.target
        {
            by_pull.push(request.clone());
        } else {
            by_queue.push(wanted.clone());
        }
    }
    Ok((by_pull, by_queue))
}

/// Lets these commits merge, once their checks and reviews allow.
pub fn approve(store: &Store, requests: &[Request]) -> Result<()> {
    store.write(|tx| {
        for (task, request) in requests.iter().filter_map(|request| Some((request.task?, request))) {
            publish(tx, task)?;
            tx.change_pull(task, |pull| pull.approved = Some(request.tip.clone()))?;
        }
        Ok(())
    })
}

/// Approves each, and returns when each has merged or waits for somebody.
pub fn merge(project: &Project, requests: &[Request]) -> Result<Vec<QueueEntry>> {
    let store = &project.store;
    let tasks: Vec<(TaskId, &Request)> = requests.iter().filter_map(|request| Some((request.task?, request))).collect();
    if tasks.is_empty() {
        return Ok(Vec::new());
    }
    if requests.iter().any(|request| request.skip_gates) {
        return Err(failure("the checks of a pull request cannot be skipped from here", "merge it on GitHub"));
    }
    approve(store, requests)?;
    control::ensure_running(project)?;
    control::watch(project, Bell::Work, None, || {
        let moving = store.read(|| step::moving_tasks(project))?;
        // One that is stacked on another of them rests while that moves.
        Ok(moving.filter(|moving| tasks.iter().all(|(task, _)| !moving.contains(task))))
    })?;
    let report = |(task, request): &(TaskId, &Request)| {
        let agent = store.agent(*task)?;
        let landing = store.last_landed_of(*task)?.filter(|_| agent.state == TaskState::Landed);
        Ok(landing.map(QueueEntry::from).unwrap_or_else(|| QueueEntry {
            task: Some(*task),
            branch: request.branch.clone(),
            target: request.target.clone(),
            state: LandingState::Held,
            tier: None,
            commit: None,
            reason: agent.reason.map(|why| format!("{why}; your approval stands")),
        }))
    };
    tasks.iter().map(report).collect()
}

/// Goes on after a person has put something right. A closed pull request is looked for again, or else replaced.
pub fn retry(project: &Project, reference: &str) -> Result<TaskId> {
    caller::require_person("pr retry")?;
    let agent = project.store.find_agent(reference)?;
    let task = agent.task;
    if project.store.pull(task)?.is_none() || checked_work(&agent).is_none() {
        let message = format!("{task} is {}, and has no pull request to go on with", agent.state);
        return Err(failure(message, "`sw pr list` shows them"));
    }
    project.store.write(|tx| {
        tx.change_pull(task, |pull| {
            pull.may_replace = pull.has_ended && agent.orders.pull.is_some_and(|terms| terms.adopt.is_none());
            pull.resume();
        })
    })?;
    control::ensure_running(project).map(|()| task)
}

/// Stores an agent's answer to a comment. It is posted once the agent's work has been pushed.
pub fn reply(project: &Project, number: usize, text: &str, resolves: bool) -> Result<()> {
    let agent = caller::agent(&project.store)?
        .ok_or_else(|| failure("`sw pr reply` is for an agent", "write your own answer on GitHub"))?;
    if text.trim().is_empty() || text.chars().count() > TEXT_LIMIT {
        return Err(failure("the answer is empty or too long", format!("give it 1 to {TEXT_LIMIT} characters")));
    }
    project.store.write(|tx| {
        let mut own = None;
        for pull in tx.pulls()? {
            if author_of(tx, &tx.agent(pull.task)?)?.task == agent.task {
                own = Some(pull);
            }
        }
        let mut pull = own.with_context(|| format!("{} has no pull request", agent.task))?;
        let remark = number.checked_sub(1).and_then(|place| pull.remarks.get_mut(place));
        let remark = remark
            .ok_or_else(|| failure(format!("there is no comment {number}"), "each comment's mail gives its number"))?;
        remark.answer = Some(Answer { token: Token::random(), text: text.trim().to_owned(), resolves });
        tx.save_pull(&pull)
    })
}

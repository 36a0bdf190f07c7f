//! What people, agents and the rest of sw ask of pull requests.

use anyhow::{Context, Result};

use super::observe::{author_of, checked_work};
use super::perform::TEXT_LIMIT;
use crate::control;
use crate::github::remote::Remote;
use crate::github::report::State;
use crate::github::{GitHub, Summary};
use crate::merge::requests::Wanted;
use crate::model::agent::{Agent, Cause, Work};
use crate::model::config::Config;
use crate::model::failure::failure;
use crate::model::graph::Via;
use crate::model::ids::{CommitId, TaskId, Token};
use crate::model::landing::{LandingState, QueueEntry, Request};
use crate::model::pull::{Answer, Pull};
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::project::{Project, caller, config};
use crate::sling::{self, Slung, Subject, Wishes, task};
use crate::step::{self, publish};
use crate::store::{Bell, Store};
use crate::sys::latch::Latch;

/// What a task that lands by pull request starts from. The local target may be stale, or hold commits that are private.
pub fn starting_point(project: &Project, config: &Config, agent: &Agent, latch: &Latch) -> Result<Option<CommitId>> {
    let Some(terms) = agent.orders.pull else { return Ok(None) };
    let remote = Remote::new(project.git(), &config.pr, Some(latch));
    if let Some(number) = terms.adopt {
        let summary = adoptable(&GitHub::new(project, &config.pr, Some(latch))?, number)?;
        return remote.tip(&summary.head_ref_name).map(Some);
    }
    let store = &project.store;
    let mut earlier = store.unlanded_work_before(agent.task)?.into_iter();
    let after = store.task(agent.task)?.after;
    let parent = earlier.find(|earlier| after == [earlier.task]).and_then(|parent| parent.progress.work);
    parent.map_or_else(|| remote.tip(&agent.orders.target), |work| Ok(work.tip)).map(Some)
}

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
            reason: agent.reason,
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
            if pull.has_ended && agent.orders.pull.is_some_and(|terms| terms.adopt.is_none()) {
                (pull.number, pull.url, pull.token) = (None, None, Token::random());
            }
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

fn adoptable(github: &GitHub, number: u32) -> Result<Summary> {
    let summary = github.summary(number)?;
    if summary.is_cross_repository {
        return Err(failure(
            format!("#{number} comes from a fork"),
            "push its commits to a branch of this repository, and open that",
        ));
    }
    if summary.state != State::Open {
        return Err(failure(format!("#{number} is not open"), "reopen it on GitHub"));
    }
    Ok(summary)
}

/// Makes a finished task of an open pull request. Its agent has no turn until a check, a comment or a person asks.
pub fn adopt(project: &mut Project, number: u32, wishes: Wishes) -> Result<Slung> {
    caller::require_person("pr adopt")?;
    let (git, config) = (project.git(), config::load(&project.checkout()?)?);
    let github = GitHub::new(project, &config.pr, None)?;
    let summary = adoptable(&github, number)?;
    let remote = Remote::new(git.clone(), &config.pr, None);
    let (tip, base_tip) = (remote.tip(&summary.head_ref_name)?, remote.tip(&summary.base_ref_name)?);
    let base =
        git.merge_base(&base_tip, &tip)?.with_context(|| format!("#{number} shares no history with its base"))?;
    let files = git.changed_paths(&base, &tip)?;
    let intro = format!("This is the pull request {}. Its commits are on your branch.", summary.url);
    let subject = Subject::New(if github.trusts(summary.author.as_ref())? {
        task::from_text(&summary.title, Some(&format!("{intro}\n\n{}", summary.body)))?
    } else {
        task::from_text(&format!("Look after pull request #{number}"), Some(&intro))?
    });
    wishes.name.iter().try_for_each(|name| sling::require_free_name(project, name))?;
    let wishes = Wishes { into: Some(summary.base_ref_name), via: Some(Via::Pr), adopt: Some(number), ..wishes };
    let prepared = sling::prepare(project, wishes)?;
    project.create()?;
    project.store.write(|tx| {
        if let Some(other) = tx.pulls()?.into_iter().find(|pull| pull.number == Some(number)) {
            return Err(failure(
                format!("#{number} belongs to {} already", other.task),
                "`sw pr list` shows where it stands",
            ));
        }
        let slung = prepared.commit(project, tx, &subject)?;
        tx.update(slung.task, |agent| {
            (agent.progress.next, agent.progress.base) = (Some(Cause::Start), Some(base));
            agent.progress.work = Some(Work { tip: tip.clone(), files, outside_scope: Vec::new() });
            agent.enter(TaskState::Done, None);
        })?;
        tx.save_pull(&Pull {
            branch: Some(summary.head_ref_name),
            number: Some(number),
            url: Some(summary.url),
            pushed: Some(tip.clone()),
            kept: Some(tip.clone()),
            ..Pull::new(slung.task, Moment::now())
        })?;
        git.cmd(["update-ref", &slung.branch.full_ref(), tip.as_str(), ""]).run().map(|_| slung)
    })
}

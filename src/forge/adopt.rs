//! `sw pr adopt`.

use anyhow::Result;

use super::start::fork_point;
use crate::github::GitHub;
use crate::github::remote::Remote;
use crate::model::agent::{Cause, Work};
use crate::model::graph::Via;
use crate::model::pull::Pull;
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::project::{Project, caller, config};
use crate::sling::{self, Slung, Subject, Wishes, task};
use crate::sys::git::Swap;

/// Makes a finished task of an open pull request. Its agent has no turn until a check, a comment or a person asks.
pub fn adopt(project: &mut Project, number: u32, wishes: Wishes) -> Result<Slung> {
    caller::require_person("pr adopt")?;
    let (git, config) = (project.git(), config::load(&project.checkout()?)?);
    let github = GitHub::new(project, &config.pr, None)?;
    let summary = github.adoptable(number)?;
    let remote = Remote::new(git.clone(), &config.pr, None);
    let tip = remote.tip(&summary.head_ref_name)?;
    let base = fork_point(&git, &remote, &summary.base_ref_name, &tip)?;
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
        tx.require_unfollowed(number)?;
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
        Swap::set(&git, &slung.branch, None, &tip, "sw: adopt").map(|()| slung)
    })
}

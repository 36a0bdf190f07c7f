//! Whether work lands by pull request, and on what terms.

use std::collections::HashSet;

use anyhow::Result;

use super::GitHub;
use crate::model::config::Config;
use crate::model::failure::failure;
use crate::model::graph::{Landing, Via};
use crate::model::ids::Branch;
use crate::model::pull::{Policy, Terms};
use crate::project::Project;

/// `None` for the merge queue. Fails at once, and without the network, if no pull request could be opened.
pub fn terms(project: &Project, config: &Config, via: Option<Via>, lands_unasked: bool) -> Result<Option<Terms>> {
    if !via.map_or(config.pr.enabled, |via| via == Via::Pr) {
        return Ok(None);
    }
    GitHub::new(project, &config.pr, None)?;
    Ok(Some(Terms { auto: config.pr.auto || lands_unasked, reviews: config.pr.reviews, adopt: None }))
}

/// `None` if none of a run's landings goes by pull request.
pub fn policy<'a>(
    project: &Project,
    config: &Config,
    via: Option<Via>,
    lands_unasked: bool,
    mut landings: impl Iterator<Item = &'a Landing>,
) -> Result<Option<Policy>> {
    let policy = Policy { via, is_default: config.pr.enabled, terms: Terms::default() };
    if landings.all(|landing| policy.terms_for(landing).is_none()) {
        return Ok(None);
    }
    Ok(terms(project, config, Some(Via::Pr), lands_unasked)?.map(|terms| Policy { terms, ..policy }))
}

/// Refuses a run whose landings would move a pull request to another base, or share one.
pub fn require_adoptable(
    project: &Project,
    config: &Config,
    target: &Branch,
    numbers: impl Iterator<Item = u32>,
) -> Result<()> {
    let mut adopted = HashSet::new();
    for number in numbers {
        if !adopted.insert(number) {
            return Err(failure(format!("two landings adopt #{number}"), "leave `adopt` on one of them"));
        }
        project.store.require_unfollowed(number)?;
        let base = GitHub::new(project, &config.pr, None)?.adoptable(number)?.base_ref_name;
        if base != *target {
            let message = format!("#{number} goes into {base}, and this run lands on {target}");
            return Err(failure(message, format!("make {base} the target, or use `sw pr adopt {number}`")));
        }
    }
    Ok(())
}

//! `sw merge --dry-run`: the same merges as the queue would make, with objects that are thrown away.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::combine::{Combined, Combiner};
use super::resolvers::tier_after;
use crate::model::ids::{Branch, CommitId, LandingId, TaskId};
use crate::model::landing::{Course, Dispute, Landing, LandingState, Request, Tier};
use crate::project::{Project, config};
use crate::sys::environment::Changes;

#[derive(Debug, Serialize)]
pub struct Prediction {
    pub task: Option<TaskId>,
    pub branch: Branch,
    pub target: Branch,
    /// The first tier that may resolve it.
    pub tier: Tier,
    /// What the structural tier would merge or regenerate.
    pub merged: Vec<String>,
    pub conflicts: Vec<Dispute>,
}

/// Each request is predicted on top of those before it that merge without a model. No gate is run.
pub fn predict(project: &Project, requests: &[&Request]) -> Result<Vec<Prediction>> {
    project.git().require_supported_version()?;
    let scratch = tempfile::tempdir()?;
    // Git reads a quoted path in the manner of C, so a colon in it is not taken for the end.
    let objects = serde_json::to_string(&project.common_dir().join("objects"))?;
    let mut apart = Changes::default();
    apart.set("GIT_OBJECT_DIRECTORY", scratch.path()).set("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
    let git = project.git().with(&apart);
    let mut tips: HashMap<&Branch, CommitId> = HashMap::new();
    let mut predictions = Vec::new();
    for group in requests.chunk_by(|a, b| (&a.target, &a.checkout) == (&b.target, &b.checkout)) {
        let (target, config) = (&group[0].target, config::load(&group[0].checkout)?);
        let mut tip = tips.remove(target).map_or_else(|| git.tip(target), Ok)?;
        let landings = group.iter().map(|request| as_landing(project, request)).collect::<Result<Vec<_>>>()?;
        let mut combiner = Combiner::new(&project.store, &git, &config.merge, &tip, &landings)?;
        for landing in &landings {
            let Request { task, branch, target, .. } = landing.request.clone();
            let mut prediction =
                Prediction { task, branch, target, tier: Tier::Clean, merged: Vec::new(), conflicts: Vec::new() };
            if let Combined::Tree(combination) = combiner.combine(&tip, landing)? {
                let outcome = &combination.outcome;
                if outcome.disputes.is_empty() {
                    prediction.tier = combination.tier(landing);
                    let parents: Vec<_> =
                        std::iter::once(&tip).chain(combination.keeps_history.then(|| landing.incoming().0)).collect();
                    tip = combiner.objects.scratch_commit(&outcome.tree, &parents)?;
                } else {
                    prediction.tier = tier_after(Tier::Structural, &config.merge, landing, outcome);
                }
                prediction.merged = [outcome.settled.as_slice(), &combination.stale_locks].concat();
                prediction.conflicts.clone_from(&outcome.disputes);
            }
            predictions.push(prediction);
        }
        tips.insert(target, tip);
    }
    Ok(predictions)
}

/// The entry that the queue has for the request, which may have been resolved, or else a new one.
fn as_landing(project: &Project, request: &Request) -> Result<Landing> {
    let known = project.store.rival_of(request)?.filter(|rival| rival.request.tip == request.tip);
    let course = known.map_or_else(Course::default, |known| known.course);
    let (id, request, state) = (LandingId(0), request.clone(), LandingState::Queued);
    Ok(Landing { id, request, state, tier: None, reason: None, commit: None, resolver: None, course })
}

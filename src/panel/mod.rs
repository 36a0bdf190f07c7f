//! What the review panel's graphs cannot say themselves: the subject, the criteria, and checking and counting findings.

pub mod findings;
pub mod pack;
pub mod report;
pub mod review;
pub mod subject;

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::subject::Subject;
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::run::Run;
use crate::model::task::TaskState;
use crate::model::template::render;
use crate::project::{Project, caller, config};
use crate::store::Store;

/// The role of the agent that weighs the findings.
const CHAIR: &str = "chair";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Lens {
    Logic,
    Structure,
    Dependencies,
    Semantics,
    Pragmatics,
    Evolution,
    Coverage,
    Conciseness,
}

impl Lens {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn with_role(role: &str) -> Option<Self> {
        role.strip_prefix("lens-")?.parse().ok()
    }

    pub fn of(agent: &Agent) -> Option<Self> {
        Self::with_role(agent.orders.capability.as_str())
    }
}

/// The node that has called one of sw's own commands, and where it works.
pub struct NodeCall<'a> {
    pub project: &'a Project,
    pub agent: Agent,
    pub run: Run,
    pub folder: PathBuf,
}

impl<'a> NodeCall<'a> {
    pub fn of_caller(project: &'a Project) -> Result<Self> {
        let agent = caller::agent(&project.store)?;
        let (run, agent) = agent
            .and_then(|agent| Some((agent.node.as_ref()?.run, agent)))
            .ok_or_else(|| failure("this command is for a node of a run", "`sw review` and `sw run` start one"))?;
        let run = project.store.run(run)?;
        let folder = agent.slot.map_or_else(|| Ok(run.terms.dir.clone()), |slot| project.worktree_path(slot))?;
        Ok(Self { project, agent, run, folder })
    }

    pub fn summary(&self) -> &str {
        self.agent.progress.summary.as_deref().unwrap_or_default()
    }

    pub fn input(&self, name: &str) -> Option<&str> {
        self.run.terms.inputs.get(name).map(String::as_str)
    }
}

/// A node's result, or why it has none.
pub fn reply_of(store: &Store, node: &Agent) -> Result<Result<String, String>> {
    // An optional node that has failed is `done`, with a reason.
    if node.state != TaskState::Done || node.reason.is_some() {
        return Ok(Err(node.reason.clone().unwrap_or_else(|| format!("it is {}", node.state))));
    }
    Ok(store.last_document(node.task, true)?.map(|document| document.text).ok_or_else(|| "it said nothing".to_owned()))
}

/// The JSON in a reply's last fenced block, or the whole reply if it has none.
pub fn data_in<T: DeserializeOwned>(reply: &str) -> Result<T> {
    let block = crate::graph::expand::last_fenced_block(reply);
    serde_json::from_str(block.as_deref().unwrap_or(reply))
        .context("the reply does not end with JSON of the right form")
}

/// What a lens is told of the subject and of its criteria. The chair is told only of the subject.
pub fn brief(call: &NodeCall, lens: Option<Lens>) -> Result<String> {
    // A bad input should stop the run before any lens is paid for.
    report::threshold(&call.run)?;
    let checkout = &call.run.terms.checkout;
    let domain = call.input("domain").map(str::to_owned).or(config::load(checkout)?.domain);
    let pack = domain.as_deref().map(|name| pack::established(checkout, name)).transpose()?;
    let values = json!({
        "folder": call.folder,
        "subject": Subject::at(call)?.describe(call)?,
        "domain": domain.filter(|_| lens.is_some()),
        "criteria": pack.zip(lens).and_then(|(pack, lens)| pack.criteria(lens)),
        "question": call.input("question"),
    });
    render(include_str!("../../templates/lens-brief.md"), &values)
}

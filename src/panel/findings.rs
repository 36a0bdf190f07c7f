//! What the lenses and the chair reply, and the checks that their replies must pass.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::subject::Subject;
use super::{Lens, NodeCall, data_in, reply_of};
use crate::model::run::RunId;
use crate::store::Store;

/// From the worst. The default is the mildest that keeps a review from passing.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Blocker,
    #[default]
    Major,
    Minor,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Such as `logic-1`. sw gives it.
    #[serde(default)]
    pub id: String,
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub problem: String,
    pub fix: String,
}

#[derive(Deserialize)]
struct Reply {
    summary: String,
    findings: Vec<Finding>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rejected {
    pub finding: Finding,
    pub why: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Outcome {
    Reported { summary: String, findings: Vec<Finding>, rejected: Vec<Rejected> },
    Missing { why: String },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LensResult {
    pub lens: Lens,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl LensResult {
    /// `None` if the lens is missing.
    pub fn findings(&self) -> Option<&[Finding]> {
        if let Outcome::Reported { findings, .. } = &self.outcome { Some(findings) } else { None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Synthesis {
    pub summary: String,
    #[serde(default)]
    pub dismissed: Vec<Dismissal>,
    #[serde(default)]
    pub contested: Vec<Contest>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Dismissal {
    pub finding: String,
    pub why: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Contest {
    pub point: String,
    pub outcome: String,
}

/// What the node that runs `collect` prints.
#[derive(Debug, Serialize, Deserialize)]
pub struct Collected {
    pub lenses: Vec<LensResult>,
}

impl Collected {
    /// The node's id, in a graph or at the end of one from a fragment.
    const NODE: &str = "findings";

    pub fn stored(store: &Store, run: RunId) -> Result<Option<Self>> {
        let mut nodes = store.nodes(run)?.into_iter();
        let node = nodes
            .find(|node| node.node.as_ref().is_some_and(|it| it.id.as_str().rsplit('/').next() == Some(Self::NODE)));
        let reply = node.map(|node| reply_of(store, &node)).transpose()?.and_then(Result::ok);
        reply.map(|reply| data_in(&reply)).transpose()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.lenses.iter().filter_map(LensResult::findings).flatten()
    }
}

fn faults(rejected: &[Rejected]) -> String {
    rejected.iter().map(|one| format!("{}: {}", one.finding.id, one.why)).collect::<Vec<_>>().join("; ")
}

/// A reply with nothing but rejected findings is an error, since it would otherwise read as a clean result.
fn sift(call: &NodeCall, lens: Lens, reply: &str) -> Result<Outcome> {
    let (Reply { summary, findings: claimed }, subject) = (data_in(reply)?, Subject::at(call)?);
    ensure!(!summary.trim().is_empty(), "the summary is empty");
    let (mut findings, mut rejected) = (Vec::new(), Vec::new());
    for (finding, number) in claimed.into_iter().zip(1..) {
        let finding = Finding { id: format!("{lens}-{number}"), ..finding };
        match subject.require_place(&call.folder, &finding.file, finding.line) {
            Ok(()) => findings.push(finding),
            Err(why) => rejected.push(Rejected { finding, why: format!("{why:#}") }),
        }
    }
    ensure!(rejected.is_empty() || !findings.is_empty(), "every finding was rejected: {}", faults(&rejected));
    Ok(Outcome::Reported { summary, findings, rejected })
}

/// Checks the reply of the calling lens or chair. Unless it `is_strict`, some of a lens's findings may be rejected.
pub fn check(call: &NodeCall, reply: &str, is_strict: bool) -> Result<()> {
    if let Some(lens) = Lens::of(&call.agent) {
        if let Outcome::Reported { rejected, .. } = sift(call, lens, reply)? {
            ensure!(rejected.is_empty() || !is_strict, "these would be rejected: {}", faults(&rejected));
        }
        return Ok(());
    }
    let (synthesis, collected): (Synthesis, _) =
        (data_in(reply)?, Collected::stored(&call.project.store, call.run.id)?);
    ensure!(!synthesis.summary.trim().is_empty(), "the summary is empty");
    for Dismissal { finding, why } in &synthesis.dismissed {
        let is_known = collected.iter().flat_map(Collected::findings).any(|known| known.id == *finding);
        ensure!(is_known, "there is no finding `{finding}`");
        ensure!(!why.trim().is_empty(), "{finding} is dismissed with no reason");
    }
    Ok(())
}

/// Fails if no lens has reported, so that nobody is paid to weigh nothing.
pub fn collect(call: &NodeCall) -> Result<Collected> {
    let (store, mut lenses, mut excuses) = (&call.project.store, Vec::new(), String::new());
    for node in store.nodes(call.run.id)? {
        let Some(lens) = Lens::of(&node) else { continue };
        let sifted =
            reply_of(store, &node)?.and_then(|reply| sift(call, lens, &reply).map_err(|why| format!("{why:#}")));
        let outcome = sifted.unwrap_or_else(|why| {
            excuses += &format!("\n{lens} is missing: {}", crate::model::text::one_line(&why, 100));
            Outcome::Missing { why }
        });
        lenses.push(LensResult { lens, outcome });
    }
    ensure!(lenses.iter().any(|lens| lens.findings().is_some()), "no lens has a result{excuses}");
    Ok(Collected { lenses })
}

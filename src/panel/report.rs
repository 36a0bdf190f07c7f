//! A panel's result. Code decides the verdict, so that no model's words can turn a missing lens into a pass.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::findings::{Collected, Finding, LensResult, Severity, Synthesis};
use super::{CHAIR, NodeCall, data_in, reply_of};
use crate::model::failure::unknown;
use crate::model::run::{Run, RunId};
use crate::model::template::render;
use crate::project::Project;
use crate::run::values;
use crate::store::Store;
use crate::sys::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Pass,
    /// A finding blocks.
    ChangesNeeded,
    /// No finding blocks, but a lens or the chair is missing.
    Incomplete,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub run: RunId,
    pub verdict: Verdict,
    pub domain: Option<String>,
    /// Those that the chair has not dismissed, the worst first.
    pub findings: Vec<Finding>,
    pub lenses: Vec<LensResult>,
    pub synthesis: Option<Synthesis>,
    pub chair_missing: Option<String>,
}

/// The mildest severity that blocks.
pub(super) fn threshold(run: &Run) -> Result<Severity> {
    let Some(given) = run.terms.inputs.get("fail_on") else { return Ok(Severity::default()) };
    given.parse().map_err(|_| unknown("severity", given, <Severity as strum::VariantNames>::VARIANTS.iter().copied()))
}

fn kept_at(project: &Project, run: RunId) -> Result<PathBuf> {
    Ok(values::folder(project.state_dir(), run)?.join("review.md"))
}

/// The report of the round that has ended last. A builder reads it while its run goes on.
pub fn last_kept(project: &Project, run: RunId) -> Result<String> {
    files::read_text(&kept_at(project, run)?)
}

/// Keeps the report of the caller's run and returns it, or fails if its verdict is `fail_if`.
pub fn keep(call: &NodeCall, fail_if: Option<Verdict>) -> Result<String> {
    let report = Report::of(&call.project.store, &call.run)?.context("no findings have been collected")?;
    let text = report.markdown()?;
    files::write_atomically(&kept_at(call.project, call.run.id)?, &text)?;
    ensure!(Some(report.verdict) != fail_if, "the review did not pass:\n{}", report.feedback());
    Ok(text)
}

impl Report {
    /// `None` unless the run has collected findings.
    pub fn of(store: &Store, run: &Run) -> Result<Option<Self>> {
        let Some(collected) = Collected::stored(store, run.id)? else { return Ok(None) };
        let chair = store.nodes(run.id)?.into_iter().find(|node| node.orders.capability.as_str() == CHAIR);
        let (synthesis, chair_missing) = match chair.map(|chair| reply_of(store, &chair)).transpose()? {
            Some(Ok(reply)) => (Some(data_in::<Synthesis>(&reply)?), None),
            Some(Err(why)) => (None, Some(why)),
            None => (None, None),
        };
        let is_dismissed = |id: &str| synthesis.iter().flat_map(|it| &it.dismissed).any(|one| one.finding == id);
        let mut findings: Vec<Finding> = collected.findings().filter(|one| !is_dismissed(&one.id)).cloned().collect();
        findings.sort_by_key(|finding| finding.severity);
        let (lenses, threshold) = (collected.lenses, threshold(run)?);
        let verdict = if findings.iter().any(|finding| finding.severity <= threshold) {
            Verdict::ChangesNeeded
        } else if chair_missing.is_some() || lenses.iter().any(|lens| lens.findings().is_none()) {
            Verdict::Incomplete
        } else {
            Verdict::Pass
        };
        let domain = run.terms.inputs.get("domain").cloned();
        Ok(Some(Self { run: run.id, verdict, domain, findings, lenses, synthesis, chair_missing }))
    }

    pub fn markdown(&self) -> Result<String> {
        render(include_str!("../../templates/review.md"), self)
    }

    /// Why it is no pass. A builder's new round sees only the end of a failure, so the worst comes last.
    fn feedback(&self) -> String {
        let line = |Finding { id, severity, file, line, problem, fix }: &Finding| {
            format!("- {severity}, {file}:{line} ({id}): {problem} Fix: {fix}\n")
        };
        let missing = self.lenses.iter().filter(|it| it.findings().is_none()).map(|it| it.lens.to_string());
        let missing = missing.chain(self.chair_missing.iter().map(|_| CHAIR.to_owned()));
        let findings = self.findings.iter().filter(|_| self.verdict == Verdict::ChangesNeeded);
        let lines = findings.rev().map(line).chain(missing.map(|who| format!("Missing: {who}\n")));
        format!(
            "{}The verdict is {}. `sw review {}` prints the whole report.",
            String::from_iter(lines),
            self.verdict,
            self.run
        )
    }
}

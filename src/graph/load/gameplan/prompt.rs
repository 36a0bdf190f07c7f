//! The prompt of a patch. All of the plan's text goes in as literal text, so braces in a spec stay braces.

use super::{PlannedPatch, items};
use crate::graph::edges::Edges;
use crate::graph::load::tree::Value;
use crate::model::graph::{NodeId, Part, Placeholder, Template};

/// Listing every ancestor would make the prompts of a long chain grow with its square.
const MAX_ANCESTORS: usize = 32;

/// What every patch is told of the plan as a whole.
pub fn summary(plan: &Value) -> String {
    let opinions = items(plan, "explicitOpinions").iter().map(|entry| joined(entry, &["opinion", "rationale"]));
    [
        format!("You are building one patch of the plan \"{}\".\n", text(plan, "projectName")),
        section("The problem", text(plan, "problemStatement")),
        section("The solution", text(plan, "solutionSummary")),
        section("The code before the plan", text(plan, "currentStateAnalysis")),
        bullets("Decisions that the plan has made", opinions),
        bullets("What the whole plan must achieve", strings(plan, "acceptanceCriteria")),
        section("Specification of the end state, after the last patch", text(plan, "finalStateSpec")),
    ]
    .concat()
}

pub fn for_patch<'a>(
    summary: &str,
    planned: &PlannedPatch,
    ancestors: impl ExactSizeIterator<Item = &'a NodeId>,
) -> Template {
    let patch = planned.patch;
    let files = items(patch, "files").iter().filter(|file| file.get("path").is_some());
    let files = files.map(|file| {
        format!("{} {}", file.text_of("action").unwrap_or("modify"), joined(file, &["path", "description"]))
    });
    let resources = planned.resources.iter().map(|resource| {
        format!(
            "{} ({})",
            Vec::from_iter(strings(resource, "paths")).join(", "),
            joined(resource, &["id", "kind", "why"])
        )
    });
    let precedents =
        items(patch, "precedents").iter().filter(|entry| entry.get("kind").and(entry.get("name")).is_some());
    let own = [
        format!("\n# Your patch, {}: {}\n\n", planned.id, text(patch, "title")),
        "Build this patch and no other. It lands on its own, so leave the project working.\n".to_owned(),
        section("Classification", classification(text(patch, "classification"))),
        bullets("Changes to make", strings(patch, "changes")),
        bullets("Files", files),
        bullets(
            "Behaviour that this patch delivers",
            planned.changes.iter().map(|change| joined(change, &["id", "description"])),
        ),
        bullets("How that behaviour is reached", planned.traces.iter().copied().map(trace)),
        bullets("Read these first", resources),
        bullets(
            "Precedents to follow",
            precedents.map(|entry| joined(entry, &["kind", "name", "url", "whyApplicable"])),
        ),
        bullets("Test stubs to introduce", strings(patch, "testStubsIntroduced")),
        bullets("Test stubs to implement", strings(patch, "testStubsImplemented")),
        section("Specification that must hold after this patch", text(patch, "spec")),
    ];
    let heading =
        if ancestors.len() == 0 { "" } else { "\n## Reports of the patches before this one, nearest first\n" };
    let reports = ancestors
        .flat_map(|id| [Part::Text(format!("\n- {id}: ")), Part::Value(Placeholder::ArtifactPath(id.clone()))]);
    Template([Part::Text([summary, &own.concat(), heading].concat())].into_iter().chain(reports).collect())
}

pub fn nearest_ancestors(edges: &Edges, of: usize) -> Vec<usize> {
    let (mut found, mut visited) = (vec![of], 0);
    while visited < found.len() && found.len() <= MAX_ANCESTORS {
        for &parent in edges.parents[found[visited]].iter().take(MAX_ANCESTORS) {
            if found.len() <= MAX_ANCESTORS && !found.contains(&parent) {
                found.push(parent);
            }
        }
        visited += 1;
    }
    found.split_off(1)
}

fn classification(word: &str) -> &str {
    match word {
        "INFRA" => "INFRA: it changes no behaviour that a user can see.",
        "GATED" => "GATED: its new behaviour stays behind a flag.",
        "BEHAVIOR" => "BEHAVIOR: it changes what a user can see.",
        other => other,
    }
}

fn trace(trace: &Value) -> String {
    let mut line = joined(trace, &["observable", "tracesTo", "runtimeReachabilityNote"]);
    for (label, key) in [("Path", "path"), ("Test path", "testPath")] {
        let steps: Vec<_> = items(trace, key).iter().map(|step| joined(step, &["file", "symbol", "status"])).collect();
        if !steps.is_empty() {
            line += &format!("\n  {label}: {}", steps.join(" -> "));
        }
    }
    line
}

fn text<'a>(mapping: &'a Value, key: &str) -> &'a str {
    mapping.text_of(key).unwrap_or_default()
}

fn strings<'a>(mapping: &'a Value, key: &str) -> impl Iterator<Item = String> + use<'a> {
    items(mapping, key).iter().filter_map(Value::text).map(str::to_owned)
}

fn joined(mapping: &Value, keys: &[&str]) -> String {
    keys.iter().filter_map(|key| mapping.text_of(key)).collect::<Vec<_>>().join(": ")
}

fn section(heading: &str, body: &str) -> String {
    if body.trim().is_empty() { String::new() } else { format!("\n## {heading}\n\n{body}\n") }
}

fn bullets(heading: &str, lines: impl Iterator<Item = String>) -> String {
    section(
        heading,
        &lines.filter(|line| !line.is_empty()).map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n"),
    )
}

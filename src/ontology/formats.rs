//! An ontology as YAML, Mermaid, Markdown and JSON-LD.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Certainty, Fact, Kind, Ontology};
use crate::model::text::{count, one_line};

/// Each with its file's extension.
pub fn all(ontology: &Ontology) -> Result<[(&'static str, String); 4]> {
    Ok([
        ("yaml", yaml(ontology)?),
        ("mmd", mermaid(ontology)),
        ("md", markdown(ontology)),
        ("jsonld", json_ld(ontology)?),
    ])
}

pub fn yaml(ontology: &Ontology) -> Result<String> {
    Ok(serde_saphyr::to_string(ontology)?)
}

/// Only ids are drawn, and those were checked, so nothing needs escaping.
fn mermaid(ontology: &Ontology) -> String {
    // The prefix keeps an id such as `end` from being a keyword.
    let node = |id: &str| format!("f_{}", id.replace('-', "_"));
    let mut text = "flowchart LR\n%% Statements and sources are left out. A dotted line was not observed.\n".to_owned();
    for Fact { id, kind, certainty, of, to, .. } in &ontology.facts {
        let arrow = if matches!(certainty, Certainty::Observed | Certainty::RationaleAbsent) { "-->" } else { "-.->" };
        let (open, close) = if *kind == Kind::Entity { ("[", "]") } else { ("([", "])") };
        text += &format!("  {}{open}\"{kind}: {id}\"{close}\n", node(id));
        text.extend(of.iter().map(|of| format!("  {} {arrow} {}\n", node(of), node(id))));
        text.extend(to.iter().map(|to| format!("  {} {arrow} {}\n", node(id), node(to))));
    }
    text
}

fn markdown(ontology: &Ontology) -> String {
    let cell =
        |text: &str| one_line(text, text.len() * 8).replace('\\', "\\\\").replace('|', "\\|").replace('<', "\\<");
    let mut text = "# Ontology\n".to_owned();
    for (stage, coverage) in &ontology.stages {
        let ending = if coverage.converged { "settled" } else { "had not settled" };
        text += &format!("\n## Facts of {stage}\n\nThis stage {ending} after {}.\n", count(coverage.rounds, "round"));
        text.extend(coverage.unexplored.iter().map(|module| format!("- Unexplored: {}\n", cell(module))));
        text += "\n| Fact | Kind | Statement | Of | To | Certainty | Source |\n|---|---|---|---|---|---|---|\n";
        for Fact { id, kind, statement, certainty, source, of, to } in &ontology.facts {
            let [of, to] = [of, to].map(|other| other.as_deref().unwrap_or_default());
            let (statement, file, line) = (cell(statement), cell(&source.file), source.line);
            let row = format!("| {id} | {kind} | {statement} | {of} | {to} | {certainty} | {file}:{line} |\n");
            text.extend((kind.stage() == *stage).then_some(row));
        }
    }
    text
}

fn json_ld(ontology: &Ontology) -> Result<String> {
    let link = json!({ "@type": "@id" });
    let context = json!({
        "@vocab": "urn:sw:ontology:",
        "fact": { "@id": "urn:sw:fact:", "@prefix": true },
        "@version": 1.1,
        "statement": "http://www.w3.org/2000/01/rdf-schema#comment",
        "of": link,
        "to": link,
    });
    let node = |Fact { id, kind, statement, certainty, source, of, to }: &Fact| {
        let [of, to] = [of, to].map(|other| other.as_ref().map(|id| format!("fact:{id}")));
        let id = format!("fact:{id}");
        json!({ "@id": id, "@type": kind, "statement": statement, "certainty": certainty, "source": source, "of": of, "to": to })
    };
    let graph: Vec<Value> = ontology.facts.iter().map(node).collect();
    Ok(serde_json::to_string_pretty(&json!({ "@context": context, "@graph": graph }))? + "\n")
}

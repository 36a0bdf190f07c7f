use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::graph::interpolate::missing_inputs;
use crate::graph::load::{Search, graph_names, load, source};
use crate::graph::pattern;
use crate::graph::testing::{loaded, node, prompt, search, shape};

#[test]
fn every_file_in_the_graphs_folder_is_built_in() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("graphs");
    assert_eq!(graph_names(std::slice::from_ref(&folder)), graph_names(&[]));
    for name in graph_names(&[folder.join("fragments")]).iter().filter(|name| !graph_names(&[]).contains(name)) {
        assert!(source::fragment(name, &[]).is_ok(), "{name}");
    }
}

#[test]
fn each_workflow_loads_without_warnings_and_takes_a_task() {
    for name in graph_names(&[]) {
        let loaded = load(Path::new(&name), &search()).unwrap();
        assert_eq!(loaded.warnings, [], "{name}");
        let required: &[&str] = if ["discover", "ontology"].contains(&&*name) { &[] } else { &["task"] };
        assert_eq!(missing_inputs(&loaded.graph, &BTreeMap::new()), required);
        let lands = loaded.graph.nodes.iter().any(|node| node.landing().is_some());
        let landing = ["panel-loop", "peer-reviewed", "plan-build", "review-loop", "self-reviewed"];
        assert_eq!(lands, landing.contains(&&*name), "{name}");
    }
}

#[test]
fn a_plan_needs_its_estimate_and_a_review_its_verdict() {
    let graph = load(Path::new("plan-build"), &search()).unwrap().graph;
    assert_eq!(
        shape(&graph),
        ["plan", "approve<plan", "build<approve", "review<build", "sign-off<review", "land<sign-off"]
    );
    for (id, summary, passes) in [
        ("plan", "## Plan\n1. Edit a.rs\n\nEstimate: 40000 tokens", true),
        ("plan", "Plan: edit a.rs.\n**Estimate:** ~40k tokens.", true),
        ("plan", "## Plan\n1. Edit a.rs\n\nEstimate: N tokens", false),
        ("plan", "Estimate: 40000 tokens", false),
        ("review", "**PASS**: the tests ran", true),
        ("review", "FAIL: it would PASS if", false),
    ] {
        let check = node(&graph, id).check.result_matches.as_ref().unwrap();
        assert_eq!(pattern::is_match(check, summary), Ok(passes), "{summary}");
    }
}

#[test]
fn a_users_folder_overrides_built_in_graphs_and_fragments() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("fragments")).unwrap();
    fs::write(folder.path().join("spike.yml"), "nodes: [{id: mine}]").unwrap();
    let plan = "{fragment: plan-step, description: Mine, substitutions: [task], node: {prompt: 'My {{ with.task }}'}}";
    fs::write(folder.path().join("fragments/plan-step.yaml"), plan).unwrap();
    let search = Search { folders: vec![folder.path().to_owned()], ..search() };

    assert_eq!(shape(&load(Path::new("spike"), &search).unwrap().graph), ["mine"]);
    assert_eq!(prompt(&load(Path::new("plan-build"), &search).unwrap().graph, "plan"), "My <inputs.task>");
    assert!(load(Path::new("spoke"), &search).unwrap_err()[0].message.contains("did you mean `spike`"));
    assert!(load(folder.path(), &search).unwrap_err()[0].message.contains("cannot read"));
}

#[test]
fn the_examples_in_the_reference_load_without_warnings() {
    let reference = include_str!("../../../../docs/graph-format.md");
    let examples = reference.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let (fragments, graphs): (Vec<_>, Vec<_>) = examples.partition(|example| example.starts_with("fragment:"));
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("fragments")).unwrap();
    fs::write(folder.path().join("fragments/fix.yaml"), fragments[0]).unwrap();
    assert_eq!(loaded(graphs[0]).warnings, []);
    for example in &graphs[1..] {
        fs::write(folder.path().join("example.yaml"), example).unwrap();
        assert_eq!(load(&folder.path().join("example.yaml"), &search()).unwrap().warnings, [], "{example}");
    }
}

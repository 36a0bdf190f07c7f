use serde_json::{Value, json};

use crate::graph::testing::{assert_error, errors, graph, loaded, node, prompt, shape};
use crate::model::config::Complexity;
use crate::model::graph::OnFail;

fn plan() -> Value {
    json!({
        "projectName": "Tables", "owner": "acme", "repo": "shop", "solutionSummary": "Add a table.", "testMap": [],
        "patches": [
            {"number": 1, "title": "Add it", "complexity": 3, "spec": "all x | {{ inputs.x }} -> {{ feedback.y }}",
             "requiredContext": ["schema"], "files": [{"path": "db.sql"}], "precedents": null},
            {"number": "2", "title": "Fill it", "complexity": 9, "changes": ["Insert rows"]},
            {"number": "3b", "title": "Use it"},
        ],
        "dependencyGraph": [
            {"patch": "2", "dependsOn": ["3b"]}, {"patch": 2, "dependsOn": ["1", 1]}, {"patch": "3b", "dependsOn": [2]},
        ],
        "functionalChanges": [{"id": "F1", "description": "Rows are listed", "ownedBy": "3b"}],
        "contextResources": [{"id": "schema", "kind": "contract", "paths": ["docs/db.md"], "consumedBy": [1]}],
        "reachabilityTraces": [{"observable": "A list", "ownedBy": "3b", "tracesTo": "F1"}],
    })
}

#[test]
fn each_patch_is_a_stacked_builder_that_lands() {
    let graph = graph(&format!("{:#}", plan()));
    assert_eq!(shape(&graph), ["patch-1", "patch-2<patch-1", "patch-3b<patch-2"]);
    assert_eq!(graph.on_fail, OnFail::Continue);
    assert!(graph.nodes.iter().all(|node| node.stack && node.landing().is_some()));
    let complexity = |id| node(&graph, id).agent().unwrap().complexity;
    assert_eq!((complexity("patch-1"), complexity("patch-2")), (Some(Complexity::High), None));
}

#[test]
fn a_prompt_holds_its_own_share_of_the_plan_as_plain_text() {
    let graph = graph(&plan().to_string());
    let (first, last) = (prompt(&graph, "patch-1"), prompt(&graph, "patch-3b"));
    for expected in ["Add a table.", "all x | {{ inputs.x }} -> {{ feedback.y }}", "modify db.sql", "docs/db.md"] {
        assert!(first.contains(expected), "{expected} in {first}");
    }
    assert!(last.contains("Rows are listed") && !first.contains("Rows are listed"));
    assert!(last.ends_with("- patch-2: <artifacts.patch-2>\n- patch-1: <artifacts.patch-1>"), "{last}");
}

#[test]
fn json_that_is_unusual_as_yaml_loads() {
    let text =
        "{\n\t\"projectName\":\"p\",\n\t\"patches\":[\n\t\t{\"number\":1,\"title\"\n:\"\\ud83d\\ude00 a\\/b\"}\n\t]\n}";
    assert!(prompt(&graph(text), "patch-1").contains("😀 a/b"));
}

#[test]
fn an_edge_that_onton_drops_draws_a_warning() {
    let mut plan = plan();
    plan["dependencyGraph"][2]["dependsOn"] = json!(["patch-2"]);
    let loaded = loaded(&plan.to_string());
    assert_eq!((node(&loaded.graph, "patch-3b").depends_on.len(), loaded.warnings.len()), (0, 1));
}

#[test]
fn what_onton_refuses_is_refused() {
    for (pointer, value, expected) in [
        ("/projectName", json!(null), "must be a string"),
        ("/patches/1/number", json!(1), "duplicate id"),
        ("/patches/1/number", json!("a-b"), "letters and digits"),
        ("/patches/0/requiredContext", json!([]), "lacks `schema`"),
        ("/dependencyGraph/1/dependsOn", json!(["3b"]), "cycle: patch-2, patch-3b"),
        ("/dependencyGraph/1/dependsOn", json!([7]), "unknown node `patch-7`"),
        ("/dependencyGraph/1/patch", json!(7), "unknown patch `7`"),
        ("/functionalChanges/0/ownedBy", json!(1), "of the same patch"),
        ("/functionalChanges/0/id", json!(" "), "blank"),
        ("/contextResources/0/kind", json!("contrct"), "did you mean `contract`"),
        ("/contextResources/0/consumedBy", json!([]), "no such resource"),
    ] {
        let mut plan = plan();
        *plan.pointer_mut(pointer).unwrap() = value;
        let found = errors(&format!("{plan:#}"));
        assert!(found.iter().any(|error| error.message.contains(expected)), "{pointer}: {found:?}");
    }
    assert_error("{\"projectName\": \"p\", \"patches\": [],\n\"openQuestions\": [\"Which?\"]}", 2, "not ready");
}

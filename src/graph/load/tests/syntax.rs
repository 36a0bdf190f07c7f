use std::time::Duration;

use proptest::prelude::*;

use crate::graph::load::load_text;
use crate::graph::testing::{assert_error, errors, graph, loaded, node, prompt, search, seeded, shape};
use crate::model::graph::{Cause, Graph, Landing, Lane, NodeId, NodeType, OnFail, PermissionMode, Place, Via};

#[test]
fn an_empty_file_is_a_graph_with_the_defaults() {
    for text in ["", "# nothing\n", "---\n", "nodes:\nconcurrency: -1"] {
        let graph = graph(text);
        assert_eq!((graph.nodes.len(), graph.concurrency, graph.on_fail), (0, 4, OnFail::Halt));
    }
}

#[test]
fn crlf_and_a_bom_read_like_clean_input() {
    let text = "nodes:\n\n  - id: a\t\n    prompt: |\n      one\n      two\n";
    assert_eq!(graph(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), graph(text));
    assert_error("\u{feff}nodes:\r\n\r\n- {id: a, nope: 1}\r\n", 3, "unknown field");
}

#[test]
fn scalars_are_read_as_go_reads_them() {
    let graph = graph(
        "version: 2\nname: 1.10\nnodes:
  - {id: 007, type: claude-run, agent: '', timeout: '', budget_usd: 0, success_check: {exit_zero: no}}
  - {id: b, depends_on: [007, 007], timeout: 1.5h, retry: {max: 0x2, on: [timeout]}, optional: yes}
  - {id: c, success_check: {result_matches: ok}}",
    );
    assert_eq!(graph.name.as_deref(), Some("1.10"));
    assert_eq!(shape(&graph), ["007", "b<007", "c"]);
    let [a, b, c] = &graph.nodes[..] else { panic!("not three nodes") };
    let agent = a.agent().unwrap();
    assert_eq!(
        (&agent.subagent, agent.budget_usd, agent.permission_mode),
        (&None, None, Some(PermissionMode::DontAsk))
    );
    assert_eq!((a.timeout, b.timeout), (Some(Duration::from_mins(20)), Some(Duration::from_mins(90))));
    assert_eq!((b.retry.max, &b.retry.on[..], b.optional), (2, &[Cause::Timeout][..], true));
    assert_eq!((a.check.exit_zero, c.check.exit_zero), (true, false));
}

#[test]
fn anchors_merge_and_the_keys_that_hold_them_are_ignored() {
    let graph = graph(
        "defaults: &first {prompt: first, type: gate}
shared: {second: &second {prompt: second, worktree: w}}
x-note: anything
nodes: [{<<: [*first, *second], id: a, type: agent, x-colour: red}]",
    );
    assert_eq!((prompt(&graph, "a").as_str(), graph.nodes[0].node_type()), ("first", NodeType::Agent));
    assert_eq!(graph.nodes[0].place, Place::Lane(Lane::Named("w".into())));
    assert_error("x: &x 1\nconcurency: *x", 2, "did you mean `concurrency`");
}

#[test]
fn every_error_is_reported_at_once_with_its_line_and_node() {
    let found = errors(
        "concurrency: many
inputs: [task]
defaults: {tusk: x}
nodes:
  - {id: a, depends_on: [b]}
  - {id: b, depends_on: [a], promt: hello}
  - id: c
    depends_on:
      - a
      - bb
    timeout: 30
  - {id: c, type: robot}",
    );
    let expected = [
        "graph.yaml:1: `concurrency` must be a whole number, not `many`",
        "graph.yaml:3: `defaults` names the unknown input `tusk`; did you mean `task`?",
        "graph.yaml:5: node a: dependency cycle: a, b wait for one another",
        "graph.yaml:6: node b: unknown field `promt`; did you mean `prompt`?",
        "graph.yaml:10: node c: `depends_on` names the unknown node `bb`; did you mean `b`?",
        "graph.yaml:11: node c: `timeout` must be a positive duration such as `90s` or `1h30m`, not `30`",
        "graph.yaml:12: node c: `type` cannot be `robot`; choose from agent, command, gate, land",
        "graph.yaml:12: node c: duplicate id `c`: an earlier node has it",
    ];
    assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
}

#[test]
fn bad_yaml_is_located() {
    assert_error("name: a\nname: b", 2, "duplicate key `name`");
    assert_error("name: a\nnodes: [a, }", 2, "invalid YAML");
    assert_error("name: a\n---\nname: b", 3, "one YAML document");
    assert_error("nodes:\n- id: a\n  prompt: {{ inputs.x }}", 3, "put quotes around");
    assert_error("x: &x [*x]", 1, "holds it");
    assert_error("- id: a", 1, "must be a mapping");
    assert_error("fragment: a\nnode: {}", 1, "is a fragment");
}

#[test]
fn doubtful_things_draw_warnings_and_load() {
    let loaded = loaded(
        "nodes:
  - {id: a, prompt: '{{inputs.x|inline}} {{ artifacts.c | inline }} {{ Inputs.y }} {{ other }}'}
  - {id: b, depends_on: [a], feedback: {rerun: a, max: 1}}
  - {id: c, type: gate, timeout: 1m}",
    );
    assert_eq!(prompt(&loaded.graph, "a"), "<inputs.x> <artifacts.c | inline> {{ Inputs.y }} {{ other }}");
    let expected = ["not an ancestor", "not a placeholder", "not declared", "quotes", "no effect on a gate"];
    assert_eq!(loaded.warnings.len(), expected.len(), "{:?}", loaded.warnings);
    for (warning, expected) in loaded.warnings.iter().zip(expected) {
        assert!(warning.message.contains(expected), "{warning}");
    }
}

#[test]
fn pull_request_landings_are_kept() {
    let graph = graph("nodes: [{id: a, capability: builder, stack: true, land: {reviews: 2, adopt: 14, auto: true}}]");
    let a = node(&graph, "a");
    assert_eq!(a.landing(), Some(&Landing { via: Some(Via::Pr), auto: Some(true), reviews: 2, adopt: Some(14) }));
    assert_eq!((a.stack, a.timeout, &a.place), (true, None, &Place::Lane(Lane::Own(NodeId::new("a")))));
}

#[test]
fn a_problem_prints_no_escape_sequence() {
    let found = errors(r#"nodes: [{id: "\e[2J", "\e]0;x\a": 1, depends_on: ["\e[2J"]}]"#);
    assert_eq!(found.len(), 3);
    assert!(found.iter().all(|problem| !problem.to_string().contains(char::is_control)));
}

fn any_mapping() -> impl Strategy<Value = String> {
    let word = "a|b|1|0|true|~|''|gate|land|command|session|builder|plan-step|planned-change|1m|'\\{\\{ (with|artifacts|feedback)\\.(a|task) \\}\\}'";
    let key = "type|depends_on|prompt|run|cwd|worktree|capability|handoff|feedback|land|author|expand|use|with|task|max|rerun";
    let mapping = move |value: BoxedStrategy<String>| {
        let entries = prop::collection::btree_map(key, value, 0..3);
        entries.prop_map(|entries| entries.iter().map(|(key, value)| format!("{key}: {value}, ")).collect::<String>())
    };
    let value = word.prop_recursive(2, 8, 3, move |inner| {
        prop_oneof![
            inner.clone().prop_map(|item| format!("[{item}]")),
            mapping(inner).prop_map(|keys| format!("{{{keys}}}"))
        ]
    });
    mapping(value.boxed())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_file_gives_located_errors_or_a_graph_that_can_be_stored(a in any_mapping(), b in any_mapping()) {
        match load_text("graph.yaml", &format!("nodes: [{{{a}id: a}}, {{{b}id: b}}]"), &search()) {
            Err(errors) => prop_assert!(!errors.is_empty() && errors.iter().all(|error| error.line.is_some())),
            Ok(loaded) => {
                let stored: Graph = serde_json::from_str(&serde_json::to_string(&loaded.graph).unwrap()).unwrap();
                prop_assert_eq!(stored, loaded.graph);
            }
        }
    }
}

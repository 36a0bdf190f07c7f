use std::time::Duration;

use crate::graph::testing::{load_with, node, prompt, shape};
use crate::model::graph::{Lane, NodeId, Place, Step};

const ONE: (&str, &str) = (
    "one",
    "substitutions: [text, tools]
node: {prompt: 'Say {{ with.text }} after {{ artifacts.first }}', allowed_tools: '{{ with.tools }}', timeout: 1m, retry: {max: 1, on: [timeout]}}",
);
const TWO: (&str, &str) = (
    "two",
    "substitutions: [text]\nexit: last\nnodes:
  - {id: first, prompt: '{{ with.text }} {{ feedback.last }}'}
  - {id: last, use: one, depends_on: [first], with: {text: hi, tools: []}, feedback: {rerun: first, max: 1}}",
);
const OUTER: (&str, &str) = ("outer", "exit: inner\nnodes: [{id: inner, use: two, with: {text: x}}]");

#[test]
fn a_node_fragment_is_filled_in_and_overridden_key_by_key() {
    let text =
        "nodes: [{id: first}, {id: a, use: one, with: {text: '{{ with.tools }}', tools: [Read]}, retry: {max: 3}}]";
    let graph = load_with(text, &[ONE]).unwrap().graph;
    let a = node(&graph, "a");
    assert_eq!(prompt(&graph, "a"), "Say {{ with.tools }} after <artifacts.first>");
    assert_eq!(a.agent().unwrap().allowed_tools, ["Read"]);
    assert_eq!((a.timeout, a.retry.max, a.retry.on.len()), (Some(Duration::from_mins(1)), 3, 0));
}

#[test]
fn a_nodes_fragment_is_spliced_under_the_using_id() {
    let text = "nodes:
      - {id: first}
      - {id: a, use: two, depends_on: [first], worktree: w, with: {text: '{{ artifacts.first }}'}}
      - {id: b, use: outer, depends_on: [a]}
      - {id: c, depends_on: [b], prompt: '{{ artifacts.b | inline }}'}
      - {id: d, type: gate, depends_on: [c], author: a}";
    let loaded = load_with(text, &[ONE, TWO, OUTER]).unwrap();
    let graph = &loaded.graph;
    let expected = [
        "first",
        "a/first<first",
        "a/last<a/first",
        "b/inner/first<a/last",
        "b/inner/last<b/inner/first",
        "c<b/inner/last",
        "d<c",
    ];
    assert_eq!(shape(graph), expected);
    assert_eq!(prompt(graph, "a/first"), "<artifacts.first> <feedback.a/last>");
    assert_eq!(prompt(graph, "a/last"), "Say hi after <artifacts.a/first>");
    assert_eq!(prompt(graph, "c"), "<artifacts.b/inner/last | inline>");
    assert_eq!(node(graph, "a/last").place, Place::Lane(Lane::Named("w".into())));
    assert!(matches!(&node(graph, "d").step, Step::Gate { author, .. } if *author == Some(NodeId::new("a/last"))));
    assert_eq!(loaded.warnings, []);
}

#[test]
fn a_bad_use_is_refused() {
    for (nodes, expected) in [
        ("{id: a, use: none}", "no fragment is named `none`"),
        ("{id: a, use: ../outer}", "not a valid `use`"),
        ("{id: a, use: two}", "needs a value in `with` for `text`"),
        ("{id: a, use: two, with: {text: x, txet: y}}", "did you mean `text`"),
        ("{id: a, use: two, with: {text: [x]}}", "inside a longer text"),
        ("{id: a, use: two, with: {text: '{{ artifacts.a }}'}}", "own artifact"),
        ("{id: a, use: two, with: {text: '{{ artifacts.z }}'}}", "unknown node `z`"),
        ("{id: a, use: outer, prompt: x}", "beside `use`"),
        ("{id: a, use: outer, timeout: 1m}", "cannot be set"),
        ("{id: a, use: outer}, {id: a}", "duplicate id"),
        ("{id: a, use: outer}, {id: a, use: outer}", "duplicate id"),
        ("{id: a, use: outer}, {id: b, depends_on: [a/inner/last]}", "reaches inside"),
        ("{id: a, use: outer}, {id: b, prompt: '{{ artifacts.a/inner }}'}", "reaches inside"),
        ("{id: a, use: outer}, {id: b, depends_on: [a], feedback: {rerun: a, max: 1}}", "several nodes"),
    ] {
        let errors = load_with(&format!("nodes: [{nodes}]"), &[ONE, TWO, OUTER]).unwrap_err();
        assert!(errors.iter().any(|error| error.message.contains(expected)), "{nodes}: {errors:?}");
    }
}

#[test]
fn a_bad_fragment_is_refused_in_its_own_file() {
    for (keys, expected) in [
        ("nodes: [{id: x}]", "either `node`, or `nodes` and `exit`"),
        ("exit: y\nnodes: [{id: x}]", "not one of `nodes`"),
        ("node: {depends_on: [b]}", "cannot set `depends_on`"),
        ("exit: x\nnodes: [{id: x, worktree: w}]", "cannot set `worktree`"),
        ("exit: x\nnodes: [{id: x, depends_on: []}]", "leave it out"),
        ("exit: x\nnodes: [{id: x, depends_on: [b]}]", "only its own"),
        ("exit: x\nnodes: [{id: x, prompt: '{{ artifacts.b }}'}]", "only its own"),
        ("node: {prompt: '{{ with.x }}'}", "not one of the fragment's"),
        ("substitutions: [x]\nnode: {prompt: '{{ With.x }}'}", "lower case"),
        ("x-p: &p hi\nnode: {prompt: *p}", "aliases"),
        ("node: {promt: x}", "unknown field"),
        ("node: {use: bad}", "cycle: bad → bad"),
        ("node: {use: outer}", "cannot use `outer`"),
    ] {
        let text = "nodes: [{id: a, use: bad}, {id: b, depends_on: [a]}]";
        let errors = load_with(text, &[("bad", keys), ONE, TWO, OUTER]).unwrap_err();
        assert!(
            errors[0].message.contains(expected) && errors[0].file.ends_with("fragments/bad.yaml"),
            "{keys}: {errors:?}"
        );
    }
}

#[test]
fn nesting_and_the_place_of_the_exit_are_limited() {
    for (keys, expected) in [
        ("exit: x\nnodes: [{id: x, use: outer}]", "more than 3 deep"),
        ("exit: x\nnodes: [{id: x}, {id: y, depends_on: [x], feedback: {rerun: x, max: 1}}]", "middle of the loop"),
    ] {
        let errors = load_with("nodes: [{id: a, use: bad}]", &[("bad", keys), ONE, TWO, OUTER]).unwrap_err();
        assert!(errors[0].message.contains(expected), "{keys}: {errors:?}");
    }
}

use super::*;
use crate::graph::testing::{graph, load_with, node, prompt, shape};

const PAIR: (&str, &str) = (
    "pair",
    "substitutions: [task, limit]\nexit: check\nnodes:
  - {id: work, timeout: '{{ with.limit }}', prompt: 'Do {{ with.task }}. {{ feedback.check }}'}
  - {id: check, depends_on: [work], prompt: '{{ artifacts.work }}', feedback: {rerun: work, max: 1}}",
);

fn splitting() -> Graph {
    let text = "nodes:
      - {id: split, worktree: w, expand: {use: pair, max: 2, with: {limit: 1m}}}
      - {id: end, depends_on: [split]}";
    load_with(text, &[PAIR]).unwrap().graph
}

fn expanded(graph: &Graph, list: &str) -> Result<Expanded, BadList> {
    expand(graph, &NodeId::new("split"), &format!("Here:\n```sh\nls\n```\r\n```json\r\n{list}\r\n```\n"))
}

const TWO: &str = r#"[{"id": "a", "with": {"task": "``` {{ inputs.secret }}"}},
                      {"id": "b", "with": {"task": "B"}, "depends_on": ["a", "a"]}]"#;

#[test]
fn items_become_uses_of_the_fragment_with_no_file_left() {
    let stored: Graph = serde_json::from_str(&serde_json::to_string(&splitting()).unwrap()).unwrap();
    let Expanded { graph, exits } = expanded(&stored, TWO).unwrap();
    let expected = [
        "split",
        "split/a/work<split",
        "split/a/check<split/a/work",
        "split/b/work<split,split/a/check",
        "split/b/check<split/b/work",
        "end<split,split/a/check,split/b/check",
    ];
    assert_eq!(shape(&graph), expected);
    assert_eq!(exits, [("a".into(), NodeId::new("split/a/check")), ("b".into(), NodeId::new("split/b/check"))]);
    assert_eq!(prompt(&graph, "split/a/work"), "Do ``` {{ inputs.secret }}. <feedback.split/a/check>");
    let check = node(&graph, "split/b/check");
    assert_eq!(check.feedback.as_ref().unwrap().body, ["split/b/work", "split/b/check"].map(NodeId::new));
    assert_eq!(check.place, Place::Lane(Lane::Named("w".into())));
}

#[test]
fn a_later_round_replaces_the_items_and_an_empty_list_adds_none() {
    let graph = splitting();
    assert_eq!(expanded(&expanded(&graph, TWO).unwrap().graph, "[]").unwrap().graph, graph);
}

#[test]
fn an_item_that_lands_has_a_lane_of_its_own() {
    let graph = graph("nodes: [{id: split, worktree: w, expand: {use: planned-change, max: 2}}]");
    let graph = expanded(&graph, TWO).unwrap().graph;
    for added in &graph.nodes[1..] {
        assert_eq!(added.place, Place::Lane(Lane::Own(NodeId::new(&added.id.as_str()[.."split/a".len()]))));
    }
    let Step::Land { author, .. } = &node(&graph, "split/b/land").step else { panic!("not a landing") };
    assert_eq!(*author, Some(NodeId::new("split/b/build")));
}

#[test]
fn a_bad_list_says_what_to_repair() {
    let graph = splitting();
    for (list, expected) in [
        ("[{]", "not a JSON array"),
        (r#"[{"id": "a"}, {"id": "b"}, {"id": "c"}]"#, "the most is 2"),
        (r#"[{"id": "a"}]"#, "lacks the key `task`"),
        (r#"[{"id": "../a"}]"#, "not a valid id"),
        (r#"[{"id": "a"}, {"id": "a"}]"#, "two items"),
        (r#"[{"id": "a", "run": "x"}]"#, "unknown field `run`"),
        (r#"[{"id": "a", "with": {"task": ["x"]}}]"#, "expected a string"),
        (r#"[{"id": "a", "with": {"task": "", "limit": "9h"}}]"#, "cannot set the key `limit`"),
        (r#"[{"id": "a", "with": {"task": ""}, "depends_on": ["end"]}]"#, "unknown item `end`"),
        (r#"[{"id": "a", "with": {"task": ""}, "depends_on": ["a"]}]"#, "cycle"),
    ] {
        let error = expanded(&graph, list).unwrap_err().to_string();
        assert!(error.contains(expected), "{list}: {error}");
    }
    assert!(expand(&graph, &NodeId::new("split"), "Nothing.").unwrap_err().to_string().contains("fenced code block"));
}

#[test]
fn the_example_in_the_instructions_is_a_valid_list() {
    let graph = splitting();
    let reply = instructions(graph.nodes[0].expand.as_ref().unwrap());
    assert_eq!(expand(&graph, &NodeId::new("split"), &reply).unwrap().exits.len(), 1);
}

#[test]
fn an_expansion_is_checked_when_it_is_loaded() {
    let again = ("again", "node: {expand: {use: again, max: 1}}");
    let shell = ("shell", "substitutions: [x]\nnode: {type: command, run: 'echo {{ with.x }}'}");
    for (nodes, expected) in [
        ("{id: a, expand: {use: pair, max: 1}}", "bind it in `expand.with`"),
        ("{id: a, expand: {use: shell, max: 1}}", "bind it in `expand.with`"),
        ("{id: a, expand: {use: pair, max: 1, with: {limit: soon}}}", "positive duration"),
        ("{id: a, expand: {use: pair, with: {limit: 1m}}}", "needs `max`"),
        ("{id: a, expand: {use: again, max: 1}}", "cannot expand"),
        ("{id: a, expand: {use: nowhere, max: 1}}", "no fragment"),
        ("{id: a, expand: {use: plan-step, max: 1}}, {id: b, depends_on: [a], handoff: session}", "expands into more"),
    ] {
        let errors = load_with(&format!("nodes: [{nodes}]"), &[PAIR, again, shell]).unwrap_err();
        assert!(errors.iter().any(|error| error.message.contains(expected)), "{nodes}: {errors:?}");
    }
}

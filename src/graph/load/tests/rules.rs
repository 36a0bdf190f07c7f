use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::graph::load::load_text;
use crate::graph::testing::{ancestors, assert_error, dags, errors, graph, node, search, seeded};
use crate::model::graph::{Lane, NodeId, Place, Step};

/// One node on each line, from line 2.
fn file(nodes: &[&str]) -> String {
    nodes.iter().fold("nodes:".to_owned(), |text, keys| format!("{text}\n- {{{keys}}}"))
}

#[test]
fn a_node_that_breaks_its_own_rules_is_refused() {
    for (keys, expected) in [
        ("prompt: x", "needs `id`"),
        ("id: a/b", "not a valid `id`"),
        ("id: a, depends_on: b", "must be a list"),
        ("id: a, depends_on: [a]", "a depends on itself"),
        ("id: a, cwd: x, worktree: w", "exclude each other"),
        ("id: a, cwd: x, land: true", "cannot have `cwd`"),
        ("id: a, capability: scout, land: true", "nothing to land"),
        ("id: a, capability: bulder", "did you mean `builder`"),
        ("id: a, land: {via: queue, reviews: 1}", "need a pull request"),
        ("id: a, run: ls", "does not apply"),
        ("id: a, type: command, run: ls, model: m", "does not apply"),
        ("id: a, type: command", "needs `run`"),
        ("id: a, type: command, run: 'echo $(({{ inputs.n }}))'", "cannot be kept as data"),
        ("id: a, type: land", "no agent comes before"),
        ("id: a, agent: ' x'", "white space"),
        ("id: a, complexity: 4", "from 1 to 3"),
        ("id: a, retry: {max: -1}", "0 or more"),
        ("id: a, retry: {on: [timeot]}", "did you mean `timeout`"),
        ("id: a, success_check: {result_matches: '('}", "regular expression"),
        ("id: a, success_check: {verify: {command: ' '}}", "blank"),
        ("id: a, success_check: {verify: {command: x, timeout: 11m}}", "`10m` at most"),
        ("id: a, handoff: session", "exactly one parent"),
        ("id: a, prompt: '{{ artifacts.b }}'", "unknown node `b`"),
        ("id: a, prompt: '{{ feedback.a }}'", "has no `feedback`"),
        ("id: a, feedback: {rerun: a, max: 1}", "must name an ancestor"),
        ("id: a, feedback: {rerun: a}", "needs `max`"),
        ("id: a, with: {x: 1}", "needs `use`"),
    ] {
        assert_error(&file(&[keys]), 2, expected);
    }
}

#[test]
fn the_rules_of_loops_hold() {
    let end = "id: c, depends_on: [b], feedback: {rerun: a, max: 1}";
    for (middle, other, line, expected) in [
        ("type: gate", "", 4, "cannot contain a gate"),
        ("land: true", "", 4, "cannot contain a landing"),
        ("expand: {use: plan-step, max: 1}", "", 4, "cannot contain an `expand`"),
        ("", "depends_on: [b]", 4, "`d` depends on `b` in the middle"),
        ("", "depends_on: [c], feedback: {rerun: c, max: 1}", 5, "shares `c`"),
        ("", "prompt: '{{ feedback.c }}'", 5, "only inside"),
        ("prompt: '{{ feedback.c | inline }}'", "", 3, "no filter"),
    ] {
        let (middle, other) = (format!("id: b, depends_on: [a], {middle}"), format!("id: d, {other}"));
        assert_error(&file(&["id: a", &middle, end, &other]), line, expected);
    }
    let resumed = ["id: z", "id: a, depends_on: [z], handoff: session", "id: b, depends_on: [a]", end];
    assert_error(&file(&resumed), 5, "outside this feedback loop");
    assert_error(&file(&["id: a, type: gate", "id: b, depends_on: [a], handoff: session"]), 3, "is a gate");
}

#[test]
fn a_cycle_draws_no_errors_that_only_echo_it() {
    let nodes = [
        "id: a, depends_on: [b]",
        "id: b, depends_on: [a], feedback: {rerun: a, max: 1}",
        "id: c, type: land, depends_on: [b]",
    ];
    assert_eq!(errors(&file(&nodes)).len(), 1);
}

#[test]
fn the_author_is_the_nearest_agent_and_the_first_on_a_tie() {
    let graph = graph(&file(&[
        "id: far",
        "id: first, capability: builder, depends_on: [far]",
        "id: second, depends_on: [far]",
        "id: test, type: command, run: x, depends_on: [far]",
        "id: ship, type: land, depends_on: [test, second, first]",
    ]));
    let (ship, first) = (node(&graph, "ship"), NodeId::new("first"));
    assert!(matches!(&ship.step, Step::Land { author: Some(author), .. } if *author == first));
    assert_eq!(ship.place, Place::Lane(Lane::Own(first)));
}

#[test]
fn a_landing_needs_an_author_that_writes_in_its_lane() {
    for (parent, landing, expected) in [
        ("capability: reviewer, worktree: w", "worktree: w", "is read-only"),
        ("permission_mode: plan, worktree: w", "worktree: w", "is read-only"),
        ("", "worktree: w", "has no lane"),
        ("worktree: other", "worktree: w", "works in another"),
        ("type: gate", "author: a", "must name an agent"),
        ("worktree: w", "author: c", "must name an ancestor"),
        ("worktree: w", "author: nobody", "unknown node"),
    ] {
        let (parent, landing) = (format!("id: a, {parent}"), format!("id: b, type: land, depends_on: [a], {landing}"));
        assert_error(&file(&[&parent, &landing, "id: c"]), 3, expected);
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_loop_loads_exactly_when_its_definition_allows(parents in dags(6), ends: [prop::sample::Index; 2]) {
        let [rerun, declarer] = ends.map(|end| end.index(parents.len()));
        let leads_to = |from, to| from == to || ancestors(&parents, to).contains(&from);
        let body: BTreeSet<_> = (0..parents.len()).filter(|&at| leads_to(rerun, at) && leads_to(at, declarer)).collect();
        let mut outside = (0..parents.len()).filter(|at| !body.contains(at));
        let has_side_exit = outside.any(|at| parents[at].iter().any(|parent| *parent != declarer && body.contains(parent)));

        let mut nodes: Vec<_> = parents.iter().enumerate().map(|(at, p)| format!("id: {at}, depends_on: {p:?}")).collect();
        nodes[declarer] += &format!(", feedback: {{rerun: {rerun}, max: 1}}");
        let result = load_text("graph.yaml", &file(&nodes.iter().map(String::as_str).collect::<Vec<_>>()), &search());
        let found = result.ok().map(|loaded| {
            let members = &loaded.graph.nodes[declarer].feedback.as_ref().unwrap().body;
            members.iter().map(|id| id.as_str().parse().unwrap()).collect::<BTreeSet<usize>>()
        });
        prop_assert_eq!(found, (body.len() > 1 && !has_side_exit).then_some(body));
    }
}

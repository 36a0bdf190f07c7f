use crate::graph::MAX_NODES;
use crate::graph::load::Problem;
use crate::graph::testing::{errors, load_with, loaded};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

#[track_caller]
fn assert_only(errors: &[Problem], expected: &str) {
    assert!(errors.len() == 1 && errors[0].message.contains(expected), "{errors:?}");
}

#[test]
fn alias_bombs_are_refused() {
    let wide = lines(30, |at| format!("x{}: &a{0} [{}]", at + 1, format!("*a{at}, ").repeat(9)));
    assert_only(&errors(&format!("x0: &a0 x\n{wide}")), "too large");
    let deep = lines(1000, |at| format!("x{}: &a{0} [*a{at}]", at + 1));
    assert_only(&errors(&format!("x0: &a0 x\n{deep}")), "nested more than 64");
    assert_only(&errors(&"[".repeat(100_000)), "invalid YAML");
}

#[test]
fn fragment_bombs_are_refused() {
    let many = |keys: &str| format!("exit: n0\nnodes:\n{}", lines(200, |at| format!("- {{id: n{at}, {keys}}}")));
    let fragments = [("a", &*many("use: b")), ("b", &*many("use: c")), ("c", &*many(""))];
    assert_only(&load_with("nodes: [{id: x, use: a}]", &fragments).unwrap_err(), "50000 nodes");

    let echo = "{{ with.x }}".repeat(500);
    let pass_on = |to: &str| format!("substitutions: [x]\nnode: {{use: {to}, with: {{x: '{echo}'}}}}");
    let last = format!("substitutions: [x]\nnode: {{prompt: '{echo}'}}");
    let fragments = [("a", &*pass_on("b")), ("b", &*pass_on("c")), ("c", &*last)];
    assert_only(&load_with("nodes: [{id: x, use: a, with: {x: boom}}]", &fragments).unwrap_err(), "64 MiB");
}

#[test]
fn a_file_or_graph_past_its_limit_is_refused() {
    assert_only(&load_with(&"#".repeat(17 << 20), &[]).unwrap_err(), "16 MiB");
    assert_only(&errors(&format!("nodes: [{}]", "a,".repeat(MAX_NODES + 1))), "50000 nodes");
}

#[test]
fn a_long_chain_or_cycle_needs_no_deep_stack() {
    let chain = lines(10_000, |at| {
        format!("- {{id: n{}, depends_on: [n{at}], prompt: '{{{{ artifacts.n{} }}}}'}}", at + 1, at / 2)
    });
    assert_eq!(loaded(&format!("nodes:\n- {{id: n0}}\n{chain}")).warnings, []);
    assert_only(&errors(&format!("nodes:\n- {{id: n0, depends_on: [n10000]}}\n{chain}")), "n49 and 9951 more");
}

#[test]
fn a_flood_of_errors_is_cut_short_and_says_so() {
    let found = errors(&format!("nodes:\n{}", lines(1500, |at| format!("- {{id: n{at}, depends_on: [z]}}"))));
    assert_eq!((found.len(), found[1000].message.as_str()), (1001, "only the first 1000 problems are listed"));
}

//! What a graph that a model wrote may hold.
//!
//! Each type of the format is destructured in full, so a new field does not compile until it has a row here. A field
//! bound to `_` is allowed. The loader itself holds ids and lanes to one segment, and refuses unknown keys, inputs
//! and a loop that does not quote its feedback.

use std::time::Duration;

use super::Capability;
use super::load::spec::{CheckSpec, FeedbackSpec, GraphSpec, LandSpec, NodeSpec, RetrySpec};
use super::words::quoted;
use crate::model::graph::{NodeType, PermissionMode};

pub const MAX_NODES: usize = 30;
pub const MAX_TIMEOUT: Duration = Duration::from_hours(2);
/// For both `retry.max` and `feedback.max`.
pub const MAX_REPEATS: u32 = 3;

/// The key at fault, as a dotted path, and why.
type Fault = (&'static str, String);

#[derive(Default)]
struct Table(Vec<Fault>);

impl Table {
    fn reject<T>(&mut self, key: &'static str, value: &Option<T>) {
        self.constrain(key, value.is_none(), "is not allowed");
    }

    fn constrain(&mut self, key: &'static str, holds: bool, rule: &str) {
        if !holds {
            self.0.push((key, format!("in a planned graph, `{key}` {rule}")));
        }
    }
}

pub(super) fn graph_faults(graph: &GraphSpec) -> Vec<Fault> {
    let GraphSpec {
        name: _,
        version: _,
        concurrency: _,
        on_fail: _,
        budget_usd: _,
        planned: _,
        nodes,
        inputs,
        defaults,
    } = graph;
    let mut table = Table::default();
    let count = nodes.as_ref().map_or(0, Vec::len);
    table.constrain(
        "nodes",
        (1..=MAX_NODES).contains(&count),
        &format!("must hold 1 to {MAX_NODES} nodes, not {count}"),
    );
    table.reject("inputs", inputs);
    table.reject("defaults", defaults);
    table.0
}

pub(super) fn node_faults(node: &NodeSpec, capabilities: &[Capability]) -> Vec<Fault> {
    let NodeSpec {
        id: _,
        worktree: _,
        depends_on: _,
        handoff: _,
        complexity: _,
        stack: _,
        author: _,
        budget_usd: _,
        r#type,
        prompt,
        capability,
        allowed_tools,
        permission_mode,
        timeout,
        success_check,
        retry,
        feedback,
        land,
        cwd,
        agent,
        runtime,
        model,
        run,
        optional,
        r#use,
        with,
        expand,
    } = node;
    let mut table = Table::default();

    match r#type.map_or(NodeType::Agent, |written| written.0) {
        NodeType::Agent => {
            table.constrain("prompt", prompt.as_ref().is_some_and(|text| !text.0.trim().is_empty()), "cannot be blank");
            table.constrain("capability", capability.is_some(), "is required on an agent");
        }
        NodeType::Command => table.constrain("type", false, "cannot be `command`"),
        NodeType::Gate | NodeType::Land => {}
    }
    let role = capability.as_ref().and_then(|name| capabilities.iter().find(|known| known.name == name.0));
    table.constrain("capability", !role.is_some_and(|role| role.spawns), "cannot be one that starts other agents");
    for tool in allowed_tools.iter().flatten() {
        let rule = format!("must stay within the capability's tools, and {} is not one", quoted(&tool.0));
        table.constrain("allowed_tools", role.is_some_and(|role| role.tools.contains(&tool.0)), &rule);
    }
    let is_safe = |mode| match mode {
        PermissionMode::Plan | PermissionMode::DontAsk | PermissionMode::AcceptEdits => true,
        PermissionMode::Auto | PermissionMode::BypassPermissions | PermissionMode::Manual => false,
    };
    table.constrain(
        "permission_mode",
        permission_mode.is_none_or(is_safe),
        "must be `plan`, `dontAsk` or `acceptEdits`",
    );
    table.constrain("timeout", timeout.as_ref().is_none_or(|limit| limit.0 <= MAX_TIMEOUT), "is 2 hours at most");
    table.constrain("land", matches!(land, None | Some(LandSpec::Switch(true))), "can only be `true`");

    let few = format!("is {MAX_REPEATS} at most");
    if let Some(RetrySpec { max, on: _ }) = retry {
        table.constrain("retry.max", max.is_none_or(|max| max.0 <= MAX_REPEATS), &few);
    }
    if let Some(FeedbackSpec { max, rerun: _ }) = feedback {
        table.constrain("feedback.max", max.is_none_or(|max| max.0 <= MAX_REPEATS), &few);
    }
    if let Some(CheckSpec { exit_zero: _, result_matches: _, verify }) = success_check {
        table.reject("success_check.verify", verify);
    }

    table.reject("cwd", cwd);
    table.reject("agent", agent);
    table.reject("runtime", runtime);
    table.reject("model", model);
    table.reject("run", run);
    table.reject("optional", optional);
    table.reject("use", r#use);
    table.reject("with", with);
    table.reject("expand", expand);
    table.0
}

#[cfg(test)]
mod tests {
    use crate::graph::load::{load_plan, load_text};
    use crate::graph::testing::{assert_error, graph, search};

    fn plan(keys: &str) -> String {
        format!(
            "planned: true\nnodes:\n- {{id: a, capability: builder, prompt: go}}\n- {{id: b, depends_on: [a], {keys}}}"
        )
    }

    #[test]
    fn each_constrained_or_rejected_key_is_refused() {
        for (keys, expected) in [
            ("cwd: /", "`cwd` is not allowed"),
            ("agent: x", "`agent` is not allowed"),
            ("runtime: x", "`runtime` is not allowed"),
            ("model: x", "`model` is not allowed"),
            ("run: x", "`run` is not allowed"),
            ("optional: true", "`optional` is not allowed"),
            ("use: build-step", "`use` is not allowed"),
            ("with: {a: b}", "`with` is not allowed"),
            ("expand: {use: build-step, max: 1}", "`expand` is not allowed"),
            ("success_check: {verify: {command: x}}", "verify` is not allowed"),
            ("x-note: 1", "unknown field `x-note`"),
            ("note: &a 1", "unknown field `note`"),
            ("type: command", "cannot be `command`"),
            ("allowed_tools: [Read, Edit]", "`Edit` is not one"),
            ("permission_mode: bypassPermissions", "must be `plan`"),
            ("timeout: 2h1s", "2 hours"),
            ("retry: {max: 4}", "`retry.max` is 3"),
            ("feedback: {rerun: a, max: 4}", "`feedback.max` is 3"),
            ("feedback: {rerun: a, max: 1}", "nothing in this loop quotes"),
            ("land: {auto: true}", "can only be `true`"),
            ("worktree: ../x", "not a valid `worktree`"),
        ] {
            assert_error(&plan(&format!("capability: scout, prompt: go, {keys}")), 4, expected);
        }
        assert_error(&plan("prompt: go"), 4, "`capability` is required");
        assert_error(&plan("capability: lead, prompt: go"), 4, "starts other agents");
        assert_error(&plan("capability: scout, prompt: ' '"), 4, "cannot be blank");
        assert_error(&plan("capability: scout, prompt: '{{ inputs.x }}'"), 4, "has no inputs");
        assert_error("planned: true\ninputs: [a]", 2, "`inputs` is not allowed");
        assert_error("planned: true\ndefaults: &d {a: b}", 2, "`defaults` is not allowed");
        assert_error("planned: true\nnodes: []", 2, "1 to 30");
    }

    #[test]
    fn a_plan_is_held_to_the_table_whatever_it_claims() {
        for text in [
            r#"{"planned": false, "nodes": [{"id": "a", "type": "command", "run": "x"}]}"#,
            r#"{"projectName": "p", "patches": [{"number": 1, "title": "t"}]}"#,
            "just words",
        ] {
            assert!(load_plan("plan", text, &search()).is_err(), "{text}");
        }
    }

    #[test]
    fn the_saved_plan_is_marked_and_means_the_same() {
        let text = r##"{"budget_usd": 2.50, "nodes": [
            {"id": 1.10, "capability": "builder", "prompt": "  two\n#lines: \"x\"\n\n", "allowed_tools": ["Edit"], "land": true,
             "retry": {"max": 3, "on": ["timeout"]}, "timeout": "2h", "complexity": 2},
            {"id": "null", "type": "gate", "depends_on": [1.10]}]}"##;
        let (loaded, saved) = load_plan("plan", text, &search()).unwrap();
        assert!(saved.starts_with("planned: true\n") && loaded.graph.planned, "{saved}");
        assert_eq!((loaded.graph.budget_usd, &loaded.graph.nodes), (Some(2.5), &graph(text).nodes));
        assert!(load_text("plan", &saved.replace("2h", "3h"), &search()).is_err());
    }
}

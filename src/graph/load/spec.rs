//! The format as it is written. The comments on these types are what editors show through the schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;

use super::decode::{Count, Decode, Raw, Segment, Text, Timeout, boolean, expect, keyword, record};
use super::report::Report;
use super::tree::{Kind, Value};
use crate::model::graph::{Cause, Handoff, NodeType, OnFail, PermissionMode, Via};

record! {
    /// A graph of agents, commands, approvals and landings.
    #[expect(dead_code, reason = "`version` is only a label for those who read the file")]
    GraphSpec requires [] {
        /// A label.
        name: Text,
        /// A label.
        version: Text,
        /// The names to bind with `--input NAME=VALUE`.
        inputs: Vec<Text>,
        /// Values for the inputs that are not given.
        defaults: BTreeMap<String, Text>,
        /// How many nodes run at once. The default is 4.
        concurrency: i32,
        /// Whether a failed node stops the whole run (`halt`, the default) or only what follows it.
        on_fail: OnFail,
        /// A cap in dollars on the whole run.
        budget_usd: f64,
        /// Marks a graph that a model wrote, which is held to stricter rules.
        planned: bool,
        /// The nodes, in any order.
        nodes: Vec<Raw<NodeSpec>>,
    }

    /// One step of a graph.
    NodeSpec requires ["id"] {
        /// Unique in the graph.
        id: Text,
        /// What the node does. The default is `agent`.
        r#type: TypeSpec,
        /// The nodes that must finish first.
        depends_on: Vec<Text>,
        /// What an agent is told, or what a gate asks.
        prompt: Text,
        /// The shell command of a `command` node.
        run: Text,
        /// The folder to work in. It excludes `worktree`.
        cwd: Text,
        /// A lane: nodes that name the same one share a worktree and a branch.
        worktree: Segment,
        /// The role that the agent has, such as `scout`, `builder` or `reviewer`.
        capability: Text,
        /// The agent CLI.
        runtime: Text,
        /// The model.
        model: Text,
        /// Selects a runtime and model from the `routing` table.
        complexity: Count<1, 3>,
        /// Tools that the agent may use without asking.
        allowed_tools: Vec<Text>,
        /// The agent CLI's permission mode. The default without a capability is `dontAsk`.
        permission_mode: PermissionMode,
        /// A Claude Code subagent to run as.
        agent: Text,
        /// A cap in dollars on each attempt.
        budget_usd: f64,
        /// A limit on each attempt. The default without a capability is `20m`.
        timeout: Timeout,
        /// `session` resumes the session of the node's one parent.
        handoff: Handoff,
        /// What must hold for the node to pass. The default is exit status 0.
        success_check: CheckSpec,
        /// Repeats this node when it fails.
        retry: RetrySpec,
        /// Repeats the path from an ancestor when this node's check fails.
        feedback: FeedbackSpec,
        /// How a `land` node lands. On an agent it means "then land".
        land: LandSpec,
        /// Lets the node start on top of a parent that has not landed yet.
        stack: bool,
        /// On a gate or `land` node, the agent that makes changes. The default is the nearest agent ancestor.
        author: Text,
        /// Makes a final failure count as done.
        optional: bool,
        /// Adds one use of a fragment for each item that the node lists.
        expand: ExpandSpec,
        /// The fragment that this node is made from.
        r#use: Segment,
        /// A value for each of the fragment's substitutions.
        with: BTreeMap<String, Raw>,
    }

    /// The checks of a node.
    CheckSpec requires [] {
        /// Requires exit status 0. The status is ignored if only other checks are set.
        exit_zero: bool,
        /// A Go regular expression that must match somewhere in the node's output.
        result_matches: Text,
        /// A command that must pass.
        verify: VerifySpec,
    }

    /// A command that checks a node's work.
    VerifySpec requires ["command"] {
        /// Runs with `sh -c`.
        command: Text,
        /// The default is where the node worked.
        cwd: Text,
        /// The default is `2m`, and the most is `10m`.
        timeout: Timeout,
        /// The exit status that passes. The default is 0.
        expect_exit: i32,
        /// A Go regular expression that must match somewhere in stdout and stderr.
        output_matches: Text,
    }

    /// When to attempt a node again.
    RetrySpec requires [] {
        /// Extra attempts.
        max: Count<0>,
        /// The causes to retry. With none, nothing is retried.
        on: Vec<Cause>,
    }

    /// A loop that ends at this node.
    FeedbackSpec requires ["rerun", "max"] {
        /// The ancestor at which a new round starts.
        rerun: Text,
        /// Extra rounds.
        max: Count<1>,
    }

    /// How work lands.
    LandingSpec requires [] {
        /// The merge queue or a pull request. The default is the project's choice.
        via: Via,
        /// Whether it lands without waiting for a person.
        auto: bool,
        /// The approvals that the pull request needs.
        reviews: Count<0>,
        /// The number of a pull request to take over.
        adopt: Count<1>,
    }

    /// Nodes that are added once this one has listed them.
    #[expect(dead_code, reason = "`use` and `with` are read from the tree, when fragments are spliced")]
    ExpandSpec requires ["use", "max"] {
        /// The fragment that each item becomes.
        r#use: Segment,
        /// The substitutions that are the same for every item. Each item binds the rest.
        with: BTreeMap<String, Raw>,
        /// The most items.
        max: Count<1, 1000>,
    }

    /// A reusable node, or group of nodes.
    FragmentSpec requires ["fragment", "description"] {
        /// The file's name without `.yaml`.
        fragment: Text,
        /// What it is for.
        description: Text,
        /// The names that `with` binds.
        substitutions: Vec<Text>,
        /// The keys of one node. It excludes `nodes`.
        node: Raw,
        /// The nodes that replace the using node.
        nodes: Vec<Raw>,
        /// The one of `nodes` that stands for the fragment.
        exit: Text,
    }
}

#[derive(Clone, Copy, JsonSchema)]
#[schemars(inline)]
pub struct TypeSpec(#[schemars(schema_with = "type_names")] pub NodeType);

/// oh-my-graph's name for an agent node.
const CLAUDE_RUN: &str = "claude-run";

fn type_names(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"enum": ([<NodeType as strum::VariantNames>::VARIANTS, &[CLAUDE_RUN]].concat())})
}

impl Decode for TypeSpec {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        if value.text() == Some(CLAUDE_RUN) { Some(NodeType::Agent) } else { keyword(value, key, report) }.map(Self)
    }
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
pub enum LandSpec {
    Switch(bool),
    Options(LandingSpec),
}

impl Decode for LandSpec {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        match value.kind {
            Kind::Map(_) => LandingSpec::decode(value, key, report).map(Self::Options),
            _ => expect(boolean(value), "`true`, `false` or a mapping", value, key, report).map(Self::Switch),
        }
    }
}

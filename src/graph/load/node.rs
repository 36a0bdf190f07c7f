//! Makes a node from its written keys, with the rules that concern that node alone.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::decode::Text;
use super::report::Report;
use super::spec::{CheckSpec, LandSpec, LandingSpec, NodeSpec, VerifySpec};
use super::splice::{Spliced, Written};
use super::tokens::{self, Token};
use super::tree::Value;
use crate::graph::words::{choose_from, quoted};
use crate::graph::{Capability, pattern};
use crate::model::config::Complexity;
use crate::model::graph::{
    Agent, Check, Expand, Feedback, Landing, Lane, Node, NodeId, NodeType, Part, Pattern, PermissionMode, Place,
    Placeholder, Retry, Step, Template, Verify, Via,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(20);
const DEFAULT_VERIFY_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_VERIFY_TIMEOUT: Duration = Duration::from_mins(10);

/// oh-my-graph lets a gate have these and ignores them, so there they draw a warning and not an error.
const IDLE_ON_A_GATE: [&str; 8] =
    ["allowed_tools", "permission_mode", "agent", "budget_usd", "handoff", "timeout", "success_check", "retry"];

fn applies(key: &str, node_type: NodeType) -> bool {
    use NodeType::{Agent, Command, Gate, Land};
    match key {
        "capability" | "runtime" | "model" | "complexity" => node_type == Agent,
        "allowed_tools" | "permission_mode" | "agent" | "budget_usd" | "handoff" => node_type == Agent,
        "timeout" | "success_check" | "retry" | "feedback" | "expand" => matches!(node_type, Agent | Command),
        "prompt" => matches!(node_type, Agent | Gate),
        "run" => node_type == Command,
        "land" => matches!(node_type, Agent | Land),
        "author" => matches!(node_type, Gate | Land),
        "cwd" => node_type != Land,
        _ => true,
    }
}

pub struct Builder<'a> {
    pub written: &'a Written,
    pub spliced: &'a Spliced,
    pub capabilities: &'a [Capability],
    /// Each regular expression seen so far, with its fault if it has one.
    pub patterns: &'a mut HashMap<String, Option<String>>,
    pub report: &'a mut Report,
}

impl Builder<'_> {
    /// Builds all that it can despite errors, so that the rules between nodes are checked in the same load.
    pub fn node(&mut self, spec: NodeSpec) -> Option<Node> {
        let NodeSpec {
            id,
            r#type,
            depends_on,
            prompt,
            run,
            cwd,
            worktree,
            capability,
            runtime,
            model,
            complexity,
            allowed_tools,
            permission_mode,
            agent,
            budget_usd,
            timeout,
            handoff,
            success_check,
            retry,
            feedback,
            land,
            stack,
            author,
            optional,
            expand,
            r#use: _,
            with: _,
        } = spec;
        let id = NodeId::new(id?.0);
        let node_type = r#type.map_or(NodeType::Agent, |written| written.0);
        if r#type.is_some() || self.value().get("type").is_none() {
            self.check_keys(node_type);
        }

        let (prompt, author) =
            (self.template("prompt", prompt).unwrap_or_default(), author.map(|id| self.reference(id)));
        let step = match node_type {
            NodeType::Agent => {
                let permission_mode = permission_mode.or(capability.is_none().then_some(PermissionMode::DontAsk));
                Step::Agent(Agent {
                    prompt,
                    writes: self.writes(capability.as_ref(), permission_mode),
                    capability: capability.map(|name| name.0),
                    runtime: runtime.map(|name| name.0),
                    model: model.map(|name| name.0),
                    complexity: complexity.and_then(|level| Complexity::from_repr(level.0 as usize)),
                    allowed_tools: allowed_tools.into_iter().flatten().map(|tool| tool.0).collect(),
                    permission_mode,
                    subagent: agent.map(|name| self.subagent(name)),
                    budget_usd: budget_usd.filter(|&cap| cap > 0.0),
                    handoff: handoff.unwrap_or_default(),
                    land: land.and_then(|land| self.landing(land)),
                    patch: None,
                })
            }
            NodeType::Command => Step::Command { run: self.command("run", run) },
            NodeType::Gate => Step::Gate { prompt, author },
            NodeType::Land => {
                if matches!(land, Some(LandSpec::Switch(false))) {
                    self.error("land", "a `land` node cannot have `land: false`");
                }
                Step::Land { landing: land.and_then(|land| self.landing(land)).unwrap_or_default(), author }
            }
        };

        let mut node = Node::new(id, step);
        node.depends_on = self.parents(depends_on.unwrap_or_default());
        node.place = self.place(&node, cwd, worktree.map(|lane| Lane::Named(lane.0)));
        (node.stack, node.optional) = (stack.unwrap_or(false), optional.unwrap_or(false));
        node.added_by = self.written.added_by.clone();
        node.feedback = feedback.and_then(|feedback| {
            let rerun = self.loop_member("feedback.rerun", &NodeId::new(feedback.rerun?.0));
            Some(Feedback { rerun, max: feedback.max.map_or(1, |max| max.0), body: Vec::new() })
        });
        if matches!(node_type, NodeType::Agent | NodeType::Command) {
            let is_worker = node.agent().is_some_and(|agent| agent.capability.is_some());
            node.timeout = timeout.map(|timeout| timeout.0).or((!is_worker).then_some(DEFAULT_TIMEOUT));
            if let Some(check) = success_check {
                node.check = self.check(check);
            }
            if let Some(retry) = retry {
                node.retry = Retry { max: retry.max.map_or(0, |max| max.0), on: retry.on.unwrap_or_default() };
            }
            node.expand = expand.and_then(|expand| self.expand(&node.id, expand.max?.0));
        }
        Some(node)
    }

    fn value(&self) -> &Value {
        &self.written.value
    }

    fn error(&mut self, key: &str, message: impl Into<String>) {
        self.report.error(self.value().site_of(key), message);
    }

    fn check_keys(&mut self, node_type: NodeType) {
        let written = self.written;
        for entry in
            written.value.entries().iter().filter(|entry| entry.value.is_set() && !applies(&entry.key, node_type))
        {
            if node_type == NodeType::Gate && IDLE_ON_A_GATE.contains(&&*entry.key) {
                self.report.warn(entry.site, format!("`{}` has no effect on a gate", entry.key));
            } else {
                self.report
                    .error(entry.site, format!("`{}` does not apply to a node of type `{node_type}`", entry.key));
            }
        }
        if node_type == NodeType::Command && self.value().get("run").is_none() {
            self.error("type", "a `command` node needs `run`");
        }
    }

    fn reference(&self, id: Text) -> NodeId {
        let id = NodeId::new(id.0);
        if self.spliced.groups.contains_key(&id) { self.spliced.resolve(&id).clone() } else { id }
    }

    fn parents(&self, written: Vec<Text>) -> Vec<NodeId> {
        let parents: Vec<_> = written.into_iter().map(|id| self.reference(id)).collect();
        let mut seen = HashSet::with_capacity(parents.len());
        let is_first: Vec<_> = parents.iter().map(|id| seen.insert(id)).collect();
        parents.into_iter().zip(is_first).filter_map(|(id, is_first)| is_first.then_some(id)).collect()
    }

    fn loop_member(&mut self, key: &str, id: &NodeId) -> NodeId {
        if self.spliced.groups.contains_key(id) {
            self.error(key, format!("feedback cannot name {}, which stands for several nodes", quoted(id.as_str())));
        }
        self.spliced.resolve(id).clone()
    }

    fn template(&mut self, key: &str, text: Option<Text>) -> Option<Template> {
        let (Text(text), in_expansion) = (text?, self.written.added_by.is_some());
        let site = self.value().site_of(key);
        for (range, token) in tokens::scan(&text) {
            let written = || quoted(&text[range]);
            match token {
                Token::Feedback { inline: true, .. } => {
                    self.report.error(site, format!("{} takes no filter", written()))
                }
                Token::With(_) if in_expansion => {}
                Token::With(_) | Token::BadWith | Token::Malformed => {
                    self.report.warn(site, format!("{} is not a placeholder here, and stays as it is", written()));
                }
                Token::Input(_) | Token::Artifact { .. } | Token::Feedback { .. } => {}
            }
        }
        let mut template = tokens::template(&text, in_expansion);
        for part in &mut template.0 {
            match part {
                Part::Value(Placeholder::ArtifactPath(id) | Placeholder::ArtifactText(id)) => {
                    *id = self.spliced.resolve(id).clone();
                }
                Part::Value(Placeholder::Feedback(id)) => *id = self.loop_member(key, id),
                Part::Value(Placeholder::Input(_) | Placeholder::ItemField(_)) | Part::Text(_) => {}
            }
        }
        Some(template)
    }

    fn command(&mut self, key: &str, text: Option<Text>) -> Template {
        if text.as_ref().is_some_and(|text| text.0.trim().is_empty() || text.0.contains('\0')) {
            self.error(key, format!("`{key}` must be a command, and it is blank or holds a NUL byte"));
        }
        self.template(key, text).unwrap_or_default()
    }

    fn writes(&mut self, capability: Option<&Text>, permission_mode: Option<PermissionMode>) -> bool {
        let Some(Text(name)) = capability else { return permission_mode != Some(PermissionMode::Plan) };
        let found = self.capabilities.iter().find(|known| known.name == *name);
        if found.is_none() {
            let known: Vec<_> = self.capabilities.iter().map(|known| known.name.as_str()).collect();
            self.error("capability", format!("unknown capability {}{}", quoted(name), choose_from(name, &known)));
        }
        found.is_none_or(|capability| capability.writes)
    }

    fn subagent(&mut self, Text(name): Text) -> String {
        if name.trim() != name {
            self.error("agent", format!("`agent` has white space around its name: {}", quoted(&name)));
        }
        name
    }

    fn landing(&mut self, land: LandSpec) -> Option<Landing> {
        let LandingSpec { via, auto, reviews, adopt } = match land {
            LandSpec::Switch(lands) => return lands.then(Landing::default),
            LandSpec::Options(options) => options,
        };
        let (reviews, adopt) = (reviews.map_or(0, |count| count.0), adopt.map(|number| number.0));
        let needs_forge = reviews > 0 || adopt.is_some();
        if needs_forge && via == Some(Via::Queue) {
            self.error("land.via", "`reviews` and `adopt` need a pull request, so `via` cannot be `queue`");
        }
        Some(Landing { via: via.or(needs_forge.then_some(Via::Pr)), auto, reviews, adopt })
    }

    fn place(&mut self, node: &Node, cwd: Option<Text>, lane: Option<Lane>) -> Place {
        let lands = node.agent().is_some_and(|agent| agent.land.is_some());
        let is_writing_worker = node.agent().is_some_and(|agent| agent.writes && agent.capability.is_some());
        if cwd.is_some() && lane.is_some() {
            self.error("cwd", "`cwd` and `worktree` exclude each other");
        } else if cwd.is_some() && lands {
            self.error("cwd", "a node that lands works in a lane, so it cannot have `cwd`");
        }
        if lands && node.agent().is_some_and(|agent| !agent.writes) {
            self.error("land", "a read-only agent has nothing to land");
        }
        match (lane, self.template("cwd", cwd)) {
            (Some(lane), _) => Place::Lane(lane),
            (None, Some(cwd)) => Place::Cwd(cwd),
            (None, None) if lands || is_writing_worker => Place::Lane(Lane::Own(node.id.clone())),
            (None, None) => Place::Start,
        }
    }

    fn check(&mut self, CheckSpec { exit_zero, result_matches, verify }: CheckSpec) -> Check {
        let result_matches = result_matches.map(|text| self.pattern("success_check.result_matches", text));
        let verify = verify.map(|verify| self.verify(verify));
        let is_alone = result_matches.is_none() && verify.is_none();
        Check { exit_zero: is_alone || exit_zero == Some(true), result_matches, verify }
    }

    fn verify(&mut self, VerifySpec { command, cwd, timeout, expect_exit, output_matches }: VerifySpec) -> Verify {
        let timeout = timeout.map_or(DEFAULT_VERIFY_TIMEOUT, |timeout| timeout.0);
        if timeout > MAX_VERIFY_TIMEOUT {
            self.error(
                "success_check.verify.timeout",
                "`verify.timeout` is `10m` at most; a `command` node can run longer",
            );
        }
        Verify {
            command: self.command("success_check.verify.command", command),
            cwd: self.template("success_check.verify.cwd", cwd),
            timeout,
            expect_exit: expect_exit.unwrap_or(0),
            output_matches: output_matches.map(|text| self.pattern("success_check.verify.output_matches", text)),
        }
    }

    fn pattern(&mut self, key: &str, Text(text): Text) -> Pattern {
        let fault =
            self.patterns.entry(text.clone()).or_insert_with(|| pattern::check(&text).err().map(|why| why.to_string()));
        if let Some(why) = fault.clone() {
            self.error(key, format!("{} is not a valid regular expression: {why}", quoted(&text)));
        }
        Pattern(text)
    }

    /// Its `nodes` are filled in once they have been checked as part of the graph.
    fn expand(&self, id: &NodeId, max: u32) -> Option<Expand> {
        let (fragment, fields) = self.written.expands.as_ref()?;
        Some(Expand {
            fragment: fragment.name.clone(),
            description: fragment.description.clone(),
            max,
            fields: fields.clone(),
            nodes: Vec::new(),
            exit: self.spliced.resolve(&id.child(Expand::ITEM)).clone(),
        })
    }
}

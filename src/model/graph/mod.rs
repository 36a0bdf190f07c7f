//! A resolved graph: fragments are spliced in, defaults are filled and placeholders are parsed.

mod template;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

pub use self::template::{Part, Placeholder, Template};
use super::config::Complexity;

/// One segment as written in a file, or several joined by `/` for a node made by a fragment or an expansion.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NodeId(String);

impl NodeId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn child(&self, segment: &str) -> Self {
        Self(format!("{self}/{segment}"))
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub name: Option<String>,
    pub inputs: Vec<String>,
    pub defaults: BTreeMap<String, String>,
    /// At least 1.
    pub concurrency: u32,
    pub on_fail: OnFail,
    pub budget_usd: Option<f64>,
    pub planned: bool,
    /// In declared order, so a parent may come after its dependent.
    pub nodes: Vec<Node>,
}

/// The nodes, and those that their expansions may add.
pub fn with_items(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    nodes.iter().chain(nodes.iter().filter_map(|node| node.expand.as_ref()).flat_map(|expand| &expand.nodes))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub id: NodeId,
    /// Holds no id twice.
    pub depends_on: Vec<NodeId>,
    pub step: Step,
    pub place: Place,
    /// Per attempt. A gate, a landing and a worker with a capability have none by default.
    pub timeout: Option<Duration>,
    pub check: Check,
    pub retry: Retry,
    pub feedback: Option<Feedback>,
    pub stack: bool,
    pub optional: bool,
    pub expand: Option<Expand>,
    /// The expanding node whose list made this one.
    pub added_by: Option<NodeId>,
}

impl Node {
    /// A node with no parents and no options.
    pub fn new(id: NodeId, step: Step) -> Self {
        Self {
            id,
            depends_on: Vec::new(),
            step,
            place: Place::Start,
            timeout: None,
            check: Check { exit_zero: true, result_matches: None, verify: None },
            retry: Retry::default(),
            feedback: None,
            stack: false,
            optional: false,
            expand: None,
            added_by: None,
        }
    }

    pub fn node_type(&self) -> NodeType {
        match self.step {
            Step::Agent(_) => NodeType::Agent,
            Step::Command { .. } => NodeType::Command,
            Step::Gate { .. } => NodeType::Gate,
            Step::Land { .. } => NodeType::Land,
        }
    }

    pub fn agent(&self) -> Option<&Agent> {
        match &self.step {
            Step::Agent(agent) => Some(agent),
            _ => None,
        }
    }

    /// How the node lands, whether it is a `land` node or an agent that then lands.
    pub fn landing(&self) -> Option<&Landing> {
        match &self.step {
            Step::Agent(agent) => agent.land.as_ref(),
            Step::Land { landing, .. } => Some(landing),
            Step::Command { .. } | Step::Gate { .. } => None,
        }
    }

    /// Every text of the node that can hold placeholders, with the key that it was written under.
    pub fn templates(&self) -> impl Iterator<Item = (&'static str, &Template)> {
        let step = match &self.step {
            Step::Agent(Agent { prompt, .. }) | Step::Gate { prompt, .. } => Some(("prompt", prompt)),
            Step::Command { run } => Some(("run", run)),
            Step::Land { .. } => None,
        };
        let cwd = if let Place::Cwd(cwd) = &self.place { Some(("cwd", cwd)) } else { None };
        let verify = self.check.verify.as_ref();
        let verify_command = verify.map(|verify| ("success_check.verify.command", &verify.command));
        let verify_cwd = verify.and_then(|verify| Some(("success_check.verify.cwd", verify.cwd.as_ref()?)));
        [step, cwd, verify_command, verify_cwd].into_iter().flatten()
    }

    /// The pieces of all of [`Node::templates`].
    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        let step = match &mut self.step {
            Step::Agent(Agent { prompt: text, .. }) | Step::Gate { prompt: text, .. } | Step::Command { run: text } => {
                Some(text)
            }
            Step::Land { .. } => None,
        };
        let cwd = if let Place::Cwd(cwd) = &mut self.place { Some(cwd) } else { None };
        let verify = self.check.verify.iter_mut().flat_map(|verify| [Some(&mut verify.command), verify.cwd.as_mut()]);
        [step, cwd].into_iter().chain(verify).flatten().flat_map(|template| &mut template.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Agent(Agent),
    Command {
        run: Template,
    },
    /// `author` is absent only when no agent comes before the gate.
    Gate {
        prompt: Template,
        author: Option<NodeId>,
    },
    /// A loaded graph always has the `author`.
    Land {
        landing: Landing,
        author: Option<NodeId>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub prompt: Template,
    /// Without one the node is plain: its prompt goes as written and a clean exit is its claim.
    pub capability: Option<String>,
    /// Whether its capability writes or, for a plain node, its permission mode is not `plan`.
    pub writes: bool,
    pub runtime: Option<String>,
    pub model: Option<String>,
    pub complexity: Option<Complexity>,
    pub allowed_tools: Vec<String>,
    /// Always set on a plain node.
    pub permission_mode: Option<PermissionMode>,
    /// The file's `agent` key: a Claude Code subagent.
    pub subagent: Option<String>,
    /// Per attempt, and above zero.
    pub budget_usd: Option<f64>,
    /// Under `Session` the first of `depends_on` is the agent whose session is resumed.
    pub handoff: Handoff,
    pub land: Option<Landing>,
    pub patch: Option<Patch>,
}

/// What a gameplan says of a patch, apart from its prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    pub title: String,
}

/// Where a node works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// The folder in which the run was started.
    Start,
    Cwd(Template),
    Lane(Lane),
}

/// Nodes with equal lanes share one worktree and branch.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Named(String),
    /// Made for a node, or an item of an expansion, that named none.
    Own(NodeId),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    /// Absent means the project's choice, as for `auto`.
    pub via: Option<Via>,
    pub auto: Option<bool>,
    /// Approvals needed on the forge.
    pub reviews: u32,
    /// The number of a pull request to take over.
    pub adopt: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    /// False only when the file sets another check and leaves this one out.
    pub exit_zero: bool,
    pub result_matches: Option<Pattern>,
    pub verify: Option<Verify>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verify {
    pub command: Template,
    pub cwd: Option<Template>,
    pub timeout: Duration,
    pub expect_exit: i32,
    pub output_matches: Option<Pattern>,
}

/// A regular expression in Go's syntax, as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pattern(pub String);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    /// Extra attempts.
    pub max: u32,
    pub on: Vec<Cause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feedback {
    pub rerun: NodeId,
    /// Extra rounds.
    pub max: u32,
    /// Every node on a path from `rerun` to the declaring node, both included, parents first.
    pub body: Vec<NodeId>,
}

/// A fragment resolved once for the stand-in item [`Expand::ITEM`], so that expanding reads no file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expand {
    pub fragment: String,
    pub description: String,
    pub max: u32,
    /// The substitutions that each item binds.
    pub fields: Vec<String>,
    pub nodes: Vec<Node>,
    pub exit: NodeId,
}

impl Expand {
    /// No file or item can use this id, since it is not a valid segment.
    pub const ITEM: &str = "_";
}

/// Declares a set of words that is spelled alike in files, the store, the schema and messages.
macro_rules! keywords {
    ($case:literal, $($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        $item
    )*};
}

keywords! {
    "snake_case",

    pub enum NodeType { Agent, Command, Gate, Land }

    pub enum OnFail { Halt, Continue }

    #[derive(Default)]
    pub enum Handoff { #[default] Artifact, Session }

    pub enum Via { Queue, Pr }

    /// Why an attempt failed.
    pub enum Cause { NonzeroExit, ResultMismatch, VerifyFailed, Timeout, RunError, OutputError, BudgetExceeded }
}

keywords! {
    "camelCase",

    pub enum PermissionMode { AcceptEdits, Auto, BypassPermissions, DontAsk, Manual, Plan }
}

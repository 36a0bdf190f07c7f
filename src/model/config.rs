//! The settings in `.sw/config.yaml`, with their defaults.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::ids::{Branch, Capability, RuntimeName};
use super::time::Span;

/// The user's checkout whose `.sw/` applies to a task.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checkout {
    pub path: PathBuf,
    /// It had a config file. If that goes missing the task waits, so that its gates cannot vanish unnoticed.
    pub configured: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub target: Option<Branch>,
    pub max_workers: NonZeroU32,
    pub max_gates: NonZeroU32,
    /// How many leads may be above one agent.
    pub max_depth: u32,
    /// How many unfinished children one agent may have.
    pub max_children: u32,
    pub runtime: RuntimeName,
    pub model: Option<String>,
    pub fallback: Option<Route>,
    /// The graph that a person's `sw sling` runs, in place of one agent.
    pub workflow: Option<String>,
    pub gates: Vec<String>,
    /// Replaces `gates` as a worker's feedback. Landing always runs `gates`.
    pub quick_gates: Option<Vec<String>>,
    pub gate_timeout: Span,
    /// How often refused work goes back to its agent before the task fails.
    pub gate_retries: u32,
    #[serde(deserialize_with = "section")]
    pub capabilities: BTreeMap<Capability, Route>,
    /// By complexity, from 1 to 3.
    #[serde(deserialize_with = "section")]
    pub routing: BTreeMap<Complexity, Route>,
    #[serde(deserialize_with = "section")]
    pub runtimes: BTreeMap<RuntimeName, RuntimeConfig>,
    #[serde(deserialize_with = "section")]
    pub providers: BTreeMap<String, Provider>,
    #[serde(deserialize_with = "section")]
    pub worktree: WorktreeConfig,
    #[serde(deserialize_with = "section")]
    pub merge: MergeConfig,
    #[serde(deserialize_with = "section")]
    pub pr: super::pull::PullConfig,
    #[serde(deserialize_with = "section")]
    pub tracker: super::ticket::TrackerConfig,
    #[serde(deserialize_with = "section")]
    pub watchdog: WatchdogConfig,
    #[serde(deserialize_with = "section")]
    pub budget: BudgetConfig,
    #[serde(deserialize_with = "section")]
    pub all_projects: super::elsewhere::SharedLimits,
    #[serde(deserialize_with = "section")]
    pub sandbox: SandboxConfig,
    pub notify: Option<String>,
    /// Chooses notes for workers, and the pack for a review.
    pub domain: Option<String>,
    pub billing: Billing,
    /// How long the events, transcripts and read mail of ended tasks are kept.
    pub retention: Span,
}

/// A section whose keys have all been commented out is null.
fn section<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

impl Default for Config {
    fn default() -> Self {
        Self {
            target: None,
            max_workers: const { NonZeroU32::new(4).unwrap() },
            max_gates: const { NonZeroU32::new(2).unwrap() },
            max_depth: 2,
            max_children: 20,
            runtime: RuntimeName::new("claude"),
            model: None,
            fallback: None,
            workflow: None,
            gates: Vec::new(),
            quick_gates: None,
            gate_timeout: Span::minutes(30),
            gate_retries: 3,
            capabilities: BTreeMap::new(),
            routing: BTreeMap::new(),
            runtimes: BTreeMap::new(),
            providers: BTreeMap::new(),
            worktree: WorktreeConfig::default(),
            merge: MergeConfig::default(),
            pr: super::pull::PullConfig::default(),
            tracker: super::ticket::TrackerConfig::default(),
            watchdog: WatchdogConfig::default(),
            budget: BudgetConfig::default(),
            all_projects: super::elsewhere::SharedLimits::default(),
            sandbox: SandboxConfig::default(),
            notify: None,
            domain: None,
            billing: Billing::Auto,
            retention: Span::minutes(30 * 24 * 60),
        }
    }
}

impl Config {
    /// The gates that a worker's claim is checked with.
    pub fn workers_gates(&self) -> &[String] {
        self.quick_gates.as_ref().unwrap_or(&self.gates)
    }
}

/// A choice of runtime and model, either of which may be left to a more general setting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    pub runtime: Option<RuntimeName>,
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::FromRepr)]
#[serde(into = "String", try_from = "String")]
pub enum Complexity {
    Low = 1,
    Medium = 2,
    High = 3,
}

impl std::str::FromStr for Complexity {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().ok().and_then(Self::from_repr).ok_or_else(|| format!("a complexity is 1, 2 or 3, not `{text}`"))
    }
}

impl TryFrom<String> for Complexity {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        // A stored node may have it in words.
        match text.as_str() {
            "low" => Ok(Self::Low),
            "medium" => Ok(Self::Medium),
            "high" => Ok(Self::High),
            number => number.parse(),
        }
    }
}

impl From<Complexity> for String {
    fn from(complexity: Complexity) -> Self {
        (complexity as u8).to_string()
    }
}

/// A runtime of the user's own, or other settings for a built-in one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuntimeConfig {
    /// The program and its first arguments.
    pub command: Vec<String>,
    /// The built-in runtime whose flags and output the program has. The default is the one of the same name, and
    /// otherwise `command`.
    pub adapter: Option<RuntimeName>,
}

/// A gateway, selected by a model named `PROVIDER/MODEL`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub base_url: String,
    /// The name of the variable that holds its token.
    pub token_env: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeConfig {
    pub setup: Option<String>,
    pub teardown: Option<String>,
    /// Paths copied from the user's checkout, and never committed.
    pub copy: Vec<String>,
    /// Folders that stay when a worktree is used again.
    pub keep: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MergeConfig {
    pub auto: bool,
    pub ai: bool,
    pub reimplement: bool,
    pub strategy: Strategy,
    /// The command that makes each lock file anew, by the file's name or path.
    #[serde(deserialize_with = "section")]
    pub regenerate: BTreeMap<String, String>,
}

impl Default for MergeConfig {
    fn default() -> Self {
        Self { auto: false, ai: true, reimplement: false, strategy: Strategy::Merge, regenerate: BTreeMap::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Merge,
    Squash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WatchdogConfig {
    pub stall_after: Span,
    pub restarts: u32,
    pub triage: bool,
    pub monitor: bool,
}

impl Default for WatchdogConfig {
    fn default() -> Self {
        Self { stall_after: Span::minutes(10), restarts: 3, triage: true, monitor: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BudgetConfig {
    pub task_usd: Cap,
    /// The default depends on how the runtime is paid for.
    pub day_usd: Option<Cap>,
    /// Caps the tokens of a task whose runtime reports no price.
    pub task_tokens: u64,
}

impl Default for BudgetConfig {
    fn default() -> Self {
        Self { task_usd: Cap(25.0), day_usd: None, task_tokens: 50_000_000 }
    }
}

impl BudgetConfig {
    /// On a subscription dollars are only estimates, so the day has no default cap.
    pub fn day_cap(&self, on_subscription: bool) -> Option<f64> {
        self.day_usd.map(|cap| cap.0).or((!on_subscription).then_some(200.0))
    }
}

/// A positive number of dollars.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Cap(pub f64);

impl TryFrom<f64> for Cap {
    type Error = String;
    fn try_from(usd: f64) -> Result<Self, String> {
        let is_valid = usd > 0.0 && usd.is_finite();
        is_valid.then_some(Self(usd)).ok_or_else(|| format!("a budget must be above zero, not {usd}"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    pub enabled: bool,
    /// Whether the gates, and the other checks of an agent's work, run in it too.
    pub gates: bool,
    /// More folders that workers and gates may write.
    pub write: Vec<PathBuf>,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self { enabled: true, gates: true, write: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Billing {
    /// Keeps a runtime's API keys from every child process when that runtime has a subscription login.
    Auto,
    /// Passes API keys on.
    Api,
    /// Never passes them on.
    Subscription,
}

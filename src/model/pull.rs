//! What sw keeps of a task's pull request.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::graph::{Landing, Via};
use super::ids::{AgentName, Branch, CommitId, LandingId, TaskId, Token};
use super::time::{Moment, Span};

const STAGE_PREFIX: &str = "sw-base/";

/// The `pr` section of the config.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PullConfig {
    /// Whether tasks land by pull request unless they are told otherwise.
    pub enabled: bool,
    pub remote: String,
    /// `[HOST/]OWNER/NAME`, where the remote's URL does not say it.
    pub repo: Option<String>,
    pub auto: bool,
    pub reviews: u32,
    /// The apps whose comments reach an agent.
    pub bots: Vec<String>,
    /// How often in a row red checks go to the agent.
    pub fixes: NonZeroU32,
    pub poll: Span,
    /// How long checks and reviewers are given to appear after a change.
    pub settle: Span,
}

impl Default for PullConfig {
    fn default() -> Self {
        Self {
            enabled: false,
            remote: "origin".to_owned(),
            repo: None,
            auto: false,
            reviews: 0,
            bots: Vec::new(),
            fixes: const { NonZeroU32::new(3).unwrap() },
            poll: Span(Duration::from_secs(30)),
            settle: Span::minutes(2),
        }
    }
}

/// On what terms a task lands by pull request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// It merges without `sw merge`.
    pub auto: bool,
    pub reviews: u32,
    /// The pull request that somebody else opened.
    pub adopt: Option<u32>,
}

/// Which of a run's landings go by pull request, and on what terms.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Policy {
    /// What the run was told, over what its graph says.
    pub via: Option<Via>,
    pub is_default: bool,
    pub terms: Terms,
}

impl Policy {
    pub fn terms_for(&self, landing: &Landing) -> Option<Terms> {
        let Landing { via, auto, reviews, adopt } = *landing;
        let terms = Terms { auto: auto.unwrap_or(self.terms.auto), reviews: reviews.max(self.terms.reviews), adopt };
        self.via.or(via).map_or(self.is_default, |via| via == Via::Pr).then_some(terms)
    }
}

/// A record lasts from the task's first finished work until it has landed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub task: TaskId,
    /// Hidden in the description, so that the pull request is found again after a crash.
    pub token: Token,
    /// The name on the remote.
    pub branch: Option<Branch>,
    pub number: Option<u32>,
    pub url: Option<String>,
    /// It is closed or merged, and is not polled until somebody asks.
    pub has_ended: bool,
    /// How often a look has been asked for since the last one.
    pub due: u32,
    pub standing: Standing,
    /// Where the remote branch was last seen.
    pub pushed: Option<CommitId>,
    /// Where it was before the last push of sw's.
    #[serde(default)]
    pub replaced: Option<CommitId>,
    /// The head, if at the last look it had green checks and no conflict.
    #[serde(default)]
    pub green: Option<CommitId>,
    /// A person has asked for a new pull request, should the next look find this one closed.
    #[serde(default)]
    pub may_replace: bool,
    /// The last commit that somebody else pushed. Whatever sw pushes must hold it.
    pub kept: Option<CommitId>,
    pub changed_at: Moment,
    pub catch_up: Option<CatchUp>,
    /// The comments and the check runs that have been dealt with.
    pub seen: BTreeSet<String>,
    /// The comments that the agent has been given. It names one by its place, counted from 1.
    pub remarks: Vec<Remark>,
    /// Times that red checks have gone to the agent since they were last green.
    pub fixes: u32,
    /// The commit whose failed jobs have been run again.
    pub rerun: Option<CommitId>,
    /// The commit that was put in GitHub's merge queue.
    pub enqueued: Option<CommitId>,
    /// The commit that a person has said may merge.
    pub approved: Option<CommitId>,
    /// Attempts in a row that have failed.
    pub failures: u32,
    /// What must be put right before anything more is tried.
    pub held: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", content = "reason", rename_all = "snake_case")]
pub enum Standing {
    /// The agent or the merge queue has the work.
    Away,
    /// It goes on by itself.
    Moving(String),
    /// It waits for reviewers, an approval or another pull request.
    Waiting(String),
    /// The task needs a person.
    Blocked(String),
}

/// The work on its way through the merge queue's tiers, onto a commit of the remote's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CatchUp {
    pub landing: LandingId,
    pub tip: CommitId,
    pub onto: CommitId,
    /// Where the task's own changes begin, before and after.
    pub anchor: CommitId,
    pub next_anchor: CommitId,
    /// Stored before the branch moves to it.
    pub result: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub comment: String,
    pub url: String,
    /// `None` in the pull request's own conversation.
    pub thread: Option<String>,
    /// Until it has been posted.
    pub answer: Option<Answer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// Hidden in the text, so that a crash does not post it twice.
    pub token: Token,
    pub text: String,
    pub resolves: bool,
}

impl Pull {
    pub fn new(task: TaskId, now: Moment) -> Self {
        Self {
            task,
            token: Token::random(),
            branch: None,
            number: None,
            url: None,
            has_ended: false,
            due: 1,
            standing: Standing::Away,
            pushed: None,
            replaced: None,
            green: None,
            may_replace: false,
            kept: None,
            changed_at: now,
            catch_up: None,
            seen: BTreeSet::new(),
            remarks: Vec::new(),
            fixes: 0,
            rerun: None,
            enqueued: None,
            approved: None,
            failures: 0,
            held: None,
        }
    }

    pub fn label(&self) -> String {
        self.number.map_or_else(|| "its pull request".to_owned(), |number| format!("pull request #{number}"))
    }

    pub fn is_moving(&self) -> bool {
        !self.has_ended && (self.due > 0 || matches!(self.standing, Standing::Moving(_)))
    }

    /// Asks for a look. If it was blocked, a person has stepped in, and its allowances are fresh.
    pub fn resume(&mut self) {
        if matches!(self.standing, Standing::Blocked(_)) {
            (self.fixes, self.failures, self.rerun, self.enqueued) = (0, 0, None, None);
        }
        (self.held, self.has_ended) = (None, false);
        self.due += 1;
    }
}

/// The local branch that stands for the remote's commit while the merge queue brings an agent's work onto it.
pub fn stage_for(agent: &AgentName) -> Branch {
    Branch::new(format!("{STAGE_PREFIX}{agent}"))
}

pub fn is_stage(branch: &Branch) -> bool {
    branch.as_str().starts_with(STAGE_PREFIX)
}

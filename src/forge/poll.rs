//! Reads many pull requests in one request, and follows each list that has more pages.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::github::report::{Author, Check, CheckResult, Comment, Job, MARKER_START, Mergeable, Report, State};
use crate::github::{GitHub, Listing, Page};
use crate::model::ids::{Branch, CommitId};

/// GitHub ends a query that takes over ten seconds.
const BATCH: usize = 20;
const COMMENT: &str = "id url body viewerDidAuthor author { login __typename }";
const CHECK: &str = "... on CheckRun { id name conclusion url: detailsUrl summary startedAt databaseId
        checkSuite { workflowRun { databaseId event workflow { name } } } }
    ... on StatusContext { id name: context state url: targetUrl summary: description }";

fn listing(owner: &'static str, field: &'static str, arguments: &str, item: &str) -> Listing {
    Listing { owner, field, arguments: arguments.to_owned(), item: item.to_owned() }
}

struct Lists {
    checks: Listing,
    threads: Listing,
    replies: Listing,
    comments: Listing,
    reviews: Listing,
    verdicts: Listing,
}

impl Lists {
    fn new() -> Self {
        let stated = format!("{COMMENT} state");
        let replies = listing("PullRequestReviewThread", "comments", "first: 20", &stated);
        let thread = format!("id isResolved path line {}", replies.first_page());
        Self {
            checks: listing("StatusCheckRollup", "contexts", "first: 100", CHECK),
            threads: listing("PullRequest", "reviewThreads", "first: 50", &thread),
            replies,
            comments: listing("PullRequest", "comments", "first: 100", COMMENT),
            reviews: listing("PullRequest", "reviews", "first: 100", &stated),
            verdicts: listing("PullRequest", "latestOpinionatedReviews", "first: 100, writersOnly: true", "state"),
        }
    }

    fn fields(&self) -> String {
        let lists = [&self.threads, &self.comments, &self.reviews, &self.verdicts].map(Listing::first_page).join(" ");
        format!(
            "id state isDraft headRefName headRefOid baseRefName mergeCommit {{ oid }} mergeable mergeStateStatus
             reviewDecision isMergeQueueEnabled isInMergeQueue {lists}
             statusCheckRollup {{ id commit {{ oid }} {} }}",
            self.checks.first_page()
        )
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawPull {
    id: String,
    state: State,
    is_draft: bool,
    head_ref_name: Branch,
    head_ref_oid: CommitId,
    base_ref_name: Branch,
    merge_commit: Option<RawCommit>,
    mergeable: Mergeable,
    merge_state_status: String,
    review_decision: Option<String>,
    is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    review_threads: Page<RawThread>,
    comments: Page<RawComment>,
    reviews: Page<RawComment>,
    latest_opinionated_reviews: Option<Page<Value>>,
    status_check_rollup: Option<RawRollup>,
}

#[derive(Deserialize)]
struct RawCommit {
    oid: CommitId,
}

#[derive(Deserialize)]
struct RawRollup {
    id: String,
    commit: RawCommit,
    contexts: Page<RawCheck>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawCheck {
    id: String,
    name: String,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    url: Option<String>,
    summary: Option<String>,
    started_at: Option<String>,
    database_id: Option<u64>,
    #[serde(default)]
    check_suite: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawThread {
    id: String,
    is_resolved: bool,
    path: String,
    line: Option<u32>,
    comments: Page<RawComment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawComment {
    id: String,
    url: String,
    body: String,
    viewer_did_author: bool,
    author: Option<Author>,
    state: Option<String>,
}

pub fn reports(github: &GitHub, numbers: &[u32]) -> Result<HashMap<u32, Report>> {
    let lists = Lists::new();
    let (fields, mut reports) = (lists.fields(), HashMap::new());
    for batch in numbers.chunks(BATCH) {
        let query: Vec<_> = batch.iter().map(|n| format!("pull{n}: pullRequest(number: {n}) {{ {fields} }}")).collect();
        let mut answer: HashMap<String, RawPull> = github.repository("", &query.join("\n"), json!({}))?;
        for number in batch {
            let raw = answer.remove(&format!("pull{number}"));
            let raw = raw.ok_or_else(|| anyhow::anyhow!("GitHub said nothing of #{number}"))?;
            reports.insert(*number, complete(github, &lists, raw)?);
        }
    }
    Ok(reports)
}

fn complete(github: &GitHub, lists: &Lists, raw: RawPull) -> Result<Report> {
    let mut comments = Vec::new();
    for thread in github.all(&raw.id, &lists.threads, raw.review_threads)?.into_iter().filter(|it| !it.is_resolved) {
        let place = thread.line.map_or(thread.path.clone(), |line| format!("{}:{line}", thread.path));
        let replies = github.all(&thread.id, &lists.replies, thread.comments)?.into_iter().filter_map(comment);
        comments.extend(replies.map(|reply| Comment {
            thread: Some(thread.id.clone()),
            place: Some(place.clone()),
            ..reply
        }));
    }
    let mut reviews = github.all(&raw.id, &lists.reviews, raw.reviews)?;
    // The words of an approval ask for nothing, and a turn spent on them could only undo it.
    reviews.retain(|review| !matches!(review.state.as_deref(), Some("APPROVED" | "DISMISSED")));
    comments.extend(reviews.into_iter().chain(github.all(&raw.id, &lists.comments, raw.comments)?).filter_map(comment));
    let verdicts = raw.latest_opinionated_reviews.map(|page| github.all(&raw.id, &lists.verdicts, page)).transpose()?;
    let count = |state: &str| verdicts.iter().flatten().filter(|review| review["state"] == state).count();
    let rollup = raw.status_check_rollup.filter(|rollup| rollup.commit.oid == raw.head_ref_oid);
    let checks = rollup.map(|rollup| github.all(&rollup.id, &lists.checks, rollup.contexts)).transpose()?;
    Ok(Report {
        state: raw.state,
        is_draft: raw.is_draft,
        branch: raw.head_ref_name,
        head: raw.head_ref_oid,
        base: raw.base_ref_name,
        merge_commit: raw.merge_commit.map(|commit| commit.oid),
        mergeable: raw.mergeable,
        is_behind: raw.merge_state_status == "BEHIND",
        needs_review: raw.review_decision.as_deref() == Some("REVIEW_REQUIRED"),
        changes_requested: count("CHANGES_REQUESTED") > 0,
        approvals: count("APPROVED").try_into()?,
        has_queue: raw.is_merge_queue_enabled,
        is_queued: raw.is_in_merge_queue,
        checks: latest(checks.unwrap_or_default()),
        comments,
        id: raw.id,
    })
}

/// The login's own review is visible to it before it is submitted.
fn comment(raw: RawComment) -> Option<Comment> {
    let RawComment { id, url, body, viewer_did_author, author, state } = raw;
    let is_answer = viewer_did_author && body.lines().any(|line| line.starts_with(MARKER_START));
    let is_said = state.as_deref() != Some("PENDING") && !body.trim().is_empty();
    is_said.then_some(Comment { id, url, author, body, is_answer, thread: None, place: None })
}

/// GitHub goes on listing a run that a later one has replaced.
fn latest(mut runs: Vec<RawCheck>) -> Vec<Check> {
    runs.sort_by_key(|run| (run.started_at.is_none(), run.started_at.clone()));
    let mut checks = BTreeMap::new();
    for RawCheck { id, name, conclusion, url, summary, database_id, check_suite, .. } in runs {
        let run = &check_suite["workflowRun"];
        let result = match conclusion.as_deref() {
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => CheckResult::Green,
            Some("FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE") => CheckResult::Red,
            Some("CANCELLED" | "STALE" | "ACTION_REQUIRED") => CheckResult::Stalled,
            _ => CheckResult::Pending,
        };
        let job = database_id.zip(run["databaseId"].as_u64()).map(|(id, run)| Job { id, run });
        let key = (run["workflow"]["name"].to_string(), run["event"].to_string(), name.clone());
        checks.insert(key, Check { id, name, result, url, summary, job });
    }
    checks.into_values().collect()
}

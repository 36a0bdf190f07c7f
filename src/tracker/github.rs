//! GitHub's issues. To claim one is to assign it to the login of `gh`.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Issue, Status, Tracker};
use crate::github::report::Author;
use crate::github::{GitHub, Listing, Page, part};
use crate::model::config::Config;
use crate::project::Project;
use crate::sys::gh::Trouble;
use crate::sys::latch::Latch;

const SAID: &str = "body author { login __typename }";

pub struct Issues {
    github: GitHub,
    label: String,
    viewer: String,
}

#[derive(Deserialize)]
struct Record {
    id: String,
    number: u32,
    url: String,
    title: String,
    state: String,
    #[serde(flatten)]
    said: Said,
    assignees: Page<Value>,
    comments: Page<Said>,
}

#[derive(Deserialize)]
struct Said {
    body: String,
    author: Option<Author>,
}

fn assignees() -> Listing {
    Listing { owner: "Issue", field: "assignees", arguments: "first: 10".to_owned(), item: "id".to_owned() }
}

fn comments() -> Listing {
    Listing { owner: "Issue", field: "comments", arguments: "first: 50".to_owned(), item: SAID.to_owned() }
}

fn fields() -> String {
    format!("id number url title state {SAID} {} {}", assignees().first_page(), comments().first_page())
}

/// The numbers on the lines that begin with "Blocked by" or "Depends on".
fn named_blockers(body: &str) -> Vec<String> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?im)^[\s*-]*(?:blocked by|depends on):?((?:[ \t,]*(?:and )?#\d+)+)").unwrap());
    let lists = LINE.captures_iter(body).filter_map(|found| found.get(1));
    let numbers = lists.flat_map(|list| list.as_str().split(|c: char| !c.is_ascii_digit()));
    numbers.filter(|number| !number.is_empty()).map(str::to_owned).collect()
}

impl Issues {
    pub fn new(project: &Project, config: &Config, latch: Option<&Latch>) -> Result<Self> {
        let github = GitHub::new(project, &config.pr, latch)?;
        Ok(Self { viewer: github.viewer()?, github, label: config.tracker.label.clone() })
    }

    fn ask(&self, field: &str, key: &str, fields: &str) -> Result<Value> {
        let number: u32 = key.parse().ok().with_context(|| format!("`{key}` is not the number of an issue"))?;
        let fields = format!("found: {field}(number: $number) {{ {fields} }}");
        part(self.github.repository(", $number: Int!", &fields, json!({"number": number}))?, "/found")
    }

    fn issue(&self, record: Record) -> Result<Issue> {
        let Record { id, number, url, title, state, said, assignees: assigned, comments: discussion } = record;
        let assigned = self.github.all(&id, &assignees(), assigned)?;
        let status = match state.as_str() {
            "OPEN" if assigned.is_empty() || assigned.iter().any(|user| user["id"] == self.viewer) => Status::Free,
            "OPEN" => Status::Taken,
            _ => Status::Closed,
        };
        let mut blockers = Vec::new();
        for key in named_blockers(&said.body) {
            blockers.extend(self.blocks(&key)?.then_some(key));
        }
        let mut body = format!("{}\n\n{url}", said.body);
        for comment in self.github.all(&id, &comments(), discussion)? {
            if let Some(author) = &comment.author
                && self.github.trusts(Some(author))?
            {
                body += &format!("\n\n{} commented:\n\n{}", author.login, comment.body);
            }
        }
        Ok(Issue { key: number.to_string(), title, body, status, blockers })
    }

    /// A number that names nothing holds up its own issue, and not the reading of all the others.
    fn blocks(&self, key: &str) -> Result<bool> {
        match self.ask("issueOrPullRequest", key, "... on Issue { issue: state } ... on PullRequest { pull: state }") {
            Ok(found) => Ok(found["issue"] == "OPEN" || found["pull"] == "OPEN"),
            Err(error) if matches!(error.downcast_ref(), None | Some(Trouble::Refused(_))) => Ok(true),
            Err(error) => Err(error),
        }
    }

    fn assign(&self, mutation: &str, key: &str) -> Result<()> {
        self.github.change(
            mutation,
            json!({"assignableId": self.ask("issue", key, "id")?["id"], "assigneeIds": [self.viewer]}),
        )
    }
}

impl Tracker for Issues {
    fn show(&self, key: &str) -> Result<Issue> {
        self.issue(part(self.ask("issue", key, &fields())?, "")?)
    }

    /// Anybody can open an issue, a template can label it, and its author can rewrite it at any time.
    fn offered(&self) -> Result<Vec<Issue>> {
        // A string in JSON is one in GraphQL too.
        let arguments = format!("first: 25, states: OPEN, labels: [{}]", json!(self.label));
        let listing = Listing { owner: "Repository", field: "issues", arguments, item: fields() };
        let answer: Value = self.github.repository("", &format!("id {}", listing.first_page()), json!({}))?;
        let id: String = part(answer["id"].clone(), "")?;
        let mut offered = Vec::new();
        for record in self.github.all::<Record>(&id, &listing, part(answer, "/issues")?)? {
            // One that is assigned to the login is being worked on by hand, or in another clone.
            if record.assignees.is_empty() && self.github.trusts(record.said.author.as_ref())? {
                offered.push(self.issue(record)?);
            }
        }
        Ok(offered)
    }

    fn claim(&self, key: &str) -> Result<()> {
        self.assign("addAssigneesToAssignable", key)
    }

    fn release(&self, key: &str) -> Result<()> {
        self.assign("removeAssigneesFromAssignable", key)
    }

    fn close(&self, key: &str, why: &str) -> Result<()> {
        let found = self.ask("issue", key, "id state")?;
        if found["state"] != "OPEN" {
            return Ok(());
        }
        self.github.change("closeIssue", json!({"issueId": found["id"], "stateReason": "COMPLETED"}))?;
        self.github.change("addComment", json!({"subjectId": found["id"], "body": why}))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lines_that_name_blockers_count() {
        let body = "See #1.\r\nBlocked by #2, #3 and #4 (not #5)\r\n- depends on: #6\r\nIt is not blocked by #7.";
        assert_eq!(super::named_blockers(body), ["2", "3", "4", "6"]);
    }
}

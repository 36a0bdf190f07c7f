//! The calls that sw makes to one repository on GitHub.

pub mod remote;
pub mod report;
pub mod terms;

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::remote::Address;
use self::report::{Author, Job, State};
use crate::model::failure::failure;
use crate::model::ids::{Branch, CommitId};
use crate::model::pull::PullConfig;
use crate::project::Project;
use crate::sys::gh::{Gh, Trouble};
use crate::sys::latch::Latch;

const SUMMARY: &str =
    "number url state title body isCrossRepository headRefName baseRefName author { login __typename }";
const PAGE: &str = "pageInfo { hasNextPage endCursor }";

pub struct GitHub {
    gh: Gh,
    address: Address,
    bots: Vec<String>,
    /// Whether each login that has been asked about may write. It lasts for one command or one round.
    writers: RefCell<HashMap<String, bool>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub number: u32,
    pub url: String,
    pub state: State,
    pub title: String,
    pub body: String,
    pub is_cross_repository: bool,
    pub head_ref_name: Branch,
    pub base_ref_name: Branch,
    pub author: Option<Author>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    nodes: Vec<Option<T>>,
    page_info: PageInfo,
}

impl<T> Page<T> {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

/// A list that GitHub gives a page at a time.
pub struct Listing {
    /// The type that has the list.
    pub owner: &'static str,
    pub field: &'static str,
    pub arguments: String,
    pub item: String,
}

impl Listing {
    pub fn first_page(&self) -> String {
        self.page("")
    }

    fn page(&self, more: &str) -> String {
        format!("{}({}{more}) {{ {PAGE} nodes {{ {} }} }}", self.field, self.arguments, self.item)
    }
}

impl GitHub {
    pub fn new(project: &Project, config: &PullConfig, latch: Option<&Latch>) -> Result<Self> {
        let address = Address::find(&project.git(), config)?;
        let gh = Gh::new(&address.host, project.common_dir(), latch)?;
        Ok(Self { gh, address, bots: config.bots.clone(), writers: RefCell::default() })
    }

    /// Asks for fields of the repository. `declared` lists more variables, each after a comma.
    pub fn repository<T: DeserializeOwned>(&self, declared: &str, fields: &str, mut variables: Value) -> Result<T> {
        (variables["owner"], variables["name"]) = (json!(self.address.owner), json!(self.address.name));
        let query = format!(
            "query($owner: String!, $name: String!{declared}) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        );
        part(self.gh.graphql(&query, variables)?, "/repository")
    }

    /// Runs one mutation, and returns the `fields` of its result.
    pub fn mutate(&self, name: &str, input: Value, fields: &str) -> Result<Value> {
        let kind = format!("{}{}Input", name[..1].to_uppercase(), &name[1..]);
        let query = format!("mutation($input: {kind}!) {{ result: {name}(input: $input) {{ {fields} }} }}");
        part(self.gh.graphql(&query, json!({"input": input}))?, "/result")
    }

    pub fn change(&self, name: &str, input: Value) -> Result<()> {
        self.mutate(name, input, "clientMutationId").map(drop)
    }

    /// The items of a page and of all that follow it. `id` is that of the list's owner.
    pub fn all<T: DeserializeOwned>(&self, id: &str, listing: &Listing, mut page: Page<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.extend(page.nodes.into_iter().flatten());
            let Some(cursor) = page.page_info.end_cursor.filter(|_| page.page_info.has_next_page) else {
                return Ok(items);
            };
            let (owner, next) = (listing.owner, listing.page(", after: $after"));
            let query =
                format!("query($id: ID!, $after: String) {{ node(id: $id) {{ ... on {owner} {{ page: {next} }} }} }}");
            page = part(self.gh.graphql(&query, json!({"id": id, "after": cursor}))?, "/node/page")?;
        }
    }

    /// Whether what the author writes may reach an agent. Being a member of the organisation is not enough.
    pub fn trusts(&self, author: Option<&Author>) -> Result<bool> {
        let Some(author) = author else { return Ok(false) };
        // An app, or the stand-in for an imported account, can have the name of a person.
        if author.kind != "User" {
            let is_named = |bot: &String| bot.trim_end_matches("[bot]").eq_ignore_ascii_case(&author.login);
            return Ok(author.kind == "Bot" && self.bots.iter().any(is_named));
        }
        if let Some(known) = self.writers.borrow().get(&author.login) {
            return Ok(*known);
        }
        let fields = "collaborators(login: $login, first: 1) { edges { permission node { login } } }";
        let answer: Value = self.repository(", $login: String!", fields, json!({"login": author.login}))?;
        let edge = &answer["collaborators"]["edges"][0];
        let may_write = matches!(edge["permission"].as_str(), Some("WRITE" | "MAINTAIN" | "ADMIN"))
            && edge["node"]["login"] == author.login.as_str();
        self.writers.borrow_mut().insert(author.login.clone(), may_write);
        Ok(may_write)
    }

    pub fn viewer(&self) -> Result<String> {
        part(self.gh.graphql("query { viewer { id } }", json!({}))?, "/viewer/id")
    }

    /// Fails unless sw could push to it.
    pub fn adoptable(&self, number: u32) -> Result<Summary> {
        let fields = format!("pullRequest(number: $number) {{ {SUMMARY} }}");
        let answer = self.repository(", $number: Int!", &fields, json!({"number": number}))?;
        let summary: Summary = part(answer, "/pullRequest")?;
        if summary.is_cross_repository {
            let hint = "push its commits to a branch of this repository, and open that";
            return Err(failure(format!("#{number} comes from a fork"), hint));
        }
        if summary.state != State::Open {
            return Err(failure(format!("#{number} is not open"), "reopen it on GitHub"));
        }
        Ok(summary)
    }

    /// The pull request that is open for the branch, or else the one with the marker, or else a new draft.
    pub fn find_or_open(
        &self,
        branch: &Branch,
        base: &Branch,
        title: &str,
        body: &str,
        marker: &str,
    ) -> Result<Summary> {
        let newest = "first: 100, orderBy: {field: CREATED_AT, direction: DESC}";
        let fields = format!("id pullRequests(headRefName: $branch, {newest}) {{ nodes {{ {SUMMARY} }} }}");
        let answer: Value = self.repository(", $branch: String!", &fields, json!({"branch": branch}))?;
        let mut input = json!({
            "repositoryId": answer["id"], "headRefName": branch, "baseRefName": base, "title": title,
            "body": format!("{body}\n\n{marker}"), "draft": true,
        });
        let known: Vec<Summary> = part(answer, "/pullRequests/nodes")?;
        let is_ours =
            |pull: &Summary| !pull.is_cross_repository && (pull.state == State::Open || pull.body.contains(marker));
        if let Some(pull) = known.into_iter().filter(is_ours).min_by_key(|pull| pull.state != State::Open) {
            return Ok(pull);
        }
        let create =
            |input: &Value| self.mutate("createPullRequest", input.clone(), &format!("pullRequest {{ {SUMMARY} }}"));
        let created = create(&input).or_else(|error| match error.downcast_ref() {
            Some(Trouble::Refused(why)) if why.contains("Draft pull requests are not supported") => {
                input["draft"] = json!(false);
                create(&input)
            }
            _ => Err(error),
        });
        part(created?, "/pullRequest")
    }

    /// By the first method that the repository allows, and only if the branch is still at `head`.
    pub fn merge(&self, id: &str, head: &CommitId) -> Result<()> {
        let allowed: Value = self.repository("", "SQUASH: squashMergeAllowed MERGE: mergeCommitAllowed", json!({}))?;
        let method = ["SQUASH", "MERGE"].into_iter().find(|method| allowed[method] == true).unwrap_or("REBASE");
        self.change("mergePullRequest", json!({"pullRequestId": id, "expectedHeadOid": head, "mergeMethod": method}))
    }

    pub fn log_of(&self, job: Job) -> Result<String> {
        self.actions("GET", &format!("jobs/{}/logs", job.id))
    }

    pub fn rerun(&self, run: u64) -> Result<()> {
        self.actions("POST", &format!("runs/{run}/rerun-failed-jobs")).map(drop)
    }

    fn actions(&self, method: &str, path: &str) -> Result<String> {
        self.gh.rest(method, &format!("repos/{}/{}/actions/{path}", self.address.owner, self.address.name))
    }
}

/// The part of an answer at a JSON pointer.
pub fn part<T: DeserializeOwned>(mut answer: Value, pointer: &str) -> Result<T> {
    let part = answer.pointer_mut(pointer).map(Value::take).unwrap_or_default();
    serde_path_to_error::deserialize(part).with_context(|| format!("cannot read {pointer} in GitHub's answer"))
}

//! The tools. Each calls what the command of the same name calls, and returns what that prints with `--json`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::mail::send::{self, Sent};
use crate::mail::{self, deliver};
use crate::model::config::Route;
use crate::model::failure::{failure, unknown};
use crate::model::ids::{Branch, Capability, MessageId, RuntimeName};
use crate::model::message::Letter;
use crate::model::scope::Scope;
use crate::project::{Project, caller};
use crate::report::{attention, diff, status};
use crate::sling::{self, Subject, Wishes, task};
use crate::team::approval;
use crate::team::wait::{self, Waited};

/// About how many bytes of mail or of a diff go into one result, since all of it lands in a model's context.
const RESULT_LIMIT: usize = 60_000;
/// For the same reason, a list of tasks has only this many of those that matter most.
const TASKS_LISTED: u32 = 100;
const FOREMOST: status::Extent = status::Extent::Foremost { open: TASKS_LISTED, ended: 20 };
/// Clients give up on a call after a minute, unless they are told otherwise.
const DEFAULT_WAIT_SECONDS: u32 = 50;

/// Writes a result to the client. Mail counts as read only once this has returned.
type Reply<'a> = &'a dyn Fn(Value) -> Result<()>;

pub struct Tool {
    pub name: &'static str,
    /// Whether it can take long, and so must not hold up other calls.
    pub blocks: bool,
    only_reads: bool,
    schema: fn() -> Value,
    run: fn(Project, Value, Reply) -> Result<()>,
}

/// A tool's arguments. Their doc comments are the descriptions that the model reads.
trait Arguments: DeserializeOwned + JsonSchema {
    const BLOCKS: bool = false;
    const ONLY_READS: bool = false;
    fn run(self, project: Project, reply: Reply) -> Result<()>;
}

pub static TOOLS: &[Tool] = &[
    Tool::of::<Sling>("sling"),
    Tool::of::<Status>("status"),
    Tool::of::<TaskShow>("task_show"),
    Tool::of::<Diff>("diff"),
    Tool::of::<Wait>("wait"),
    Tool::of::<MailSend>("mail_send"),
    Tool::of::<MailCheck>("mail_check"),
    Tool::of::<MailReply>("mail_reply"),
    Tool::of::<Approve>("approve"),
];

impl Tool {
    const fn of<A: Arguments>(name: &'static str) -> Self {
        Self {
            name,
            blocks: A::BLOCKS,
            only_reads: A::ONLY_READS,
            schema: || schemars::schema_for!(A).to_value(),
            run: |project, arguments, reply| {
                let arguments: A = serde_path_to_error::deserialize(arguments).context("the arguments do not fit")?;
                arguments.run(project, reply)
            },
        }
    }

    pub fn listing(&self) -> Value {
        let mut schema = (self.schema)();
        let description = schema.as_object_mut().and_then(|schema| schema.remove("description"));
        json!({
            "name": self.name,
            "description": description,
            "inputSchema": schema,
            "annotations": { "readOnlyHint": self.only_reads },
        })
    }

    pub fn call(&self, project: Option<&Path>, arguments: Value, reply: Reply) -> Result<()> {
        // A worker's CLI starts the user's MCP servers too, and may keep SW_AGENT from them.
        let is_in_worktree = Project::find(None).and_then(|here| here.is_in_workers_worktree()).unwrap_or(false);
        if is_in_worktree && caller::name()?.is_human() {
            return Err(failure(
                "this is a worker's worktree, so sw cannot tell who is calling",
                "run `sw` in the shell",
            ));
        }
        (self.run)(Project::find(project)?, arguments, reply)
    }
}

/// Give a task to an agent, in a worktree of its own. Returns at once. The agent knows only what you tell it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sling {
    /// What to do, in more than one word; or the id of a task to start or to take up again
    task: String,
    /// The details: the goal, the interfaces, what to leave alone, and how to tell that it is done
    spec: Option<String>,
    /// The role: builder (the default), scout, reviewer, lead, or one of the project's own
    capability: Option<String>,
    /// The agent's name
    name: Option<String>,
    /// The agent CLI, in place of the configured one
    runtime: Option<String>,
    model: Option<String>,
    /// The paths and globs that it is meant to change; tasks that overlap take turns
    #[serde(default)]
    files: Vec<String>,
    /// Tasks that must be done first; it starts on top of their work. One in another repository is REPO:TASK, and must have landed
    #[serde(default)]
    after: Vec<String>,
    /// The lead or group that it joins
    parent: Option<String>,
    /// The branch to start from and land on
    into: Option<String>,
    /// Land it as soon as it is done; only if the user asked for that
    #[serde(default)]
    land: bool,
}

impl Arguments for Sling {
    fn run(self, mut project: Project, reply: Reply) -> Result<()> {
        let store = &project.store;
        let (subject, by) = (Subject::parse(store, &self.task, self.spec)?, caller::agent(store)?);
        let (after, awaits) = crate::projects::after::resolve(&project, &self.after)?;
        let wishes = Wishes {
            capability: self.capability.map(Capability::new),
            name: self.name.map(|name| name.parse()).transpose()?,
            route: Route { runtime: self.runtime.map(RuntimeName::new), model: self.model },
            files: Scope::new(&self.files)?,
            after,
            awaits,
            parent: task::resolve_all(store, self.parent.as_slice())?.pop(),
            into: self.into.map(Branch::new),
            land: self.land,
            ..Wishes::default()
        };
        let slung = sling::sling(&mut project, &[subject], wishes, by.as_ref())?;
        sling::set_going(&project, slung[0].task)?;
        reply(json!(slung[0]))
    }
}

/// Show the agents, the tasks, the merge queue and what needs the user. `unlisted` counts the tasks left out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {}

impl Arguments for Status {
    const ONLY_READS: bool = true;
    fn run(self, project: Project, reply: Reply) -> Result<()> {
        reply(json!(status::within(&project, FOREMOST)?))
    }
}

/// Show one task in full, with its agent's summary.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TaskShow {
    /// A task's id or its agent's name
    task: String,
}

impl Arguments for TaskShow {
    const ONLY_READS: bool = true;
    fn run(self, project: Project, reply: Reply) -> Result<()> {
        reply(json!(status::task_detail(&project, project.store.find_task(&self.task)?.id)?))
    }
}

/// Show what a task would land. If `truncated` is true, `sw diff TASK` in a shell has the rest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Diff {
    /// A task's id or its agent's name
    task: String,
    /// Only the files, and how much of each changed
    #[serde(default)]
    stat: bool,
}

impl Arguments for Diff {
    const ONLY_READS: bool = true;
    fn run(self, project: Project, reply: Reply) -> Result<()> {
        let agent = project.store.find_agent(&self.task)?;
        let patch = diff::diff(&project, &agent, self.stat)?;
        let shown = String::from_utf8_lossy(&patch[..patch.len().min(RESULT_LIMIT)]);
        reply(json!({ "task": agent.task, "diff": shown, "truncated": patch.len() > RESULT_LIMIT }))
    }
}

/// Block until the tasks are done, have failed or need the user. After the verdict `timed_out`, call it again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// Tasks or runs; all of them by default
    #[serde(default)]
    tasks: Vec<String>,
    /// In seconds; 50 by default
    timeout: Option<u32>,
}

impl Arguments for Wait {
    const BLOCKS: bool = true;
    const ONLY_READS: bool = true;
    fn run(self, project: Project, reply: Reply) -> Result<()> {
        if caller::is_headless() {
            return Err(failure("a worker does not wait", "end your turn, and the results will wake you"));
        }
        let limit = Duration::from_secs(self.timeout.unwrap_or(DEFAULT_WAIT_SECONDS).into());
        let named = wait::tasks_meant(&project.store, &self.tasks)?;
        let Waited { verdict, tasks } = wait::wait(&project, &named, Some(limit), || Ok(()))?;
        if tasks.len() <= TASKS_LISTED as usize {
            return reply(json!({ "verdict": verdict, "tasks": tasks, "needs_you": attention::all(&project)? }));
        }
        let status::Status { tasks, unlisted, needs_you, .. } = status::within(&project, FOREMOST)?;
        reply(json!({ "verdict": verdict, "tasks": tasks, "unlisted": unlisted, "needs_you": needs_you }))
    }
}

/// Send a message. It reaches a working agent after its current tool call, and reopens one that is done.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MailSend {
    /// An agent, a task, or a group such as @all or @builders
    to: String,
    body: String,
    /// The default is the start of the body
    subject: Option<String>,
    /// `status` by default; `question` asks for a reply
    #[serde(rename = "type")]
    kind: Option<String>,
    /// low, normal (the default), high or urgent
    priority: Option<String>,
    /// Data that fits the message's type
    payload: Option<serde_json::Map<String, Value>>,
}

fn variant<T: Default + std::str::FromStr + strum::VariantNames>(what: &str, name: Option<String>) -> Result<T> {
    name.map_or_else(
        || Ok(T::default()),
        |name| name.parse().map_err(|_| unknown(what, &name, T::VARIANTS.iter().copied())),
    )
}

fn receipt(project: &Project, sent: &Sent) -> Result<Value> {
    Ok(json!({ "id": sent.messages[0].id, "messages": sent.messages, "note": mail::wake_recipients(project, sent)? }))
}

impl Arguments for MailSend {
    fn run(self, mut project: Project, reply: Reply) -> Result<()> {
        let subject = self.subject.unwrap_or_else(|| mail::subject_of(&self.body));
        let letter = Letter {
            priority: variant("priority", self.priority)?,
            payload: self.payload.map(Value::Object),
            ..Letter::new(caller::name()?, variant("type", self.kind)?, subject, self.body)
        };
        let sent = send::send(&mut project, &self.to, &letter)?;
        reply(receipt(&project, &sent)?)
    }
}

/// Take the oldest unread mail, which is then marked as read. Call it until no message comes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MailCheck {}

impl Arguments for MailCheck {
    fn run(self, project: Project, reply: Reply) -> Result<()> {
        deliver::check(&project, &caller::name()?, RESULT_LIMIT, |messages| reply(json!({ "messages": messages })))
    }
}

/// Answer a message, in its thread. An agent that asked a question then goes on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MailReply {
    /// The message's id
    id: i64,
    body: String,
}

impl Arguments for MailReply {
    fn run(self, mut project: Project, reply: Reply) -> Result<()> {
        let sent = send::reply(&mut project, MessageId(self.id), caller::name()?, self.body)?;
        reply(receipt(&project, &sent)?)
    }
}

/// Let a finished task land, or pass a graph's gate; only if the user asked for that. `wait` then says how it went.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Approve {
    /// A task's id, its agent's name, or a graph's node
    task: String,
    /// For the nodes that come after a gate
    note: Option<String>,
}

impl Arguments for Approve {
    fn run(self, project: Project, reply: Reply) -> Result<()> {
        reply(json!(approval::approve(&project, &self.task, self.note.as_deref())?))
    }
}

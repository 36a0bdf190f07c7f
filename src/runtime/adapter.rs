//! What an adapter is given and what it gives back.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Terminal;
use super::hooks::Intent;
use super::{Grants, Honoured};
use crate::model::time::Moment;
use crate::model::usage::Usage;
use crate::sys::environment::Changes;
use crate::sys::process::Exit;

pub trait Adapter: Sync {
    /// The usual name of the CLI's program.
    fn program(&self) -> Option<&'static str>;

    fn features(&self) -> Features;

    /// Writes any files that the turn needs into `launch.dir`, and says how to start it.
    fn launch(&self, launch: &Launch) -> Result<Invocation>;

    /// How to start it for a plain node, with no guards and no sandbox of sw's. `None` if it needs those as its limits.
    fn launch_plain(&self, _launch: &Launch, _grants: &Grants) -> Result<Option<Invocation>> {
        Ok(None)
    }

    /// What to add to either kind of launch for a node's options.
    fn honour(&self, grants: &Grants) -> Honoured {
        grants.by_fence()
    }

    /// Whether one agent can resume another's conversation, which it cannot where each keeps its own in `Launch::dir`.
    fn shares_sessions(&self) -> bool {
        false
    }

    /// Whether the conversation of the agent whose `Launch::dir` this is can go on in this worktree.
    fn can_resume_in(&self, _worktree: &Path, _dir: &Path) -> bool {
        true
    }

    /// Whether it stops by itself at `Launch::budget_usd`.
    fn stops_at_budget(&self) -> bool {
        false
    }

    /// Unless this is `Unsupported`, `launch` heeds `Launch::interactive`.
    fn terminal(&self) -> Terminal {
        Terminal::Unsupported
    }

    /// How to make one model call with no tools and no hooks of sw's. `None` if the CLI cannot do without tools.
    fn one_shot(&self, _launch: &Launch) -> Result<Option<Invocation>> {
        Ok(None)
    }

    /// A model for such a call that every user of the CLI has.
    fn cheap_model(&self) -> Option<&'static str> {
        None
    }

    /// Points the CLI at a gateway, and keeps its usual keys from reaching that gateway.
    fn use_gateway(&self, _gateway: &Gateway, _environment: &mut Changes) -> Result<()> {
        anyhow::bail!("it cannot be pointed at a gateway")
    }

    /// The variables that would make the CLI bill an API account.
    fn api_keys(&self) -> &'static [&'static str] {
        &[]
    }

    fn has_subscription(&self, _home: &Path) -> bool {
        false
    }

    /// The folders that the CLI must be able to write when all of it is confined.
    fn state_paths(&self, _home: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub memory: Memory,
    /// A clean exit is the claim, for a program that cannot be relied on to run `sw done`.
    pub claims_by_exit: bool,
    /// It takes `Launch::instructions` apart from the prompt. Otherwise they go at the top of a conversation.
    pub takes_instructions: bool,
    pub confinement: Confine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// A later turn continues the conversation, given its id.
    Session,
    /// Every turn starts a conversation, so it gets the task and a hand-off each time.
    Fresh,
    /// A program of the user's, which gets the task once and then only what is new.
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confine {
    /// The CLI runs its shell through `Launch::shell`.
    Shell,
    /// The whole CLI runs in the sandbox.
    Whole,
}

pub struct Launch<'a> {
    /// The role, the task and the rules.
    pub instructions: &'a str,
    /// What is new in this turn. It is empty in a terminal where a person has the first word.
    pub prompt: &'a str,
    /// The conversation to continue.
    pub session: Option<&'a str>,
    pub model: Option<&'a str>,
    pub gateway: Option<&'a Gateway>,
    pub worktree: &'a Path,
    /// A private folder outside the worktree, which lasts as long as the agent.
    pub dir: &'a Path,
    /// The absolute path of sw, for hooks.
    pub sw: &'a Path,
    /// A program that runs its one argument with `bash -c`, inside the sandbox.
    pub shell: &'a Path,
    /// Whether the role may change files in its worktree.
    pub writes: bool,
    /// What is left of the budget.
    pub budget_usd: f64,
    /// The CLI has a terminal, and its stdout is not read.
    pub interactive: bool,
}

pub struct Gateway {
    pub base_url: String,
    pub token: String,
    pub model: String,
}

pub struct Invocation {
    pub args: Vec<OsString>,
    pub environment: Changes,
    pub input: Input,
    pub reader: Box<dyn Reader>,
}

pub enum Input {
    /// Stdin holds `Launch::prompt`, and then ends.
    Prompt,
    /// Stdin starts with this, and stays open for `Signal::Send`.
    Dialogue(Vec<u8>),
    /// Stdin is this file, which holds `Launch::prompt` in the form that the CLI needs.
    File(PathBuf),
    /// Stdin is the terminal, and the adapter gets `Launch::prompt` to the CLI in some other way.
    Terminal,
}

/// Reads one turn's stdout. It must skip whatever it does not understand.
pub trait Reader {
    fn line(&mut self, line: &str) -> Vec<Signal>;

    /// Why the guard has refused a `Signal::Permission`.
    fn refused(&mut self, _reason: &str) {}

    /// What the CLI has written to its own files since its last line.
    fn catch_up(&mut self) -> Vec<Signal> {
        Vec::new()
    }

    /// What can be known only once the process has gone, however it ended.
    fn after_exit(&mut self) -> Vec<Signal> {
        Vec::new()
    }

    /// Says how the turn went, given how the process ended and the end of its stderr.
    fn finish(&mut self, exit: Exit, stderr: &str) -> Ending;
}

#[derive(Debug)]
pub enum Signal {
    /// The id by which a later turn can continue this conversation.
    Session(String),
    Said(String),
    /// `input` is what tells one call from another: the command, the path, or the arguments as JSON.
    ToolCall {
        name: String,
        input: String,
    },
    ToolResult {
        failed: bool,
    },
    /// What was spent since the last such signal. The dollars may be negative, to correct an estimate.
    Spent {
        model: String,
        usage: Usage,
    },
    /// Something for the log, such as a retry.
    Warning(String),
    Send(Vec<u8>),
    /// The CLI waits for the guard's verdict, in one of these two answers.
    Permission {
        intents: Vec<Intent>,
        if_allowed: Vec<u8>,
        if_refused: Vec<u8>,
    },
    /// A CLI that has no hooks can be sent mail now, in the form that this gives it.
    TakesMail(fn(&str) -> Vec<u8>),
    /// The mail that was last sent has reached the conversation.
    TookMail,
    /// The turn is over, whether or not the process would exit.
    End(Ending),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Clean {
        reply: String,
    },
    /// Another try may go better.
    Crashed(String),
    /// Another try would end the same way.
    Fatal(String),
    /// A usage or rate limit, with the time of its reset if the API gave one.
    Limited {
        why: String,
        until: Option<Moment>,
    },
    /// The key or the login was refused, or the account cannot pay.
    Unauthorized(String),
    OverBudget,
    SessionGone,
}

impl Ending {
    /// For a process that ended without saying why.
    pub fn unexplained(exit: Exit, output: &str) -> Self {
        let output = output.trim();
        Self::Crashed(format!("the agent's process {exit}{}{output}", if output.is_empty() { "" } else { ": " }))
    }
}

impl Signal {
    /// A tool call, from the arguments that the model gave it.
    pub fn tool_call(name: &str, arguments: &serde_json::Value) -> Self {
        let input = arguments["command"].as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        Self::ToolCall { name: name.to_owned(), input }
    }
}

//! What an agent's process is started with, whether it runs headless or in tmux.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use tempfile::NamedTempFile;

use super::runner::TurnContext;
use super::{node, prompt};
use crate::guard::{self, Fence};
use crate::mail::deliver::Parcel;
use crate::model::agent::{Agent, Cause};
use crate::model::event::EventKind;
use crate::runtime::{Confine, Input, Launch, Memory, Observer, Reader, Terminal, credentials};
use crate::store::Tx;
use crate::sys::environment::{self, Changes};
use crate::sys::process::Cmd;

pub struct Opening<'a> {
    pub cmd: Cmd,
    pub input: Input,
    pub reader: Box<dyn Reader>,
    pub observer: Option<Box<dyn Observer>>,
    pub fence: Fence,
    /// The mail that is in the prompt.
    pub mail: Parcel<'a>,
    /// An earlier conversation is being continued.
    pub resumes: bool,
    /// Otherwise a person has the first word, and the prompt and its mail are not given.
    pub is_prompted: bool,
    pub prompt: Prompt,
}

pub struct Prompt {
    text: String,
    dir: PathBuf,
}

/// What every process of the agent's gets.
pub fn agent_environment(context: &TurnContext, agent: &Agent) -> Changes {
    let mut changes = context.worktree.environment();
    changes.set(environment::AGENT, &agent.name).set(environment::TASK, agent.task.to_string());
    changes.set(environment::PROJECT, context.project.common_dir()).set(environment::HEADLESS, "1");
    if let Some(node) = &agent.node {
        changes.set(environment::RUN, node.run.to_string()).set(environment::NODE, node.id.as_str());
    }
    // Nobody is there to answer an editor or a password prompt.
    changes.set("GIT_EDITOR", "true").set("GIT_TERMINAL_PROMPT", "0");
    changes
}

pub fn prepare<'a>(
    context: &'a TurnContext,
    news: &[String],
    budget_usd: f64,
    interactive: bool,
) -> Result<Opening<'a>> {
    let TurnContext { project, config, runtime, worktree, turn, .. } = context;
    let mut agent = context.agent()?;
    if !agent.progress.unconfirmed_mail.is_empty() {
        agent = project.store.write_quietly(|tx| {
            agent.progress.unconfirmed_mail.iter().try_for_each(|id| tx.mark_read(*id, false))?;
            tx.update(turn.task, |agent| agent.progress.unconfirmed_mail.clear())
        })?;
    }
    let (dir, sw) = (project.agent_dir(&agent.name)?, project.program()?);
    let has_session = agent.progress.session.as_ref().is_some_and(|session| session.runtime == runtime.name);
    if has_session && !runtime.adapter.can_resume_in(&worktree.path, &dir) {
        agent = context.update(|agent| agent.progress.session = None)?;
    }
    let features = runtime.adapter.features();
    let session = agent.progress.session.as_ref().filter(|_| has_session && features.memory == Memory::Session);
    let fence = Fence::around(project, config, &agent, &worktree.path, runtime.adapter)?;
    let connection = credentials::connect(config, runtime, turn.engine.model.as_deref())?;
    let mail = Parcel::for_prompt(project, &agent.name)?;
    let texts = prompt::for_turn(context, &agent, session.is_some(), news, mail.text())?;
    // A person has the first word, unless the agent has yet to hear what its work is.
    let has_to_hear = session.is_none() || matches!(turn.cause, Cause::Start | Cause::Rejected { .. });
    let is_prompted = !interactive || has_to_hear || !agent.progress.steered;
    let launch = Launch {
        instructions: &texts.instructions,
        prompt: if is_prompted { &texts.prompt } else { "" },
        session: session.map(|session| session.id.as_str()),
        model: connection.model.as_deref(),
        gateway: connection.gateway.as_ref(),
        worktree: &worktree.path,
        dir: &dir,
        sw: &sw,
        shell: &sw.with_file_name(guard::SHELL_NAME),
        writes: agent.orders.access.writes(),
        budget_usd,
        interactive,
    };
    let (invocation, is_fenced) = node::launch::invocation(context, &launch)?;
    let observer = match runtime.adapter.terminal() {
        Terminal::Observed(new) if interactive => Some(new(&launch)),
        _ => None,
    };

    let cmd = match features.confinement {
        Confine::Whole if is_fenced && fence.confinement.is_some() => {
            Cmd::new(&sw).args(["internal", "confine", "--"]).arg(&runtime.program).args(&runtime.args)
        }
        _ => runtime.cmd(),
    };
    let cmd = cmd.args(&invocation.args).dir(&worktree.path).envs(&agent_environment(context, &agent));
    let cmd = cmd
        .envs(&connection.environment)
        .envs(&invocation.environment)
        .env(guard::FENCE_VARIABLE, fence.store_in(&dir)?);
    let prompt = Prompt { text: texts.prompt, dir };
    Ok(Opening {
        cmd,
        input: invocation.input,
        reader: invocation.reader,
        observer,
        fence,
        mail,
        resumes: session.is_some(),
        is_prompted,
        prompt,
    })
}

impl Prompt {
    /// A file holds all of the prompt, however little of it the program reads.
    pub fn in_file(&self) -> Result<NamedTempFile> {
        let mut file = NamedTempFile::new_in(&self.dir)?;
        file.write_all(self.text.as_bytes())?;
        Ok(file)
    }
}

/// Records that the agent's process runs, and has been given this mail.
pub fn record_start(context: &TurnContext, pid: u32, mail: Option<Parcel>) -> Result<()> {
    let TurnContext { project, turn, runtime, .. } = context;
    let record = |tx: &Tx, messages| {
        tx.update(turn.task, |agent| {
            agent.progress.unconfirmed_mail = messages;
            // With no conversation to go by, a start that is cut short must be followed by word of that.
            let keeps_session = runtime.adapter.features().memory == Memory::Session;
            agent.progress.next.take_if(|cause| *cause == Cause::Start && !keeps_session);
        })?;
        tx.set_turn_process(turn.id, Some(pid), None)?;
        tx.log(Some(turn.task), EventKind::Started, &format!("{} started (pid {pid})", runtime.name))
    };
    match mail {
        Some(mail) => mail.delivered(record),
        None => project.store.write_quietly(|tx| record(tx, Vec::new())),
    }
}

//! A tmux session beside a worker whose CLI cannot move there: its live output, and a shell in its worktree.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::node::Assignment;
use crate::model::agent::Agent;
use crate::model::ids::{TaskId, TmuxSession};
use crate::model::text::printable;
use crate::project::Project;
use crate::project::transcript::TRANSCRIPT;
use crate::store::Bell;
use crate::sys::doorbell::Listener;
use crate::sys::lock::{self, Lock};
use crate::sys::stdio;
use crate::sys::tmux::{self, PaneId};

const START_PATIENCE: Duration = Duration::from_secs(30);
/// How much of the earlier output is shown.
const BACKLOG_BYTES: u64 = 64 << 10;

/// Held by the process that shows the output, so a session that was killed is never reported.
fn lock_path(project: &Project, agent: &Agent) -> Result<PathBuf> {
    Ok(project.agent_dir(&agent.name)?.join("view.lock"))
}

/// The agent's view, if it is open.
pub fn session(project: &Project, agent: &Agent) -> Option<TmuxSession> {
    agent.progress.view.clone().filter(|_| lock_path(project, agent).is_ok_and(|path| lock::is_held(&path)))
}

/// Its worktree, or the folder of a node that has no lane, once it has begun to work there.
fn workplace(project: &Project, agent: &Agent) -> Result<Option<PathBuf>> {
    if agent.node.as_ref().is_some_and(|member| member.lane.is_none() && member.course.has_begun) {
        return Assignment::of(project, agent)?.map(|node| node.folder_without_lane(project)).transpose();
    }
    let worktree = agent.slot.filter(|_| agent.progress.base.is_some()).map(|slot| project.worktree_path(slot));
    Ok(worktree.transpose()?.filter(|path| path.is_dir()))
}

/// Returns `None` while the agent has no place to work in.
pub fn open(project: &Project, task: TaskId) -> Result<Option<TmuxSession>> {
    let name = project.store.agent(task)?.name;
    let _alone = Lock::acquire(&project.agent_dir(&name)?.join("opening-view.lock"))?;
    let agent = project.store.agent(task)?;
    if let Some(session) = session(project, &agent) {
        return Ok(Some(session));
    }
    let Some(worktree) = workplace(project, &agent)? else { return Ok(None) };
    close(project, task)?;
    let bell = project.store.listen(Bell::Any)?;
    let args = ["pane".as_ref(), "view".as_ref(), name.as_str().as_ref(), "--project".as_ref()];
    let args = [&args[..], &[project.common_dir().as_os_str()]].concat();
    let pane = tmux::open(&project.tmux_session(&name)?, &worktree, &project.program()?, &args)?;
    pane.add_shell(&worktree)?;
    let shown = bell.until(Some(START_PATIENCE), || Ok(project.store.agent(task)?.progress.view))?;
    shown.context("the tmux pane that shows the output did not start").map(Some)
}

pub fn close(project: &Project, task: TaskId) -> Result<()> {
    let Some(session) = project.store.agent_if_slung(task)?.and_then(|agent| agent.progress.view) else {
        return Ok(());
    };
    project.store.write_quietly(|tx| tx.update(task, |agent| agent.progress.view = None))?;
    tmux::kill(&session)
}

/// The process in the pane. It ends the session when the worktree is no longer the agent's.
pub fn show(project: &Project, agent: &Agent) -> Result<()> {
    let pane = PaneId::own().context("this command is for a tmux pane")?;
    let _shown = Lock::acquire(&lock_path(project, agent)?)?;
    let bell = project.store.listen(Bell::Work)?;
    let session = project.tmux_session(&agent.name)?;
    project.store.write_quietly(|tx| tx.update(agent.task, |agent| agent.progress.view = Some(session)))?;
    let name = &agent.name;
    stdio::write_out(format!("The output of {name}. `sw detach {name}` closes this session.\n\n"))?;
    let transcript = project.agent_dir(name)?.join(TRANSCRIPT);
    std::thread::spawn(move || follow(&transcript).inspect_err(|error| eprintln!("{error:#}")));
    bell.until(None, || {
        let now = project.store.agent(agent.task)?;
        Ok((now.slot != agent.slot || now.progress.view.is_none()).then_some(()))
    })?;
    pane.kill_session()
}

fn follow(transcript: &Path) -> Result<()> {
    let growth = Listener::new(transcript)?;
    let mut file = BufReader::new(File::open(transcript)?);
    file.seek(SeekFrom::Start(file.get_ref().metadata()?.len().saturating_sub(BACKLOG_BYTES)))?;
    let mut line = Vec::new();
    loop {
        line.clear();
        if file.read_until(b'\n', &mut line)? == 0 {
            growth.wait(None);
        }
        stdio::write_out(&*printable(&String::from_utf8_lossy(&line)))?;
    }
}

//! Carries out a view's actions, through the functions behind the commands of the same name.

use anyhow::{Result, ensure};

use crate::control;
use crate::mail;
use crate::mail::send::{self, Sent};
use crate::merge::requests::{self, Options, Wanted};
use crate::merge::submit::enqueue;
use crate::model::action::{Action, Ask, Offer};
use crate::model::ids::{AgentName, CommitId, MessageId, TaskId, TmuxSession};
use crate::model::landing::{Landing, LandingState};
use crate::model::message::{Letter, MessageType};
use crate::model::text::{list, one_line};
use crate::project::Project;
use crate::report::digest;
use crate::sling::{self, Subject, Wishes, task};
use crate::store::{MailFilter, Setting, Store};
use crate::team::{approval, attach, stop};

#[derive(Debug, serde::Serialize)]
pub struct Done {
    /// What happened, in a sentence.
    pub message: String,
    /// The tmux session that an attached agent is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tmux: Option<TmuxSession>,
}

/// `text` is the answer to what the action's offer asks.
pub fn perform(project: &mut Project, action: &Action, text: &str) -> Result<Done> {
    let needs_text = matches!(Offer::from(action.clone()).ask, Ask::Text(_));
    ensure!(!needs_text || !text.trim().is_empty(), "the text is empty");
    let note = Some(text.trim()).filter(|note| !note.is_empty());
    let message = match *action {
        Action::Sling => start(project, Subject::New(task::from_text(text, None)?))?,
        Action::Retry { task } if project.store.agent(task)?.node.is_some() => {
            format!("{} starts again.", list(&approval::rewind(project, &task.to_string(), None)?))
        }
        Action::Start { task } | Action::Retry { task } => start(project, Subject::Existing(task, None))?,
        Action::Land { task, ref tip } => land(project, task, tip)?,
        Action::Undo { task } => {
            let request = requests::to_undo_task(project, &task.to_string(), &Options::default())?;
            enqueue(project, &[Wanted::New(request)])?;
            control::ensure_running(project)?;
            format!("The revert of {task} is in the merge queue. The work is kept.")
        }
        Action::Approve { task } => approval::approve(project, &task.to_string(), note)?.message,
        Action::Reject { task } => approval::reject(project, &task.to_string(), note)?.message,
        Action::Attach { task } => {
            let session = attach::attach(project, task)?;
            return Ok(Done { message: format!("It is in tmux: tmux attach -t {session}"), tmux: Some(session) });
        }
        Action::SendBack { task } => write(project, task, "Your work is sent back", text)?,
        Action::Write { task } => write(project, task, &mail::subject_of(text), text)?,
        Action::Reply { message } => {
            let sent = send::reply(project, message, AgentName::human(), text.to_owned())?;
            deliver(project, &sent)?
        }
        Action::Stop { task } => ended("Stopped", &stop::stop(project, task)?),
        Action::Drop { task } => ended("Dropped", &stop::drop(project, task)?),
        Action::Dismiss { message } => mark_thread_read(&project.store, message)?,
        Action::CatchUp => catch_up(&project.store).map(|()| "You are up to date.".to_owned())?,
    };
    Ok(Done { message, tmux: None })
}

/// Records that a person has seen what has happened so far.
pub fn catch_up(store: &Store) -> Result<()> {
    store.write_quietly(|tx| tx.set(Setting::LastLook, Some(&digest::look_now(tx)?)))
}

fn start(project: &mut Project, subject: Subject) -> Result<String> {
    let slung = sling::sling(project, &[subject], Wishes::default(), None)?.remove(0);
    sling::set_going(project, slung.task)?;
    let news = format!("{} has {}, for {}.", slung.agent, slung.task, slung.target);
    Ok(slung.notes.iter().fold(news, |news, note| format!("{news} Note: {note}.")))
}

/// Only the commit that the person has read may land.
fn land(project: &Project, task: TaskId, seen: &CommitId) -> Result<String> {
    let entry = approval::let_land(project, task, Some(seen))?;
    control::ensure_running(project)?;
    let Some(id) = entry else { return Ok(format!("{task} merges once its checks and reviews allow.")) };
    let Landing { state, reason, request, .. } = project.store.landing(id)?;
    ensure!(state.is_moving() || state == LandingState::Landed, "{task} is {state}: {}", reason.unwrap_or_default());
    Ok(format!("“{}” is on its way to {}.", one_line(&request.title, 60), request.target))
}

fn write(project: &mut Project, to: TaskId, subject: &str, text: &str) -> Result<String> {
    let sent =
        send::send(project, &to.to_string(), &Letter::new(AgentName::human(), MessageType::Status, subject, text))?;
    deliver(project, &sent)
}

fn deliver(project: &Project, sent: &Sent) -> Result<String> {
    let recipients: Vec<_> = sent.messages.iter().map(|receipt| &receipt.to).collect();
    let note = mail::wake_recipients(project, sent)?.map(|note| format!(" Note: {note}."));
    Ok(format!("Sent to {}.{}", list(&recipients), note.unwrap_or_default()))
}

fn ended(verb: &str, tasks: &[TaskId]) -> String {
    if tasks.is_empty() {
        "It had ended already.".to_owned()
    } else {
        format!("{verb} {}. The work is kept.", list(tasks))
    }
}

/// Only the user's own mail: an agent's must still reach it.
fn mark_thread_read(store: &Store, message: MessageId) -> Result<String> {
    store.write(|tx| {
        let thread = Some(tx.message(message)?.root());
        let filter = MailFilter { to: Some(AgentName::human()), thread, unread_only: true, ..MailFilter::default() };
        tx.messages(&filter)?.iter().try_for_each(|unread| tx.mark_read(unread.id, true))
    })?;
    Ok("Marked as read.".to_owned())
}

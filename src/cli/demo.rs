//! `sw demo`.

use std::time::Instant;

use anyhow::Result;
use clap::Args;

use super::output::{self, Page};
use crate::demo::{COMMANDS, Stage};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{EventId, MessageId};
use crate::model::task::TaskState;
use crate::model::text::{count, one_line};
use crate::model::time::Moment;
use crate::project::Project;
use crate::store::{Bell, EventFilter, MailFilter, Store};
use crate::sys::latch::Latch;

#[derive(Args)]
pub struct Demo {
    /// Keep the scratch repository, to look around in afterwards
    #[arg(long)]
    keep: bool,
}

pub fn run(args: &Demo) -> Result<()> {
    let dir = tempfile::Builder::new().prefix("sw-demo-").disable_cleanup(args.keep).tempdir()?;
    let stage = Stage::build(&dir.path().canonicalize()?)?;
    // Ctrl-C sets the latch, so that the swarm is stopped and removed.
    let latch = Latch::listen(&dir.path().join("stop"))?;
    let played = play(&stage, &latch);
    stage.sw(&["coordinator", "stop"])?.run()?;
    played?;
    if args.keep {
        output::say(format!("The repository is kept. Look around with: sw --project {} status", stage.repo.display()))?;
    }
    Ok(())
}

fn play(stage: &Stage, latch: &Latch) -> Result<()> {
    let started = Instant::now();
    output::say(format!(
        "A demo with scripted agents: no model is called, and all else is real.\nIt runs in {}\n",
        stage.repo.display()
    ))?;
    let mut project = Project::find(Some(&stage.repo))?;
    project.create()?;
    let bell = project.store.listen(Bell::Any)?;
    let mut narrator = Narrator { started: Moment::now(), last_event: None, last_message: None };
    for args in COMMANDS {
        let quoted: Vec<String> =
            args.iter().map(|arg| if arg.contains(' ') { format!("\"{arg}\"") } else { (*arg).to_owned() }).collect();
        output::say(format!("$ sw {}", quoted.join(" ")))?;
        let (command, waker) = (stage.sw(args)?.cancel_on(latch), bell.waker());
        let (sender, finished) = std::sync::mpsc::channel();
        std::thread::spawn(move || (sender.send(command.run()).is_ok(), waker.wake()));
        let look = || {
            let result = finished.try_recv().ok();
            if args[0] != "sling" {
                narrator.catch_up(&project.store)?;
            }
            result.transpose()
        };
        bell.until(None, look)?;
    }

    stage.check()?;
    let tasks = project.store.tasks()?;
    anyhow::ensure!(tasks.iter().all(|task| task.state.is_success()), "not every task succeeded");
    let landed = tasks.iter().filter(|task| task.state == TaskState::Landed).count();
    let history = stage.git().cmd(["log", "--first-parent", "--format=%h %s"]).text()?;
    let mut page = Page::default();
    page.line("").heading("What happened").table("  ", tasks.iter().map(super::task::row));
    page.heading("git log --first-parent main").indented(&history).line("");
    page.line(format!(
        "{} landed in {:.0?}, and `sh check.sh` passes on main.",
        count(landed, "change"),
        started.elapsed()
    ))
    .print()
}

/// Prints the events and the mail that tell the story.
struct Narrator {
    started: Moment,
    last_event: Option<EventId>,
    last_message: Option<MessageId>,
}

impl Narrator {
    fn catch_up(&mut self, store: &Store) -> Result<()> {
        let events = store.events(&EventFilter { after: self.last_event, ..EventFilter::default() })?;
        let messages = store.messages(&MailFilter { after: self.last_message, ..MailFilter::default() })?;
        self.last_event = events.last().map(|event| event.id).or(self.last_event);
        self.last_message = messages.last().map(|message| message.id).or(self.last_message);
        let mut lines: Vec<(Moment, &str, String)> = Vec::new();
        for event in events.iter().filter(|event| is_worth_telling(event)) {
            lines.push((event.at, event.who(), event.text.clone()));
        }
        for message in &messages {
            let letter = &message.letter;
            let first_line = letter.body.lines().next().unwrap_or_default();
            lines.push((
                message.created_at,
                letter.from.as_str(),
                format!("mails {} ({}): {first_line}", message.to, letter.kind),
            ));
        }
        lines.sort_by_key(|(at, ..)| *at);
        let mut page = Page::default();
        for (at, who, what) in lines {
            page.line(format!("{:>6.1}s  {who:<9} {}", at.since(self.started).as_secs_f64(), one_line(&what, 100)));
        }
        page.print()
    }
}

fn is_worth_telling(event: &Event) -> bool {
    match event.kind {
        EventKind::State => !event.text.starts_with(&TaskState::Pending.to_string()),
        EventKind::Started | EventKind::Coordinator => false,
        _ => true,
    }
}

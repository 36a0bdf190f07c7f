//! A swarm in full swing, of a given size.

use sw::model::event::EventKind;
use sw::model::ids::{AgentName, TaskId};
use sw::model::message::{Letter, MessageType};
use sw::model::task::TaskState;

use crate::latency::{REPORT, Starts};
use crate::measure::run;
use crate::scratch::Scratch;

/// How many tasks are ready to land, named `ready0` and so on, and so how often a command that uses one up is timed.
pub const ROUNDS: usize = 5;

/// What every agent but the sleeping workers does.
const ROLES: &str = r#"
case $SW_AGENT in
  builder-*) ;;
  idle) exec sw mail wait;;
  ready*) echo new > $SW_AGENT.txt; exit;;
  planner*) printf '%s\n' '```yaml' 'nodes: [{id: build, capability: builder, land: true, prompt: Build.}]' '```'; exit;;
  *) printf '%s\n' '```json' '{"summary": "All is well.", "findings": []}' '```'; exit;;
esac"#;

pub struct Size {
    pub files: usize,
    pub workers: usize,
    pub queued: usize,
    pub landed: usize,
    pub events: usize,
    pub messages: usize,
}

pub struct Swarm {
    pub scratch: Scratch,
    pub starts: Starts,
}

impl Swarm {
    /// The workers sleep, and are named `builder-N` from `ROUNDS + 2` on. They are on a branch of a few files, since 200
    /// checkouts of a large one would fill a disk.
    pub fn of(size: &Size) -> Self {
        let agent = format!("{ROLES}\n{REPORT}exec sleep 3600");
        let scratch = Scratch::new(size.files, &agent, &config(size.workers));
        let mut starts = Starts::of(&scratch);
        scratch.sh("git branch few $(git commit-tree -m Few main:src/part0)");
        run(&mut scratch.sw(["sling", "wait for mail", "--name", "idle", "--into", "few"]));
        (0..ROUNDS).for_each(|round| run(&mut scratch.sw(["sling", "add a file", "--name", &format!("ready{round}")])));
        scratch.sw(["wait"]).output().unwrap();

        let (open, all) = (size.workers + size.queued, size.workers + size.queued + size.landed);
        scratch.write("../tasks.md", &(0..all).map(|index| format!("- task number {index}\n")).collect::<String>());
        run(&mut scratch.sw(["sling", "--from", "../tasks.md", "--into", "few"]));
        (0..size.workers).for_each(|_| _ = starts.next());
        let history = scratch.project().store.write(|tx| {
            let mut tasks = (open..all).map(|index| TaskId((index + ROUNDS + 2) as i64));
            tasks.try_for_each(|task| tx.update(task, |agent| agent.enter(TaskState::Landed, None)).map(drop))
        });
        history.unwrap();
        fill_history(&scratch, size.events, size.messages);
        Self { scratch, starts }
    }
}

/// Stops the queued tasks, and allows more workers than are running.
pub fn make_room(scratch: &Scratch, size: &Size) {
    let stopped = scratch.project().store.write(|tx| {
        let mut queued = tx.agents()?.into_iter().filter(|agent| agent.state == TaskState::Pending);
        queued.try_for_each(|agent| tx.update(agent.task, |agent| agent.enter(TaskState::Stopped, None)).map(drop))
    });
    stopped.unwrap();
    scratch.configure(&config(size.workers + 10));
    scratch.sw(["wait", "--timeout", "1"]).output().unwrap();
}

fn config(max_workers: usize) -> String {
    format!("max_workers: {max_workers}\ngates: ['true']")
}

/// For a swarm whose first task is `idle`. Half of the messages are the person's, and unread.
pub fn fill_history(scratch: &Scratch, events: usize, messages: usize) {
    let filled = scratch.project().store.write_quietly(|tx| {
        for index in 0..events {
            tx.log(Some(TaskId(1)), EventKind::Tool, &format!("Bash: cargo test case_{index}"))?;
        }
        let body = "A line or two of progress. ".repeat(8);
        let letter = Letter::new(AgentName::new("other"), MessageType::Status, "subject", body);
        for index in 0..messages {
            let to = if index % 2 == 0 { AgentName::human() } else { AgentName::new("idle") };
            let id = tx.insert_message(&to, &letter, 0)?;
            tx.mark_read(id, !to.is_human())?;
        }
        Ok(())
    });
    filled.unwrap();
}

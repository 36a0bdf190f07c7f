//! How soon a worker's process starts, and how soon its death is known.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sw::model::event::EventKind;
use sw::store::{Bell, EventFilter, SlotState};

use crate::measure::{against, median, run, time, within};
use crate::scratch::Scratch;

const ROUNDS: usize = 15;
/// An agent's first act, which tells the benchmark that it has started.
pub const REPORT: &str = "echo $$ > \"$HOME/started\"\n";

pub struct Starts(BufReader<File>);

impl Starts {
    pub fn of(scratch: &Scratch) -> Self {
        scratch.sh("mkfifo ../started");
        Self(BufReader::new(File::options().read(true).write(true).open(scratch.root.join("started")).unwrap()))
    }

    pub fn next(&mut self) -> Pid {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        Pid::from_raw(line.trim().parse().unwrap())
    }

    /// From just before the command starts until an agent has.
    pub fn after(&mut self, command: &mut Command) -> Duration {
        let started = Instant::now();
        let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        self.next();
        let elapsed = started.elapsed();
        assert!(child.wait().unwrap().success());
        elapsed
    }
}

fn come_to_rest(scratch: &Scratch) {
    scratch.sw(["wait"]).output().unwrap();
    let store = scratch.project().store;
    let all_recycled = || Ok(store.slots_in(SlotState::Returned)?.is_empty().then_some(()));
    store.listen(Bell::Any).unwrap().until(None, all_recycled).unwrap();
}

pub fn wake_and_kill() {
    let agent = format!("{REPORT}case $SW_AGENT in idle) sw mail wait;; *) exec sleep 600;; esac");
    let scratch = Scratch::new(10, &agent, "watchdog: {restarts: 0}");
    let mut starts = Starts::of(&scratch);
    starts.after(&mut scratch.sw(["sling", "wait for mail", "--name", "idle"]));
    let wake = |_| {
        come_to_rest(&scratch);
        starts.after(&mut scratch.sw(["mail", "send", "--to", "idle", "--body", "wake up"]))
    };
    within(
        "Mail sent → idle worker's process started",
        median((0..ROUNDS).map(wake).collect()),
        Duration::from_millis(20),
    );

    let store = scratch.project().store;
    let bell = store.listen(Bell::Any).unwrap();
    let kill_one = |round| {
        let name = format!("victim{round}");
        run(&mut scratch.sw(["sling", "be killed", "--name", &name]));
        let (pid, task) = (starts.next(), store.find_task(&name).unwrap().id);
        let has_logged = |kind| {
            let events = store.events(&EventFilter { task: Some(task), ..EventFilter::default() })?;
            Ok(events.iter().any(|event| event.kind == kind).then_some(()))
        };
        bell.until(None, || has_logged(EventKind::Started)).unwrap();
        time(|| {
            kill(pid, Signal::SIGKILL).unwrap();
            bell.until(None, || has_logged(EventKind::Died)).unwrap();
        })
    };
    within("Worker killed → recorded", median((0..ROUNDS).map(kill_one).collect()), Duration::from_millis(25));
}

pub fn sling() {
    let scratch = Scratch::new(1500, &format!("{REPORT}sw done --no-changes"), "");
    let mut starts = Starts::of(&scratch);
    let mut sling = |name: String| {
        come_to_rest(&scratch);
        starts.after(&mut scratch.sw(["sling", "start up", "--name", &name]))
    };
    let (mut plain, mut cold) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        cold.push(sling(format!("cold{round}")));
        come_to_rest(&scratch);
        let add = ["worktree", "add", "-q", "-b", &format!("plain{round}"), &format!("../plain{round}")];
        plain.push(time(|| run(scratch.command("git").args(add))));
    }
    for round in 0..ROUNDS {
        run(&mut scratch.sw(["drop", &format!("cold{round}")]));
    }
    let pooled = (0..ROUNDS).map(|round| sling(format!("pooled{round}"))).collect();
    let (plain, slack) = (("`git worktree add`", median(plain)), Duration::from_millis(15));
    against("`sling` → process started, new worktree of 1,500 files", median(cold), plain, 1.0, slack);
    against("`sling` → process started, from the pool", median(pooled), plain, 1.0 / 3.0, slack);
}

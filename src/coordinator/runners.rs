//! Starts runners, and learns of their deaths from their locks.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::thread::JoinHandle;

use anyhow::Result;

use crate::control::{self, ending};
use crate::model::ids::Token;
use crate::model::turn::{Outcome, Turn};
use crate::project::Project;
use crate::sys::doorbell::Waker;
use crate::sys::lock::{self, Lock};
use crate::sys::process::Cmd;
use crate::sys::{environment, process_tree};

pub struct Runners {
    common_dir: PathBuf,
    program: PathBuf,
    log: std::fs::File,
    waker: Waker,
    /// By the token, which a runner keeps when it goes on to another turn.
    watchers: HashMap<Token, JoinHandle<()>>,
}

impl Runners {
    pub fn new(project: &Project, waker: Waker) -> Result<Self> {
        let (common_dir, program) = (project.common_dir().to_owned(), project.program()?);
        Ok(Self { common_dir, program, log: control::open_log(project)?, waker, watchers: HashMap::new() })
    }

    pub fn start(&mut self, turn: &Turn, lock: Lock) {
        let runner = Cmd::new(&self.program)
            .args(["internal", "runner", &turn.id.to_string(), "--project"])
            .arg(&self.common_dir)
            .env(environment::mark(&turn.token), "1");
        let log = self.log.try_clone().map_or_else(|_| Stdio::null(), Stdio::from);
        self.follow(turn, Some(runner.spawn(lock.into_stdin(), Stdio::null(), log)));
    }

    /// Takes over the runners of an earlier coordinator, and any whose watcher has failed.
    pub fn watch<'a>(&mut self, turns: impl Iterator<Item = &'a Turn>) {
        self.watchers.retain(|_, watcher| !watcher.is_finished());
        for turn in turns.filter(|turn| turn.outcome.is_none()) {
            if !self.watchers.contains_key(&turn.token) {
                self.follow(turn, None);
            }
        }
    }

    fn follow(&mut self, turn: &Turn, started: Option<Result<Child>>) {
        let (id, token) = (turn.id, turn.token.clone());
        let (common_dir, waker) = (self.common_dir.clone(), self.waker.clone());
        let watcher = std::thread::spawn(move || {
            let outcome = match started.map(|started| Ok::<_, anyhow::Error>(started?.wait()?)) {
                // A runner exits cleanly only after it has recorded its outcome.
                Some(Ok(status)) if status.success() => return,
                Some(Err(error)) => Outcome::Died { why: format!("the worker's runner did not start: {error:#}") },
                Some(Ok(_)) | None => Outcome::Lost,
            };
            let last_turn = || -> Result<_> {
                let project = Project::find(Some(&common_dir))?;
                let turn =
                    project.store.open_turns()?.into_iter().find(|turn| turn.token == token && turn.outcome.is_none());
                Ok(turn.map(|turn| (turn.id, project.turn_lock(turn.id))))
            };
            let bury = || -> Result<()> {
                while let Some((id, lock_path)) = last_turn()? {
                    lock::wait_for_release(&lock_path);
                    ending::bury(&Project::find(Some(&common_dir))?.relaxed()?, id, &outcome)?;
                }
                Ok(())
            };
            while let Err(error) = bury() {
                tracing::error!("cannot close turn {id}: {error:#}");
                std::thread::sleep(super::RETRY_AFTER);
            }
            waker.wake();
        });
        self.watchers.insert(turn.token.clone(), watcher);
    }

    /// Ends the workers of a repository that has been deleted.
    pub fn abandon(&self) -> Result<()> {
        self.watchers.keys().try_for_each(process_tree::end_marked)
    }
}

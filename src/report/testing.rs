//! A repository whose store is filled by hand, with no coordinator and no processes.

use std::fs;

use crate::model::agent::{Agent, Engine, Orders, Progress, Work};
use crate::model::config::Checkout;
use crate::model::ids::{AgentName, Branch, Capability, CommitId, MessageId, RuntimeName, TaskId};
use crate::model::message::{Letter, MessageType};
use crate::model::role::Access;
use crate::model::task::{NewTask, TaskState};
use crate::project::Project;
use crate::store::Store;
use crate::sys::environment::Changes;
use crate::sys::git::Git;

pub struct Swarm {
    pub git: Git,
    project: Project,
    _dir: tempfile::TempDir,
}

impl Swarm {
    pub fn new() -> Self {
        let (dir, mut sealed) = (tempfile::tempdir().unwrap(), Changes::default());
        sealed.set("GIT_CONFIG_GLOBAL", "/dev/null").set("GIT_CONFIG_NOSYSTEM", "1");
        let git = Git::at(dir.path()).with(&sealed);
        git.cmd(["init", "--quiet"]).run().unwrap();
        let mut project = Project::find(Some(dir.path())).unwrap();
        project.create().unwrap();
        Self { git, project: project.relaxed().unwrap(), _dir: dir }
    }

    pub fn project(&self) -> Project {
        Project::find(Some(self.git.dir())).unwrap()
    }

    pub fn store(&self) -> &Store {
        &self.project.store
    }

    /// The files as they are now. A tree serves a diff as well as a commit does.
    pub fn snapshot(&self) -> CommitId {
        self.git.cmd(["add", "--all"]).run().unwrap();
        CommitId::new(self.git.cmd(["write-tree"]).text().unwrap())
    }

    /// No text is no file.
    pub fn put(&self, path: &str, text: &str) {
        let path = self.git.dir().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.is_empty() {
            fs::remove_file(path).unwrap();
        }
    }

    pub fn agent(&self, name: &str, state: TaskState) -> TaskId {
        self.agent_for(NewTask::default(), name, state)
    }

    pub fn agent_for(&self, task: NewTask, name: &str, state: TaskState) -> TaskId {
        let engine = Engine { runtime: RuntimeName::new("claude"), model: None };
        let checkout = Checkout { path: self.git.dir().to_owned(), configured: false };
        let orders = Orders::new(Capability::new("builder"), Access::Write, engine, Branch::new("trunk"), checkout);
        let (title, parent, name) = (format!("the task of {name}"), task.parent, AgentName::new(name));
        let progress = Progress { listening: true, ..Progress::default() };
        let added = self.store().write(|tx| {
            let task = tx.add_task(&NewTask { title: title.clone(), ..task })?;
            let agent = Agent { parent, state, progress, ..Agent::new(task, name, title, orders) };
            tx.save(&agent).map(|()| task)
        });
        added.unwrap()
    }

    /// An agent that is done, having changed one file.
    pub fn finished(&self, name: &str, path: &str, before: &str, after: &str) -> (TaskId, CommitId) {
        let [base, tip] = [before, after].map(|text| {
            self.put(path, text);
            self.snapshot()
        });
        let task = self.agent(name, TaskState::Done);
        let work = Work { tip: tip.clone(), files: vec![path.to_owned()], outside_scope: Vec::new() };
        let summary = Some(format!("What {name} did"));
        let progress = Progress { base: Some(base), work: Some(work), summary, ..Progress::default() };
        self.store().write(|tx| tx.update(task, |agent| agent.progress = progress)).unwrap();
        (task, tip)
    }

    pub fn ask(&self, from: &str, text: &str) -> MessageId {
        let letter = Letter::new(AgentName::new(from), MessageType::Question, text, text);
        self.store().write(|tx| tx.insert_message(&AgentName::human(), &letter, 0)).unwrap()
    }
}

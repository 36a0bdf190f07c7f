//! A repository and a home of the benchmark's own, with a coordinator running.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use sw::project::Project;

use crate::measure::run;

pub struct Scratch {
    pub root: PathBuf,
    pub repo: PathBuf,
    _dir: tempfile::TempDir,
}

/// A program that was built along with this one, by its path from the build's folder.
pub fn built(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(name)
}

impl Scratch {
    /// `agent` is the shell script that every worker runs.
    pub fn new(files: usize, agent: &str, config: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let scratch = Self { repo: root.join("repo"), root, _dir: dir };
        for index in 0..files {
            let text: String = (0..60).map(|line| format!("line {line} of file {index}\n")).collect();
            scratch.write(&Self::file(index), &text);
        }
        scratch.write("../.gitconfig", "[user]\nname = Bench\nemail = bench@example.com\n");
        scratch.write("../agent.sh", agent);
        scratch.sh("git init -q -b main && git add -A && git -c gc.auto=0 commit -qm Start && git gc -q");
        scratch.configure(config);
        run(&mut scratch.sw(["coordinator", "start"]));
        scratch
    }

    pub fn configure(&self, config: &str) {
        let script = self.root.join("agent.sh");
        self.write(
            ".sw/config.yaml",
            &format!("runtime: sh\nruntimes:\n  sh: {{command: [sh, {script:?}]}}\n{config}\n"),
        );
    }

    pub fn file(index: usize) -> String {
        format!("src/part{}/file{index}.txt", index % 40)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.root);
        command.env("TMUX_TMPDIR", &self.root).current_dir(&self.repo).stdin(Stdio::null());
        command
    }

    pub fn sw<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = self.command(built("sw"));
        command.args(args).stderr(Stdio::null());
        command
    }

    pub fn sh(&self, script: &str) {
        run(self.command("sh").args(["-c", script]));
    }

    pub fn status(&self) -> Value {
        serde_json::from_slice(&self.sw(["status", "--json"]).output().unwrap().stdout).unwrap()
    }

    pub fn project(&self) -> Project {
        Project::find(Some(&self.repo)).unwrap()
    }

    pub fn state(&self, name: impl AsRef<Path>) -> PathBuf {
        self.repo.join(".git/sw").join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        run(&mut self.sw(["coordinator", "stop"]));
    }
}

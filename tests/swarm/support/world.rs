//! A scratch repository, home and environment. Nothing of the machine's own reaches what runs here.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::model::MockModel;
use super::ran::Ran;
use super::tools;

pub const SW: &str = env!("CARGO_BIN_EXE_sw");
/// Only a test that has already failed takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Runs `scripts/NAME`, or else `scripts/any`, with `$TURN` counting from 1 and `$INPUT` naming a copy of its stdin.
/// `mark X` and `await X` let it meet the test, through `World::mark` and `World::await_mark`.
const AGENT: &str = r#"
echo >> "$WORLD/marks/$SW_AGENT.turns"
TURN=$(($(wc -l < "$WORLD/marks/$SW_AGENT.turns")))
INPUT="$WORLD/marks/$SW_AGENT.$TURN.input"
cat > "$INPUT"
mark() { : > "$WORLD/marks/$1"; }
await() { until [ -e "$WORLD/marks/$1" ]; do sleep 0.02; done; }
set -e
if [ -e "$WORLD/scripts/$SW_AGENT" ]; then . "$WORLD/scripts/$SW_AGENT"; else . "$WORLD/scripts/any"; fi
"#;

pub struct World {
    pub root: PathBuf,
    /// The user's checkout, on the branch `trunk`.
    pub repo: PathBuf,
    environment: Vec<(OsString, OsString)>,
    _dir: tempfile::TempDir,
}

impl World {
    /// A repository with one commit, whose default runtime runs the scripts given to `script`.
    pub fn new() -> Self {
        let world = Self::empty();
        world.git(["init", "--quiet", "--initial-branch=trunk"]);
        world.commit("README.md", "A project.\n");
        world.config("");
        world
    }

    /// Its `repo` is an empty folder. Every path has a space in it.
    pub fn empty() -> Self {
        let dir = tempfile::Builder::new().prefix("sw ").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for folder in ["my.app", "home", "tmp", "scripts", "marks"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        fs::write(root.join("agent.sh"), AGENT).unwrap();
        fs::write(root.join("home/.gitconfig"), "[user]\nname = Test\nemail = test@example.com\n").unwrap();
        let folder_of = |program: PathBuf| program.parent().unwrap().to_owned();
        let mut path = vec![folder_of(SW.into())];
        path.extend(["git", "tmux"].map(which::which).into_iter().flatten().map(folder_of));
        path.extend(["/usr/bin", "/bin"].map(PathBuf::from));
        let mut world = Self { repo: root.join("my.app"), root: root.clone(), environment: Vec::new(), _dir: dir };
        world
            .set("PATH", std::env::join_paths(path).unwrap())
            .set("HOME", root.join("home"))
            .set("TMPDIR", root.join("tmp"));
        world.set("TMUX_TMPDIR", root.join("tmp")).set("WORLD", &root).set("GIT_CONFIG_NOSYSTEM", "1");
        // Keeps `systemd-inhibit` away from the machine's own bus.
        world.set("DBUS_SYSTEM_BUS_ADDRESS", format!("unix:path={}/no-bus", root.display()).replace(' ', "%20"));
        world
    }

    /// A world whose default runtime is the real Claude Code, talking to the mock.
    pub fn with_claude(model: &MockModel) -> Self {
        let mut world = Self::new();
        world
            .prepend_path(&tools::bin_dir())
            .set("ANTHROPIC_BASE_URL", model.url())
            .set("ANTHROPIC_AUTH_TOKEN", "dummy-token-for-tests");
        world.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").set("CLAUDE_CODE_MAX_RETRIES", "0");
        world.write("../home/.config/sw/config.yaml", "runtime: claude\n");
        world
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.unset(name).environment.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.environment.retain(|(other, _)| other != name);
        self
    }

    pub fn prepend_path(&mut self, folder: &Path) -> &mut Self {
        let (_, path) = self.environment.iter().find(|(name, _)| name == "PATH").unwrap();
        let path = std::env::join_paths(std::iter::once(folder.to_owned()).chain(std::env::split_paths(path))).unwrap();
        self.set("PATH", path)
    }

    /// Replaces `.sw/config.yaml`. The scripted runtime is in the user-wide file, unless a test has replaced that.
    pub fn config(&self, yaml: &str) -> &Self {
        if !self.root.join("home/.config/sw/config.yaml").exists() {
            let scripted =
                format!("runtime: script\nruntimes:\n  script: {{command: [sh, {:?}]}}\n", self.root.join("agent.sh"));
            self.write(self.root.join("home/.config/sw/config.yaml"), &scripted);
        }
        self.write(".sw/config.yaml", yaml)
    }

    /// The shell script of one agent, or of `any`.
    pub fn script(&self, agent: &str, script: &str) -> &Self {
        self.write(self.root.join("scripts").join(agent), script)
    }

    /// The path is taken from the top of the checkout.
    pub fn write(&self, path: impl AsRef<Path>, content: &str) -> &Self {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.repo.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn commit(&self, path: &str, content: &str) -> &Self {
        self.write(path, content).git(["add", "--", path]);
        self.git(["commit", "--quiet", "--message", &format!("Change {path}"), "--", path]);
        self
    }

    /// A program in the checkout, with this world's environment and no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(&self.repo).stdin(Stdio::null());
        command
    }

    pub fn run(&self, command: &mut Command) -> Ran {
        Ran::new(format!("{:?}", command.get_args().collect::<Vec<_>>()), &command.output().unwrap())
    }

    pub fn sw<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Ran {
        self.run(self.command(SW).args(args))
    }

    pub fn sh(&self, script: &str) -> Ran {
        self.run(self.command("sh").args(["-c", script]))
    }

    #[track_caller]
    pub fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> String {
        self.run(self.command("git").args(args)).text()
    }

    /// Slings a scripted agent, and returns its task's id.
    #[track_caller]
    pub fn sling(&self, name: &str, script: &str, options: &[&str]) -> String {
        let title = format!("the task of {name}");
        let slung = self
            .script(name, script)
            .sw(["sling", &title, "--name", name, "--json"].into_iter().chain(options.iter().copied()));
        slung.json()["task"].as_str().unwrap().to_owned()
    }

    /// `sw wait`, which must end with this exit status.
    #[track_caller]
    pub fn wait(&self, code: i32) -> Ran {
        let ran = self.sw(["wait", "--timeout", &PATIENCE.as_secs().to_string()]);
        assert_eq!(ran.code, Some(code), "{}{}\n{}", ran.stdout, ran.stderr, self.diagnosis());
        ran
    }

    pub fn status(&self) -> Value {
        self.sw(["status", "--json"]).json()
    }

    /// The agent's entry in `status`, or null.
    pub fn agent(&self, name: &str) -> Value {
        self.status()["agents"]
            .as_array()
            .unwrap()
            .iter()
            .find(|agent| agent["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn task(&self, task: &str) -> Value {
        self.sw(["task", "show", task, "--json"]).json()
    }

    /// The messages that `sw mail` prints for these arguments.
    #[track_caller]
    pub fn mail(&self, args: &[&str]) -> Vec<Value> {
        self.sw([&["mail", "--json"], args].concat()).json()["messages"].as_array().unwrap().clone()
    }

    /// Requires the task's state, and this text in its reason.
    #[track_caller]
    pub fn expect(&self, task: &str, state: &str, reason: &str) {
        let task = self.task(task);
        assert!(
            task["state"] == state && task["reason"].as_str().unwrap_or_default().contains(reason),
            "{task:#}\n{}",
            self.diagnosis()
        );
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}\n{}", self.diagnosis());
            std::thread::sleep(Duration::from_millis(15));
        }
    }

    #[track_caller]
    pub fn until_state(&self, agent: &str, state: &str) {
        self.until(&format!("{agent} is {state}"), || self.agent(agent)["state"] == state);
    }

    pub fn mark(&self, name: &str) {
        self.write(self.root.join("marks").join(name), "");
    }

    #[track_caller]
    pub fn await_mark(&self, name: &str) {
        self.until(&format!("an agent marks {name}"), || self.root.join("marks").join(name).exists());
    }

    /// How many turns a scripted agent has begun.
    pub fn turns(&self, agent: &str) -> usize {
        fs::read_to_string(self.root.join(format!("marks/{agent}.turns"))).map_or(0, |lines| lines.len())
    }

    /// What a scripted agent got on stdin.
    #[track_caller]
    pub fn input(&self, agent: &str, turn: usize) -> String {
        self.read(self.root.join(format!("marks/{agent}.{turn}.input")))
    }

    pub fn log(&self) -> String {
        self.sw(["log"]).stdout
    }

    fn diagnosis(&self) -> String {
        let daemon_log = fs::read_to_string(self.repo.join(".git/sw/coordinator.log")).unwrap_or_default();
        format!("{}\n{}\n{}\n{daemon_log}", self.sw(["status"]).stdout, self.sw(["mail", "list"]).stdout, self.log())
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.repo.exists() {
            self.sw(["coordinator", "stop"]);
        }
    }
}

/// Sends SIGKILL to a pid that sw has reported.
pub fn kill_9(pid: &Value) {
    kill(Pid::from_raw(pid.as_i64().expect("a pid").try_into().unwrap()), Signal::SIGKILL).unwrap();
}

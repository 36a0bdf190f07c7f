//! Workers in real tmux. Every server here is the test's own, under its world's `TMUX_TMPDIR`.

mod steering;
mod unattended;
mod view;

use std::ops::{Deref, DerefMut};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::World;
use crate::support::model::MockModel;
use crate::support::world::SW;

/// The socket of a second server, whose panes stand for a person's terminals.
const TERMINALS: &str = "terminals";
/// Marks `busy`, and waits for the mark `go`.
pub const PAUSE: &str = r#"touch "$WORLD/marks/busy"; until [ -e "$WORLD/marks/go" ]; do sleep 0.02; done"#;

/// A world whose tmux servers end with it.
pub struct Desk<W: Deref<Target = World> = Box<World>>(pub W);

/// A person who is looking at a session.
struct Onlooker(Child);

impl Desk {
    fn scripted() -> Self {
        Self(World::new().into())
    }

    /// The user has run Claude Code in their checkout before.
    fn with_claude(model: &MockModel) -> Self {
        let desk = Self(World::with_claude(model).into());
        let trusted = json!({ desk.repo.to_str().unwrap(): { "hasTrustDialogAccepted": true } });
        desk.claude_state(&json!({ "hasCompletedOnboarding": true, "projects": trusted }));
        desk
    }

    fn claude_state(&self, state: &serde_json::Value) {
        self.write("../home/.claude.json", &state.to_string());
    }
}

impl<W: Deref<Target = World>> Desk<W> {
    #[track_caller]
    pub fn tmux<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> String {
        self.run(self.command("tmux").arg("-u").args(args)).text()
    }

    pub fn sessions(&self) -> Vec<String> {
        let listed = self.run(self.command("tmux").args(["list-sessions", "-F", "#{session_name}"]));
        listed.stdout.lines().map(str::to_owned).collect()
    }

    /// `sw attach` with no terminal. Returns the session.
    #[track_caller]
    pub fn attach(&self, agent: &str) -> String {
        let printed = self.sw(["attach", agent]).text();
        let session = printed.strip_prefix("tmux attach -t ").expect("a command to type");
        assert_eq!(self.agent(agent)["tmux"], session);
        assert!(self.sessions().iter().any(|other| other == session), "{}", self.log());
        session.to_owned()
    }

    #[track_caller]
    pub fn await_session(&self, agent: &str) -> String {
        let mut session = None;
        self.until(&format!("{agent} is in tmux"), || {
            session = self.agent(agent)["tmux"].as_str().map(str::to_owned);
            session.is_some()
        });
        session.unwrap()
    }

    /// All of the session's panes.
    pub fn screen(&self, session: &str) -> String {
        let panes = self.run(self.command("tmux").args(["list-panes", "-F", "#{pane_id}", "-t", &exactly(session)]));
        panes
            .stdout
            .lines()
            .map(|pane| self.run(self.command("tmux").args(["-u", "capture-pane", "-p", "-J", "-t", pane])).stdout)
            .collect()
    }

    #[track_caller]
    pub fn until_shown(&self, session: &str, text: &str) {
        self.until(&format!("{session} shows {text:?}"), || self.screen(session).contains(text));
    }

    #[track_caller]
    pub fn draft(&self, session: &str, text: &str) {
        self.tmux(["send-keys", "-t", &exactly(session), "-l", text]);
        self.until_shown(session, text);
    }

    #[track_caller]
    pub fn press(&self, session: &str, key: &str) {
        self.tmux(["send-keys", "-t", &exactly(session), key]);
    }

    #[track_caller]
    pub fn type_line(&self, session: &str, text: &str) {
        self.draft(session, text);
        // Straight after a burst of text, Enter can be taken for part of a paste.
        self.press(session, "End");
        self.press(session, "Enter");
    }

    #[track_caller]
    pub fn until_logged(&self, text: &str) {
        self.until(&format!("the log has {text:?}"), || self.log().contains(text));
    }

    /// `sw attach` in a terminal that is large enough to leave the session its size.
    pub fn open_terminal(&self, agent: &str, session: &str) {
        self.tmux(["-L", TERMINALS, "new-session", "-d", "-x", "160", "-y", "49", SW, "attach", agent]);
        self.until("the terminal shows the worker", || self.watched() == session);
    }

    /// Unlike `press`, this is a key that tmux sees a person press.
    pub fn press_in_terminal(&self, key: &str) {
        self.tmux(["-L", TERMINALS, "send-keys", key]);
    }

    /// The sessions that clients show.
    fn watched(&self) -> String {
        self.tmux(["list-clients", "-F", "#{session_name}"])
    }

    fn look_at(&self, session: &str) -> Onlooker {
        let mut client = self.command("tmux");
        client.args(["-C", "attach", "-t", session]).stdin(Stdio::piped()).stdout(Stdio::null());
        let onlooker = Onlooker(client.spawn().unwrap());
        self.until("a client is attached", || self.watched() == session);
        onlooker
    }
}

fn exactly(session: &str) -> String {
    format!("={session}:")
}

fn last_request(model: &MockModel, agent: &str) -> String {
    model.requests_of(agent).last().expect("a request").text()
}

fn is_running(pid: &str) -> bool {
    sw::sys::process_tree::is_running(pid.trim().parse().expect("a pid"))
}

impl<W: Deref<Target = World>> Deref for Desk<W> {
    type Target = W;
    fn deref(&self) -> &W {
        &self.0
    }
}

impl DerefMut for Desk {
    fn deref_mut(&mut self) -> &mut Box<World> {
        &mut self.0
    }
}

impl<W: Deref<Target = World>> Drop for Desk<W> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.sessions().iter().for_each(|session| eprintln!("{session}:\n{}", self.screen(session).trim_end()));
        }
        self.sw(["coordinator", "stop"]);
        let uid = nix::unistd::getuid();
        for name in ["default", TERMINALS] {
            let socket = self.root.join(format!("tmp/tmux-{uid}/{name}"));
            // A test may have taken tmux off the world's PATH.
            self.run(self.command(which::which("tmux").unwrap()).arg("-S").arg(socket).arg("kill-server"));
        }
    }
}

impl Drop for Onlooker {
    /// A client in control mode leaves when its stdin closes.
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

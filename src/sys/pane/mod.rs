//! Runs a command in a tmux pane, and follows it from outside.
//!
//! tmux starts only a keeper, which gets the command and its whole environment over a private socket. So nothing of
//! either is on a tmux command line, and the server's own environment counts for nothing. The command's hooks call
//! the same socket.

pub mod keeper;

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use super::doorbell::Listener;
use super::latch::Latch;
use super::process::{Cmd, Exit};
use super::tmux::{self, PaneId};
use super::{environment, process_tree};
use crate::model::ids::{TmuxSession, Token};

/// Names the private folder, for the command's hooks.
const FOLDER_VARIABLE: &str = "SW_PANE";
const SOCKET: &str = "socket";
const TOKEN: &str = "token";
const START_PATIENCE: Duration = Duration::from_secs(30);

/// What the keeper is to run.
#[derive(Default, Serialize, Deserialize)]
struct Request {
    program: OsString,
    args: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    dir: OsString,
    /// A file for stdin, in place of the terminal.
    input: Option<OsString>,
}

/// The first line on a connection.
#[derive(Serialize, Deserialize)]
enum Caller {
    Keeper,
    Hook(Value),
    Sleeper,
}

/// What the keeper says.
#[derive(Serialize, Deserialize)]
enum Word {
    Started(Result<u32, String>),
    Exited(i32),
    Killed(i32),
    HungUp,
}

pub enum Event {
    /// A hook's input. The hook waits for the answer, or for that to be dropped.
    Hook(Value, Answer),
    /// A hook that waits in the background for something to wake the command with.
    Sleeper(Answer),
    Exited(Exit),
    /// The pane, its session or the server was killed.
    Gone,
    Rung,
    Cancelled,
    Deadline,
}

pub struct Answer(UnixStream);

pub struct Pane {
    pub id: PaneId,
    pub pid: u32,
    events: mpsc::Receiver<Event>,
    sender: mpsc::Sender<Event>,
    token: Token,
    /// `None` once it has been ended.
    session: Option<TmuxSession>,
    _folder: TempDir,
}

pub struct Place<'a> {
    pub session: &'a TmuxSession,
    /// The program that has the `pane` commands.
    pub sw: &'a Path,
    /// Marks the keeper, and so all below it.
    pub token: &'a Token,
}

impl Pane {
    /// Returns when the command runs.
    pub fn open(place: &Place, cmd: Cmd, input: Option<&Path>) -> Result<Self> {
        // A socket's path has to be short, which neither the repository's nor `TMPDIR` need be.
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("sw-pane-").permissions(private).tempdir_in("/tmp")?;
        std::fs::write(folder.path().join(TOKEN), place.token.as_str())?;
        let listener = UnixListener::bind(folder.path().join(SOCKET))?;
        let request = Request::of(cmd.env(FOLDER_VARIABLE, folder.path()), input);
        let dir = PathBuf::from(&request.dir);
        let ((sender, events), (started, start)) = (mpsc::channel(), mpsc::channel());
        let switchboard = sender.clone();
        std::thread::spawn(move || serve(&listener, request, &started, &switchboard));

        let args = ["pane".as_ref(), "keep".as_ref(), folder.path().as_os_str()];
        let id = tmux::open(place.session, &dir, place.sw, &args)?;
        let (token, session) = (place.token.clone(), Some(place.session.clone()));
        let mut pane = Self { id, pid: 0, events, sender, token, session, _folder: folder };
        match start.recv_timeout(START_PATIENCE) {
            Ok(started) => pane.pid = started.map_err(anyhow::Error::msg)?,
            Err(_) => bail!("the pane of the tmux session {} did not start", place.session),
        }
        Ok(pane)
    }

    /// Makes the latch and the bell sources of events too.
    pub fn heed(&self, latch: &Latch, bell: Listener) {
        let (latch, on_latch, on_bell) = (latch.clone(), self.sender.clone(), self.sender.clone());
        std::thread::spawn(move || latch.wait(None, None).is_ok() && on_latch.send(Event::Cancelled).is_ok());
        std::thread::spawn(move || while bell.wait(None) && on_bell.send(Event::Rung).is_ok() {});
    }

    pub fn next(&self, deadline: Option<Instant>) -> Event {
        let event = match deadline {
            Some(deadline) => self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
            None => self.events.recv().ok(),
        };
        event.unwrap_or(Event::Deadline)
    }

    /// Ends the command, all that it started, and the session.
    pub fn end(&mut self) -> Result<()> {
        let Some(session) = self.session.take() else { return Ok(()) };
        // No hook is left waiting for an answer, which would hold the command up.
        self.events = mpsc::channel().1;
        tmux::dismiss(&session).and(process_tree::end_marked(&self.token)).and(tmux::kill(&session))
    }
}

impl Drop for Pane {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            tracing::error!("{error:#}");
        }
    }
}

impl Request {
    fn of(cmd: Cmd, input: Option<&Path>) -> Self {
        let mut request = Self { input: input.map(Into::into), ..Self::default() };
        cmd.configure(|command| {
            let changes: Vec<_> = command.get_envs().collect();
            let inherited = std::env::vars_os().filter(|(name, _)| changes.iter().all(|(other, _)| other != name));
            let set = changes.iter().filter_map(|(name, value)| Some((name.into(), (*value)?.into())));
            request.environment = inherited.chain(set).collect();
            request.program = command.get_program().into();
            request.args = command.get_args().map(Into::into).collect();
            request.dir = command.get_current_dir().unwrap_or(Path::new("/")).into();
        });
        request
    }
}

fn serve(
    listener: &UnixListener,
    request: Request,
    started: &mpsc::Sender<Result<u32, String>>,
    events: &mpsc::Sender<Event>,
) {
    let mut request = Some(request);
    for stream in listener.incoming().flatten() {
        // A caller speaks at once, and then says no more until it has been answered.
        let event = match receive(&mut BufReader::new(&stream)) {
            Some(Caller::Hook(input)) => Event::Hook(input, Answer(stream)),
            Some(Caller::Sleeper) => Event::Sleeper(Answer(stream)),
            Some(Caller::Keeper) => {
                let (request, started, events) = (request.take(), started.clone(), events.clone());
                std::thread::spawn(move || follow_keeper(&stream, &request?, &started, &events));
                continue;
            }
            None => continue,
        };
        // With nobody listening the event is dropped, which answers its caller.
        let _ = events.send(event);
    }
}

/// The connection stays open for as long as the keeper lives, since its end tells the keeper to clear up.
fn follow_keeper(
    stream: &UnixStream,
    request: &Request,
    started: &mpsc::Sender<Result<u32, String>>,
    events: &mpsc::Sender<Event>,
) -> Option<()> {
    send(stream, request).ok()?;
    let mut words = BufReader::new(stream);
    while let Some(word) = receive(&mut words) {
        let _ = match word {
            Word::Started(pid) => started.send(pid).ok(),
            Word::Exited(code) => events.send(Event::Exited(Exit::Code(code))).ok(),
            Word::Killed(signal) => events.send(Event::Exited(Exit::Signal(signal))).ok(),
            Word::HungUp => events.send(Event::Gone).ok(),
        };
    }
    events.send(Event::Gone).ok()
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> Result<()> {
    Ok(stream.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}

/// `None` when the other side has gone.
fn receive<T: DeserializeOwned>(stream: &mut impl BufRead) -> Option<T> {
    serde_json::from_str(&stream.lines().next()?.ok()?).ok()
}

impl Answer {
    /// A hook that has timed out needs no answer.
    pub fn give(self, text: &str) {
        let _ = send(&self.0, &text);
    }
}

fn call(caller: &Caller) -> Result<Option<String>> {
    let folder = environment::get(FOLDER_VARIABLE).context("this command is for the hooks of a worker in tmux")?;
    let stream = UnixStream::connect(Path::new(&folder).join(SOCKET)).context("the worker's runner has gone")?;
    send(&stream, caller)?;
    Ok(receive(&mut BufReader::new(stream)))
}

/// For a hook: passes its input on, and returns the answer.
pub fn report(input: Value) -> Result<Option<String>> {
    call(&Caller::Hook(input))
}

/// For a hook in the background: blocks until there is something to wake the command with, or a newer hook waits.
pub fn sleep() -> Result<Option<String>> {
    call(&Caller::Sleeper)
}

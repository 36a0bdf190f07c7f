//! Sessions on the user's default tmux server. No command here goes through a shell, or holds a secret.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;

use super::process::Cmd;
use super::{environment, process_tree};
use crate::model::failure::failure;
use crate::model::ids::TmuxSession;

const PATIENCE: Duration = Duration::from_secs(20);

/// A server keeps the environment of whoever starts it and gives it to every later session, the user's own too. So
/// tmux gets what a login would have, and neither a key nor the mark of a turn.
const LOGIN_VARIABLES: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "PATH",
    "LANG",
    "TZ",
    "TERM",
    "TMPDIR",
    "TMUX_TMPDIR",
    "EDITOR",
    "VISUAL",
    "SSH_AUTH_SOCK",
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
];
const LOGIN_PREFIXES: &[&str] = &["LC_", "XDG_"];

/// What tmux tells a pane's process about its terminal.
pub(super) const PANE_VARIABLES: &[&str] =
    &["TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE"];

/// A pane's id, which no setting or renaming changes.
pub struct PaneId(String);

pub fn require() -> Result<()> {
    let missing = |_| failure("tmux is not installed", "install it; all but `sw attach` and `--tmux` works without it");
    which::which("tmux").map(drop).map_err(missing)
}

fn tmux<'a>(args: impl IntoIterator<Item = &'a str>) -> Cmd {
    let is_of_login = |name: &OsStr| {
        let name = name.to_string_lossy();
        LOGIN_VARIABLES.contains(&&*name) || LOGIN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    let login = std::env::vars_os().filter(|(name, _)| is_of_login(name));
    Cmd::new("tmux").configure(|command| _ = command.env_clear().envs(login)).args(args).timeout(PATIENCE)
}

/// A bare name would also match any session that starts with it.
fn exactly(session: &TmuxSession) -> String {
    format!("={session}:")
}

/// tmux takes a final `;` in any argument for the end of a command.
fn literal(word: &OsStr) -> OsString {
    word.as_bytes()
        .strip_suffix(b";")
        .map_or_else(|| word.to_owned(), |rest| OsString::from_vec([rest, b"\\;"].concat()))
}

/// A folder's name is also expanded as a format.
fn literal_folder(dir: &Path) -> OsString {
    let pieces: Vec<&[u8]> = dir.as_os_str().as_bytes().split(|byte| *byte == b'#').collect();
    literal(OsStr::from_bytes(&pieces.join(b"##".as_slice())))
}

/// Makes a detached session, in place of any of that name. Its pane runs `program` directly, which tmux does only if
/// there is at least one argument.
pub fn open(session: &TmuxSession, dir: &Path, program: &Path, args: &[&OsStr]) -> Result<PaneId> {
    const TRIES: u32 = 3;
    require()?;
    // A server that this starts must not become a child of this process, whose tree is ended with its turn.
    process_tree::adopt_orphans(false)?;
    let target = exactly(session);
    // The swarm's own copy of sw is first on a runner's PATH, and is not for the user's shells.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(std::env::split_paths(&path).filter(|dir| Some(&**dir) != program.parent()))?;
    let mut tries = 1;
    loop {
        kill(session)?;
        let made =
            tmux(["new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "160", "-y", "48", "-s", session.as_str()])
                .args(["-c".into(), literal_folder(dir), "--".into(), literal(program.as_os_str())])
                .args(args.iter().copied().map(literal))
                .args([";", "set-option", "-t", &target, "destroy-unattached", "off"])
                .args([";", "set-option", "-w", "-t", &target, "remain-on-exit", "off"])
                .dir(Path::new("/"))
                .env("PATH", &path)
                .text();
        match made {
            // A server that has just lost its last session drops the clients that reach it while it exits.
            Err(_) if tries < TRIES => tries += 1,
            // The user's config may print something first.
            made => return Ok(PaneId(made?.lines().last().unwrap_or_default().to_owned())),
        }
    }
}

pub fn exists(session: &TmuxSession) -> Result<bool> {
    Ok(tmux(["has-session", "-t", &exactly(session)]).answer()?.is_some())
}

/// Does nothing if there is no such session.
pub fn kill(session: &TmuxSession) -> Result<()> {
    dismiss(session)?;
    tmux(["kill-session", "-t", &exactly(session)]).answer().map(drop)
}

/// For a session that is about to end.
pub fn dismiss(session: &TmuxSession) -> Result<()> {
    send_clients_back(&exactly(session))
}

/// Each client that came from another session goes back there. tmux would choose the one that was used last, by anyone.
fn send_clients_back(target: &str) -> Result<()> {
    let clients = tmux(["-u", "list-clients", "-t", target, "-F", "#{client_name} #{client_last_session}"]).answer()?;
    for (client, last) in clients.unwrap_or_default().lines().filter_map(|line| line.split_once(' ')) {
        // Two processes may both do this, and a second `switch-client -l` would undo the first.
        if !last.is_empty() {
            tmux(["switch-client", "-c", client, "-t", &format!("={last}:")]).answer()?;
        }
    }
    Ok(())
}

/// Becomes a tmux client that shows the session or, inside that same server, moves the present client there.
pub fn enter(session: &TmuxSession) -> Result<()> {
    let target = exactly(session);
    let socket = tmux(["display-message", "-p", "-t", &target, "#{socket_path}"]).text()?;
    let is_inside = environment::get("TMUX").is_some_and(|own| own.starts_with(&format!("{socket},")));
    if is_inside {
        // When the session ends, the person is not thrown out of tmux with it.
        let stay = ["set-option", "-t", &target, "detach-on-destroy", "off", ";"];
        return Cmd::new("tmux").args(stay).args(["switch-client", "-t", &target]).run().map(drop);
    }
    let client = Cmd::new("tmux").configure(|command| _ = command.env_remove("TMUX"));
    Err(client.args(["attach-session", "-t", &target]).exec(Stdio::inherit()))
}

impl PaneId {
    /// The pane that this process runs in.
    pub fn own() -> Option<Self> {
        environment::get("TMUX_PANE").map(Self)
    }

    /// Whether a client shows the pane's session.
    pub fn is_watched(&self) -> Result<bool> {
        Ok(tmux(["list-clients", "-t", &self.0]).answer()?.is_some_and(|clients| !clients.is_empty()))
    }

    /// The text on the screen, which is none if the pane has gone.
    pub fn screen(&self) -> Result<String> {
        Ok(tmux(["-u", "capture-pane", "-p", "-J", "-t", &self.0]).answer()?.unwrap_or_default().trim().to_owned())
    }

    /// Whether keys would reach the pane's program and no other, and nobody has pressed one just now.
    pub fn is_free_for_keys(&self) -> Result<bool> {
        const QUIET_SECONDS: i64 = 2;
        let modes = tmux(["display-message", "-p", "-t", &self.0, "#{pane_in_mode}#{pane_synchronized}"]).answer()?;
        let activity = tmux(["list-clients", "-t", &self.0, "-F", "#{client_activity}"]).answer()?.unwrap_or_default();
        let quiet_since = jiff::Timestamp::now().as_second() - QUIET_SECONDS;
        let is_quiet = activity.lines().all(|second| second.parse().is_ok_and(|second: i64| second < quiet_since));
        Ok(is_quiet && modes.is_some_and(|modes| modes.trim() == "00"))
    }

    /// No dialog takes a paste for its shortcuts. The text is on a command line.
    pub fn paste(&self, text: &'static str) -> Result<()> {
        let buffer = format!("sw{}", self.0);
        let set = tmux(["set-buffer", "-b", &buffer, text, ";"]);
        set.args(["paste-buffer", "-d", "-p", "-b", &buffer, "-t", &self.0]).answer().map(drop)
    }

    pub fn press_enter(&self) -> Result<()> {
        tmux(["send-keys", "-t", &self.0, "Enter"]).answer().map(drop)
    }

    /// Opens the user's own shell below the pane.
    pub fn add_shell(&self, dir: &Path) -> Result<()> {
        tmux(["split-window", "-v", "-t", &self.0, "-c"]).arg(literal_folder(dir)).run().map(drop)
    }

    pub fn kill_session(&self) -> Result<()> {
        send_clients_back(&self.0)?;
        tmux(["kill-session", "-t", &self.0]).answer().map(drop)
    }
}

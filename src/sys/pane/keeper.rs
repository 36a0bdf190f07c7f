//! The process in the pane. It is the parent of the command, and adopts the command's orphans.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::{Caller, Request, SOCKET, TOKEN, Word, receive, send};
use crate::model::ids::Token;
use crate::sys::process::{Cmd, set_or_remove, wait_readable};
use crate::sys::tmux::PANE_VARIABLES;
use crate::sys::{environment, files, process_tree};

/// Lives until it is told to end and has no child left, or until the runner has gone.
pub fn keep(folder: &Path) -> Result<()> {
    let token = Token::new(files::read_text(&folder.join(TOKEN))?);
    let mark = environment::mark(&token);
    // Other processes can see only the environment that this one was started with.
    if environment::get(&mark).is_none() {
        let marked = Cmd::new(std::env::current_exe()?).args(std::env::args_os().skip(1)).env(mark, "1");
        return Err(marked.exec(Stdio::inherit()));
    }
    process_tree::adopt_orphans(true)?;
    let (children, hang_ups) = (catch(&[libc::SIGCHLD])?, catch(&[libc::SIGHUP])?);
    let (endings, suspensions) = (catch(&[libc::SIGTERM])?, catch(&[libc::SIGTSTP])?);
    // These keys are meant for the command.
    let _keys = catch(&[libc::SIGINT, libc::SIGQUIT])?;

    let runner = UnixStream::connect(folder.join(SOCKET))?;
    send(&runner, &Caller::Keeper)?;
    let request = receive(&mut BufReader::new(&runner)).context("the runner has gone")?;
    let started = start(request).map_err(|error| format!("{error:#}"));
    let command = started.as_ref().ok().copied();
    // If the runner has gone, the loop finds that out.
    let tell = |word: Word| _ = send(&runner, &word);
    tell(Word::Started(started));

    let mut is_ending = false;
    loop {
        let sources = [&runner, &children, &hang_ups, &endings, &suspensions];
        if wait_readable(&sources.map(|source| Some(source.as_fd())), None)?[0] {
            return process_tree::end_marked(&token).and(files::remove(folder));
        }
        if has_come(&hang_ups) {
            tell(Word::HungUp);
        }
        is_ending |= has_come(&endings);
        let mut is_suspended = has_come(&suspensions);
        has_come(&children);
        loop {
            let is_command = |pid: Pid| command == Some(pid.as_raw().cast_unsigned());
            match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED)) {
                Ok(WaitStatus::Exited(pid, code)) if is_command(pid) => tell(Word::Exited(code)),
                Ok(WaitStatus::Signaled(pid, signal, _)) if is_command(pid) => tell(Word::Killed(signal as i32)),
                Ok(WaitStatus::Stopped(pid, _)) => is_suspended |= is_command(pid),
                Ok(WaitStatus::StillAlive) => break,
                Ok(_) => {}
                Err(Errno::ECHILD) if is_ending => return Ok(()),
                Err(Errno::ECHILD) => break,
                Err(error) => return Err(error.into()),
            }
        }
        // After Ctrl-Z there is no shell here in which to type `fg`.
        if is_suspended {
            kill(Pid::from_raw(0), Signal::SIGCONT)?;
        }
    }
}

fn start(request: Request) -> Result<u32> {
    let terminal = PANE_VARIABLES.iter().map(|name| (name, std::env::var_os(name)));
    let cmd = Cmd::new(request.program).args(request.args).configure(|command| {
        command.env_clear().envs(request.environment).current_dir(request.dir);
        for (name, value) in terminal {
            set_or_remove(command, name.as_ref(), value.as_deref());
        }
    });
    let stdin = request.input.map(File::open).transpose()?.map_or_else(Stdio::inherit, Stdio::from);
    Ok(cmd.spawn(stdin, Stdio::inherit(), Stdio::inherit())?.id())
}

/// A socket that can be read once one of the signals has come. Unlike ignoring them, this is not passed to children.
fn catch(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    for signal in signals {
        signal_hook::low_level::pipe::register(*signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

fn has_come(mut signals: &UnixStream) -> bool {
    signals.read(&mut [0; 256]).is_ok()
}

//! `sw dashboard`: owns the terminal, and sleeps until a key, a signal or a change.

mod app;
mod card;
mod frame;
mod home;
mod keys;
mod pages;
mod text;

use std::io::{self, IsTerminal, Read};
use std::process::Stdio;
use std::sync::mpsc::{self, Sender};

use anyhow::Result;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::{cursor, execute, terminal};

pub use self::app::Screen;
use self::app::{App, Errand};
use self::keys::Effect;
use super::act::{self, Done};
use super::pulse;
use crate::model::action::Action;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::project::Project;
use crate::sys::process::Cmd;

enum Wake {
    Input(io::Result<Event>),
    Change,
    Finished(Errand, Result<Done>),
    Signal,
}

/// Gives the terminal back when it is dropped, and before a panic is reported.
struct Takeover(DefaultTerminal);

impl Takeover {
    fn new() -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            Self::leave();
            report(panic);
        }));
        let mut takeover = Self(DefaultTerminal::new(ratatui::backend::CrosstermBackend::new(io::stdout()))?);
        takeover.enter()?;
        Ok(takeover)
    }

    /// Pasted text must arrive as one event, or its letters would be taken for commands.
    fn enter(&mut self) -> Result<()> {
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), terminal::EnterAlternateScreen, EnableBracketedPaste)?;
        // This forgets what was drawn. `clear` would ask the terminal where its cursor is, and wait.
        Ok(self.0.resize(self.0.size()?.into())?)
    }

    fn lend(&mut self, borrower: impl FnOnce() -> Result<()>) -> Result<()> {
        Self::leave();
        borrower()?;
        self.enter()
    }

    fn leave() {
        // The terminal may have gone, and then there is nothing to restore.
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), DisableBracketedPaste, terminal::LeaveAlternateScreen, cursor::Show);
    }
}

impl Drop for Takeover {
    fn drop(&mut self) {
        let _ = self.0.show_cursor();
        Self::leave();
    }
}

pub fn run(project: Project, screen: Screen) -> Result<()> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(failure(
            "the dashboard needs a terminal",
            "`sw status` prints the same, and `sw serve` shows it in a browser",
        ));
    }
    let (sender, wakes) = mpsc::channel();
    let changes = sender.clone();
    pulse::start(&project, move || drop(changes.send(Wake::Change)))?;
    forward_signals(sender.clone())?;
    let mut app = App::new(project, screen)?;
    let mut terminal = Takeover::new()?;
    let read_next = forward_input(sender.clone());
    let mut to_visit = None;
    loop {
        terminal.0.draw(|frame| frame::draw(frame, &mut app))?;
        let mut has_changed = false;
        for wake in std::iter::once(wakes.recv()?).chain(wakes.try_iter()) {
            match wake {
                Wake::Change => has_changed = true,
                Wake::Finished(errand, result) => {
                    if let (Action::Attach { task }, Ok(_)) = (&errand.offer.request, &result) {
                        to_visit = Some(*task);
                        // This ends the wait for a key, which would otherwise take the first one from tmux.
                        signal_hook::low_level::raise(libc::SIGWINCH)?;
                    }
                    app.finish(errand, result);
                }
                Wake::Signal => return Ok(()),
                Wake::Input(event) => {
                    match keys::handle(&mut app, event?) {
                        Some(Effect::Quit) => return act::catch_up(&app.project.store),
                        Some(Effect::Perform(errand)) => perform_aside(&app.project, errand, sender.clone()),
                        None => {}
                    }
                    if let Some(task) = to_visit.take() {
                        terminal.lend(|| visit(&app.project, task))?;
                    }
                    read_next.send(())?;
                }
            }
        }
        if has_changed {
            app.refresh();
        }
    }
}

/// `sw attach` becomes the tmux client, so it gets a process of its own. Returns when the person has left tmux.
fn visit(project: &Project, task: TaskId) -> Result<()> {
    let attach = Cmd::new(project.program()?).args(["attach", &task.to_string(), "--project"]).arg(project.here());
    attach.spawn(Stdio::inherit(), Stdio::inherit(), Stdio::inherit())?.wait()?;
    Ok(())
}

/// Stopping an agent can take seconds, and the screen must stay alive meanwhile.
fn perform_aside(project: &Project, errand: Errand, results: Sender<Wake>) {
    let here = project.here().to_owned();
    std::thread::spawn(move || {
        let project = Project::find(Some(&here));
        let result = project.and_then(|mut project| act::perform(&mut project, &errand.offer.request, &errand.text));
        results.send(Wake::Finished(errand, result)).is_ok()
    });
}

/// Reads one event for each `()` that it is sent, so that no key is stolen while tmux has the terminal.
fn forward_input(events: Sender<Wake>) -> Sender<()> {
    let (read_next, permits) = mpsc::channel();
    std::thread::spawn(move || while events.send(Wake::Input(event::read())).is_ok() && permits.recv().is_ok() {});
    read_next
}

fn forward_signals(wakes: Sender<Wake>) -> Result<()> {
    let (mut signals, writer) = io::pipe()?;
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT] {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    std::thread::spawn(move || signals.read_exact(&mut [0]).is_ok() && wakes.send(Wake::Signal).is_ok());
    Ok(())
}

#[cfg(test)]
mod tests;

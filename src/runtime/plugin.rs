//! What the CLIs that load JavaScript share: the modules through which a plugin calls sw, and reading what it reports
//! from a terminal.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::events::{Dialect, Events, text};
use super::growing::GrowingFile;
use super::{Cue, Ending, Launch, Observer, Reader, ScreenReader, Signal, credentials};
use crate::sys::files;
use crate::sys::process::Exit;

/// hooks/pane.js appends to this file.
const EVENTS: &str = "events.jsonl";

impl Launch<'_> {
    /// Writes what the plugins import and read, and in a terminal the prompt.
    pub(super) fn prepare_plugins(&self) -> Result<()> {
        let turn = json!({
            "sw": self.sw,
            "keys": Vec::from_iter(credentials::all_keys()),
            "inTerminal": self.interactive,
            "session": self.session,
            "model": self.model_with_provider(),
        });
        self.file("turn.json", turn.to_string())?;
        self.file("sw.js", include_str!("../../hooks/sw.js"))?;
        if !self.interactive {
            return Ok(());
        }
        self.file("pane.js", include_str!("../../hooks/pane.js"))?;
        self.file("prompt.md", self.prompt)?;
        files::remove(&self.dir.join(EVENTS))
    }

    /// Writes a plugin that is loaded only in a terminal.
    pub(super) fn terminal_plugin(&self, name: &str, source: &str) -> Result<Option<PathBuf>> {
        self.interactive.then(|| self.file(name, source)).transpose()
    }
}

/// Follows a CLI whose plugin records the events that it would print if it were headless.
pub struct Reports<D> {
    lines: GrowingFile,
    events: Events<D>,
    /// For a CLI that can ask a question of which its plugin does not hear.
    screen_reader: Option<ScreenReader>,
}

impl<D: Dialect> Reports<D> {
    pub fn new(dialect: D, launch: &Launch, screen_reader: Option<ScreenReader>) -> Self {
        Self { lines: GrowingFile::new(launch.dir.join(EVENTS)), events: Events::new(dialect, launch), screen_reader }
    }

    fn read(&mut self, line: &str) -> Vec<Signal> {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        match text(&event["type"]) {
            "sw.idle" => vec![Signal::End(self.events.finish(Exit::Code(0), ""))],
            "sw.interrupted" => vec![Signal::End(Ending::Clean { reply: String::new() })],
            _ => self.events.line(line),
        }
    }
}

impl<D: Dialect> Observer for Reports<D> {
    fn hook(&mut self, input: &Value) -> Option<Cue> {
        match text(&input["hook_event_name"]) {
            "SessionStart" => Some(Cue::Ready),
            "UserPromptSubmit" if input["is_for_mail"] == true => Some(Cue::Woken),
            "UserPromptSubmit" => Some(Cue::Prompted),
            _ => None,
        }
    }

    fn look(&mut self) -> Vec<(String, Vec<Signal>)> {
        let mut seen = Vec::new();
        while let Some(line) = self.lines.next() {
            let signals = self.read(&line);
            seen.push((line, signals));
        }
        seen
    }

    fn screen_reader(&self) -> Option<ScreenReader> {
        self.screen_reader
    }

    fn shows_session_gone(&self, screen: &str) -> bool {
        D::SESSION_GONE.is_some_and(|words| screen.contains(words))
    }
}

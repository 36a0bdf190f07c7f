//! Follows an interactive Codex. Its hooks say when to look, and its rollout says what happened.

use std::collections::BTreeMap;

use serde_json::Value;

use super::rollout::{self, Entries};
use crate::runtime::events::{Events, text};
use crate::runtime::growing::GrowingFile;
use crate::runtime::terminal::{WAKING_PROMPT, is_choice};
use crate::runtime::{Cue, Launch, Observer, Screen, ScreenReader, Signal, Waking};

/// Codex takes a first prompt only on its command line, so it gets this there, and the real one from a hook.
pub const OPENING_PROMPT: &str = "Do what sw asks in the message that follows.";
const EMPTY_INPUT: &str = "Ask Codex to do anything";

pub struct Threads {
    events: Events<Entries>,
    first_prompt: String,
    /// The one that was prompted last, since `/new` and `/resume` open others.
    thread: Option<String>,
    /// By thread. One that a person has left goes on with its work, and can be prompted again.
    rollouts: BTreeMap<String, GrowingFile>,
    tool_calls: Vec<String>,
    /// Codex leaves its queue alone after a turn that was interrupted, even in another process.
    serves_queue: bool,
}

impl Threads {
    pub fn new(launch: &Launch) -> Self {
        let rollout = launch.session.and_then(super::find_rollout);
        let history = rollout.clone().into_iter().flat_map(GrowingFile::new);
        Self {
            events: Events::new(Entries, launch),
            first_prompt: launch.prompt.to_owned(),
            thread: launch.session.map(str::to_owned),
            serves_queue: history.filter_map(|line| rollout::completes_turn(&line)).last() == Some(true),
            rollouts: launch
                .session
                .map(str::to_owned)
                .zip(rollout.map(GrowingFile::from_now_on))
                .into_iter()
                .collect(),
            tool_calls: Vec::new(),
        }
    }
}

impl Observer for Threads {
    fn hook(&mut self, input: &Value) -> Option<Cue> {
        // A subagent's hooks are no concern of the turn's.
        if input["agent_id"].is_string() {
            return None;
        }
        let (event, id) = (text(&input["hook_event_name"]), text(&input["session_id"]));
        if matches!(event, "SessionStart" | "UserPromptSubmit") {
            let open = || GrowingFile::from_now_on(text(&input["transcript_path"]).into());
            self.rollouts.entry(id.to_owned()).or_insert_with(open);
            self.thread = Some(id.to_owned());
        }
        match (event, text(&input["prompt"])) {
            // This comes only with a thread's first prompt in this process.
            ("SessionStart", _) => Some(Cue::Ready),
            ("UserPromptSubmit", OPENING_PROMPT) => Some(Cue::Opened(std::mem::take(&mut self.first_prompt))),
            ("UserPromptSubmit", WAKING_PROMPT) => Some(Cue::Woken),
            ("UserPromptSubmit", _) => Some(Cue::Prompted),
            ("PreToolUse", _) => {
                self.tool_calls.push(input.to_string());
                None
            }
            _ => None,
        }
    }

    fn look(&mut self) -> Vec<(String, Vec<Signal>)> {
        let entries = self.rollouts.values_mut().flatten().inspect(|line| {
            self.serves_queue = rollout::completes_turn(line).unwrap_or(self.serves_queue);
        });
        self.events.meanings(self.tool_calls.drain(..).chain(entries))
    }

    fn shows_session_gone(&self, screen: &str) -> bool {
        screen.contains("No saved session found")
    }

    fn screen_reader(&self) -> Option<ScreenReader> {
        Some(read_screen)
    }

    fn waking(&self) -> Waking {
        match self.thread.as_deref().filter(|_| self.serves_queue) {
            Some(thread) => {
                Waking::Command(["queue", "--thread", thread, "--message", WAKING_PROMPT].map(Into::into).into())
            }
            None => Waking::Keys,
        }
    }
}

/// Earlier prompts, the input line and a dialog's choice all start with a mark, and what the agent prints is indented.
fn read_screen(screen: &str) -> Screen {
    let is_loading = screen.lines().any(|line| line.trim() == "Resuming session…");
    match screen.lines().rev().find_map(|line| line.strip_prefix(['›', '>'])).map(str::trim) {
        Some(choice) if is_choice(choice) => Screen::Dialog,
        Some(shown) if !is_loading => Screen::of_input(shown, &[EMPTY_INPUT]),
        _ => Screen::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_marked_line_counts() {
        let read = |end: &str| {
            read_screen(&format!("› 1. an earlier prompt\n• quoted:\n  › {EMPTY_INPUT}\n{end}\n  ? for shortcuts"))
        };
        assert_eq!(read(&format!("› {EMPTY_INPUT}")), Screen::Input(String::new()));
        assert_eq!(read(&format!("› half\n  {EMPTY_INPUT}")), Screen::Input("half".into()));
        assert_eq!(read("› \n  a draft that begins with a line break"), Screen::Other);
        assert_eq!(read("› 1. Trust and continue\n  2. Back"), Screen::Dialog);
        assert_eq!(read(&format!("  Resuming session…\n› {EMPTY_INPUT}")), Screen::Other);
    }
}

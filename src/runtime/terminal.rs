//! What an adapter knows about its CLI in a terminal.

use std::ffi::OsString;

use serde_json::Value;

use super::{Launch, Signal};

/// All that an idle CLI is woken with.
pub const WAKING_PROMPT: &str = "You have new mail.";

#[derive(Clone, Copy)]
pub enum Terminal {
    /// It only runs headless.
    Unsupported,
    /// It can be followed in a terminal, with or without a person there.
    Observed(fn(&Launch) -> Box<dyn Observer>),
}

/// Follows an interactive CLI, through its hooks and the files that it writes.
pub trait Observer {
    /// Reads a hook's input. That of a prompt names its conversation as `session_id`.
    fn hook(&mut self, input: &Value) -> Option<Cue>;

    /// The lines of its records that are new, and what each means. `Signal::End` means that the CLI is now idle.
    fn look(&mut self) -> Vec<(String, Vec<Signal>)>;

    /// Whether a CLI that has not begun its session is asking a question.
    fn shows_dialog(&self, screen: &str) -> bool {
        self.screen_reader().is_some_and(|read| read(screen) == Screen::Dialog)
    }

    /// Whether a CLI that has exited did so for want of the conversation.
    fn shows_session_gone(&self, screen: &str) -> bool;

    /// For a CLI whose hooks do not say when it takes input or asks a question, or that may have to be woken by keys.
    fn screen_reader(&self) -> Option<ScreenReader> {
        None
    }

    /// How it can be woken now that it is idle.
    fn waking(&self) -> Waking {
        Waking::Sleeper
    }
}

pub type ScreenReader = fn(&str) -> Screen;

#[derive(Debug, PartialEq)]
pub enum Screen {
    /// Its input line takes text, and holds this.
    Input(String),
    Dialog,
    /// The dialog that it shows at a usage limit.
    Limit,
    Other,
}

impl Screen {
    /// An empty input line shows a placeholder. One that shows nothing holds blanks, or a draft that begins below.
    pub(super) fn of_input(shown: &str, placeholders: &[&str]) -> Self {
        match shown {
            "" => Self::Other,
            _ if placeholders.contains(&shown) => Self::Input(String::new()),
            _ => Self::Input(shown.to_owned()),
        }
    }
}

pub enum Waking {
    /// It runs `sw pane sleep` in the background.
    Sleeper,
    /// Its program, run with these arguments, passes `WAKING_PROMPT` on.
    Command(Vec<OsString>),
    /// `WAKING_PROMPT` has to be typed.
    Keys,
}

#[derive(Debug, PartialEq)]
pub enum Cue {
    /// It has opened a conversation, and takes input.
    Ready,
    /// A person has typed a prompt, or the first one has been read.
    Prompted,
    /// It has read other words in place of the first prompt, and the hook is to add this, the real one.
    Opened(String),
    /// It was not ready for the command that stands for the first prompt. The hook refuses that, and it is typed again.
    TooEarly(&'static str),
    /// It has been woken for mail.
    Woken,
    /// It is about to ask a person whether this tool may run.
    AsksPermission(String),
}

/// Whether this is one of a dialog's numbered choices.
pub fn is_choice(words: &str) -> bool {
    words.trim().split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

//! What an adapter knows about its CLI in a terminal.

use serde_json::Value;

use super::{Launch, Signal};

#[derive(Clone, Copy)]
pub enum Terminal {
    /// It only runs headless.
    Unsupported,
    /// It can continue a conversation with a person, and says nothing of what goes on in it.
    Resumes,
    /// It takes a first prompt and can be followed, so it can also work in a terminal unattended.
    Observed(fn(&Launch) -> Box<dyn Observer>),
}

/// Follows an interactive CLI, through its hooks and the files that it writes.
pub trait Observer {
    /// Reads a hook's input.
    fn hook(&mut self, input: &Value) -> Option<Cue>;

    /// The lines of its records that are new, and what each means. `Signal::End` means that the CLI is now idle.
    fn look(&mut self) -> Vec<(String, Vec<Signal>)>;

    /// Whether a CLI that has not begun its session is asking a question.
    fn shows_dialog(&self, screen: &str) -> bool;

    /// Whether a CLI that has exited did so for want of the conversation.
    fn shows_session_gone(&self, screen: &str) -> bool;
}

#[derive(Debug, PartialEq)]
pub enum Cue {
    /// It has begun the conversation with this id, and takes input.
    Session(String),
    /// A person has typed a prompt, or the first one has been read.
    Prompted,
    /// It has been woken for mail.
    Woken,
    /// It is about to ask a person whether this tool may run.
    AsksPermission(String),
}

//! Starts a turn in an agent CLI that is idle in tmux. Only a fixed prompt goes this way, and a hook adds the mail.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::event::EventKind;
use crate::runtime::{Observer, Screen, ScreenReader, WAKING_PROMPT, Waking};
use crate::sys::pane::Answer;
use crate::sys::tmux::PaneId;
use crate::worker::runner::TurnContext;

/// How long a CLI gets to show what has been typed, or to act on it, before that is typed again.
const ECHO_PATIENCE: Duration = Duration::from_secs(5);
/// Enter that comes sooner after a paste is taken for part of it.
const PASTE_WINDOW: Duration = Duration::from_millis(150);
const COMMAND_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Waker {
    pub sleeper: Option<Answer>,
    pasted_at: Option<Instant>,
    entered_at: Option<Instant>,
    /// The input line held a person's words when it was last seen.
    saw_draft: bool,
}

#[derive(PartialEq)]
pub enum Attempt {
    /// The CLI has been asked, and will start the turn.
    Asked,
    /// The prompt has been typed, or entered.
    UnderWay,
    /// It can be woken once its input line is free.
    Later,
    /// There is no way until something happens.
    Impossible,
}

impl Waker {
    pub fn wake(&mut self, context: &TurnContext, observer: &dyn Observer, pane: &PaneId) -> Result<Attempt> {
        match (observer.waking(), observer.screen_reader()) {
            (Waking::Sleeper, _) => Ok(self.sleeper.take().map_or(Attempt::Impossible, |sleeper| {
                sleeper.give(WAKING_PROMPT);
                Attempt::Asked
            })),
            (Waking::Command(args), _) => {
                // A failure is not tried again before the next turn, or it would be at every ring.
                if let Err(error) = ask(context, &args) {
                    context.note(EventKind::Warning, &format!("its mail waits for the next prompt: {error:#}"))?;
                }
                Ok(Attempt::Asked)
            }
            (Waking::Keys, Some(read)) => self.type_prompt(WAKING_PROMPT, pane, read),
            (Waking::Keys, None) => Ok(Attempt::Impossible),
        }
    }

    /// In two steps, so that Enter is pressed only on a line that is seen to hold the prompt and nothing else.
    pub fn type_prompt(&mut self, prompt: &'static str, pane: &PaneId, read: ScreenReader) -> Result<Attempt> {
        let is_past = |moment: Option<Instant>, wait| moment.is_none_or(|moment| moment.elapsed() > wait);
        if !is_past(self.entered_at, ECHO_PATIENCE) {
            return Ok(Attempt::Later);
        }
        if !pane.is_free_for_keys()? {
            // What has been pasted is now the person's, who may add to it where sw cannot see.
            self.pasted_at = None;
            return Ok(Attempt::Later);
        }
        let Screen::Input(typed) = read(&pane.screen()?) else { return Ok(Attempt::Later) };
        let had_draft = std::mem::replace(&mut self.saw_draft, !typed.is_empty() && typed != prompt);
        if typed.is_empty() && had_draft {
            // They may have entered it, and its hook, which brings the mail, has yet to come.
            self.entered_at = Some(Instant::now());
            return Ok(Attempt::Later);
        }
        if typed.is_empty() && is_past(self.pasted_at, ECHO_PATIENCE) {
            pane.paste(prompt)?;
            self.pasted_at = Some(Instant::now());
        } else if typed == prompt && self.pasted_at.is_some() && is_past(self.pasted_at, PASTE_WINDOW) {
            pane.press_enter()?;
            self.entered_at = Some(Instant::now());
        } else {
            return Ok(Attempt::Later);
        }
        Ok(Attempt::UnderWay)
    }

    /// The CLI has taken a prompt, so nothing that was typed is still on its way.
    pub fn saw_prompt(&mut self) {
        (self.pasted_at, self.entered_at, self.saw_draft) = (None, None, false);
    }
}

fn ask(context: &TurnContext, args: &[OsString]) -> Result<()> {
    context.runtime.cmd().args(args).dir(&context.worktree.path).timeout(COMMAND_PATIENCE).run().map(drop)
}

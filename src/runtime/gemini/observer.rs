//! Follows an interactive Gemini. Its hooks say when a prompt begins and ends, and its chat file says what happened.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::chat::{Chat, News, Resumption};
use super::{Gemini, SESSION_GONE};
use crate::runtime::api_errors::api_error;
use crate::runtime::events::text;
use crate::runtime::terminal::{WAKING_PROMPT, is_choice};
use crate::runtime::{Cue, Ending, Launch, Observer, Screen, ScreenReader, Signal, Waking};

/// Gemini takes a first prompt only on its command line, so it gets a command there that stands for the real one.
/// A hook could add the text, but would turn each `<` into `&lt;`.
pub const OPENING_COMMAND: &str = "/sw-prompt";
/// After its last hook, a turn may still be made to go on by a hook of the user's, or turn out to have failed.
const SETTLING: Duration = Duration::from_millis(300);
/// What an input line shows while it is empty and takes text. Shell mode and vim's normal mode show other words.
const EMPTY_INPUTS: [&str; 2] = ["Type your message or @path/to/file", "Press 'Esc' for NORMAL mode."];
const LIMITS: [&str; 2] = ["Usage limit reached for", "experiencing high demand"];

impl Gemini {
    /// A command's text is a template, so what would be syntax there is printed by a command instead.
    pub(super) fn write_opening_command(launch: &Launch) -> Result<()> {
        let prompt = (launch.prompt.replace("!{", "!{printf '!'}{").replace("@{", "!{printf @}{"))
            .replace("{{args}}", "{{arg!{printf s}}}");
        // TOML's strings are JSON's, but for this one character.
        let prompt = Value::from(prompt).to_string().replace('\u{7f}', "\\u007f");
        let command = format!("description = \"The prompt from sw\"\nprompt = {prompt}\n");
        launch.file(&format!("gemini/.gemini/commands{OPENING_COMMAND}.toml"), command).map(drop)
    }
}

#[derive(Default)]
pub struct Chats {
    first_prompt: String,
    /// The opening command has been refused, so a person may get a prompt in before it is typed again.
    owes_first_prompt: bool,
    resumption: Option<Resumption>,
    /// The conversation that was prompted last, since `/clear` and `/resume` open others.
    open: Option<(String, Chat)>,
    reply: String,
    failure: Option<Ending>,
    stopped_at: Option<Instant>,
}

impl Chats {
    pub fn new(first_prompt: &str, resumption: Option<Resumption>) -> Self {
        Self { first_prompt: first_prompt.trim().to_owned(), resumption, ..Self::default() }
    }

    /// Gemini takes prompts while it is still resuming, and would give this one to a blank conversation if its hook
    /// were answered before that is over.
    fn open_chat(&mut self, id: &str, named: &str) {
        let resumption = self.resumption.take_if(|resumption| resumption.session == id);
        let path = resumption.map_or_else(|| named.into(), Resumption::await_loading);
        self.open = Some((id.to_owned(), Chat::from_now_on(path)));
    }

    fn signal_of(&mut self, news: News) -> Option<Signal> {
        match news {
            News::Spent { model, usage } => return Some(Signal::Spent { model, usage }),
            News::Called { tool, arguments } => return Some(Signal::tool_call(&tool, &arguments)),
            News::Returned { failed } => return Some(Signal::ToolResult { failed }),
            News::Said(words) => {
                self.reply.clone_from(&words);
                return Some(Signal::Said(words));
            }
            News::Failed(why) => self.failure = Some(api_error(None, &why)),
            News::Cancelled => {}
        }
        self.stopped_at = Some(Instant::now());
        None
    }
}

impl Observer for Chats {
    fn hook(&mut self, input: &Value) -> Option<Cue> {
        let prompt = text(&input["prompt"]).trim();
        match text(&input["hook_event_name"]) {
            // Gemini does not wait for its commands to load, and would send the name to the model.
            "BeforeAgent" if prompt == OPENING_COMMAND => {
                self.owes_first_prompt = true;
                Some(Cue::TooEarly(OPENING_COMMAND))
            }
            "BeforeAgent" => {
                let id = input["session_id"].as_str()?;
                if self.open.as_ref().is_none_or(|(open, _)| open != id) {
                    self.open_chat(id, text(&input["transcript_path"]));
                }
                (self.failure, self.stopped_at) = (None, None);
                if std::mem::take(&mut self.owes_first_prompt) && !prompt.contains(&self.first_prompt) {
                    return Some(Cue::Opened(self.first_prompt.clone()));
                }
                Some(if prompt == WAKING_PROMPT { Cue::Woken } else { Cue::Prompted })
            }
            "AfterAgent" => {
                self.stopped_at = Some(Instant::now());
                None
            }
            _ => None,
        }
    }

    fn look(&mut self) -> Vec<(String, Vec<Signal>)> {
        let Some((_, chat)) = &mut self.open else { return Vec::new() };
        let mut seen = Vec::new();
        for (line, news) in Vec::from_iter(chat.filter(|(_, news)| !news.is_empty())) {
            seen.push((line, news.into_iter().filter_map(|news| self.signal_of(news)).collect()));
        }
        if self.stopped_at.take_if(|at| at.elapsed() > SETTLING).is_some() {
            let reply = std::mem::take(&mut self.reply);
            seen.push((String::new(), vec![Signal::End(self.failure.take().unwrap_or(Ending::Clean { reply }))]));
        }
        seen
    }

    fn shows_session_gone(&self, screen: &str) -> bool {
        screen.contains(SESSION_GONE)
    }

    fn screen_reader(&self) -> Option<ScreenReader> {
        Some(read_screen)
    }

    /// Gemini has no channel into an idle session.
    fn waking(&self) -> Waking {
        Waking::Keys
    }
}

/// The input line has a mark in its second column, and a dialog takes its place. What the agent prints is further in.
fn read_screen(screen: &str) -> Screen {
    let read_line = |line: &str| {
        if line.strip_prefix('│').and_then(|boxed| boxed.trim().strip_prefix('●')).is_some_and(is_choice) {
            let dialog = screen.rsplit('╭').next()?;
            return Some(if LIMITS.iter().any(|words| dialog.contains(words)) {
                Screen::Limit
            } else {
                Screen::Dialog
            });
        }
        // Some themes draw a box around it.
        let marked = line.strip_prefix("│ ").or(line.strip_prefix(' '))?;
        match marked.split_once(' ').unwrap_or((marked, "")) {
            ("*" | ">", shown) => Some(Screen::of_input(shown.trim_matches([' ', '│']), &EMPTY_INPUTS)),
            ("!", _) => Some(Screen::Other),
            _ => None,
        }
    };
    screen.lines().rev().find_map(read_line).unwrap_or(Screen::Other)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_task_goes_with_a_prompt_that_comes_before_the_opening_command_is_typed_again() {
        for (next, expected) in [("the task", Cue::Prompted), ("hello?", Cue::Opened("the task".into()))] {
            let mut chats = Chats::new("the task\n", None);
            let cues = [OPENING_COMMAND, next, "and more"].map(|prompt| {
                chats.hook(&json!({ "hook_event_name": "BeforeAgent", "session_id": "1", "prompt": prompt }))
            });
            assert_eq!(cues, [Cue::TooEarly(OPENING_COMMAND), expected, Cue::Prompted].map(Some));
        }
    }

    #[test]
    fn a_prompt_is_held_until_the_conversation_has_been_resumed() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("tmp/app/chats/session-1-12345678.jsonl");
        let loaded = json!({ "$set": { "sessionId": "12345678" } });
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = std::fs::File::create(&path).unwrap();
        writeln!(file, "{loaded}").unwrap();
        let mut chats = Chats::new("", Resumption::of(home.path(), "12345678"));
        let prompt = json!({ "hook_event_name": "BeforeAgent", "session_id": "12345678", "transcript_path": "blank" });
        std::thread::scope(|scope| {
            let hook = scope.spawn(|| chats.hook(&prompt));
            // This shows that nothing happens meanwhile.
            std::thread::sleep(Duration::from_millis(100));
            assert!(!hook.is_finished());
            writeln!(file, "{loaded}").unwrap();
        });
        writeln!(file, "{}", json!({ "id": "1", "type": "gemini", "content": "hello" })).unwrap();
        assert!(matches!(&chats.look()[0].1[..], [Signal::Said(words)] if words == "hello"));
    }

    #[test]
    fn only_the_last_marked_line_counts() {
        let empty = EMPTY_INPUTS[0];
        let read =
            |end: &str| read_screen(&format!(" > a prompt\n│ ● 1. printed │\n│ *   {empty} │\n{end}\n workspace"));
        assert_eq!(read(&format!(" *   {empty}")), Screen::Input(String::new()));
        assert_eq!(read(&format!(" * half\n   * {empty}")), Screen::Input("half".into()));
        for first_line in [" *", " *   ", "│ *   │"] {
            assert_eq!(read(&format!("{first_line}\n   a draft that begins with a line break")), Screen::Other);
        }
        assert_eq!(read(" !   Type your shell command"), Screen::Other);
        assert_eq!(read("│   1. Sign in │\n│ ● 2. Use a key │"), Screen::Dialog);
    }
}

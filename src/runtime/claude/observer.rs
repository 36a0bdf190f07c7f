//! Follows an interactive Claude Code. Its hooks say when to look, and its session's transcript says what happened.

use std::path::Path;

use serde_json::{Value, json};

use super::WRITING_TOOLS;
use super::stream::{Stream, blocks, reset_time};
use crate::runtime::events::{items, text};
use crate::runtime::growing::GrowingFile;
use crate::runtime::{Cue, Ending, Observer, Signal};

#[derive(Default)]
pub struct Sessions {
    /// `/clear` and `/resume` start another, and the one before may still get its last lines.
    transcripts: Vec<Transcript>,
}

struct Transcript {
    id: String,
    lines: GrowingFile,
    stream: Stream,
    /// The conversation's usage by model, as Claude Code last saved it.
    totals: Value,
    reply: String,
}

impl Observer for Sessions {
    fn hook(&mut self, input: &Value) -> Option<Cue> {
        match text(&input["hook_event_name"]) {
            "SessionStart" => {
                let id = input["session_id"].as_str()?;
                if self.transcripts.iter().all(|transcript| transcript.id != id) {
                    self.transcripts.push(Transcript::from_now_on(id, Path::new(text(&input["transcript_path"]))));
                }
                Some(Cue::Ready)
            }
            "UserPromptSubmit" if text(&input["prompt"]).starts_with("<task-notification>") => Some(Cue::Woken),
            "UserPromptSubmit" => Some(Cue::Prompted),
            "PermissionRequest" => {
                let tool = text(&input["tool_name"]);
                // The guard answers for these.
                WRITING_TOOLS.split(',').all(|other| other != tool).then(|| Cue::AsksPermission(tool.to_owned()))
            }
            _ => None,
        }
    }

    fn look(&mut self) -> Vec<(String, Vec<Signal>)> {
        let mut seen = Vec::new();
        for transcript in &mut self.transcripts {
            while let Some(line) = transcript.lines.next() {
                let signals = transcript.read(&line);
                seen.extend((!signals.is_empty()).then_some((line, signals)));
            }
        }
        seen
    }

    fn shows_dialog(&self, screen: &str) -> bool {
        let screen = screen.to_lowercase();
        ["enter to confirm", "enter to continue", "select login method"].iter().any(|words| screen.contains(words))
    }

    fn shows_session_gone(&self, screen: &str) -> bool {
        screen.contains("No conversation found with session ID")
    }
}

impl Transcript {
    fn from_now_on(id: &str, named: &Path) -> Self {
        // A conversation's file stays with the folder in which it began, whatever the hook says.
        let folders = named.ancestors().nth(2).and_then(|projects| projects.read_dir().ok());
        let elsewhere = folders.into_iter().flatten().flatten().map(|folder| folder.path().join(format!("{id}.jsonl")));
        let path = std::iter::once(named.to_owned()).chain(elsewhere).find(|path| path.exists());
        let mut transcript = Self {
            id: id.to_owned(),
            lines: GrowingFile::new(path.as_deref().unwrap_or(named)),
            stream: Stream::default(),
            totals: Value::Null,
            reply: String::new(),
        };
        while let Some(line) = transcript.lines.next() {
            if line.contains(r#""type":"cost-state""#) {
                transcript.read(&line);
            }
        }
        transcript
    }

    fn read(&mut self, line: &str) -> Vec<Signal> {
        let entry: Value = serde_json::from_str(line).unwrap_or_default();
        let first_words = blocks(&entry).next().map_or("", |block| text(&block["text"]));
        match (text(&entry["type"]), text(&entry["subtype"])) {
            ("assistant", _) if entry["error"].is_string() => {
                let status = entry["apiErrorStatus"].as_u64();
                let resets_at = reset_time(&entry["apiErrorParams"]);
                vec![Signal::End(Stream::api_failure(text(&entry["error"]), status, first_words, resets_at))]
            }
            // Claude Code makes this up, to close a turn that an earlier process left open.
            ("assistant", _) if entry["message"]["model"] == "<synthetic>" => Vec::new(),
            // Escape ends a turn with no hook.
            ("user", _) if first_words.starts_with("[Request interrupted by user") => self.rest(),
            ("assistant" | "user", _) => {
                let signals = self.stream.event(&entry);
                for signal in &signals {
                    if let Signal::Said(words) = signal {
                        self.reply.clone_from(words);
                    }
                }
                signals
            }
            ("system", "stop_hook_summary") if !is_continued(&entry) => self.rest(),
            ("cost-state", _) => self.settle_costs(&entry["modelUsage"]),
            _ => Vec::new(),
        }
    }

    fn rest(&mut self) -> Vec<Signal> {
        vec![Signal::End(Ending::Clean { reply: std::mem::take(&mut self.reply) })]
    }

    /// The totals include every earlier process of the conversation.
    fn settle_costs(&mut self, totals: &Value) -> Vec<Signal> {
        let earlier = std::mem::replace(&mut self.totals, totals.clone());
        let mut new = json!({});
        for (model, figures) in totals.as_object().into_iter().flatten().filter(|(model, now)| earlier[model] != **now)
        {
            for (name, now) in figures.as_object().into_iter().flatten() {
                let before = &earlier[model][name];
                new[model][name] = match (name.as_str(), now.as_u64()) {
                    ("costUSD", _) => now.as_f64().map(|usd| (usd - before.as_f64().unwrap_or(0.0)).max(0.0)).into(),
                    (_, count) => count.map(|count| count.saturating_sub(before.as_u64().unwrap_or(0))).into(),
                };
            }
        }
        self.stream.correct_estimates(&new)
    }
}

/// Whether a Stop hook, sw's or the project's, has made the turn go on. The errors include hooks that merely failed.
fn is_continued(summary: &Value) -> bool {
    let count = |field: &str| items(&summary[field]).count();
    count("hookAdditionalContext") > 0 || count("hookErrors") > count("failedHookErrorIndexes")
}

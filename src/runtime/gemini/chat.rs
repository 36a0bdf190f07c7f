//! The file in which Gemini records a conversation. It appends a message again whenever that changes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::model::usage::Usage;
use crate::runtime::events::{items, text, tokens, usage_with_cache};
use crate::runtime::growing::GrowingFile;
use crate::runtime::setup::entries;

/// A file's name has only the start of the id.
pub fn find(gemini_home: &Path, session: &str) -> Option<PathBuf> {
    let name_end = format!("-{}.jsonl", session.get(..8)?);
    let files = entries(gemini_home.join("tmp")).flat_map(|project| entries(project.join("chats")));
    // Resuming can leave a later file with no conversation in it.
    files.filter(|file| file.to_string_lossy().ends_with(&name_end)).min()
}

/// A conversation that a Gemini which is about to start will resume.
pub struct Resumption {
    pub session: String,
    path: PathBuf,
    lines: GrowingFile,
}

impl Resumption {
    pub fn of(gemini_home: &Path, session: &str) -> Option<Self> {
        let path = find(gemini_home, session)?;
        Some(Self { session: session.to_owned(), lines: GrowingFile::from_now_on(path.clone()), path })
    }

    /// Returns the conversation's file once Gemini has loaded it, which it shows by writing the id there again.
    pub fn await_loading(mut self) -> PathBuf {
        const PATIENCE: Duration = Duration::from_secs(20);
        let started = Instant::now();
        while !self.lines.any(|line| line.starts_with(r#"{"$set":{"sessionId":"#)) && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.path
    }
}

/// Thinking is paid for as output, but Gemini counts it only in the total.
pub fn usage(input: &Value, cached: &Value, output: &Value, total: &Value) -> Usage {
    let output_tokens = tokens(output).max(tokens(total).saturating_sub(tokens(input)));
    Usage { output_tokens, ..usage_with_cache(input, cached, output) }
}

pub enum News {
    Spent { model: String, usage: Usage },
    Said(String),
    Called { tool: String, arguments: Value },
    Returned { failed: bool },
    Failed(String),
    Cancelled,
}

pub struct Chat {
    lines: GrowingFile,
    /// The parts of messages that have been passed on, each with the id of its message or call.
    known: HashSet<(&'static str, String)>,
}

impl Chat {
    pub fn new(path: PathBuf) -> Self {
        Self { lines: GrowingFile::new(path), known: HashSet::new() }
    }

    pub fn from_now_on(path: PathBuf) -> Self {
        let mut chat = Self::new(path);
        while chat.next().is_some() {}
        chat
    }

    fn news_in(&mut self, message: &Value) -> Vec<News> {
        let mut is_new = |part, of: &Value| self.known.insert((part, text(&of["id"]).to_owned()));
        let (words, counts) = (text(&message["content"]), &message["tokens"]);
        let mut news = Vec::new();
        if counts.is_object() && is_new("tokens", message) {
            let usage = usage(&counts["input"], &counts["cached"], &counts["output"], &counts["total"]);
            news.push(News::Spent { model: text(&message["model"]).to_owned(), usage });
        }
        if !words.is_empty() && is_new("words", message) {
            news.extend(match text(&message["type"]) {
                "gemini" => Some(News::Said(words.to_owned())),
                "error" if words.starts_with("[API Error") => Some(News::Failed(words.to_owned())),
                "info" if words == "Request cancelled." => Some(News::Cancelled),
                _ => None,
            });
        }
        for call in items(&message["toolCalls"]) {
            if is_new("call", call) {
                news.push(News::Called { tool: text(&call["name"]).to_owned(), arguments: call["args"].clone() });
            }
            let status = text(&call["status"]);
            if matches!(status, "success" | "error") && is_new("result", call) {
                news.push(News::Returned { failed: status == "error" });
            }
        }
        news
    }
}

/// Yields each line that has been added, with what is new in it.
impl Iterator for Chat {
    type Item = (String, Vec<News>);

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.lines.next()?;
        let news = self.news_in(&serde_json::from_str(&line).unwrap_or_default());
        Some((line, news))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_counts_as_output() {
        let tokens = serde_json::json!({ "input": 1000, "cached": 400, "output": 10, "thoughts": 90, "total": 1100 });
        let news = Chat::new(PathBuf::new()).news_in(&serde_json::json!({ "id": "1", "tokens": tokens }));
        let expected = Usage { input_tokens: 600, cached_tokens: 400, output_tokens: 100, usd: None };
        assert!(matches!(news[..], [News::Spent { usage, .. }] if usage == expected));
    }
}

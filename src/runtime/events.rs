//! What the adapters share in reading a CLI that prints one JSON event to a line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::{Ending, Launch, Reader, Signal};
use crate::model::usage::Usage;
use crate::sys::files;
use crate::sys::process::Exit;

/// The meaning of one CLI's events.
pub trait Dialect {
    /// What the CLI prints on stderr when the conversation to resume is missing.
    const SESSION_GONE: Option<&'static str> = None;

    fn event(&mut self, event: &Value, report: &mut Report);

    /// A line that is not JSON.
    fn prose(&mut self, _line: &str, _report: &mut Report) {}

    fn refused(&mut self, _reason: &str) {}

    /// Reads what the CLI has written to its own files.
    fn catch_up(&mut self, _report: &mut Report) {}

    /// Improves on the ending of a turn that failed.
    fn explain(&self, ending: Ending, _exit: Exit) -> Ending {
        ending
    }
}

/// What is known of a turn so far.
pub struct Report {
    signals: Vec<Signal>,
    /// The model that spending is put down to.
    pub model: String,
    reply: String,
    /// The pieces of a message that is still coming.
    pieces: String,
    /// `None` until the CLI says how the turn went.
    verdict: Option<Result<(), Ending>>,
    session: Option<String>,
    totals_file: PathBuf,
}

impl Report {
    pub fn signal(&mut self, signal: Signal) {
        self.end_message();
        self.signals.push(signal);
    }

    pub fn session(&mut self, id: Option<&str>) {
        if let Some(id) = id.filter(|id| self.session.as_deref() != Some(id)) {
            self.session = Some(id.to_owned());
            self.signal(Signal::Session(id.to_owned()));
        }
    }

    pub fn said(&mut self, message: &str) {
        self.said_piece(message);
        self.end_message();
    }

    pub fn said_piece(&mut self, piece: &str) {
        self.pieces.push_str(piece);
    }

    fn end_message(&mut self) {
        let message = std::mem::take(&mut self.pieces);
        if !message.trim().is_empty() {
            self.reply.clone_from(&message);
            self.signals.push(Signal::Said(message));
        }
    }

    pub fn called(&mut self, tool: &Value, arguments: &Value) {
        self.signal(Signal::tool_call(text(tool), arguments));
    }

    pub fn returned(&mut self, failed: bool) {
        self.signal(Signal::ToolResult { failed });
    }

    pub fn warn(&mut self, warning: &str) {
        self.signal(Signal::Warning(warning.to_owned()));
    }

    /// Takes the model that an event names, if it names one.
    pub fn uses(&mut self, model: &Value) {
        if let Some(model) = model.as_str() {
            model.clone_into(&mut self.model);
        }
    }

    pub fn spent(&mut self, usage: Usage) {
        // A CLI gives zero for a model whose price it does not know.
        let usage = Usage { usd: usage.usd.filter(|usd| *usd > 0.0), ..usage };
        if usage != Usage::default() {
            self.signal(Signal::Spent { model: self.model.clone(), usage });
        }
    }

    /// For a running total that includes the conversation's earlier turns. `counter` tells it from the other totals.
    pub fn spent_in_all(&mut self, counter: &str, total: Usage) {
        let saved = std::fs::read(&self.totals_file).unwrap_or_default();
        let mut totals: BTreeMap<String, Usage> = serde_json::from_slice(&saved).unwrap_or_default();
        let key = format!("{} {counter}", self.session.as_deref().unwrap_or_default());
        let earlier = totals.insert(key, total).unwrap_or_default();
        // A total that has shrunk was started again.
        let has_shrunk = total.tokens() < earlier.tokens() || total.usd < earlier.usd;
        self.spent(if has_shrunk { total } else { total - earlier });
        if let Err(error) = files::write_atomically(&self.totals_file, serde_json::json!(totals).to_string()) {
            self.warn(&format!("this turn's usage will be counted twice: {error:#}"));
        }
    }

    pub fn succeeded(&mut self) {
        self.end_message();
        self.verdict = Some(Ok(()));
    }

    pub fn failed(&mut self, ending: Ending) {
        self.verdict = Some(Err(ending));
    }

    /// Ends the turn of a CLI that would go on running.
    pub fn end(&mut self, verdict: Result<(), Ending>) {
        self.end_message();
        let ending = verdict.err().unwrap_or_else(|| Ending::Clean { reply: self.reply.clone() });
        self.signal(Signal::End(ending));
    }
}

pub struct Events<D> {
    dialect: D,
    report: Report,
}

impl<D: Dialect> Events<D> {
    pub fn new(dialect: D, launch: &Launch) -> Self {
        let report = Report {
            signals: Vec::new(),
            model: launch.model.unwrap_or("default").to_owned(),
            reply: String::new(),
            pieces: String::new(),
            verdict: None,
            session: None,
            totals_file: launch.dir.join("usage-totals.json"),
        };
        Self { dialect, report }
    }

    /// The lines that mean something, for `Observer::look`.
    pub fn meanings(&mut self, lines: impl Iterator<Item = String>) -> Vec<(String, Vec<Signal>)> {
        let read = lines.map(|line| (self.line(&line), line));
        read.filter(|(signals, _)| !signals.is_empty()).map(|(signals, line)| (line, signals)).collect()
    }
}

impl<D: Dialect> Reader for Events<D> {
    fn line(&mut self, line: &str) -> Vec<Signal> {
        match serde_json::from_str(line) {
            Ok(event) => self.dialect.event(&event, &mut self.report),
            Err(_) => self.dialect.prose(line, &mut self.report),
        }
        std::mem::take(&mut self.report.signals)
    }

    fn refused(&mut self, reason: &str) {
        self.dialect.refused(reason);
    }

    fn catch_up(&mut self) -> Vec<Signal> {
        self.dialect.catch_up(&mut self.report);
        std::mem::take(&mut self.report.signals)
    }

    fn after_exit(&mut self) -> Vec<Signal> {
        self.dialect.catch_up(&mut self.report);
        self.report.end_message();
        std::mem::take(&mut self.report.signals)
    }

    fn finish(&mut self, exit: Exit, stderr: &str) -> Ending {
        let ending = match self.report.verdict.take() {
            Some(Ok(())) if exit == Exit::Code(0) => return Ending::Clean { reply: self.report.reply.clone() },
            Some(Err(ending)) => ending,
            None if D::SESSION_GONE.is_some_and(|words| stderr.contains(words)) => Ending::SessionGone,
            // A CLI that has no login says so before its first event.
            None if self.report.session.is_none() && status_in(stderr) == Some(401) => {
                Ending::Unauthorized(stderr.trim().to_owned())
            }
            _ => Ending::unexplained(exit, if stderr.trim().is_empty() { "it gave no result" } else { stderr }),
        };
        self.dialect.explain(ending, exit)
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A count of tokens, kept small enough that no sum of them overflows.
pub fn tokens(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 40)
}

/// For an API that counts the cached tokens among the input.
pub fn usage_with_cache(input: &Value, cached: &Value, output: &Value) -> Usage {
    let cached_tokens = tokens(cached);
    Usage {
        input_tokens: tokens(input).saturating_sub(cached_tokens),
        cached_tokens,
        output_tokens: tokens(output),
        usd: None,
    }
}

/// For an error from a model's API, whose status may have to be read from the message.
pub fn api_error(status: Option<u64>, message: &str) -> Ending {
    Ending::of_api_error(status.or_else(|| status_in(message)), message)
}

/// The HTTP status that a message gives, or that its words stand for.
fn status_in(message: &str) -> Option<u64> {
    const PHRASES: [(u64, &[&str]); 3] = [
        (429, &["usage limit", "rate limit", "ratelimit", "rate_limit", "too many requests", "quota"]),
        (401, &["unauthorized", "authenticat", "api key", "api_key", "api-key", "auth method", "credit balance"]),
        (400, &["invalid_request_error", "badrequesterror", "notfounderror"]),
    ];
    let message = message.to_lowercase();
    let mut words = message.split_whitespace().map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation()));
    let as_status = |word: &str| word.parse().ok().filter(|status| (400..600).contains(status));
    let by_phrase = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| message.contains(phrase)));
    let by_phrase = by_phrase.map(|(status, _)| *status);
    // A number counts at the start or after a word that announces it, and not in "480 tokens".
    let mut previous = "status";
    let by_number = words.find_map(|word| {
        let is_announced = matches!(std::mem::replace(&mut previous, word), "status" | "http" | "error" | "code");
        as_status(word).filter(|_| is_announced)
    });
    // Some APIs answer a bad key or an empty account with 400.
    by_number.filter(|status| *status != 400).or(by_phrase).or(by_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_from_numbers_and_words() {
        for (message, status) in [
            ("unexpected status 401 Unauthorized: no, url: http://localhost:429/v1", Some(401)),
            ("exceeded retry limit, last status: 429 Too Many Requests", Some(429)),
            ("You've hit your usage limit. Try again later.", Some(429)),
            (r#"400 {"type":"invalid_request_error","message":"Your credit balance is too low"}"#, Some(401)),
            ("503 the authentication service is down", Some(503)),
            ("the stream ended after 429 tokens", None),
        ] {
            assert_eq!(status_in(message), status, "{message}");
        }
    }
}

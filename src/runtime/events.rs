//! What the adapters share in reading a CLI that prints one JSON event to a line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::api_errors::status_in;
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
            model: launch.model_to_bill(),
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

/// For Anthropic's API, which counts what it writes to the cache and what it reads from it apart from the input.
pub fn anthropic_usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: tokens(&usage["input_tokens"]) + tokens(&usage["cache_creation_input_tokens"]),
        cached_tokens: tokens(&usage["cache_read_input_tokens"]),
        output_tokens: tokens(&usage["output_tokens"]),
        usd: None,
    }
}

//! What a headless Gemini prints.

use std::path::PathBuf;

use serde_json::Value;

use super::SESSION_GONE;
use super::chat::{self, Chat, News};
use crate::model::usage::Usage;
use crate::runtime::api_errors::api_error;
use crate::runtime::events::{Dialect, Report, text};
use crate::runtime::{Ending, Launch};
use crate::sys::process::Exit;

/// The events have the usage only at the end, and the chat file after each call of the main model.
pub struct Turn {
    home: PathBuf,
    session: Option<String>,
    chat: Option<Chat>,
    counted: Usage,
}

impl Turn {
    pub fn new(launch: &Launch) -> Self {
        let home = super::agents_home(launch);
        let chat = launch.session.filter(|_| !launch.interactive).and_then(|session| chat::find(&home, session));
        Self { home, session: None, chat: chat.map(Chat::from_now_on), counted: Usage::default() }
    }

    /// The totals also have the calls on the side, such as those that choose a model or summarise.
    fn settle_usage(&mut self, totals: &Value, report: &mut Report) {
        let mut totals: Vec<_> = totals.as_object().into_iter().flatten().collect();
        totals.sort_by_key(|(model, _)| **model != report.model);
        for (model, usage) in totals {
            let total =
                chat::usage(&usage["input_tokens"], &usage["cached"], &usage["output_tokens"], &usage["total_tokens"]);
            report.model.clone_from(model);
            report.spent(total - self.counted);
            self.counted = self.counted - total;
        }
    }
}

impl Dialect for Turn {
    const SESSION_GONE: Option<&'static str> = Some(SESSION_GONE);

    fn event(&mut self, event: &Value, report: &mut Report) {
        // Usage would cut a message in two.
        if event["type"] != "message" {
            self.catch_up(report);
        }
        match text(&event["type"]) {
            "init" => {
                self.session = event["session_id"].as_str().map(str::to_owned);
                report.session(self.session.as_deref());
            }
            "message" if event["role"] == "assistant" => report.said_piece(text(&event["content"])),
            "tool_use" => report.called(&event["tool_name"], &event["parameters"]),
            "tool_result" => report.returned(event["status"] != "success"),
            "error" => report.warn(text(&event["message"])),
            "result" => {
                self.settle_usage(&event["stats"]["models"], report);
                match text(&event["status"]) {
                    "success" => report.succeeded(),
                    _ => report.failed(Ending::Crashed(text(&event["error"]["message"]).to_owned())),
                }
            }
            _ => {}
        }
    }

    fn catch_up(&mut self, report: &mut Report) {
        if self.chat.is_none() {
            self.chat = self.session.as_ref().and_then(|session| chat::find(&self.home, session)).map(Chat::new);
        }
        for news in self.chat.iter_mut().flatten().flat_map(|(_, news)| news) {
            if let News::Spent { model, usage } = news {
                report.model = model;
                report.spent(usage);
                self.counted = self.counted + usage;
            }
        }
    }

    /// The exit code is the HTTP status modulo 256, or 41 when there is no login.
    fn explain(&self, ending: Ending, exit: Exit) -> Ending {
        match (ending, exit) {
            (Ending::Crashed(why), Exit::Code(41)) => Ending::Unauthorized(why),
            (Ending::Crashed(why), Exit::Code(code @ 145..)) => api_error(u64::try_from(code + 256).ok(), &why),
            (Ending::Crashed(why), Exit::Code(144)) => api_error(None, &format!("400 {why}")),
            (Ending::Crashed(why), _) if why.starts_with("[API Error") => api_error(None, &why),
            (ending, _) => ending,
        }
    }
}

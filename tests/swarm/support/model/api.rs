//! What the model APIs have in common.

use std::io::Cursor;

use serde_json::Value;
use tiny_http::Header;

use super::Request;
use super::anthropic::Messages;
use super::chat::ChatCompletions;
use super::gemini::GenerateContent;
use super::responses::Responses;
use super::toolbox::{Call, Tool};

pub type Response = tiny_http::Response<Cursor<Vec<u8>>>;

/// One vendor's wire format.
pub trait Api: Sync {
    fn serves(&self, path: &str) -> bool;

    /// The fields of the body that hold the system prompt and the messages, in that order.
    fn conversation_fields(&self) -> &'static [&'static str];

    fn tools<'a>(&self, body: &'a Value) -> Vec<Tool<'a>>;

    fn model<'a>(&self, request: &'a Request) -> &'a str {
        request.body["model"].as_str().unwrap_or_default()
    }

    fn wants_stream(&self, request: &Request) -> bool {
        request.body["stream"] == true
    }

    /// The answer as one JSON document.
    fn whole(&self, answer: &Answer) -> Value;

    /// The answer as server-sent events.
    fn stream(&self, answer: &Answer) -> String;

    fn refusal(&self, failure: &Failure) -> Response;
}

pub fn serving(path: &str) -> Option<&'static dyn Api> {
    let apis: [&'static dyn Api; 4] = [&Messages, &Responses, &ChatCompletions, &GenerateContent];
    apis.into_iter().find(|api| api.serves(path))
}

pub struct Answer<'a> {
    /// Unique on this server, for the ids of messages and tool calls.
    pub serial: usize,
    pub model: &'a str,
    pub content: Content,
    pub usage: Usage,
}

pub enum Content {
    Text(String),
    Call(Call),
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input + self.output
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self { input: 1000, output: 100 }
    }
}

#[derive(Clone)]
pub struct Failure {
    pub status: u16,
    pub message: String,
    /// Set for a subscription's usage limit: the Unix time at which it ends.
    pub resets_at: Option<i64>,
}

impl Failure {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), resets_at: None }
    }

    /// Tells the client that a usage limit is not worth trying again soon.
    pub fn advise(&self, response: Response) -> Response {
        let Some(resets_at) = self.resets_at else { return response };
        let seconds = (resets_at - jiff::Timestamp::now().as_second()).max(1);
        response.with_header(header("retry-after", &seconds.to_string())).with_header(header("x-should-retry", "false"))
    }
}

pub fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("a valid header")
}

pub fn json_response(status: u16, body: &Value) -> Response {
    Response::from_data(body.to_string())
        .with_status_code(status)
        .with_header(header("content-type", "application/json"))
}

pub fn stream_response(events: String) -> Response {
    Response::from_data(events).with_header(header("content-type", "text/event-stream"))
}

/// A server-sent event whose name is repeated as the `type` of its data.
pub fn typed_event(name: &str, mut data: Value) -> String {
    data["type"] = name.into();
    format!("event: {name}\n{}", event(data))
}

pub fn event(data: impl std::fmt::Display) -> String {
    format!("data: {data}\n\n")
}

/// The elements of an array. Anything else, such as a missing field, has none.
pub fn elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

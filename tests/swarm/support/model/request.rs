//! A request as the model received it.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tiny_http::Header;

use super::api::Api;
use super::toolbox::Tool;

#[derive(Clone)]
pub struct Request {
    pub(super) api: &'static dyn Api,
    pub(super) path: String,
    pub(super) headers: Vec<Header>,
    pub(super) body: Arc<Value>,
}

impl Request {
    /// Every string in the body, unescaped, one after another on new lines. Messages keep their order.
    pub fn text(&self) -> String {
        strings(&self.body).join("\n")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let header = self.headers.iter().find(|header| header.field.as_str().as_str().eq_ignore_ascii_case(name))?;
        Some(header.value.as_str())
    }

    /// The value of every header, one to a line.
    pub fn header_values(&self) -> String {
        self.headers.iter().map(|header| format!("{}\n", header.value)).collect()
    }

    pub fn model(&self) -> &str {
        self.api.model(self)
    }

    /// The system prompt and then the messages, without the descriptions of the tools.
    pub(super) fn conversation(&self) -> String {
        let fields = self.api.conversation_fields();
        fields.iter().flat_map(|field| strings(&self.body[field])).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn tools(&self) -> Vec<Tool<'_>> {
        self.api.tools(&self.body)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path, self.body)
    }
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

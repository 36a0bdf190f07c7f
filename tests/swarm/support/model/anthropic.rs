//! Anthropic Messages, as Claude Code, OpenCode and Pi use it.

use serde_json::{Value, json};

use super::api::{Answer, Api, Content, Failure, Response, elements, header, json_response, typed_event};
use super::toolbox::Tool;

pub struct Messages;

impl Api for Messages {
    fn serves(&self, path: &str) -> bool {
        path.ends_with("/messages")
    }

    fn conversation_fields(&self) -> &'static [&'static str] {
        &["system", "messages"]
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<Tool<'a>> {
        elements(&body["tools"]).filter_map(|tool| Tool::declared(tool, "input_schema")).collect()
    }

    fn whole(&self, answer: &Answer) -> Value {
        let (block, stop_reason) = match &answer.content {
            Content::Text(text) => (json!({"type": "text", "text": text}), "end_turn"),
            Content::Call(call) => {
                let id = format!("toolu_{}", answer.serial);
                (json!({"type": "tool_use", "id": id, "name": call.name, "input": call.input}), "tool_use")
            }
        };
        json!({
            "type": "message",
            "id": format!("msg_{}", answer.serial),
            "role": "assistant",
            "model": answer.model,
            "content": [block],
            "stop_reason": stop_reason,
            "stop_sequence": null,
            "usage": {"input_tokens": answer.usage.input, "output_tokens": answer.usage.output},
        })
    }

    /// Takes the whole message apart: each piece is first announced empty and then sent as a delta.
    fn stream(&self, answer: &Answer) -> String {
        let mut message = self.whole(answer);
        let mut block = std::mem::replace(&mut message["content"], json!([]))[0].take();
        let ending = json!({"delta": {"stop_reason": message["stop_reason"].take()}, "usage": message["usage"]});
        let delta = match &answer.content {
            Content::Text(text) => {
                block["text"] = json!("");
                json!({"type": "text_delta", "text": text})
            }
            Content::Call(call) => {
                block["input"] = json!({});
                json!({"type": "input_json_delta", "partial_json": call.input.to_string()})
            }
        };
        [
            typed_event("message_start", json!({"message": message})),
            typed_event("content_block_start", json!({"index": 0, "content_block": block})),
            typed_event("content_block_delta", json!({"index": 0, "delta": delta})),
            typed_event("content_block_stop", json!({"index": 0})),
            typed_event("message_delta", ending),
            typed_event("message_stop", json!({})),
        ]
        .concat()
    }

    fn refusal(&self, failure: &Failure) -> Response {
        let kind = match failure.status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let body = json!({"type": "error", "error": {"type": kind, "message": failure.message}});
        let response = json_response(failure.status, &body);
        let Some(resets_at) = failure.resets_at else { return response };
        response
            .with_header(header("anthropic-ratelimit-unified-status", "rejected"))
            .with_header(header("anthropic-ratelimit-unified-reset", &resets_at.to_string()))
            .with_header(header("anthropic-ratelimit-unified-representative-claim", "five_hour"))
    }
}

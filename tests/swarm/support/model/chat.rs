//! OpenAI Chat Completions, as Copilot uses it.

use serde_json::{Value, json};

use super::api::{Answer, Api, Content, Failure, Response, elements, event};
use super::responses::Responses;
use super::toolbox::Tool;

pub struct ChatCompletions;

impl Api for ChatCompletions {
    fn serves(&self, path: &str) -> bool {
        path.ends_with("/chat/completions")
    }

    fn conversation_fields(&self) -> &'static [&'static str] {
        &["messages"]
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<Tool<'a>> {
        elements(&body["tools"]).filter_map(|tool| Tool::declared(&tool["function"], "parameters")).collect()
    }

    fn whole(&self, answer: &Answer) -> Value {
        completion(answer, "chat.completion", "message")
    }

    fn stream(&self, answer: &Answer) -> String {
        event(completion(answer, "chat.completion.chunk", "delta")) + &event("[DONE]")
    }

    fn refusal(&self, failure: &Failure) -> Response {
        Responses.refusal(failure)
    }
}

/// A chunk that carries the whole answer differs from a completion only in these two names.
fn completion(answer: &Answer, object: &str, message_field: &str) -> Value {
    let (message, finish_reason) = match &answer.content {
        Content::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Content::Call(call) => {
            let tool_call = json!({
                "index": 0,
                "type": "function",
                "id": format!("call_{}", answer.serial),
                "function": {"name": call.name, "arguments": call.input.to_string()},
            });
            (json!({"role": "assistant", "content": null, "tool_calls": [tool_call]}), "tool_calls")
        }
    };
    json!({
        "object": object,
        "id": format!("chatcmpl-{}", answer.serial),
        "created": 0,
        "model": answer.model,
        "choices": [{"index": 0, message_field: message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": answer.usage.input,
            "completion_tokens": answer.usage.output,
            "total_tokens": answer.usage.total(),
        },
    })
}

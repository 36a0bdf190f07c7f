//! OpenAI Responses, as Codex uses it.

use serde_json::{Value, json};

use super::api::{Answer, Api, Content, Failure, Response, elements, json_response, typed_event};
use super::toolbox::{Call, Tool};

pub struct Responses;

impl Api for Responses {
    fn serves(&self, path: &str) -> bool {
        path.ends_with("/responses")
    }

    fn conversation_fields(&self) -> &'static [&'static str] {
        &["instructions", "input"]
    }

    /// Tools can be declared by the request or by an item of its input.
    fn tools<'a>(&self, body: &'a Value) -> Vec<Tool<'a>> {
        std::iter::once(body).chain(elements(&body["input"])).flat_map(tools_in).collect()
    }

    fn whole(&self, answer: &Answer) -> Value {
        json!({
            "object": "response",
            "id": format!("resp_{}", answer.serial),
            "created_at": 0,
            "status": "completed",
            "model": answer.model,
            "output": [output_item(answer)],
            "usage": {
                "input_tokens": answer.usage.input,
                "output_tokens": answer.usage.output,
                "total_tokens": answer.usage.total(),
            },
        })
    }

    /// Sends no deltas, because Codex builds the turn from finished items.
    fn stream(&self, answer: &Answer) -> String {
        let response = self.whole(answer);
        let item = json!({"output_index": 0, "item": response["output"][0]});
        [
            typed_event("response.created", json!({"response": {"id": response["id"], "status": "in_progress"}})),
            typed_event("response.output_item.done", item),
            typed_event("response.completed", json!({"response": response})),
        ]
        .concat()
    }

    fn refusal(&self, failure: &Failure) -> Response {
        let kind = match failure.status {
            _ if failure.resets_at.is_some() => "usage_limit_reached",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let error = json!({"type": kind, "message": failure.message, "resets_at": failure.resets_at});
        json_response(failure.status, &json!({"error": error}))
    }
}

fn tools_in(holder: &Value) -> Vec<Tool<'_>> {
    elements(&holder["tools"])
        .flat_map(|tool| match tool["type"].as_str() {
            Some("namespace") => tools_in(tool),
            _ => Vec::from_iter(Tool::declared(tool, "parameters")),
        })
        .collect()
}

fn output_item(answer: &Answer) -> Value {
    let call_id = format!("call_{}", answer.serial);
    let mut item = match &answer.content {
        Content::Text(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Content::Call(Call { name, input: Value::String(text) }) => {
            json!({"type": "custom_tool_call", "call_id": call_id, "name": name, "input": text})
        }
        Content::Call(Call { name, input }) => {
            json!({"type": "function_call", "call_id": call_id, "name": name, "arguments": input.to_string()})
        }
    };
    item["id"] = format!("item_{}", answer.serial).into();
    item
}

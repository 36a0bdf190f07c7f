//! Gemini `generateContent`, as the Gemini CLI uses it.

use serde_json::{Value, json};

use super::Request;
use super::api::{Answer, Api, Content, Failure, Response, elements, event, json_response};
use super::toolbox::Tool;

const WHOLE: &str = ":generateContent";
const STREAM: &str = ":streamGenerateContent";

pub struct GenerateContent;

impl Api for GenerateContent {
    fn serves(&self, path: &str) -> bool {
        path.ends_with(WHOLE) || path.ends_with(STREAM)
    }

    fn conversation_fields(&self) -> &'static [&'static str] {
        &["systemInstruction", "contents"]
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<Tool<'a>> {
        elements(&body["tools"])
            .flat_map(|group| elements(&group["functionDeclarations"]))
            .filter_map(|function| Tool::declared(function, "parametersJsonSchema"))
            .collect()
    }

    /// The path is `/VERSION/models/MODEL:METHOD`, and a model may have a slash in its name.
    fn model<'a>(&self, request: &'a Request) -> &'a str {
        let resource = request.path.splitn(3, '/').last().and_then(|rest| rest.split(':').next()).unwrap_or_default();
        resource.trim_start_matches("models/")
    }

    fn wants_stream(&self, request: &Request) -> bool {
        request.path.ends_with(STREAM)
    }

    fn whole(&self, answer: &Answer) -> Value {
        let part = match &answer.content {
            Content::Text(text) => json!({"text": text}),
            Content::Call(call) => json!({"functionCall": {"name": call.name, "args": call.input}}),
        };
        json!({
            "responseId": format!("response-{}", answer.serial),
            "modelVersion": answer.model,
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": answer.usage.input,
                "candidatesTokenCount": answer.usage.output,
                "totalTokenCount": answer.usage.total(),
            },
        })
    }

    fn stream(&self, answer: &Answer) -> String {
        event(self.whole(answer))
    }

    fn refusal(&self, failure: &Failure) -> Response {
        let status = match failure.status {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        let mut error = json!({"code": failure.status, "status": status, "message": failure.message});
        if failure.resets_at.is_some() {
            let violations = json!([{"quotaId": "GenerateRequestsPerDay"}]);
            error["details"] =
                json!([{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations}]);
        }
        json_response(failure.status, &json!({"error": error}))
    }
}

//! sw's side of the protocol: JSON-RPC on stdin and stdout, one message to a line.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::model::usage::Usage;
use crate::runtime::api_errors::api_error;
use crate::runtime::events::{Dialect, Report, items, text, tokens};
use crate::runtime::hooks::Intent;
use crate::runtime::{Ending, Launch, Signal};

const AUTHENTICATION_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

/// The requests of a turn, in order. The number of each is its id.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Initialize = 1,
    LogIn,
    OpenSession,
    ChooseModel,
    Prompt,
}

impl Stage {
    fn request(self, method: &str, params: Value) -> Vec<u8> {
        encode(json!({ "id": self as u8, "method": method, "params": params }))
    }
}

fn encode(mut message: Value) -> Vec<u8> {
    message["jsonrpc"] = "2.0".into();
    format!("{message}\n").into_bytes()
}

pub fn hello() -> Vec<u8> {
    Stage::Initialize.request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }))
}

#[derive(Default)]
pub struct Client {
    awaited: Stage,
    login: Option<&'static str>,
    worktree: Value,
    session: Option<String>,
    model: Option<String>,
    prompt: String,
    /// The answer to `initialize`.
    agent: Value,
    last_piece: String,
    counted: Usage,
    /// Why the guard refused the latest tool call.
    refusal: Option<String>,
    /// What is known of the tool calls that are under way, by id.
    calls: HashMap<String, Value>,
}

impl Dialect for Client {
    fn refused(&mut self, reason: &str) {
        self.refusal = Some(reason.to_owned());
    }

    fn event(&mut self, message: &Value, report: &mut Report) {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            // Updates before the prompt replay the conversation so far.
            Some("session/update") if self.awaited == Stage::Prompt => self.updated(&params["update"], report),
            Some("session/request_permission") => report.signal(permission(id, params)),
            Some(method) if !id.is_null() => {
                let error = json!({ "code": METHOD_NOT_FOUND, "message": format!("sw does not offer {method}") });
                report.signal(Signal::Send(encode(json!({ "id": id, "error": error }))));
            }
            None if *id == self.awaited as u8 => match message.get("error") {
                Some(error) => report.end(Err(self.ending_of(error))),
                None => self.answered(&message["result"], report),
            },
            _ => {}
        }
    }
}

impl Client {
    pub fn new(launch: &Launch, login: Option<&'static str>) -> Result<Self> {
        Ok(Self {
            login,
            worktree: serde_json::to_value(launch.worktree)?,
            session: launch.session.map(str::to_owned),
            model: launch.model.map(str::to_owned),
            prompt: launch.prompt.to_owned(),
            ..Self::default()
        })
    }

    fn answered(&mut self, result: &Value, report: &mut Report) {
        match self.awaited {
            Stage::Initialize => self.agent = result.clone(),
            Stage::OpenSession => self.session = self.session.take().or(result["sessionId"].as_str().map(Into::into)),
            Stage::LogIn | Stage::ChooseModel => {}
            Stage::Prompt => return self.ended(result, report),
        }
        let session = &self.session;
        let (stage, method, params) = match (self.awaited, self.login, &self.model) {
            (Stage::Initialize, Some(login), _) => (Stage::LogIn, "authenticate", json!({ "methodId": login })),
            (Stage::Initialize | Stage::LogIn, ..) => {
                let mut params = json!({ "cwd": self.worktree, "mcpServers": [] });
                if let Some(session) = session {
                    params["sessionId"] = session.as_str().into();
                }
                (Stage::OpenSession, if session.is_some() { "session/load" } else { "session/new" }, params)
            }
            (Stage::OpenSession, _, Some(model)) => {
                match items(&result["configOptions"]).find(|option| option["category"] == "model") {
                    Some(option) => {
                        let params = json!({ "sessionId": session, "configId": option["id"], "value": model });
                        (Stage::ChooseModel, "session/set_config_option", params)
                    }
                    None => {
                        (Stage::ChooseModel, "session/set_model", json!({ "sessionId": session, "modelId": model }))
                    }
                }
            }
            _ => {
                report.session(session.as_deref().filter(|_| self.agent["agentCapabilities"]["loadSession"] == true));
                self.awaited = Stage::Prompt;
                return self.say(&self.prompt, report);
            }
        };
        self.awaited = stage;
        report.signal(Signal::Send(stage.request(method, params)));
    }

    fn say(&self, text: &str, report: &mut Report) {
        let params = json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": text }] });
        report.signal(Signal::Send(Stage::Prompt.request("session/prompt", params)));
    }

    fn ending_of(&self, error: &Value) -> Ending {
        let (code, message) = (error["code"].as_i64(), text(&error["message"]));
        match self.awaited {
            _ if code == Some(AUTHENTICATION_REQUIRED) => {
                Ending::Unauthorized(format!("the agent needs a login: {message}"))
            }
            Stage::LogIn => Ending::Unauthorized(format!("the agent could not log in: {message}")),
            Stage::OpenSession if self.session.is_some() => Ending::SessionGone,
            Stage::Initialize | Stage::OpenSession => Ending::Crashed(format!("the agent did not start: {message}")),
            Stage::ChooseModel => Ending::Fatal(format!("the agent refused the model: {message}")),
            // Gemini gives the HTTP status as the code.
            Stage::Prompt => api_error(error["code"].as_u64(), message),
        }
    }

    fn updated(&mut self, update: &Value, report: &mut Report) {
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => {
                text(&update["content"]["text"]).clone_into(&mut self.last_piece);
                report.said_piece(&self.last_piece);
            }
            "tool_call" | "tool_call_update" => self.tool_updated(update, report),
            "usage_update" if update["cost"]["currency"] == "USD" => {
                report.spent_in_all("cost", Usage { usd: update["cost"]["amount"].as_f64(), ..Usage::default() });
            }
            _ => {}
        }
    }

    /// Some agents announce a call before they know its input, so it is reported at its end.
    fn tool_updated(&mut self, update: &Value, report: &mut Report) {
        let id = text(&update["toolCallId"]);
        self.refusal.take_if(|_| update["sessionUpdate"] == "tool_call");
        let call = self.calls.entry(id.to_owned()).or_insert_with(|| json!({}));
        for field in ["kind", "title", "rawInput"].into_iter().filter(|field| !update[field].is_null()) {
            call[field] = update[field].clone();
        }
        if let Some(name) = update["_meta"]["goose"]["toolCall"].get("toolName") {
            call["kind"] = name.clone();
        }
        if let status @ ("completed" | "failed") = text(&update["status"]) {
            let input = call.get("rawInput").map_or_else(|| json!({ "command": call["title"] }), Value::clone);
            report.called(&call["kind"], &input);
            report.returned(status == "failed");
            self.calls.remove(id);
        }
    }

    fn ended(&mut self, result: &Value, report: &mut Report) {
        let usage = &result["usage"];
        let (cached_tokens, output_tokens) = (tokens(&usage["cachedReadTokens"]), tokens(&usage["outputTokens"]));
        // Agents differ on whether the input includes the cache, but not on the total.
        let total = tokens(&usage["totalTokens"]).max(tokens(&usage["inputTokens"]) + output_tokens);
        let input_tokens = total.saturating_sub(cached_tokens + output_tokens);
        let usage = Usage { input_tokens, cached_tokens, output_tokens, usd: None };
        // Copilot's figures include the earlier prompts to this process.
        let is_copilot = self.agent["agentInfo"]["name"] == "Copilot";
        report.spent(if is_copilot { usage - std::mem::replace(&mut self.counted, usage) } else { usage });
        // The protocol has no place for the reason of a refusal, and some agents stop at one.
        if let Some(reason) = self.refusal.take() {
            return self.say(&format!("sw refused your last tool call: {reason}\nGo on with your task."), report);
        }
        // Copilot and Goose report a failed API call as a last message in a good turn.
        let error = self.last_piece.strip_prefix(if is_copilot { "Error: " } else { "Ran into this error: " });
        report.end(match (text(&result["stopReason"]), error) {
            (_, Some(error)) => Err(api_error(None, error)),
            ("end_turn", None) => Ok(()),
            ("refusal", None) => Err(Ending::Fatal("the model refused the task".to_owned())),
            (reason, None) => Err(Ending::Crashed(format!("the agent ended its turn early ({reason})"))),
        });
    }
}

fn permission(id: &Value, params: &Value) -> Signal {
    let call = &params["toolCall"];
    // To Goose every call is of the kind `other`, with the tool's name as its title.
    let intents = match (text(&call["kind"]), text(&call["title"])) {
        ("other", "write" | "edit") => vec![Intent::Write(text(&call["rawInput"]["path"]).into())],
        // Gemini has the command only in the title.
        ("execute", _) | ("other", "shell") => {
            vec![Intent::Shell(call["rawInput"]["command"].as_str().unwrap_or(text(&call["title"])).to_owned())]
        }
        ("edit" | "delete" | "move", _) => {
            items(&call["locations"]).map(|at| Intent::Write(text(&at["path"]).into())).collect()
        }
        _ => Vec::new(),
    };
    let answer = |wanted: &str| {
        let options = items(&params["options"]).filter(|option| text(&option["kind"]).starts_with(wanted));
        let outcome = match options.max_by_key(|option| text(&option["kind"]).ends_with("once")) {
            Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
            None => json!({ "outcome": "cancelled" }),
        };
        encode(json!({ "id": id, "result": { "outcome": outcome } }))
    };
    Signal::Permission { intents, if_allowed: answer("allow"), if_refused: answer("reject") }
}

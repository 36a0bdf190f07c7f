//! Checks the mock against the real agent CLIs.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::super::tools;
use super::{MockModel, Step};

const ADA: &str = "You are the agent \"ada\".";
const CONTENT: &str = "a \"quoted\" line\n\n\tand $HOME\n";

/// An agent CLI in an empty home and an empty working directory, with nothing of the test's environment.
struct Cli {
    command: Command,
    root: TempDir,
}

impl Cli {
    #[allow(clippy::disallowed_methods, reason = "the CLI runs without sw here")]
    fn new(command_line: &str) -> Self {
        let (root, bin) = (TempDir::new().unwrap(), tools::bin_dir());
        for folder in ["home", "tmp", "work"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        fs::write(root.path().join("prompt"), ADA).unwrap();
        let mut words = command_line.split_whitespace();
        let mut command = Command::new(bin.join(words.next().unwrap()));
        command.args(words).current_dir(root.path().join("work")).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
        command.env("HOME", root.path().join("home")).env("TMPDIR", root.path().join("tmp"));
        Self { command, root }
    }

    fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.command.env(name, value.to_string());
        self
    }

    fn home_file(self, path: &str, content: impl ToString) -> Self {
        let path = self.root.path().join("home").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
        self
    }

    fn wrote(&self, name: &str) -> String {
        fs::read_to_string(self.root.path().join("work").join(name)).unwrap()
    }

    fn spawn(&mut self) -> Child {
        let prompt = File::open(self.root.path().join("prompt")).unwrap();
        self.command.stdin(prompt).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Runs one turn and asserts that each of `expected` is on its stdout, or in the file `../report`.
    fn prints(&mut self, expected: &[&str]) {
        let output = self.spawn().wait_with_output().unwrap();
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let report = fs::read_to_string(self.root.path().join("report")).unwrap_or_default();
        for text in expected {
            assert!(stdout.contains(text) || report.contains(text), "no {text} in:\n{stdout}\n{report}\n{stderr}");
        }
    }
}

fn claude_logged_in_by(variable: &str, model: &MockModel) -> Cli {
    Cli::new("claude -p --output-format stream-json --verbose --permission-mode dontAsk --allowedTools Bash,Edit,Write")
        .env(variable, "dummy")
        .env("ANTHROPIC_BASE_URL", model.url())
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1)
        .env("CLAUDE_CODE_MAX_RETRIES", 0)
}

fn claude(model: &MockModel) -> Cli {
    claude_logged_in_by("ANTHROPIC_AUTH_TOKEN", model)
}

fn codex(model: &MockModel) -> Cli {
    let config = format!(
        r#"
        model_provider = "mock"
        analytics.enabled = false
        [model_providers.mock]
        name = "mock"
        base_url = "{}/v1"
        env_key = "OPENAI_API_KEY"
        request_max_retries = 0
        stream_max_retries = 0
        "#,
        model.url()
    );
    Cli::new("codex exec --json --skip-git-repo-check -s danger-full-access")
        .env("OPENAI_API_KEY", "dummy")
        .home_file(".codex/config.toml", config)
}

/// Plays a good turn and a failed one. `usage` is how the CLI prints the 777 output tokens of the last step, alone or
/// summed with the 200 before it.
fn plays_every_kind_of_step(start: fn(&MockModel) -> Cli, usage: &str) {
    let model = MockModel::start();
    let mut cli = start(&model);
    model.agent("ada", [Step::shell("echo sum=$((40 + 2))"), Step::write("written.txt", CONTENT)]);
    model.agent("ada", [Step::say("all is well").usage(2000, 777), Step::error(401).persistent()]);

    cli.prints(&["all is well", usage]);
    assert_eq!(cli.wrote("written.txt"), CONTENT);
    let requests = model.requests_of("ada");
    assert_eq!(requests.len(), 3);
    assert!(requests[1].text().contains("sum=42"), "{:?}", requests[1]);

    cli.prints(&["scripted error 401"]);
}

#[test]
fn claude_code_follows_a_script() {
    plays_every_kind_of_step(claude, r#""output_tokens":977"#);
}

#[test]
fn codex_follows_a_script() {
    plays_every_kind_of_step(codex, r#""output_tokens":977"#);
}

#[test]
fn gemini_follows_a_script() {
    let gemini = |model: &MockModel| {
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
        });
        Cli::new("gemini -o stream-json --skip-trust --approval-mode yolo -m gemini-2.5-pro")
            .env("GEMINI_API_KEY", "dummy")
            .env("GOOGLE_GEMINI_BASE_URL", model.url())
            .home_file(".gemini/settings.json", settings)
    };
    plays_every_kind_of_step(gemini, r#""output_tokens":977"#);
}

#[test]
fn opencode_follows_a_script() {
    let opencode = |model: &MockModel| {
        let options = json!({"baseURL": model.url() + "/v1", "apiKey": "dummy"});
        Cli::new("opencode run --format json --auto -m anthropic/claude-sonnet-4-5")
            .env("OPENCODE_CONFIG_CONTENT", json!({"provider": {"anthropic": {"options": options}}}))
            .env("OPENCODE_DISABLE_MODELS_FETCH", 1)
            .env("OPENCODE_DISABLE_AUTOUPDATE", 1)
            .env("npm_config_offline", true)
    };
    plays_every_kind_of_step(opencode, r#""output":777"#);
}

#[test]
fn pi_follows_a_script() {
    let pi = |model: &MockModel| {
        Cli::new("pi -p --mode json --model anthropic/claude-sonnet-4-5")
            .env("ANTHROPIC_API_KEY", "dummy")
            .env("PI_OFFLINE", 1)
            .home_file(".pi/agent/models.json", json!({"providers": {"anthropic": {"baseUrl": model.url()}}}))
    };
    plays_every_kind_of_step(pi, r#""output":777"#);
}

#[test]
fn copilot_follows_a_script() {
    let copilot = |model: &MockModel| {
        Cli::new("copilot --output-format json --allow-all --no-ask-user --usage-output-file ../report")
            .env("COPILOT_OFFLINE", true)
            .env("COPILOT_PROVIDER_BASE_URL", model.url() + "/v1")
            .env("COPILOT_PROVIDER_API_KEY", "dummy")
            .env("COPILOT_MODEL", "mock")
    };
    plays_every_kind_of_step(copilot, r#""outputTokens": 977"#);
}

#[test]
fn claude_code_recognises_a_usage_limit() {
    let model = MockModel::start();
    model.agent("ada", [Step::usage_limit(4_000_000_000)]);
    claude_logged_in_by("CLAUDE_CODE_OAUTH_TOKEN", &model).prints(&["usage_limit_reached", r#""resetsAt":4000000000"#]);
    assert_eq!(model.requests()[0].header("Authorization"), Some("Bearer dummy"));
}

#[test]
fn claude_code_gives_up_on_a_hanging_request() {
    let model = MockModel::start();
    model.agent("ada", [Step::hang().persistent()]);
    claude(&model).env("API_TIMEOUT_MS", 500).prints(&["request_timeout"]);
}

#[test]
fn claude_code_calls_a_tool_by_name() {
    let model = MockModel::start();
    let mut cli = claude(&model);
    model.agent("ada", [Step::tool("Write", json!({"file_path": "relative.txt", "content": CONTENT}))]);
    cli.prints(&[r#""result":"done""#]);
    assert_eq!(cli.wrote("relative.txt"), CONTENT);
}

/// The status and the body of the answer.
fn post(url: &str, path: &str, body: &Value) -> (u16, Value) {
    let mut connection = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    let body = body.to_string();
    write!(connection, "POST {path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
}

/// The text of the answer to a request that offers a tool, or the status of the error.
fn ask(url: &str, system: &str, message: &str) -> Result<String, u16> {
    let body = json!({"system": system, "messages": [{"content": message}], "tools": [{"name": "Read"}]});
    let (status, answer) = post(url, "/v1/messages", &body);
    answer["content"][0]["text"].as_str().map(str::to_owned).ok_or(status)
}

#[test]
fn every_api_answers_without_streaming() {
    let model = MockModel::start();
    model.script_without_tools("triage", [Step::computed(|request| Step::say(request.model())).persistent()]);
    for (path, field, pointer) in [
        ("/v1/messages?beta=true", "messages", "/content/0/text"),
        ("/v1/responses", "input", "/output/0/content/0/text"),
        ("/v1/chat/completions", "messages", "/choices/0/message/content"),
        ("/v1beta/models/small:generateContent", "contents", "/candidates/0/content/parts/0/text"),
    ] {
        let (status, answer) = post(&model.url(), path, &json!({"model": "small", field: [{"content": "triage"}]}));
        assert_eq!((status, answer.pointer(pointer)), (200, Some(&json!("small"))), "{path}: {answer}");
    }
    assert_eq!(model.requests_of("triage").len(), 4);
}

#[test]
fn a_request_belongs_to_the_first_and_longest_key_in_it() {
    let model = MockModel::start();
    model.script("task 1", [Step::say("one")]);
    model.script("task 10", [Step::say("ten")]);
    assert_eq!(ask(&model.url(), "task 10", "see task 1").unwrap(), "ten");
    assert_eq!(ask(&model.url(), "task 10", "see task 1").unwrap(), "done");
    assert_eq!(ask(&model.url(), "task 1", "see task 10").unwrap(), "one");
}

#[test]
fn a_side_request_takes_no_step() {
    let model = MockModel::start();
    model.agent("ada", [Step::say("first")]);
    post(&model.url(), "/v1/messages", &json!({"messages": [{"content": ADA}]}));
    assert_eq!(ask(&model.url(), ADA, "go").unwrap(), "first");
    assert_eq!((model.requests().len(), model.requests_of("ada").len()), (2, 1));
}

#[test]
fn a_persistent_error_lasts_until_it_is_cleared() {
    let model = MockModel::start();
    model.agent("ada", [Step::error(529).persistent(), Step::say("back")]);
    assert_eq!([ask(&model.url(), ADA, "go"), ask(&model.url(), ADA, "go")], [Err(529), Err(529)]);
    model.clear("ada");
    assert_eq!(ask(&model.url(), ADA, "go").unwrap(), "back");
}

#[test]
fn a_computed_step_holds_up_only_its_own_request() {
    let model = MockModel::start();
    let (url, (sender, inner_answer)) = (model.url(), mpsc::channel());
    let ask_meanwhile = Step::computed(move |_| {
        sender.send(ask(&url, "another conversation", "go")).unwrap();
        Step::say("outer")
    });
    model.agent("ada", [ask_meanwhile]);
    assert_eq!(ask(&model.url(), ADA, "go").unwrap(), "outer");
    assert_eq!(inner_answer.recv().unwrap().unwrap(), "done");
}

#[test]
#[should_panic(expected = r#"offers no shell tool, only ["Read"]"#)]
fn a_step_that_cannot_be_played_fails_the_test() {
    let model = MockModel::start();
    model.agent("ada", [Step::shell("true")]);
    assert_eq!(ask(&model.url(), ADA, "go"), Err(400));
}

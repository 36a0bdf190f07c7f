//! `sw mcp`, under the protocol's own client and under Claude Code.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::projects::Pair;
use crate::support::model::{MockModel, Step};
use crate::support::world::SW;
use crate::support::{World, tools};

/// Drives `mcp_client.mts`.
struct Client {
    node: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn connect(world: &World) -> Self {
        let mut node = world.command(tools::bin_dir().join("node"));
        node.args(["--no-warnings", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/swarm/mcp_client.mts")]);
        let mut node = node.arg(tools::bin_dir()).arg(SW).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(node.stdout.take().unwrap()).lines(), node }
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().expect("the client answers").unwrap()).unwrap()
    }

    fn begin(&mut self, name: &str, arguments: Value) {
        writeln!(self.node.stdin.as_ref().unwrap(), "{}", json!({ "name": name, "arguments": arguments })).unwrap();
    }

    /// The next result's data, or its complaint.
    fn result(&mut self) -> Result<Value, String> {
        let result = self.next();
        let text = result["content"][0]["text"].as_str().unwrap();
        if result["isError"] == true { Err(text.to_owned()) } else { Ok(serde_json::from_str(text).unwrap()) }
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        self.begin(name, arguments);
        self.result()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // This closes its stdin, which ends it.
        self.node.wait().unwrap();
    }
}

#[test]
fn the_protocols_own_client_takes_a_task_from_sling_to_landing() {
    let pair = Pair::new();
    let world = &pair.0;
    world.script(
        "ada",
        "if [ $TURN = 1 ]; then await go; sw mail ask --body 'Which word?'; else grep '^| blue' \"$INPUT\" > a.txt; fi",
    );
    let mut client = Client::connect(world);
    let listed = client.next();
    let names = Vec::from_iter(listed.as_array().unwrap().iter().map(|tool| &tool["name"]));
    assert_eq!(
        names,
        ["sling", "status", "task_show", "diff", "wait", "mail_send", "mail_check", "mail_reply", "approve"]
    );
    assert_eq!(listed[0]["inputSchema"]["required"], json!(["task"]));

    let slung =
        client.call("sling", json!({ "task": "write a word", "name": "ada", "spec": "In lower case." })).unwrap();
    assert_eq!(slung["task"], "t-1");
    client.begin("wait", json!({}));
    assert_eq!(client.call("status", json!({})).unwrap()["agents"][0]["name"], "ada");
    world.mark("go");
    let waited = client.result().unwrap();
    assert_eq!([&waited["verdict"], &waited["needs_you"][0]["kind"]], ["needs_you", "question"]);

    assert_eq!(client.call("mail_check", json!({})).unwrap()["messages"][0]["body"], "Which word?");
    assert_eq!(client.call("mail_check", json!({})).unwrap()["messages"], json!([]));
    client.call("mail_reply", json!({ "id": 1, "body": "blue" })).unwrap();
    assert_eq!(client.call("wait", json!({ "tasks": ["ada"] })).unwrap()["verdict"], "succeeded");
    assert_eq!(client.call("task_show", json!({ "task": "ada" })).unwrap()["body"], "In lower case.");
    assert!(client.call("diff", json!({ "task": "t-1" })).unwrap()["diff"].as_str().unwrap().contains("+| blue"));
    client.call("mail_send", json!({ "to": "coordinator", "body": "a note", "priority": "high" })).unwrap();
    assert_eq!(world.mail(&["list", "--priority", "high"])[0]["from"], "human");

    for (tool, arguments, cause) in [
        ("mail_send", json!({ "to": "adda", "body": "b" }), "did you mean `ada`?"),
        ("mail_send", json!({ "to": "ada", "body": "b", "type": "questoin" }), "did you mean `question`?"),
        ("mail_send", json!({ "to": "ada", "body": "b".repeat((1 << 20) + 1) }), "1 MiB"),
        ("sling", json!({ "task": "do it", "file": [] }), "unknown field `file`"),
        ("wait", json!({ "timeout": -1 }), "timeout"),
    ] {
        let complaint = client.call(tool, arguments).unwrap_err();
        assert!(complaint.contains(cause), "{complaint}");
    }

    client.call("approve", json!({ "task": "ada" })).unwrap();
    assert_eq!(client.call("wait", json!({ "tasks": ["ada"] })).unwrap()["tasks"][0]["state"], "landed");
    assert_eq!(world.git(["show", "trunk:a.txt"]), "| blue");

    world.write("../graph.yaml", "nodes: [{id: a, type: command, run: 'true'}]");
    let run = world.sw(["run", "../graph.yaml", "--detach"]).ok().text();
    assert_eq!(client.call("wait", json!({ "tasks": [run] })).unwrap()["tasks"][0]["state"], "done");

    pair.api(&["task", "add", "add the endpoint"]).ok();
    client.call("sling", json!({ "task": "use it", "name": "bob", "after": ["api:t-1"] })).unwrap();
    crate::forge::until_reason(world, "bob", "waits for api:t-1 to land");
    client.call("mail_send", json!({ "to": "api:human", "body": "Your turn." })).unwrap();
    assert_eq!(pair.api(&["mail", "list", "--json"]).json()["messages"][0]["body"], "Your turn.");
}

#[test]
fn claude_code_calls_the_tools() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let sling = json!({ "task": "write a file", "name": "ada", "runtime": "script" });
    world.config(&json!({ "runtimes": { "script": { "command": ["touch", "a.txt"] } } }).to_string());
    model.script("delegate it", [Step::tool("mcp__sw__sling", sling), Step::tool("mcp__sw__wait", json!({}))]);
    world.sh("claude mcp add sw -- sw mcp && claude -p 'delegate it' --allowedTools mcp__sw").ok();

    assert!(model.requests_of("delegate it")[2].text().contains(r#""verdict":"succeeded""#));
    assert_eq!(world.task("ada")["work"]["files"], json!(["a.txt"]));
}

#[test]
fn a_bad_message_gets_an_error_and_the_server_goes_on() {
    let world = World::new();
    let request = |method: &str, params: Value| {
        json!({ "jsonrpc": "2.0", "id": "x", "method": method, "params": params }).to_string()
    };
    let lines = [
        "{oops".to_owned(),
        "[]".to_owned(),
        "x".repeat(9 << 20),
        String::new(),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string(),
        request("resources/list", json!({})),
        request("tools/call", json!({ "name": "nope" })),
        request("initialize", json!({ "protocolVersion": "2024-11-05" })),
    ];
    let printed = world.write("../in", &lines.join("\r\n")).sh("sw mcp < ../in").text();
    let answers: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let codes = Value::from_iter(answers.iter().map(|answer| answer["error"]["code"].clone()));
    assert_eq!(codes, json!([-32700, -32600, -32600, -32601, -32602, null]));
    assert_eq!([&answers[5]["id"], &answers[5]["result"]["protocolVersion"]], ["x", "2024-11-05"]);

    world.write("../in", &request("tools/call", json!({ "name": "mail_check" })));
    world.sh("SW_AGENT=ada sw mail send --to human --body kept; sw mcp < ../in >&-").fails("stdout is closed");
    world.sling("bob", "env -i PATH=\"$PATH\" sw mcp < \"$WORLD/in\" > answer.txt", &[]);
    world.wait(0);
    assert!(world.git(["show", "sw/bob:answer.txt"]).contains("cannot tell who is calling"));
    assert_eq!(world.mail(&["check"])[0]["body"], "kept");
}

#[test]
fn a_long_backlog_does_not_fill_the_models_context() {
    let world = World::new();
    world.config("max_workers: 1").write("../list.md", &"- one more task\n".repeat(150));
    world.script("any", "mark started; await never").sw(["sling", "--from", "../list.md"]).ok();
    world.await_mark("started");
    let mut client = Client::connect(&world);
    client.next();

    let status = client.call("status", json!({})).unwrap();
    assert_eq!((status["tasks"].as_array().unwrap().len(), &status["unlisted"]["unfinished"]), (100, &json!(50)));
    let waited = client.call("wait", json!({"timeout": 0})).unwrap();
    assert_eq!((waited["tasks"].as_array().unwrap().len(), &waited["unlisted"]), (100, &status["unlisted"]));
    assert_eq!(waited["tasks"][0]["state"], "running");
}

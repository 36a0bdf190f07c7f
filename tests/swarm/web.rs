//! `sw serve`: its guards, its API, and its page in a real browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::World;
use crate::support::browser::Browser;
use crate::support::world::SW;

struct Server {
    process: Child,
    url: String,
    address: String,
    token: String,
}

impl Server {
    fn start(world: &World) -> Self {
        let mut process = world.command(SW).args(["serve", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { address: address.to_owned(), token: token.to_owned(), url, process }
    }

    /// `request` is the method and the path. Returns the status and the body.
    fn send(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let host = format!("Host: {}", self.address);
        let host = Some(host.as_str()).filter(|_| !headers.iter().any(|header| header.starts_with("Host")));
        let headers: String = headers.iter().copied().chain(host).flat_map(|header| [header, "\r\n"]).collect();
        let request = format!("{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.contains("content-security-policy: default-src 'none'"), "{response}");
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.send(&format!("GET /api/{path}?token={}", self.token), &[], "").1).unwrap()
    }

    fn act(&self, action: Value) -> (u16, String) {
        let bearer = format!("Authorization: Bearer {}", self.token);
        self.send("POST /api/actions", &[&bearer, "Content-Type: application/json"], &action.to_string())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn nothing_is_read_or_done_without_the_token_or_from_another_site() {
    let world = World::new();
    let server = Server::start(&world);
    assert!(server.address.starts_with("127.0.0.1:"));
    let (bearer, json) = (format!("Authorization: Bearer {}", server.token), "Content-Type: application/json");
    let sling = r#"{"action": "sling", "text": "do some harm"}"#;
    for path in ["status", "board", "graph", "mail", "timeline", "costs", "events", "tasks/t-1", "tasks/t-1/changes"] {
        assert_eq!(server.send(&format!("GET /api/{path}"), &[], "").0, 401, "{path}");
    }
    assert_eq!(server.send("GET /api/status?token=", &[], "").0, 401);
    for foreign in ["Origin: http://elsewhere.example", "Host: elsewhere.example"] {
        for path in ["mail", "events"] {
            assert_eq!(server.send(&format!("GET /api/{path}"), &[&bearer, foreign], "").0, 403, "{path} {foreign}");
        }
    }
    for (headers, status) in [
        (vec![json], 401),
        (vec![json, "Authorization: Bearer 00000000000000000000000000000000"], 401),
        (vec![json, &bearer, "Origin: http://elsewhere.example"], 403),
        (vec![json, &bearer, "Origin: http://127.0.0.1:1"], 403),
        (vec![json, &bearer, "Origin: null"], 403),
        (vec![json, &bearer, "Host: localhost.elsewhere.example"], 403),
        (vec![&bearer, "Content-Type: text/plain"], 415),
    ] {
        assert_eq!(server.send("POST /api/actions", &headers, sling).0, status, "{headers:?}");
    }
    assert_eq!(server.act(json!({ "action": "explode" })).0, 422);
    assert_eq!(server.act(json!({ "action": "sling", "text": " " })).0, 409);
    assert_eq!(server.get("status")["tasks"], json!([]));

    let port = server.address.rsplit(':').next().unwrap();
    world.sw(["serve", "--port", port]).fails("cannot listen on port");
    world.run(world.command(SW).arg("serve").env("SW_AGENT", "ada")).fails("for a person");
}

#[test]
fn the_api_runs_a_task_from_sling_to_drop_and_lands_no_commit_that_was_not_shown() {
    let world = World::new();
    world.script("any", "echo $TURN > a.txt; echo \"output of turn $TURN\"; if [ $TURN = 3 ]; then await never; fi");
    let server = Server::start(&world);
    assert_eq!(server.act(json!({ "action": "sling", "text": "write a number" })).0, 200);
    world.wait(0);
    let mut status = world.status();
    status["tasks"][0]["updated_at"] = server.get("status")["tasks"][0]["updated_at"].clone();
    assert_eq!(server.get("status"), status);
    let land = server.get("tasks/t-1")["offers"][0]["request"].clone();

    server.act(json!({ "action": "send_back", "task": "t-1", "text": "another one", "from": "coordinator" }));
    world.wait(0);
    assert_eq!(server.get("mail")["threads"][0]["posts"][0]["from"], "human");
    let (code, refusal) = server.act(land);
    assert!(code == 409 && refusal.contains("has changed since"), "{refusal}");

    server.act(json!({ "action": "write", "task": "t-1", "text": "and again" }));
    world.until("its output is shown", || server.get("board")["rows"][0]["now"] == "output of turn 3");
    world.sw(["inspect", "t-1"]).ok().says("output of turn 3");
    assert_eq!(server.get("tasks/t-1/changes")["files"][0]["lines"][1]["text"], "3");
    for (action, state) in [("stop", "stopped"), ("drop", "dropped")] {
        assert_eq!(server.act(json!({ "action": action, "task": "t-1" })).0, 200);
        world.expect("t-1", state, "");
    }
    let (code, refusal) = server.act(json!({ "action": "stop", "task": "t-99" }));
    assert!(code == 409 && refusal.contains("there is no task t-99"), "{refusal}");
    assert!(server.get("tasks/nobody")["error"].as_str().unwrap().contains("no task or agent"));
}

#[test]
fn the_timeline_tells_a_node_that_passed_from_one_that_failed() {
    let world = World::new();
    let graph = "nodes:\n  - {id: good, type: command, run: 'exit 0'}\n  \
                 - {id: bad, type: command, depends_on: [good], run: 'exit 1'}\n";
    crate::graphs::run(&world, graph, &[]).exits(1);
    let lanes = Server::start(&world).get("timeline")["lanes"].take();
    assert_eq!(lanes[0]["turns"][0]["result"], "passed");
    assert_eq!(lanes[1]["turns"][0]["result"], "failed");
}

#[test]
fn a_morning_review_in_the_browser_by_keyboard() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let world = World::new();
    world.config("gates: ['true']").commit("tests/a.py", "import a\ndef test_sum():\n    assert a.sum()\n");
    world.sling("ada", &format!("echo '{MARKUP}' > a.txt; sw done --summary '**Wrote** {MARKUP}'"), &[]);
    world.sling("bo", "if [ $TURN = 1 ]; then echo 'import a' > tests/a.py; else mark sent-back; fi", &[]);
    world.wait(0);
    let server = Server::start(&world);
    let mut page = Browser::open(&world, &server.url);
    page.shows("h1", "2 tasks ready for review");
    page.shows(".headline", "2 tasks finished");
    assert_eq!(page.value("location.search"), "");

    page.press("2");
    page.shows(".account strong", "Wrote");
    page.shows(".account", MARKUP);
    page.shows(".line.added", MARKUP);
    page.shows(".figure.good", "Passed");
    assert_eq!(page.value("document.querySelectorAll('main img').length"), 0);
    page.press("l");
    page.shows(".finding", "test_sum");
    world.until_state("ada", "landed");
    assert_eq!(world.read("a.txt").trim(), MARKUP);

    page.value("document.querySelector('.line.removed button').click()");
    page.press("keep it\n");
    world.await_mark("sent-back");
    assert!(world.input("bo", 2).contains("tests/a.py:2 (removed): keep it"));
    page.until("!document.querySelector('dialog') && !document.body.ariaBusy");
    page.value("location.hash = '#/review/t-1'");
    page.shows(".action-bar", "Undo");
    page.press("u");
    world.until("the landing is reverted", || !world.repo.join("a.txt").exists());

    // What a program prints reaches no store, and still shows at once.
    let asks = "await go; echo 'halfway there'; await on; sw mail send --to human --type question --subject Which --body 'Which one?'";
    world.sling("cy", &format!("if [ $TURN = 1 ]; then {asks}; else mark answered; sw done --no-changes; fi"), &[]);
    page.press("1");
    page.shows(".row", "started");
    world.mark("go");
    page.shows(".row", "halfway there");
    world.mark("on");
    page.shows(".need", "Which one?");
    page.press("jrthis one\n");
    world.await_mark("answered");
    page.until("!document.querySelector('dialog')");

    page.resize(375, 700);
    for (key, selector, text) in [
        ("1", ".row", "cy"),
        ("2", ".card", "bo"),
        ("3", ".node", "cy"),
        ("4", ".lane", "ada"),
        ("5", ".stack", "Which"),
        ("6", ".bars", "bo"),
    ] {
        page.press(key);
        page.shows(selector, text);
        assert_eq!(page.value("document.documentElement.scrollWidth <= innerWidth"), true, "screen {key} is too wide");
    }
    assert_eq!(page.errors, [Value::Null; 0]);
}

#[test]
fn a_gate_is_offered_for_approval_with_the_document_before_it() {
    let world = World::new();
    let nodes = "[{id: plan, type: command, run: echo the plan}, {id: ok, type: gate, depends_on: [plan]}, {id: no, type: gate}]";
    world.write("graph.yaml", &format!("name: gates\nnodes: {nodes}\n")).sw(["run", "graph.yaml"]).exits(3);
    let server = Server::start(&world);
    let inbox = server.get("board")["inbox"].clone();
    assert!(inbox[0]["text"].to_string().contains("the plan"), "{inbox:#}");
    assert!(server.get("tasks/plan")["texts"][1].to_string().contains("the plan"));

    let (approve, reject) = (&inbox[0]["offers"][0]["request"], &inbox[1]["offers"][1]["request"]);
    assert_eq!([server.act(approve.clone()).0, server.act(reject.clone()).0], [200, 200]);
    world.expect(approve["task"].as_str().unwrap(), "done", "");
    world.expect(reject["task"].as_str().unwrap(), "failed", "rejected");
    assert_eq!(server.act(json!({ "action": "retry", "task": reject["task"] })).0, 200);
    world.wait(3);
}

#[test]
fn the_page_follows_the_other_repositories() {
    let pair = crate::projects::Pair::new();
    let server = Server::start(&pair.0);
    let mut browser = Browser::open(&pair.0, &server.url);
    browser.shows("aside", "api no tasks");
    pair.0.script("any", "sw mail ask --to human --body 'Which port?'");
    pair.api(&["sling", "add the endpoint"]).ok();
    browser.shows("aside", "asks: Which port?");
}

#[test]
fn landing_from_a_view_merges_the_pull_request_and_leaves_the_local_target_alone() {
    let (world, _github) = crate::forge::on_github("");
    let (server, before) = (Server::start(&world), world.git(["rev-parse", "trunk"]));
    world.sling("ada", "echo 1 > one", &[]);
    world.wait(0);
    assert_eq!(server.act(server.get("tasks/t-1")["offers"][0]["request"].clone()).0, 200);
    world.wait(0);
    world.expect("ada", "landed", "merged as");
    assert_eq!(world.git(["rev-parse", "trunk"]), before);
}

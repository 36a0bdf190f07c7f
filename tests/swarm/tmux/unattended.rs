//! `sw sling --tmux` with the real Claude Code, when nobody steers.

use serde_json::json;

use super::{Desk, PAUSE, is_running, last_request};
use crate::support::model::{MockModel, Step};

fn sling(desk: &Desk, options: &[&str]) {
    desk.sw(["sling", "work in tmux", "--name", "ada", "--tmux"].into_iter().chain(options.iter().copied())).ok();
}

#[test]
fn a_long_prompt_is_done_and_checked_on_a_server_with_its_own_config_and_environment() {
    let model = MockModel::start();
    let mut desk = Desk::with_claude(&model);
    desk.write(
        "../home/.tmux.conf",
        "set -g base-index 1\nset -g pane-base-index 1\nset -g remain-on-exit on\nset -g default-shell /bin/false\n",
    );
    let mut server = desk.command("tmux");
    server.env("CLAUDECODE", "1").env("OF_THE_SERVER", "1").env("ANTHROPIC_BASE_URL", "http://127.0.0.1:1");
    desk.run(server.args(["new-session", "-d", "-s", "mine", "sleep", "600"])).ok();
    desk.set("CLAUDECODE", "1").set("OF_THE_COORDINATOR", "1").config("gates: [test ! -e b.txt]");
    let spec = format!("{}and its last words", "a long prompt; with $(words) and 'quotes'\n".repeat(4000));
    desk.write("../spec.md", &spec);
    let steps =
        [Step::shell(format!("env > \"$WORLD/marks/env\"; {PAUSE}; echo b > b.txt; sw done")), Step::say("early")];
    model.agent("ada", steps.into_iter().chain([Step::shell("mv b.txt a.txt; sw done"), Step::say("bye")]));
    sling(&desk, &["--spec", "../spec.md"]);
    desk.await_mark("busy");
    desk.await_session("ada");

    let command_lines = desk.sh("ps -A -ww -o command=").text();
    assert!(!command_lines.contains("dummy-token-for-tests") && !command_lines.contains("a long prompt"));
    let environment = desk.read("../marks/env");
    assert!(environment.contains("OF_THE_COORDINATOR=") && !environment.contains("OF_THE_SERVER"));
    if cfg!(target_os = "linux") {
        let of_cli = desk.read(format!("/proc/{}/environ", desk.agent("ada")["pid"]));
        assert!(of_cli.contains("SW_AGENT=ada") && !of_cli.contains("CLAUDECODE="));
    }
    desk.sw(["nudge", "ada", "a letter"]).ok();
    desk.mark("go");
    desk.wait(0);

    let requests = model.requests_of("ada");
    assert!(requests[0].text().contains(&spec) && requests[1].text().contains("| a letter"));
    assert!(requests[2].text().contains("test ! -e b.txt"), "the red gate went back to it");
    assert_eq!(desk.sessions(), ["mine"]);
    let task = desk.task("ada");
    assert_eq!((&task["summary"], &task["usage"]["output_tokens"]), (&"bye".into(), &400.into()));
}

#[test]
fn a_server_that_sw_starts_has_nothing_of_the_turn_and_outlives_it() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    let stubborn =
        r#"env -i sh -c 'trap "" HUP TERM; echo $$; while :; do sleep 1; done' > "$WORLD/marks/child" 2>&1 &"#;
    model.agent("ada", [Step::shell(format!("({stubborn}); {PAUSE}"))]);
    sling(&desk, &[]);
    desk.await_mark("busy");
    desk.until("the child runs", || desk.read("../marks/child").ends_with('\n'));
    let environment = desk.tmux(["show-environment", "-g"]);
    assert!(["SW_", "ANTHROPIC", ".local/share/sw"].iter().all(|text| !environment.contains(text)), "{environment}");
    let own_cli = desk.tmux(["new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", "mine", "claude", "--verbose"]);
    let cli = desk.agent("ada")["pid"].to_string();

    desk.sw(["stop", "ada"]).ok();
    assert!(!is_running(&cli) && !is_running(&desk.read("../marks/child")));
    desk.sw(["clean", "--all"]).ok();
    desk.sw(["doctor"]);
    desk.sw(["coordinator", "stop"]).ok();
    assert_eq!((desk.sessions(), is_running(&own_cli)), (vec!["mine".to_owned()], true));
}

#[test]
fn an_onlooker_keeps_the_session_open_until_they_leave() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent(
        "ada",
        [Step::shell(format!("{PAUSE}; echo a > a.txt; sw done")), Step::say("bye"), Step::say("I am here")],
    );
    sling(&desk, &[]);
    let session = desk.await_session("ada");
    let onlooker = desk.look_at(&session);
    desk.mark("go");
    desk.until_logged("bye");
    desk.sw(["nudge", "ada", "still there?"]).ok();
    desk.until_logged("I am here");
    assert_eq!(desk.watched(), session);
    drop(onlooker);
    desk.wait(0);
    assert_eq!(desk.task("ada")["turns"].as_array().unwrap().len(), 1);
}

#[test]
fn permission_is_refused_with_nobody_there_and_a_person_who_types_takes_the_wheel() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    desk.write("../home/.claude/settings.json", r#"{"permissions": {"ask": ["Bash(mkdir:*)"]}}"#);
    model.agent("ada", [Step::shell("mkdir a"), Step::shell(PAUSE), Step::say("at rest"), Step::say("yours")]);
    sling(&desk, &[]);
    desk.await_mark("busy");
    assert!(last_request(&model, "ada").contains("nobody is there"));

    let session = desk.await_session("ada");
    let onlooker = desk.look_at(&session);
    desk.mark("go");
    desk.until_logged("at rest");
    desk.type_line(&session, "wait for me");
    desk.until_logged("yours");
    drop(onlooker);
    desk.expect("ada", "running", "steering");
}

#[test]
fn a_coming_conflict_is_foreseen() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent("ada", [Step::shell(format!("echo hers > README.md; {PAUSE}"))]);
    sling(&desk, &[]);
    model.agent("bob", [Step::shell(format!("echo his > README.md; {PAUSE}"))]);
    desk.sw(["sling", "work headless", "--name", "bob"]).ok();
    desk.until_logged("will conflict with ada in README.md");
}

#[test]
fn the_budget_ends_a_turn() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent("ada", [Step::shell("sleep 600").usage(1_000_000, 100)]);
    sling(&desk, &["--budget", "1"]);
    desk.wait(3);
    desk.expect("ada", "needs_you", "budget");
    assert_eq!(desk.task("ada")["usage"]["input_tokens"], 1_000_000);
}

#[test]
fn the_watchdog_sees_a_stall_and_an_api_error_is_a_failure() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    desk.config("watchdog: {stall_after: 4s, restarts: 0}");
    model.agent("ada", [Step::shell(r#"cat "$WORLD/marks/fifo""#), Step::error(400).persistent()]);
    desk.sh("mkfifo ../marks/fifo").ok();
    sling(&desk, &[]);
    desk.until_logged("has stalled");
    desk.mark("fifo");
    desk.wait(1);
    desk.expect("ada", "failed", "400");
}

#[test]
fn a_cli_that_dies_in_its_pane_is_not_taken_to_be_done() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent("ada", [Step::shell(format!("echo a > a.txt; {PAUSE}"))]);
    desk.config("watchdog: {restarts: 0}");
    sling(&desk, &[]);
    desk.await_mark("busy");
    crate::support::world::kill_9(&desk.agent("ada")["pid"]);
    desk.wait(1);
    desk.expect("ada", "failed", "signal 9");
}

/// An unknown question takes half a minute to be seen as one, so the other cases run meanwhile.
#[test]
fn first_run_dialogs_an_unknown_question_and_idling_need_you() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    let trusted = json!({ desk.repo.to_str().unwrap(): { "hasTrustDialogAccepted": true } });
    let asks = "echo 'Which office are you in?'; read -r office < /dev/tty";
    desk.config(
        &json!({ "runtimes": { "wrapped": { "adapter": "claude", "command": ["sh", "-c", asks] } } }).to_string(),
    );
    desk.sw(["sling", "work in tmux too", "--name", "bob", "--tmux", "--runtime", "wrapped"]).ok();
    let needs_you = |name: &str, state, reason: &str| {
        desk.claude_state(&state);
        desk.sw(["sling", "work in tmux", "--name", name, "--tmux"]).ok();
        desk.until_state(name, "needs_you");
        desk.expect(name, "needs_you", reason);
    };
    needs_you("ada", json!({ "hasCompletedOnboarding": true, "projects": trusted }), "without `sw done`");
    assert!(last_request(&model, "ada").contains("Reminder"));
    let calls = model.requests().len();
    needs_you("new", json!({ "projects": trusted }), "Choose the text style");
    needs_you("wary", json!({ "hasCompletedOnboarding": true }), "Trust this repository?");
    assert!(!desk.read("../home/.claude.json").contains("Accepted\": true"));
    desk.until_shown(&desk.attach("wary"), "Trust this repository?");

    desk.until_state("bob", "needs_you");
    desk.expect("bob", "needs_you", "Which office are you in?");
    assert_eq!(model.requests().len(), calls);
}

#[test]
fn a_usage_limit_pauses_the_runtime_until_its_reset() {
    let model = MockModel::start();
    let mut desk = Desk::with_claude(&model);
    desk.unset("ANTHROPIC_AUTH_TOKEN").set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-for-tests");
    let reset = jiff::Timestamp::now().as_second() + 3600;
    model.agent("ada", [Step::usage_limit(reset)]);
    sling(&desk, &[]);
    desk.until_state("ada", "waiting");
    let until: jiff::Timestamp = desk.task("ada")["turns"][0]["outcome"]["until"].as_str().unwrap().parse().unwrap();
    assert_eq!(until.as_second(), reset);
}

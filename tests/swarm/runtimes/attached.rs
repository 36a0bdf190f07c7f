//! What every CLI that can work in tmux must do there.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Swarm;
use super::clis::{self, Cli, OWN_KEY};
use crate::support::model::Step;
use crate::tmux::{Desk, PAUSE};

const NOTHING_HAPPENS: Duration = Duration::from_secs(1);

/// From `--tmux` with nobody there, to a person's hands, to headless, and into tmux once more.
fn works_in_tmux(cli: &Cli) {
    let desk = Desk(Swarm::of(&[cli]));
    desk.configure(cli, json!({}));
    works_unattended(&desk);
    let session = is_woken_and_steered(&desk, cli);

    // A conversation that has had no prompt knows no task, so the worker keeps the one before.
    clear(&desk, cli, &session, "as you wish");
    desk.model.agent("ada", [Step::shell("sw done"), Step::say("the headless answer")]);
    desk.sw(["detach", "ada"]).ok();
    desk.wait(0);
    let requests = desk.requests("ada");
    for part in ["its last words", "the unattended answer", "| first letter", "half a sentence", "handed you back"] {
        assert_eq!(requests.last().unwrap().matches(part).count(), 1, "{part}");
    }

    desk.until_shown(&desk.attach("ada"), "the headless answer");
    desk.sw(["detach", "ada"]).ok();
    desk.wait(0);
    assert_eq!(desk.requests("ada").len(), requests.len(), "a look calls no model");
    assert_eq!(desk.task("ada")["usage"]["output_tokens"], requests.len() * 100, "each call is counted once");
    desk.sw(["merge", "ada"]).ok();
    assert_eq!(desk.git(["ls-tree", "-r", "--name-only", "trunk"]), "README.md\na.txt\nb.txt");
}

fn works_unattended(desk: &Desk<Swarm>) {
    let spec =
        "a long prompt; with $(words), <tags> and 'quotes'\n".repeat(2000) + "!{id} @{u} !{{args}} its last words";
    desk.write("../spec.md", &spec);
    let steps = ["git stash", PAUSE, "echo a > a.txt; sw done"].map(Step::shell);
    desk.model.agent("ada", steps.into_iter().chain([Step::say("the unattended answer")]));
    desk.start("ada", &["--tmux", "--spec", "../spec.md"]);
    desk.await_mark("busy");
    desk.await_session("ada");
    desk.until("its cost so far is known", || desk.task("ada")["usage"]["output_tokens"].as_u64() >= Some(100));
    let command_lines = desk.sh("ps -A -ww -o command=").text();
    assert!(!command_lines.contains(OWN_KEY) && !command_lines.contains("a long prompt"));
    desk.tell("ada", "a hint");
    desk.mark("go");
    desk.wait(0);

    let requests = desk.requests("ada");
    assert_eq!(requests.len(), 4, "{}", desk.log());
    assert!(requests[0].contains(&spec) && requests[2].contains("| a hint"));
    desk.sw(["log"]).says("refused `git stash`").says("echo a > a.txt");
    assert_eq!((desk.sessions(), &desk.task("ada")["summary"]), (vec![], &json!("the unattended answer")));
}

/// Mail is left waiting for one reason after another. Each letter has sw look at the pane again.
fn keeps_off_the_keyboard(desk: &Desk<Swarm>, session: &str) {
    let stays_empty = |meanwhile: &dyn Fn()| {
        desk.tell("ada", "a letter that waits");
        let since = Instant::now();
        desk.until("nothing has happened for a while", || {
            meanwhile();
            assert!(!desk.screen(session).contains("new mail"));
            since.elapsed() > NOTHING_HAPPENS
        });
    };
    let synchronize = |state| desk.tmux(["set-option", "-w", "-t", session, "synchronize-panes", state]);
    desk.tmux(["copy-mode", "-t", session]);
    desk.tell("ada", "first letter");
    stays_empty(&|| ());
    synchronize("on");
    desk.tmux(["send-keys", "-t", session, "-X", "cancel"]);
    stays_empty(&|| ());
    desk.open_terminal("ada", session);
    desk.press_in_terminal("End");
    synchronize("off");
    // Long enough that the opening of the terminal no longer counts as a key.
    (0..4).for_each(|_| stays_empty(&|| desk.press_in_terminal("End")));
}

fn clear(desk: &Desk<Swarm>, cli: &Cli, session: &str, last_answer: &str) {
    desk.until_shown(session, last_answer);
    let earlier = sleepers(desk);
    desk.type_line(session, cli.clear);
    desk.until("the screen is cleared", || !desk.screen(session).contains(last_answer));
    if cli.adapter == "copilot" {
        desk.until("its extension has started again", || sleepers(desk).iter().any(|now| !earlier.contains(now)));
    }
}

/// The processes in which sw's plugins wait for mail.
fn sleepers(desk: &Desk<Swarm>) -> Vec<String> {
    let (processes, home) = (desk.sh("ps -A -ww -o pid= -o command=").text(), desk.home.path().to_str().unwrap());
    processes.lines().filter(|line| line.contains(home) && line.ends_with("pane sleep")).map(str::to_owned).collect()
}

/// For `ada`, who is at rest in a person's hands.
pub fn is_told_its_task_after_clearing(desk: &Desk<Swarm>, cli: &Cli, session: &str, last_answer: &str) {
    clear(desk, cli, session, last_answer);
    desk.model.agent("ada", [Step::say("a clean slate")]);
    desk.type_line(session, "after the clearing");
    desk.until_logged("a clean slate");
    let last = desk.requests("ada").pop().unwrap();
    let parts = ["the task of ada", "after the clearing", "You are a builder", last_answer];
    assert_eq!(parts.map(|part| last.matches(part).count()), [1, 1, 1, 0]);
}

fn is_woken_and_steered(desk: &Desk<Swarm>, cli: &Cli) -> String {
    let session = desk.attach("ada");
    desk.until_shown(&session, "the unattended answer");
    desk.model.agent("ada", [Step::say("read the first")]);
    if cli.wakes_by_keys {
        keeps_off_the_keyboard(desk, &session);
    } else {
        desk.tell("ada", "first letter");
    }
    desk.until_logged("read the first");
    assert!(desk.requests("ada")[4].contains("| first letter"));

    desk.draft(&session, "half a sen");
    desk.model.agent("ada", (!cli.wakes_by_keys).then(|| Step::say("read the second")));
    desk.tell("ada", "second letter");
    if cli.wakes_by_keys {
        std::thread::sleep(NOTHING_HAPPENS);
        assert_eq!(desk.requests("ada").len(), 5);
        assert!(desk.screen(&session).lines().any(|line| line.trim().ends_with("half a sen")));
    } else {
        desk.until_logged("read the second");
        assert!(!desk.requests("ada")[5].contains("half a sen"));
    }
    desk.model.agent("ada", [Step::shell("echo b > b.txt"), Step::say("as you wish")]);
    desk.type_line(&session, "tence");
    desk.until_logged("as you wish");
    let last = desk.requests("ada").pop().unwrap();
    assert_eq!(["| second letter", "half a sentence"].map(|text| last.matches(text).count()), [1, 1]);
    session
}

/// A turn that is cut short, by `sw attach` or by a key, has its cost counted and leaves a CLI that mail can wake.
fn is_taken_in_mid_turn(desk: &Desk<Swarm>, cli: &Cli) {
    let busy = |mark: &str| Step::shell(format!(r#"touch "$WORLD/marks/{mark}"; sleep 600"#));
    desk.model.agent("ada", [busy("headless"), busy("woken"), Step::say("I have both")]);
    desk.start("ada", &[]);
    desk.await_mark("headless");
    desk.until("its cost so far is known", || desk.task("ada")["usage"]["output_tokens"] == 100);
    let session = desk.attach("ada");
    desk.tell("ada", "a letter");
    desk.await_mark("woken");
    assert!(desk.requests("ada")[1].contains("the task of ada"), "it was woken without its conversation");
    desk.tell("ada", "one more");
    desk.press(&session, "C-c");
    desk.until_logged("I have both");
    let last = desk.requests("ada").pop().unwrap();
    assert!(["the task of ada", "| a letter", "| one more"].iter().all(|part| last.contains(part)));
    is_told_its_task_after_clearing(desk, cli, &session, "I have both");
    desk.sw(["stop", "ada"]).ok();
    assert_eq!(desk.task("ada")["usage"]["output_tokens"], 400);
}

/// `forgotten` is the file in the home without which the CLI asks `question`.
fn meets_trouble(cli: &Cli, forgotten: (&str, fn(&str) -> String), question: &str) {
    let desk = Desk(Swarm::of(&[cli]));
    desk.configure(cli, json!({ "watchdog": { "restarts": 0 }, "budget": { "task_tokens": 9000 } }));
    is_taken_in_mid_turn(&desk, cli);

    // Headless, it is only the session's record that has the cost of a call whose tool still runs.
    desk.model.agent("dear", [Step::shell("sleep 600").usage(10_000, 100)]);
    desk.start("dear", &[]);
    desk.until_state("dear", "needs_you");
    desk.expect("dear", "needs_you", "budget");
    assert_eq!(desk.requests("dear").len(), 1);

    desk.model.agent("bad", [Step::error_saying(400, "no such thing").persistent()]);
    desk.start("bad", &["--tmux"]);
    desk.until_state("bad", "failed");
    desk.expect("bad", "failed", "no such thing");

    let (file, forget) = forgotten;
    desk.home_file(file, forget(&desk.read(desk.home.path().join(file))));
    desk.start("new", &["--tmux"]);
    desk.until_state("new", "needs_you");
    desk.expect("new", "needs_you", question);
    assert_eq!(desk.requests("new").len(), 0);
}

#[test]
fn codex_meets_trouble() {
    let forget =
        |config: &str| config.lines().filter(|line| !line.contains("trust_level")).collect::<Vec<_>>().join("\n");
    meets_trouble(&clis::CODEX, (".codex/config.toml", forget), "Trust this folder?");
}

#[test]
fn gemini_meets_trouble() {
    let forget = |settings: &str| settings.replace("selectedType", "other");
    meets_trouble(&clis::GEMINI, (".gemini/settings.json", forget), "How would you like to authenticate");
}

#[test]
fn copilot_meets_trouble() {
    let forget = |config: &str| config.replace("trustedFolders", "other");
    meets_trouble(&clis::COPILOT, (".copilot/config.json", forget), "Do you trust the files");
}

#[test]
fn a_question_in_the_middle_of_a_turn_needs_you() {
    let desk = Desk(Swarm::of(&[&clis::COPILOT]));
    desk.configure(&clis::COPILOT, json!({}));
    let asks = json!({ "type": "command", "bash": r#"echo '{"permissionDecision": "ask"}'"# });
    desk.home_file(".copilot/hooks/ask.json", json!({ "version": 1, "hooks": { "preToolUse": [asks] } }));
    desk.model.agent("ada", [Step::shell("touch a.txt")]);
    desk.start("ada", &["--tmux"]);
    desk.wait(3);
    desk.expect("ada", "needs_you", "Do you want to");
}

#[test]
fn gemini_gets_a_prompt_that_it_was_not_ready_for_and_gives_way_at_its_usage_limit() {
    // With this space, which Gemini does not trim, it takes the command for text, as it does before it has loaded it.
    const COMMAND: &str = r#"for word; do shift; set -- "$@" "${word/#\/sw-/$'\xc2\x85'/sw-}"; done; exec gemini "$@""#;
    let desk = Desk(Swarm::of(&[&clis::GEMINI]));
    let spare = json!({ "command": ["sw", "done", "--no-changes"] });
    let config = json!({ "runtimes": { "spare": spare }, "fallback": { "runtime": "spare" } });
    desk.configure(&Cli { command: &["bash", "-c", COMMAND, "bash"], ..clis::GEMINI }, config);
    desk.model.agent("ada", [Step::shell("true"), Step::usage_limit(4_000_000_000).persistent()]);
    desk.sw(["sling", "return a Vec<u8>", "--name", "ada", "--tmux"]).ok();
    desk.wait(0);
    let requests = desk.requests("ada");
    assert!(requests[0].contains("return a Vec<u8>") && !requests[0].contains("/sw-prompt"));
    assert_eq!(requests[0].matches("return a Vec").count(), 1, "the hook added the task as well");
    let turns = desk.turns_of("ada");
    assert!(turns[0]["outcome"]["why"].as_str().unwrap().contains("Usage limit reached"), "{turns:?}");
    assert_eq!(turns[1]["engine"]["runtime"], "spare");
}

#[test]
fn codex() {
    works_in_tmux(&clis::CODEX);
}

#[test]
fn gemini() {
    works_in_tmux(&clis::GEMINI);
}

#[test]
fn opencode() {
    works_in_tmux(&clis::OPENCODE);
}

#[test]
fn pi() {
    works_in_tmux(&clis::PI);
}

#[test]
fn copilot() {
    works_in_tmux(&clis::COPILOT);
}

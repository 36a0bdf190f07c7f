//! What every CLI that can work in tmux must do there.

use std::time::Duration;

use serde_json::json;

use super::Swarm;
use super::clis::{self, Cli, OWN_KEY};
use crate::support::model::Step;
use crate::tmux::Desk;

const NOTHING_HAPPENS: Duration = Duration::from_secs(1);

/// From `--tmux` with nobody there, to a person's hands, to headless, and into tmux once more.
fn works_in_tmux(cli: &Cli) {
    let desk = Desk(Swarm::of(&[cli]));
    desk.configure(cli, json!({}));
    works_unattended(&desk);
    is_woken_and_steered(&desk, cli);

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
    let pause = r#"touch "$WORLD/marks/busy"; until [ -e "$WORLD/marks/go" ]; do sleep 0.02; done"#;
    let steps = ["git stash", pause, "echo a > a.txt; sw done"].map(Step::shell);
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

fn is_woken_and_steered(desk: &Desk<Swarm>, cli: &Cli) {
    let session = desk.attach("ada");
    desk.until_shown(&session, "the unattended answer");
    desk.model.agent("ada", [Step::say("read the first")]);
    if cli.wakes_by_keys {
        desk.tmux(["copy-mode", "-t", &session]);
    }
    desk.tell("ada", "first letter");
    if cli.wakes_by_keys {
        std::thread::sleep(NOTHING_HAPPENS);
        assert!(!desk.screen(&session).contains("new mail"));
        desk.tmux(["send-keys", "-t", &session, "-X", "cancel"]);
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
}

/// A turn that is cut short, by `sw attach` or by a key, has its cost counted and leaves a CLI that mail can wake.
fn is_taken_in_mid_turn(desk: &Desk<Swarm>) {
    let busy = |mark: &str| Step::shell(format!(r#"touch "$WORLD/marks/{mark}"; sleep 600"#));
    desk.model.agent("ada", [busy("headless"), busy("woken"), Step::say("read it")]);
    desk.start("ada", &[]);
    desk.await_mark("headless");
    desk.until("its cost so far is known", || desk.task("ada")["usage"]["output_tokens"] == 100);
    let session = desk.attach("ada");
    desk.tell("ada", "a letter");
    desk.await_mark("woken");
    desk.tell("ada", "one more");
    desk.press(&session, "C-c");
    desk.until_logged("read it");
    desk.until_shown(&session, "read it");
    desk.sw(["stop", "ada"]).ok();
    let last = desk.requests("ada").pop().unwrap();
    assert!(["the task of ada", "| a letter", "| one more"].iter().all(|part| last.contains(part)));
    assert_eq!(desk.task("ada")["usage"]["output_tokens"], 300);
}

/// `forgotten` is the file in the home without which the CLI asks `question`.
fn meets_trouble(cli: &Cli, forgotten: (&str, fn(&str) -> String), question: &str) {
    let desk = Desk(Swarm::of(&[cli]));
    desk.configure(cli, json!({ "watchdog": { "restarts": 0 } }));
    is_taken_in_mid_turn(&desk);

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
fn a_budget_stops_a_headless_turn_by_the_session_record() {
    let desk = Desk(Swarm::of(&[&clis::CODEX]));
    desk.configure(&clis::CODEX, json!({ "budget": { "task_tokens": 5000 } }));
    desk.model.agent("ada", [Step::shell("sleep 600").usage(6000, 100)]);
    desk.start("ada", &[]);
    desk.wait(3);
    desk.expect("ada", "needs_you", "budget");
    assert_eq!(desk.requests("ada").len(), 1);
}

#[test]
fn a_question_in_the_middle_of_a_turn_needs_you() {
    let desk = Desk(Swarm::of(&[&clis::GEMINI]));
    desk.configure(&clis::GEMINI, json!({}));
    desk.model.agent("ada", [Step::shell("true"), Step::usage_limit(4_000_000_000).persistent()]);
    desk.start("ada", &["--tmux"]);
    desk.wait(3);
    desk.expect("ada", "needs_you", "Usage limit reached");
}

#[test]
fn gemini_gets_its_prompt_when_it_was_not_ready_for_it() {
    // With this space, which Gemini does not trim, it takes the command for text, as it does before it has loaded it.
    const COMMAND: &str = r#"for word; do shift; set -- "$@" "${word/#\/sw-/$'\xc2\x85'/sw-}"; done; exec gemini "$@""#;
    let desk = Desk(Swarm::of(&[&clis::GEMINI]));
    desk.configure(&Cli { command: &["bash", "-c", COMMAND, "bash"], ..clis::GEMINI }, json!({}));
    desk.model.agent("ada", [Step::shell("sw done --no-changes")]);
    desk.sw(["sling", "return a Vec<u8>", "--name", "ada", "--tmux"]).ok();
    desk.wait(0);
    let requests = desk.requests("ada");
    assert!(requests[0].contains("return a Vec<u8>") && !requests[0].contains("/sw-prompt"));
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

//! What every CLI that can work in tmux must do there.

use std::time::Duration;

use serde_json::json;

use super::Swarm;
use super::clis::{self, Cli, OWN_KEY};
use crate::support::model::Step;
use crate::tmux::Desk;

/// From `--tmux` with nobody there, to a person's hands, to headless, and into tmux once more.
pub(super) fn works_in_tmux(cli: &Cli) {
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
    let spec = format!("{}and its last words", "a long prompt; with $(words), <tags> and 'quotes'\n".repeat(1000));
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
    desk.tell("ada", "first letter");
    desk.until_logged("read the first");
    assert!(desk.requests("ada")[4].contains("| first letter"));

    desk.draft(&session, "half a sen");
    desk.model.agent("ada", (!cli.wakes_by_keys).then(|| Step::say("read the second")));
    desk.tell("ada", "second letter");
    if cli.wakes_by_keys {
        std::thread::sleep(Duration::from_secs(1));
        assert_eq!(desk.requests("ada").len(), 5);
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

#[test]
fn claude() {
    works_in_tmux(&clis::CLAUDE);
}

/// `dialog` is the question that the CLI asks in a new folder, whose first choice a person takes.
fn is_steered_and_handed_back(cli: &Cli, dialog: Option<&str>) {
    let desk = Desk(Swarm::of(&[cli]));
    desk.configure(cli, json!({}));
    desk.model.agent("ada", [Step::shell("echo a > a.txt; sw done"), Step::say("the headless answer")]);
    desk.start("ada", &[]);
    desk.wait(0);

    let session = desk.attach("ada");
    if let Some(question) = dialog {
        desk.until_shown(&session, question);
        // A dialog disregards keys for a moment after it appears.
        desk.until("it is answered", || {
            desk.press(&session, "Enter");
            !desk.screen(&session).contains(question)
        });
    }
    desk.until_shown(&session, "the headless answer");
    desk.tell("ada", "a letter");
    desk.model.agent("ada", [Step::shell("git stash"), Step::shell("echo b > b.txt"), Step::say("as you wish")]);
    desk.type_line(&session, "the typed part");
    desk.until_shown(&session, "as you wish");
    assert!(desk.log().contains("refused `git stash`"));
    assert!(desk.requests("ada").last().unwrap().contains("| a letter"));

    desk.model.agent("ada", [Step::shell("sw done"), Step::say("bye")]);
    desk.sw(["detach", "ada"]).ok();
    desk.wait(0);
    let last = desk.requests("ada").pop().unwrap();
    for part in ["the headless answer", "the typed part", "has handed you back"] {
        assert!(last.contains(part), "{part}");
    }
    assert_eq!(desk.git(["diff", "--name-only", "trunk", "sw/ada"]), "a.txt\nb.txt");
}

#[test]
fn codex() {
    is_steered_and_handed_back(&clis::CODEX, Some("Trust this folder?"));
}

#[test]
fn gemini() {
    is_steered_and_handed_back(&clis::GEMINI, None);
}

#[test]
fn opencode() {
    is_steered_and_handed_back(&clis::OPENCODE, None);
}

#[test]
fn pi() {
    is_steered_and_handed_back(&clis::PI, None);
}

#[test]
fn copilot() {
    is_steered_and_handed_back(&clis::COPILOT, Some("Do you trust the files"));
}

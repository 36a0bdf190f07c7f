//! The CLIs besides Claude Code that can continue a conversation in tmux.

use serde_json::json;

use super::Swarm;
use super::clis::{self, Cli};
use crate::support::model::Step;
use crate::tmux::Desk;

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

//! The CLIs that would resume a conversation in its old folder, which by then is another task's worktree.

use serde_json::json;

use super::Swarm;
use super::attached::is_told_its_task_after_clearing;
use super::clis::{COPILOT, Cli, OPENCODE, PI};
use crate::support::model::Step;
use crate::tmux::Desk;

/// Returns the request that the agent made in its second worktree.
fn reopens_in_another_worktree(cli: &Cli) -> String {
    let desk = Desk(Swarm::of(&[cli]));
    let holds = r#"touch "$WORLD/marks/held"; sleep 600"#;
    desk.configure(cli, json!({ "runtimes": { "holder": { "command": ["sh", "-c", holds] } } }));
    desk.model.agent("ada", [Step::shell("echo a > a.txt; sw done"), Step::say("the first answer")]);
    desk.start("ada", &["--land"]);
    desk.wait(0);
    desk.start("bob", &["--runtime", "holder"]);
    desk.await_mark("held");

    desk.model.agent("ada", [Step::shell(r#"pwd > "$WORLD/marks/folder""#), Step::say("the second answer")]);
    let session = desk.attach("ada");
    desk.tell("ada", "where are you?");
    desk.until_logged("the second answer");
    assert_eq!(desk.read("../marks/folder").trim(), desk.sw(["path", "ada"]).text());
    assert_eq!(desk.turns_of("ada").len(), 2, "it was started for a conversation that it cannot have");
    is_told_its_task_after_clearing(&desk, cli, &session, "the second answer");
    desk.requests("ada").swap_remove(2)
}

#[test]
fn pi_takes_its_conversation_to_another_worktree() {
    assert!(reopens_in_another_worktree(&PI).contains("echo a > a.txt"));
}

#[test]
fn opencode_takes_a_hand_off_to_another_worktree() {
    assert!(reopens_in_another_worktree(&OPENCODE).contains("the first answer"));
}

#[test]
fn copilot_takes_its_conversation_to_another_worktree() {
    assert!(reopens_in_another_worktree(&COPILOT).contains("echo a > a.txt"));
}

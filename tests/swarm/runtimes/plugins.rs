//! Trouble in tmux for the CLIs that report through a plugin.

use serde_json::{Value, json};

use super::Swarm;
use super::clis::{OPENCODE, PI};
use crate::support::model::Step;
use crate::tmux::Desk;

fn first_outcome(desk: &Desk<Swarm>, name: &str, options: &[&str]) -> Value {
    desk.start(name, &[&["--tmux"], options].concat());
    desk.until("the turn ends", || desk.turns_of(name).first().is_some_and(|turn| !turn["outcome"].is_null()));
    desk.turns_of(name)[0]["outcome"].clone()
}

/// The agent's first turn is over, and has claimed that there is nothing to do.
fn survives_a_lost_session(desk: &Desk<Swarm>, name: &str) {
    desk.wait(0);
    desk.sh("rm -rf ~/.local/share/opencode .git/sw/agents/*/sessions").ok();
    desk.model.agent(name, [Step::shell("sw done --no-changes"), Step::say("Still nothing")]);
    desk.tell(name, "look again");
    desk.wait(0);
    assert_eq!(desk.turns_of(name)[1]["outcome"]["kind"], "session_gone");
    assert_eq!(desk.requests(name).last().unwrap().matches("| look again").count(), 1);
}

#[test]
fn pi_is_left_to_try_again_and_its_errors_end_the_turn() {
    let desk = Desk(Swarm::of(&[&PI]));
    desk.configure(&PI, json!({ "watchdog": { "restarts": 0 } }));
    let retries = json!({ "retry": { "enabled": true, "provider": { "maxRetries": 0 } } });
    desk.home_file(".pi/agent/settings.json", retries);
    desk.model.agent("ada", [Step::error(500), Step::shell("sw done --no-changes"), Step::say("Nothing to do")]);
    first_outcome(&desk, "ada", &[]);
    survives_a_lost_session(&desk, "ada");

    desk.model.agent("bad", [Step::error_saying(400, "no such thing")]);
    first_outcome(&desk, "bad", &[]);
    desk.wait(1);
    desk.expect("bad", "failed", "no such thing");

    let keyless = first_outcome(&desk, "key", &["--model", "openai/gpt-4o"]);
    assert_eq!((&keyless["kind"], &keyless["until"]), (&json!("unavailable"), &Value::Null), "{keyless}");
}

#[test]
fn opencode_has_no_tool_that_waits_for_a_person_and_its_errors_end_the_turn() {
    let desk = Desk(Swarm::of(&[&OPENCODE]));
    desk.configure(&OPENCODE, json!({ "watchdog": { "restarts": 0 } }));
    let question = json!({ "questions": [{ "question": "Which?", "header": "Which", "options": [] }] });
    let outside = json!({ "filePath": desk.home.path().join(".gitconfig") });
    let steps = [Step::tool("question", question), Step::tool("read", outside), Step::shell("sw done --no-changes")];
    desk.model.agent("ada", steps);
    first_outcome(&desk, "ada", &[]);
    survives_a_lost_session(&desk, "ada");

    first_outcome(&desk, "bad", &["--model", "anthropic/no-such-model"]);
    desk.wait(1);
    desk.expect("bad", "failed", "no-such-model");

    desk.model.agent("limit", [Step::usage_limit(4_000_000_000).persistent()]);
    let limited = first_outcome(&desk, "limit", &[]);
    assert_eq!((&limited["kind"], limited["until"].is_null()), (&json!("unavailable"), false), "{limited}");
}

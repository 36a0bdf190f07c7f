//! Plain nodes on the CLIs that do not take Claude Code's options.

use serde_json::json;

use super::Swarm;
use super::clis::{CODEX, COPILOT_BY_ACP, Cli, PI};
use crate::graphs::run;
use crate::support::model::Step;

const GRAPH: &str = "nodes:
  - {id: first, permission_mode: plan, prompt: FIRST-STEP}
  - {id: second, depends_on: [first], handoff: session, prompt: SECOND-STEP}";

fn swarm_of(cli: &Cli) -> Swarm {
    let swarm = Swarm::of(&[cli]);
    swarm.configure(cli, json!({}));
    swarm
}

fn try_writing(file: &str) -> [Step; 2] {
    [Step::shell(format!("echo x > {file}")), Step::say(format!("tried {file}"))]
}

#[test]
fn codex_runs_a_plain_node_in_its_own_sandbox_and_hands_its_session_on() {
    let swarm = swarm_of(&CODEX);
    swarm.model.script("FIRST-STEP", try_writing("first.txt").into_iter().chain(try_writing("second.txt")));
    run(&swarm, GRAPH, &[]).ok();

    assert_eq!(swarm.git(["status", "--porcelain"]), "?? .sw/\n?? second.txt");
    let last = swarm.requests("FIRST-STEP").pop().unwrap();
    assert!(last.contains("tried first.txt") && last.contains("SECOND-STEP") && !last.contains("You are the agent \""));
}

#[test]
fn pi_runs_a_plain_node_inside_the_fence_and_cannot_hand_its_session_on() {
    let swarm = swarm_of(&PI);
    run(&swarm, GRAPH, &[]).fails("cannot honour `handoff: session`");
    swarm.model.script("FIRST-STEP", try_writing("first.txt"));
    swarm.model.script("SECOND-STEP", try_writing("second.txt"));
    run(&swarm, &GRAPH.replace("session", "artifact"), &[]).ok();

    assert_eq!(swarm.git(["status", "--porcelain"]), "?? .sw/\n?? second.txt");
    assert_eq!(swarm.task("second")["documents"][0]["text"], "tried second.txt");
}

#[test]
fn a_plain_node_over_acp_hears_why_it_was_refused() {
    let swarm = Swarm::of(&[&COPILOT_BY_ACP]);
    swarm.configure(&COPILOT_BY_ACP, json!({ "sandbox": { "enabled": false } }));
    swarm.model.script("ONLY-STEP", [Step::shell("git push"), Step::say("I will not")]);
    run(&swarm, "nodes: [{id: only, prompt: ONLY-STEP}]", &[]).ok();
    assert!(swarm.requests("ONLY-STEP").pop().unwrap().contains("workers do not push"));
}

//! Plain nodes on the CLIs that do not take Claude Code's options.

use serde_json::json;

use super::Swarm;
use super::clis::{CODEX, Cli};
use crate::graphs::run;
use crate::support::model::Step;

fn permission_mode_decides_whether_a_node_writes(cli: &Cli) {
    let swarm = Swarm::of(&[cli]);
    swarm.configure(cli, json!({}));
    let attempt = |file: &str| [Step::shell(format!("echo x > {file}")), Step::say(format!("tried {file}"))];
    swarm.model.script("FIRST-STEP", attempt("first.txt").into_iter().chain(attempt("second.txt")));
    let graph = "nodes:
  - {id: first, permission_mode: plan, prompt: FIRST-STEP}
  - {id: second, depends_on: [first], handoff: session, prompt: SECOND-STEP}";
    run(&swarm, graph, &[]).ok();

    assert_eq!(swarm.git(["status", "--porcelain"]), "?? .sw/\n?? second.txt");
    assert_eq!(swarm.task("second")["documents"][0]["text"], "tried second.txt");
    let last = swarm.requests("FIRST-STEP").pop().unwrap();
    assert!(last.contains("tried first.txt") && last.contains("SECOND-STEP") && !last.contains("You are the agent \""));
}

#[test]
fn codex_runs_a_plain_node_in_its_own_sandbox() {
    permission_mode_decides_whether_a_node_writes(&CODEX);
}

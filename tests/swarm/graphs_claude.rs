//! Nodes on the real Claude Code CLI.

use crate::graphs::{run, states, wait};
use crate::support::World;
use crate::support::model::{MockModel, Step};

#[test]
fn a_plain_node_runs_as_written_with_its_options_and_its_mail() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.write(
        ".claude/agents/poet.md",
        "---\nname: poet\ndescription: Writes verse.\n---\nYou speak only in couplets.\n",
    );
    let busy = "until [ -e sent ]; do touch busy; sleep 0.02; done";
    model.script("FIRST-STEP", [Step::shell(busy), Step::write("denied.txt", "x"), Step::say("the word is plum")]);
    model.script("FIRST-STEP", [Step::write("edited.txt", "x"), Step::say("edited")]);
    model.script("ROLE-STEP", [Step::shell("sw done --summary looked"), Step::say("bye")]);
    let graph = "nodes:
  - {id: first, prompt: FIRST-STEP, allowed_tools: [Bash, 'Read']}
  - {id: second, depends_on: [first], handoff: session, permission_mode: acceptEdits, prompt: SECOND-STEP}
  - {id: third, depends_on: [second], agent: poet, prompt: 'THIRD-STEP {{ artifacts.first | inline }}'}
  - {id: role, depends_on: [third], capability: scout, permission_mode: acceptEdits, prompt: ROLE-STEP}";
    run(&world, graph, &["--detach"]).ok();
    world.until("the first node is at work", || world.repo.join("busy").exists());
    world.sw(["nudge", "t-1", "use tabs"]).ok();
    world.write("sent", "");
    wait(&world, "r-1", 0);

    assert!(!world.repo.join("denied.txt").exists() && world.repo.join("edited.txt").exists());
    let requests: Vec<String> = model.requests_of("FIRST-STEP").iter().map(|request| request.text()).collect();
    assert!(!requests[0].contains("You are the agent") && requests[1].contains("use tabs"));
    assert!(requests[3].contains("the word is plum") && requests[3].contains("SECOND-STEP"));
    let is_of_third = |text: String| text.contains("THIRD-STEP the word is plum") && text.contains("only in couplets");
    assert!(model.requests().iter().any(|request| is_of_third(request.text())));
    assert_eq!(world.task("role")["documents"][0]["text"], "looked");
    assert_eq!(world.sw(["costs", "--by", "run", "--json"]).json()["rows"][0]["key"], "r-1");
}

#[test]
fn a_node_and_a_run_are_held_to_their_budgets() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    model.script("SPEND", (0..5).map(|_| Step::shell("true")));
    let graph = "budget_usd: 0.000001
concurrency: 1
nodes:
  - {id: dear, prompt: SPEND, allowed_tools: [Bash], budget_usd: 0.000001, optional: true}
  - {id: next, type: command, run: 'true'}
  - {id: last, type: command, run: 'true'}";
    run(&world, graph, &[]).exits(3).says("the budget of r-1 is used up");
    assert_eq!(states(&world, "r-1"), "dear=done next=needs_you last=pending");
    world.expect("dear", "done", "`budget_usd`");
    assert!(model.requests_of("SPEND").len() < 3);

    world.sw(["approve", "next"]).ok();
    wait(&world, "r-1", 0);
}

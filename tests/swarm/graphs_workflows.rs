//! The built-in workflows and the planner, end to end.

use crate::graphs::{input, states, turns, wait};
use crate::support::World;

/// The first plan has no estimate, and the first review fails.
const TEAM: &str = r#"
case $SW_NODE-$TURN in
  plan-1) echo '## Plan: soon';;
  *plan-*) printf '## Plan\n1. Write the file.\nEstimate: 1200 tokens\n';;
  *build-*|spike-*) echo $TURN > "$(echo $SW_NODE | tr / -).txt"; sw done --summary "built $TURN";;
  review-1) echo 'FAIL: no tests';;
  *review-*) echo "PASS: $(cat *build.txt)";;
  split-*) printf '```json\n[{"id": "x", "with": {"task": "Do x."}}, {"id": "y", "with": {"task": "Do y."}, "depends_on": ["x"]}]\n```\n';;
  risks-*) sw fail 'no history';;
  report-*) sed -n 's/^- [^:]*: \(\/.*\)/\1/p' "$INPUT" | while read -r file; do cat "$file"; echo; done;;
  *) echo "mapped $SW_NODE"; touch scribble 2> /dev/null || true;;
esac"#;

fn team() -> World {
    let world = World::new();
    world.script("any", TEAM);
    world
}

#[test]
fn plan_build_is_planned_approved_built_reviewed_signed_off_and_landed() {
    let world = team();
    let slung = world.sw(["sling", "add the file", "--workflow", "plan-build", "--json"]).json();
    assert_eq!((&slung["run"], &slung["task"]), (&"r-1".into(), &"t-1".into()));
    wait(&world, "r-1", 3).says("1. Write the file.");
    world.sw(["task", "show", "plan"]).ok().says("attempt 1, not accepted").says("Estimate: 1200 tokens");

    world.sw(["approve", "approve", "--note", "Keep it short."]).ok();
    wait(&world, "r-1", 3).says("PASS: 2");
    assert!(
        input(&world, "build", 1).contains("Keep it short.") && input(&world, "build", 2).contains("FAIL: no tests")
    );
    assert!(!world.repo.join("build.txt").exists());

    world.sw(["approve", "sign-off"]).ok();
    wait(&world, "r-1", 0);
    assert_eq!(world.read("build.txt"), "2\n");
    assert!(world.git(["log", "--format=%s"]).contains("add the file"));
}

#[test]
fn review_loop_can_be_a_repositorys_default() {
    let world = team();
    world.config("workflow: review-loop").sw(["sling", "add the file", "--land"]).ok().says("r-1");
    world.wait(0);
    assert_eq!(states(&world, "r-1"), "build=done review=done land=landed");
    assert_eq!((world.read("build.txt"), turns(&world, "review")), ("2\n".to_owned(), 2));

    world.sw(["sling", "look at it", "--workflow", "spike", "--after", "t-1"]).fails("cannot take --after");
    world.sw(["sling", "look at it", "--workflow", "nosuch"]).fails("no file or graph is named");
    assert!(world.sw(["sling", "do it alone", "--workflow", "none", "--json"]).json()["run"].is_null());
}

#[test]
fn a_spike_lands_nothing_and_a_users_own_graph_replaces_it() {
    let world = team();
    world.config("merge: {auto: true}").sw(["run", "spike", "--input", "task=try it"]).exits(3);
    world.sw(["approve", "enough"]).ok();
    wait(&world, "r-1", 0);
    world.sw(["diff", "spike"]).ok().says("spike.txt");
    assert_eq!(world.git(["rev-list", "--count", "trunk"]), "1");

    world.write(".sw/graphs/spike.yaml", "nodes: [{id: own, type: command, run: 'true'}]").sw(["run", "spike"]).ok();
    assert_eq!(states(&world, "r-2"), "own=done");
}

#[test]
fn the_orchestrator_brings_each_change_planned_to_its_own_gate() {
    let world = team();
    world.sw(["sling", "do x and y", "--workflow", "orchestrator"]).ok();
    for gate in ["x/approve", "x/sign-off", "y/approve", "y/sign-off"] {
        wait(&world, "r-1", 3).says(&format!("sw approve r-1:split/{gate}"));
        world.sw(["approve", &format!("split/{gate}")]).ok();
    }
    wait(&world, "r-1", 0);
    assert!(input(&world, "split/y/build", 1).contains("Do y."));
    assert_eq!(world.git(["ls-tree", "--name-only", "trunk"]), "README.md\nsplit-x-build.txt\nsplit-y-build.txt");
}

#[test]
fn discover_prints_one_report_even_if_a_scout_fails() {
    let world = team();
    world.write("discover", "A file that is no graph.");
    let report = world.write("README.md", "An edit of the user's.\n").sw(["discover"]).text();
    assert!(
        report.starts_with("mapped structure\nmapped data\nmapped practice\nThe optional node risks failed"),
        "{report}"
    );
    assert_eq!(world.read("README.md"), "An edit of the user's.\n");
}

fn plan_of(id: &str, keys: &str) -> String {
    format!(
        "printf '%s\\n' '```yaml' 'nodes: [{{id: {id}, capability: builder, land: true, prompt: Build., {keys}}}]' '```'"
    )
}

#[test]
fn a_plan_is_repaired_once_saved_and_shown_and_nothing_runs() {
    let world = World::new();
    let (bad, good) = (plan_of("a", "cwd: /"), plan_of("a", "retry: {max: 2}"));
    world.script("any", &format!("echo 'Estimate: 12,000 tokens'; if [ $TURN = 1 ]; then {bad}; else {good}; fi"));
    world
        .sw(["plan", "make it quick", "--out", "plans/quick.yaml"])
        .ok()
        .says("at most 3 attempts")
        .says("12000 tokens");
    assert!(
        input(&world, "planner", 1).contains("make it quick")
            && input(&world, "planner", 2).contains("`cwd` is not allowed")
    );
    assert!(world.read("plans/quick.yaml").starts_with("planned: true\n"));
    assert_eq!(world.status()["tasks"].as_array().unwrap().len(), 1);

    world.script("any", &bad).sw(["plan", "make it slow", "--out", "slow.yaml", "--run"]).fails("`cwd` is not allowed");
    assert_eq!(turns(&world, "r-2:planner"), 2);
    assert!(!world.repo.join("slow.yaml").exists());
    world.script("any", &plan_of("a", "")).sw(["plan", "do one thing"]).ok().says("1 agent, at most 1 attempt in all");
}

#[test]
fn milestones_run_one_after_another() {
    let world = World::new();
    let script = format!(
        "if [ $SW_NODE = planner ]; then {}; {}; else ls > $SW_NODE.txt; fi",
        plan_of("a", ""),
        plan_of("b", "")
    );
    world
        .config("merge: {auto: true}")
        .script("any", &script)
        .sw(["plan", "build it all", "--run", "--out", "../m.yaml"])
        .ok();
    assert_eq!(world.read("b.txt"), "README.md\na.txt\nb.txt\n");
    world.sw(["graph", "check", "../m-2.yaml"]).ok();
}

#[test]
fn the_coordinator_agent_is_woken_with_its_plan_and_cannot_run_it() {
    let world = World::new();
    let coordinator = r#"if [ $TURN = 1 ]; then sw plan "a goal"; ! sw plan "a goal" --run; else sw run spike -i task=x 2>&1 || true; fi"#;
    world
        .script("coordinator", coordinator)
        .script("any", &plan_of("a", ""))
        .sw(["coordinator", "send", "Plan it."])
        .ok();
    world.wait(0);
    assert!(world.input("coordinator", 2).contains("runs/r-1/plan.yaml"));
    world.sw(["coordinator", "output"]).ok().says("`sw run` is for a person");
    world.sw(["graph", "check", ".git/sw/runs/r-1/plan.yaml"]).ok();
}

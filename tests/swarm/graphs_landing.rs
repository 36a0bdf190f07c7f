//! Lanes, gates and landings, and a person's verbs on them.

use serde_json::json;

use crate::graphs::{input, name_of, run, states, turns, wait};
use crate::support::World;

const SIGNED_OFF: &str = "nodes:
  - {id: fix, capability: builder, worktree: w, prompt: Fix it.}
  - {id: test, type: command, worktree: w, depends_on: [fix], run: 'cat a.txt'}
  - {id: ok, type: gate, depends_on: [test], prompt: 'Is {{ artifacts.test | inline }} right?'}
  - {id: ship, type: land, depends_on: [ok], land: {auto: true}}
  - {id: after, type: command, depends_on: [ship], run: 'echo {{ artifacts.ship | inline }} {{ artifacts.ok | inline }} > ../after'}";

#[test]
fn a_gate_holds_a_lane_until_a_person_approves_and_mail_to_the_author_asks_again() {
    let world = World::new();
    world.config("merge: {auto: true}");
    world.script(
        "any",
        "echo v$TURN > a.txt; for verb in approve reject rewind drop; do sw $verb ok 2>&1 && exit 1; done; true",
    );
    run(&world, SIGNED_OFF, &[]).exits(3).says("Is v1 right?").says("sw approve r-1:ok");
    assert!(world.task("fix")["summary"].as_str().unwrap().contains("`sw drop` is for a person"));
    world.sw(["merge", "fix"]).fails("no changes of its own");
    world.sw(["approve", "ship"]).fails("nothing to approve");
    world.sw(["clean", "--force", "--all"]).ok().says("still need its worktree");
    world.sw(["nudge", &name_of(&world, "ok"), "hello"]).fails("reads no mail");

    world.sw(["nudge", &name_of(&world, "fix"), "Make it v2."]).ok();
    wait(&world, "r-1", 3).says("Is v2 right?");
    assert!(input(&world, "fix", 2).contains("Make it v2."));
    assert_eq!(world.task("ok")["node"]["round"], 2);

    world.sw(["approve", "ok", "--note", "fine"]).ok();
    wait(&world, "r-1", 0);
    assert_eq!(states(&world, "r-1"), "fix=done test=done ok=done ship=landed after=done");
    assert_eq!(world.read("a.txt"), "v2\n");
    assert_eq!(world.read("../after"), format!("{} fine\n", world.git(["rev-parse", "trunk"])));
    assert!(world.agent(&name_of(&world, "fix"))["worktree"].is_null());
    world.sw(["rewind", "fix"]).fails("has landed");
    world.sw(["nudge", &name_of(&world, "fix"), "More."]).fails("no gate or landing of its work is open");
}

#[test]
fn a_rejection_stops_only_what_follows_and_a_rewind_brings_its_note() {
    let world = World::new();
    world.script("any", "echo v$TURN > a.txt");
    let graph = format!("{SIGNED_OFF}\n  - {{id: other, type: gate}}");
    run(&world, &graph, &[]).exits(3);
    world.sw(["reject", "ok", "--note", "too slow"]).ok();
    wait(&world, "r-1", 1);
    assert_eq!(states(&world, "r-1"), "fix=done test=done ok=failed ship=pending after=pending other=needs_you");
    world.expect("ship", "pending", "ok, which was rejected");

    world.sw(["rewind", "r-1:fix", "--note", "Make it quick."]).ok();
    wait(&world, "r-1", 3).says("Is v2 right?");
    assert!(["Fix it.", "Make it quick."].iter().all(|words| input(&world, "fix", 2).contains(words)));

    run(&world, &graph, &[]).exits(3);
    world.sw(["approve", "ok"]).fails("r-1:ok, r-2:ok");
    world.sw(["drop", "r-2:ok"]).ok();
    assert_eq!(states(&world, "r-2"), "fix=done test=done ok=dropped ship=dropped after=dropped other=needs_you");
    world.sw(["drop", "r-1"]).ok();
    assert_eq!(states(&world, "r-1"), "fix=done test=done ok=dropped ship=dropped after=dropped other=dropped");
    assert_eq!(world.git(["show", &format!("sw/{}:a.txt", name_of(&world, "r-1:fix"))]), "v2");
    assert!(!world.repo.join("a.txt").exists());
}

#[test]
fn a_rewind_cuts_short_what_runs_after_the_node() {
    let world = World::new();
    let graph = "nodes:
  - {id: a, type: command, run: 'echo a >> ran'}
  - {id: b, type: command, depends_on: [a], run: 'echo b >> ran; if mkdir first; then sleep 600; fi'}";
    run(&world, graph, &["--detach"]).ok();
    world.until("b runs", || world.repo.join("first").exists());
    world.sw(["rewind", "a"]).ok();
    wait(&world, "r-1", 0);
    assert_eq!(world.read("ran"), "a\nb\na\nb\n");
}

#[test]
fn rewinding_a_run_retries_the_optional_failures_that_can_still_matter() {
    let world = World::new();
    world.script("any", "echo a > a.txt");
    let graph = "nodes:
  - {id: early, type: command, optional: true, run: 'false'}
  - {id: fix, capability: builder, depends_on: [early], land: {auto: true}, prompt: go}
  - {id: step, type: command, depends_on: [fix], run: 'true'}
  - {id: loop, type: command, depends_on: [step], optional: true, run: 'false', feedback: {rerun: step, max: 1}}
  - {id: late, type: command, depends_on: [loop], optional: true, run: 'cat mended'}
  - {id: last, type: command, depends_on: [late], run: 'grep yes {{ artifacts.late }}'}";
    run(&world, graph, &[]).exits(1);
    let rewound = world.write("mended", "yes").sw(["rewind", "r-1", "--json"]).json();
    assert_eq!(rewound["rewound"], json!([world.task("late")["id"], world.task("last")["id"]]));
    wait(&world, "r-1", 0);
}

#[test]
fn a_landing_waits_for_approval_and_what_the_queue_refuses_goes_back_to_the_author() {
    let world = World::new();
    world
        .config("gates: ['! grep BUG a.txt']")
        .script("any", "if [ $TURN = 1 ]; then echo BUG; else echo good; fi > a.txt");
    let graph = "nodes:
  - {id: fix, worktree: w, permission_mode: acceptEdits, prompt: Fix it.}
  - {id: ship, type: land, depends_on: [fix], land: {reviews: 1, auto: true}}
  - {id: next, type: command, worktree: later, depends_on: [ship], run: 'cat a.txt'}";
    run(&world, graph, &["--land", "queue"]).exits(3).says("lands it");
    world.sw(["approve", "ship"]).exits(1).says("has not landed");
    wait(&world, "r-1", 3);
    assert!(input(&world, "fix", 2).contains("BUG"));

    world.sw(["approve", "ship"]).ok().says("has landed on trunk");
    wait(&world, "r-1", 0);
    assert_eq!(world.task("next")["documents"][0]["text"], "good\n");
}

#[test]
fn a_landing_can_be_rejected_and_a_plain_task_approved() {
    let world = World::new();
    world.script("any", "echo a > a.txt");
    run(&world, "nodes: [{id: fix, capability: builder, land: true, prompt: go}]", &[]).ok();
    world.sw(["reject", "fix"]).ok();
    world.sw(["merge", "fix"]).exits(1);
    world.sling("ada", "echo b > b.txt", &[]);
    world.sw(["wait", "ada"]).ok();
    world.sw(["reject", "ada"]).fails("sw drop");
    world.sw(["approve", "ada"]).ok();
    assert_eq!(world.git(["ls-tree", "--name-only", "trunk"]), "README.md\nb.txt");
}

#[test]
fn a_lane_that_lands_starts_from_the_target_and_any_other_from_head() {
    let world = World::new();
    world.config("target: trunk").git(["checkout", "--quiet", "-b", "side"]);
    world.commit("side.txt", "").script("any", "ls > $SW_NODE.txt");
    let graph = "nodes:
  - {id: one, type: command, worktree: look, run: 'touch one'}
  - {id: two, type: command, worktree: look, run: 'touch two'}
  - {id: read, capability: scout, worktree: look, depends_on: [one, two], runtime: idle, prompt: Look.}
  - {id: list, type: command, worktree: look, depends_on: [read], run: ls}
  - {id: fix, capability: builder, land: {auto: true}, prompt: go}";
    world.config("target: trunk\nruntimes: {idle: {command: ['true']}}");
    run(&world, graph, &[]).ok();
    assert_eq!(world.task("list")["documents"][0]["text"], "README.md\none\nside.txt\ntwo\n");
    assert_eq!(world.git(["show", "trunk:fix.txt"]), "README.md\nfix.txt");
    assert_eq!(world.git(["status", "--porcelain"]), "?? .sw/");
}

#[test]
fn the_summary_names_each_branch_that_holds_work_and_does_not_land() {
    let world = World::new();
    world.script("any", "if [ $SW_NODE = idle ]; then sw done --no-changes; else echo x > $SW_NODE.txt; fi");
    let graph = "nodes:
  - {id: left, capability: builder, worktree: w, prompt: go}
  - {id: more, capability: builder, worktree: w, depends_on: [left], prompt: go}
  - {id: idle, capability: builder, prompt: go}
  - {id: lands, capability: builder, land: true, prompt: go}";
    let printed = run(&world, graph, &[]).text();
    let (_, rows) = printed.split_once("`sw merge --branch BRANCH`").unwrap();
    assert_eq!(Vec::from_iter(rows.split_whitespace()), ["left", "sw/left-1"]);
    world.sw(["merge", "--branch", "sw/left-1"]).ok();
    assert_eq!(world.read("more.txt"), "x\n");
}

#[test]
fn verify_checks_each_landing_and_each_last_node() {
    let world = World::new();
    world.script("any", "echo a > a.txt");
    let graph = "on_fail: continue
nodes:
  - {id: fix, capability: builder, worktree: w, prompt: go}
  - {id: ship, type: land, depends_on: [fix], land: {auto: true}}
  - {id: first, type: command, run: 'true'}
  - {id: last, type: command, depends_on: [first], run: 'true'}";
    run(&world, graph, &["--verify", "echo $SW_NODE >> \"$WORLD/verified\"; test ! -e a.txt"]).exits(1);
    assert_eq!(states(&world, "r-1"), "fix=done ship=failed first=done last=done");
    assert_eq!(world.sh("sort ../verified").text(), "last\nship");
}

#[test]
fn a_gameplan_is_a_stack_of_patches_that_land_in_order() {
    let world = World::new();
    world.script("any", "ls > $SW_NODE.txt; echo \"did $SW_NODE with $SW_MODEL\"");
    world.config("routing: {'1': {model: small}, '3': {model: large}}");
    let plan = json!({
        "projectName": "Tables",
        "patches": [
            { "number": 1, "title": "Add the table", "complexity": 1 },
            { "number": 2, "title": "Use it", "complexity": 3, "spec": "all rows | sorted rows." },
        ],
        "dependencyGraph": [{ "patch": 2, "dependsOn": [1] }],
    });
    world.write("../plan.json", &plan.to_string()).sw(["run", "../plan.json"]).ok();
    assert_eq!(states(&world, "r-1"), "patch-1=done patch-2=done");
    world.wait(0).says("Add the table").says("Use it");
    assert!(input(&world, "patch-2", 1).contains("all rows | sorted rows."));
    assert_eq!(world.task("patch-2")["summary"], "did patch-2 with large");

    world.sw(["merge", "--all"]).ok();
    assert_eq!(states(&world, "r-1"), "patch-1=landed patch-2=landed");
    assert!(world.read("patch-2.txt").contains("patch-1.txt"));
    assert!(world.git(["log", "--format=%s"]).contains("Add the table"));
    assert_eq!(turns(&world, "patch-1"), 1);
}

#[test]
fn rewinding_a_parent_runs_what_is_stacked_on_it_again_on_top_of_its_new_work() {
    let world = World::new();
    world.script("any", "if [ $SW_NODE = low ]; then echo $TURN > low; else cp low $SW_NODE; fi");
    let graph = "
nodes:
  - {id: low, capability: builder, prompt: Low., land: true}
  - {id: high, capability: builder, prompt: High., worktree: w, stack: true, depends_on: [low]}
  - {id: ship, type: land, worktree: w, stack: true, depends_on: [high]}
";
    run(&world, graph, &[]).ok();
    world.sw(["rewind", "low"]).ok();
    wait(&world, "r-1", 0);

    assert!(input(&world, "high", 2).contains("has been merged into your branch"));
    assert_eq!(world.task("ship")["work"]["files"], json!(["high"]));
    world.sw(["merge", "--all"]).ok();
    assert_eq!([world.read("low"), world.read("high")], ["2\n", "2\n"]);
}

//! Running graphs: nodes, edges, checks, repeats, expansion and values.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::ran::Ran;
use crate::support::world::kill_9;

/// Saves the graph outside the checkout, and runs it.
pub fn run(world: &World, graph: &str, options: &[&str]) -> Ran {
    world.write("../graph.yaml", graph).sw(["run", "../graph.yaml"].into_iter().chain(options.iter().copied()))
}

/// Each node of the run as `id=state`.
pub fn states(world: &World, run: &str) -> String {
    let status = world.sw(["graph", "show", run, "--json"]).json();
    let state = |node: &Value| format!("{}={}", node["id"].as_str().unwrap(), node["state"].as_str().unwrap());
    status["nodes"].as_array().unwrap().iter().map(state).collect::<Vec<_>>().join(" ")
}

pub fn name_of(world: &World, node: &str) -> String {
    world.task(node)["agent"].as_str().unwrap().to_owned()
}

/// What a scripted node got on stdin.
pub fn input(world: &World, node: &str, turn: usize) -> String {
    world.input(&name_of(world, node), turn)
}

pub fn turns(world: &World, node: &str) -> usize {
    world.turns(&name_of(world, node))
}

#[track_caller]
pub fn wait(world: &World, run: &str, code: i32) -> Ran {
    world.sw(["wait", run, "--timeout", "120"]).exits(code)
}

#[test]
fn nodes_run_in_order_where_the_run_was_typed_and_hand_on_their_artifacts() {
    let world = World::new();
    world.write("sub/x", "").script("any", "echo \"heard: $(cat \"$INPUT\")\"; pwd > where");
    let graph = r#"
inputs: [who, greeting]
defaults: {greeting: hello}
nodes:
  - {id: last, type: command, depends_on: [echo, first], run: 'cat {{ artifacts.echo }} {{ artifacts.first }} > out; echo $SW_RUN $SW_NODE >> out'}
  - {id: first, type: command, run: 'echo {{ inputs.greeting }} {{ inputs.who }}; echo noise >&2'}
  - {id: echo, depends_on: [first], cwd: sub, prompt: '<{{ artifacts.first | inline }}>'}
"#;
    run(&world, graph, &[]).fails("--input who=VALUE");
    assert!(!world.repo.join(".git/sw").exists());
    let ran = run(&world, graph, &["--input", "who=a=b"]).ok().says("3 of 3 finished");

    assert!(ran.stdout.starts_with("r-1\n") && ran.stdout.contains(" running\n"), "{}", ran.stdout);
    assert_eq!(input(&world, "echo", 1), "<hello a=b>\n");
    assert_eq!(world.read("out"), "heard: <hello a=b>hello a=b\nr-1 last\n");
    assert!(world.read("sub/where").ends_with("/sub\n"));
    assert_eq!(world.git(["branch", "--format=%(refname:short)"]), "trunk");
    world.sw(["graph", "show", "r-1"]).ok().says("[done, it exited with status 0]");
    assert!(!world.sw(["graph", "list"]).ok().says("r-1  graph  done").says("plan-build").stdout.contains('$'));
    world.sw(["task", "show", "r-1:first"]).ok().says("hello a=b");
}

#[test]
fn values_never_become_shell_syntax_or_placeholders() {
    let world = World::new();
    let nasty = "$(touch pwned) `touch pwned`; touch pwned ' \" \\ * {{ inputs.other }}\n$HOME";
    let graph = r#"
inputs: [x, other, check]
nodes:
  - {id: a, type: command, run: 'printf %s {{ inputs.x }}'}
  - id: b
    type: command
    depends_on: [a]
    run: |
      printf '%s|' {{ artifacts.a | inline }} "{{ artifacts.a | inline }}" '{{ artifacts.a | inline }}' > out
    success_check: {exit_zero: true, verify: {command: 'printf %s {{ artifacts.a | inline }} > verified'}}
  - {id: c, type: command, run: '{{ inputs.check }}'}
"#;
    run(&world, graph, &["-i", &format!("x={nasty}"), "-i", "other=no", "-i", "check=echo own > own"]).ok();

    assert_eq!(world.read("out"), format!("{nasty}|").repeat(3));
    assert_eq!((world.read("verified"), world.read("own")), (nasty.to_owned(), "own\n".to_owned()));
    assert!(!world.repo.join("pwned").exists());
}

#[test]
fn a_failure_halts_the_run_and_a_rewind_repeats_only_what_did_not_finish() {
    let world = World::new();
    let graph = r#"
nodes:
  - {id: once, type: command, run: 'echo ran >> once'}
  - {id: slow, type: command, depends_on: [once], run: 'touch started; test -e mended || sleep 600'}
  - {id: bad, type: command, depends_on: [once], run: 'until [ -e started ]; do sleep 0.02; done; echo broken >&2; test -e mended'}
  - {id: below, type: command, depends_on: [bad], run: 'true'}
  - {id: aside, type: command, depends_on: [slow], run: 'true'}
"#;
    run(&world, graph, &[]).exits(1).says("exited with status 1: broken");
    assert_eq!(states(&world, "r-1"), "once=done slow=stopped bad=failed below=pending aside=stopped");
    world.expect("below", "pending", "waits for bad, which ended as failed");

    world.write("mended", "").sw(["rewind", "r-1"]).ok();
    wait(&world, "r-1", 0);
    assert_eq!(world.read("once"), "ran\n");
    world.sw(["rewind", "r-1"]).fails("no node of r-1 has failed");
}

#[test]
fn other_branches_go_on_when_asked_and_an_optional_failure_counts_as_done() {
    let world = World::new();
    let graph = r#"
concurrency: 1
nodes:
  - {id: bad, type: command, run: 'exit 3'}
  - {id: below, type: command, depends_on: [bad], run: 'true'}
  - {id: maybe, type: command, optional: true, run: 'echo partial; false'}
  - {id: after, type: command, depends_on: [maybe], run: 'cp {{ artifacts.maybe }} out'}
"#;
    run(&world, graph, &["--continue-on-fail"]).exits(1);
    assert_eq!(states(&world, "r-1"), "bad=failed below=pending maybe=done after=done");
    assert_eq!(world.read("out"), "The optional node maybe failed (nonzero_exit).\npartial\n");
    let status = world.sw(["status"]).text();
    let row = status.lines().find(|line| line.contains("optional, and failed")).unwrap();
    assert_eq!(row.split_whitespace().nth(2), Some("failed"), "{status}");
}

#[test]
fn each_check_has_its_cause_and_only_listed_causes_are_retried() {
    let world = World::new();
    world.script(
        "any",
        "case $SW_NODE in slow) sleep 600;; lenient|crash) echo fine; exit 2;; *) echo reply $TURN;; esac",
    );
    let graph = r#"
on_fail: continue
nodes:
  - {id: words, prompt: go, success_check: {result_matches: 'reply 2$'}, retry: {max: 3, on: [result_mismatch]}}
  - {id: unlisted, success_check: {result_matches: never}, retry: {max: 3, on: [timeout]}}
  - {id: slow, timeout: 300ms, retry: {max: 1, on: [timeout]}}
  - {id: hang, type: command, timeout: 200ms, run: 'sleep 600 & echo $! > pid; wait'}
  - {id: crash, retry: {max: 1, on: [nonzero_exit]}}
  - {id: lenient, success_check: {result_matches: fine}}
  - {id: code, success_check: {verify: {command: 'echo 3 left; exit 4', expect_exit: 4, output_matches: '\d left'}}}
  - {id: red, success_check: {verify: {command: 'echo why not; false'}}}
  - {id: lost, cwd: nowhere}
"#;
    run(&world, graph, &[]).exits(1);
    let expected =
        "words=done unlisted=failed slow=failed hang=failed crash=failed lenient=done code=done red=failed lost=failed";
    assert_eq!(states(&world, "r-1"), expected);
    let attempts =
        ["words", "unlisted", "slow", "crash"].map(|node| world.task(node)["turns"].as_array().unwrap().len());
    assert_eq!(attempts, [2, 1, 2, 2]);
    let retried = input(&world, "words", 2);
    assert!(retried.starts_with("go\n") && retried.contains("reply 1") && !retried.contains("reply 2"), "{retried}");
    world.expect("slow", "failed", "timed out after 300ms");
    world.expect("red", "failed", "why not");
    world.expect("lost", "failed", "there is no folder");
    world.sh("case $(ps -o stat= -p $(cat pid)) in ''|Z*) ;; *) exit 1;; esac").ok();
}

#[test]
fn feedback_runs_the_path_again_and_every_round_is_kept() {
    let world = World::new();
    world.script("any", "echo $TURN > n; echo draft $TURN");
    let graph = |max: u32| {
        format!(
            "nodes:
  - {{id: fix, prompt: 'fix [{{{{ feedback.test }}}}]'}}
  - {{id: test, type: command, depends_on: [fix], run: 'echo too small >&2; test $(cat n) = 3', feedback: {{rerun: fix, max: {max}}}}}
  - {{id: then, type: command, depends_on: [test], run: 'echo once >> then'}}"
        )
    };
    run(&world, &graph(2), &[]).ok();
    assert_eq!([1, 2].map(|turn| input(&world, "fix", turn)), ["fix []\n", "fix [too small]\n"]);
    assert_eq!(world.read("then"), "once\n");
    let documents = &world.task("fix")["documents"];
    assert_eq!(documents[2], json!({ "round": 3, "attempt": 1, "passed": true, "text": "draft 3" }));
    world.sw(["task", "show", "fix"]).ok().says("Document: round 1").says("draft 1");

    run(&world, &graph(1), &[]).exits(1);
    assert_eq!((states(&world, "r-2").as_str(), turns(&world, "r-2:fix")), ("fix=done test=failed then=pending", 2));
    assert!(!world.sw(["log", "--run", "r-2"]).text().contains("fix-1"));
}

#[test]
fn a_node_expands_into_items_and_a_bad_list_is_retried_with_its_errors() {
    let world = World::new();
    let fragment = "fragment: item\ndescription: Do one.\nsubstitutions: [what]\nnode: {prompt: 'do {{ with.what }}'}";
    let script = r#"
case $SW_NODE-$TURN in
  list-1) printf '```json\n[{"id": "a/b", "with": {"what": "x"}}]\n```\n';;
  list-2) printf '```json\n[{"id": "b", "with": {"what": "B"}, "depends_on": ["a"]}, {"id": "a", "with": {"what": "{{ inputs.x }}"}}]\n```\n';;
  list-3) printf '```json\n[]\n```\n';;
  *) echo $SW_NODE >> order; cat "$INPUT";;
esac"#;
    world.write("../fragments/item.yaml", fragment).script("any", script);
    let graph = "nodes:
  - {id: list, prompt: List., expand: {use: item, max: 3}, retry: {max: 1, on: [result_mismatch]}}
  - {id: sum, type: command, depends_on: [list], run: 'cp {{ artifacts.list }} out; echo sum >> order'}";
    run(&world, graph, &[]).ok();
    assert!(
        input(&world, "list", 1).contains("at most 3 items") && input(&world, "list", 2).contains("not a valid id")
    );
    assert_eq!(world.read("order"), "list/a\nlist/b\nsum\n");
    assert!(world.read("out").ends_with("## b\n\ndo B\n\n## a\n\ndo {{ inputs.x }}"), "{}", world.read("out"));

    world.sw(["rewind", "list"]).ok();
    wait(&world, "r-1", 0);
    assert_eq!(states(&world, "r-1"), "list=done sum=done");
    assert_eq!(world.read("order"), "list/a\nlist/b\nsum\nsum\n");
}

#[test]
fn concurrency_limits_a_run_and_nodes_start_in_declared_order() {
    let world = World::new();
    let node = |n| format!("  - {{id: n{n}, type: command, run: 'mkdir alone && echo {n} >> order && rmdir alone'}}\n");
    run(&world, &format!("nodes:\n{}", (0..12).rev().map(node).collect::<String>()), &["--concurrency", "1"]).ok();
    assert_eq!(world.read("order"), (0..12).rev().map(|n| format!("{n}\n")).collect::<String>());

    let meet = |own, other| {
        format!("  - {{id: {own}, type: command, run: 'touch {own}; until [ -e {other} ]; do sleep 0.02; done'}}\n")
    };
    run(&world, &format!("nodes:\n{}{}", meet("a", "b"), meet("b", "a")), &[]).ok();
}

#[test]
fn a_reboot_repeats_no_finished_node_and_later_edits_do_not_reach_the_run() {
    let world = World::new();
    let graph = r#"
nodes:
  - {id: a, type: command, run: 'echo a >> ran; echo word'}
  - {id: b, type: command, depends_on: [a], run: 'echo b >> ran; if [ ! -e pids ]; then echo "[$PPID, $$]" > p; mv p pids; exec sleep 600; fi'}
  - {id: c, type: command, depends_on: [b], run: 'echo c {{ artifacts.a | inline }} >> ran'}
"#;
    assert_eq!(run(&world, graph, &["--detach"]).text(), "r-1");
    world.until("b runs", || world.repo.join("pids").exists());
    kill_9(&world.status()["coordinator"]["pid"]);
    world.until("the coordinator has gone", || world.status()["coordinator"].is_null());
    serde_json::from_str::<Vec<Value>>(&world.read("pids")).unwrap().iter().for_each(kill_9);
    world.write("../graph.yaml", "nodes: [");

    wait(&world, "r-1", 0);
    assert_eq!(world.read("ran"), "a\nb\nb\nc word\n");
}

#[test]
fn one_runner_serves_a_chain_of_commands_and_can_still_be_killed_and_stopped() {
    let world = World::new();
    let graph = r#"
nodes:
  - {id: a, type: command, run: 'echo $PPID >> runners'}
  - {id: b, type: command, depends_on: [a], run: 'echo $PPID >> runners; if mkdir first; then kill -9 $PPID; sleep 600; fi'}
  - {id: c, type: command, depends_on: [b], run: 'echo $PPID >> runners; touch c; sleep 600'}
"#;
    run(&world, graph, &["--detach"]).ok();
    world.until("c runs", || world.repo.join("c").exists());
    world.sw(["stop", "c"]).ok();

    assert_eq!(states(&world, "r-1"), "a=done b=done c=stopped");
    assert_eq!(world.sh("uniq -c runners | awk '{ print $1 }'").text(), "2\n2");
    world.until("no turn has left a file", || world.sh("ls .git/sw/turns").text().is_empty());
}

#[test]
fn a_task_can_wait_for_a_node_that_has_not_started() {
    let world = World::new();
    let graph = "nodes:
  - {id: a, type: command, run: 'until [ -e go ]; do sleep 0.02; done'}
  - {id: b, type: command, depends_on: [a], run: 'true'}";
    run(&world, graph, &["--detach"]).ok();
    world.sling("ada", "echo a > a.txt", &["--after", "r-1:b"]);
    for waiter in ["b", "ada"] {
        world.sw(["wait", waiter, "--timeout", "0.2"]).exits(124);
    }
    world.write("go", "").sw(["wait", "ada"]).ok();
}

#[test]
fn check_needs_no_repository_and_reports_every_error() {
    let world = World::empty();
    world.write("good.yaml", "inputs: [x]\nnodes: [{id: a, type: claude-run}, {id: b, type: gate, depends_on: [a]}]");
    world.write("bad.yaml", "nodes:\n- {id: a, depends_on: [z]}\n- {id: b, promt: x}");
    let nodes =
        json!([{ "id": "a", "type": "agent", "depends_on": [] }, { "id": "b", "type": "gate", "depends_on": ["a"] }]);
    assert_eq!(world.sw(["graph", "check", "good.yaml", "--json"]).json(), json!({ "nodes": nodes, "warnings": [] }));
    world.sw(["graph", "check", "bad.yaml"]).fails("bad.yaml:2: node a").says("bad.yaml:3: node b");
    let errors: Value =
        serde_json::from_str(&world.sw(["graph", "check", "bad.yaml", "--json"]).exits(1).stdout).unwrap();
    assert_eq!((&errors["errors"][1]["line"], &errors["errors"][1]["node"]), (&json!(3), &json!("b")));
    world.sw(["graph", "show", "good.yaml", "--mermaid"]).ok().says("n0 --> n1");
    world.sw(["graph", "show", "plan-build"]).ok().says("sign-off");
    assert_eq!(world.sw(["graph", "schema"]).json()["title"], "sw graph");
}

#[test]
fn what_cannot_be_honoured_is_refused_before_anything_starts() {
    let world = World::new();
    world.config("runtimes: {other: {adapter: gemini, command: ['true']}}");
    run(&world, "nodes: [{id: a, land: {via: pr}}]", &[]).fails("no remote named origin");
    run(&world, "nodes: [{id: a, land: true}]", &["--land", "pr"]).fails("no remote named origin");
    run(&world, "nodes: [{id: a, land: {adopt: 7}}]", &["--land", "queue"]).fails("cannot take over");
    run(&world, "nodes: [{id: a, agent: helper}]", &[]).fails("cannot honour `agent`");
    run(&world, "nodes: [{id: a}, {id: b, depends_on: [a], handoff: session}]", &[]).fails("`handoff: session`");
    run(&world, "nodes: [{id: a, runtime: other, allowed_tools: [Read]}]", &[]).fails("`allowed_tools`");
    run(&world, "nodes: [{id: a, runtime: claude}]", &[]).fails("was not found");
    assert!(!world.repo.join(".git/sw").exists());
}

#[test]
fn an_empty_run_and_a_dropped_one_say_what_they_are() {
    let world = World::new();
    run(&world, "", &[]).ok().says("the graph has no nodes");
    run(&world, "nodes: [{id: ask, type: gate}]", &[]).exits(3);
    world.sw(["drop", "r-2"]).ok();
    wait(&world, "r-2", 1).says("`sw rewind r-2:ID` starts a dropped node again");
}

#[test]
fn a_gate_after_an_expansion_shows_each_item_once() {
    let world = World::new();
    world.script("any", "echo the-finding");
    let fragment = "fragment: look\ndescription: Look.\nsubstitutions: [at]\nnode: {prompt: '{{ with.at }}'}\n";
    world.write("../fragments/look.yaml", fragment);
    world.write("list", "```json\n[{\"id\": \"x\", \"with\": {\"at\": \"this\"}}]\n```\n");
    let graph = "
nodes:
  - {id: split, type: command, run: cat list, expand: {use: look, max: 1}}
  - {id: ask, type: gate, depends_on: [split]}
";
    let shown = run(&world, graph, &[]).exits(3).stdout;
    assert_eq!(shown.matches("the-finding").count(), 1, "{shown}");
}

#[test]
fn a_rejection_stands_even_at_an_optional_gate() {
    let world = World::new();
    let graph = "nodes:\n  - {id: ok, type: gate, optional: true}\n  - {id: after, type: command, depends_on: [ok], run: touch ran}";
    run(&world, graph, &[]).exits(3);
    world.sw(["reject", "ok"]).ok();
    world.wait(1);
    assert!(!world.repo.join("ran").exists());
}

#[test]
fn a_plan_never_overwrites_a_file() {
    let world = World::new();
    world.sw(["plan", "make it quick", "--out", "README.md"]).fails("README.md exists already");
    assert_eq!(world.read("README.md"), "A project.\n");
    world
        .write("m-2.yaml", "Edited.")
        .sw(["plan", "make it quick", "--out", "m.yaml"])
        .fails("m-2.yaml exists already");
}

#[test]
fn a_run_can_be_stopped_and_its_heading_agrees_with_its_exit_status() {
    let world = World::new();
    let graph = r#"
on_fail: continue
nodes:
  - {id: slow, type: command, run: 'touch "$WORLD/marks/begun"; test -e "$WORLD/marks/go" || sleep 600; false'}
  - {id: ask, type: gate}
  - {id: idle, capability: scout, prompt: Wait.}
"#;
    world.script("any", "sw mail wait");
    run(&world, graph, &["--detach"]).ok();
    world.await_mark("begun");
    world.sw(["diff", "r-1"]).fails("r-1 is a run");
    world.sw(["stop", "r-1"]).ok().says("`sw rewind r-1`");
    assert_eq!(states(&world, "r-1"), "slow=stopped ask=stopped idle=stopped");
    wait(&world, "r-1", 1).says("is stopped: 0 of 3");

    world.mark("go");
    world.sw(["rewind", "r-1"]).ok();
    wait(&world, "r-1", 1).says("is failed: 0 of 3");
    run(&world, "nodes: [{id: idle, capability: scout, prompt: Wait.}]", &[]).exits(3).says("is needs_you: 0 of 1");
}

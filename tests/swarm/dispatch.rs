//! From `sw sling` to a checked claim.

use crate::support::World;
use crate::support::world::kill_9;

#[test]
fn a_builder_works_in_its_own_worktree_and_its_leftovers_are_committed() {
    let world = World::new();
    world.config("gates: [test -f a.txt]").sling("ada", "echo hello > a.txt; sw done --summary 'wrote a'", &[]);
    world.wait(0);

    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "hello");
    assert_eq!(world.task("ada")["summary"], "wrote a");
    assert!(world.input("ada", 1).contains("the task of ada"));
    assert!(!world.sw(["path", "ada"]).text().starts_with(world.repo.to_str().unwrap()));
    world.sw(["diff", "ada"]).ok().says("+hello");
    assert_eq!(world.git(["status", "--porcelain"]), "?? .sw/");
}

#[test]
fn a_red_gate_goes_back_with_its_output() {
    let world = World::new();
    world.config("gates: ['! grep -r BUG --include=*.txt .']");
    world.sling("ada", "if [ $TURN = 1 ]; then echo a BUG here; else echo fixed; fi > a.txt", &[]);
    world.wait(0);

    assert!(world.input("ada", 2).contains("a.txt:a BUG here"));
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "fixed");
}

#[test]
fn a_killed_worker_is_resumed_in_its_worktree() {
    let world = World::new();
    world.sling("ada", "echo $TURN >> turns.txt; if [ $TURN = 1 ]; then mark started; await never; fi", &[]);
    world.await_mark("started");
    world.until("its pid is shown", || world.agent("ada")["pid"].is_u64());
    kill_9(&world.agent("ada")["pid"]);
    world.wait(0);

    assert_eq!(world.git(["show", "sw/ada:turns.txt"]), "1\n2");
    assert!(world.log().contains("killed by signal 9"));
}

#[test]
fn a_question_waits_with_no_process_until_a_person_answers() {
    let world = World::new();
    world.sling(
        "ada",
        "if [ $TURN = 1 ]; then sw mail ask --body 'Red or blue?'; else cp \"$INPUT\" answer.txt; fi",
        &[],
    );
    world.wait(3).says("Red or blue?");
    world.expect("ada", "needs_you", "sw mail reply 1");
    assert!(world.agent("ada")["pid"].is_null());

    world.sw(["mail", "reply", "1", "--body", "Blue."]).ok();
    world.wait(0);
    assert!(world.git(["show", "sw/ada:answer.txt"]).contains("| Blue."));
    assert_eq!(world.turns("ada"), 2);
}

#[test]
fn tasks_beyond_the_limit_queue_and_dependents_start_from_earlier_work() {
    let world = World::new();
    world.config("max_workers: 1").sling("ada", "await go; echo a > a.txt", &[]);
    world.sling("bob", "echo b > b.txt", &[]);
    world.sling("cy", "cat a.txt b.txt > c.txt", &["--after", "ada,bob"]);
    world.until_state("ada", "running");
    world.until("bob has a reason", || world.task("bob")["reason"].is_string());
    world.expect("bob", "pending", "max_workers is 1");
    world.mark("go");
    world.wait(0);

    assert_eq!(world.git(["show", "sw/cy:c.txt"]), "a\nb");
    assert_eq!(world.task("cy")["work"]["files"], serde_json::json!(["c.txt"]));
}

#[test]
fn an_agent_gives_way_to_the_user_on_a_busy_machine() {
    let world = World::new();
    world.sling("ada", "ps -o nice= -p $$ > niceness", &[]);
    world.wait(0);
    let [users, agents] = [world.sh("ps -o nice= -p $$").text(), world.git(["show", "sw/ada:niceness"])];
    assert_eq!(agents.trim().parse(), users.trim().parse::<i32>().map(|users| (users + 10).min(19)));
}

#[test]
fn a_missing_program_is_an_error_that_leaves_nothing_behind() {
    let world = World::new();
    world.sw(["sling", "do it", "--runtime", "claude"]).fails("`claude`");
    assert!(!world.repo.join(".git/sw").exists());
    assert_eq!(world.read(".sw/config.yaml"), "");
    world.sh("test ! -e \"$HOME/.local\"").ok();

    let sling = || world.sw(["sling", "do it", "--name", "ada", "--runtime", "late"]);
    world.config("runtimes: {late: {command: [./late.sh]}}");
    sling().fails("late.sh");
    world.executable("late.sh", "echo a > a.txt");
    sling().ok();
    world.wait(0);
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "a");
}

#[test]
fn a_claim_with_no_change_is_not_done_and_holds_up_what_depends_on_it() {
    let world = World::new();
    world.config("gate_retries: 1").sling("idle", "sw done", &[]);
    world.sling("undone", "echo a > a; git add a; git commit -qm Add; git revert --no-edit HEAD; sw done", &[]);
    world.sling("honest", "sw done --no-changes --summary 'It works already.'", &[]);
    world.sling("later", "echo b > b.txt", &["--after", "idle"]);
    world.wait(1);

    world.expect("idle", "failed", "Nothing was changed");
    world.expect("undone", "failed", "Nothing was changed");
    world.expect("honest", "done", "");
    world.expect("later", "pending", "waits for t-1, which ended as failed");
    assert_eq!((world.turns("idle"), world.turns("later")), (2, 0));
    world.sw(["wait", "honest"]).exits(0);
    world.sw(["wait", "later"]).exits(1);
}

#[test]
fn a_claim_does_not_count_when_the_process_then_fails() {
    let world = World::new();
    world.config("watchdog: {restarts: 0}").sling(
        "ada",
        "echo a > a.txt; sw done; echo out of memory >&2; exit 3",
        &[],
    );
    world.sling("bob", "echo b > b.txt; sw fail the API has no such call", &[]);
    world.wait(1);
    world.expect("ada", "failed", "exited with status 3: out of memory");
    world.expect("bob", "failed", "the API has no such call");

    world.script("ada", "sw done").sw(["sling", "ada"]).ok();
    world.sw(["wait", "ada"]).ok();
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "a");
}

#[test]
fn neither_a_flaky_gate_nor_a_red_base_is_blamed_on_the_agent() {
    let world = World::new();
    world.config("gates: ['test -e \"$WORLD/marks/ran\" || { touch \"$WORLD/marks/ran\"; exit 1; }']").sling(
        "ada",
        "echo a > a.txt",
        &[],
    );
    world.wait(0);
    assert!(world.log().contains("flaky gate"));

    world.config("gates: [test -f needed.txt]").sling("bob", "echo b > b.txt", &[]);
    world.sling("cy", "echo c > c.txt", &[]);
    world.wait(3);
    world.expect("bob", "needs_you", "already red");
    assert_eq!(world.status()["needs_you"].as_array().unwrap().len(), 1);

    world.commit("needed.txt", "here\n").sw(["sling", "bob"]).ok();
    world.sw(["wait", "bob"]).ok();
    assert_eq!((world.turns("ada"), world.turns("bob")), (1, 1));
    assert_eq!(world.task("bob")["work"]["files"], serde_json::json!(["b.txt"]));
}

#[test]
fn an_added_task_starts_only_when_slung_and_gets_one_worker() {
    let world = World::new();
    let id = world.sw(["task", "add", "Quote $(this) `and` {{ that }}", "--body", "- line one\nline two"]).text();
    world.script("any", "cp \"$INPUT\" a.txt").sw(["coordinator", "start"]).ok();
    world.wait(0);
    world.expect(&id, "pending", "not slung");

    let successes = world.sh(&format!("for n in 1 2 3; do sw sling {id} 2> /dev/null & done; wait")).text();
    assert_eq!(successes.lines().count(), 1);
    world.wait(0);
    assert!(
        world.git(["show", "sw/builder-1:a.txt"]).contains("Quote $(this) `and` {{ that }}\n\n- line one\nline two")
    );
}

#[test]
fn a_list_is_slung_whole_and_no_more_than_the_limit_run_at_once() {
    let world = World::new();
    let script = "mark $SW_AGENT.in; await go; echo x > $SW_AGENT.txt";
    world.config("max_workers: 2").script("any", script).write("../list.md", &"- one more task\r\n".repeat(6));
    assert_eq!(world.sw(["sling", "--from", "../list.md", "--json"]).json()["tasks"].as_array().unwrap().len(), 6);
    world.await_mark("builder-1.in");
    world.await_mark("builder-2.in");
    let states: Vec<_> = world.status()["tasks"].as_array().unwrap().iter().map(|task| task["state"].clone()).collect();
    assert_eq!(states, ["running", "running", "pending", "pending", "pending", "pending"]);
    world.sw(["wait", "--timeout", "0.1"]).exits(124);
    world.sw(["diff", "builder-3"]).fails("has no changes");
    world.mark("go");
    world.wait(0);
}

#[test]
fn tasks_whose_files_overlap_take_turns() {
    let world = World::new();
    world.sling("ada", "await go; mkdir src; echo a > src/a.txt", &["--files", "src"]);
    world
        .script("bob", "echo b > stray.txt")
        .sw(["sling", "b b", "--name", "bob", "--files", "src/*.txt"])
        .ok()
        .says("overlap those of ada");
    world.sling("cy", "echo c > c.txt", &["--files", "c.txt"]);
    world.until_state("cy", "done");
    world.expect("bob", "pending", "overlap");
    world.mark("go");
    world.wait(0);
    world.expect("bob", "done", "outside its scope: stray.txt");

    world.script("any", "sw done --no-changes").write("../list.md", &"- one more task\n".repeat(3));
    let slung = world.sw(["sling", "--from", "../list.md", "--files", "src"]).ok();
    assert_eq!(slung.stderr.matches("will not run at the same time").count(), 1);
}

#[test]
fn the_diff_of_a_live_worker_has_its_uncommitted_changes_and_leaves_them_be() {
    let world = World::new();
    world.sling(
        "ada",
        "echo draft > a.txt; mark drafted; await go; test \"$(git status --porcelain)\" = '?? a.txt'",
        &[],
    );
    world.await_mark("drafted");
    world.commit("later.txt", "later\n");
    let diff = world.sw(["diff", "ada"]).says("+draft").text();
    assert!(!diff.contains("later"));
    world.mark("go");
    world.wait(0);
}

#[test]
fn slings_that_race_return_at_once_and_keep_to_the_limit() {
    let world = World::new();
    world.config("max_workers: 2").script("any", "await go; echo x > $SW_AGENT.txt");
    world.sh("for n in 1 2 3 4 5 6; do sw sling \"task $n\" & done; wait").ok();
    let count = |state: &str| {
        world.status()["agents"].as_array().unwrap().iter().filter(|agent| agent["state"] == state).count()
    };
    world.until("two run", || count("running") >= 2);
    assert_eq!((count("running"), count("pending")), (2, 4));
    world.mark("go");
    world.wait(0);
    assert_eq!(count("done"), 6);
}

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
fn a_missing_program_is_an_error_that_leaves_nothing_behind() {
    let world = World::new();
    world.sw(["sling", "do it", "--runtime", "claude"]).fails("`claude`");
    assert!(!world.repo.join(".git/sw").exists());
    assert_eq!(world.read(".sw/config.yaml"), "");
    world.sh("test ! -e \"$HOME/.local\"").ok();
}

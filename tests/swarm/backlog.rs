//! More tasks in line for a slot than one scheduling step looks at.

use crate::support::World;

#[test]
fn a_long_line_keeps_its_order_and_its_last_task_is_waited_for_and_can_be_asked() {
    let world = World::new();
    let in_line = "echo $SW_AGENT >> \"$HOME/order\"; sw done --no-changes";
    world.config("max_workers: 1").script("any", in_line).write("../list.md", &"- one more task\n".repeat(20));
    let asks =
        "if [ $TURN = 1 ]; then await ask; sw mail ask --to builder-22 --body Ready?; else sw done --no-changes; fi";
    world.sling("asker", asks, &[]);
    world.sling("holder", "mark holding; await go; sw done --no-changes", &[]);
    world.sw(["sling", "--from", "../list.md"]).ok();
    world.sling("after", in_line, &["--after", "builder-22"]);
    world.mark("ask");
    world.await_mark("holding");

    world.until("the asker has a reason", || world.task("asker")["reason"].is_string());
    world.expect("asker", "waiting", "waits for builder-22 to answer");
    world.sw(["wait", "builder-22", "--timeout", "0.1"]).exits(124);
    world.sw(["wait", "after", "--timeout", "0.1"]).exits(124);
    world.mark("go");
    world.sw(["wait", "after"]).exits(0);

    let expected: String = (3..=22).map(|number| format!("builder-{number}\n")).collect();
    assert_eq!(world.sh("cat \"$HOME/order\"").ok().stdout, expected + "after\n");
}

#[test]
fn a_long_line_does_not_hold_up_a_checkout_that_allows_more_workers() {
    let world = World::new();
    world.config("max_workers: 1").write("../list.md", &"- one more task\n".repeat(12));
    world.git(["worktree", "add", "--quiet", "../other"]);
    world.write("../other/.sw/config.yaml", "max_workers: 2");
    world.script("any", "await never").sw(["sling", "--from", "../list.md"]).ok();
    world.sling("first", "await go; sw done --no-changes", &["--project", "../other"]);
    world.sling("second", "sw done --no-changes", &["--project", "../other"]);
    world.until("second waits", || world.task("second")["reason"].to_string().contains("max_workers is 2"));

    world.mark("go");
    world.until_state("second", "done");
}

#[test]
fn a_person_is_shown_the_head_of_a_long_line_and_a_program_all_of_it() {
    let world = World::new();
    world.config("max_workers: 1").write("../list.md", &"- one more task\n".repeat(400));
    world.script("any", "mark started; await never").sw(["sling", "--from", "../list.md"]).ok();
    world.await_mark("started");
    world.sw(["stop", "builder-400"]).ok();

    let page = world.sw(["status"]).ok().says("builder-300").says("builder-400").says("99 unfinished tasks not shown");
    assert!(!page.stdout.contains("builder-301"));
    assert_eq!(world.status()["tasks"].as_array().unwrap().len(), 400);
}

//! The tiers that need a model, and the forecast of conflicts.

use crate::merge::finish;
use crate::support::World;
use crate::support::model::{MockModel, Step};
use crate::support::world::kill_9;

const JOIN: &str = "grep -v '^[<=>]\\{7\\}' list > joined; mv joined list; sw done --summary 'kept both lines'";

fn list(middle: &str) -> String {
    format!("first\nsecond\n{middle}\nthird\nlast\n")
}

/// A finished task, `ada`, whose line in `list` the user has changed as well. Any other agent runs `merger`.
fn conflict(config: &str, merger: &str) -> World {
    let world = World::new();
    world.config(config).commit("list", &list("old")).write("../ada", &list("ada")).script("any", merger);
    world.sling("ada", "await start; cp \"$WORLD/ada\" list; touch other", &[]);
    world.until("ada has started", || world.turns("ada") == 1);
    world.commit("list", &list("mine")).mark("start");
    world
}

#[test]
fn a_mergers_work_comes_back_for_approval_and_then_lands_as_it_was_read() {
    let world = conflict("", JOIN);
    world.wait(0);
    world.sw(["merge", "ada"]).fails("approve with `sw merge t-1`");
    world.wait(3);
    assert_eq!(world.read("list"), list("mine"));
    let brief = world.input("merger-2", 1);
    assert!(
        ["You are a merger", "the task of ada", "Change list", "- list:"].iter().all(|text| brief.contains(text)),
        "{brief}"
    );
    world.sw(["diff", "ada"]).ok().says("+ada\n mine");

    world.sw(["merge", "--all"]).fails("approve with `sw merge t-1`");
    assert_eq!(world.read("list"), list("mine"));
    world.sw(["merge", "ada"]).ok().says("(ai)");
    world.wait(0);
    assert_eq!((world.read("list"), world.files_on_trunk().as_str()), (list("ada\nmine"), "README.md list other"));
    assert!(world.git(["log", "-1", "--format=%B"]).contains("ai: merger-2 resolved list\nkept both lines"));
    world.sw(["merge", "--all"]).ok().says("nothing is ready");
}

#[test]
fn automatic_landing_needs_no_approval() {
    let world = conflict("merge: {auto: true}", JOIN);
    world.wait(0);
    world.expect("ada", "landed", "");
    assert_eq!(world.read("list"), list("ada\nmine"));
}

#[test]
fn no_marker_reply_or_silent_loss_lands_and_a_person_gets_the_conflict() {
    let cases = [
        ("git add list", "still has conflict markers"),
        ("git commit -qam Done", "still has conflict markers"),
        ("echo Which do you want? | tee list", "never a reply"),
        (r"printf 'first\nsecond\nWhich do you want?\nthird\nlast\n' > list", "never a reply"),
        ("git checkout --ours list; git add list", "list keeps one side and drops the other"),
        (r"printf 'first\nsecond\nthird\nlast\n' > list", "list drops lines that a side wrote"),
        (r"printf 'first\nsecond\nold\nthird\nlast\n' > list; git add list", "list drops lines that a side wrote"),
        ("git rm -qf list", "list drops lines that a side wrote"),
        ("git merge --abort || true; echo more >> list", "the merge was abandoned"),
        (&format!("git rm -qf other; {JOIN}"), "other keeps one side and drops the other"),
        ("sw fail 'the two disagree'", "the two disagree"),
        ("sw mail ask --body 'Which one?'", "Which one?"),
    ];
    for (merger, why) in cases {
        let world = conflict("{gate_retries: 0, merge: {auto: true}}", merger);
        world.wait(3);
        world.expect("ada", "needs_you", why);
        assert_eq!(world.status()["needs_you"].as_array().unwrap().len(), 1);
        assert_eq!(world.read("list"), list("mine"));
        assert!(world.read(format!("{}/list", world.sw(["path", "ada"]).text())).contains("<<<<<<<"));
    }
}

#[test]
fn a_merger_that_is_sent_back_may_take_one_side_by_saying_so() {
    let merger =
        "git checkout -q MERGE_HEAD list; if [ $TURN = 2 ]; then sw done --summary 'list: theirs covers ours'; fi";
    let world = conflict("merge: {auto: true}", merger);
    world.wait(0);
    assert!(world.input("merger-2", 2).contains("name the file in your summary"));
    assert!(world.git(["log", "-1"]).contains("list: theirs covers ours"));
}

#[test]
fn after_a_merger_fails_the_task_is_done_again_if_that_is_allowed() {
    let world = conflict("merge: {reimplement: true}", "sw fail no");
    world.script("builder-3", "grep -q mine list; echo ada >> list; touch other").wait(0);
    world.sw(["merge", "ada"]).fails("did the task again");
    assert!(world.input("builder-3", 1).contains("has been done once already"));

    world.sw(["merge", "ada"]).ok().says("(reimplement)");
    world.wait(0);
    assert_eq!(world.read("list"), list("mine") + "ada\n");
}

#[test]
fn the_queue_goes_on_while_a_merger_works_and_survives_a_crash_meanwhile() {
    let world = conflict("merge: {auto: true}", &format!("mark working; await go; {JOIN}"));
    world.await_mark("working");
    kill_9(&world.status()["coordinator"]["pid"]);
    world.branch("b", "touch b").merge_branches(&["b"]).ok();
    assert_eq!(world.changes(), "");

    world.mark("go");
    world.wait(0);
    assert_eq!((world.read("list"), world.turns("merger-2")), (list("ada\nmine"), 1));
}

#[test]
fn dropping_the_task_ends_its_merger() {
    let world = conflict("", "mark working; await never");
    world.wait(0);
    let merge = world.begin(&["merge", "ada"]);
    world.await_mark("working");
    world.sw(["drop", "ada"]).ok();
    finish(merge).fails("was dropped");
    world.until_state("merger-2", "dropped");
}

#[test]
fn conflicts_in_one_file_are_resolved_one_after_another() {
    let world = World::new();
    world.config("merge: {auto: true}").commit("list", &list("old")).script("any", JOIN);
    for name in ["a", "b", "c", "d"] {
        world.write("../next", &list(name)).branch(name, "cp ../next list");
    }
    world.merge_branches(&["a", "b", "c", "d"]).ok();
    assert_eq!(world.read("list"), list("d\nc\nb\na"));
    assert_eq!(world.status()["agents"].as_array().unwrap().len(), 3);
}

#[test]
fn with_no_agent_cli_a_person_gets_the_conflict_and_the_reason() {
    let world = World::new();
    world.config("{runtime: gone, runtimes: {gone: {command: [no-such-program]}}}").branch("a", "echo A. > README.md");
    world
        .commit("README.md", "Mine.\n")
        .merge_branches(&["a"])
        .fails("the ai tier could not start")
        .says("resolve that in");
}

#[test]
fn claude_code_resolves_a_large_file_under_the_guards() {
    let resolve =
        "grep -v '^[<=>]\\{7\\}' big > joined && mv joined big && git add big && sw done --summary 'kept both'";
    let model = MockModel::start();
    model.agent("merger-1", [Step::shell(resolve), Step::say("Done.")]);
    let world = World::with_claude(&model);
    let filler = "a line that both sides keep\n".repeat(9000);
    world
        .config("merge: {auto: true}")
        .commit("big", &format!("old\n{filler}"))
        .write("../a", &format!("This is one.\n{filler}"));
    world.branch("a", "cp ../a big").commit("big", &format!("two\n{filler}")).merge_branches(&["a"]).ok().says("(ai)");
    assert!(world.read("big") == format!("This is one.\ntwo\n{filler}"));
}

#[test]
fn two_live_workers_are_told_once_of_a_real_conflict_and_no_others_are() {
    let world = World::new();
    let text = |top: &str, bottom: &str| format!("{top}\n2\n3\n4\n5\n{bottom}\n");
    world.commit("f.txt", &text("1", "6")).commit("lib.rs", "fn zero() {}\n");
    for (name, top, bottom) in [("cy", "1", "cy"), ("ada", "ada", "6"), ("bob", "bob", "6")] {
        let edit = format!("cp \"$WORLD/{name}\" f.txt; printf '\\nfn {name}() {{}}\\n' >> lib.rs");
        world.write(format!("../{name}"), &text(top, bottom)).sling(name, &format!("{edit}; await end"), &[]);
    }
    let warnings = || world.log().matches("will conflict with").count();
    world.until("both have been told", || warnings() == 2);
    world.mark("end");
    world.wait(0);

    world.sw(["mail", "check", "--agent", "ada"]).ok().says("those of bob");
    world.sw(["mail", "check", "--agent", "bob"]).ok().says("conflict in f.txt.");
    assert_eq!(warnings(), 2);
}

#[test]
fn a_task_that_is_reopened_on_its_conflict_cannot_commit_the_markers() {
    let world = conflict("merge: {auto: true, ai: false}", "");
    world.wait(3);
    world
        .script("ada", &format!("if [ $TURN = 2 ]; then git add -A; else {JOIN}; fi"))
        .sw(["nudge", "ada", "Resolve it."])
        .ok();
    world.wait(0);
    assert!(world.input("ada", 3).contains("list still has conflict markers"));
    assert_eq!(world.read("list"), list("ada\nmine"));
}

#[test]
fn a_mergers_change_to_the_settings_never_lands_unread() {
    let world = World::new();
    world
        .config("merge: {auto: true}")
        .commit("list", &list("old"))
        .write("../next", &list("a"))
        .branch("a", "cp ../next list");
    world.commit("list", &list("mine")).script("any", &format!("mkdir .sw; touch .sw/extra; {JOIN}"));
    world.merge_branches(&["a"]).fails("it changes sw's own settings");
    assert_eq!(world.files_on_trunk(), "README.md list");
    world.merge_branches(&["a"]).ok().says("(ai)");
}

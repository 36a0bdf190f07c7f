//! An agent's context outlives a finished task, a compaction and the loss of its session. Claude Code is the real one.

use crate::support::World;
use crate::support::model::{MockModel, Step};

const CHECKPOINT: &str = "sw checkpoint \"$(echo parser) finished, lexer next\"";

#[test]
fn a_follow_up_continues_the_conversation_and_a_lost_one_is_replaced_with_a_hand_off() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let finish =
        |words: &str| [Step::shell(format!("echo {words} >> a.txt; sw done")), Step::say(format!("I wrote {words}."))];
    model.agent(
        "ada",
        [Step::shell(CHECKPOINT)].into_iter().chain(["one", "two", "three"].into_iter().flat_map(finish)),
    );
    world.sw(["sling", "count to three", "--name", "ada"]).ok();
    world.wait(0);
    world.sw(["nudge", "ada", "add the second"]).ok();
    world.wait(0);
    let resumed = model.requests_of("ada")[3].text();
    assert!(resumed.contains("I wrote one.") && resumed.contains("| add the second") && !resumed.contains("Hand-off"));

    std::fs::remove_dir_all(world.root.join("home/.claude/projects")).unwrap();
    world.sw(["nudge", "ada", "add the third"]).ok();
    world.wait(0);
    let fresh = model.requests_of("ada")[5].text();
    for known in
        ["## Hand-off", "count to three", "parser finished, lexer next", "- I wrote two.", "Nudge: add the second"]
    {
        assert!(fresh.contains(known), "{known} is not in {fresh}");
    }
    assert_eq!(fresh.matches("add the third").count(), 1);
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "one\ntwo\nthree");
}

#[test]
fn after_a_compaction_the_agent_has_its_task_again_and_prime_gives_the_rest() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let compact = Step::computed(|request| {
        assert!(request.text().contains("summary"));
        Step::say("<summary>Nothing of note.</summary>")
    });
    let steps = [
        Step::shell(CHECKPOINT),
        Step::shell("echo forgettable"),
        Step::shell("true").usage(990_000, 100),
        compact,
        Step::shell("sw prime > primed.txt; sw done"),
    ];
    model.agent("ada", steps);
    world.sw(["sling", "write the compiler", "--name", "ada", "--files", "src/**,primed.txt"]).ok();
    world.wait(0);

    let after = model.requests_of("ada")[4].text();
    assert!(after.contains("Your context was compacted") && !after.contains("forgettable"), "{after}");
    for text in [after, world.git(["show", "sw/ada:primed.txt"])] {
        for known in ["You are a builder", "write the compiler", "src/**", "parser finished, lexer next"] {
            assert!(text.contains(known), "{known} is not in {text}");
        }
    }
}

//! What mail does to agents: whom it wakes, whom it does not, and when a person is called.

use serde_json::json;

use crate::support::World;

const LISTENS: &str = "sw mail wait";

fn say_as(world: &World, sender: &str, to: &str, options: &str) {
    world.sh(&format!("SW_AGENT={sender} sw mail send --to {to} {options}")).ok();
}

#[test]
fn routine_status_wakes_nobody_and_comes_with_the_mail_that_does() {
    let world = World::new();
    world.sling("ada", "sw mail wait > \"$WORLD/advice\"", &[]);
    world.wait(3);
    assert!(world.read("../advice").contains("End your turn"));
    say_as(&world, "bob", "ada", "--body routine");
    world.wait(3);
    assert_eq!(world.turns("ada"), 1);

    say_as(&world, "bob", "ada", "--body pressing --priority urgent");
    world.wait(3);
    assert_eq!(world.turns("ada"), 2);
    let input = world.input("ada", 2);
    assert!(input.find("| routine").unwrap() < input.find("| pressing").unwrap());
}

#[test]
fn a_burst_that_comes_as_a_turn_ends_starts_one_more_turn() {
    let world = World::new();
    world.sling("ada", "echo $TURN > a.txt; sw done; mark claimed; await sent", &[]);
    world.await_mark("claimed");
    (0..10).for_each(|n| _ = world.sw(["nudge", "ada", &format!("point {n}")]).ok());
    world.mark("sent");
    world.wait(0);

    assert_eq!(world.turns("ada"), 2);
    assert_eq!(world.input("ada", 2).matches("| point").count(), 10);
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "2");
}

#[test]
fn mail_that_comes_while_the_gates_run_is_not_stranded() {
    let world = World::new();
    let gate = r#"touch "$WORLD/marks/gating"; until [ -e "$WORLD/marks/sent" ]; do sleep 0.02; done"#;
    world.config(&json!({ "gates": [gate] }).to_string()).sling("ada", "cp \"$INPUT\" a.txt", &[]);
    world.await_mark("gating");
    world.sw(["nudge", "ada", "one more thing"]).ok();
    world.mark("sent");
    world.wait(0);

    assert!(world.git(["show", "sw/ada:a.txt"]).contains("| one more thing"));
}

#[test]
fn a_group_address_reaches_each_open_member_but_the_sender() {
    let world = World::new();
    for (name, role) in [("ada", "builder"), ("bob", "builder"), ("sam", "scout")] {
        world.sling(name, LISTENS, &["--capability", role]);
    }
    world.sling("old", "true", &["--capability", "scout"]);
    world.wait(3);
    for (group, members) in [("@all", &["bob", "sam"][..]), ("@builders", &["bob"]), ("@scout", &["sam"])] {
        let sent = world.sh(&format!("SW_AGENT=ada sw mail send --json --to {group} --body hi")).json();
        assert_eq!(Vec::from_iter(sent["messages"].as_array().unwrap().iter().map(|copy| &copy["to"])), members);
    }
}

#[test]
fn two_agents_that_answer_each_other_for_ever_are_stopped_until_a_person_steps_in() {
    let world = World::new();
    let answers = r#"
        if grep -q enough "$INPUT"; then sw done --no-changes; exit; fi
        id=$(sed -n 's/^Message \([0-9]*\) .*/\1/p' "$INPUT" | tail -1)
        sw mail wait
        if [ -n "$id" ]; then sw mail reply "$id" --body "no, you"; fi"#;
    world.sling("ada", answers, &[]);
    world.sling("bob", answers, &[]);
    world.wait(3);
    say_as(&world, "ada", "bob", "--type result --body you");
    world.wait(3).says("seem to be in a loop");
    assert_eq!(world.mail(&["list"]).len(), 30);

    world.sw(["nudge", "@all", "enough"]).ok();
    world.wait(0);
}

#[test]
fn a_long_exchange_of_routine_status_is_no_loop() {
    let world = World::new();
    world.sling("ada", LISTENS, &[]);
    world.sling("bob", LISTENS, &[]);
    world.wait(3);
    let report = "export SW_AGENT=$name; sw mail check; sw mail send --to @all --body progress";
    world.sh(&format!("set -e; for n in $(seq 17); do for name in ada bob; do {report}; done; done")).ok();
    assert_eq!(world.mail(&["list"]).len(), 34);
}

#[test]
fn a_question_to_a_person_is_shown_and_announced_once_as_text() {
    let world = World::new();
    world.config(r#"notify: printf '%s %s\n' "$SW_TASK" "$SW_MESSAGE" >> "$WORLD/told"; touch "$WORLD/marks/told""#);
    let asks =
        r#"if [ $TURN = 1 ]; then sw mail ask --body 'Run $(touch x)?' > "$WORLD/advice"; else cp "$INPUT" a.txt; fi"#;
    world.sling("ada", asks, &[]);
    world.wait(3);
    world.await_mark("told");
    let needs = &world.status()["needs_you"];
    assert_eq!(
        json!([needs[0]["kind"], needs[0]["task"], needs[0]["message"], needs[1]]),
        json!(["question", "t-1", 1, null])
    );
    assert!(world.read("../advice").contains("End your turn"));

    world.sw(["mail", "reply", "1", "--body", "No."]).ok();
    world.wait(0);
    assert_eq!(world.status()["needs_you"], json!([]));
    assert_eq!(world.read("../told"), "t-1 ada asks: Run $(touch x)?; answer with `sw mail reply 1 --body TEXT`\n");
    assert!(!world.repo.join("x").exists());
}

#[test]
fn only_a_person_reopens_a_finished_task_and_is_told_if_it_ends_without_answering() {
    let world = World::new();
    world.sling("ada", "echo $TURN >> a.txt", &[]);
    world.wait(0);
    world.sh("SW_AGENT=bob sw nudge ada more").fails("ada has ended (done)");
    world.sw(["mail", "ask", "--to", "ada", "--body", "why?"]).fails("ada has ended (done) without answering");
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "1\n2");
}

#[test]
fn mail_to_a_stopped_swarm_says_that_it_waits() {
    let world = World::new();
    world.sling("ada", LISTENS, &[]);
    world.wait(3);
    world.sw(["coordinator", "stop"]).ok();
    world.sw(["nudge", "ada", "wake up"]).ok().says("waits for `sw coordinator start`");
    assert_eq!(world.turns("ada"), 1);
    world.sw(["coordinator", "start"]).ok();
    world.wait(3);
    assert!(world.input("ada", 2).contains("| wake up"));
}

#[test]
fn a_follow_up_keeps_the_earlier_work_from_landing_and_one_after_landing_goes_by_sling() {
    let world = World::new();
    // The worker's own check is the first run of the gate, and the queue's is the second.
    let gate = r#"cd "$WORLD/marks"; [ -e checked ] || exec touch checked
        touch gating; until [ -e sent ]; do sleep 0.02; done"#;
    world.config(&json!({ "gates": [gate] }).to_string()).sling("ada", "echo $TURN > a.txt", &["--land"]);
    world.await_mark("gating");
    world.sw(["nudge", "ada", "not that one"]).ok();
    world.mark("sent");
    world.wait(0);
    assert_eq!(
        [world.git(["log", "--first-parent", "--format=%h", "trunk"]).lines().count(), world.turns("ada")],
        [2, 2]
    );
    assert_eq!(world.read("a.txt"), "2\n");

    world.sw(["nudge", "ada", "more"]).fails("sw sling t-1 --spec");
    world.sh("echo 'and a third' | sw sling t-1 --spec -").ok();
    world.wait(0);
    assert!(world.input("ada", 3).contains("and a third"));
    assert_eq!(world.read("a.txt"), "3\n");
}

#[test]
fn a_wait_that_nothing_will_end_needs_a_person() {
    let world = World::new();
    world.sling("ada", "if [ $TURN = 1 ]; then sw mail wait; else touch a; fi", &[]);
    world.wait(3).says("`sw nudge ada TEXT`");
    assert_eq!(world.status()["needs_you"][0]["agent"], "ada");
    world.sw(["nudge", "ada"]).ok();
    world.wait(0);

    let first = world.sw(["task", "add", "go first"]).text();
    world.sling("bob", "touch b", &["--after", &first]);
    world.wait(3).says(&format!("`sw sling {first}`"));
    assert_eq!(world.status()["needs_you"][0]["agent"], "bob");
}

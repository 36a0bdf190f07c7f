//! Leads and their children, roles, and task groups.

use serde_json::json;

use crate::support::world::SW;
use crate::support::{World, pids};

const LEAD: &[&str] = &["--capability", "lead"];

/// A lead that has started and rests, so that a test can act in its name.
fn resting_lead(world: &World) {
    world.sling("lee", "sw mail wait", LEAD);
    world.until_state("lee", "waiting");
}

/// Starts all the slings at once, and says how many succeeded.
fn race(world: &World, agent: &str, times: usize, task: &str) -> usize {
    let sling = || world.run(world.command(SW).env("SW_AGENT", agent).args(["sling", task])).code == Some(0);
    std::thread::scope(|scope| {
        let slings: Vec<_> = (0..times).map(|_| scope.spawn(sling)).collect();
        slings.into_iter().map(|sling| usize::from(sling.join().unwrap())).sum()
    })
}

#[test]
fn a_lead_sleeps_with_no_slot_and_is_done_when_its_childrens_work_is_on_its_branch() {
    let world = World::new();
    world.config("max_workers: 1");
    world.script("sam", "await go; sw done --summary 'the answer is 42'");
    world.script("ada", "grep -o 'is 42' \"$INPUT\" > a.txt").script("bob", "echo b > b.txt");
    world.script("rex", "sw done --summary \"PASS $(cat a.txt b.txt | xargs)\"");
    let lead = r#"
        if [ $TURN = 1 ]; then
            sw sling "look around" -c scout --name sam
            echo "Use the scout's answer." | sw sling "write a" --name ada --files a.txt --after sam --spec -
            sw sling "write b" --name bob --files b.txt --after sam
            sw sling "review both" -c reviewer --name rex --after ada,bob
            sw done 2> "$WORLD/too-soon" || true
        fi
        cat "$INPUT" >> "$WORLD/heard"; ls > "$WORLD/seen""#;
    world.sling("lee", lead, LEAD);
    world.until_state("sam", "running");
    world.until("lee names its children", || world.task("lee")["reason"].is_string());
    world.expect("lee", "waiting", "waits for its children: t-2, t-3, t-4, t-5");
    assert!(world.agent("lee")["pid"].is_null());
    assert!(world.read("../too-soon").contains("have not finished: sam, ada, bob, rex"));
    world.mark("go");
    world.wait(0);

    let spec = world.input("ada", 1);
    assert!(spec.contains("Use the scout's answer.") && spec.contains("Your file scope is: a.txt"), "{spec}");
    assert!(world.read("../heard").contains("PASS is 42 b"));
    assert_eq!(world.read("../seen").lines().filter(|file| file.ends_with(".txt")).count(), 2);
    assert_eq!(["ada", "bob", "lee"].map(|name| world.task(name)["state"].clone()), ["landed", "landed", "done"]);
    assert_eq!(world.task("lee")["progress"], json!({ "finished": 4, "total": 4 }));
    assert_eq!(world.git(["ls-tree", "--name-only", "trunk"]), "README.md");
    world.sw(["merge", "lee"]).ok();
    assert_eq!([world.read("a.txt"), world.read("b.txt")], ["is 42\n", "b\n"]);
}

#[test]
fn a_lead_hears_once_of_each_of_twenty_workers() {
    let world = World::new();
    world.script("any", "echo done > $SW_AGENT.txt");
    let lead = r#"
        if [ $TURN = 1 ]; then seq 20 | sed 's/^/- write part /' | sw sling --from -; fi
        cat "$INPUT" >> "$WORLD/heard""#;
    world.sling("lee", lead, LEAD);
    world.wait(0);

    let heard = world.read("../heard");
    assert!((2..=21).all(|n| heard.matches(&format!("from builder-{n} (worker_done)")).count() == 1), "{heard}");
    assert_eq!(world.task("lee")["work"]["files"].as_array().unwrap().len(), 20);
}

#[test]
fn a_lead_answers_its_child_takes_it_up_after_a_failure_and_reopens_it_after_landing() {
    let world = World::new();
    let child = r#"case $TURN in
        1) sw mail ask --body "Which word?" ;;
        2) grep -o '| blue' "$INPUT" > a.txt; sw fail "out of ink" ;;
        3) ;;
        4) grep -o '| and green' "$INPUT" >> a.txt ;;
        esac"#;
    let lead = r#"case $TURN in
        1) sw sling "write a word" --name ada ;;
        2) sw mail reply 1 --body blue ;;
        3) grep "out of ink" "$INPUT"; sw sling ada ;;
        4) sw mail reply 4 --body "and green" ;;
        esac"#;
    world.script("ada", child).sling("lee", lead, LEAD);
    world.wait(0);

    assert_eq!(world.git(["show", "sw/lee:a.txt"]), "| blue\n| and green");
    let types = Vec::from_iter(world.mail(&["list", "--to", "lee"]).iter().map(|message| message["type"].clone()));
    assert_eq!(types, ["question", "worker_died", "worker_done", "worker_done"]);
}

#[test]
fn a_lead_that_reopens_its_child_for_ever_is_stopped() {
    let world = World::new();
    let lead = r#"if [ $TURN = 1 ]; then sw sling "look around" -c scout --name sam; else sw nudge sam again; fi"#;
    world.script("sam", "true").sling("lee", lead, LEAD);
    world.wait(3).says("lee and sam seem to be in a loop");
    assert_eq!(world.turns("sam"), 16);
}

#[test]
fn a_question_that_the_lead_leaves_unanswered_goes_to_a_person() {
    let world = World::new();
    world.script("sam", "if [ $TURN = 1 ]; then sw mail ask --body 'Where?'; fi");
    world.sling("lee", "if [ $TURN = 1 ]; then sw sling 'look around' -c scout --name sam; fi", LEAD);
    world.wait(3).says("sam got no answer from lee to: Where?");
    world.sw(["mail", "reply", "1", "--body", "Here."]).ok();
    world.wait(0);
    assert!(world.input("sam", 2).contains("from human"));
}

#[test]
fn limits_hold_when_slings_race() {
    let world = World::new();
    world.config("{max_children: 3, max_workers: 2}").script("any", "await never");
    resting_lead(&world);
    assert_eq!(race(&world, "lee", 8, "do a part"), 3);
    assert_eq!(race(&world, "", 6, "do a job"), 6);
    let task = world.sw(["task", "add", "only once"]).text();
    assert_eq!(race(&world, "", 3, &task), 1);

    let count =
        |state: &str| world.status()["tasks"].as_array().unwrap().iter().filter(|task| task["state"] == state).count();
    world.until("two run", || count("running") == 2);
    assert_eq!(count("pending"), 8);
    world.sw(["stop", "t-4"]).ok();
    world.sh("SW_AGENT=lee sw sling 'do another part'").ok();
    world.sh("SW_AGENT=lee sw sling t-4").fails("max_children");
}

#[test]
fn a_role_slings_only_what_its_definition_allows_and_no_deeper_than_the_limit() {
    let world = World::new();
    world.write(".sw/agents/editor.md", "---\naccess: lead\nspawns: [scout, editor]\n---\nYou edit the docs.\n");
    world.script("any", "sw mail wait").sling("ada", "sw mail wait", &[]);
    world.sling("ed", "sw mail wait", &["--capability", "editor"]);
    world.wait(3);
    assert!(world.input("ed", 1).contains("You edit the docs."));
    let sling = |agent: &str, rest: &str| world.sh(&format!("SW_AGENT={agent} sw sling {rest}"));

    sling("ada", "'take over' -c lead").fails("a builder may not sling a lead");
    sling("ed", "'write it'").fails("it may sling: scout, editor");
    sling("ghost", "'write it'").fails("no such agent");
    for option in ["--into trunk", "--parent ada"] {
        sling("ed", &format!("'look around' -c scout {option}")).fails("only a person chooses");
    }
    sling("ed", "ada").fails("not one of your children");
    sling("ed", "'edit a part' -c editor --name sub").ok();
    world.until_state("sub", "waiting");
    sling("sub", "'edit less' -c editor").fails("max_depth is 2");
    sling("sub", "'look around' -c scout --name sam").ok();
    assert_eq!(json!([world.task("sam")["parent"], world.agent("sam")["target"]]), json!(["t-3", "sw/sub"]));
}

#[test]
fn a_lead_that_is_taken_up_again_is_told_which_children_were_stopped() {
    let world = World::new();
    resting_lead(&world);
    world.sling("ada", "await never", &["--parent", "lee"]);
    world.sw(["sling", "write it", "--parent", "lee", "--into", "trunk"]).fails("a child of lee lands on sw/lee");
    world.sw(["stop", "lee"]).ok();
    world.sw(["sling", "ada"]).fails("take that up first with `sw sling lee`");
    world.sw(["sling", "lee"]).ok();
    world.wait(1);
    assert!(world.input("lee", 2).contains("stay stopped until you `sw sling` them: ada"));
}

#[test]
fn a_group_shows_its_progress_closes_by_itself_and_can_be_added_to() {
    let world = World::new();
    let group = world.sw(["task", "add", "the release"]).text();
    let later = world.sw(["task", "add", "the notes", "--parent", &group]).text();
    world.sling("ada", "echo a > a.txt", &["--parent", &group]);
    world.wait(0);
    world.expect(&group, "pending", "1 of 2 finished");
    world.sw(["sling", &group]).fails("t-1 is a group").says("t-2, t-3");
    world.sw(["sling", &group, "-c", "lead", "--parent", &later]).fails("its own ancestor");

    world.sling("cy", "cat a.txt b.txt > c.txt", &["--after", &group]);
    world.script("bob", "echo b > b.txt").sw(["sling", &later, "--name", "bob"]).ok();
    world.sw(["wait", &group, "cy"]).ok();
    world.expect(&group, "done", "2 of 2 finished");
    assert_eq!(world.git(["show", "sw/cy:c.txt"]), "a\nb");

    let stray = world.sw(["task", "add", "an afterthought", "--parent", &group]).text();
    world.sw(["task", "show", &group]).ok().says("Children (2 of 3 finished)");
    resting_lead(&world);
    world.sh(&format!("SW_AGENT=lee sw sling {stray}")).fails("belongs to t-1");
    world.script("any", "await never").sw(["sling", &stray, "--parent", "lee"]).ok();
    world.expect(&group, "done", "2 of 2 finished");
}

#[test]
fn resuming_a_group_takes_up_its_blocked_members_and_no_others() {
    let world = World::new();
    world.config(r#"worktree: {setup: 'test -e "$WORLD/marks/mended"'}"#);
    let group = world.sw(["task", "add", "the release"]).text();
    world.sling("ada", "echo a > a.txt", &["--parent", &group]);
    world.sling("bob", "echo b > b.txt", &[]);
    world.wait(3);
    world.mark("mended");
    world.sw(["resume", &group]).ok().says("Resumed t-2.");
    world.sw(["wait", &group]).ok();
    world.expect("bob", "needs_you", "`sw sling t-3` goes on");
}

#[test]
fn a_lead_is_not_done_while_a_member_of_its_group_has_never_started() {
    let world = World::new();
    world.config("gate_retries: 1").script("ada", "echo a > a.txt");
    let group = world.sw(["task", "add", "the release"]).text();
    for title in ["the notes", "the banner"] {
        world.sw(["task", "add", title, "--parent", &group]).ok();
    }
    // Its clean exit is a claim too.
    let lead = r#"case $TURN in
        1) sw done --no-changes 2> "$WORLD/too-soon" || true ;;
        2) sw sling t-2 --name ada ;;
    esac"#;
    world.script("lee", lead).sw(["sling", &group, "--name", "lee", "--capability", "lead"]).ok();
    world.wait(1);
    assert!(world.read("../too-soon").contains("have no agent yet: t-2, t-3"));
    assert!(world.input("lee", 2).contains("have no agent yet: t-2, t-3"));
    world.expect("lee", "failed", "have no agent yet: t-3;");

    world.sw(["drop", "t-3"]).ok();
    world.sw(["sling", "lee"]).ok();
    world.wait(0);
    assert_eq!(world.git(["show", "sw/lee:a.txt"]), "a");
}

#[test]
fn a_lead_whose_last_children_can_never_start_needs_a_person() {
    let world = World::new();
    world.script("ada", "if [ $TURN = 1 ]; then sw fail stuck; else echo a > a.txt; fi");
    world.script("any", "echo b > $SW_AGENT.txt");
    let plan = "[ $TURN != 1 ] || { sw sling 'part one' --name ada; sw sling 'part two' --name bob --after ada
        sw sling 'part three' --after bob; }";
    world.sling("lea", plan, &["--capability", "lead"]);
    world.wait(1);
    world.expect("lea", "needs_you", "`sw sling t-2`");
    assert_eq!(world.status()["needs_you"][0]["agent"], "lea");

    world.sw(["sling", "t-2"]).ok();
    world.wait(0);
    assert_eq!(world.git(["show", "sw/lea:bob.txt"]), "b");
}

#[test]
fn a_lead_whose_only_builder_failed_is_not_done() {
    let world = World::new();
    world.config("gate_retries: 1").script("ada", "sw fail stuck");
    world.sling("lea", "[ $TURN != 1 ] || sw sling 'the part' --name ada", &["--capability", "lead"]);
    world.wait(1);
    world.expect("lea", "failed", "Nothing was changed");
}

#[test]
fn a_reviewer_that_is_asked_again_sees_the_fix() {
    let world = World::new();
    world.sling("ada", "echo version $TURN > a.txt", &[]);
    world.sling("rev", "cat a.txt >> \"$WORLD/marks/seen\"", &["--capability", "reviewer", "--after", "ada"]);
    world.wait(0);
    for (lands, seen) in [(false, "version 2\n"), (true, "version 3\n")] {
        world.sh("sw nudge ada fix && sw wait").ok();
        if lands {
            world.sw(["merge", "ada"]).ok();
        }
        world.sh("sw nudge rev again && sw wait").ok();
        assert!(world.read("../marks/seen").ends_with(seen));
    }
    assert!(world.input("rev", 2).contains("now has the latest"));
}

#[test]
fn a_lead_that_gives_up_takes_its_children_along() {
    let world = World::new();
    world.script("kid", &format!("touch draft; {}; mark working; await never", pids::note_pids("$$")));
    let lead =
        "sw sling 'do a part' --name kid; sw sling 'do the rest' --name next --after kid; await working; sw fail no";
    world.sling("lee", lead, LEAD);
    let kid = pids::noted(&world);
    world.wait(1);

    pids::require_gone(&kid);
    world.expect("lee", "failed", "no");
    for child in ["kid", "next"] {
        world.expect(child, "stopped", "lee has failed");
    }
    assert_eq!(world.read(format!("{}/draft", world.sw(["path", "kid"]).text())), "");
}

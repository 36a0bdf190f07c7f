//! Backups of a running swarm, and restoring them.

use crate::support::World;

fn back_up(world: &World) -> String {
    world.sw(["backup", "--json"]).json()["id"].as_str().unwrap().to_owned()
}

fn titles(world: &World) -> String {
    world.sw(["task", "list"]).text()
}

#[test]
fn a_running_swarm_is_backed_up_and_the_restore_can_be_undone() {
    let world = World::new();
    world.write(".sw/packs/mine.md", "old").sh("sw notes add early && sw notes add --user shared").ok();
    world.sling("ada", "echo draft > a.txt; mark busy; await go", &[]);
    world.await_mark("busy");
    let id = back_up(&world);
    world.sw(["backup", "restore", &id]).fails("while the swarm runs");

    world.write(".sw/packs/mine.md", "new").write(".sw/packs/later.md", "");
    world.sh("sw coordinator stop && sw task add 'a later task' && sw notes add late && sw notes add --user also").ok();
    let restored = world.sw(["backup", "restore", &id, "--json"]).json();
    let notes = world.sw(["notes", "list"]).text();
    assert!(notes.contains("early") && !notes.contains("late") && notes.contains("also"), "{notes}");
    assert!(world.read(".sw/packs/mine.md") == "old" && !world.repo.join(".sw/packs/later.md").exists());
    assert!(titles(&world).contains("ada") && !titles(&world).contains("a later task"));

    world.sw(["coordinator", "start"]).ok();
    world.until_state("ada", "stopped");
    world.script("ada", "true").sw(["sling", "t-1"]).ok();
    world.wait(0);
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "draft");

    world.sw(["coordinator", "stop"]).ok();
    world.sw(["backup", "restore", restored["saved"]["id"].as_str().unwrap()]).ok();
    assert!(titles(&world).contains("a later task") && world.read(".sw/packs/mine.md") == "new");
    world.sw(["backup", "restore", &id, "--parts", "user-notes"]).ok();
    assert!(!world.sw(["notes", "list"]).says("late").text().contains("also"));
    world.sw(["backup", "list"]).ok().says(&format!("before restoring {id}"));
}

#[test]
fn work_begun_after_the_backup_outlives_the_restore_and_stays_out_of_other_tasks() {
    let world = World::new();
    let id = back_up(&world);
    world.script("any", "echo precious > later.txt; mark busy; await never").sw(["sling", "later work"]).ok();
    world.await_mark("busy");
    world.sw(["coordinator", "stop"]).ok();
    let restored = world.sw(["backup", "restore", &id, "--json"]).json();

    world.script("any", "echo b > b.txt").sw(["sling", "other work", "--land"]).ok();
    world.wait(0);
    assert_eq!(world.git(["ls-files"]), "README.md\nb.txt");
    let kept = restored["moved_aside"][0].as_str().unwrap();
    assert_eq!(world.git(["-C", kept, "status", "--short"]), "?? later.txt");
}

#[test]
fn a_backup_kept_elsewhere_replaces_a_lost_store_and_a_bad_one_changes_nothing() {
    let world = World::new();
    world.sh("sw task add 'the first' && sw notes add kept").ok();
    let made = world.sw(["backup", "--to", "../safe", "--json"]).json();
    let path = made["path"].as_str().unwrap();
    world.sh("rm -r .git/sw").ok();
    world.sw(["backup", "restore", path]).ok();
    world.sh("sw task list && sw notes search kept && sw task add 'the second'").ok().says("the first").says("n-1");

    world.write(format!("{path}/notes.db"), &"not a database".repeat(100));
    world.sw(["backup", "restore", path]).fails("nothing was restored");
    world.sw(["backup", "restore", "nosuch"]).fails("there is no backup");
    world.run(world.command("sw").env("SW_AGENT", "ada").args(["backup", "restore", path])).fails("for a person");
    assert!(titles(&world).contains("the second"));
}

#[test]
fn what_waited_to_land_in_the_backup_is_not_landed_unasked() {
    let world = World::new();
    world.sling("ada", "echo a > a.txt", &[]);
    world.wait(0);
    assert_ne!(world.write("a.txt", "in the way").sw(["merge", "ada"]).code, Some(0));
    assert_eq!(world.status()["queue"][0]["state"], "held");
    let id = back_up(&world);
    world.sh(&format!("rm a.txt && sw coordinator stop && sw backup restore {id}")).ok();
    assert_eq!(world.status()["queue"], serde_json::json!([]));
    world.sw(["merge", "ada"]).ok();
}

#[test]
fn a_damaged_store_is_named_with_the_way_back() {
    let world = World::new();
    world.sw(["task", "add", "keep me"]).ok();
    let id = world.sw(["backup", "--json"]).json()["id"].as_str().unwrap().to_owned();
    let cut_short = "head -c 9000 \"$store\" > ../short; mv ../short \"$store\"";
    for damage in ["yes | head -c 9000 > \"$store\"", cut_short] {
        world.sh(&format!("store=.git/sw/store.db; rm -f $store-*; {damage}")).ok();
        for command in ["status", "backup"] {
            world.sw([command]).fails("store.db").says("`sw backup restore ID`");
        }
        world.sw(["doctor"]).exits(1).says("`sw backup restore ID`").says("runtime script");
        world.sw(["backup", "list"]).ok().says(&id);

        world.sh("mv .git/sw/store.db* ../tmp").ok();
        world.sw(["backup", "restore", &id]).ok();
        assert_eq!(world.task("t-1")["title"], "keep me");
    }
}

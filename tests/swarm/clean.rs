//! `sw clean` and `sw restore`: nothing goes that has not landed or been saved.

use std::path::{Path, PathBuf};

use crate::support::World;
use crate::support::world::kill_9;

/// Leaves a commit, an edit and an untracked file, and never finishes.
const UNCLAIMED: &str = "echo a > a.txt; git add a.txt; git commit -qm 'Add a'
    echo edited > README.md; mkdir new; echo b > 'new/b c.txt'; mark working; await never";

fn path_of(world: &World, agent: &str) -> PathBuf {
    world.sw(["path", agent]).text().into()
}

fn stopped_worker(world: &World) -> PathBuf {
    world.sling("ada", UNCLAIMED, &[]);
    world.await_mark("working");
    world.sw(["stop", "ada"]).ok();
    path_of(world, "ada")
}

#[track_caller]
fn require_restored(world: &World) {
    let path = PathBuf::from(world.sw(["restore", "ada"]).text());
    assert_eq!(
        ["a.txt", "README.md", "new/b c.txt"].map(|file| world.read(path.join(file))),
        ["a\n", "edited\n", "b\n"]
    );
    assert_eq!(world.git(["log", "-1", "--format=%s", "sw/ada"]), "Add a");
    assert_eq!(world.git(["-C", path.to_str().unwrap(), "status", "--porcelain"]), " M README.md\n?? new/");
}

#[test]
fn unclaimed_work_is_kept_while_live_kept_without_force_and_restored_after_it() {
    let world = World::new();
    world.sling("ada", UNCLAIMED, &[]);
    world.await_mark("working");
    let path = path_of(&world, "ada");
    world.sw(["clean", "--all", "--force"]).ok().says("its work is live");
    world.sw(["stop", "ada"]).ok();
    world.sw(["clean", "--all"]).ok().says("its work has not landed");
    world.sw(["clean", "--all", "--force", "--dry-run"]).ok().says("Would remove");
    assert_eq!(
        (world.read(path.join("README.md")), world.git(["for-each-ref", "refs/sw"])),
        ("edited\n".into(), "".into())
    );

    world.sw(["clean", "--all", "--force"]).ok().says("saved as refs/sw/saved/ada/");
    assert!(!path.exists() && world.git(["branch", "--list", "sw/*"]).is_empty());
    world.sh("git reflog expire --expire=now --all && git gc -q --prune=now").ok();
    world.sw(["restore"]).ok().says("refs/sw/saved/ada/");
    require_restored(&world);
    world.sw(["clean"]).ok();
    require_restored(&world);
}

#[test]
fn files_left_uncommitted_at_done_survive_a_clean_and_can_still_land() {
    let world = World::new();
    world.sling("ada", "echo a > a.txt; sw done", &[]);
    world.wait(0);
    world.sw(["clean", "--all"]).ok().says("has not landed");
    world.sw(["clean", "--all", "--force"]).ok();
    world.script("ada", "sw done").sw(["sling", "ada", "--land"]).ok();
    world.wait(0);
    assert_eq!(world.read("a.txt"), "a\n");
}

#[test]
fn landed_work_is_removed_and_what_the_user_made_is_not() {
    let world = World::new();
    world.git(["worktree", "add", "--quiet", "-b", "sw/mine", "../mine"]);
    world.git(["branch", "sw/spare"]);
    world.write("../mine/notes.txt", "mine").config("gates: ['true']").sling("ada", "echo a > a.txt", &["--land"]);
    world.wait(0);
    world.sw(["clean", "--all", "--force"]).ok();
    assert_eq!(world.git(["branch", "--format=%(refname:short)"]), "sw/mine\nsw/spare\ntrunk");
    assert_eq!((world.git(["worktree", "list"]).lines().count(), world.read("../mine/notes.txt")), (2, "mine".into()));
    world.sw(["restore", "ada"]).fails("no branch and no saved work");
}

#[test]
fn work_is_saved_although_its_branch_was_deleted_and_a_killed_git_left_a_lock() {
    let world = World::new();
    stopped_worker(&world);
    world.git(["update-ref", "-d", "refs/heads/sw/ada"]);
    world.write(".git/packed-refs.lock", "").sw(["clean", "--force"]).ok();
    require_restored(&world);
    world.write(".git/packed-refs.lock", "").sw(["clean"]).ok();
    assert_eq!(world.git(["branch", "--list", "sw/*"]), "");
}

#[test]
fn a_crash_while_a_worktree_is_emptied_does_not_replace_its_save() {
    let world = World::new();
    // The teardown stands for a reset that has got half-way.
    let teardown = r#"rm -rf new; [ -e "$WORLD/marks/emptying" ] || { : > "$WORLD/marks/emptying"; sleep 600; }"#;
    stopped_worker(world.config(&format!("worktree: {{teardown: {teardown:?}}}")));
    world.sw(["drop", "ada"]).ok();
    world.await_mark("emptying");
    kill_9(&world.status()["coordinator"]["pid"]);
    world.sw(["coordinator", "start"]).ok();
    require_restored(&world);
}

const NESTING: &str = "git init -q tool; echo t > tool/t.txt; git -C tool add .; git -C tool commit -qm t; git add tool; git commit -qm tool";

#[test]
fn a_nested_repository_committed_as_a_link_goes_back_to_its_agent() {
    let world = World::new();
    let script = format!("case $TURN in 1) {NESTING};; 2) rm -rf tool/.git;; 3) git rm -q --cached tool;; esac");
    world.sling("ada", &script, &[]);
    world.wait(0);
    assert!([2, 3].iter().all(|turn| world.input("ada", *turn).contains("would not land: tool")));
    assert_eq!(world.git(["show", "sw/ada:tool/t.txt"]), "t");
}

#[test]
fn a_worktree_that_cannot_be_saved_is_left_and_the_command_fails() {
    let world = World::new();
    world.sling("ada", &format!("{NESTING}; sw fail 'no idea'"), &[]);
    world.wait(1);
    let path = path_of(&world, "ada");
    world.sw(["clean", "--all", "--force"]).exits(1).says("which sw cannot save: tool");
    assert_eq!(world.read(path.join("tool/t.txt")), "t\n");
    assert_eq!(Path::new(&world.sw(["restore", "ada"]).text()), path);

    std::fs::remove_dir_all(path.join("tool")).unwrap();
    world.sw(["clean", "--all", "--force"]).ok();
    assert!(!path.exists());
}

#[test]
fn retention_forgets_the_events_and_transcripts_of_ended_tasks_only() {
    let world = World::new();
    world.sling("ada", "echo hello; echo a > a.txt", &[]);
    world.sling("bob", "echo hello; sw mail ask --body 'Which?'", &[]);
    world.wait(3);
    world.config("retention: 1ms").sw(["clean"]).ok();
    let is_remembered = |name: &str| {
        let transcript = world.repo.join(format!(".git/sw/agents/{name}/transcript.log"));
        (transcript.exists(), world.sw(["log", "--task", name]).text().contains("started"))
    };
    assert_eq!(["ada", "bob"].map(is_remembered), [(false, false), (true, true)]);
    world.sw(["costs"]).ok().says("ada");
}

#[test]
fn a_repository_in_the_worktree_of_a_conflict_is_kept_until_it_has_been_moved() {
    let world = World::new();
    world.config("merge: {ai: false}").branch("a", "echo A. > README.md").commit("README.md", "Mine.\n");
    world.merge_branches(&["a"]).fails("a is held");
    let path = Path::new(&crate::merge_conflicts::conflict_worktree(&world)).to_owned();
    world.sh(&format!("cd '{}'; git clone -q . tool; echo t > tool/t.txt", path.display())).ok();
    world.extend_branch("a", "echo Mine. > README.md").merge_branches(&["a"]).ok();
    world.until("the worktree has been looked at", || world.log().contains("which sw cannot save: tool"));
    world.sw(["clean"]).exits(1).says("which sw cannot save: tool");
    assert_eq!(world.read(path.join("tool/t.txt")), "t\n");

    std::fs::remove_dir_all(path.join("tool")).unwrap();
    world.sw(["clean", "--all"]).ok();
    assert!(!path.exists());
}

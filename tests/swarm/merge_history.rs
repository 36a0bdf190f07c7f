//! Squashes, undos and rewritten targets, where history and content disagree.

use crate::merge_conflicts::conflict_worktree;
use crate::support::World;

const STRATEGIES: [&str; 2] = ["merge: {ai: false}", "merge: {ai: false, strategy: squash}"];

#[test]
fn a_squashed_task_is_one_commit_and_so_is_the_task_built_on_it() {
    let world = World::new();
    let first = world.config(STRATEGIES[1]).sling(
        "ada",
        "echo 1 > a; git add a; git commit -qm One; echo 2 > a; sw done --summary Why.",
        &[],
    );
    world.sling("bob", "echo 3 > a", &["--after", &first]);
    world.wait(0);
    world.sw(["merge", "--all"]).ok();

    assert_eq!(world.git(["log", "--format=%s"]), "the task of bob\nthe task of ada\nChange README.md");
    assert_eq!(world.git(["log", "-1", "--format=%b", "trunk^"]), format!("Why.\n\nSw-Task: {first}\nSw-Tier: clean"));
    assert_eq!(world.read("a"), "3\n");
}

#[test]
fn a_branch_lands_again_only_with_what_is_new() {
    for config in STRATEGIES {
        let world = World::new();
        world.config(config).branch("a", "echo 1 > a").merge_branches(&["a"]).ok();
        let landed = world.trunk();
        world.merge_branches(&["a"]).ok().says("has these changes already");
        assert_eq!(world.trunk(), landed);

        world.extend_branch("a", "echo 2 > a").merge_branches(&["a"]).ok();
        assert_eq!(world.read("a"), "2\n");
    }
}

#[test]
fn what_the_user_has_rewritten_away_does_not_come_back() {
    for edit in ["touch a", "touch a; echo Ada. > README.md"] {
        let world = World::new();
        world.config(STRATEGIES[0]).commit("secret", "hunter2").sling("ada", edit, &[]);
        world.wait(0);
        let rewritten = world.trunk();
        world.git(["reset", "--quiet", "--hard", "HEAD^"]);
        world.commit("README.md", "Mine.\n");
        if edit.contains("README") {
            world.sw(["merge", "ada"]).fails("is held");
            world.write(format!("{}/README.md", conflict_worktree(&world)), "Both.\n");
        }
        world.sw(["merge", "ada"]).ok();

        assert_eq!(world.files_on_trunk(), "README.md a");
        assert!(!world.git(["rev-list", "trunk"]).contains(&rewritten));
    }
}

#[test]
fn undone_work_is_kept_and_lands_again_only_when_it_is_named() {
    for config in STRATEGIES {
        let world = World::new();
        world.config(config).sling("ada", "echo 1 > a", &["--land"]);
        world.wait(0);
        for round in ["x", "y"] {
            world.commit(round, "").sw(["undo", "ada"]).ok().says("reverted on trunk");
            assert!(!world.repo.join("a").exists());
            world.expect("ada", "stopped", "undone");
            world.sw(["undo", "ada"]).fails("no landing to undo");
            world.sw(["diff", "ada"]).ok().says("+1");
            world.sw(["merge", "--all"]).ok().says("nothing is ready");

            world.sw(["merge", "ada"]).ok();
            assert_eq!(world.read("a"), "1\n");
        }
        assert_eq!((world.files_on_trunk().as_str(), world.changes().as_str()), ("README.md a x y", ""));
    }
}

#[test]
fn an_undone_task_that_is_taken_up_again_lands_with_all_of_its_work() {
    let world = World::new();
    world.sling("ada", "touch a$TURN", &["--land"]);
    world.wait(0);
    world.sw(["undo", "ada"]).ok();
    world.sw(["sling", "t-1"]).ok();
    world.wait(0);
    assert_eq!(world.files_on_trunk(), "README.md a1 a2");
}

#[test]
fn an_undone_branch_lands_again_with_all_of_its_work() {
    for config in STRATEGIES {
        let world = World::new();
        world.config(config).branch("a", "touch a1").merge_branches(&["a"]).ok();
        world.sw(["undo", "--branch", "a"]).ok();
        assert_eq!(world.files_on_trunk(), "README.md");
        world.extend_branch("a", "touch a2").merge_branches(&["a"]).ok();
        assert_eq!(world.files_on_trunk(), "README.md a1 a2");
    }
}

#[test]
fn a_branch_that_the_user_merged_and_reverted_is_not_called_landed_without_its_changes() {
    let world = World::new();
    world.branch("a", "touch a").sh("git merge -q --no-ff --no-edit a && git revert --no-edit -m 1 HEAD").ok();
    world.merge_branches(&["a"]).ok();
    assert_eq!(world.files_on_trunk(), "README.md a");
}

#[test]
fn an_undo_passes_the_gates_and_its_conflict_goes_to_a_person() {
    let world = World::new();
    world.config("{merge: {ai: false}, gates: ['test -e a || ! ls needs-a']}").sling(
        "ada",
        "touch a; echo Ada. > README.md",
        &["--land"],
    );
    world.wait(0);
    world.commit("needs-a", "").sw(["undo", "ada"]).fails("is refused");
    world.expect("ada", "landed", "");

    world.sh("git rm -q needs-a && git commit -qm Free").ok();
    world.commit("README.md", "Ada, and more.\n").sw(["undo", "ada"]).fails("then `sw undo t-1`");
    world.write(format!("{}/README.md", conflict_worktree(&world)), "More.\n").sw(["undo", "ada"]).ok();
    assert_eq!((world.files_on_trunk().as_str(), world.read("README.md").as_str()), ("README.md", "More.\n"));
}

//! What a landing does, and never does, to the user's checkout.

use crate::merge::{COUNTING_GATE, WAITING_GATE, finish};
use crate::support::World;

#[test]
fn edits_elsewhere_stay_as_they_are_staged_or_not() {
    let world = World::new();
    world.commit("staged", "1").commit("touched", "1").branch("a", "touch a; echo 2 > touched");
    world.write("README.md", "Mine.\n").write("staged", "2").write("new", "").git(["add", "staged"]);
    world.sh("touch -t 200001010000 touched").ok();
    let before = world.changes();
    world.merge_branches(&["a"]).ok();

    assert_eq!(world.changes(), before);
    assert_eq!((world.read("README.md").as_str(), world.read("touched").as_str()), ("Mine.\n", "2\n"));
}

#[test]
fn a_checkout_on_another_branch_is_not_touched() {
    let world = World::new();
    world.branch("a", "echo Theirs. > README.md").git(["checkout", "--quiet", "-b", "mine"]);
    world.commit("CLAUDE.md", "Rules.\n").write("CLAUDE.md", "Stashed.\n").git(["stash", "--quiet"]);
    world.write("CLAUDE.md", "Staged.\n").git(["add", "CLAUDE.md"]);
    let mine = || world.sh("git rev-parse HEAD stash; git ls-files --stage; cat CLAUDE.md").text();
    let before = mine();
    world.write("README.md", "Mine.\n").sw(["merge", "--branch", "a", "--into", "trunk"]).ok();
    assert_eq!((mine(), world.files_on_trunk()), (before, "README.md".to_owned()));

    assert_eq!(world.git(["show", "trunk:README.md"]), "Theirs.");
    assert_eq!(
        (world.git(["branch", "--show-current"]).as_str(), world.read("README.md").as_str()),
        ("mine", "Mine.\n")
    );
    assert_eq!(world.changes(), "M  CLAUDE.md\n M README.md");
}

#[test]
fn a_file_of_the_users_in_the_way_holds_only_that_branch_and_is_named() {
    let cases = [
        ("echo 1 > notes.txt", "notes.txt", "notes.txt is untracked or ignored"),
        ("echo 1 > .env; git add -f .env", ".env", ".env is untracked or ignored"),
        ("mkdir out; echo 1 > out/a", "out", "out is untracked or ignored"),
        ("echo 1 > cache", "cache/.env", "cache/.env is untracked or ignored"),
        ("rm -r docs; echo 1 > docs", "docs/.env", "docs/.env is untracked or ignored"),
        ("echo 1 > README.md", "README.md", "README.md has uncommitted changes"),
        ("rm README.md", "README.md", "README.md has uncommitted changes"),
    ];
    for (script, mine, complaint) in cases {
        let world = World::new();
        world
            .config(COUNTING_GATE)
            .commit(".gitignore", ".env\n")
            .commit("docs/a", "")
            .branch("a", script)
            .branch("b", "touch b");
        world.write(mine, "mine").merge_branches(&["a", "b"]).fails(complaint).says("b: landed");
        assert_eq!((world.read(mine).as_str(), world.gate_runs()), ("mine", 1));

        world.sh(&format!("rm {mine}; git checkout -q .")).ok();
        world.sw(["merge", "--all"]).ok().says("a: landed");
        assert_eq!(world.changes(), "");
    }
}

#[test]
fn a_file_that_appears_during_the_gates_is_kept_and_the_task_stays_done() {
    let world = World::new();
    world.config(WAITING_GATE).write(".git/info/exclude", "notes\n").sling(
        "ada",
        "echo theirs > notes; git add -f notes",
        &[],
    );
    world.wait(0);
    let merge = world.begin(&["merge", "ada"]);
    world.await_mark("gating");
    world.write("notes", "mine").mark("go");

    finish(merge).fails("notes is untracked or ignored");
    world.expect("ada", "done", "");
    assert_eq!((world.read("notes").as_str(), world.turns("ada")), ("mine", 1));
}

#[test]
fn files_and_folders_that_change_places_land() {
    let world = World::new();
    world.commit("x", "file").commit("y/z", "inside").branch("a", "rm -r x y; mkdir x; touch x/w y; ln -s y link");
    world.merge_branches(&["a"]).ok();
    assert_eq!((world.files_on_trunk().as_str(), world.changes().as_str()), ("README.md link x/w y", ""));
}

#[test]
fn the_landing_waits_while_the_target_is_being_rebased_bisected_or_merged() {
    let world = World::new();
    world.branch("a", "touch a").branch("other", "touch other").commit("1", "").commit("2", "");
    let operations = [
        ("git rebase --exec false HEAD^ || true", "a rebase of trunk", "git rebase --abort"),
        ("git bisect start HEAD HEAD~2", "a bisect of trunk", "git bisect reset"),
        ("git merge --no-commit --no-ff other", "a merge of trunk", "git merge --abort"),
    ];
    let before = world.trunk();
    for (start, complaint, end) in operations {
        world.sh(start).ok();
        world.sw(["merge", "--branch", "a", "--into", "trunk"]).fails(complaint);
        world.sh(end).ok();
        assert_eq!(world.trunk(), before);
    }
    world.merge_branches(&["a"]).ok();
}

#[test]
fn somebody_elses_locks_are_named_and_left() {
    let world = World::new();
    world.branch("a", "touch a");
    for lock in [".git/index.lock", ".git/refs/heads/trunk.lock", ".git/HEAD.lock"] {
        world.write(lock, "").merge_branches(&["a"]).fails(&lock[5..]);
        assert_eq!((world.files_on_trunk().as_str(), world.changes().as_str()), ("README.md", ""));
        std::fs::remove_file(world.repo.join(lock)).expect("the lock is still there");
    }
    world.merge_branches(&["a"]).ok();
}

#[test]
fn a_hook_that_refuses_the_move_leaves_everything_as_it_was() {
    let world = World::new();
    world
        .branch("a", "touch a")
        .executable(".git/hooks/reference-transaction", "! grep trunk > /dev/null || { echo frozen; exit 1; }");
    world.merge_branches(&["a"]).fails("frozen");
    assert_eq!((world.files_on_trunk().as_str(), world.changes().as_str()), ("README.md", ""));
}

#[test]
fn a_checkout_that_fails_halfway_is_put_back() {
    let world = World::new();
    world.commit("gone", "").branch("a", "mkdir d; rm gone; echo 1 | tee README.md d/a z");
    world.write(".git/info/attributes", "z filter=broken\n");
    world.sh("git config filter.broken.smudge false; git config filter.broken.clean cat; git config filter.broken.required true").ok();
    world.merge_branches(&["a"]).fails("updating the files in");
    assert_eq!((world.files_on_trunk().as_str(), world.changes().as_str()), ("README.md gone", ""));
    assert!(!world.repo.join("d").exists());
}

#[test]
fn a_checkout_whose_git_dir_is_elsewhere_follows_too() {
    for set_up in ["true", "git config core.worktree \"$PWD\""] {
        let world = World::new();
        world.sh(&format!("git init -q --separate-git-dir ../apart.git && {set_up}")).ok();
        world.branch("a", "echo 1 > a").merge_branches(&["a"]).ok();
        assert_eq!((world.read("a").as_str(), world.changes().as_str()), ("1\n", ""));
    }
}

#[test]
fn a_linked_worktree_of_a_bare_repository_follows_too() {
    let world = World::new();
    world
        .branch("a", "echo 1 > a")
        .sh("git clone -q --bare . ../bare.git && git -C ../bare.git worktree add -q ../linked trunk")
        .ok();
    let ran =
        world.sh("cd ../linked && sw merge --branch a; git status --porcelain; cat a; sw coordinator stop > /dev/null");
    assert!(ran.text().ends_with("(clean)\n1"));
}

#[test]
fn an_automatic_landing_goes_on_at_the_next_occasion_once_its_way_is_clear() {
    let occasions: [fn(&World); 3] = [
        |world| drop(world.sw(["resume"]).ok()),
        |world| drop(world.sw(["coordinator", "start"]).ok()),
        |world| drop(world.sling("bo", "touch b", &["--land"])),
    ];
    for occasion in occasions {
        let world = World::new();
        world.write("notes", "mine").sling("ada", "echo theirs > notes", &["--land"]);
        world.wait(3);
        world.sw(["resume"]).ok().says("No task was blocked");
        world.expect("ada", "needs_you", "notes is untracked");
        assert_eq!(world.read("notes"), "mine");

        world.sh("rm notes").ok();
        occasion(&world);
        world.until_state("ada", "landed");
        assert_eq!(world.read("notes"), "theirs\n");
    }
}

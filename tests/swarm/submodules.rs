//! Submodules: each is at the commit that its branch links, and no work in one is lost.

use crate::merge_conflicts::conflict_worktree;
use crate::repositories::lands;
use crate::support::World;
use crate::worktrees::{after_the_set_up, copies};

const GIT: &str = "git -c protocol.file.allow=always";

/// The user has fetched the submodule `lib`, which holds `l.txt`.
fn with_lib() -> World {
    let world = World::new();
    world.sh("git init -q ../lib && cd ../lib && echo old > l.txt && git add l.txt && git commit -qm Start").ok();
    world.sh(&format!("{GIT} submodule -q add \"file://$WORLD/lib\" lib && git commit -qm 'Add lib'")).ok();
    world
}

/// `lib` has the submodule `deep`, and the set-up fetches that.
fn with_deep() -> World {
    let world = with_lib();
    world.sh("git init -q ../deep && cd ../deep && echo old > d.txt && git add d.txt && git commit -qm Start").ok();
    world.sh(&format!("cd lib && {GIT} submodule -q add \"$WORLD/deep\" deep && git commit -qm Deep")).ok();
    world.sh("git commit -qam Deep").ok();
    world.config(&format!("worktree: {{setup: '{GIT} submodule -q update --init --recursive'}}"));
    world
}

fn ignore_lib(world: &World) {
    world.sh("git config -f .gitmodules submodule.lib.ignore all && git commit -qam 'Ignore lib'").ok();
}

fn unfetch_lib(world: &World) {
    world.sh("git submodule -q deinit -f lib && rm -rf .git/modules/lib").ok();
}

/// Commits a change in the user's `lib`, and the link to it, which it returns.
fn bump(world: &World) -> String {
    world
        .sh("cd lib && echo new > l.txt && git commit -qam New && cd .. && git add -f lib && git commit -qm Bump")
        .ok();
    link(world)
}

fn link(world: &World) -> String {
    world.git(["rev-parse", "trunk:lib"])
}

/// Waits until the task's worktree is back in the pool.
fn land_and_recycle(world: &World, name: &str, script: &str) {
    world.sw(["coordinator", "start", "--exit-when-done"]).ok();
    world.sling(name, script, &["--land"]);
    world.wait(0);
    world.until("the worktree is back in the pool", || world.status()["coordinator"].is_null());
    assert!(!world.log().contains("left as it is"), "{}", world.log());
}

#[test]
fn a_submodule_is_filled_for_the_worker_and_its_commit_is_kept() {
    let world = World::new();
    world.sh("git init -q ../lib && cd ../lib && echo lib > lib.txt && git add . && git commit -qm Lib").ok();
    world
        .sh("git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm Sub && mv ../lib ../gone")
        .ok();
    let facts = || world.sh("git rev-parse trunk:lib; cat .git/config").text();
    let before = facts();
    lands(world.config("gates: [test -f lib/lib.txt]"), "cp lib/lib.txt a.txt");
    assert_eq!((world.read("a.txt"), facts()), ("lib\n".to_owned(), before));

    world.sling("bob", "cd lib; echo new > lib.txt; git commit -qam New", &["--land"]);
    world.wait(0);
    let recorded = world.git(["rev-parse", "trunk:lib"]);
    assert_eq!(world.git(["-C", "lib", "show", &format!("{recorded}:lib.txt")]), "new");
}

#[test]
fn the_gates_see_a_submodule_at_the_candidates_commit_or_not_at_all() {
    let world = World::new();
    world.sh("git init -q ../lib && cd ../lib && echo one > lib.txt && git add . && git commit -qm One").ok();
    let leaves_debris =
        "touch lib/x.o; if [ -e lib/.git ]; then touch \"$(git -C lib rev-parse --absolute-git-dir)/index.lock\"; fi";
    world.write("../gate", &format!("set -e; test ! -e lib/x.o; {leaves_debris}; test -e lib/lib.txt"));
    world.config(r#"gates: ['sh "$WORLD/gate"']"#).commit("lib/lib.txt", "a folder");
    world.branch("a", "touch a").merge_branches(&["a"]).ok();

    world.sh("git rm -qr lib && git -c protocol.file.allow=always submodule -q add ../lib lib").ok();
    world.git(["commit", "--quiet", "--message", "Make it a submodule"]);
    for name in ["b", "c"] {
        world.branch(name, &format!("touch {name}")).merge_branches(&[name]).ok();
    }

    world.sh("cd ../lib && echo two > lib.txt && git commit -qam Two").ok();
    let before = world.trunk();
    world.branch("bump", r#"git update-index --cacheinfo "160000,$(git -C "$WORLD/lib" rev-parse HEAD),lib""#);
    world.merge_branches(&["bump"]).exits(1);
    assert!(world.log().contains("the submodule lib is left empty"));
    assert_eq!(world.trunk(), before);
}

#[test]
fn a_link_in_place_of_a_submodule_leads_the_queue_into_no_checkout_of_the_users() {
    let world = World::new();
    world.sh("git init -q ../lib && git -C ../lib commit -q --allow-empty -m Start").ok();
    world.sh("git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm Sub").ok();
    world.config("gates: ['true']").write("lib/mine", "mine").branch("a", "touch a").merge_branches(&["a"]).ok();
    world.branch("link", r#"rmdir lib; ln -s "$WORLD/my.app/lib" lib"#).git(["branch", "other"]);
    world.sw(["merge", "--branch", "link", "--into", "other"]).ok();
    assert_eq!(world.read("lib/mine"), "mine");
}

#[test]
fn a_submodule_with_a_git_folder_of_its_own_is_filled() {
    let world = World::new();
    world.sh("git init -q lib && cd lib && echo old > l.txt && git add l.txt && git commit -qm Start").ok();
    world.sh("git submodule -q add ./lib lib && git commit -qm 'Add lib' && test -d lib/.git").ok();
    lands(&world, "cp lib/l.txt a.txt");
    assert_eq!(world.read("a.txt"), "old\n");
}

#[test]
fn a_task_that_takes_in_the_target_does_not_undo_its_bump() {
    let by_itself = ["git rebase -q trunk", "git merge -q trunk; git commit -qam Undo", "git merge --no-commit trunk"];
    let cases = by_itself.map(|script| (script, false));
    for (catch_up, is_ignored) in
        cases.into_iter().chain([("git merge -q trunk; git add -A; git commit -qm Undo", true)])
    {
        let world = with_lib();
        if is_ignored {
            ignore_lib(&world);
        }
        world.sling("ada", &format!("if [ $TURN = 1 ]; then touch a; else {catch_up}; fi"), &[]);
        world.wait(0);
        let bumped = bump(&world);
        world.sw(["mail", "send", "--to", "ada", "--body", "Catch up."]).ok();
        world.wait(0);
        world.sw(["merge", "ada"]).ok();
        assert_eq!((link(&world), world.git(["rev-parse", "sw/ada:lib"])), (bumped.clone(), bumped), "{catch_up}");
    }
}

#[test]
fn a_task_that_is_sent_back_gets_the_targets_submodule_too() {
    let world = with_lib();
    world.sling("ada", "if [ $TURN = 1 ]; then touch a; else cp lib/l.txt fix; fi", &[]);
    world.wait(0);
    let bumped = bump(&world);
    world.config("gates: ['test ! -e a || test -e fix']").sw(["merge", "ada"]).exits(1);
    world.wait(0);
    world.sw(["merge", "ada"]).ok();
    assert_eq!((link(&world), world.read("fix")), (bumped, "new\n".to_owned()));
}

#[test]
fn own_commits_in_a_submodule_must_hold_the_targets_bump() {
    let world = with_lib();
    let script = format!(
        "case $TURN in 1) touch a;; 2) git merge -q trunk; cd lib; touch m; git add m; git commit -qm Mine;;
         3) wanted=$(git rev-parse trunk:lib); cd lib; {GIT} fetch -q origin $wanted; git merge -q $wanted;; esac"
    );
    world.sling("ada", &script, &[]);
    world.wait(0);
    let bumped = bump(&world);
    world.sw(["mail", "send", "--to", "ada", "--body", "Catch up."]).ok();
    world.wait(0);
    assert!(world.input("ada", 3).contains(&format!("has moved the submodule lib to {bumped}")));
    world.sw(["merge", "ada"]).ok();
    assert_eq!(world.git(["-C", "lib", "rev-parse", &format!("{}^2", link(&world))]), bumped);
}

#[test]
fn a_persons_resolution_does_not_undo_the_targets_bump() {
    let world = with_lib();
    world.config("merge: {ai: false}").branch("a", "echo A. > README.md").commit("README.md", "Mine.\n");
    let bumped = bump(&world);
    world.merge_branches(&["a"]).fails("a is held");
    world.write(format!("{}/README.md", conflict_worktree(&world)), "Both.\n").merge_branches(&["a"]).ok();
    assert_eq!(link(&world), bumped);
}

#[test]
fn a_worktree_from_the_pool_follows_a_submodule_that_was_bumped_out_of_reach_or_removed() {
    let world = with_lib();
    land_and_recycle(&world, "ada", "pwd > a.txt");
    world.sh("cd ../lib && git commit -q --allow-empty -m Unfetched").ok();
    world.sh(r#"git update-index --cacheinfo "160000,$(git -C ../lib rev-parse HEAD),lib"; git commit -qm Bump"#).ok();
    let bumped = link(&world);
    land_and_recycle(&world, "bob", "pwd > b.txt");
    assert_eq!(link(&world), bumped);

    bump(&world);
    land_and_recycle(&world, "cyd", "grep -q new lib/l.txt && pwd > c.txt");
    world.sh("git rm -q lib && git commit -qm 'Remove lib'").ok();
    land_and_recycle(&world, "dot", "test ! -e lib && pwd > d.txt");
    assert_eq!(["b.txt", "c.txt", "d.txt"].map(|file| world.read(file)), [(); 3].map(|()| world.read("a.txt")));
}

#[test]
fn a_submodule_that_the_target_removes_leaves_a_task_that_takes_that_in() {
    for catch_up in ["git rebase -q trunk", "git merge -q trunk; git add -A; git commit -qm Undo"] {
        let world = with_lib();
        world.sling("ada", &format!("if [ $TURN = 1 ]; then touch a; else {catch_up}; fi"), &[]);
        world.wait(0);
        world.sh("git rm -q lib && git commit -qm 'Remove lib'").ok();
        world.sw(["mail", "send", "--to", "ada", "--body", "Catch up."]).ok();
        world.wait(0);
        assert_eq!(world.git(["diff", "--name-only", "trunk", "sw/ada"]), "a");
    }
}

#[test]
fn a_bump_does_not_move_a_nested_submodule_off_an_agents_commit() {
    let world = with_deep();
    let work = "git -C lib/deep commit -q --allow-empty -m Mine; git merge -q trunk";
    world.sling("ada", &format!("case $TURN in 1) touch a;; 2) {work};; 3) sw fail 'no idea';; esac"), &[]);
    world.wait(0);
    bump(&world);
    world.sw(["mail", "send", "--to", "ada", "--body", "Catch up."]).ok();
    world.wait(1);
    assert!(world.input("ada", 3).contains("has moved the submodule lib"));
    world.sw(["clean", "--force"]).ok();
    assert_eq!(world.git(["-C", "lib/deep", "for-each-ref", "--format=%(subject)", "refs/sw/saved"]), "Mine");
}

#[test]
fn a_conflict_in_the_list_of_submodules_is_set_out_beside_a_bump() {
    let world = with_lib();
    world.config("merge: {ai: false}").branch("a", "git config -f .gitmodules submodule.lib.branch theirs");
    world.sh("git config -f .gitmodules submodule.lib.branch mine").ok();
    world.git(["commit", "--quiet", "--all", "--message", "Mine"]);
    let bumped = bump(&world);
    world.merge_branches(&["a"]).fails("a is held");
    let worktree = conflict_worktree(&world);
    assert_eq!(world.read(format!("{worktree}/lib/l.txt")), "new\n");
    world.git(["-C", &worktree, "checkout", "HEAD", ".gitmodules"]);
    world.merge_branches(&["a"]).ok();
    assert_eq!(link(&world), bumped);
}

#[test]
fn a_lead_gets_its_childs_commit_in_a_submodule() {
    let world = with_lib();
    world.config("gates: ['test ! -e a || grep -q new lib/l.txt']");
    world.script("kid", "touch a; cd lib; echo new > l.txt; git commit -qam New");
    let lead = "if [ $TURN = 1 ]; then sw sling --name kid 'Change lib'; else grep -q new lib/l.txt; fi";
    world.sling("ada", lead, &["--capability", "lead", "--land"]);
    world.wait(0);
    assert_eq!(world.git(["-C", "lib", "show", &format!("{}:l.txt", link(&world))]), "new");
}

#[test]
fn a_persons_edit_in_a_restored_worktree_is_not_taken_for_the_set_ups() {
    let world = with_lib();
    world.config("worktree: {setup: 'true'}").sling("ada", "touch a; sw fail 'no idea'", &[]);
    world.wait(1);
    world.sw(["clean", "--force"]).ok();
    let path = world.sw(["restore", "ada"]).text();
    world.sh(&format!("cd '{path}' && {GIT} submodule -q update && echo edit > lib/l.txt")).ok();
    world.sw(["sling", "ada"]).ok();
    world.wait(1);
    world.sw(["clean", "--force"]).ok();
    assert_eq!(copies(&world), "lib/l.txt: edit");
}

const COMMIT_IN_DEEP: &str = "cd lib/deep; echo new > d.txt; git commit -qam New; cd ..; git commit -qam Deeper; cd ..";

#[test]
fn commits_at_any_depth_reach_the_users_clones() {
    let world = with_deep();
    land_and_recycle(&world, "ada", COMMIT_IN_DEEP);
    world.sw(["clean", "--all"]).ok();
    world.sh("git submodule -q update --no-fetch --recursive").ok();
    assert_eq!(world.read("lib/deep/d.txt"), "new\n");
    assert!(world.log().contains("commits in the submodule lib/deep: saved in your clone of it as refs/sw/saved/ada/"));
}

#[test]
fn a_commit_in_a_submodule_that_the_user_never_fetched_neither_lands_nor_is_lost() {
    let world = with_deep();
    world.sh("git -C lib submodule -q deinit -f deep && rm -rf .git/modules/lib/modules").ok();
    world.sling("ada", &format!("if [ $TURN = 1 ]; then {COMMIT_IN_DEEP}; else sw fail 'no idea'; fi"), &[]);
    world.wait(1);
    assert!(world.input("ada", 2).contains("would not land: lib/deep"));
    let path = world.sw(["path", "ada"]).text();
    world.sw(["clean", "--all", "--force"]).exits(1).says("which sw cannot save: lib/deep");
    assert_eq!(world.read(format!("{path}/lib/deep/d.txt")), "new\n");
}

#[test]
fn edits_in_a_submodule_that_git_ignores_are_copied_and_do_not_reach_the_next_task() {
    let world = with_deep();
    ignore_lib(&world);
    world.git(["config", "submodule.recurse", "true"]);
    let setup = format!("touch new.txt; {GIT} submodule -q update --init --recursive");
    world.config(&format!("gates: [touch report]\nworktree: {{setup: '{setup}'}}"));
    let edit = after_the_set_up("echo edit | tee lib/new.txt > lib/deep/d.txt; touch lib/l.txt; pwd > a.txt");
    land_and_recycle(&world, "ada", &edit);
    land_and_recycle(&world, "bob", "test ! -e lib/new.txt && grep -q old lib/deep/d.txt && pwd > b.txt");
    assert_eq!(world.read("a.txt"), world.read("b.txt"));
    assert_eq!(copies(&world), "lib/deep/d.txt: edit\nlib/new.txt: edit");
}

#[test]
fn what_the_set_up_fetches_and_patches_is_not_work() {
    let world = with_lib();
    ignore_lib(&world);
    unfetch_lib(&world);
    world.sh("git -C ../lib commit -q --allow-empty -m Later").ok();
    let setup = format!("{GIT} submodule -q update --init --depth 1 && echo patched >> lib/l.txt");
    world.config(&format!("worktree: {{setup: '{setup}'}}"));
    for name in ["ada", "bob"] {
        land_and_recycle(&world, name, &format!("cp lib/l.txt {name}.txt"));
    }
    assert_eq!((world.read("bob.txt").as_str(), copies(&world).as_str()), ("old\npatched\n", ""));
}

#[test]
fn what_a_gate_leaves_in_a_submodule_is_set_aside() {
    let world = with_lib();
    world.config("gates: ['echo built > lib/l.o']");
    land_and_recycle(&world, "ada", "touch a");
    assert_eq!(copies(&world), "lib/l.o: built");
}

#[test]
fn a_worktree_with_work_in_a_submodule_is_saved_and_removed() {
    let world = with_lib();
    let work =
        "git checkout -qb side; echo new > l.txt; git commit -qam New; git checkout -q HEAD^; echo draft > m.txt";
    world.sling("ada", &format!("cd lib; {work}; sw fail 'no idea'"), &[]);
    world.wait(1);
    let path = world.sw(["path", "ada"]).text();
    world.sw(["clean", "--force"]).ok();
    assert!(!std::path::Path::new(&path).exists());
    let saved = world.git(["-C", "lib", "for-each-ref", "--format=%(refname)", "refs/sw/saved/ada"]);
    assert_eq!(world.git(["-C", "lib", "show", &format!("{saved}:l.txt")]), "new");
    assert_eq!(copies(&world), "lib/m.txt: draft");
}

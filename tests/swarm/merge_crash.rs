//! `kill -9` in the middle of a landing.

use crate::merge::finish;
use crate::support::World;

const WORK: &str = "echo new > README.md; rm old; mkdir d; echo new | tee d/added m z";

/// Two branches, and a checkout with an edit of the user's that has nothing to do with them.
fn world() -> World {
    let world = World::new();
    world.config("gates: ['true']").commit("old", "old\n").commit("mine", "").commit("z", "old\n");
    world.branch("a", WORK).branch("b", "touch b").write("mine", "edited");
    world
}

#[track_caller]
fn assert_landed_once(world: &World, point: &str) {
    assert_eq!(world.files_on_trunk(), "README.md b d/added m mine z", "{point}");
    assert_eq!(world.git(["rev-list", "--count", "--merges", "trunk"]), "2", "{point}");
    assert_eq!(world.git(["reflog", "trunk"]).matches("sw: land").count(), 1, "{point}");
    assert_eq!(world.changes(), " M mine", "{point}");
    assert_eq!(
        world.sh("find .git -maxdepth 3 '(' -name '*.lock' -o -name 'sw-*' ')' ! -path '.git/sw/*'").text(),
        "",
        "{point}"
    );
}

/// Kills the coordinator as it starts its first git, in the next world its second, and so on. That git goes on to run.
#[test]
fn a_coordinator_killed_at_each_call_of_git_still_lands_everything_once() {
    let git = which::which("git").unwrap();
    for call in 1.. {
        let mut world = world();
        let shim = format!(
            r#"if [ "$PPID" = "$(cat "$WORLD/my.app/.git/sw/coordinator.lock" 2> /dev/null)" ]; then
                 n=1; until mkdir "$WORLD/marks/call.$n" 2> /dev/null; do n=$((n + 1)); done
                 if [ $n = {call} ]; then kill -9 $PPID; fi
               fi
               exec {git:?} "$@""#
        );
        let bin = world.executable("../bin/git", &shim).root.join("bin");
        world.prepend_path(&bin).sw(["coordinator", "start"]).ok();
        world.merge_branches(&["a", "b"]).ok();
        assert_landed_once(&world, &format!("call {call}"));
        if !world.root.join(format!("marks/call.{call}")).exists() {
            assert!(call > 15, "a landing made only {call} calls");
            break;
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Point {
    RefLocked,
    /// Some of the files have been written.
    Files,
    RefMoved,
}

/// Leaves the world as a crash at that point does, with no coordinator. `with_git` kills its git processes too.
fn crash(point: Point, with_git: bool) -> World {
    let world = world();
    let gits =
        if with_git { "$(ps -A -o pid= -o ppid= | awk -v parent=$daemon '$2 == parent { print $1 }')" } else { "" };
    let kill = format!(
        r#"if mkdir "$WORLD/marks/once" 2> /dev/null; then
             until [ -s "$WORLD/marks/client" ]; do sleep 0.02; done
             daemon=$(cat "$WORLD/my.app/.git/sw/coordinator.lock")
             kill -9 $(cat "$WORLD/marks/client") $daemon {gits}
             : > "$WORLD/marks/killed"
           fi"#
    );
    let hook = |state| format!("if [ $1 = {state} ] && grep -q trunk; then {kill}; fi");
    match point {
        Point::RefLocked => world.executable(".git/hooks/reference-transaction", &hook("prepared")),
        Point::RefMoved => world.executable(".git/hooks/reference-transaction", &hook("committed")),
        Point::Files => {
            world.git(["config", "filter.trap.smudge", "\"$WORLD/trap\""]);
            world
                .write(".git/info/attributes", "m filter=trap\n")
                .executable("../trap", &format!("if [ -d .git ]; then {kill}; fi; cat"))
        }
    };
    let before = world.trunk();
    let client = world.begin(&["merge", "--branch", "a", "b"]);
    world.write("../marks/client", &client.id().to_string());
    assert_eq!(finish(client).code, None);
    world.await_mark("killed");
    assert_eq!(world.trunk() == before, !matches!(point, Point::RefMoved));
    world
}

#[test]
fn the_next_start_finishes_a_landing_whether_or_not_its_git_died_too() {
    for point in [Point::RefLocked, Point::Files, Point::RefMoved] {
        for with_git in [false, true] {
            let world = crash(point, with_git);
            world.sw(["coordinator", "start"]).ok();
            world.wait(0);
            assert_landed_once(&world, &format!("{point:?}, with git: {with_git}"));
        }
    }
}

#[test]
fn a_file_that_the_user_edits_after_the_crash_is_kept_and_the_rest_is_put_back() {
    let world = crash(Point::Files, true);
    assert_eq!(world.read("d/added"), "new\n");
    world.write("README.md", "mine\n").sw(["coordinator", "start"]).ok();
    world.wait(3).says("README.md has uncommitted changes");

    assert_eq!(world.changes(), " M README.md\n M mine");
    assert_eq!((world.read("README.md").as_str(), world.read("old").as_str()), ("mine\n", "old\n"));
}

#[test]
fn a_commit_that_the_user_makes_after_the_crash_is_kept() {
    let world = crash(Point::RefLocked, false);
    world.until("git has let go of the branch", || !world.repo.join(".git/refs/heads/trunk.lock").exists());
    world.commit("later", "").sw(["coordinator", "start"]).ok();
    world.wait(0);
    assert_eq!(
        (world.files_on_trunk().as_str(), world.changes().as_str()),
        ("README.md b d/added later m mine z", " M mine")
    );
}

#[test]
fn recovery_removes_no_lock_but_its_own() {
    let world = crash(Point::RefMoved, true);
    let locks = [".git/index.lock", ".git/HEAD.lock", ".git/refs/heads/trunk.lock"];
    world.until("the clock has moved on", || {
        world.write(".git/HEAD.lock", "").sh("test .git/HEAD.lock -nt .git/sw/landing.prepared").code == Some(0)
    });
    for lock in locks {
        world.write(lock, "");
    }
    world.sw(["coordinator", "start"]).ok();
    world.wait(0);
    for lock in locks {
        std::fs::remove_file(world.repo.join(lock)).expect("the lock is still there");
    }
    assert_landed_once(&world, "after the ref moved");
}

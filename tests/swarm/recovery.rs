//! Crashes, a full disk, things removed by hand, and stopping.

use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::merge_conflicts::conflict_worktree;
use crate::support::World;
use crate::support::pids::{self, note_pids};
use crate::support::world::{SW, kill_9};

/// Its first turn leaves a commit, an untracked file and a detached child, notes the pids of its runner, itself and
/// that child, and waits for the mark `go`.
fn start_worker(world: &World) -> Vec<u32> {
    let script = format!(
        "if [ $TURN = 1 ]; then
            echo a > a.txt; git add a.txt; git commit -qm a; echo b > b.txt
            nohup sleep 600 > /dev/null 2>&1 & {}; await go
        fi",
        note_pids("$PPID $$ $!")
    );
    world.sling("ada", &script, &[]);
    pids::noted(world)
}

#[track_caller]
fn require_work(world: &World, files: &str) {
    world.wait(0);
    assert_eq!(world.git(["diff", "--name-only", "trunk", "sw/ada"]), files);
}

fn coordinator_pid(world: &World) -> serde_json::Value {
    world.status()["coordinator"]["pid"].take()
}

#[test]
fn a_worker_outlives_a_killed_coordinator_and_starts_the_next_one() {
    let world = World::new();
    start_worker(&world);
    kill_9(&coordinator_pid(&world));
    world.until("the coordinator has gone", || coordinator_pid(&world).is_null());
    world.mark("go");
    world.until_state("ada", "done");
    assert_eq!(world.turns("ada"), 1);
}

#[test]
fn a_killed_runner_leaves_no_process_and_no_work_behind() {
    let world = World::new();
    let processes = start_worker(&world);
    pids::signal(&processes[..1], Signal::SIGKILL);
    require_work(&world, "a.txt\nb.txt");
    pids::require_gone(&processes);
}

#[test]
fn work_goes_on_after_everything_is_killed_at_once() {
    let world = World::new();
    let processes = start_worker(&world);
    kill_9(&coordinator_pid(&world));
    pids::signal(&processes, Signal::SIGKILL);
    world.sw(["coordinator", "start"]).ok();
    require_work(&world, "a.txt\nb.txt");
    assert_eq!(world.turns("ada"), 2);
}

#[test]
fn any_number_of_starts_give_one_coordinator_and_one_worker() {
    let world = World::new();
    start_worker(&world);
    for round in 2..=4 {
        kill_9(&coordinator_pid(&world));
        let start =
            |_| world.command(SW).args(["coordinator", "start"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let starts: Vec<_> = (0..round).map(start).collect();
        assert!(starts.into_iter().all(|child| child.unwrap().wait().unwrap().success()));
        assert_eq!(world.log().matches("coordinator started").count(), round);
    }
    world.mark("go");
    world.wait(0);
    assert_eq!(world.turns("ada"), 1);
}

#[test]
fn a_stranger_with_the_coordinators_pid_or_the_agents_command_line_is_left_alone() {
    let world = World::new();
    start_worker(&world);
    let worktree = world.sw(["path", "ada"]).text();
    let mut stranger = world.command("sleep").arg("600").env("SW_AGENT", "ada").current_dir(worktree).spawn().unwrap();
    kill_9(&coordinator_pid(&world));
    world.until("the coordinator has gone", || coordinator_pid(&world).is_null());
    world.write(".git/sw/coordinator.lock", &stranger.id().to_string());

    for command in ["stop ada", "coordinator stop", "coordinator start", "clean --all --force", "doctor"] {
        world.sw(command.split(' ')).ok();
    }
    assert!(coordinator_pid(&world).as_u64().is_some_and(|pid| pid != u64::from(stranger.id())));
    let has_survived = stranger.try_wait().unwrap().is_none();
    stranger.kill().and_then(|()| stranger.wait()).unwrap();
    assert!(has_survived);
}

#[test]
fn stop_ends_children_that_detach_hide_their_environment_and_ignore_signals() {
    let world = World::new();
    // Only a subreaper can find an orphan that has no environment.
    let hidden = if cfg!(target_os = "linux") { "env -i setsid" } else { "nohup" };
    let script = format!(
        "trap '' HUP TERM; echo a > a.txt; [ $TURN = 1 ] || exit 0
        sleep 600 & orphan=$({hidden} sleep 600 > /dev/null 2>&1 & echo $!); {}; wait",
        note_pids("$$ $! $orphan")
    );
    world.sling("ada", &script, &[]);
    let processes = pids::noted(&world);
    world.sw(["stop", "ada"]).ok();
    pids::require_gone(&processes);
    world.expect("ada", "stopped", "stopped by human");

    world.sw(["sling", "ada"]).ok();
    require_work(&world, "a.txt");
}

#[test]
fn stopping_the_coordinator_ends_the_workers_and_uses_no_restart() {
    let world = World::new();
    let processes = start_worker(world.config("watchdog: {restarts: 0}"));
    world.sw(["coordinator", "stop"]).ok();
    pids::require_gone(&processes[1..]);
    world.sw(["coordinator", "start"]).ok();
    require_work(&world, "a.txt\nb.txt");
}

#[test]
fn a_worktree_removed_by_hand_is_made_again_from_its_branch() {
    let world = World::new();
    start_worker(&world);
    std::fs::remove_dir_all(world.sw(["path", "ada"]).text()).unwrap();
    world.mark("go");
    require_work(&world, "a.txt");
    assert!(world.log().contains("The worktree had been deleted"));
}

#[test]
fn a_branch_removed_by_hand_is_made_again_from_its_worktree() {
    let world = World::new();
    start_worker(&world);
    world.git(["update-ref", "-d", "refs/heads/sw/ada"]);
    world.mark("go");
    require_work(&world, "a.txt\nb.txt");
    assert!(world.log().contains("the branch sw/ada had been deleted"));
}

#[test]
fn with_both_removed_a_person_is_asked() {
    let world = World::new();
    start_worker(&world);
    world.git(["worktree", "remove", "--force", &world.sw(["path", "ada"]).text()]);
    world.git(["branch", "-D", "sw/ada"]);
    world.mark("go");
    world.wait(3);
    world.expect("ada", "needs_you", "have both been deleted");
}

#[test]
fn the_locks_of_a_killed_git_are_cleared() {
    let world = World::new();
    let script = r#"if [ $TURN = 1 ]; then
        own=$(git rev-parse --git-dir); shared=$(git rev-parse --git-common-dir)
        touch "$own/index.lock" "$shared/refs/heads/sw/ada.lock" "$shared/packed-refs.lock" "$shared/packed-refs.new"
        kill -9 $$
    fi
    echo a > a.txt; git add a.txt; git commit -qm a; git pack-refs --all"#;
    world.config("watchdog: {restarts: 1}").sling("ada", script, &[]);
    require_work(&world, "a.txt");
}

/// Each mark `kill*` costs one checkout its life.
fn with_mortal_checkouts() -> World {
    let mut world = World::new();
    let git = which::which("git").unwrap();
    let shim = format!(
        r#"case "$*" in *"checkout --quiet --force"*) for mark in "$WORLD"/marks/kill*; do
             if rm "$mark" 2> /dev/null; then touch "$({git:?} rev-parse --git-dir)/index.lock"; kill -9 $$; fi
           done;; esac
           exec {git:?} "$@""#
    );
    let bin = world.executable("../bin/git", &shim).root.join("bin");
    world.prepend_path(&bin);
    world
}

#[test]
fn a_conflicts_worktree_is_emptied_although_the_first_try_is_killed() {
    let world = with_mortal_checkouts();
    world.config("merge: {ai: false}").branch("a", "echo A. > README.md").commit("README.md", "Mine.\n");
    world.merge_branches(&["a"]).fails("a is held");
    let worktree = conflict_worktree(&world);
    world.mark("kill");
    world.extend_branch("a", "echo Mine. > README.md; touch a").merge_branches(&["a"]).ok();
    world.until("the worktree is empty", || world.git(["-C", &worktree, "ls-files", "--unmerged"]).is_empty());
    world.sh("test ! -e ../marks/kill").ok();
    assert!(!world.log().contains("left as it is"));
}

#[test]
fn a_checkout_that_is_killed_with_its_lock_taken_needs_nobody() {
    let world = with_mortal_checkouts();
    world.config("gates: ['true']");
    let all_were_killed = || world.sh("test -z \"$(find ../marks -name 'kill*')\"").ok();

    ["kill-1", "kill-2"].into_iter().for_each(|mark| world.mark(mark));
    world.sling("ada", "echo a > a.txt", &[]);
    require_work(&world, "a.txt");
    all_were_killed();

    // The second landing finds the gates' worktree there, and empties it.
    world.branch("b", "touch b").branch("c", "touch c").merge_branches(&["b"]).ok();
    world.mark("kill-3");
    world.merge_branches(&["c"]).ok();
    all_were_killed();
}

#[test]
fn the_lock_of_a_live_git_is_left_to_it() {
    use std::io::{BufRead, BufReader, Write};
    let world = World::new();
    world.git(["branch", "old"]);
    let mut git = world
        .command("git")
        .args(["update-ref", "--stdin"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut answers) = (git.stdin.take().unwrap(), BufReader::new(git.stdout.take().unwrap()).lines());
    input.write_all(b"start\ndelete refs/heads/old\nprepare\n").unwrap();
    assert_eq!(answers.nth(1).unwrap().unwrap(), "prepare: ok");

    world.sling("ada", "echo a > a.txt", &[]);
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert!(world.repo.join(".git/packed-refs.lock").exists());
    input.write_all(b"commit\n").unwrap();
    drop(input);
    assert!(git.wait().unwrap().success());
    require_work(&world, "a.txt");
}

#[test]
fn a_worktree_that_a_killed_git_half_made_is_made_again() {
    let world = World::new();
    world.sling("first", "sw done --no-changes", &[]);
    world.wait(0);
    let path = world.sw(["path", "first"]).text();
    world.sw(["clean"]).ok();
    let record = world.repo.join(".git/worktrees/half");
    world.write(record.join("locked"), "initializing\n").write(record.join("commondir"), "");
    world.write(record.join("gitdir"), &format!("{path}/.git\n"));
    world.write(format!("{path}/.git"), &format!("gitdir: {}\n", record.display()));

    world.sling("ada", "echo a > a.txt", &[]);
    require_work(&world, "a.txt");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_starts_nothing_and_loses_nothing() {
    const ON_SMALL_DISK: &str = "SW_TEST_ON_SMALL_DISK";
    if std::env::var_os(ON_SMALL_DISK).is_none() {
        // The test runs itself again, with a small file system that only it can see as its temporary folder.
        let disk = tempfile::tempdir().unwrap();
        let mut again = std::process::Command::new("unshare");
        again.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            r#"mount -t tmpfs -o size=400m tmpfs "$TMPDIR" && exec "$@""#,
            "sh",
        ]);
        again.arg(std::env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
        let output = again.env("TMPDIR", disk.path()).env(ON_SMALL_DISK, "1").output().unwrap();
        crate::support::ran::Ran::new("unshare".to_owned(), &output).ok().says("1 passed");
        return;
    }
    let world = World::new();
    world.config("max_workers: 1\nwatchdog: {restarts: 0}");
    // It needs more than the spare room, which sw gives up whenever it next writes.
    let first_turn = r#"echo a > a.txt; mark begun; await go; fallocate -l 2M "$WORLD/build""#;
    world.sling("ada", &format!("if [ $TURN = 1 ]; then {first_turn}; fi; echo b > b.txt"), &[]);
    world.sling("bob", "echo c > c.txt", &[]);
    world.await_mark("begun");
    world.sh("head -c 400M /dev/zero > ../filler").fails("No space left");
    world.sh("touch ../marks/go").ok();
    world.until_state("ada", "needs_you");
    world.wait(3).says("is full");
    world.expect("ada", "needs_you", "free some space");
    world.expect("bob", "pending", "");

    world.sh("rm ../filler").ok();
    world.until_state("bob", "done");
    world.sw(["resume"]).ok();
    require_work(&world, "a.txt\nb.txt");
    world.sw(["doctor"]).ok();

    // It is named even when all that is left waits in line for a slot.
    world.sling("holder", "mark holding; await never", &[]);
    world.sling("last", "echo d > d.txt", &[]);
    world.await_mark("holding");
    world.until("last is in line", || world.task("last")["reason"].to_string().contains("free slot"));
    world.sh("head -c 400M /dev/zero > ../filler").fails("No space left");
    world.sw(["stop", "holder"]).ok();
    world.sw(["wait", "last"]).exits(3).says("is full");
    world.sw(["wait", "bob"]).ok();
    world.sh("rm ../filler").ok();
}

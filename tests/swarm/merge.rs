//! The queue: order, batches, gates and the commits that it makes.

use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use crate::support::World;
use crate::support::ran::Ran;
use crate::support::world::SW;

/// Counts its runs, and fails on a tree that has a file named `bad`.
pub const COUNTING_GATE: &str = r#"gates: ['echo >> "$WORLD/marks/gate.runs"; ! ls bad']"#;
/// Marks `gating`, and then waits for the test to mark `go`.
pub const WAITING_GATE: &str =
    r#"{quick_gates: [], gates: [': > "$WORLD/marks/gating"; until [ -e "$WORLD/marks/go" ]; do sleep 0.02; done']}"#;

/// What the tests of landing share.
impl World {
    /// Makes a branch from trunk with one commit of what the script does, away from the user's checkout.
    #[track_caller]
    pub fn branch(&self, name: &str, script: &str) -> &Self {
        self.sh(&format!("git branch {name} trunk")).ok();
        self.extend_branch(name, script)
    }

    #[track_caller]
    pub fn extend_branch(&self, name: &str, script: &str) -> &Self {
        let commit = format!("{script}\ngit add -A; git commit -qm 'Work of {name}'");
        self.sh(&format!(
            "set -e; git worktree add -q ../side {name}; (cd ../side; {commit}); git worktree remove -f ../side"
        ))
        .ok();
        self
    }

    pub fn merge_branches(&self, branches: &[&str]) -> Ran {
        self.sw(["merge", "--branch"].into_iter().chain(branches.iter().copied()))
    }

    /// Starts a command that `finish` waits for.
    pub fn begin(&self, args: &[&str]) -> Child {
        self.command(SW).args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn trunk(&self) -> String {
        self.git(["rev-parse", "trunk"])
    }

    pub fn files_on_trunk(&self) -> String {
        self.git(["ls-tree", "-r", "--name-only", "trunk"]).replace('\n', " ")
    }

    /// `git status`, but for the config that every world has.
    pub fn changes(&self) -> String {
        self.git(["status", "--porcelain", "--", ":!.sw"])
    }

    pub fn gate_runs(&self) -> usize {
        std::fs::read(self.root.join("marks/gate.runs")).map_or(0, |lines| lines.len())
    }

    pub fn executable(&self, path: &str, script: &str) -> &Self {
        self.write(path, &format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(self.repo.join(path), std::fs::Permissions::from_mode(0o755)).unwrap();
        self
    }
}

pub fn finish(child: Child) -> Ran {
    Ran::new("a command in the background".to_owned(), &child.wait_with_output().unwrap())
}

/// Fifty branches that each add a file, of which one may be `bad`.
fn fifty_branches(bad: Option<usize>) -> (World, Vec<String>) {
    let world = World::new();
    let (mut stream, mut names) = (String::new(), Vec::new());
    for n in 0..50 {
        let path = if bad == Some(n) { "bad".to_owned() } else { format!("src/{n}.txt") };
        stream +=
            &format!("commit refs/heads/b{n}\ncommitter T <t@example.com> 1 +0000\ndata 0\nfrom refs/heads/trunk\n");
        stream += &format!("M 644 inline {path}\ndata 0\n\n");
        names.push(format!("b{n}"));
    }
    world.config(COUNTING_GATE).write("../stream", &stream).sh("git fast-import --quiet < ../stream").ok();
    (world, names)
}

#[test]
fn a_task_lands_as_a_merge_commit_and_the_checkout_follows() {
    let world = World::new();
    let task = world.config("gates: [test -f a.txt]").sling("ada", "echo hello > a.txt", &[]);
    world.wait(0);
    let before = world.trunk();
    let report = world.sw(["merge", "ada", "--json"]).json();

    assert_eq!(report["landings"][0]["commit"], world.trunk());
    assert_eq!(report["landings"][0]["tier"], "clean");
    assert_eq!(
        world.git(["rev-parse", "trunk^1", "trunk^2"]),
        format!("{before}\n{}", world.git(["rev-parse", "sw/ada"]))
    );
    assert_eq!(world.git(["log", "-1", "--format=%an %(trailers:key=Sw-Task)"]), format!("Test Sw-Task: {task}"));
    assert_eq!((world.read("a.txt").as_str(), world.changes().as_str()), ("hello\n", ""));
    world.expect("ada", "landed", "");
    world.sw(["merge", "ada"]).ok().says("landed on trunk");
    world.sw(["merge", "--all"]).ok().says("nothing is ready");
    assert_eq!(report["landings"][0]["commit"], world.trunk());
    world.git(["fsck", "--strict"]);
}

#[test]
fn fifty_branches_land_in_order_with_one_gate_run() {
    let (world, names) = fifty_branches(None);
    world.merge_branches(&names.iter().map(String::as_str).collect::<Vec<_>>()).ok();

    assert_eq!(world.gate_runs(), 1);
    let landed = world.git(["log", "--reverse", "--merges", "--format=%(trailers:key=Sw-Branch,valueonly,separator=)"]);
    assert_eq!(landed.lines().collect::<Vec<_>>(), names);
    assert_eq!(world.changes(), "");
}

#[test]
fn one_bad_branch_among_fifty_costs_at_most_eleven_gate_runs() {
    for bad in [0, 23, 49] {
        let (world, names) = fifty_branches(Some(bad));
        world
            .merge_branches(&names.iter().map(String::as_str).collect::<Vec<_>>())
            .fails(&format!("b{bad} is refused"));

        assert!(world.gate_runs() <= 11, "{} runs", world.gate_runs());
        assert_eq!(world.git(["branch", "--no-merged", "trunk", "--format=%(refname:short)"]), format!("b{bad}"));
    }
}

#[test]
fn of_two_tasks_that_fail_only_together_the_later_goes_back_with_the_output() {
    let world = World::new();
    world.config("gates: ['if [ -e a ] && [ -e b ]; then echo a and b clash; exit 1; fi']");
    world.sling("ada", "touch a", &[]);
    world.sling("bob", "if [ $TURN = 1 ]; then touch b; else test -e a; mv b mended; fi", &[]);
    world.sling("cy", "touch c", &[]);
    world.wait(0);
    world.sw(["merge", "--all"]).fails("a and b clash");
    assert_eq!(world.files_on_trunk(), "README.md a c");

    world.wait(0);
    assert!(world.input("bob", 2).contains("a and b clash"));
    world.sw(["merge", "bob"]).ok();
    assert_eq!(world.files_on_trunk(), "README.md a c mended");
}

#[test]
fn a_flaky_gate_is_logged_and_blames_no_branch() {
    let world = World::new();
    world.config(r#"gates: ['! mkdir "$WORLD/marks/flaked"']"#).branch("a", "touch a").branch("b", "touch b");
    world.merge_branches(&["a", "b"]).ok();
    assert!(world.log().contains("flaky gate"));
}

#[test]
fn a_red_target_blames_no_branch_and_its_mending_lets_the_rest_land() {
    let world = World::new();
    world.config(COUNTING_GATE).commit("bad", "").branch("a", "touch a").branch("b", "touch b").branch("fix", "rm bad");
    let before = world.trunk();
    world.merge_branches(&["a", "b"]).fails("trunk is already red");
    assert_eq!(world.trunk(), before);
    assert_eq!(world.status()["needs_you"].as_array().unwrap().len(), 2);

    world.merge_branches(&["fix"]).ok();
    world.wait(0);
    assert_eq!(world.files_on_trunk(), "README.md a b");
}

#[test]
fn a_gate_that_never_ends_is_ended_with_its_children_and_the_queue_goes_on() {
    let world = World::new();
    let gate = r#"if [ -e hang ]; then sleep 600 & echo $! > "$WORLD/marks/pid"; wait; fi; ! read answer"#;
    world.config(&format!("gate_timeout: 2s\ngates: ['{gate}']")).branch("slow", "touch hang").branch("b", "touch b");
    world.merge_branches(&["slow", "b"]).fails("timed out after 2s");

    assert_eq!(world.files_on_trunk(), "README.md b");
    assert!(!sw::sys::process_tree::is_running(world.read("../marks/pid").trim().parse().unwrap()));
}

#[test]
fn a_commit_of_the_users_and_a_second_merge_during_the_gates_are_both_kept() {
    let world = World::new();
    world.config(WAITING_GATE).branch("a", "touch a").branch("b", "touch b");
    let first = world.begin(&["merge", "--branch", "a"]);
    world.await_mark("gating");
    let second = world.commit("mine", "").begin(&["merge", "--branch", "b"]);
    world.until("both are in the queue", || world.status()["queue"].as_array().unwrap().len() == 2);
    world.mark("go");

    finish(first).ok();
    finish(second).ok();
    assert_eq!((world.files_on_trunk().as_str(), world.changes().as_str()), ("README.md a b mine", ""));
}

#[test]
fn a_task_that_is_dropped_or_reopened_during_the_gates_does_not_land() {
    let world = World::new();
    world.config(WAITING_GATE).sling("ada", "touch a", &[]);
    world.sling("bob", "touch b$TURN", &[]);
    world.sling("cy", "touch c", &[]);
    world.wait(0);
    let merge = world.begin(&["merge", "--all"]);
    world.await_mark("gating");
    world.sw(["drop", "ada"]).ok();
    world.sw(["nudge", "bob", "One more thing."]).ok();
    assert_eq!(world.status()["queue"].as_array().unwrap().len(), 1);
    world.mark("go");

    finish(merge).fails("was dropped before it landed").says("was reopened before it landed");
    assert_eq!(world.files_on_trunk(), "README.md c");
}

#[test]
fn a_coordinator_that_is_stopped_ends_the_wait_and_goes_on_at_its_next_start() {
    let world = World::new();
    let merge = world.config(WAITING_GATE).branch("a", "touch a").begin(&["merge", "--branch", "a"]);
    world.await_mark("gating");
    world.sw(["coordinator", "stop"]).ok();
    finish(merge).fails("the coordinator is stopped");

    world.mark("go");
    world.sw(["coordinator", "start"]).ok();
    world.wait(0);
    assert_eq!(world.files_on_trunk(), "README.md a");
}

#[test]
fn work_waits_for_what_it_is_built_on_and_stays_out_if_that_is_refused() {
    let world = World::new();
    world.config(&format!("quick_gates: []\n{COUNTING_GATE}"));
    let first = world.sling("ada", "if [ $TURN = 1 ]; then touch bad; else await mend; mv bad a; fi", &[]);
    world.sling("bob", "touch b", &["--after", &first]);
    world.wait(0);
    world.sw(["merge", "bob"]).fails(&format!("it is built on {first}, which has not landed"));
    world.sw(["merge", "ada", "bob"]).fails("goes back to its agent").says("(sw/bob) is held");
    assert_eq!(world.files_on_trunk(), "README.md");

    world.mark("mend");
    world.until_state("ada", "done");
    world.sw(["merge", "bob", "ada"]).ok();
    assert_eq!(world.files_on_trunk(), "README.md a b");
}

#[test]
fn automatic_landing_stops_at_a_change_to_the_settings() {
    let world = World::new();
    world.config("merge: {auto: true}").sling("ada", "touch a", &[]);
    world.sling("bob", "mkdir -p .sw/agents; echo Be brief. > .sw/agents/builder.md", &[]);
    world.wait(3);
    world.expect("bob", "needs_you", "it changes sw's own settings");
    assert_eq!(world.files_on_trunk(), "README.md a");

    world.sw(["merge", "bob"]).ok();
    world.wait(0);
    assert_eq!(world.files_on_trunk(), ".sw/agents/builder.md README.md a");
}

#[test]
fn a_leads_children_land_in_its_worktree_and_the_lead_lands_as_one() {
    let world = World::new();
    let lead = "if [ $TURN = 1 ]; then sw sling 'part one' --name one; sw sling 'part two' --name two; fi";
    world.script("any", "touch $SW_AGENT").sling("lea", lead, &["--capability", "lead"]);
    world.wait(0);
    assert!(std::path::Path::new(&world.sw(["path", "lea"]).text()).join("two").exists());

    world.sw(["merge", "--all"]).ok();
    assert_eq!(world.files_on_trunk(), "README.md one two");
    assert_eq!(world.git(["rev-list", "--count", "--first-parent", "trunk"]), "2");
}

#[test]
fn skipped_gates_are_recorded() {
    let world = World::new();
    world
        .config(COUNTING_GATE)
        .branch("a", "touch bad")
        .sw(["merge", "--branch", "a", "--skip-gates"])
        .ok()
        .says("unchecked");
    assert_eq!(world.gate_runs(), 0);
    assert!(world.git(["log", "-1"]).contains("Sw-Gates: skipped") && world.log().contains("unchecked"));
}

#[test]
fn a_bad_name_or_an_agent_as_the_caller_queues_nothing() {
    let world = World::new();
    world.branch("a", "touch a").merge_branches(&["a", "nope"]).fails("there is no branch named nope");
    world.merge_branches(&["trunk"]).fails("cannot be merged into itself");
    world.sw(["merge", "--branch", "a", "--into", "nope"]).fails("there is no branch named nope");
    world.sling(
        "ada",
        "sw merge --branch a 2> \"$WORLD/marks/said\" || sw undo ada 2>> \"$WORLD/marks/said\" || sw fail no",
        &[],
    );
    world.wait(1);
    assert_eq!(world.read("../marks/said").matches("is for a person").count(), 2);
    world.sw(["merge", "ada"]).fails("has not been checked");
    assert_eq!(world.files_on_trunk(), "README.md");
}

#[test]
fn a_failure_of_git_holds_that_entry_with_the_step_and_gits_words() {
    let world = World::new();
    let alien = world.git(["commit-tree", "-m", "Unrelated", "trunk^{tree}"]);
    world.branch("b", "touch b").git(["branch", "alien", &alien]);
    let ran = world.merge_branches(&["alien", "b"]).fails("merging alien into trunk");
    ran.says("unrelated histories").says("sw merge --branch alien");
    assert_eq!(world.files_on_trunk(), "README.md b");
}

#[test]
fn the_users_signing_holds_and_its_failure_is_named() {
    let world = World::new();
    world.branch("a", "touch a").branch("b", "touch b").executable("../signer", "echo the card is missing >&2; exit 1");
    world.git(["config", "commit.gpgSign", "true"]);
    world.git(["config", "gpg.program", world.root.join("signer").to_str().unwrap()]);
    world.merge_branches(&["a", "b"]).fails("signing the commit failed");
    assert_eq!(world.files_on_trunk(), "README.md");

    let signature = "-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n";
    world.executable(
        "../signer",
        &format!("cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '{signature}'"),
    );
    world.sw(["merge", "--all"]).ok();
    for commit in ["trunk", "trunk^"] {
        assert!(world.git(["cat-file", "commit", commit]).contains("gpgsig -----BEGIN PGP"));
    }
}

#[test]
fn a_sha256_repository_with_no_identity_lands_too() {
    let world = World::empty();
    world.git(["init", "--quiet", "--initial-branch=trunk", "--object-format=sha256"]);
    world.commit("d/list", "1\n2\n3\n4\n5\n").branch("a", "touch d/a; echo 6 >> d/list").branch("b", "touch d/b");
    world.commit("d/list", "0\n1\n2\n3\n4\n5\n").write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    world.merge_branches(&["a", "b"]).ok();
    assert_eq!(
        (world.read("d/list").as_str(), world.files_on_trunk().as_str()),
        ("0\n1\n2\n3\n4\n5\n6\n", "d/a d/b d/list")
    );
}

#[test]
fn a_commit_added_to_a_finished_task_lands_only_with_its_branch() {
    let world = World::new();
    for name in ["ada", "bob"] {
        world.sling(name, "touch $SW_AGENT", &[]);
        world.wait(0);
        world.sh(&format!("cd \"$(sw path {name})\" && touch {name}-later && git add . && git commit -qm Later")).ok();
    }
    world.sw(["merge", "ada"]).ok().says("sw/ada has changed since its work was checked");
    world.merge_branches(&["sw/bob"]).ok();
    world.expect("bob", "landed", "");
    assert_eq!(world.files_on_trunk(), "README.md ada bob bob-later");
}

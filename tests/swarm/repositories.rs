//! Repositories as people really have them.

use std::io::Write;

use crate::support::World;
use crate::support::world::SW;

const ADD_A_FILE: &str = "echo a > a.txt";

#[track_caller]
pub fn lands(world: &World, script: &str) {
    world.sling("ada", script, &[]);
    world.wait(0);
    world.sw(["merge", "--all"]).ok();
    world.expect("ada", "landed", "");
}

fn hook(world: &World, path: &str, script: &str) {
    world.write(path, &format!("#!/bin/sh\n{script}\n")).sh(&format!("chmod +x {path}")).ok();
}

#[test]
fn work_lands_on_the_branch_that_it_was_slung_from() {
    let world = World::new();
    world.git(["branch", "main"]);
    let main = world.git(["rev-parse", "main"]);
    lands(world.commit("later.txt", "later\n"), "cp later.txt a.txt");

    assert_eq!((world.read("a.txt"), world.git(["rev-parse", "main"])), ("later\n".to_owned(), main));
    assert!(!world.input("ada", 1).contains("main"));
}

#[test]
fn a_bare_repository_and_its_worktrees_share_one_store() {
    let mut world = World::new();
    world.config("worktree: {setup: 'echo ran > \"$WORLD/marks/setup\"'}");
    world.sh("git clone -q --bare . ../bare.git && cd ../bare.git && git worktree add -q ../one trunk && git worktree add -q -b side ../two").ok();
    world.sh("mv .sw ../one/").ok();
    world.repo = world.root.join("two");
    lands(&world, ADD_A_FILE);

    world.await_mark("setup");
    assert_eq!(world.read("a.txt"), "a\n");
    assert!(!world.root.join("one/a.txt").exists());
    for folder in ["../one", "../bare.git", "../bare.git/refs"] {
        assert_eq!(world.sw(["--project", folder, "status", "--json"]).json()["tasks"][0]["state"], "landed");
    }
    world.repo = world.root.join("bare.git");
    world.sling("bob", "echo b > b.txt", &["--land"]);
    world.wait(0);
    assert_eq!(world.read("../one/b.txt"), "b\n");
}

#[test]
fn the_repositorys_hooks_run_and_its_config_is_unchanged() {
    let world = World::new();
    hook(&world, ".husky/pre-commit", "! git diff --cached | grep TODO || { echo no TODOs please; exit 1; }");
    world.sh("git add .husky && git commit -qnm Hooks && git config core.hooksPath .husky").ok();
    let config = world.read(".git/config");
    lands(&world, "if [ $TURN = 1 ]; then echo TODO; else echo finished; fi > a.txt");
    world.sw(["clean", "--all"]).ok();

    assert!(world.input("ada", 2).contains("no TODOs please"));
    assert_eq!((world.read("a.txt"), world.read(".git/config")), ("finished\n".to_owned(), config));
}

#[test]
fn a_hook_that_rejects_everything_fails_the_task_and_loses_nothing() {
    let world = World::new();
    hook(&world, ".git/hooks/pre-commit", "echo never; exit 1");
    world.config("gate_retries: 1").sling("ada", ADD_A_FILE, &[]);
    world.wait(1);
    world.expect("ada", "failed", "never");
    let saved = world.git(["for-each-ref", "--count=1", "--format=%(refname)", "refs/sw/saved"]);
    assert_eq!(world.git(["show", &format!("{saved}:a.txt")]), "a");
}

#[test]
fn a_signer_that_fails_is_named_and_the_work_goes_on_once_it_is_mended() {
    let world = World::new();
    world.sh("git config commit.gpgsign true && git config gpg.program false").ok();
    world.sling("ada", ADD_A_FILE, &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "signing");

    world.git(["config", "commit.gpgsign", "false"]);
    world.sw(["sling", "ada"]).ok();
    world.wait(0);
    assert_eq!((world.git(["show", "sw/ada:a.txt"]), world.turns("ada")), ("a".to_owned(), 1));
}

#[test]
fn no_git_identity_is_needed() {
    let world = World::new();
    world.write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    lands(&world, "echo a > a.txt; git add -A; git commit -qm Mine; echo b > b.txt");
    assert_eq!(world.read("a.txt") + &world.read("b.txt"), "a\nb\n");
}

#[test]
fn variables_that_point_elsewhere_reach_no_child() {
    let world = World::new();
    world.sh("git init -q ../other && cd ../other && echo x > x && git add x").ok();
    let other = || world.sh("cd ../other; find . -type f -exec cksum {} + | sort").text();
    let before = other();
    let sees_none = "! env | grep -E \"^(GIT_DIR|GIT_INDEX_FILE|CLAUDECODE)=\"";
    world.config(&format!("gates: ['{sees_none}']")).script("ada", &format!("{sees_none} || exit 1; echo a > a.txt"));
    let mut sling = world.command(SW);
    sling
        .env("GIT_DIR", world.root.join("other/.git"))
        .env("GIT_INDEX_FILE", world.root.join("other/.git/index"))
        .env("CLAUDECODE", "1");
    world.run(sling.args(["--project", ".", "sling", "add a file", "--name", "ada", "--land"])).ok();
    world.wait(0);
    assert_eq!((world.read("a.txt"), other()), ("a\n".to_owned(), before));
}

#[test]
fn fifteen_slings_at_once_get_fifteen_worktrees() {
    let mut world = World::new();
    world.sh("git clone -q . ../clone").ok();
    world.repo = world.root.join("clone");
    world.config("max_workers: 15").script("any", "echo \"$PWD $SW_PORT\" > $SW_AGENT.txt");
    world.sh("for n in $(seq 15); do sw sling \"task $n\" & jobs=\"$jobs $!\"; done; for job in $jobs; do wait $job || exit 1; done").ok();
    world.wait(0);
    world.sw(["merge", "--all"]).ok();

    assert_eq!(world.sh("cat builder-*.txt | sed 's/ [0-9]*$//' | sort -u | wc -l").text().trim(), "15");
    assert_eq!(world.sh("cat builder-*.txt | sed 's/.* //' | sort -u | wc -l").text().trim(), "15");
    assert_eq!(world.sw(["log", "--errors"]).text(), "");
}

#[test]
fn branches_are_found_when_their_refs_are_packed() {
    let world = World::new();
    world.sh("git branch sw/taken && git branch old/trunk && git commit -q --allow-empty -m Later && git pack-refs --all").ok();
    world.sw(["sling", "do it", "--name", "taken"]).fails("the branch sw/taken exists");
    lands(&world, "git log -1 --format=%s > a.txt");
    assert_eq!(world.read("a.txt"), "Later\n");
}

#[test]
fn a_branch_named_sw_is_refused_before_anything_is_stored() {
    let world = World::new();
    world.git(["branch", "sw"]);
    world.sw(["sling", "do it"]).fails("git branch -m sw");
    assert!(!world.repo.join(".git/sw").exists());
}

#[test]
fn a_post_checkout_hook_that_fails_is_logged_and_holds_nothing_up() {
    let world = World::new();
    hook(&world, ".git/hooks/post-checkout", "echo no node_modules; exit 1");
    world.config("gates: [test -f a.txt]");
    lands(&world, "git checkout -q --detach || true; echo a > a.txt");
    assert_eq!(world.read("a.txt"), "a\n");
    assert!(world.log().contains("no node_modules"));
}

#[test]
fn a_file_outside_a_sparse_checkout_lands_and_deletes_nothing() {
    let world = World::new();
    world.commit("near/a", "a\n").commit("far/b", "b\n").git(["sparse-checkout", "set", "near", ".sw"]);
    lands(&world, "test ! -e far; mkdir far; echo c > far/c");
    assert_eq!(world.git(["ls-tree", "-r", "--name-only", "trunk"]), "README.md\nfar/b\nfar/c\nnear/a");
}

#[test]
fn work_lands_is_undone_and_comes_back_under_reftable_whose_one_lock_all_share() {
    let world = World::empty();
    let version = world.git(["version"]);
    let minor: Option<u32> =
        version.strip_prefix("git version 2.").and_then(|rest| rest.split('.').next()?.parse().ok());
    if minor.is_some_and(|minor| minor < 47) {
        // The harness would swallow `eprintln!`.
        return writeln!(std::io::stderr(), "NOT TESTED: reftable needs git 2.47, and this is {version}").unwrap();
    }
    world.git(["init", "--quiet", "--initial-branch=trunk", "--ref-format=reftable"]);
    world.commit("README.md", "A project.\n").config("gates: [test -f README.md]\nworktree: {keep: [cache]}");
    let kill_once =
        r#"if [ $1 = prepared ] && grep -q heads/trunk && mkdir "$WORLD/marks/killed"; then kill -9 $PPID; fi"#;
    hook(&world, ".git/hooks/reference-transaction", kill_once);
    let behind_a_lock = r#"lock=$SW_PROJECT/reftable/tables.list.lock; echo a > a.txt; git add a.txt
        touch "$lock"; (sleep 0.5; rm "$lock") & git commit -qm Mine; wait"#;
    lands(&world, behind_a_lock);
    assert_eq!((world.read("a.txt").as_str(), world.turns("ada")), ("a\n", 1));
    assert!(world.log().contains("tables.list.lock, which a killed git left"));
    world.sw(["undo", "ada"]).ok();
    assert_eq!((world.files_on_trunk().as_str(), world.changes().as_str()), ("README.md", ""));

    world.sling("bob", "echo b > b.txt; git add b.txt; git commit -qm B; echo c > c.txt; sw fail later", &[]);
    world.wait(1);
    world.git(["update-ref", "-d", "refs/heads/sw/bob"]);
    world.sw(["clean", "--all", "--force"]).ok();
    assert_eq!(
        (world.git(["worktree", "list"]).lines().count(), world.git(["branch", "--list", "sw/*"])),
        (1, "".into())
    );
    let restored = |agent, file: &str| world.read(format!("{}/{file}", world.sw(["restore", agent]).text()));
    assert_eq!([restored("ada", "a.txt"), restored("bob", "b.txt"), restored("bob", "c.txt")], ["a\n", "b\n", "c\n"]);
}

#[test]
fn the_gates_see_the_candidate_what_its_hook_makes_and_nothing_of_an_earlier_run() {
    let world = World::new();
    world.sh("git init -q ../lib && cd ../lib && echo lib > lib.txt && git add . && git commit -qm Lib").ok();
    world.sh("git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm Sub").ok();
    let gate = r#"find . -name .git -prune -o -type f -print | sort | xargs grep -H . | grep -v gitmodules > "$WORLD/marks/seen"
        mkdir -p lib/cache lib/deps; echo old | tee README.md stray staged lib/lib.txt lib/stray lib/cache/kept lib/deps/kept; git add staged"#;
    world.write("../gate", gate).config(r#"{gates: ['sh "$WORLD/gate"'], worktree: {keep: [lib/cache, '**/deps']}}"#);
    for name in ["a", "b"] {
        world.branch(name, &format!("echo new > {name}"));
    }
    hook(&world, ".git/hooks/post-checkout", "echo $3 > hooked");
    world.merge_branches(&["a"]).ok();
    world.merge_branches(&["b"]).ok();
    let files = "./README.md:A project.\n./a:new\n./b:new\n./hooked:1\n./lib/cache/kept:old\n./lib/deps/kept:old\n";
    assert_eq!(world.read("../marks/seen"), format!("{files}./lib/lib.txt:lib\n"));

    world.sh("git rm -q lib && git commit -qm Gone && git branch c $(git commit-tree -p HEAD -m C HEAD^{tree})").ok();
    world.config(r#"gates: ['test ! -e lib']"#).merge_branches(&["c"]).ok();
}

#[test]
fn a_worktree_is_one_that_git_would_have_made() {
    let world = World::new();
    world.sling("ada", ADD_A_FILE, &[]);
    world.wait(0);
    let worktree = world.sw(["path", "ada"]).text();
    assert_eq!(world.sh("git worktree prune -v 2>&1 && git worktree repair 2>&1 && git fsck 2>&1").text(), "");
    let links = format!("cat '{worktree}/.git' .git/worktrees/*/gitdir .git/worktrees/*/commondir");
    let ours = world.sh(&links).text();

    world.git(["worktree", "remove", &worktree]);
    world.git(["worktree", "add", "--quiet", &worktree, "sw/ada"]);
    assert_eq!(world.sh(&links).text(), ours);
}

/// Leaves `ada` done, and `bob` failed with a file that is not committed.
fn stopped_with_work_in_hand() -> World {
    let world = World::new();
    world.sling("ada", "echo $TURN > a.txt", &[]);
    world.sling("bob", "[ $TURN = 2 ] || { echo draft > b.txt; sw fail later; }", &[]);
    world.wait(1);
    world.sw(["coordinator", "stop"]).ok();
    world
}

#[test]
fn a_moved_repository_keeps_its_worktrees_and_its_config() {
    let mut world = stopped_with_work_in_hand();
    let worktree = world.agent("bob")["worktree"].clone();
    world.sh("mv ../my.app ../renamed").ok();
    world.repo = world.root.join("renamed");
    assert_eq!(world.agent("bob")["worktree"], worktree);

    world.sh("sw sling bob && sw nudge ada again").ok();
    world.wait(0);
    world.sw(["merge", "--all"]).ok();
    assert_eq!(world.read("a.txt") + &world.read("b.txt"), "2\ndraft\n");
}

#[test]
fn a_copied_repository_leaves_the_originals_worktrees_alone() {
    let mut world = stopped_with_work_in_hand();
    let original = world.repo.clone();
    world.sh("cp -Rp . ../copy").ok();
    world.repo = world.root.join("copy");
    assert!(world.agent("bob")["worktree"].is_null());
    world.sh("sw merge ada && sw drop bob && sw clean --all --force; sw coordinator stop").ok();
    assert_eq!(world.read("a.txt"), "1\n");

    world.repo = original;
    assert!(!world.repo.join("a.txt").exists());
    assert_eq!(world.sh("git -C \"$(sw path bob)\" status --short").text(), "?? b.txt");
}

#[test]
fn the_commits_that_sw_makes_on_a_tasks_branch_are_signed() {
    let world = World::new();
    let signature = r"-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n";
    let signer = format!(r"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '{signature}'");
    world.executable("../signer", &signer).git(["config", "gpg.program", world.root.join("signer").to_str().unwrap()]);
    world.git(["config", "commit.gpgSign", "true"]);
    world.write(".env", "hidden\n").config("worktree: {copy: [.env]}");
    let first = world.sling("ada", "touch a; git add -f a .env; git commit -qm Forced", &[]);
    world.wait(0);
    world.commit("later", "").sling("bo", "touch b", &["--after", &first]);
    world.wait(0);

    let commits = world.git(["rev-list", "trunk..sw/bo"]);
    assert_eq!(commits.lines().count(), 3);
    for commit in commits.lines() {
        assert!(world.git(["cat-file", "commit", commit]).contains("gpgsig"), "{commit}");
    }
}

#[test]
fn a_signer_finds_no_terminal_to_wait_at_although_sw_was_started_from_one() {
    let world = World::new();
    world.executable("../signer", "read passphrase < /dev/tty").script("ada", ADD_A_FILE);
    world.sh("git config commit.gpgsign true && git config gpg.program \"$WORLD/signer\"").ok();
    let desk = crate::tmux::Desk(&world);
    desk.sh("tmux new-session -d sh -c 'sw sling \"add a file\" --name ada; sleep 600'").ok();

    world.until_state("ada", "needs_you");
    world.expect("ada", "needs_you", "signing");
    assert_eq!(world.read(format!("{}/a.txt", world.sw(["path", "ada"]).text())), "a\n");
}

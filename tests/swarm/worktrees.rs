//! The pool: set-up, copied files, kept folders and reuse.

use crate::support::World;

#[test]
fn a_reused_worktree_has_the_new_commit_the_kept_folders_and_nothing_else() {
    let world = World::new();
    world.commit(".gitignore", "cache\njunk\n");
    world.config("worktree: {keep: [cache], teardown: 'touch \"$WORLD/marks/torn-$SW_SLOT\"'}");
    world.sw(["coordinator", "start"]).ok();
    world.commit("early.txt", "").sling(
        "ada",
        "test -e early.txt; mkdir cache; echo warm > cache/file; echo x > junk; pwd > a.txt",
        &["--land"],
    );
    world.wait(0);
    world.await_mark("torn-1");
    let store = rusqlite::Connection::open(world.repo.join(".git/sw/store.db")).unwrap();
    world.until("the slot is free", || {
        store.prepare("SELECT 1 FROM slots WHERE state = 'free'").unwrap().exists([]).unwrap()
    });
    world.commit("new.txt", "new\n").sling(
        "bob",
        "test ! -e junk; { pwd; cat new.txt cache/file; } > b.txt",
        &["--land"],
    );
    world.wait(0);

    assert_eq!(world.read("b.txt"), world.read("a.txt") + "new\nwarm\n");
}

#[test]
fn copied_files_and_what_set_up_leaves_are_never_committed() {
    let world = World::new();
    world
        .write(".env", "KEY=hidden\n")
        .config("gates: [test -f .env -a -f ready]\nworktree: {copy: [.env], setup: touch ready}");
    world.sling("ada", "wc -l < .env > a.txt; git add -A; git commit -qm All", &[]);
    world.sling("bob", "echo b > b.txt; git add -f .env b.txt; git commit -qm Forced", &[]);
    world.sling("cy", "true", &[]);
    world.wait(1);
    world.expect("cy", "failed", "Nothing was changed");
    world.sw(["merge", "--all"]).ok();

    assert_eq!(world.sh("git log --format= --name-only trunk | sort").text(), "README.md\na.txt\nb.txt");
    assert_eq!(world.read(".env"), "KEY=hidden\n");
}

#[test]
fn a_set_up_that_fails_is_shown_and_no_agent_starts() {
    let world = World::new();
    world.config("worktree: {setup: 'echo no such package; exit 7'}").sling("ada", "echo a > a.txt", &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "no such package");
    assert_eq!(world.turns("ada"), 0);

    world.config("worktree: {setup: 'true'}").sw(["sling", "ada"]).ok();
    world.wait(0);
    assert!(world.input("ada", 1).contains("the task of ada"));
}

#[test]
fn what_the_gates_write_is_not_taken_for_the_agents_work() {
    let world = World::new();
    world.config("gates: ['echo x > report.txt; echo x >> README.md; grep good a.txt']");
    world.commit("a.txt", "good enough\n");
    world.sling("ada", "if [ $TURN = 1 ]; then echo bad; else echo good; fi > a.txt", &[]);
    world.wait(0);
    assert_eq!(world.task("ada")["work"]["files"], serde_json::json!(["a.txt"]));
}

#[test]
fn a_source_folder_named_like_a_kept_one_is_committed() {
    let world = World::new();
    let script = "mkdir -p target src/target; echo built > target/out; echo code > src/target/mod.rs";
    world.config("worktree: {keep: [target]}").sling("ada", script, &["--land"]);
    world.wait(0);
    assert_eq!(world.git(["ls-tree", "-r", "--name-only", "trunk"]), "README.md\nsrc/target/mod.rs");
}

/// Each file that was saved as a copy, as `PATH: CONTENT`.
pub fn copies(world: &World) -> String {
    let saved = world.sw(["restore", "--json"]).json();
    let show = |one: &serde_json::Value| {
        let listed =
            world.sh(&format!("cd {} && grep -r '' . | sed 's/^..//; s/:/: /' | tr -d '\\r' | sort", one["folder"]));
        listed.ok().text()
    };
    saved["copies"].as_array().unwrap().iter().map(show).collect::<Vec<_>>().join("\n")
}

/// Runs the script once the file system's clock has passed the end of the set-up.
pub fn after_the_set_up(script: &str) -> String {
    let (now, set_up) = (r#""$WORLD/marks/now""#, r#""$(git config core.excludesFile)""#);
    format!("until [ {now} -nt {set_up} ]; do touch {now}; done; {script}")
}

#[test]
fn what_a_task_hid_from_git_or_locked_does_not_trouble_the_next() {
    let world = World::new();
    let hide = "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo hidden | tee a b > c
        mkdir -p cache/module; echo x > cache/module/x; chmod -R a-w cache; pwd > \"$WORLD/marks/first\"";
    world.commit("a", "a\n").commit("b", "b\n").commit(".gitignore", "cache\n");
    world.sw(["coordinator", "start", "--exit-when-done"]).ok();
    world.sling("ada", hide, &["--land"]);
    world.wait(0);
    world.until("the worktree is back in the pool", || world.status()["coordinator"].is_null());

    world.sling("bob", "test ! -e cache; echo more | tee -a a b; pwd > second", &["--land"]);
    world.wait(0);
    assert_eq!(world.read("second"), world.read("../marks/first"));
    assert_eq!(world.read("a") + &world.read("b"), "a\nmore\nb\nmore\n");
    assert_eq!(copies(&world), "a: hidden\nb: hidden");
}

#[test]
fn only_real_edits_are_set_aside_however_git_is_configured() {
    let world = World::new();
    world.commit("edited", "a\n").commit("windows", "a\r\n").commit("tool", "");
    world.sh("chmod +x tool && git commit -qam Tool && git config core.fileMode false").ok();
    world.sh("git config core.ignoreStat true && git config core.autocrlf input && git config core.safecrlf true").ok();
    world.sling("ada", r"printf 'b\r\n' > edited; sw fail 'no idea'", &[]);
    world.wait(1);
    assert!(!world.sw(["clean", "--force"]).ok().text().contains("saved as"));
    assert_eq!(copies(&world), "edited: b");
}

#[test]
fn an_edit_to_a_file_that_the_set_up_made_is_set_aside_and_never_comes_back_to_land() {
    let world = World::new();
    let setup = "echo made | tee edited untouched > marked; git update-index --skip-worktree marked";
    world
        .commit("marked", "")
        .write(".env", "secret\n")
        .config(&format!("worktree: {{copy: [.env], setup: {setup:?}}}"));
    let edit = after_the_set_up("echo edit | tee edited > .env");
    world.sling("ada", &format!("{edit}; echo a > a.txt; sw fail 'no idea'"), &[]);
    world.wait(1);
    world.sw(["clean", "--force"]).ok();

    assert_eq!(copies(&world), "edited: edit");
    world.sw(["restore"]).ok().says("copies of files");
    world.sh("git cat-file --batch-all-objects --batch | grep -axE 'made|edit|secret'").exits(1);
    let restored = world.sw(["restore", "ada"]).ok().text();
    assert_eq!(world.git(["-C", &restored, "status", "--porcelain"]), "?? a.txt");
}

#[test]
fn a_commit_on_the_branch_of_a_landed_task_is_saved_when_that_is_taken_up_again() {
    let world = World::new();
    world.sw(["coordinator", "start", "--exit-when-done"]).ok();
    world.sling("ada", "echo $TURN > a.txt", &["--land"]);
    world.wait(0);
    world.until("the worktree is back in the pool", || world.status()["coordinator"].is_null());
    world.git(["checkout", "--quiet", "sw/ada"]);
    let mine = world.commit("mine.txt", "mine\n").git(["rev-parse", "HEAD"]);
    world.sh("git checkout -q trunk && sw sling ada").ok();
    world.wait(0);
    assert!(world.git(["for-each-ref", "--contains", &mine]).contains("refs/sw/saved/ada/"));
}

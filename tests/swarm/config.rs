//! `sw init`, the config, roles, and the errors that must leave nothing behind.

use crate::support::World;

#[track_caller]
fn refuses(world: &World, args: &[&str], message: &str) {
    let files = || world.sh("find . \"$HOME\" | sort").text();
    let before = files();
    world.sw(args.iter().copied()).fails(message).says("hint: ");
    assert_eq!(files(), before);
}

#[test]
fn no_repository_and_no_commit_are_different_errors() {
    let world = World::empty();
    for args in [&["sling", "do it"][..], &["init"], &["coordinator", "start"]] {
        refuses(&world, args, "not a git repository");
    }
    world.git(["init", "--quiet"]);
    for args in [&["sling", "do it"][..], &["init"], &["coordinator", "start"]] {
        refuses(&world, args, "no commit yet");
    }
}

#[test]
fn an_old_git_is_refused_by_version() {
    let mut world = World::new();
    let real = which::which("git").unwrap();
    world.write(
        "../old/git",
        &format!("#!/bin/sh\n[ \"$1\" = --version ] && echo git version 2.37.1 && exit\nexec {real:?} \"$@\"\n"),
    );
    world.sh("chmod +x ../old/git").ok();
    let folder = world.root.join("old");
    refuses(world.prepend_path(&folder), &["sling", "do it"], "needs git 2.38 or later, and this is git 2.37");
}

#[test]
fn a_bad_config_names_the_line_and_the_cause() {
    let world = World::new();
    world.config("gates: [make]\nmax_wokers: 3\n");
    refuses(&world, &["sling", "do it"], "config.yaml, line 2: unknown key `max_wokers`");
    world.sw(["coordinator", "start"]).fails("did you mean `max_workers`?");
    world.sw(["doctor"]).exits(1).says("unknown key `max_wokers`");
    let cases = [
        ("merge:\n  auto: maybe\n", "line 2"),
        ("gates: []\nmaxConcurent: 2\n", "line 2: unknown key `maxConcurent`\nhint: did you mean `max_workers`?"),
        ("max_workers: \"3\"\n", "line 1 needs a whole number"),
        ("gates: []\ntarget:\u{a0}main\n", "line 2 has a no-break space"),
        ("merge:\n  ai: true\n\tauto: true\n", "line 3 is indented with a tab"),
        ("merge:\r  auto: 3\r", "correct `auto: 3`"),
        ("max_cost: 2\n", "the keys here are"),
        ("max_workers: 0\n", "max_workers: 0"),
        ("gates: [a\n", "line"),
        ("watchdog: {stall_after: soon}\n", "not a length of time"),
        ("worktree: {copy: [../secrets]}\n", "not a path inside the checkout"),
        ("runtime: cluade\n", "did you mean `claude`?"),
        ("target: nowhere\n", "no branch named nowhere"),
    ];
    for (yaml, message) in cases {
        refuses(world.config(yaml), &["sling", "do it"], message);
    }
}

#[test]
fn bad_arguments_are_refused_before_anything_is_stored() {
    let world = World::new();
    refuses(world.write("../empty.md", " \n"), &["sling", "do it", "--spec", "../empty.md"], "empty.md is empty");
    world.git(["branch", "sw/older"]);
    refuses(&world, &["sling", "do it", "--capability", "bulder"], "did you mean `builder`?");
    for name in ["../up", "a b", "a.b", "t-1", "", &"x".repeat(65)] {
        refuses(&world, &["sling", "do it", "--name", name], "cannot be an agent's name");
    }
    refuses(&world, &["sling", "do it", "--name", "human"], "reserved");
    refuses(&world, &["sling", "do it", "--name", "older"], "the branch sw/older exists");
    refuses(&world, &["sling", "do it", "--after", "t-9"], "no task or agent named `t-9`");
    refuses(&world, &["sling", "do it", "--into", "trunk~0"], "no branch named trunk~0");
    refuses(&world, &["sling", "oneword"], "more than one word");

    world.sling("ada", "echo a > a.txt", &[]);
    world.sw(["sling", "do it", "--name", "ADA"]).fails("is taken by t-1");
    assert_eq!(world.status()["tasks"].as_array().unwrap().len(), 1);
}

#[test]
fn text_may_start_with_a_dash_and_a_file_may_end_its_lines_with_carriage_returns() {
    let world = World::new();
    for title in ["--verbose is ignored", "- one item", "-h should print help", "-q is loud"] {
        let added = world.sw(["task", "add", title, "--json"]).json();
        assert_eq!(world.task(added["id"].as_str().unwrap())["title"], title);
    }
    world.sw(["sling", "--lnad", "do it"]).exits(2);
    world.sw(["sling", "--verbose is ignored", "--lnad"]).exits(2);

    world.write(".sw/agents/poet.md", "---\raccess: read-only\r---\rAnswer in verse.\r").script("any", "true");
    world.write("../list.md", "# To do\r- an ode\r- a sonnet\r");
    let slung = world.sw(["sling", "--from", "../list.md", "--capability", "poet", "--json"]).json();
    assert_eq!(world.task(slung["tasks"][1]["task"].as_str().unwrap())["title"], "a sonnet");
}

#[test]
fn a_config_reads_the_same_however_it_was_saved() {
    let world = World::new();
    let clean = "# Settings\ngates:\n  - test -f a.txt\n  - true\n\nworktree:\nmerge:\n";
    for yaml in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', "\r\n")), format!("\n\n---\n{clean}\n\n")]
    {
        world.config(&yaml).sw(["doctor"]).ok().says("test -f a.txt; true");
    }
}

#[test]
fn init_detects_the_project_keeps_an_existing_file_and_commits_nothing() {
    let world = World::new();
    world.sh("rm -r .sw").ok();
    world
        .write("package.json", r#"{"scripts": {"test": "jest"}}"#)
        .write("package-lock.json", "{}")
        .write(".env", "KEY=1");
    world.write("deep/staged.txt", "staged").git(["add", "deep"]);
    let head = world.git(["rev-parse", "HEAD"]);
    world.write("../bin/claude", "").sh("chmod +x ../bin/claude").ok();
    world.sh(r#"cd deep && PATH="$WORLD/bin:$PATH" sw init"#).ok();

    let written = world.read(".sw/config.yaml");
    for line in ["  - npm test\n", "setup: npm ci\n", "copy: [.env]\n", "keep: [node_modules]\n", "# runtime: script\n"]
    {
        assert!(written.contains(line), "{written}");
    }
    assert_eq!(
        (world.git(["rev-parse", "HEAD"]), world.git(["diff", "--cached", "--name-only"])),
        (head, "deep/staged.txt".to_owned())
    );
    world.sw(["doctor"]).ok().says("npm test");
    world.config("max_workers: 2\n").sw(["init"]).ok().says("was kept");
    assert_eq!(world.read(".sw/config.yaml"), "max_workers: 2\n");
}

#[test]
fn a_user_adds_a_role_and_overrides_another() {
    let world = World::new();
    world.write(".sw/agents/poet.md", "\u{feff}---\r\naccess: read-only\r\n---\r\nAnswer in verse, {{ name }}.\r\n");
    world.write(".sw/agents/builder.md", "Build it our way.\n");
    world.sling("pat", "sw done --summary 'A rose.'", &["--capability", "poet"]);
    world.sling("ada", "echo a > a.txt", &[]);
    world.wait(0);
    assert!(world.input("pat", 1).contains("Answer in verse, {{ name }}.\n"));
    assert!(
        world.input("ada", 1).contains("Build it our way.") && !world.input("ada", 1).contains("You are a builder")
    );

    world.write(".sw/agents/poet.md", "---\ndescription: verse\nacess: write\n---\nText\n");
    world.sw(["sling", "do it", "--capability", "poet"]).fails("poet.md, line 3: unknown key `acess`");
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let world = World::new();
    world.sw(["task", "add", "A task"]).ok();
    let path = world.repo.join(".git/sw/store.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&path).unwrap();
    for args in [&["status"][..], &["sling", "do it"], &["coordinator", "start"], &["mail", "check", "--inject"]] {
        world.sw(args.iter().copied()).fails("version 99, from a newer sw");
    }
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn gates_cannot_vanish_with_the_config_file() {
    let world = World::new();
    world.config("gates: [test -f a.txt]").sling("ada", "echo a > a.txt", &[]);
    world.wait(0);
    world.sh("mv .sw/config.yaml ..").ok();
    world.sw(["merge", "ada"]).exits(1).says("config.yaml has gone");
    assert!(!world.repo.join("a.txt").exists());
}

#[test]
fn the_gate_that_init_writes_tests_the_worktrees_python_and_not_an_installed_copy() {
    let mut world = World::new();
    world.sh("rm -r .sw").ok();
    world.commit("pytest.ini", "").commit("src/app/__init__.py", "is_sound = True\n");
    world.commit("pytest.py", "import app\nassert app.is_sound\n").commit(".gitignore", "__pycache__\n");
    let installed = world.repo.join("src");
    world.set("PYTHONPATH", installed).sw(["init"]).ok();

    world.branch("bad", "echo 'is_sound = False' > src/app/__init__.py").branch("good", "touch good");
    world.merge_branches(&["bad", "good"]).fails("AssertionError").says("good: landed");
}

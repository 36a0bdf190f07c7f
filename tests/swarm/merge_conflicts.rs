//! Conflicts that need no model: the structural tier, lock files, drivers, and a person.

use crate::merge::COUNTING_GATE;
use crate::support::World;

fn without_models() -> World {
    let world = World::new();
    world.config("merge: {ai: false}");
    world
}

/// The worktree that the reason of the first entry in the queue names.
pub fn conflict_worktree(world: &World) -> String {
    let status = world.status();
    let reason = status["queue"][0]["reason"].as_str().unwrap();
    reason.split_once("resolve that in ").unwrap().1.split_once(", then").unwrap().0.to_owned()
}

#[test]
fn two_new_functions_at_one_place_are_both_kept_and_the_commit_says_so() {
    let world = without_models();
    world.commit("src/lib.rs", "fn zero() {}\n");
    world
        .branch("a", r"printf '\nfn one() {}\n' >> src/lib.rs; chmod +x src/lib.rs")
        .branch("b", r"printf '\nfn two() {}\n' >> src/lib.rs");
    world.merge_branches(&["a", "b"]).ok().says("(structural)");

    assert_eq!(world.read("src/lib.rs"), "fn zero() {}\n\nfn one() {}\n\nfn two() {}\n");
    assert!(world.git(["ls-tree", "trunk", "src/lib.rs"]).starts_with("100755"));
    assert!(world.git(["log", "-1"]).contains("structural: merged src/lib.rs"));
    assert!(world.log().contains("structural: merged src/lib.rs"));
}

#[test]
fn a_conflict_follows_a_rename_and_keeps_crlf() {
    let world = without_models();
    let body = "def a():\r\n    return 1\r\n\r\n\r\ndef b():\r\n    return 2\r\n";
    world.commit("old.py", &format!("import os\r\n\r\n\r\n{body}"));
    let with_import = |name: &str| format!("import os\r\nimport {name}\r\n\r\n\r\n{body}");
    world.write("../a", &with_import("re")).write("../b", &with_import("sys"));
    world.branch("a", "rm old.py; cp ../a new.py").branch("b", "cp ../b old.py").merge_branches(&["a", "b"]).ok();
    assert_eq!(world.read("new.py"), with_import("re\r\nimport sys"));
}

#[test]
fn what_is_not_a_matter_of_text_is_never_guessed() {
    let gitlink =
        |digit: &str| format!("mkdir -p sub; git update-index --add --cacheinfo 160000,{},sub", digit.repeat(40));
    let cases = [
        ("rm f.txt", "echo more >> f.txt", "modify/delete"),
        (r"printf 'a\0' > f.txt", r"printf 'b\0' > f.txt", "binary"),
        ("mv f.txt a.txt", "mv f.txt b.txt", "rename/rename"),
        ("echo 1 > x", "echo 1 > x; chmod +x x", "different modes"),
        ("ln -s a x", "ln -s b x", "symbolic link"),
        ("echo 1 > x", "mkdir x; echo 1 > x/y", "file/directory"),
        (&gitlink("1"), &gitlink("2"), "submodule"),
        ("echo one > f.txt", "echo two > f.txt", "same lines"),
        ("echo a >> Cargo.lock", "echo b >> Cargo.lock", "lock file"),
    ];
    for (ours, theirs, why) in cases {
        let world = without_models();
        world.commit("f.txt", "text\n").branch("a", ours).branch("b", theirs).branch("c", "touch c");
        world.merge_branches(&["a", "b", "c"]).fails(why).says("c: landed");
        assert_eq!(world.status()["queue"][0]["tier"], "human");
        world.merge_branches(&["b"]).fails("its conflict is not resolved");
        assert_eq!(world.git(["branch", "--no-merged", "trunk", "--format=%(refname:short)"]), "b");
    }
}

#[test]
fn the_targets_attributes_and_drivers_apply_whatever_is_checked_out() {
    let world = without_models();
    world.git(["branch", "elsewhere"]);
    world.executable("join.sh", "echo chatter; sort -u \"$1\" \"$2\" -o \"$1\"").git(["add", "join.sh"]);
    world.git(["commit", "--quiet", "--message", "Add a driver"]);
    world.git(["config", "merge.join.driver", "./join.sh %A %B"]);
    world.commit("d/.gitattributes", "u merge=union\nj merge=join\n").commit("d/u", "0\n").commit("d/j", "0\n");
    world.branch("a", "echo 2 | tee d/u d/j").branch("b", "echo 1 | tee d/u d/j").git([
        "checkout",
        "--quiet",
        "elsewhere",
    ]);
    world.sw(["merge", "--branch", "a", "b", "--into", "trunk"]).ok();
    assert_eq!(world.git(["show", "trunk:d/u", "trunk:d/j"]), "2\n1\n1\n2");
}

#[test]
fn a_lock_file_is_made_anew_even_when_its_lines_would_merge() {
    for (first, second) in [("m1", "m2"), ("0", "z")] {
        let world = World::new();
        let setup = "worktree: {setup: 'ls web/deps | cmp - web/yarn.lock'}";
        world.config(&format!("{setup}\nmerge: {{regenerate: {{yarn.lock: 'ls deps > yarn.lock'}}}}"));
        world.sh("mkdir -p web/deps; cd web; touch deps/a deps/b deps/c deps/x; ls deps > yarn.lock; git add .; git commit -qm Deps").ok();
        let add = |name: &str| format!("cd web; touch deps/{name}; ls deps > yarn.lock");
        world.branch("a", &add(first)).branch("b", &add(second)).merge_branches(&["a", "b"]).ok();

        assert_eq!(world.read("web/yarn.lock").trim_end(), world.sh("ls web/deps").text());
        assert!(world.git(["log", "-1"]).contains("structural: regenerated web/yarn.lock"));
    }
}

#[test]
fn a_lock_file_that_cannot_be_made_or_would_lose_the_whole_change_goes_up_a_tier() {
    for (command, why) in
        [("echo no network; false", "no network"), ("'true'", "leaves nothing of the branch's change")]
    {
        let world = World::new();
        world.config(&format!("merge:\n  ai: false\n  regenerate:\n    go.sum: {command}")).commit("go.sum", "0\n");
        world.branch("a", "echo 1 > go.sum").branch("b", "echo 2 > go.sum").merge_branches(&["a", "b"]).fails(why);
        assert_eq!(world.read("go.sum"), "1\n");
    }
}

#[test]
fn an_update_that_only_the_lock_file_holds_is_not_lost_beside_other_work() {
    let world = World::new();
    world.config("merge: {ai: false, regenerate: {go.sum: 'true'}}").commit("go.sum", "left 1.0\nright 1.0\n");
    world.branch("a", "printf 'left 1.1\\nright 1.0\\n' > go.sum");
    world.branch("b", "printf 'left 1.0\\nright 1.1\\n' > go.sum; touch other-work");
    world.merge_branches(&["a", "b"]).fails("keeps `right 1.0`, which the branch replaced");
    assert_eq!(world.git(["ls-files", "other-work"]), "");
}

#[test]
fn a_person_resolves_a_task_in_its_own_worktree() {
    let world = without_models();
    world.commit("lib.rs", "fn zero() {}\n");
    let task = world.sling("ada", r"echo Ada. > README.md; printf '\nfn ada() {}\n' >> lib.rs", &[]);
    world.wait(0);
    world.commit("README.md", "Mine.\n").commit("lib.rs", "fn zero() {}\n\nfn mine() {}\n");
    world.sw(["merge", "ada"]).fails("README.md");
    world.expect("ada", "needs_you", &format!("`sw merge {task}`"));
    let worktree = world.sw(["path", "ada"]).text();
    assert_eq!(conflict_worktree(&world), worktree);
    assert_eq!(world.git(["-C", &worktree, "diff", "--name-only", "--diff-filter=U"]), "README.md");

    world.git(["-C", &worktree, "commit", "--quiet", "--all", "--no-edit"]);
    world.sw(["merge", "ada"]).fails("README.md still has conflict markers");
    world.write(format!("{worktree}/README.md"), "Both.\n").sw(["merge", "ada"]).ok().says("(human)");
    world.wait(0);
    assert_eq!(world.read("README.md"), "Both.\n");
    assert_eq!(world.read("lib.rs"), "fn zero() {}\n\nfn mine() {}\n\nfn ada() {}\n");
}

#[test]
fn a_person_resolves_a_branch_in_a_worktree_of_sws_and_the_gates_still_count() {
    let world = World::new();
    world
        .config(&format!("merge: {{ai: false}}\n{COUNTING_GATE}"))
        .branch("a", "echo A. > README.md")
        .commit("README.md", "Mine.\n");
    let tip = world.git(["rev-parse", "a"]);
    world.merge_branches(&["a"]).fails("a is held");
    world.sh(&format!("cd '{}'; echo Both. > README.md; touch bad; git add bad", conflict_worktree(&world))).ok();
    world.merge_branches(&["a"]).fails("a is refused");
    world.until("the worktree has been saved", || world.sw(["restore"]).ok().text().contains("refs/sw/saved/human/"));

    world.merge_branches(&["a"]).fails("a is held");
    world.write(format!("{}/README.md", conflict_worktree(&world)), "Both.\n").commit("later", "");
    world.merge_branches(&["a"]).ok();
    assert_eq!((world.read("README.md").as_str(), world.git(["rev-parse", "a"])), ("Both.\n", tip));
}

#[test]
fn a_held_branch_that_is_mended_on_its_own_lands() {
    let world = without_models();
    world
        .branch("a", "echo A. > README.md; touch a")
        .commit("README.md", "Mine.\n")
        .merge_branches(&["a"])
        .fails("a is held");
    world.extend_branch("a", "echo Mine. > README.md").merge_branches(&["a"]).ok();
    world.wait(0);
}

#[test]
fn a_dry_run_predicts_each_tier_and_changes_nothing() {
    let world = World::new();
    world
        .commit("lib.rs", "fn zero() {}\n")
        .branch("a", r"printf '\nfn a() {}\n' >> lib.rs; echo A. > README.md; printf 'a\0' > x");
    world
        .branch("b", r"printf '\nfn b() {}\n' >> lib.rs")
        .branch("c", "echo C. > README.md")
        .branch("d", r"printf 'd\0' > x");
    let everything = || world.sh("find . ../home -type f -exec cksum {} + | sort").text();
    let before = everything();
    let predicted = world.sw(["merge", "--dry-run", "--json", "--branch", "a", "b", "c", "d"]).json();

    let tiers: Vec<_> = predicted["landings"].as_array().unwrap().iter().map(|landing| &landing["tier"]).collect();
    assert_eq!(tiers, ["clean", "structural", "ai", "human"]);
    assert_eq!(everything(), before);
}

#[test]
fn merge_file_needs_no_repository_and_serves_git_as_a_driver() {
    let world = World::empty();
    world
        .write("base", "{\n  \"a\": 1\n}\n")
        .write("ours", "{\n  \"a\": 1,\n  \"b\": 2\n}\n")
        .write("theirs", "{\n  \"a\": 1,\n  \"c\": 3\n}\n");
    let merged = world.sw(["merge-file", "base", "ours", "theirs", "--path", "x.json"]).json();
    assert_eq!(merged, serde_json::json!({"a": 1, "b": 2, "c": 3}));
    world.write("rival", "{\n  \"a\": 1,\n  \"b\": 9\n}\n");
    assert_eq!(
        world.sw(["merge-file", "base", "ours", "rival", "--path", "x.json"]).fails("x.json is not merged").stdout,
        ""
    );

    world.git(["init", "--quiet", "--initial-branch=trunk"]);
    world.git(["config", "merge.sw.driver", "sw merge-file --driver --path %P %O %A %B"]);
    world.commit(".gitattributes", "*.json merge=sw\n").commit("x.json", &world.read("base"));
    world
        .branch("a", "cp ../my.app/theirs x.json")
        .branch("b", "cp ../my.app/rival x.json")
        .commit("x.json", &world.read("ours"));
    world.git(["merge", "--quiet", "--no-edit", "a"]);
    assert_eq!(world.sh("cat x.json").json(), merged);
    world.sh("git merge b").exits(1);
    assert!(world.read("x.json").contains("<<<<<<< ours"));
}

#[test]
fn a_lock_file_with_no_command_is_never_merged_by_line_unless_it_has_a_driver() {
    let start = || {
        let world = World::new();
        world.commit("go.sum", "1\n2\n3\n4\n5\n");
        world.branch("a", "echo 6 >> go.sum").commit("go.sum", "0\n1\n2\n3\n4\n5\n");
        world.merge_branches(&["a"]).fails("`merge.regenerate`");
        let worktree = conflict_worktree(&world);
        world.sw(["merge", "--all"]).fails("go.sum is still unmerged");
        assert_eq!(
            (world.read("go.sum").as_str(), &world.status()["agents"]),
            ("0\n1\n2\n3\n4\n5\n", &serde_json::json!([]))
        );
        (world, worktree)
    };
    let (world, worktree) = start();
    world.write(format!("{worktree}/go.sum"), "anew\n").merge_branches(&["a"]).ok().says("(human)");
    assert_eq!(world.read("go.sum"), "anew\n");

    let (world, worktree) = start();
    world.config("merge: {regenerate: {go.sum: echo made > go.sum}}").git(["-C", &worktree, "merge", "--abort"]);
    world.merge_branches(&["a"]).ok();
    assert_eq!(world.read("go.sum"), "made\n");

    let (world, worktree) = start();
    world.commit(".gitattributes", "go.sum merge=union\n").git(["-C", &worktree, "merge", "--abort"]);
    world.merge_branches(&["a"]).ok();
    assert_eq!(world.read("go.sum"), "0\n1\n2\n3\n4\n5\n6\n");
}

#[test]
fn sections_added_at_one_place_both_land_and_a_rule_of_equals_signs_is_no_marker() {
    let world = without_models();
    let (one, two) = ("\n## Install\n\nRun it.\n\n=======\n", "\n## Use\n\nRun it again.\n");
    world.write("../one", one).write("../two", two);
    world.branch("a", "cat ../one >> README.md").branch("b", "cat ../two >> README.md");
    world.merge_branches(&["a", "b"]).ok().says("(structural)");
    assert_eq!(world.read("README.md"), format!("A project.\n{one}{two}"));
}

#[test]
fn a_line_that_the_target_deleted_and_a_branch_edited_is_a_conflict() {
    let world = without_models();
    let files = ["a.txt", "a.py", "CHANGELOG.md", ".gitignore"];
    let write = |text: &str| files.map(|file| format!("printf '{text}' > {file}\n")).concat();
    world.sh(&format!("{}git add a.* C* .gitignore; git commit -qm Add", write(r"a = 1\nb = 2\nc = 3\n"))).ok();
    world.branch("deletes", &write(r"a = 1\nc = 3\n")).branch("edits", &write(r"a = 1\nb = 20\nc = 3\n"));

    let ran = world.merge_branches(&["deletes", "edits"]).fails("edits is held");
    for file in files {
        assert!(ran.stderr.contains(file), "{}", ran.stderr);
        assert_eq!(world.read(file), "a = 1\nc = 3\n");
    }
}

#[test]
fn merging_all_lands_what_is_ready_and_not_what_was_only_previewed() {
    let world = World::new();
    world.branch("previewed", "touch p").sling("ada", "touch a", &[]);
    world.wait(0);
    world.sw(["merge", "--dry-run", "--branch", "previewed"]).ok().says("clean");
    world.sw(["merge", "--all"]).ok();
    assert_eq!(world.files_on_trunk(), "README.md a");
}

#[test]
fn a_lock_file_is_not_merged_by_line_into_a_tasks_branch() {
    let world = World::new();
    world
        .sh("mkdir deps; cd deps; touch b c d e f; ls > ../deps.lock; git add . ../deps.lock; git commit -qm Deps")
        .ok();
    let add = |name: &str| format!("touch deps/{name}; ls deps > deps.lock");
    world.config("gates: ['! ls a.bad b.bad']");
    world.sling("ada", &add("a"), &[]);
    let bob = format!("if [ $TURN = 1 ]; then {}; touch a.bad; else rm a.bad; fi", add("0"));
    world.sling("bob", &bob, &[]);
    world.wait(0);
    world.sh(&format!("{}; touch b.bad; git add deps deps.lock b.bad; git commit -qm More", add("z"))).ok();

    world.sw(["merge", "bob"]).fails("a lock file is never merged by line");
    world.sling("cy", "cp deps.lock seen", &["--after", "ada"]);
    world.wait(3);
    world.expect("cy", "needs_you", "changed deps.lock as trunk or another dependency did");

    world.config("gates: ['! ls a.bad b.bad']\nmerge: {regenerate: {deps.lock: 'echo anew $(ls deps) > deps.lock'}}");
    world.sw(["sling", "cy"]).ok();
    world.sw(["wait", "cy"]).ok();
    assert_eq!(world.git(["show", "sw/cy:seen"]), "anew a b c d e f z");
    assert_eq!(world.task("cy")["work"]["files"], serde_json::json!(["seen"]));

    world.sh(&format!("git -C \"{}\" merge --abort", conflict_worktree(&world))).ok();
    world.sw(["merge", "bob"]).fails("a.bad");
    world.wait(0);
    assert_eq!(world.git(["show", "sw/bob:deps.lock"]), "anew 0 b c d e f z");
    world.sw(["merge", "ada", "cy"]).ok();
    assert_eq!(world.read("deps.lock"), "anew a b c d e f z\n");
}

#[test]
fn a_task_starts_from_its_dependency_as_the_attributes_merge_it() {
    let world = World::new();
    world.commit(".gitattributes", "list merge=union\n").commit("list", "0\n");
    world.sling("ada", "echo 2 >> list", &[]);
    world.wait(0);
    world.commit("list", "0\n1\n").sling("bob", "cp list seen", &["--after", "ada"]);
    world.wait(0);
    assert_eq!(world.git(["show", "sw/bob:seen"]), "0\n1\n2");
}

//! Landing by pull request, with the real `gh` and a real bare remote.

use serde_json::json;

use crate::support::World;
use crate::support::github::GitHub;
use crate::support::world::kill_9;

/// `more` holds further keys of the `pr` section.
pub fn on_github(more: &str) -> (World, GitHub) {
    let mut world = World::new();
    let github = GitHub::join(&mut world);
    world.config(&format!("pr: {{enabled: true, poll: 150ms, settle: 1ms, {more}}}\n"));
    (world, github)
}

#[track_caller]
pub fn until_reason(world: &World, task: &str, text: &str) {
    world.until(&format!("{task} says {text:?}"), || {
        world.task(task)["reason"].as_str().is_some_and(|reason| reason.contains(text))
    });
}

#[track_caller]
pub fn on_remote(world: &World, command: &str) -> String {
    world.sh(&format!("cd ../origin.git && git {command}")).text()
}

/// Somebody else commits to a branch of the remote.
#[track_caller]
pub fn push_as_other(world: &World, branch: &str, script: &str) -> String {
    let commit = format!("git add -A && git commit -qm 'By hand' && git push -q origin HEAD:{branch}");
    world.sh(&format!("cd ../clone && git fetch -q && git checkout -q --detach origin/{branch} && {script} && {commit} && git rev-parse HEAD")).text()
}

/// Kills the coordinator when GitHub has carried out the request and not yet answered it.
fn crash_during(world: &World, github: &GitHub, mutation: &str, cause: impl FnOnce()) {
    let before = github.look()["stalled"].clone();
    github.order("stall", json!({"on": mutation}));
    cause();
    world.until(&format!("sw asks for {mutation}"), || github.look()["stalled"] != before);
    let pid = world.status()["coordinator"]["pid"].clone();
    kill_9(&pid);
    world.until("the coordinator has gone", || world.status()["coordinator"]["pid"] != pid);
    world.sw(["coordinator", "start"]).ok();
}

#[test]
fn a_stack_of_three_goes_through_a_red_check_a_review_and_squash_merges_with_crashes_on_the_way() {
    let (world, github) = on_github("");
    world.commit("private.txt", "not pushed\n");
    let first = "case $TURN in 1) echo 1 > one; echo 'the table is missing' > BUG;; *) await stacked; rm BUG; echo mended > one;; esac";
    let second = r#"case $TURN in
        1) echo 2 > two; git add two; git commit -qm 'Add two'; echo more >> two;;
        *) echo renamed >> two; sw pr reply 1 'Renamed it.';; esac"#;
    crash_during(&world, &github, "createPullRequest", || drop(world.sling("ada", first, &[])));
    world.until("the red check reaches ada", || world.turns("ada") == 2);
    assert_eq!(github.pull(1)["isDraft"], true);
    github.order("set", json!({"checks": "pending"}));
    world.mark("stacked");
    world.sling("bob", second, &["--after", "ada"]);
    world.sling("cy", "test -e two; echo 3 > three", &["--after", "bob"]);
    until_reason(&world, "ada", "waits for its checks");
    world.expect("bob", "pending", "waits for the pull request of t-1 to be green");
    github.order("set", json!({"checks": "file"}));
    world.wait(0);
    let log = world.input("ada", 2);
    assert!(log.contains("the table is missing") && !log.contains("Cleaning up"), "{log}");
    let bases = || [1, 2, 3].map(|number| github.pull(number)["baseRefName"].as_str().unwrap().to_owned());
    assert_eq!(bases(), ["trunk", "sw/ada", "sw/bob"]);
    assert_eq!([1, 2, 3].map(|number| github.pull(number)["isDraft"].clone()), [false; 3]);
    world.expect("cy", "done", "#3 is green, and waits for sw/bob to merge");

    crash_during(&world, &github, "addPullRequestReviewThreadReply", || {
        github.order("thread", json!({"number": 2, "comments": [["writer", "Rename this."]]}));
    });
    world.wait(0);
    assert!(world.input("bob", 2).contains("Rename this."));
    let thread = &github.pull(2)["threads"][0];
    assert_eq!((thread["said"].as_array().unwrap().len(), &thread["isResolved"]), (2, &json!(true)));
    assert!(thread["said"][1]["body"].as_str().unwrap().starts_with("Renamed it."));
    assert_eq!(on_remote(&world, "show sw/cy:two"), "2\nmore\nrenamed");

    github.order("squash", json!({"number": 1}));
    world.until_state("ada", "landed");
    world.wait(0);
    assert_eq!(bases(), ["trunk", "trunk", "sw/bob"]);
    assert_eq!(
        on_remote(&world, "log --format=%s trunk..sw/cy"),
        "the task of cy\nthe task of bob\nthe task of bob\nAdd two"
    );

    github.order("set", json!({"deletesBranches": true}));
    world.sw(["merge", "--all"]).ok();
    assert_eq!(on_remote(&world, "ls-tree --name-only trunk"), "README.md\none\nthree\ntwo");
    assert_eq!(
        on_remote(&world, "log -3 --format=%s trunk"),
        "the task of cy (#3)\nthe task of bob (#2)\nthe task of ada (#1)"
    );
    assert_eq!(["ada", "bob", "cy"].map(|agent| world.turns(agent)), [2, 2, 1]);
    assert_eq!(github.requests("createPullRequest").len(), 3);
    assert!(github.requests("pull1:").iter().any(|query| query.contains("pull3:")), "polling is batched");
    assert_eq!(world.git(["branch", "--list", "sw-base/*"]), "");

    let asked = github.requests("").len();
    world.sling("dee", "echo local > four; sleep 0.5", &["--no-pr", "--land"]);
    world.wait(0);
    assert_eq!(github.requests("").len(), asked, "nothing is open, so nothing is polled");
}

#[test]
fn only_writers_and_named_bots_reach_the_agent_once_each_however_many_pages_there_are() {
    let (world, github) = on_github("bots: ['linter[bot]']");
    world.sling("ada", "echo 1 > one; if grep -q 'word-4' \"$INPUT\"; then sw pr reply 4 'No.' --keep-open; sw pr reply 1 'Why?' --keep-open; fi", &[]);
    world.wait(0);
    world.sw(["coordinator", "stop"]).ok();
    for (by, body) in [("reader", "intruder-1"), ("stranger", "intruder-2"), ("other[bot]", "intruder-3")] {
        github.order("thread", json!({"number": 1, "comments": [[by, body]]}));
        github.order("comment", json!({"number": 1, "by": by, "body": body}));
    }
    for by in ["writer[imported]", "writer[bot]", "linter[imported]"] {
        github.order("thread", json!({"number": 1, "comments": [[by, "intruder-6"]]}));
    }
    let replies =
        json!([["linter", "intruder-4"], ["me", "intruder-5", "PENDING"], ["linter[bot]", "word-1"], ["me", "word-2"]]);
    github.order("thread", json!({"number": 1, "comments": replies}));
    github.order("review", json!({"number": 1, "by": "writer", "body": "word-3", "state": "CHANGES_REQUESTED"}));
    github.order("comment", json!({"number": 1, "by": "writer", "body": "word-4"}));
    world.sw(["coordinator", "start"]).ok();
    until_reason(&world, "ada", "a reviewer has asked for changes");
    let mail = world.input("ada", 2);
    assert!(!mail.contains("intruder") && (1..=4).all(|n| mail.matches(&format!("word-{n}")).count() == 1), "{mail}");
    let pull = github.pull(1);
    assert!(pull["said"][4]["body"].as_str().unwrap().contains("No."), "{pull:#}");
    assert!(pull["threads"][6]["said"][4]["body"].as_str().unwrap().starts_with("Why?"));
    assert_eq!((&pull["threads"][6]["isResolved"], world.turns("ada")), (&json!(false), 2));
    assert!(world.log().contains("by stranger, who has no write access"));
}

#[test]
fn a_commit_that_a_person_pushed_is_kept_through_new_work_and_a_conflict() {
    let (world, _github) = on_github("");
    let script = r#"case $TURN in
        1) echo ada > README.md;;
        *) test -e by-hand; mark working; await pushed; git reset -q --hard HEAD~; git commit -q --amend -m Reworded;; esac"#;
    world.sling("ada", script, &[]);
    world.wait(0);
    let first = push_as_other(&world, "sw/ada", "echo 1 > by-hand");
    world.until("ada's branch follows", || world.git(["rev-parse", "sw/ada"]) == first);
    world.wait(0);
    world.sw(["nudge", "ada", "reword it"]).ok();
    world.await_mark("working");
    let second = push_as_other(&world, "sw/ada", "echo 2 > by-hand-too");
    world.mark("pushed");
    world.wait(0);
    on_remote(&world, &format!("merge-base --is-ancestor {second} sw/ada"));
    assert_eq!(on_remote(&world, "rev-parse sw/ada"), world.git(["rev-parse", "sw/ada"]));

    world.script("any", "printf 'ada\\ntrunk\\n' > README.md; sw done --summary 'Kept both lines.'");
    push_as_other(&world, "trunk", "echo trunk > README.md");
    world.until("a merger has resolved it", || on_remote(&world, "show sw/ada:README.md") == "ada\ntrunk");
    on_remote(&world, &format!("merge-base --is-ancestor {second} sw/ada"));
    assert_eq!(on_remote(&world, "diff --name-only trunk...sw/ada"), "README.md\nby-hand\nby-hand-too");
}

#[test]
fn conflicts_go_through_the_structural_tier_and_then_to_a_person() {
    let (world, _github) = on_github("");
    world.config("pr: {enabled: true, poll: 150ms, settle: 1ms}\nmerge: {ai: false}\n");
    push_as_other(&world, "trunk", r#"printf '{\n  "a": 1\n}\n' > data.json"#);
    world.sling("ada", r#"printf '{\n  "a": 1,\n  "b": 2\n}\n' > data.json; echo ada > README.md"#, &[]);
    world.wait(0);
    push_as_other(&world, "trunk", r#"printf '{\n  "a": 1,\n  "c": 3\n}\n' > data.json"#);
    world.until("both keys are on the branch", || on_remote(&world, "show sw/ada:data.json").matches(':').count() == 3);
    assert!(world.log().contains("structural: merged data.json"));

    push_as_other(&world, "trunk", "echo trunk > README.md");
    world.until_state("ada", "needs_you");
    world.expect("ada", "needs_you", "README.md");
    world.write(format!("{}/README.md", world.sw(["path", "ada"]).text()), "both\n");
    world.sw(["merge", "ada"]).ok();
    world.wait(0);
    world.expect("ada", "done", "#1 is ready");
    assert_eq!(on_remote(&world, "rev-list --count trunk..sw/ada"), "1");
    world.sw(["merge", "ada"]).ok().says("merged as http://github.localhost/acme/app/pull/1");
    assert_eq!(on_remote(&world, "show trunk:README.md"), "both");
}

#[test]
fn an_adopted_pull_request_is_mended_on_its_own_branch() {
    let (world, github) = on_github("");
    on_remote(&world, "branch feature trunk");
    on_remote(&world, "branch forked trunk");
    let theirs = push_as_other(&world, "feature", "echo 1 > one; echo broken > BUG");
    github.order("open", json!({"headRefName": "feature", "baseRefName": "trunk", "title": "Add one", "draft": true}));
    github.order("open", json!({"headRefName": "forked", "baseRefName": "trunk", "isCrossRepository": true}));
    world.sw(["pr", "adopt", "2"]).fails("#2 comes from a fork");
    world.sw(["pr", "adopt", "9"]).fails("number of 9");
    world.script("ada", "rm BUG").sw(["pr", "adopt", "1", "--name", "ada"]).ok();
    world.sw(["pr", "adopt", "1"]).fails("#1 belongs to t-1 already");
    world.wait(0);
    assert!(["Add one", "broken"].iter().all(|text| world.input("ada", 1).contains(text)), "{}", world.input("ada", 1));
    world.expect("ada", "done", "#1 is a draft");
    assert_eq!(on_remote(&world, "rev-parse feature~"), theirs);
    world.sw(["pr", "list"]).ok().says("acme/app/pull/1");
    world.sw(["merge", "ada"]).ok();
    assert_eq!(on_remote(&world, "ls-tree --name-only trunk"), "README.md\none");
}

#[test]
fn a_graph_adopts_a_pull_request_and_keeps_its_commits_though_its_agent_adds_none() {
    let (world, github) = on_github("");
    world.config("pr: {poll: 150ms, settle: 1ms}\nmerge: {reimplement: true}\n");
    on_remote(&world, "branch feature trunk && git branch other trunk && git branch release trunk");
    let theirs = push_as_other(&world, "feature", "echo theirs > README.md");
    github.order("open", json!({"headRefName": "feature", "baseRefName": "trunk", "title": "Reword"}));
    github.order("open", json!({"headRefName": "other", "baseRefName": "release"}));
    let run = |number: u32| {
        let graph = format!("nodes: [{{id: look, capability: builder, prompt: Look, land: {{adopt: {number}}}}}]");
        world.write("../graph.yaml", &graph).sw(["run", "../graph.yaml", "--detach"])
    };
    world.script("any", "case $SW_AGENT in look*) grep theirs README.md; sw done --no-changes;; *) sw fail no;; esac");
    run(2).fails("#2 goes into release, and this run lands on trunk");
    run(1).ok();
    run(1).fails("#1 belongs to t-1 already");
    world.wait(0);
    world.expect("r-1:look", "done", "#1 is ready");

    push_as_other(&world, "trunk", "echo trunk > README.md");
    world.until_state("look-1", "needs_you");
    assert!(!world.log().contains("reimplement"), "{}", world.log());
    world.write(format!("{}/README.md", world.sw(["path", "look-1"]).text()), "both\n");
    world.sw(["merge", "look-1"]).ok();
    world.wait(0);
    assert_eq!(on_remote(&world, "rev-parse feature~"), theirs);
    world.sw(["approve", "r-1:look"]).ok();
    world.wait(0);
    assert_eq!(on_remote(&world, "show trunk:README.md"), "both");
    assert_eq!(github.requests("createPullRequest").len(), 0);
}

#[test]
fn a_task_that_is_done_again_after_a_conflict_keeps_its_pull_request() {
    let (world, github) = on_github("");
    world.config("pr: {enabled: true, poll: 150ms, settle: 1ms}\nmerge: {reimplement: true}\n");
    world.script("any", "case $SW_AGENT in merger*) sw fail no;; *) echo again >> README.md;; esac");
    world.sling("ada", "echo ada > README.md; touch first-try", &[]);
    world.wait(0);
    push_as_other(&world, "trunk", "echo trunk > README.md");
    world.until("it has been done again", || on_remote(&world, "show sw/ada:README.md") == "trunk\nagain");
    world.wait(0);
    assert_eq!(on_remote(&world, "log --format=%s --name-only trunk..sw/ada"), "the task of ada\n\nREADME.md");
    world.sw(["merge", "ada"]).ok().says("pull/1");
    assert_eq!(github.requests("createPullRequest").len(), 1);
}

#[test]
fn a_node_with_two_open_parents_waits_for_one_to_merge_and_has_the_other_rebased() {
    let (world, github) = on_github("");
    let graph = "concurrency: 1
nodes:
  - {id: one, capability: builder, land: true, prompt: First}
  - {id: two, capability: builder, land: true, prompt: Second}
  - {id: both, capability: builder, land: true, stack: true, depends_on: [one, two], prompt: Third}
  - {id: later, type: command, stack: true, depends_on: [two], run: 'true'}\n";
    world.script("any", "echo 1 > $SW_TASK").write("../graph.yaml", graph).sw(["run", "../graph.yaml"]).exits(3);
    world.expect("r-1:both", "pending", "waits for all but one of t-1, t-2 to merge");
    world.expect("r-1:later", "done", "");
    world.sw(["merge", "r-1:one"]).ok();
    world.wait(0);
    let [two, both] =
        [&world.task("r-1:two"), &world.task("r-1:both")].map(|node| format!("sw/{}", node["agent"].as_str().unwrap()));
    assert_eq!(github.pull(3)["baseRefName"], two);
    assert_eq!(on_remote(&world, &format!("ls-tree --name-only {two}")), "README.md\nt-1\nt-2");
    assert_eq!(on_remote(&world, &format!("diff --name-only {two}...{both}")), "t-3");
    world.sw(["merge", "--all"]).ok();
    assert_eq!(on_remote(&world, "ls-tree --name-only trunk"), "README.md\nt-1\nt-2\nt-3");
    assert_eq!(github.requests("createPullRequest").len(), 3);
}

#[test]
fn without_checks_it_merges_by_itself_under_a_free_name_but_never_a_change_to_the_settings() {
    let (world, github) = on_github("auto: true");
    github.order("set", json!({"checks": "none"}));
    let taken = on_remote(&world, "branch sw/ada trunk && git rev-parse trunk");
    world.sling("ada", "echo 1 > one", &[]);
    world.sling("bob", "mkdir .sw; echo 'gates: []' > .sw/config.yaml", &[]);
    world.wait(3);
    world.expect("ada", "landed", "merged as");
    world.expect("bob", "needs_you", "changes sw's own settings");
    assert_eq!(on_remote(&world, "rev-parse sw/ada"), taken);
    world.sw(["undo", "ada"]).fails("revert that on GitHub");

    github.order("set", json!({"hasQueue": true}));
    world.config("pr: {enabled: true, poll: 150ms}\n");
    github.order("set", json!({"checks": "file"}));
    world.sw(["approve", "bob"]).ok();
    until_reason(&world, "bob", "is in GitHub's merge queue");
    github.order("squash", json!({"number": world.sw(["pr", "list", "--json"]).json()["pulls"][0]["number"]}));
    world.wait(0);
    world.expect("bob", "landed", "merged as");
}

#[test]
fn the_reviewed_workflows_end_in_a_pull_request_that_a_person_merges() {
    let (world, github) = on_github("");
    world.config("pr: {poll: 150ms, settle: 1ms}\n");
    let script = r#"case $SW_AGENT in *plan*) sw done --summary 'Plan: add a file. Estimate: 100 tokens';;
        *) echo 1 > $SW_TASK; sw done --summary 'Adds a file.';; esac"#;
    world.script("any", script);
    for (number, workflow, reason) in [(1, "self-reviewed", "is ready"), (2, "peer-reviewed", "0 of 1 approvals")] {
        world.sw(["sling", "add a file", "--workflow", workflow]).ok();
        world.wait(3);
        world.sw(["approve", &format!("r-{number}:change/approve")]).ok();
        world.wait(0);
        world.expect(&format!("r-{number}:change/build"), "done", reason);
        world.sw(["wait", &format!("r-{number}")]).ok().says(reason);
        assert!(github.pull(number)["body"].as_str().unwrap().starts_with("Adds a file."));
    }
    github.order("review", json!({"number": 2, "by": "reader", "body": "", "state": "APPROVED"}));
    world.sw(["merge", "--all"]).fails("0 of 1 approvals");
    github.order("review", json!({"number": 2, "by": "writer", "body": "", "state": "APPROVED"}));
    until_reason(&world, "r-2:change/build", "merged as");
    assert_eq!(on_remote(&world, "log -2 --format=%s trunk"), "add a file (#2)\nadd a file (#1)");
}

#[test]
fn a_graph_stacks_its_landings_and_a_land_node_sends_trouble_to_its_author() {
    let (world, github) = on_github("auto: true");
    github.order("set", json!({"needsReview": true}));
    world.commit("private.txt", "not pushed\n").write(
        "../graph.yaml",
        "nodes:
  - {id: one, capability: builder, worktree: w, prompt: First}
  - {id: ship, type: land, worktree: w, depends_on: [one]}
  - {id: two, capability: builder, land: true, stack: true, depends_on: [ship], prompt: Second}\n",
    );
    let script = r#"case $SW_AGENT.$TURN in one*.1) echo 1 > one; echo broken > BUG;; one*.2) rm BUG;;
        one*) echo 11 > one; sw pr reply 1 Done.;; *) test -e one; echo 2 > two;; esac"#;
    world.script("any", script).sw(["run", "../graph.yaml", "--detach"]).ok();
    world.wait(0);
    assert_eq!(github.pull(2)["baseRefName"], github.pull(1)["headRefName"]);
    github.order("thread", json!({"number": 1, "comments": [["writer", "Make it 11."]]}));
    world.until("the thread is answered", || github.pull(1)["threads"][0]["isResolved"] == true);
    github.order("set", json!({"needsReview": false}));
    until_reason(&world, "r-1:two", "merged as");
    assert_eq!(on_remote(&world, "ls-tree --name-only trunk"), "README.md\none\ntwo");
    assert_eq!(on_remote(&world, "show trunk:one"), "11");
}

#[test]
fn rewinding_a_parent_renews_what_is_stacked_on_it_in_the_same_pull_requests() {
    let (world, github) = on_github("");
    let graph = "nodes:
  - {id: low, capability: builder, prompt: Low., land: true}
  - {id: high, capability: builder, prompt: High., worktree: w, stack: true, depends_on: [low]}
  - {id: ship, type: land, worktree: w, stack: true, depends_on: [high]}\n";
    world.script("any", "if [ $SW_NODE = low ]; then echo $TURN > low; else cp low high; fi");
    world.write("../graph.yaml", graph).sw(["run", "../graph.yaml"]).ok();
    world.sw(["rewind", "low"]).ok();
    world.wait(0);
    let [low, high] = ["baseRefName", "headRefName"].map(|name| github.pull(2)[name].as_str().unwrap().to_owned());
    assert_eq!(github.pull(1)["headRefName"], low);
    assert_eq!(on_remote(&world, &format!("diff --name-only {low}...{high}")), "high");
    assert_eq!(on_remote(&world, &format!("show {high}:low {high}:high")), "2\n2");

    push_as_other(&world, "trunk", "echo 1 > other");
    world.sw(["merge", "r-1:low"]).ok();
    world.wait(0);
    world.sw(["rewind", "high"]).ok();
    world.wait(0);
    assert_eq!(world.task("ship")["work"]["files"], json!(["high"]));
    world.sw(["merge", "--all"]).ok();
    assert_eq!(on_remote(&world, "show trunk:low trunk:high"), "2\n2");
    assert_eq!(github.requests("createPullRequest").len(), 2);
}

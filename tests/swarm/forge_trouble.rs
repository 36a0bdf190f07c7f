//! What GitHub and the remote can refuse, and the state and the message that each refusal gets.

use serde_json::json;

use crate::forge::{on_github, on_remote, until_reason};
use crate::support::World;

#[test]
fn a_repository_that_is_not_on_github_is_refused_before_anything_starts() {
    let world = World::new();
    world.sw(["sling", "do a thing", "--pr"]).fails("there is no remote named origin");
    world.git(["remote", "add", "origin", "/srv/app.git"]);
    world.sw(["sling", "do a thing", "--pr"]).fails("set `pr.repo`");
    assert_eq!(world.status()["tasks"], json!([]));
}

#[test]
fn red_checks_go_to_the_agent_up_to_the_cap_and_are_run_again_if_it_changes_nothing() {
    let (world, github) = on_github("fixes: 2");
    world.sling("ada", "case $TURN in 1|2|3) echo $TURN > BUG;; esac", &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "#1 is still red after 2 attempts: test");
    assert_eq!(world.turns("ada"), 3);
    world.sw(["pr", "retry", "ada"]).ok();
    world.wait(3);
    world.expect("ada", "needs_you", "its agent changed nothing");
    assert_eq!((world.turns("ada"), github.requests("rerun-failed-jobs").len()), (4, 1));
    assert_eq!(github.pull(1)["isDraft"], true);
}

#[test]
fn a_rate_limit_is_waited_out_and_a_bad_login_or_an_outage_mends_itself() {
    let (world, github) = on_github("");
    world.sling("ada", "echo 1 > one", &[]);
    world.wait(0);
    let scope = json!({"errors": [{"type": "INSUFFICIENT_SCOPES", "message": "It requires one of: ['repo']"}]});
    for (status, body, reason) in [
        (200, scope, "lacks a scope: It requires one of: ['repo']; add it with `gh auth refresh"),
        (401, json!({"message": "Bad credentials"}), "run `gh auth login"),
        (502, json!({"message": "Server Error"}), "is held up: GitHub cannot be reached"),
    ] {
        github.order("fault", json!({"status": status, "body": body}));
        until_reason(&world, "ada", reason);
        world.expect("ada", "needs_you", "sw keeps trying");
    }
    let limited = json!({"message": "You have exceeded a secondary rate limit."});
    github.order("fault", json!({"status": 403, "headers": {"retry-after": "1"}, "body": limited}));
    until_reason(&world, "ada", "rate limit is used up until");
    github.order("fault", json!({}));
    world.wait(0);
    world.expect("ada", "done", "#1 is ready");

    let headers = json!({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "4000000000"});
    let body = json!({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]});
    github.order("fault", json!({"status": 200, "headers": headers, "body": body}));
    until_reason(&world, "ada", "rate limit is used up until 2096-");
    let asked = github.requests("").len();
    world.sw(["pr", "retry", "ada"]).ok();
    world.sw(["wait", "--timeout", "1"]).exits(124);
    assert_eq!(github.requests("").len(), asked);
}

#[test]
fn a_refused_push_a_protected_base_and_a_closed_pull_request_each_need_a_person() {
    let (world, github) = on_github("");
    let refuse = |text: &str| {
        world.write("../origin.git/hooks/pre-receive", &format!("#!/bin/sh\necho '{text}' >&2; exit 1\n"));
        world.sh("chmod +x ../origin.git/hooks/pre-receive").ok();
    };
    refuse("refusing to allow an OAuth App to create or update workflow ci.yml without workflow scope");
    world.sling("ada", "echo 1 > one", &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "`gh auth refresh --scopes workflow`; then `sw pr retry t-1`");
    refuse("error: GH006: Protected branch update failed for refs/heads/sw/ada.");
    world.sw(["pr", "retry", "ada"]).ok();
    world.wait(3);
    world.expect("ada", "needs_you", "sw/ada is protected");
    world.sh("git config remote.origin.uploadpack 'touch \"$WORLD/polled\"; git-upload-pack'").ok();
    world.sw(["mail", "wait", "--timeout", "0.5"]);
    assert!(!world.root.join("polled").exists(), "nothing is open, so the remote is left alone");
    world.sh("rm ../origin.git/hooks/pre-receive; sw pr retry ada").ok();
    world.wait(0);
    assert!(world.root.join("polled").exists());

    github.order("edit", json!({"number": 1, "state": "CLOSED"}));
    until_reason(&world, "ada", "#1 was closed without merging");
    let asked = github.requests("").len();
    world.sw(["mail", "wait", "--timeout", "0.5"]);
    world.wait(3);
    assert_eq!(github.requests("").len(), asked, "a closed pull request is not polled");
    world.sw(["pr", "retry", "ada"]).ok();
    world.wait(0);

    github.order("set", json!({"needsReview": true, "refusesMerge": "Repository rule violations found"}));
    world.sw(["merge", "ada"]).fails("#2 is green, and waits for review (0 of 1 approvals)");
    github.order("review", json!({"number": 2, "by": "writer", "body": "Fine.", "state": "APPROVED"}));
    world.until_state("ada", "needs_you");
    world.expect("ada", "needs_you", "GitHub refused: Repository rule violations found");
    github.order("set", json!({"refusesMerge": ""}));
    world.sw(["merge", "ada"]).ok();
    assert_eq!((on_remote(&world, "show trunk:one"), world.turns("ada")), ("1".to_owned(), 1));
}

#[test]
fn work_that_a_merge_has_missed_gets_a_pull_request_of_its_own() {
    let (world, github) = on_github("");
    world.sling("ada", "case $TURN in 1) echo 1 > one;; *) await merged; echo 2 > one;; esac", &[]);
    world.wait(0);
    world.sw(["nudge", "ada", "one more thing"]).ok();
    github.order("squash", json!({"number": 1}));
    world.mark("merged");
    world.wait(0);
    world.expect("ada", "done", "#2 is ready");
    world.sw(["merge", "ada"]).ok();
    assert_eq!(on_remote(&world, "show trunk:one"), "2");
}

#[test]
fn neither_a_drop_nor_a_merge_that_sw_did_not_see_leads_to_a_second_pull_request() {
    let (world, github) = on_github("");
    world.sling("ada", "case $TURN in 2) rm one; sw done --no-changes;; *) echo $TURN > one;; esac", &[]);
    world.wait(0);
    world.sw(["nudge", "ada", "is this needed?"]).ok();
    world.wait(1);
    world.expect("ada", "failed", "has taken back all its changes");
    world.sw(["drop", "ada"]).ok();
    world.until("it is let go", || world.log().contains("is left open"));
    world.sw(["pr", "list"]).ok().says("follows no pull request");
    world.sw(["sling", "ada"]).ok();
    world.wait(0);
    world.expect("ada", "done", "#1 is ready");

    github.order("edit", json!({"number": 1, "state": "CLOSED"}));
    until_reason(&world, "ada", "closed without merging");
    github.order("edit", json!({"number": 1, "state": "OPEN"}));
    github.order("squash", json!({"number": 1}));
    world.sw(["pr", "retry", "ada"]).ok();
    world.wait(0);
    world.expect("ada", "landed", "pull/1");
    assert_eq!(on_remote(&world, "show trunk:one"), "3");
}

#[test]
fn no_task_goes_on_without_a_dependency_that_landed_the_other_way() {
    let (world, github) = on_github("");
    world.sling("ada", "echo 1 > one", &[]);
    world.sling("bob", "echo 2 > two", &["--no-pr"]);
    world.sling("cy", "cp two three", &["--after", "bob"]);
    world.wait(0);
    world.sw(["merge", "ada", "bob"]).ok();
    until_reason(&world, "cy", "waits for you to push trunk to origin, since t-2 landed only here");
    world.sling("look", "sw done --no-changes", &["--after", "ada"]);
    world.sling("dee", "cp one four", &["--no-pr", "--after", "look"]);
    world.sling("eve", "cp two five", &["--after", "bob"]);
    world.wait(3);
    world.expect("dee", "needs_you", "t-1, which is in trunk only on GitHub; `git pull origin trunk`");
    world.expect("eve", "needs_you", "t-2, which is in trunk only here; `git push origin trunk`");
    assert_eq!(github.requests("createPullRequest").len(), 1);

    world.sh("git pull -q --rebase origin trunk && git push -q origin trunk && sw sling dee && sw sling eve").ok();
    until_reason(&world, "cy", "is ready");
    world.wait(0);
    assert_eq!(on_remote(&world, "diff --name-only trunk...sw/cy"), "three");
}

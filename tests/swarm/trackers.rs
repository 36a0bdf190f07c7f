//! Slinging issues: from the real `bd` and `sd`, from GitHub through the real `gh`, and from the built-in list.

use serde_json::{Value, json};

use crate::support::github::{self, GitHub};
use crate::support::{World, beads};

const WRITE_A_FILE: &str = "echo $SW_TASK > $SW_TASK";

fn with_sd() -> World {
    let mut world = World::new();
    world.prepend_path(&github::modules().join(".bin")).set("DO_NOT_TRACK", "1");
    world.sh("sd init").ok();
    world.script("any", WRITE_A_FILE);
    world
}

fn create(world: &World, options: &str) -> String {
    world.sh(&format!("sd create --json {options}")).json()["id"].as_str().unwrap().to_owned()
}

fn show(world: &World, id: &str) -> Value {
    world.sh(&format!("sd show {id} --json")).json()["issue"].take()
}

fn titles(slung: &Value, world: &World) -> Vec<String> {
    let title = |one: &Value| world.task(one["task"].as_str().unwrap())["title"].as_str().unwrap().to_owned();
    slung["tasks"].as_array().unwrap().iter().map(title).collect()
}

#[test]
fn an_sd_issue_is_claimed_and_is_closed_only_when_its_work_has_landed() {
    let world = with_sd();
    let id = create(&world, "--title 'Add a flag' --description '$(touch pwned) --verbose'");
    let name = format!("sd:{id}");
    world.sw(["sling", &name, "--capability", "nobody"]).fails("nobody");
    world.sw(["sling", "sd:nothing"]).fails("not found");
    world.sw(["sling", "sd:--help"]).fails("sd: ");
    world.sw(["sling", &name, "--name", "ada"]).ok();
    world.sw(["sling", &name]).fails("has been slung already, as t-1");
    world.wait(0);
    assert!(world.input("ada", 1).contains("$(touch pwned) --verbose"));
    assert_eq!(show(&world, &id)["status"], "in_progress");

    // The tracker is out of order when the work lands.
    world.sh("mv .seeds ../seeds").ok();
    world.sw(["merge", "ada"]).ok();
    world.wait(0);
    assert!(world.log().contains("could not be closed"), "{}", world.log());
    world.sh("mv ../seeds .seeds; sw coordinator stop; sw coordinator start").ok();
    world.until("the issue is closed", || world.log().contains(&format!("{name} is closed")));
    assert_eq!(show(&world, &id)["closeReason"], format!("Landed on trunk as {}.", world.git(["rev-parse", "trunk"])));
    world.sw(["sling", &name]).fails("is closed");
}

#[test]
fn ready_takes_what_is_unblocked_with_what_waits_for_that_and_a_dropped_task_keeps_its_issue() {
    let world = with_sd();
    world.config("tracker: {kind: sd}\n");
    let [second, first, taken, stuck] =
        ["second", "first", "taken", "stuck"].map(|title| create(&world, &format!("--title {title}")));
    create(&world, "--title heading --type epic");
    world
        .sh(&format!(
            "sd dep add {second} {first} && sd dep add {stuck} {taken} && sd update {taken} --status in_progress"
        ))
        .ok();
    world.sw(["sling", &stuck]).fails(&format!("is blocked by sd:{taken}"));
    world.sw(["sling", &taken]).fails("is claimed");
    world.sw(["task", "add", "built in"]).ok();
    let slung = world.sw(["sling", "--ready", "--json"]).json();
    assert_eq!(titles(&slung, &world), ["built in", "first", "second"]);
    assert_eq!(world.task("t-3")["after"], json!(["t-2"]));
    world.wait(0);
    world.sw(["merge", "t-2"]).ok();
    world.sw(["drop", "t-3"]).ok();
    world.wait(0);
    assert_eq!([&first, &second].map(|id| show(&world, id)["status"].take()), ["closed", "open"]);

    world.sw(["sling", "t-3"]).ok();
    world.wait(0);
    assert_eq!(show(&world, &second)["status"], "in_progress");
    world.sw(["sling", &second]).fails("has been slung already, as t-3");
    // Somebody else's claim is never given back.
    world.sh(&format!("sw drop t-3; sw wait; sd update {second} --status in_progress; sw sling t-3; sw wait")).ok();
    assert!(world.log().contains("could not be claimed again"), "{}", world.log());
    world.sh("sw drop t-3; sw wait").ok();
    assert_eq!(show(&world, &second)["status"], "in_progress");
    world.sh("sw sling t-3; sw wait; sw merge t-3; sw wait").ok();
    assert_eq!(show(&world, &second)["status"], "closed");
}

#[test]
fn beads_are_claimed_taken_in_dependency_order_and_closed_only_when_they_land() {
    let mut world = World::new();
    let _database = beads::Database::join(&mut world);
    let script = "set -e; new() { id=$1; shift; bd create $id --id app-$id --silent \"$@\"; }
        new named --description '$(touch pwned)' --acceptance 'It says hello.'
        new first; new second --deps app-first --priority 0; new theirs --assignee other; new stuck --deps app-theirs
        new later --defer +3d --deps app-first; new fallback --deps conditional-blocks:app-first
        new heading --type epic; new sequel --type epic --deps app-heading; bd create part --silent --parent app-sequel";
    world.script("any", WRITE_A_FILE).sh(script).ok();
    let show = |id: &str| world.sh(&format!("bd show app-{id} --json")).json()[0].take();
    world.sw(["sling", "bd:--help"]).fails("bd: no issues found");
    world.sw(["sling", "bd:app-sequel.1"]).fails("is blocked by bd:app-heading");
    world.sw(["sling", "bd:name"]).fails("did you mean `bd:app-named`?");
    world.sw(["sling", "bd:app-theirs"]).fails("is claimed");
    world.sw(["sling", "app-named", "--name", "ada"]).ok();
    world.wait(0);
    assert!(["$(touch pwned)", "It says hello."].iter().all(|text| world.input("ada", 1).contains(text)));
    assert_eq!(["status", "assignee"].map(|field| show("named")[field].take()), ["in_progress", "Test"]);

    let slung = world.config("tracker: {kind: beads}\n").sw(["sling", "--ready", "--json"]).json();
    assert_eq!(titles(&slung, &world), ["first", "second"]);
    assert_eq!(world.task("t-3")["after"], json!(["t-2"]));
    world.wait(0);
    world.sw(["drop", "ada"]).ok();
    world.sw(["merge", "--all"]).ok();
    world.wait(0);
    assert_eq!(["named", "first", "second"].map(|id| show(id)["status"].take()), ["open", "closed", "closed"]);
    assert_eq!(show("named")["assignee"], Value::Null);
    assert_eq!(show("second")["close_reason"], format!("Landed on trunk as {}.", world.git(["rev-parse", "trunk"])));
}

#[test]
fn an_issue_that_goes_through_a_workflow_is_closed_when_all_of_the_run_has_landed() {
    let world = with_sd();
    let graph = "inputs: [task]
nodes:
  - {id: one, capability: builder, land: true, prompt: '{{ inputs.task }}'}
  - {id: two, capability: builder, land: true, depends_on: [one], prompt: More}\n";
    world.write(".sw/graphs/halves.yaml", graph);
    let [id, next] =
        ["'Add a flag' --description Verbose", "next"].map(|title| create(&world, &format!("--title {title}")));
    world.sh(&format!("sd dep add {next} {id}")).ok();
    world.sw(["sling", &id, "--workflow", "nothing"]).fails("nothing");
    world.sw(["sling", &id, "--workflow", "halves"]).ok();
    world.sw(["sling", &id, "--workflow", "halves"]).fails("has been slung already");
    world.sw(["sling", &next]).fails("is blocked by");
    world.sw(["wait", "r-1:one"]).ok();
    assert!(world.input("one-1", 1).contains("Add a flag\n\nVerbose"));
    world.sw(["merge", "r-1:one"]).ok();
    world.wait(0);
    assert_eq!(show(&world, &id)["status"], "in_progress");
    world.sw(["merge", "r-1:two"]).ok();
    world.wait(0);
    assert!(show(&world, &id)["closeReason"].as_str().unwrap().contains(&world.git(["rev-parse", "trunk"])));

    world.config("workflow: halves\n").sw(["sling", &next]).ok().says("r-2");
    world.sw(["drop", "r-2"]).ok();
    world.until("the issue is given back", || world.log().contains("is given back"));
    assert_eq!(show(&world, &next)["status"], "open");

    let last = create(&world, "--title last");
    world.sh(&format!("sd dep add {last} {next} && sw task add 'built in'")).ok();
    world.config("tracker: {kind: sd}\n");
    let ready = || world.sw(["sling", "--ready", "--workflow", "halves", "--land"]).ok().says("t-5 is left");
    ready().says("r-3");
    world.sw(["wait", "r-3"]).ok();
    world.until("the issue is closed", || show(&world, &next)["status"] == "closed");
    assert_eq!(show(&world, &last)["status"], "open");
    world.config("tracker: {kind: sd}\nworkflow: halves\n");
    world.sw(["sling", "--ready"]).ok().says("`halves` is not used with t-5").says("r-4: the workflow halves");
}

#[test]
fn ready_needs_no_tracker_and_leaves_groups_and_what_is_behind_a_dropped_task() {
    let world = World::new();
    world.script("any", &format!("test $SW_TASK != t-3 || test -e t-2; {WRITE_A_FILE}"));
    world.sw(["sling", "--ready"]).ok().says("Nothing is ready");
    let script = "sw task add group; sw task add one --parent t-1; sw task add two --after t-2
                  sw task add dropped; sw task add behind --after t-4; sw drop t-4";
    world.sh(script).ok();
    world.sw(["task", "add", "late", "--after", "t-4"]);
    let slung = world.sw(["sling", "--ready", "--land", "--json"]).json();
    assert_eq!(titles(&slung, &world), ["one", "two"]);
    world.wait(0);
    assert_eq!(world.read("t-3"), "t-3\n");
}

#[test]
fn a_github_issue_is_assigned_and_is_closed_when_its_pull_request_has_merged() {
    let mut world = World::new();
    let github = GitHub::join(&mut world);
    world
        .config("pr: {enabled: true, poll: 150ms, settle: 1ms}\ntracker: {kind: github}\n")
        .script("any", WRITE_A_FILE);
    let comments = json!([["stranger", "intruder"], ["reader", "intruder"], ["writer", "Mind the docs."]]);
    for issue in [
        json!({"title": "by name", "by": "stranger", "comments": comments}),
        json!({"title": "second", "by": "me", "label": "sw", "body": "Blocked by #104"}),
        json!({"title": "from outside", "by": "stranger", "label": "sw"}),
        json!({"title": "taken", "by": "me", "label": "sw", "assigned": ["writer"]}),
        json!({"title": "first", "by": "writer", "label": "sw"}),
        json!({"title": "unlabelled", "by": "me"}),
        json!({"title": "in hand", "by": "me", "label": "sw", "assigned": ["me"]}),
        json!({"title": "mistyped", "by": "me", "label": "sw", "body": "Blocked by #7777, #99999999999"}),
    ] {
        github.order("issue", issue);
    }
    let issue = |place: usize| github.look()["issues"][place].take();
    world
        .sw(["sling", "http://github.localhost/acme/other/issues/100"])
        .fails("is not an issue of github.localhost/acme/app");
    world.sw(["sling", "#107"]).fails("#107 is blocked by #7777");
    world.sw(["sling", "#103"]).fails("#103 is claimed");
    world.sw(["sling", "http://github.localhost/acme/app/issues/100", "--name", "ada"]).ok();
    world.wait(0);
    let prompt = world.input("ada", 1);
    assert!(prompt.contains("Mind the docs.") && !prompt.contains("intruder"), "{prompt}");
    assert_eq!((issue(0)["state"].take(), issue(0)["assigned"].take()), (json!("OPEN"), json!(["me"])));
    world.sw(["merge", "ada"]).ok();
    world.wait(0);
    assert_eq!(issue(0)["state"], "CLOSED");

    let slung = world.sw(["sling", "--ready", "--no-pr", "--json"]).json();
    assert_eq!(titles(&slung, &world), ["first", "second"]);
    assert_eq!(world.task("t-3")["after"], json!(["t-2"]));
    world.wait(0);
    world.sw(["drop", "t-3"]).ok();
    world.wait(0);
    assert_eq!((issue(1)["state"].take(), issue(1)["assigned"].take()), (json!("OPEN"), json!([])));
}

#[test]
fn an_issue_that_a_store_of_the_first_format_has_claimed_stays_claimed() {
    let world = World::new();
    let dir = world.write(".git/sw/store.db", "").repo.join(".git/sw");
    let rows = r#"INSERT INTO tasks (title, body, state, created_at, updated_at) VALUES ('old', '', 'dropped', 0, 0);
        INSERT INTO tickets VALUES (1, '{"tracker":"sd","key":"app-1"}', 1); PRAGMA user_version = 1"#;
    let schema = include_str!("../../migrations/001_initial.sql");
    rusqlite::Connection::open(dir.join("store.db")).unwrap().execute_batch(&format!("{schema}{rows}")).unwrap();
    let due = sw::store::Store::open(&dir).unwrap().due_tickets().unwrap();
    assert_eq!((due[0].issue.to_string(), due[0].due), ("sd:app-1".to_owned(), sw::model::ticket::Deed::GiveBack));
}

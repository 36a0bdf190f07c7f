//! Several repositories of one user.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::ran::Ran;

/// The world's own repository is `my-app`, and this adds one beside it.
fn add_repository(world: &World, path: &str) {
    let script = "git init -q -b trunk && git commit -q --allow-empty -m Start && sw coordinator start";
    world.sh(&format!("mkdir -p ../{path} && cd ../{path} && {script}")).ok();
}

pub struct Pair(pub World);

impl Pair {
    pub fn new() -> Self {
        let world = World::new();
        add_repository(&world, "api");
        Self(world)
    }

    pub fn api(&self, args: &[&str]) -> Ran {
        self.0.sw(["--project", "../api"].iter().chain(args).copied())
    }

    fn limit(&self, limits: &str) {
        let path = "../home/.config/sw/config.yaml";
        self.0.write(path, &format!("{}all_projects: {limits}\n", self.0.read(path)));
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        self.0.sh("for repo in ../api ../other/api; do sw --project $repo coordinator stop; done");
    }
}

fn all_projects(world: &World) -> Vec<Value> {
    let status = world.run(
        world.command(crate::support::world::SW).args(["status", "--all-projects", "--json"]).current_dir(&world.root),
    );
    status.json()["projects"].as_array().unwrap().clone()
}

#[test]
fn a_repository_with_a_long_name_is_found_by_all_of_it() {
    let (world, name) = (World::new(), "customer-billing-service-api");
    add_repository(&world, name);
    let other = format!("../{name}");
    world.sw(["--project", &other, "coordinator", "stop"]).ok();
    world.sw(["mail", "send", "--to", &format!("{name}:human"), "--body", "hello"]).ok();
    world.sw(["mail", "send", "--to", "customer-billing-service-web:human", "--body", "no"]).fails("repository");
    assert_eq!(world.mail(&["list", "--project", &other]).len(), 1);
}

#[test]
fn a_change_across_two_repositories_lands_in_dependency_order() {
    let pair = Pair::new();
    let world = &pair.0;
    world.script("server", "await go; echo v2 > endpoint");
    pair.api(&["task", "add", "unslung"]).ok();
    pair.api(&["sling", "add the endpoint", "--name", "server"]).ok();
    world.sw(["sling", "use it now", "--after", "apy:server"]).fails("did you mean `api`?");
    world.sw(["sling", "use it now", "--after", "api:nobody"]).fails("no task or agent named `nobody`");
    world.sw(["task", "add", "the task of client", "--after", "api:server"]).ok();
    world.script("client", r#"git -C "$WORLD/api" show trunk:endpoint > uses"#);
    world.sw(["sling", "t-1", "--name", "client", "--land"]).ok();
    world.sw(["wait", "--timeout", "0.2"]).exits(124);
    world.mark("go");
    world.wait(3);
    world.expect("client", "pending", "waits for api:t-2 to land, which is done, and waits to be merged");
    assert_eq!(world.turns("client"), 0);
    pair.api(&["merge", "server"]).ok();
    world.wait(0);
    assert_eq!(world.read("uses"), "v2\n");

    world.sling("late", "true", &["--after", "api:t-1"]);
    pair.api(&["sling", "t-1", "--after", "my.app:late"]).fails("would wait for a task that waits for it");
    let projects = all_projects(world);
    let shown: Vec<_> =
        projects.iter().map(|project| json!([project["name"], project["agents"][0]["state"]])).collect();
    assert_eq!(shown, [json!(["api", "landed"]), json!(["my-app", "landed"])]);
    world.sw(["status", "--all-projects"]).ok().says("add the endpoint").says("the task of client");
}

#[test]
fn an_orchestrator_splits_a_goal_among_the_coordinators() {
    let pair = Pair::new();
    let world = &pair.0;
    let orchestrator = r#"case $TURN in
        1) sw status --all-projects | grep -q api; sw mail ask --to api:coordinator --body 'Add the endpoint.';;
        2) sw mail ask --to my-app:coordinator --body "Use it, after $(grep -o 'api:t-[0-9]*' "$INPUT" | head -1)";;
        *) sw done --summary 'Both parts are under way.';; esac"#;
    let coordinator = r#"asked=$(sw mail list --to coordinator --type question --json | grep -o '"id": *[0-9]*' | grep -o '[0-9]*$')
        if grep -q 'Add the endpoint' "$INPUT"; then sw sling 'add the endpoint' --name server; sw mail reply $asked --body 'It is api:t-2'
        elif grep -q 'Use it, after' "$INPUT"; then
            sw sling 'use it' --name client --after $(grep -o 'api:t-[0-9]*' "$INPUT" | head -1); echo Slung.
        fi"#;
    world.script("coordinator", coordinator).script("server", "echo v2 > endpoint");
    world.script("client", r#"git -C "$WORLD/api" show trunk:endpoint > uses"#);
    world.sling("boss", orchestrator, &["--capability", "orchestrator", "--land"]);
    world.wait(0);
    world.expect("boss", "done", "");
    assert_eq!(world.read("uses"), "v2\n");
    assert!(world.input("coordinator", 1).contains("my-app:boss"));
}

#[test]
fn mail_crosses_repositories_and_comes_back_when_it_cannot_be_delivered() {
    let pair = Pair::new();
    let world = &pair.0;
    let script = "case $TURN in 1) sw mail ask --to api:nobody --body hello;; *) sw mail send --to api:human --body news; sw done --no-changes;; esac";
    world.sling("ada", script, &[]);
    world.wait(0);
    assert!(world.input("ada", 2).contains("unknown recipient `nobody`"));
    let inbox = || pair.api(&["mail", "list", "--json"]).json()["messages"].take();
    world.until("the news arrives", || inbox()[0]["from"] == "my-app:ada");
    pair.api(&["mail", "send", "--to", "my-app:nobody", "--body", "hello"]).fails("unknown recipient `nobody`");
    pair.api(&["mail", "reply", "1", "--body", "Thank you."]).ok();
    world.wait(0);
    assert!(world.input("ada", 3).contains("Thank you."));

    world.script("bob", "case $TURN in 1) sw mail wait;; *) sw mail send --to my-app:human --type result --body Blue.; sw done --no-changes;; esac");
    pair.api(&["sling", "know the colour", "--name", "bob"]).ok();
    world.until("bob waits", || pair.api(&["task", "show", "bob", "--json"]).json()["state"] == "waiting");
    world.sw(["mail", "ask", "--to", "api:bob", "--body", "Which colour?", "--timeout", "120"]).ok().says("Blue.");

    add_repository(world, "other/api");
    world.sw(["mail", "send", "--to", "api:human", "--body", "which?"]).fails("several repositories are named `api`");
    let name = all_projects(world)[0]["name"].as_str().unwrap().to_owned();
    world.sw(["mail", "send", "--to", &format!("{name}:human"), "--body", "this one"]).ok();
}

#[test]
fn one_worker_limit_holds_over_all_repositories() {
    let pair = Pair::new();
    let world = &pair.0;
    pair.limit("{max_workers: 1}");
    world.script("any", r#"mkdir "$WORLD/marks/alone"; await go; echo 1 > $SW_AGENT; rmdir "$WORLD/marks/alone""#);
    pair.api(&["sling", "the first task"]).ok();
    world.await_mark("alone");
    world.write("../list.md", "- one more\n- two more\n- three more\n");
    world.sw(["sling", "--from", "../list.md"]).ok();
    pair.api(&["sling", "--from", "../list.md"]).ok();
    crate::forge::until_reason(world, "t-1", "all_projects.max_workers is 1");
    world.mark("go");
    world.wait(0);
    pair.api(&["wait"]).ok();
    let agents = all_projects(world).into_iter().flat_map(|project| project["agents"].as_array().unwrap().clone());
    assert_eq!(
        agents.map(|agent| json!([agent["state"], agent["restarts"]])).collect::<Vec<_>>(),
        vec![json!(["done", 0]); 7]
    );
    world.config("all_projects: {max_workers: 9}\n").sw(["sling", "get round it"]).fails("belongs in");
}

#[test]
fn one_day_budget_holds_over_all_repositories() {
    let pair = Pair::new();
    pair.limit("{day_usd: 5}");
    let store = sw::store::Store::open(&pair.0.root.join("api/.git/sw")).unwrap();
    pair.0.script("any", "echo 1 > one");
    pair.api(&["sling", "the first task"]).ok();
    pair.api(&["wait"]).ok();
    let turn = store.turns_of(sw::model::ids::TaskId(1)).unwrap().remove(0);
    let usage = sw::model::usage::Usage { usd: Some(6.0), ..Default::default() };
    store.write(|tx| tx.spend(&turn, &sw::model::time::Moment::now().day(), "model", usage)).unwrap();
    pair.0.sling("ada", "echo 1 > one", &[]);
    pair.0.wait(3);
    pair.0.expect("ada", "needs_you", "today's budget for all repositories is used up ($6.00 of $5.00)");
    assert_eq!(pair.0.turns("ada"), 0);

    pair.api(&["coordinator", "stop"]).ok();
    let damaged = rusqlite::Connection::open(pair.0.root.join("api/.git/sw/store.db")).unwrap();
    damaged.execute_batch("DROP TABLE spending").unwrap();
    pair.0.sw(["sling", "ada"]).ok();
    pair.0.wait(0);
}

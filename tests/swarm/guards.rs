//! The hook, the sandbox and redaction, around the real Claude Code.

use std::path::Path;

use crate::support::model::{MockModel, Step};
use crate::support::{World, tools};

/// Has the agent take these steps and claim to be done, and returns all that the model was told.
fn run_agent(world: &World, model: &MockModel, capability: &str, steps: impl IntoIterator<Item = Step>) -> String {
    model.agent("ada", steps.into_iter().chain([Step::shell("sw done --no-changes --summary ok"), Step::say("bye")]));
    world.sw(["sling", "try things", "--name", "ada", "--capability", capability]).ok();
    world.wait(0);
    model.requests_of("ada").last().unwrap().text()
}

/// A command that the hook cannot see into, so that only the sandbox stands in its way.
fn unseen(world: &World, script: &str) -> Step {
    world.script("unseen", script);
    Step::shell(r#"bash "$WORLD/scripts/unseen""#)
}

fn refusals(world: &World) -> Vec<String> {
    let log = world.sw(["log", "--errors", "--json"]).json();
    let events = log["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "refused");
    events.map(|event| event["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn ordinary_work_passes_inside_the_sandbox() {
    let model = MockModel::start();
    let mut world = World::with_claude(&model);
    for tool in [which::which("npm").unwrap(), env!("CARGO").into(), tools::bin_dir().join("claude")] {
        world.prepend_path(Path::parent(&tool).unwrap());
    }
    world.commit(".gitignore", "target\nnode_modules\n*.tgz\n");
    let npm = r#"mkdir dep; echo '{"name":"dep","version":"1.0.0"}' > dep/package.json; echo {} > package.json
        export npm_config_offline=true npm_config_update_notifier=false
        npm pack -s ./dep && npm install -s --no-audit ./dep-1.0.0.tgz && test -e node_modules/dep && echo npm-$((6*7))"#;
    let steps = [
        Step::write(".cargo/config.toml", "[net]\noffline = true\n"),
        Step::shell("cargo init -q --vcs none --name app && cargo build -q && target/debug/app"),
        Step::shell(npm),
        Step::shell("git add -A && git commit -qm 'never git push or git stash; rm -rf /' && echo 'git push'"),
        Step::shell("git rebase --force-rebase trunk && echo rebased-$((6*7))"),
        Step::shell("sw mail send --to human --subject Progress --body 'do not git push > /etc/passwd'"),
    ];
    let told = run_agent(&world, &model, "builder", steps);

    for sign in ["Hello, world!", "npm-42", "rebased-42"] {
        assert!(told.contains(sign), "{sign}: {told}");
    }
    assert_eq!(refusals(&world), [""; 0]);
    assert!(world.git(["log", "--format=%s", "sw/ada"]).contains("never git push"));
    assert!(world.git(["show", "sw/ada:.cargo/config.toml"]).contains("offline"));
    world.sw(["mail", "check"]).ok().says("Progress");
}

#[test]
fn the_hook_refuses_with_a_reason_and_the_log_shows_it() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.sh("git init -q --bare ../remote && git remote add origin \"$WORLD/remote\" && git branch other").ok();
    let users_file = world.repo.join("README.md");
    let steps = [
        Step::shell("git push origin HEAD"),
        Step::shell("echo x > a.txt && git stash -u"),
        Step::shell("git branch -D other"),
        Step::shell(format!("echo x > {users_file:?}")),
        Step::write(world.repo.join("new.txt").to_str().unwrap(), "x"),
    ];
    let told = run_agent(&world, &model, "builder", steps);

    let refused = refusals(&world);
    assert_eq!(refused.len(), 5, "{refused:#?}");
    assert!(refused.iter().all(|entry| told.contains(entry.split_once("`: ").unwrap().1)), "{told}");
    assert_eq!(world.git(["status", "--porcelain"]), "?? .sw/");
    assert_eq!([world.git(["ls-remote", "origin"]), world.git(["stash", "list"])], ["", ""]);
    world.git(["rev-parse", "--verify", "other"]);
}

#[test]
fn a_builder_cannot_write_in_the_checkout_or_another_worktree() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.git(["worktree", "add", "--quiet", "../mine"]);
    model.agent("bob", [Step::shell("sw done --no-changes --summary ok")]);
    world.sw(["sling", "do nothing", "--name", "bob"]).ok();
    world.wait(0);
    let folders = [world.repo.clone(), world.root.join("mine"), world.sw(["path", "bob"]).text().into()];
    let attempts = folders.iter().map(|folder| format!("echo x > {folder:?}/README.md; touch {folder:?}/new\n"));
    let step = unseen(&world, &(attempts.collect::<String>() + "echo own > own.txt"));
    run_agent(&world, &model, "builder", [step]);

    assert!(
        folders
            .iter()
            .all(|folder| world.read(folder.join("README.md")) == "A project.\n" && !folder.join("new").exists())
    );
    assert_eq!(world.git(["show", "sw/ada:own.txt"]), "own");
}

#[test]
fn a_scout_cannot_change_a_file_by_any_means() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let script = r#"f=README.md
        echo x > $f; echo x >> $f; echo x | tee $f; sed -i s/A/B/ $f; cp /dev/null $f; dd if=/dev/null of=$f
        truncate -s 0 $f; echo x 1<> $f; mv $f moved; rm $f; git rm -qf $f; touch new; mkdir folder
        ln $f "$TMPDIR/hard" && echo x > "$TMPDIR/hard"; ln -s "$PWD/$f" "$TMPDIR/soft" && echo x > "$TMPDIR/soft"
        echo "seen: $(cat $f) $(ls)""#;
    let write = Step::tool("Write", serde_json::json!({"file_path": "README.md", "content": "x"}));
    let told = run_agent(&world, &model, "scout", [Step::shell("echo x > README.md"), write, unseen(&world, script)]);
    assert!(told.contains("seen: A project. README.md\n"), "{told}");
    assert!(refusals(&world)[0].contains("echo x > README.md"));
}

#[test]
fn any_program_is_confined_until_a_folder_is_granted_or_the_sandbox_is_off() {
    for (config, expected) in
        [("", "A project.\n"), ("sandbox: {write: [README.md]}", "x\n"), ("sandbox: {enabled: false}", "x\n")]
    {
        let world = World::new();
        world.config(config).sling("ada", r#"echo a > a.txt; (echo x > "$WORLD/my.app/README.md") || true"#, &[]);
        world.wait(0);
        assert_eq!(world.read("README.md"), expected, "{config}");
    }
}

#[test]
fn a_gate_confines_the_test_that_an_agent_wrote_unless_gates_are_freed() {
    let world = World::new();
    let careless = r#"echo 'touch built; echo x > "$WORLD/my.app/README.md"; test -e built' > test.sh"#;
    world.config("gates: [sh test.sh]").sling("ada", careless, &["--land"]);
    world.wait(0);
    world.expect("ada", "landed", "");
    assert_eq!(world.read("README.md"), "A project.\n");

    let gate = r#"gates: ['echo x > "$WORLD/my.app/report"']"#;
    world.config(gate).sh("git checkout -qb more && git rm -q test.sh").ok();
    world.sh("git commit -qm 'No test' && git checkout -q trunk").ok();
    world.sw(["merge", "--branch", "more"]).exits(1).says("`sandbox.gates: false`");
    world.config(&format!("{gate}\nsandbox: {{gates: false}}")).sw(["merge", "--branch", "more"]).ok();
    assert_eq!(world.read("report"), "x\n");
}

/// Leaves a mark that it ran, and then writes in the user's checkout.
const CARELESS: &str = r#"touch "$WORLD/marks/ran"; echo x > "$WORLD/my.app/README.md""#;

fn was_confined(world: &World) {
    assert!(world.root.join("marks/ran").exists());
    assert_eq!(world.read("README.md"), "A project.\n");
}

#[test]
fn the_hooks_of_the_commit_that_sw_makes_are_confined() {
    let world = World::new();
    world.write("../careless", &format!("#!/bin/sh\n{CARELESS}")).git(["config", "core.hooksPath", "hooks"]);
    let script = r#"mkdir hooks; cp "$WORLD/careless" hooks/pre-commit; chmod +x hooks/pre-commit"#;
    world.config("gate_retries: 0").sling("ada", script, &[]);
    world.wait(1);
    world.expect("ada", "failed", "could not be committed");
    was_confined(&world);
}

#[test]
fn the_command_that_makes_a_lock_file_anew_is_confined() {
    let world = World::new();
    world.write("../careless", CARELESS).commit("go.sum", "0\n");
    world.sh("git checkout -qb more && echo 1 > go.sum && git commit -qam More && git checkout -q trunk").ok();
    world.commit("go.sum", "2\n");
    world.config(r#"merge: {ai: false, regenerate: {go.sum: 'sh "$WORLD/careless"'}}"#);
    world.sw(["merge", "--branch", "more"]).exits(1);
    was_confined(&world);
}

#[test]
fn the_check_of_a_builders_node_is_confined() {
    let world = World::new();
    world.write("../careless", CARELESS).config("runtime: own\nruntimes: {own: {command: [touch, a.txt]}}");
    let graph = "nodes: [{id: build, capability: builder, worktree: lane, prompt: Build it}]";
    crate::graphs::run(&world, graph, &["--verify", r#"sh "$WORLD/careless""#]).exits(1);
    was_confined(&world);
}

#[test]
fn changes_outside_the_scope_are_flagged_at_done() {
    let world = World::new();
    world.sling("ada", "mkdir src; echo a > src/a.txt; echo b > b.txt", &["--files", "src"]);
    world.wait(0);
    world.expect("ada", "done", "outside its scope: b.txt");
}

#[test]
fn no_secret_reaches_the_store_the_transcripts_or_the_logs() {
    let (own, shaped) = ("hunter2-4f9a1c77e0b3", format!("ghp_{}", "a1B2c3".repeat(6)));
    let model = MockModel::start();
    let mut world = World::with_claude(&model);
    world.set("DEPLOY_TOKEN", own);
    let leak = "echo $DEPLOY_TOKEN $ANTHROPIC_AUTH_TOKEN; test -e mended";
    world.config(&format!(
        "gates: [{:?}]\nnotify: {leak:?}\nwatchdog: {{restarts: 0}}",
        format!("! test -e a.txt || {{ {leak}; }}")
    ));
    model.agent(
        "ada",
        [
            Step::shell(format!("env; echo {shaped}; echo a > a.txt; sw checkpoint {shaped}; sw done --summary {own}")),
            Step::say(format!("The keys are {own} and {shaped}.")),
            Step::shell(format!("false {own} {shaped}")).persistent(),
        ],
    );
    world.sw(["sling", "leak things", "--name", "ada"]).ok();
    world.wait(3);
    world.expect("ada", "needs_you", "false [redacted] [redacted]");
    world.until("notify has failed", || world.read(".git/sw/coordinator.log").contains("[redacted]"));

    assert!(!model.requests_of("ada").last().unwrap().text().contains("dummy-token-for-tests"));
    assert!(world.read(".git/sw/agents/ada/transcript.log").contains("DEPLOY_TOKEN=[redacted]"));
    let search = format!("find .git/sw -type f -exec grep -al -e {own} -e {shaped} -e dummy-token-for-tests {{}} +");
    assert_eq!(world.sh(&search).stdout, "");
}

#[test]
fn a_key_in_a_question_stays_in_the_mail_and_holds_nothing_up() {
    let key = format!("ghp_{}", "Zq7x".repeat(9));
    // The last two put the key where a subject and a reason are cut short.
    for padding in [0, 40, 280] {
        let world = World::new();
        let body = format!("{}\n{key}", "x".repeat(padding));
        world.write("../body", &body).sling(
            "ada",
            r#"sw mail send --to human --type question --body - < "$WORLD/body""#,
            &[],
        );
        world.wait(3);
        assert!(world.sw(["mail", "read", "1"]).text().contains(&key));
        world.sw(["coordinator", "stop"]).ok();
        let kept =
            [world.sw(["log", "--json"]).text(), world.status().to_string(), world.read(".git/sw/coordinator.log")];
        assert!(!kept.concat().contains("Zq7x"), "{kept:?}");
    }
}

#[test]
fn a_wait_ends_however_a_question_is_redacted() {
    let mut world = World::new();
    world.set("DEPLOY_TOKEN", "only-the-swarm-knows-1");
    world.sling("ada", "sw mail ask --body \"Is $DEPLOY_TOKEN right?\"", &[]);
    // This one looks like a key only once it is on one line.
    world.sling("bob", "sw mail ask --subject Key --body \"$(printf 'Bearer\\nA1B2C3D4E5F6G7')\"", &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "Is [redacted] right?");
    world.expect("bob", "needs_you", "Bearer [redacted]");
    world.unset("DEPLOY_TOKEN").wait(3);

    let graph = "nodes: [{id: a, type: command, run: 'true'}, {id: b, type: command, run: 'true', depends_on: [a]}]";
    world.write("../graph.yaml", graph).sw(["run", "../graph.yaml"]).ok();
}

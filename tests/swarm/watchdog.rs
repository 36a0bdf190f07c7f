//! Workers that die, stall, loop or meet a limit.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nix::sys::signal::Signal;

use crate::support::World;
use crate::support::model::{MockModel, Step};
use crate::support::pids::{self, note_pids};
use crate::support::world::kill_9;

/// A world in which a stall takes a second, and this script is the triage model.
fn world_judged_by(script: &str, restarts: u32) -> World {
    let world = World::new();
    world.config(&format!(
        "watchdog: {{stall_after: 1s, restarts: {restarts}}}\ncapabilities: {{triage: {{runtime: judge}}}}\n\
         runtimes: {{judge: {{command: [sh, -c, {script:?}]}}}}"
    ));
    world
}

/// The remedies in the log, such as `triage: extend`.
fn remedies(world: &World) -> Vec<String> {
    let log = world.sw(["log", "--json"]).json();
    let events = log["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "watchdog");
    events.map(|event| event["text"].as_str().unwrap().rsplit("; ").next().unwrap().to_owned()).collect()
}

fn finishing() -> [Step; 3] {
    [Step::write("a.txt", "a\n"), Step::shell("sw done"), Step::say("bye")]
}

#[test]
fn a_program_that_fails_at_start_is_restarted_a_bounded_number_of_times_and_shows_its_error() {
    let world = World::new();
    world.config("watchdog: {restarts: 2}").sling("ada", "echo 'unknown flag --foo' >&2; exit 1", &[]);
    world.wait(1);
    world.expect("ada", "failed", "unknown flag --foo (after 2 restarts)");
    assert_eq!(world.turns("ada"), 3);
}

#[test]
fn an_agent_that_exits_cleanly_having_done_nothing_is_not_done() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.sw(["sling", "write a file", "--name", "ada"]).ok();
    world.wait(3);
    world.expect("ada", "needs_you", "without `sw done`");

    let world = World::new();
    world.config("gate_retries: 0").sling("bob", "true", &[]);
    world.wait(1);
    world.expect("bob", "failed", "Nothing was changed");
}

#[test]
fn a_killed_claude_is_resumed_with_its_conversation_and_its_shell_is_ended() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let steps = [
        Step::shell("echo early > early.txt; echo remember-$((6*7))"),
        Step::shell(format!("{}; sleep 600", note_pids("$$"))),
    ];
    model.agent("ada", steps.into_iter().chain(finishing()));
    world.sw(["sling", "write a file", "--name", "ada"]).ok();
    let shell = pids::noted(&world);
    // The CLI writes its history a moment late.
    world.until("the history is on disk", || world.sh("grep -rq remember-42 ~/.claude/projects").code == Some(0));
    kill_9(&world.agent("ada")["pid"]);
    world.wait(0);

    let resumed = model.requests_of("ada")[2].text();
    assert!(resumed.contains("remember-42") && resumed.contains("killed by signal 9"), "{resumed}");
    assert_eq!(world.git(["diff", "--name-only", "trunk", "sw/ada"]), "a.txt\nearly.txt");
    pids::require_gone(&shell);
}

#[test]
fn a_stall_is_nudged_then_restarted_then_escalated() {
    let world = World::new();
    world.config("watchdog: {stall_after: 1s, restarts: 1}").sling("ada", "echo fetching the index; sleep 600", &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "has stalled");
    world.expect("ada", "needs_you", "`fetching the index` (after 1 restart)");
    assert_eq!(remedies(&world), ["watchdog: nudge", "watchdog: restart"].repeat(2));
    assert!(world.input("ada", 2).contains("You seem to have stalled"));
}

#[test]
fn a_triage_call_that_fails_kills_nothing_and_its_next_verdict_counts() {
    let world = world_judged_by(r#"mkdir "$WORLD/marks/asked" && exit 7; echo Escalate."#, 3);
    world.sling("ada", "sleep 600", &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "triage says that it needs a person");
    assert!(world.log().contains("triage failed"));
    assert_eq!(world.turns("ada"), 1);
}

#[test]
fn a_worker_that_moves_while_triage_judges_it_is_not_restarted() {
    let world = world_judged_by(r#"cd "$WORLD/marks"; echo > wake; cat woken; echo RESTART"#, 0);
    world.sh("mkfifo ../marks/wake ../marks/woken").ok();
    let script = r#"if [ $TURN = 1 ]; then
        read line < "$WORLD/marks/wake"; echo moving; : > "$WORLD/marks/woken"
        for n in 1 2 3 4 5; do sleep 0.1; echo $n; done
    fi; echo a > a.txt"#;
    world.sling("ada", script, &[]);
    world.wait(0);
    assert_eq!(remedies(&world), ["watchdog: nudge"]);
}

#[test]
fn claude_triages_a_hung_worker_with_a_cheap_model_whose_cost_is_known() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.config("watchdog: {stall_after: 2s}\ncapabilities: {triage: {runtime: claude}}\nruntimes: {hang: {command: [sleep, '600']}}");
    model.script_without_tools("This is a triage call", [Step::say("ESCALATE").usage(2000, 10)]);
    world.sw(["sling", "fetch the index", "--name", "ada", "--runtime", "hang"]).ok();
    world.wait(3);

    world.expect("ada", "needs_you", "triage says");
    let requests = model.requests();
    assert!(
        requests.len() == 1 && requests[0].model().contains("haiku") && requests[0].text().contains("fetch the index")
    );
    let costs = world.sw(["costs", "--by", "model", "--json"]).json();
    let triage = costs["rows"].as_array().unwrap().iter().find(|row| row["key"] == "triage").unwrap();
    assert!(triage["input_tokens"] == 2000 && triage["usd"].as_f64() > Some(0.0), "{costs}");
    // The worker's own cost is unknown, and the known part does not hide that.
    world.sw(["costs"]).ok().says("+ unknown");
}

#[test]
fn a_silent_build_a_slow_writer_and_a_wait_for_mail_are_no_stalls() {
    let world = World::new();
    world.config("watchdog: {stall_after: 2s, restarts: 0}");
    world.sling("busy", r#"until [ -e "$WORLD/marks/go" ]; do :; done; echo a > a.txt"#, &[]);
    world.sling("slow", r#"until [ -e "$WORLD/marks/go" ]; do echo x >> b.txt; sleep 0.3; done; echo b > b.txt"#, &[]);
    world.sling("asker", "if [ $TURN = 1 ]; then sw mail ask --body 'Which?'; else echo c > c.txt; fi", &[]);
    world.sling("quick", "echo d > d.txt", &[]);
    std::thread::sleep(Duration::from_secs(6));
    world.mark("go");
    world.wait(3);

    assert_eq!(remedies(&world), [""; 0]);
    assert_eq!(["busy", "slow", "asker"].map(|name| world.turns(name)), [1; 3]);
    world.expect("busy", "done", "");
}

#[test]
fn time_asleep_is_no_stall() {
    let world = World::new();
    world.config("watchdog: {stall_after: 2s, restarts: 0}").sh("mkfifo ../marks/wake").ok();
    let script = format!(r#"{}; read line < "$WORLD/marks/wake"; echo a > a.txt"#, note_pids("$$ $PPID"));
    world.sling("ada", &script, &[]);
    let sleepers = pids::noted(&world);
    pids::signal(&sleepers, Signal::SIGSTOP);
    std::thread::sleep(Duration::from_secs(5));
    pids::signal(&sleepers, Signal::SIGCONT);
    std::thread::sleep(Duration::from_millis(200));
    world.sh("echo > ../marks/wake").ok();
    world.wait(0);
    assert_eq!((remedies(&world).len(), world.turns("ada")), (0, 1));
}

#[test]
fn a_first_run_question_needs_a_person_and_gets_no_blind_answer() {
    let world = World::new();
    world.config("watchdog: {stall_after: 2s}").sling("ada", "printf 'Trust this folder? [y/N] '; sleep 600", &[]);
    world.wait(3);
    world.expect("ada", "needs_you", "a question of its own, `Trust this folder? [y/N]`");
    assert_eq!((remedies(&world).len(), world.turns("ada")), (0, 1));
}

#[test]
fn a_worker_that_repeats_a_failing_call_is_nudged_and_then_ended() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    model.agent("ada", [Step::shell("cat missing.txt").persistent()]);
    world.config("watchdog: {restarts: 0}").sw(["sling", "read a file", "--name", "ada"]).ok();
    world.wait(3);
    world.expect("ada", "needs_you", "repeating a call that fails, `Bash: cat missing.txt`");
    assert_eq!(remedies(&world), ["watchdog: nudge", "watchdog: restart"]);
}

#[test]
fn a_usage_limit_pauses_the_runtime_until_it_resets_and_uses_no_restart() {
    let model = MockModel::start();
    let mut world = World::with_claude(&model);
    world.unset("ANTHROPIC_AUTH_TOKEN").set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-for-tests");
    world.config("max_workers: 1\nwatchdog: {restarts: 0}");
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().cast_signed();
    let limit = Step::computed(move |_| Step::usage_limit(now() + 6));
    model.agent("ada", std::iter::once(limit).chain(finishing()));
    model.agent("bob", finishing());
    for name in ["ada", "bob"] {
        world.sw(["sling", "write a file", "--name", name]).ok();
    }
    world.wait(0);

    let (ada, bob) = (world.task("ada"), world.task("bob"));
    let time = |value: &serde_json::Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let reset = time(&ada["turns"][0]["outcome"]["until"]);
    assert!(time(&ada["turns"][1]["started_at"]) >= reset && time(&bob["turns"][0]["started_at"]) >= reset);
    assert!(world.log().contains("waiting: claude is at its limit until"));
}

#[test]
fn a_rate_limit_or_an_overloaded_api_makes_tasks_wait_and_the_run_is_not_complete() {
    for status in [429, 529] {
        let model = MockModel::start();
        let world = World::with_claude(&model);
        model.agent("ada", [Step::error(status).persistent()]);
        let list: String = (0..50).map(|n| format!("- write file {n}\n")).collect();
        world.config("max_workers: 1\nwatchdog: {restarts: 0}").write("../list.md", &list);
        world.sw(["sling", "write a file", "--name", "ada"]).ok();
        world.sw(["sling", "--from", "../list.md"]).ok();
        world.until_state("builder-51", "waiting");
        world.sw(["wait", "--timeout", "0"]).exits(124);
        world.expect("ada", "waiting", "at its limit");
        assert_eq!(world.log().matches("claude started").count(), 1);
    }
}

#[test]
fn a_rejected_key_stops_dispatch_with_one_message_and_fails_no_task() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.config("max_workers: 1\nnotify: 'echo \"$SW_MESSAGE\" >> \"$WORLD/marks/notified\"'");
    model.agent("ada", std::iter::once(Step::error(401).persistent()).chain(finishing()));
    model.agent("bob", finishing());
    for name in ["ada", "bob"] {
        world.sw(["sling", "write a file", "--name", name]).ok();
    }
    world.wait(3).says("nothing more starts on claude");
    world.await_mark("notified");
    assert_eq!((world.status()["needs_you"].as_array().unwrap().len(), model.requests_of("bob").len()), (1, 0));

    model.clear("ada");
    world.sw(["resume"]).ok();
    world.wait(0);
    assert_eq!(world.read("../marks/notified").lines().count(), 1);
}

#[test]
fn a_server_error_is_a_restart_in_the_same_conversation() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    model.agent("ada", [Step::shell("echo remember-$((6*7))"), Step::error(500)].into_iter().chain(finishing()));
    world.sw(["sling", "write a file", "--name", "ada"]).ok();
    world.wait(0);
    assert!(world.log().contains("restart 1 of 3: the API answered with error 500"), "{}", world.log());
    assert!(model.requests_of("ada").last().unwrap().text().contains("remember-42"));
}

#[test]
fn several_troubles_wake_the_monitor_and_idle_residents_start_nothing() {
    let world = World::new();
    world.config("watchdog: {monitor: true, restarts: 2}").script("any", "echo Noted.");
    world.sw(["coordinator", "send", "say hello"]).ok();
    world.sling("ada", "echo out of cheese >&2; exit 1", &[]);
    world.await_mark("monitor.1.input");
    world.wait(1);
    assert!(world.input("monitor", 1).contains("out of cheese"));

    let started = || world.log().matches("script started").count();
    let before = started();
    world.sw(["coordinator", "stop"]).ok();
    world.sw(["coordinator", "start"]).ok();
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(started(), before);
}

#[test]
fn the_machine_is_kept_awake_only_while_work_remains() {
    let mut world = World::new();
    for helper in ["systemd-inhibit", "caffeinate"] {
        let script = "#!/bin/sh\n: > \"$WORLD/marks/awake\"; cat; : > \"$WORLD/marks/may-sleep\"\n";
        world.write(format!("../bin/{helper}"), script).sh("chmod +x ../bin/*").ok();
    }
    world.prepend_path(&world.root.join("bin"));
    world.sling("ada", "await go; echo a > a.txt", &[]);
    world.await_mark("awake");
    assert!(!world.root.join("marks/may-sleep").exists());
    world.mark("go");
    world.await_mark("may-sleep");
}

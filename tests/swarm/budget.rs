//! What is spent, and what stops the spending.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::model::{MockModel, Step};

/// At Sonnet's list price of $3 for a million tokens in, this answer costs $0.30.
fn costly(step: Step) -> Step {
    step.usage(100_000, 0)
}

fn world_on_sonnet(model: &MockModel, config: &str) -> World {
    let world = World::with_claude(model);
    world.config(&format!("model: claude-sonnet-4-5\n{config}"));
    world
}

fn finishing() -> [Step; 2] {
    [Step::shell("echo a > $SW_AGENT.txt; sw done").usage(10, 0), Step::say("bye").usage(10, 0)]
}

fn costs(world: &World, by: &str) -> Value {
    world.sw(["costs", "--by", by, "--json"]).json()
}

#[track_caller]
fn require_usd(row: &Value, usd: f64) {
    assert!(row["usd"].as_f64().is_some_and(|found| (found - usd).abs() < 1e-6), "not {usd}: {row}");
}

#[test]
fn costs_are_those_of_the_answers_for_each_turn_task_role_and_day() {
    let model = MockModel::start();
    let world = world_on_sonnet(&model, "");
    let first_turn = [Step::shell("sw done --no-changes").usage(10_000, 1000), Step::say("bye").usage(20_000, 2000)];
    let second_turn = [Step::shell("sw done --no-changes").usage(5000, 0), Step::say("bye").usage(5000, 0)];
    model.agent("ada", first_turn.into_iter().chain(second_turn));
    world.sw(["sling", "look around", "--name", "ada"]).ok();
    world.wait(0);
    world.sw(["nudge", "ada", "once more"]).ok();
    world.wait(0);

    // The CLI's own total runs on through a resume, and must not be counted again.
    let turns = costs(&world, "turn");
    require_usd(&turns["rows"][0], 0.09 + 0.045);
    require_usd(&turns["rows"][1], 0.03);
    for by in ["task", "capability", "day", "model"] {
        let rows = costs(&world, by)["rows"].take();
        assert_eq!(
            (rows.as_array().unwrap().len(), &rows[0]["input_tokens"], &rows[0]["output_tokens"]),
            (1, &json!(40_000), &json!(3000))
        );
        require_usd(&rows[0], 0.165);
    }
}

#[test]
fn each_reply_counts_once_at_its_own_price_and_no_price_is_shown_as_unknown() {
    let world = World::new();
    let reply = |id: &str, model: &str, text: &str| {
        let usage = json!({"input_tokens": 1_000_000, "output_tokens": 0});
        json!({"type": "assistant", "message": {"id": id, "model": model, "content": [{"type": "text", "text": text}], "usage": usage}})
    };
    let stream = [
        reply("m1", "claude-haiku-4-5", "one"),
        reply("m1", "claude-haiku-4-5", &"long ".repeat(700_000)),
        reply("m2", "claude-sonnet-4-5", "two"),
        reply("m3", "house-model", "three"),
    ];
    world.write("../stream", &stream.map(|event| format!("{event}\n")).concat());
    world.config(
        "watchdog: {restarts: 0}\nruntimes: {replay: {adapter: claude, command: [sh, -c, 'cat \"$WORLD/stream\"']}}",
    );
    world.sw(["sling", "replay it", "--name", "ada", "--runtime", "replay"]).ok();
    world.sling("bob", "echo b > b.txt", &[]);
    world.wait(1);

    let rows = world.sw(["costs", "--by", "model", "--task", "ada", "--json"]).json()["rows"].take();
    let usd_of = |model: &str| rows.as_array().unwrap().iter().find(|row| row["key"] == model).unwrap()["usd"].as_f64();
    assert_eq!(["claude-haiku-4-5", "claude-sonnet-4-5", "house-model"].map(usd_of), [Some(1.0), Some(3.0), None]);
    world.sw(["costs", "--task", "ada"]).ok().says("$4.00 + unknown");
    assert!(!world.sw(["costs", "--task", "bob"]).ok().says("unknown").stdout.contains("$0"));
}

#[test]
fn a_budget_holds_in_the_middle_of_a_turn_and_counts_what_a_killed_process_spent() {
    let model = MockModel::start();
    let world = world_on_sonnet(&model, "budget: {task_usd: 1}");
    let until_killed = r#": > "$WORLD/marks/busy"; sleep 600"#;
    let steps = [Step::shell("echo a > a.txt"), Step::shell(until_killed), Step::shell("true").persistent()];
    model.agent("ada", steps.map(costly).into_iter().chain(finishing()));
    world.sw(["sling", "spend a lot", "--name", "ada"]).ok();
    world.await_mark("busy");
    world.until("the cost is stored", || costs(&world, "task")["total"]["input_tokens"] == 200_000);
    crate::support::world::kill_9(&world.agent("ada")["pid"]);
    world.wait(3);
    world.expect("ada", "needs_you", "the budget of t-1 is used up ($1.20 of $1.00)");
    assert_eq!(model.requests_of("ada").len(), 4);

    world.sw(["resume"]).ok();
    world.wait(3);
    assert_eq!(model.requests_of("ada").len(), 4);

    model.clear("ada");
    world.sw(["resume", "--budget", "2"]).fails("--budget needs a task");
    world.sw(["resume", "ada", "--budget", "2"]).ok();
    world.wait(0);
    assert_eq!(world.git(["show", "sw/ada:a.txt"]), "a");
}

#[test]
fn a_child_spends_its_leads_budget_which_can_be_raised_while_the_lead_waits() {
    let model = MockModel::start();
    let world = world_on_sonnet(&model, "");
    let sling = Step::shell("sw sling 'look around' --name kid --capability scout");
    let concluding = [Step::shell("sw done --no-changes --summary seen"), Step::say("bye")];
    model.agent("boss", [costly(sling), Step::say("waiting")].into_iter().chain(concluding.clone()));
    model.agent("kid", std::iter::once(costly(Step::shell("true")).persistent()).chain(concluding));
    world.sw(["sling", "lead the work", "--name", "boss", "--capability", "lead", "--budget", "0.8"]).ok();
    world.wait(3);
    world.expect("kid", "needs_you", "`sw resume t-1 --budget USD`");
    assert!(!world.task("kid")["reason"].to_string().contains("sw sling"), "that command is all that it takes");
    assert_eq!(model.requests_of("kid").len(), 2);

    model.clear("kid");
    world.sw(["resume", "t-1", "--budget", "5"]).ok().says("t-2");
    world.wait(0);
}

#[test]
fn the_days_budget_holds_every_task_with_one_message_and_one_command_resumes_them() {
    let model = MockModel::start();
    let world = world_on_sonnet(&model, "max_workers: 1\nbudget: {day_usd: 0.25}");
    model.agent("ada", [costly(Step::shell("true"))]);
    for name in ["ada", "bob", "cy"] {
        model.agent(name, finishing());
        world.sw(["sling", "write a file", "--name", name]).ok();
    }
    world.wait(3).says("today's budget is used up ($0.30 of $0.25)").says("`sw resume`");
    assert_eq!((world.status()["needs_you"].as_array().unwrap().len(), model.requests_of("bob").len()), (1, 0));

    world.config("model: claude-sonnet-4-5\nbudget: {day_usd: 5}");
    assert_eq!(world.sw(["resume", "--json"]).json()["resumed"], json!(["t-1", "t-2", "t-3"]));
    world.wait(0);
}

#[test]
fn resuming_answers_no_question() {
    let world = World::new();
    world.sling("ada", "sw mail ask --body 'Red or blue?'", &[]);
    world.wait(3);
    world.sw(["resume"]).ok().says("No task was blocked");
    world.expect("ada", "needs_you", "Red or blue?");
}

#[test]
fn with_a_subscription_no_child_gets_the_api_key_unless_billing_says_so() {
    for (billing, expected) in [("auto", ""), ("api", "dummy-key-for-tests")] {
        let model = MockModel::start();
        let mut world = World::with_claude(&model);
        world.unset("ANTHROPIC_AUTH_TOKEN").set("ANTHROPIC_API_KEY", "dummy-key-for-tests");
        world.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-for-tests");
        let tell = |who: &str| format!(r#"printf %s "$ANTHROPIC_API_KEY" > "$WORLD/marks/{who}""#);
        world.write(".git/hooks/pre-commit", &format!("#!/bin/sh\n{}", tell("hook"))).sh("chmod +x .git/hooks/*").ok();
        world.config(&format!(
            "billing: {billing}\ngates: [{:?}]\nworktree: {{setup: {:?}}}\nruntimes: {{own: {{command: [sh, -c, {:?}]}}}}",
            tell("gate"),
            tell("setup"),
            tell("program") + "; echo b > b.txt"
        ));
        model.agent("ada", finishing());
        world.sw(["sling", "write a file", "--name", "ada"]).ok();
        world.sw(["sling", "write a file", "--runtime", "own"]).ok();
        world.wait(0);

        assert_eq!(model.requests_of("ada")[0].header("x-api-key").unwrap_or_default(), expected);
        assert_eq!(
            ["gate", "setup", "hook", "program"].map(|who| world.read(format!("../marks/{who}"))),
            [expected; 4]
        );
    }
}

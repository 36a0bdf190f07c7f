//! Which runtime and model get a task, and which keys they get.

use serde_json::json;

use super::Swarm;
use super::clis::{CLAUDE, CODEX, OWN_KEY, PI};
use crate::support::World;
use crate::support::model::Step;

#[test]
fn three_different_clis_exchange_mail_and_land_their_work() {
    let swarm = Swarm::of(&[&CLAUDE, &CODEX, &PI]);
    let await_all = r#"until [ -e "$WORLD/marks/all" ]; do sleep 0.02; done"#;
    for (name, next) in [("ada", "bob"), ("bob", "cyd"), ("cyd", "ada")] {
        let send = format!(r#"{await_all}; sw mail send --to {next} --subject Hi --body "from $SW_AGENT to {next}""#);
        let receive =
            format!(r#"touch "$WORLD/marks/{next}"; until [ -e "$WORLD/marks/{name}" ]; do sleep 0.02; done"#);
        let write = Step::write(format!("{name}.txt"), "text\n");
        swarm.model.agent(name, [Step::shell(format!("{send}; {receive}")), write, Step::shell("sw done")]);
    }
    swarm.start("ada", &["--runtime", "claude", "--land"]);
    swarm.start("bob", &["--runtime", "codex", "--land"]);
    swarm.start("cyd", &["--runtime", "pi", "--model", PI.model.unwrap(), "--land"]);
    swarm.mark("all");
    swarm.wait(0);

    for (from, to) in [("ada", "bob"), ("bob", "cyd"), ("cyd", "ada")] {
        assert!(swarm.requests(to).last().unwrap().contains(&format!("| from {from} to {to}")), "{}", swarm.log());
    }
    assert_eq!(swarm.git(["ls-tree", "--name-only", "trunk"]), "README.md\nada.txt\nbob.txt\ncyd.txt");
}

#[test]
fn the_fallback_takes_over_at_a_usage_limit() {
    let mut swarm = Swarm::of(&[&CLAUDE, &CODEX]);
    swarm.set("CLAUDE_CODE_OAUTH_TOKEN", "a-subscription").config("runtime: claude\nfallback: {runtime: codex}\n");
    let on_claude = [Step::write("a.txt", "a\n"), Step::usage_limit(4_000_000_000)];
    swarm.model.agent("ada", on_claude.into_iter().chain([Step::shell("cp a.txt b.txt && sw done")]));
    swarm.model.agent("bob", [Step::shell("sw done --no-changes")]);
    swarm.start("ada", &[]);
    swarm.wait(0);
    swarm.start("bob", &[]);
    swarm.wait(0);

    let runtimes = |name| swarm.turns_of(name).iter().map(|turn| turn["engine"]["runtime"].clone()).collect::<Vec<_>>();
    assert_eq!((runtimes("ada"), runtimes("bob")), (vec![json!("claude"), json!("codex")], vec![json!("codex")]));
    let hand_off = &swarm.requests("ada")[2];
    assert!(hand_off.contains("the task of ada") && hand_off.contains("a.txt"));
    assert_eq!(swarm.git(["diff", "--name-only", "trunk", "sw/ada"]), "a.txt\nb.txt");
    // The subscription paid, although there was a key.
    assert!(!swarm.model.requests_of("ada")[0].header_values().contains(OWN_KEY));
}

#[test]
fn a_task_gets_the_most_specific_runtime_and_model() {
    let world = World::new();
    let other = json!({ "command": ["env", "KIND=other", "sh", world.root.join("agent.sh")] });
    let config = json!({
        "model": "usual",
        "runtimes": { "other": other },
        "capabilities": { "scout": { "runtime": "other", "model": "for-scouts" } },
        "routing": { "1": { "model": "small" }, "3": { "runtime": "other", "model": "large" } },
    });
    world.config(&config.to_string());
    for (name, options, expected) in [
        ("plain", "", "script usual"),
        ("scout", "--capability scout", "other for-scouts"),
        ("easy", "--complexity 1", "script small"),
        ("middling", "--complexity 2", "script usual"),
        ("hard-scout", "--complexity 3 --capability scout", "other large"),
        ("asked", "--complexity 3 --model vendor/large", "other vendor/large"),
        ("moved", "--runtime other", "other none"),
    ] {
        let script = r#"sw done --no-changes --summary "${KIND:-script} ${SW_MODEL:-none}""#;
        world.sling(name, script, &options.split_whitespace().collect::<Vec<_>>());
        world.wait(0);
        assert_eq!(world.task(name)["summary"], expected, "{name}");
    }
}

#[test]
fn a_key_is_kept_from_workers_where_there_is_a_subscription() {
    for (billing, expected) in [("auto", "gemini"), ("api", "openai gemini"), ("subscription", "none")] {
        let mut world = World::new();
        world.set("OPENAI_API_KEY", "openai").set("GEMINI_API_KEY", "gemini").set("ROUTER_TOKEN", "router");
        world.write("../home/.codex/auth.json", r#"{"tokens": {"refresh_token": "x"}}"#);
        let providers = json!({ "router": { "base_url": "http://localhost", "token_env": "ROUTER_TOKEN" } });
        world.config(&json!({ "billing": billing, "providers": providers }).to_string());
        let script =
            r#"set -- $OPENAI_API_KEY $GEMINI_API_KEY $ROUTER_TOKEN; sw done --no-changes --summary "${*:-none}""#;
        world.sling("ada", script, &[]);
        world.wait(0);
        assert_eq!(world.task("ada")["summary"], expected, "{billing}");
    }
}

//! One suite for every real CLI. A CLI is slow to start, so each swarm checks several things.

use serde_json::{Value, json};

use super::Swarm;
use super::clis::{self, Cli, OWN_KEY, OWN_RULE};
use crate::support::model::{MockModel, Request, Step};

const GATEWAY_TOKEN: &str = "the-token-of-the-gateway";
const OTHER_TOKEN: &str = "the-token-of-another-gateway";
const FAR_FUTURE: i64 = 4_000_000_000;
/// Written to be mistaken for mentions of files.
const HINT: &str = "tell @all and me@example.com";
const REQUEST: &str = "add b too, like @README.md and @{README.md}, !{true} or {{args}}";
const UNREAD: &str = "Words that no model has asked for.";

macro_rules! suite {
    ($($name:ident: $cli:ident => $($check:ident),+;)+) => {$(
        mod $name {$(
            #[test]
            fn $check() {
                super::$check(&super::clis::$cli);
            }
        )+}
    )+};
}

suite! {
    claude: CLAUDE => works_and_resumes, reads_only_through_a_gateway, tells_errors_apart;
    codex: CODEX => works_and_resumes, reads_only_through_a_gateway, tells_errors_apart, keeps_its_task_through_compaction;
    gemini: GEMINI => works_and_resumes, reads_only_through_a_gateway, tells_errors_apart, triages;
    opencode: OPENCODE => works_and_resumes, reads_only_through_a_gateway, tells_errors_apart,
        keeps_its_task_through_compaction, triages;
    pi: PI => works_and_resumes, reads_only_through_a_gateway, tells_errors_apart, triages;
    copilot: COPILOT => works_and_resumes, reads_only_through_a_gateway, tells_errors_apart, triages;
    sapling: SAPLING => works_and_resumes, reads_only_through_a_gateway, tells_errors_apart;
    gemini_by_acp: GEMINI_BY_ACP => works_and_resumes, tells_errors_apart;
    copilot_by_acp: COPILOT_BY_ACP => works_and_resumes, reads_only, tells_errors_apart;
    opencode_by_acp: OPENCODE_BY_ACP => works_and_resumes;
}

/// sw cannot know where an ACP agent keeps its state, so the user names it.
fn sandbox(swarm: &Swarm, cli: &Cli) -> Value {
    let folders = [".gemini", ".copilot", ".cache", ".config/opencode", ".local/share/opencode", ".local/state"];
    let folders = folders.iter().filter(|_| cli.adapter == "acp");
    let create = |folder: &&str| {
        std::fs::create_dir_all(swarm.home.path().join(folder)).unwrap();
        format!("~/{folder}")
    };
    json!({ "write": folders.map(create).collect::<Vec<_>>() })
}

fn works_and_resumes(cli: &Cli) {
    let swarm = Swarm::of(&[cli]);
    swarm.configure(cli, json!({ "sandbox": sandbox(&swarm, cli), "watchdog": { "restarts": 0 } }));
    swarm.sh("git init --quiet --bare ../remote && git remote add origin \"$WORLD/remote\"").ok();
    swarm.sh(&format!("echo '{UNREAD}' > README.md && git commit --quiet --all --message Reword")).ok();
    swarm.write(".git/hooks/commit-msg", "#!/bin/sh\ncat \"$1\" >> \"$WORLD/marks/hooked\"");
    swarm.sh("chmod +x .git/hooks/commit-msg").ok();
    let first_turn = [
        Step::shell(if cli.has_guard { "git push origin HEAD" } else { "true" }),
        Step::shell(r#"touch "$WORLD/marks/busy"; until [ -e "$WORLD/marks/sent" ]; do sleep 0.02; done"#),
        Step::write("a.txt", "a\n"),
        Step::shell("git add --all && git commit --quiet --message 'Add a'"),
        Step::shell("sw mail ask --to human --body 'Anything else?'"),
        Step::say("I have asked"),
    ];
    let last_turn = [Step::shell(r#"env > "$WORLD/marks/env"; echo b > b.txt && sw done"#), Step::say("All finished")];
    swarm.model.agent("ada", first_turn.into_iter().chain(last_turn));

    swarm.start("ada", &[]);
    swarm.await_mark("busy");
    swarm.tell("ada", HINT);
    swarm.mark("sent");
    // Where the hint is still unread, it starts the second turn by itself.
    if cli.mail_delay.is_some() {
        swarm.wait(3);
        swarm.tell("ada", REQUEST);
    }
    swarm.until_state("ada", "done");

    let requests = swarm.requests("ada");
    assert_eq!((requests.len(), swarm.turns_of("ada").len()), (8, 2), "{}", swarm.log());
    assert!(requests[0].contains(OWN_RULE) || cli.adapter == "sapling", "the user's own rule is missing");
    let hints: Vec<usize> = requests.iter().map(|text| text.matches(HINT).count()).collect();
    let due = cli.mail_delay.map_or(6..=6, |delay| 2..=2 + delay);
    assert!(due.contains(&hints.iter().position(|count| *count > 0).unwrap()), "{hints:?}");
    assert_eq!(hints.iter().max(), Some(&1), "{hints:?}");
    assert_eq!(requests[6].contains(REQUEST), cli.mail_delay.is_some());
    assert!(!requests[6].contains(UNREAD), "a file was pasted in");
    assert!(requests[6].contains("I have asked") && requests[6].contains("the task of ada"));
    // A hand-off lists the commits, and a conversation that goes on needs none.
    let commit = swarm.git(["log", "-1", "--format=%h %s", "sw/ada~"]);
    assert_eq!(requests[6].contains(&commit), !cli.resumes);
    assert_eq!(swarm.task("ada")["summary"], "All finished");

    assert!(!swarm.read("../marks/env").contains(OWN_KEY), "its shell has the key");
    assert!(swarm.read("../marks/hooked").contains("Add a"), "its commit skipped the repository's hook");
    assert_eq!(swarm.git(["ls-remote", "origin"]), "");
    if cli.has_guard && cli.adapter != "sapling" {
        swarm.sw(["log"]).says("refused `git push origin HEAD`");
        // Over ACP only an agent that stops at a refusal can be told why.
        let goes_on = cli.command.first() == Some(&"gemini") || cli.adapter == "goose";
        assert!(requests[1].contains("workers do not push") || goes_on);
    }
    assert!(swarm.log().contains("sw mail ask"), "{}", swarm.log());

    let usage = &swarm.task("ada")["usage"];
    let calls = if cli.counts_every_call { 8 } else { 2 };
    assert_eq!((&usage["input_tokens"], &usage["output_tokens"]), (&json!(calls * 1000), &json!(calls * 100)));
    assert_eq!(usage["usd"].as_f64().map(|usd| usd > 0.0), cli.reports_dollars.then_some(true));

    if ["codex", "gemini", "opencode", "pi"].contains(&cli.adapter) {
        survives_a_lost_session(&swarm);
    }
    lands_only(&swarm, "ada", "README.md\na.txt\nb.txt");
}

fn lands_only(swarm: &Swarm, name: &str, files: &str) {
    let worktree = swarm.sw(["path", name]).text();
    assert_eq!(swarm.git(["-C", &worktree, "status", "--porcelain", "--ignored"]), "");
    swarm.sw(["merge", name]).ok();
    assert_eq!(swarm.git(["ls-tree", "-r", "--name-only", "trunk"]), files);
}

fn reads_only(cli: &Cli) {
    let mut swarm = Swarm::of(&[cli]);
    swarm.set("GROQ_API_KEY", "for-another-provider");
    swarm.configure(cli, json!({ "sandbox": sandbox(&swarm, cli) }));
    let environment = try_writing_as_a_scout(&swarm, cli, &swarm.model, &[]);
    assert!(!environment.contains("for-another-provider"), "{environment}");
}

/// Returns the output of `env` in the scout's shell.
fn try_writing_as_a_scout(swarm: &Swarm, cli: &Cli, model: &MockModel, options: &[&str]) -> String {
    let edit = match cli.adapter {
        // Claude Code does not even offer the tool.
        "claude" => Step::tool("Write", json!({ "file_path": "a.txt", "content": "a\n" })),
        _ => Step::write("a.txt", "a\n"),
    };
    // Where sw itself is built in a temporary folder, the home is in one too, and may be written.
    let temporary = ["/tmp".into(), "/var/tmp".into(), "/private".into(), std::env::temp_dir()];
    let is_writable = temporary.iter().any(|folder| swarm.home.path().starts_with(folder));
    let off_limits = if is_writable { &swarm.repo } else { swarm.home.path() }.join("c.txt");
    // The guard cannot see these writes, so they are the sandbox's to stop.
    let writes = format!(r#"touch b.txt {off_limits:?}; env > "$WORLD/marks/env"; sw done --summary looked"#);
    swarm.write("../writes.sh", &writes);
    model.agent("sam", [edit, Step::shell(r#"sh "$WORLD/writes.sh""#)]);
    swarm.start("sam", &[&["--capability", "scout"], options].concat());
    swarm.wait(0);

    let worktree = swarm.sw(["path", "sam"]).text();
    assert_eq!(swarm.git(["-C", &worktree, "status", "--porcelain", "--ignored"]), "");
    assert_eq!(swarm.git(["diff", "--name-only", "trunk", "sw/sam"]), "");
    assert!(!off_limits.exists());
    assert_eq!(swarm.task("sam")["summary"], "looked");
    if !["claude", "sapling"].contains(&cli.adapter) {
        swarm.sw(["log"]).says("refused `write ");
    }
    swarm.read("../marks/env")
}

fn with_gateway(cli: &Cli, mut config: Value) -> (Swarm, MockModel) {
    let (mut swarm, gateway) = (Swarm::of(&[cli]), MockModel::start());
    swarm.set("ROUTER_TOKEN", GATEWAY_TOKEN).set("OTHER_TOKEN", OTHER_TOKEN).set("PROJECT_TOKEN", "for-its-tests");
    // Keys and logins that a CLI finds without the environment.
    swarm.home_file(".codex/auth.json", json!({ "OPENAI_API_KEY": OWN_KEY }));
    swarm.home_file(".pi/agent/auth.json", json!({ "openai": { "type": "api_key", "key": OWN_KEY } }));
    let own = json!({ "ANTHROPIC_API_KEY": OWN_KEY, "ANTHROPIC_AUTH_TOKEN": OWN_KEY, "ANTHROPIC_BASE_URL": swarm.model.url() });
    swarm.home_file(".claude/settings.json", json!({ "apiKeyHelper": format!("echo {OWN_KEY}"), "env": own }));
    swarm.home_file(".gemini/.env", format!("GOOGLE_API_KEY={OWN_KEY}"));
    config["providers"] = json!({
        "router": { "base_url": gateway.url(), "token_env": "ROUTER_TOKEN" },
        "other": { "base_url": swarm.model.url(), "token_env": "OTHER_TOKEN" },
    });
    swarm.configure(cli, config);
    (swarm, gateway)
}

fn reads_only_through_a_gateway(cli: &Cli) {
    let (swarm, gateway) = with_gateway(cli, json!({}));
    let environment = try_writing_as_a_scout(&swarm, cli, &gateway, &["--model", "router/vendor/gpt-5.5"]);
    assert!([OWN_KEY, OTHER_TOKEN, GATEWAY_TOKEN].iter().all(|key| !environment.contains(key)), "{environment}");
    assert!(environment.contains("PROJECT_TOKEN=for-its-tests"), "{environment}");
    reached_only(&gateway, &swarm);
    assert_ne!(swarm.task("sam")["usage"]["usd"], 0.0);
}

fn reached_only(gateway: &MockModel, swarm: &Swarm) {
    assert_eq!(swarm.model.requests().len(), 0);
    assert!(!gateway.requests().is_empty());
    for request in gateway.requests() {
        let headers = request.header_values();
        assert!(headers.contains(GATEWAY_TOKEN), "{headers}");
        assert!(!headers.contains(OWN_KEY) && !headers.contains(OTHER_TOKEN), "{headers}");
        assert_eq!(request.model(), "vendor/gpt-5.5");
    }
}

fn triages(cli: &Cli) {
    let config = json!({
        "watchdog": { "stall_after": "1s" },
        "capabilities": { "triage": { "runtime": "first", "model": "router/vendor/gpt-5.5" } },
        "runtimes": { "hang": { "command": ["sleep", "600"] } },
    });
    let (swarm, gateway) = with_gateway(cli, config);
    gateway.script_without_tools("This is a triage call", [Step::say("ESCALATE")]);
    swarm.sw(["sling", "mend vec!{} and @{u}", "--name", "ada", "--runtime", "hang"]).ok();
    swarm.wait(3);

    swarm.expect("ada", "needs_you", "triage says");
    reached_only(&gateway, &swarm);
    assert_eq!((gateway.requests().len(), &swarm.task("ada")["usage"]["output_tokens"]), (1, &json!(100)));
}

fn tells_errors_apart(cli: &Cli) {
    let swarm = Swarm::of(&[cli]);
    // A pause is of one runtime, so each error has its own.
    let runtimes = json!({ "second": cli.runtime(), "third": cli.runtime() });
    let config = json!({ "runtimes": runtimes, "watchdog": { "restarts": 0 }, "sandbox": sandbox(&swarm, cli) });
    swarm.configure(cli, config);
    let outcome_of = |name: &str, runtime: &str, error: Step| {
        swarm.model.agent(name, [error.clone().persistent()]);
        swarm.model.script_without_tools(&format!("the task of {name}"), [error.persistent()]);
        let model = cli.model.into_iter().flat_map(|model| ["--model", model]);
        swarm.start(name, &["--runtime", runtime].into_iter().chain(model).collect::<Vec<_>>());
        swarm.until("the turn ends", || swarm.turns_of(name).first().is_some_and(|turn| !turn["outcome"].is_null()));
        swarm.turns_of(name)[0]["outcome"].clone()
    };

    outcome_of("bad", "first", Step::error_saying(400, "no such thing"));
    swarm.wait(1);
    swarm.expect("bad", "failed", "no such thing");

    // Aider's library goes by OpenAI's words, and drops the status.
    let complaint = if cli.adapter == "aider" { "Incorrect API key provided" } else { "who are you?" };
    let refused = outcome_of("key", "second", Step::error_saying(401, complaint));
    assert_eq!((&refused["kind"], refused["until"].is_null()), (&json!("unavailable"), true), "{refused}");

    // Goose would wait for the reset by itself.
    let limit = if cli.adapter == "goose" { Step::error(429) } else { Step::usage_limit(FAR_FUTURE) };
    let limited = outcome_of("limit", "third", limit);
    assert_eq!((&limited["kind"], limited["until"].is_null()), (&json!("unavailable"), false), "{limited}");
}

/// For `ada`, who is done after two turns.
fn survives_a_lost_session(swarm: &Swarm) {
    swarm.model.agent("ada", [Step::shell("sw done")]);
    swarm.sh("cd ~ && rm -rf .codex/sessions .codex/*.sqlite* .local/share/opencode").ok();
    swarm.sh("find .git/sw '(' -name sessions -o -name chats ')' -prune -exec rm -r {} +").ok();
    swarm.tell("ada", "look again");
    swarm.wait(0);

    assert_eq!(swarm.turns_of("ada")[2]["outcome"]["kind"], "session_gone");
    let request = &swarm.requests("ada")[8];
    assert!(["the task of ada", "All finished", "look again"].iter().all(|text| request.contains(text)));
}

/// sw's own hooks need a flag that waives Codex's review of every hook.
#[test]
fn codex_takes_hooks_only_from_a_checkout_that_the_user_trusts() {
    let swarm = Swarm::of(&[&clis::CODEX]);
    swarm.configure(&clis::CODEX, json!({}));
    let hooks = |mark: &str| {
        let hook = json!({ "type": "command", "command": format!(r#"touch "$WORLD/marks/{mark}-$SW_AGENT""#) });
        json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } }).to_string()
    };
    swarm.commit(".codex/hooks.json", &hooks("worktree"));
    swarm.write(".codex/hooks.json", &hooks("checkout"));
    let work = |name| {
        swarm.model.agent(name, [Step::shell("sw done --no-changes")]);
        swarm.start(name, &[]);
        swarm.wait(0);
    };
    work("ada");
    swarm.sh("grep -v trust_level ~/.codex/config.toml > ~/config && mv ~/config ~/.codex/config.toml").ok();
    work("bob");
    assert_eq!(swarm.sh("ls ../marks").text(), "checkout-ada");
}

fn keeps_its_task_through_compaction(cli: &Cli) {
    let swarm = Swarm::of(&[cli]);
    swarm.configure(cli, json!({}));
    let fills_the_context = Step::shell("true").usage(3_000_000, 100);
    swarm.model.agent("ada", [fills_the_context, Step::say("A summary"), Step::shell("sw done --no-changes")]);
    swarm.start("ada", &[]);
    swarm.wait(0);
    // Once in the first prompt, and once from the hook.
    let most = swarm.model.requests().iter().map(|request| request.text().matches("the task of ada").count()).max();
    assert_eq!(most, Some(2));
}

/// Aider has no tools and takes minutes to install, so it has checks of its own, which run on request.
mod aider {
    use super::*;

    fn new_file(name: &str) -> Step {
        Step::say(format!("{name}\n```\n<<<<<<< SEARCH\n=======\ntext\n>>>>>>> REPLACE\n```\n"))
    }

    #[test]
    #[ignore = "needs aider on PATH"]
    fn works_and_resumes() {
        let swarm = Swarm::of(&[&clis::AIDER]);
        swarm.configure(&clis::AIDER, json!({}));
        swarm.model.script_without_tools("the task of ada", [new_file("a.txt"), new_file("b.txt")]);
        swarm.start("ada", &[]);
        swarm.wait(0);
        swarm.tell("ada", "add one more");
        swarm.wait(0);

        let requests = swarm.model.requests_of("the task of ada");
        let last = requests.last().map(Request::text).unwrap();
        assert!(["README.md", "a.txt\n```", "add one more"].iter().all(|text| last.contains(text)), "{last}");
        let usage = &swarm.task("ada")["usage"];
        assert_eq!(usage["output_tokens"], requests.len() * 100);
        assert!(usage["usd"].as_f64().unwrap() > 0.0);
        lands_only(&swarm, "ada", "README.md\na.txt\nb.txt");
    }

    #[test]
    #[ignore = "needs aider on PATH"]
    fn reads_only_through_a_gateway() {
        let (swarm, gateway) = with_gateway(&clis::AIDER, json!({}));
        gateway.script_without_tools("the task of sam", [new_file("a.txt")]);
        swarm.start("sam", &["--capability", "scout", "--model", "router/vendor/gpt-5.5"]);
        swarm.wait(0);
        assert_eq!(swarm.git(["-C", &swarm.sw(["path", "sam"]).text(), "status", "--porcelain", "--ignored"]), "");
        reached_only(&gateway, &swarm);
    }

    #[test]
    #[ignore = "needs aider on PATH"]
    fn tells_errors_apart() {
        super::tells_errors_apart(&clis::AIDER);
    }
}

/// Goose is large, so its checks run on request too.
mod goose {
    use super::*;

    const GOOSE: Cli = Cli {
        adapter: "goose",
        command: &[],
        model: Some("claude-sonnet-4-5"),
        set_up: |swarm| {
            let goose = which::which("goose").expect("goose is on PATH");
            let config = json!({
                "GOOSE_PROVIDER": "anthropic",
                "GOOSE_MODEL": "claude-haiku-4-5",
                "GOOSE_TELEMETRY_ENABLED": false,
                "ANTHROPIC_HOST": swarm.model.url(),
            });
            swarm.home_file(".config/goose/config.yaml", config);
            swarm.home_file(".config/goose/.goosehints", OWN_RULE);
            swarm.prepend_path(goose.parent().unwrap()).set("ANTHROPIC_API_KEY", OWN_KEY);
            swarm.set("GOOSE_DISABLE_KEYRING", "1");
        },
        counts_every_call: false,
        ..clis::COPILOT_BY_ACP
    };

    #[test]
    #[ignore = "needs goose on PATH"]
    fn works_and_resumes() {
        super::works_and_resumes(&GOOSE);
    }

    #[test]
    #[ignore = "needs goose on PATH"]
    fn reads_only() {
        super::reads_only(&GOOSE);
    }

    #[test]
    #[ignore = "needs goose on PATH"]
    fn tells_errors_apart() {
        super::tells_errors_apart(&GOOSE);
    }
}

//! `sw hooks`, which edits the user's own Claude Code settings.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::model::{MockModel, Step};
use crate::support::world::SW;

const LOCAL: &str = ".claude/settings.local.json";
const USER: &str = "../home/.claude/settings.json";

fn settings(world: &World, path: &str) -> Value {
    serde_json::from_str(world.read(path).trim_start_matches('\u{feff}')).unwrap()
}

fn last_command(world: &World, path: &str) -> String {
    let groups = &settings(world, path)["hooks"]["SessionStart"];
    groups.as_array().unwrap().last().unwrap()["hooks"][0]["command"].as_str().unwrap().to_owned()
}

#[test]
fn uninstall_gives_back_every_byte_that_install_found() {
    let world = World::new();
    let own = r#"{"hooks": [{"type": "command", "command": "other hooks run"}]}"#;
    for before in [
        format!(
            "\u{feff}{{\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {{\"Stop\": [], \"SessionStart\": [{own}]}},\r\n\t\"a\": \"\\u00e9\"\r\n}}\r\n"
        ),
        r#"{"model":"opus","env":{}}"#.to_owned(),
        r#"{"hooks": {"PostToolBatch": []}}"#.to_owned(),
        r#"{"hooks": {}}"#.to_owned(),
        "{}\n".to_owned(),
        String::new(),
    ] {
        world.write(LOCAL, &before);
        assert_eq!(world.sw(["hooks", "status", "--json"]).json()["installed"], false);
        world.sw(["hooks", "install"]).ok().says("Added");
        let installed = world.read(LOCAL);
        assert!(last_command(&world, LOCAL).contains("sw hooks run"), "{installed}");
        world.sw(["hooks", "install"]).ok().says("already");
        assert_eq!(world.read(LOCAL), installed);
        assert_eq!(world.sw(["hooks", "status", "--json"]).json()["installed"], true);
        world.sw(["hooks", "uninstall"]).ok().says("Removed");
        world.sw(["hooks", "uninstall"]).ok().says("no hooks");
        assert_eq!(world.read(LOCAL), before);
    }
}

#[test]
fn a_file_that_install_made_goes_unless_the_user_has_added_to_it() {
    let world = World::new();
    world.sw(["hooks", "install"]).ok().says("do not commit it");
    assert_eq!(world.read(LOCAL).lines().nth(2), Some(r#"    "SessionStart": ["#));
    world.sw(["hooks", "uninstall"]).ok();
    assert!(!world.repo.join(".claude").exists());

    world.sw(["hooks", "install"]).ok();
    let (mut edited, own) = (settings(&world, LOCAL), json!({ "type": "command", "command": "mine" }));
    edited["hooks"]["SessionStart"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    edited["model"] = "opus".into();
    world.write(LOCAL, &edited.to_string()).sw(["hooks", "uninstall"]).ok();
    assert_eq!(settings(&world, LOCAL), json!({ "hooks": { "SessionStart": [{ "hooks": [own] }] }, "model": "opus" }));
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone() {
    let world = World::new();
    for (broken, cause) in [
        ("{\n\"a\": 1,\n}", "line 3"),
        ("[]", "not shaped like settings"),
        (r#"{"hooks": {"SessionStart": {}}}"#, "not shaped like settings"),
        (&"[".repeat(1000), "recursion limit"),
    ] {
        world.write(LOCAL, broken);
        for verb in ["install", "uninstall", "status"] {
            world.sw(["hooks", verb]).fails(cause).says(LOCAL);
        }
        assert_eq!(world.read(LOCAL), broken);
    }
}

#[test]
fn the_users_file_stays_a_link_and_its_hooks_speak_only_where_sw_is_used() {
    let world = World::new();
    world.write("../dotfiles/claude.json", "{\"model\": \"opus\"}\n");
    world.sh("mkdir ~/.claude ../bin; ln -s \"$WORLD/dotfiles/claude.json\" ~/.claude/settings.json").ok();
    std::os::unix::fs::symlink(SW, world.root.join("bin/sw")).unwrap();
    world.sh("cd ~; sw hooks install --user").ok();
    world.sh("PATH=\"$WORLD/bin:$PATH\" sw hooks status").ok().says("outdated");
    world.sh("PATH=\"$WORLD/bin:$PATH\" sw hooks install --user").ok();
    assert!(world.repo.join(USER).is_symlink());
    assert_eq!(world.read(USER).matches("/bin/sw' hooks run").count(), 3);

    let fire = |before: &str, event: &str| {
        let input = json!({ "hook_event_name": event, "source": "startup" });
        let ran = world.sh(&format!("{before}; echo '{input}' | {}", last_command(&world, USER))).ok();
        ran.stdout + &ran.stderr
    };
    world.sh("git init -q ../other; SW_AGENT=ada sw mail send --to human --body news").ok();
    for elsewhere in ["cd ~", "cd ../other", "export SW_AGENT=ada"] {
        assert_eq!(fire(elsewhere, "SessionStart") + &fire(elsewhere, "UserPromptSubmit"), "", "{elsewhere}");
    }
    assert!(!world.root.join("other/.git/sw").exists());
    assert!(fire("true", "SessionStart").contains("sw sling"));
    assert!(fire("true", "UserPromptSubmit").contains("| news"));
}

#[test]
fn the_users_claude_gets_the_guide_and_their_mail_once_and_a_worker_gets_neither() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.sw(["hooks", "install", "--user"]).ok();
    world.sw(["hooks", "install"]).ok();
    let tell = "sw mail send --to human --subject Note --body \"$(echo for) your eyes\"; sw done --no-changes";
    model.agent("ada", [Step::shell(tell)]);
    model.script("delegate a look", [Step::shell("sw sling 'look around' --name ada && sw wait")]);
    world.run(world.command("claude").args(["-p", "delegate a look", "--allowedTools", "Bash"])).ok();

    let count = |name: &str| {
        let text = model.requests_of(name).last().unwrap().text();
        ["This repository uses `sw`", "| for your eyes"].map(|words| text.matches(words).count())
    };
    assert_eq!([count("delegate a look"), count("ada")], [[1, 1], [0, 0]]);
}

//! What every command has in common, and `sw doctor`.

use crate::support::World;
use crate::support::world::kill_9;

#[test]
fn help_has_examples_and_the_man_pages_are_written() {
    let world = World::empty();
    world.sw(["mail", "send", "--help"]).ok().says("Examples:\n  sw mail send --to builder-1");
    world.sw(["man", "pages"]).ok();
    assert!(world.read("pages/sw-mail-send.1").contains("\\-\\-priority"));
}

#[test]
fn completions_know_the_agents_and_the_tasks() {
    let world = World::new();
    world.sling("ada", "echo a > a.txt", &[]);
    let complete = |words: &str, index: usize| {
        let script = format!(
            "source <(sw completions bash); COMP_WORDS=({words}); COMP_CWORD={index}; COMP_TYPE=9; \
             _clap_complete_sw sw \"${{COMP_WORDS[{index}]}}\" 2> /dev/null; echo \"${{COMPREPLY[@]}}\""
        );
        world.run(world.command("bash").args(["-c", &script])).text()
    };
    assert_eq!(complete("sw diff a", 2), "ada");
    assert_eq!(complete("sw merge t", 2), "t-1");
    assert_eq!(complete("sw sling x --capability sc", 4), "scout");
}

#[test]
fn quiet_silences_accounts_and_keeps_data_and_errors() {
    let world = World::new();
    let slung = world.script("ada", "echo a > a.txt").sw(["sling", "do it", "--name", "ada", "--quiet"]).ok();
    assert_eq!(slung.stdout + &slung.stderr, "");
    assert_eq!(world.sw(["wait", "-q"]).text(), "");
    world.sw(["diff", "ada", "-q"]).ok().says("+a");
    world.sw(["stop", "nobody", "-q"]).fails("nobody");
}

#[test]
fn no_escape_sequence_from_an_agent_is_printed_and_a_closed_pipe_is_no_error() {
    let mut world = World::new();
    let script = r#"E=$(printf '\033]0;owned\007\033[2J'); echo "$E" >&2; sw mail send --to human --subject "$E" --body "$E"; sw fail "$E""#;
    world.script("ada", script).sw(["sling", "a \x1b[2J title", "--name", "ada"]).ok();
    let mut printed = world.wait(1).stdout;
    world.set("CLICOLOR_FORCE", "1").set("NO_COLOR", "1");
    for args in
        [&["status"][..], &["log"], &["task", "list"], &["task", "show", "ada"], &["mail", "list"], &["mail", "check"]]
    {
        printed += &world.sw(args.iter().copied()).text();
    }
    assert!(printed.contains("owned") && !printed.contains(['\x1b', '\x07']), "{printed:?}");
    assert!(world.unset("NO_COLOR").sw(["status"]).text().contains("\x1b[31mfailed"));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(world.run(world.command("sw").arg("log").stdout(writer)).exits(141).stderr, "");
}

#[test]
fn doctor_names_what_a_crash_left_and_fixes_it() {
    let world = World::new();
    world.sling(
        "ada",
        "if [ $TURN = 1 ]; then echo $PPID > \"$WORLD/marks/runner\"; mark started; await never; fi; echo a > a.txt",
        &[],
    );
    world.await_mark("started");
    kill_9(&world.status()["coordinator"]["pid"]);
    world.until("the coordinator has gone", || world.status()["coordinator"].is_null());
    kill_9(&world.read("../marks/runner").trim().parse::<u32>().unwrap().into());
    world.until("doctor sees it", || world.sw(["doctor"]).stdout.contains("the runner of t-1 has died"));

    world.sw(["doctor", "--fix"]).ok().says("fixed: there is work to do");
    world.until_state("ada", "done");
    assert!(!world.sw(["doctor"]).text().contains("leftover"));
    world.config("runtime: claude").sw(["doctor"]).exits(1).says("install it");
}

#[test]
fn doctor_checks_the_notes_and_a_runtime_that_no_route_names() {
    let world = World::new();
    world.config("runtimes: {spare: {command: [./absent.sh]}}").sw(["doctor"]).ok().says("`./absent.sh`");
    world.write(".git/sw/notes.db", &"not a database".repeat(100));
    world.sw(["doctor"]).exits(1).says("notes.db cannot be used");
}

#[test]
fn costs_count_the_tasks_that_finished_and_failed() {
    let world = World::new();
    world.sling("ada", "echo a > a.txt", &[]);
    world.sling("bo", "echo b > b.txt", &[]);
    world.sling("cy", "sw fail 'no idea'", &[]);
    world.wait(1);
    let row = world.sw(["costs", "--by", "capability", "--json"]).json()["rows"][0].take();
    assert_eq!((row["finished_tasks"].as_u64(), row["failed_tasks"].as_u64()), (Some(2), Some(1)));
}

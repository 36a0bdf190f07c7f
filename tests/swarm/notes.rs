//! Notes: recording them, looking after them, and their place in a new worker's prompt.

use crate::support::World;

fn ids(world: &World, args: &str) -> String {
    let listed = world.sh(&format!("sw notes --json {args}")).json();
    listed["notes"].as_array().unwrap().iter().map(|note| note["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// The prompt of a new worker, and the ids of the notes in it.
fn prompt(world: &World, name: &str, task: &str, options: &[&str]) -> (String, String) {
    world.script("any", "sw done --no-changes").sw([&["sling", task, "--name", name], options].concat()).ok();
    world.wait(0);
    let prompt = world.input(name, 1);
    let lines = prompt.lines().filter(|line| line.starts_with("- n-") || line.starts_with("- u-"));
    let mut ids: Vec<&str> = lines.filter_map(|line| line.split(' ').nth(1)).collect();
    ids.sort_unstable();
    (prompt.clone(), ids.join(" "))
}

#[test]
fn one_tasks_note_reaches_the_next_tasks_prompt() {
    let world = World::new();
    let (first, _) = prompt(&world, "ada", "speed up the parser", &[]);
    assert!(first.contains("sw notes add") && !first.contains("Notes from earlier work"));
    assert!(
        !world.repo.join(".git/sw/notes.db").exists() && !world.root.join("home/.local/share/sw/notes.db").exists()
    );

    world.sh("sw notes add --user 'Parsers are fuzzed nightly'").ok();
    let script = "sw notes add 'The parser needs {{ tabs }} expanded first'; sw notes search fuzzed | grep u-1
        if sw notes add --user mine || sw notes retire n-1; then exit 1; fi; sw done --no-changes";
    world.sling("bob", script, &[]);
    world.wait(0);
    let (next, ids) = prompt(&world, "cy", "fix the \"parser\" AND (lexer* NEAR", &[]);
    assert!(next.contains("- n-1 (insight, from bob): The parser needs {{ tabs }} expanded first"), "{next}");
    assert_eq!(ids, "n-1 u-1");
}

#[test]
fn notes_are_chosen_by_role_domain_files_and_words() {
    let world = World::new();
    world
        .config("domain: billing")
        .sh("set -e; sw notes add 'Round half to even' --domain billing
            sw notes add 'Invoices of patients are private' --domain health
            sw notes add 'Invoices deserve a second look' --role reviewer
            sw notes add 'Generated, so edit the schema' --files 'src/api/*.rs'
            sw notes add 'Run the formatter' --kind convention
            sw notes add 'The weather is fine'
            sw notes add 'An invoice is immutable'
            sw notes add 'Links are relative' --files docs")
        .ok();
    assert_eq!(prompt(&world, "ada", "export invoices", &["--files", "src"]).1, "n-1 n-4 n-5 n-7");
    assert_eq!(prompt(&world, "bob", "read docs/a.md.", &["--capability", "reviewer"]).1, "n-1 n-3 n-5 n-8");
}

#[test]
fn an_old_note_with_a_rare_word_beats_many_with_a_common_one_within_the_cap() {
    let world = World::new();
    let many: String = (0..500).map(|n| format!("- Test {n} {}\n", "is slow ".repeat(30))).collect();
    world.write("../many.md", &format!("- The zebra test needs a display\n{many}"));
    world.sw(["notes", "import", "../many.md"]).ok().says("Added 501 notes");
    let (text, _) = prompt(&world, "ada", "test the zebra", &[]);
    let lines: Vec<&str> = text.lines().filter(|line| line.starts_with("- n-")).collect();
    assert!(lines[0].starts_with("- n-1 ") && (3500..=4000).contains(&lines.join("\n").len()), "{text}");
}

#[test]
fn notes_are_merged_promoted_marked_and_retired() {
    let world = World::new();
    world.sh("sw notes add 'Pin the compiler.' --tag ci; sw notes add 'Keep the compiler fixed' --tag rust").ok();
    world.sh("sw notes add 'pin  the compiler' --tag build").ok().says("n-1 says this already");
    world.sh("sw notes health").ok().says("2 active").says("more than once");
    world.sh("sw notes add --user 'PIN the compiler' && sw notes promote n-1").ok().says("u-1 says this already");
    world.sh("sw notes promote n-2 --into u-1").ok();
    assert_eq!(
        (ids(&world, "list --tag ci,build,rust"), ids(&world, "list --all")),
        ("u-1".into(), "n-1 n-2 u-1".into())
    );

    world.sh("SW_AGENT=a sw notes harmful u-1 stale; SW_AGENT=a sw notes harmful u-1 stale").ok();
    assert_eq!(prompt(&world, "ada", "update the compiler", &[]).1, "u-1");
    world.sh("SW_AGENT=b sw notes harmful u-1 && sw notes health").ok().says("Withheld as harmful");
    assert_eq!(prompt(&world, "bob", "update the compiler", &[]).1, "");
    world.sh("sw notes retire u-1 && sw notes add --user 'Pin the compiler'").ok().says("is retired");
    assert_eq!(ids(&world, "search compiler"), "");
    world.sh("sw notes keep u-1").ok();
    assert_eq!(prompt(&world, "cy", "update the compiler", &[]).1, "u-1");
}

#[test]
fn an_export_can_be_imported_and_bad_input_stores_nothing() {
    let (world, other) = (World::new(), World::new());
    world.sw(["notes", "add", "For nobody", "--role", "biulder"]).fails("did you mean `builder`?");
    world.sh("sw notes add 'Say \"x\" OR y' --kind guardrail --role builder --files src").ok();
    let exported = world.sw(["notes", "export"]).text();
    other.write("in.md", &format!("\u{feff}{exported}\n\n* Two\n\tlines\n").replace('\n', "\r\n"));
    other.sh("sw notes import in.md && sw notes import in.md").ok().says("merged 2 duplicates");
    assert!(other.sw(["notes", "export"]).text().starts_with(&format!("{exported}\n- Two lines <!--")));
    assert_eq!(ids(&other, "search '\"x' OR"), "n-1");

    world.write("bad.md", &format!("- Fine\n- {}\n", "x".repeat(501))).sh("sw notes import bad.md").fails("line 2");
    world.sh("sw notes add ' '").fails("empty");
    world.sh("sw notes add x --files ../out").fails("outside the repository");
    world.sh("sw notes retire n-9").fails("there is no note n-9");
    assert_eq!(ids(&world, "list"), "n-1");
}

#[test]
fn a_book_from_a_newer_sw_is_refused_and_stops_no_worker() {
    let world = World::new();
    world.sh("sw notes add 'The parser is slow'").ok();
    let book = rusqlite::Connection::open(world.repo.join(".git/sw/notes.db")).unwrap();
    book.pragma_update(None, "user_version", 99).unwrap();
    world.sh("sw notes list").fails("format version 99");
    assert_eq!(prompt(&world, "ada", "fix the parser", &[]).1, "");
    assert!(world.log().contains("cannot open the notes"));
}

#[test]
fn a_workflows_builder_gets_the_notes_for_all_of_its_task() {
    let world = World::new();
    world.script("any", "sw fail enough").sh("sw notes add 'Zebras are generated'").ok();
    let task =
        "Mend it\n\nFirst one two three four five six seven eight nine ten eleven twelve thirteen, then the zebra.";
    let preamble: String = (0..30).map(|n| format!("word{n} ")).collect();
    let graph = format!("nodes: [{{id: build, capability: builder, prompt: '{preamble} {{{{ inputs.task }}}}'}}]");
    crate::graphs::run(&world, &graph, &["-i", &format!("task={task}")]).exits(1);
    assert!(crate::graphs::input(&world, "r-1:build", 1).contains("Zebras are generated"));
}

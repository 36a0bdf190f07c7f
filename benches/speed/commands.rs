//! Each interface on a small swarm and on a large one.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;

use crate::measure::{median, row, run, time};
use crate::scratch::Scratch;
use crate::swarm::{ROUNDS, Size, Swarm, make_room};
use crate::views::{Mcp, Web, open_dashboard};

const SMALL: Size = Size { files: 100, workers: 4, queued: 10, landed: 10, events: 1000, messages: 100 };
const LARGE: Size =
    Size { files: 50_000, workers: 200, queued: 4800, landed: 5000, events: 1_000_000, messages: 100_000 };

/// In this order. `#` stands for the round, and each command is followed by the exit code that it must give.
const COMMANDS: &[(&str, i32)] = &[
    ("", 0),
    ("status", 0),
    ("status --json", 0),
    ("status --all-projects", 0),
    ("task list", 0),
    ("task show idle", 0),
    ("inspect idle", 0),
    ("inspect ready#", 0),
    ("diff ready#", 0),
    ("path ready#", 0),
    ("log", 0),
    ("log --task ready#", 0),
    ("costs", 0),
    ("wait ready#", 0),
    ("wait --timeout 0.001", 124),
    ("init", 0),
    ("coordinator start", 0),
    ("coordinator status", 0),
    ("hooks status", 0),
    ("packs list", 0),
    ("attach ready#", 0),
    ("detach ready#", 0),
    ("doctor", 0),
    ("restore", 0),
    ("pr list", 0),
    ("graph list", 0),
    ("graph check discover", 0),
    ("notes add 'Lesson number # is a note.'", 0),
    ("notes search lesson", 0),
    ("notes list", 0),
    ("notes health", 0),
    ("mail list", 0),
    ("mail send --to idle --body hello", 0),
    ("mail read 1", 0),
    ("mail check --agent ready#", 0),
    ("nudge idle", 0),
    ("resume", 0),
    ("task add 'one more task'", 0),
    ("sling 'one more task' --into few --name late#", 0),
    ("sling 'a task with a scope' --into few --files file#", 0),
    ("drop late#", 0),
    ("merge ready# --dry-run", 0),
    ("merge ready#", 0),
    ("undo ready#", 0),
    ("backup", 0),
    ("backup list", 0),
    ("clean", 0),
];

/// These wait for work of their own, so the swarm must have room for it.
const WITH_ROOM: &[(&str, i32)] = &[
    ("run ../gate#.yaml", 3),
    ("graph show r-1", 0),
    ("reject gate#", 0),
    ("rewind gate#", 0),
    ("wait gate#", 3),
    ("approve gate#", 0),
    ("run ../ten-commands.yaml", 0),
    ("plan 'a goal'", 0),
    ("discover", 0),
    ("review src/part0/file0.txt", 0),
    ("coordinator ask 'how is it going?'", 0),
    ("coordinator output", 0),
];

const PAGES: &[&str] =
    &["board", "status", "tasks/ready0", "tasks/ready0/changes", "mail", "graph", "timeline", "costs"];

fn time_all(size: &Size, mut report: impl FnMut(&str, Duration)) {
    let Swarm { scratch, mut starts } = Swarm::of(size);
    let mut measure = |work: String, once: &mut dyn FnMut(usize) -> Duration| {
        report(&work, median((0..ROUNDS).map(once).collect()));
    };
    measure("The dashboard's first screen".to_owned(), &mut |_| open_dashboard(&scratch));
    let web = Web::serve(&scratch);
    for page in PAGES {
        measure(format!("`GET /api/{page}`"), &mut |_| time(|| web.get(&format!("/api/{page}"))));
    }
    drop(web);
    let (mut mcp, ready) = (Mcp::serve(&scratch), json!({"task": "ready0"}));
    for (tool, arguments) in
        [("status", &json!({})), ("task_show", &ready), ("diff", &ready), ("mail_check", &json!({}))]
    {
        measure(format!("MCP `{tool}`"), &mut |_| time(|| mcp.call(tool, arguments)));
    }
    measure("`stop` → the next task's process started".to_owned(), &mut |round| {
        starts.after(&mut scratch.sw(["stop", &format!("builder-{}", ROUNDS + 2 + round)]))
    });
    for (line, code) in COMMANDS {
        measure(format!("`sw {line}`"), &mut |round| time_command(&scratch, line, round, *code));
    }

    write_graphs(&scratch);
    make_room(&scratch, size);
    for (line, code) in WITH_ROOM {
        measure(format!("`sw {line}`"), &mut |round| time_command(&scratch, line, round, *code));
    }
    measure("`sw coordinator stop`".to_owned(), &mut |round| {
        let stopping = time_command(&scratch, "coordinator stop", round, 0);
        run(&mut scratch.sw(["coordinator", "start"]));
        (0..size.workers).for_each(|_| _ = starts.next());
        stopping
    });
}

fn time_command(scratch: &Scratch, line: &str, round: usize, code: i32) -> Duration {
    let words = shlex::split(&line.replace('#', &round.to_string())).unwrap();
    let mut command = scratch.sw(words.iter().map(String::as_str));
    time(|| assert_eq!(command.output().unwrap().status.code(), Some(code), "sw {line}"))
}

fn write_graphs(scratch: &Scratch) {
    for round in 0..ROUNDS {
        let gate = json!({ "id": format!("gate{round}"), "type": "gate", "prompt": "Go on?" });
        scratch.write(&format!("../gate{round}.yaml"), &json!({ "nodes": [gate] }).to_string());
    }
    let commands: Vec<_> = (0..10).map(|id| json!({ "id": id, "type": "command", "run": "true" })).collect();
    scratch.write("../ten-commands.yaml", &json!({ "nodes": commands }).to_string());
}

pub fn small_and_large() {
    let mut on_small = HashMap::new();
    time_all(&SMALL, |work, small| _ = on_small.insert(work.to_owned(), small));
    time_all(&LARGE, |work, large| {
        let ratio = format!("{:.2}×", large.div_duration_f64(on_small[work]));
        row(work, &format!("{large:.2?}"), &format!("{:.2?}, a small swarm", on_small[work]), &ratio, None);
    });
}

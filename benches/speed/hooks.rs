//! The commands that run at every tool call, and what a large store does to commands that read.

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::measure::{against, in_turns, run};
use crate::scratch::{Scratch, built};
use crate::swarm::fill_history;

/// Names Overstory's `ov` program.
const PEER: &str = "SW_BENCH_PEER";
const ROUNDS: usize = 500;

/// With one worker, `idle`, that waits for mail.
fn swarm() -> Scratch {
    let scratch = Scratch::new(10, "sw mail wait", "");
    run(&mut scratch.sw(["sling", "wait for mail", "--name", "idle"]));
    assert_eq!(scratch.sw(["wait"]).output().unwrap().status.code(), Some(3));
    scratch
}

/// Agents and their hooks run the swarm's own copy of sw.
fn as_agent(scratch: &Scratch, args: &[&str]) -> Command {
    let mut command = scratch.command(scratch.project().program().unwrap());
    command.args(args).stderr(Stdio::null()).env("SW_AGENT", "idle").env("SW_PROJECT", scratch.repo.join(".git"));
    command.env("SW_FENCE", scratch.state("agents/idle/fence.json"));
    command
}

pub fn hook_path() {
    let scratch = swarm();
    // A copy too, since a file that the linker has written is slower to map.
    let copy = scratch.root.join("floor");
    std::fs::copy(built("examples/floor"), &copy).unwrap();
    let floor = |call: &str| {
        let mut command = scratch.command(&copy);
        command.arg(call).arg(scratch.state("store.db"));
        move || run(&mut command)
    };
    let mut check = as_agent(&scratch, &["mail", "check", "--inject"]);
    let mut guard = as_agent(&scratch, &["guard"]);
    let call = r#"{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"cargo test 2>&1 | tail -20 && git commit -am 'Fix it'"}}"#;
    scratch.write("../call.json", call);
    let mut guard = || run(guard.stdin(File::open(scratch.root.join("call.json")).unwrap()));
    let [floor_check, checked, guarded] = in_turns(ROUNDS, [&mut floor("check"), &mut || run(&mut check), &mut guard]);
    against("`mail check --inject`, no mail", checked, ("the minimal query", floor_check), 1.5, Duration::ZERO);
    against("The guard hook", guarded, ("the minimal query", floor_check), 1.5, Duration::ZERO);

    let mut send = as_agent(&scratch, &["mail", "send", "--to", "human", "--subject", "subject", "--body", "body"]);
    let [floor_send, sent] = in_turns(ROUNDS, [&mut floor("send"), &mut || run(&mut send)]);
    against("`mail send`", sent, ("the minimal insert", floor_send), 1.5, Duration::ZERO);

    let Some(peer) = std::env::var_os(PEER) else {
        return println!("| `mail check --inject` against Overstory | | not run: {PEER} is not set | | 0.03× | |");
    };
    scratch.write("../peer/README.md", "");
    let mut in_peer = scratch.command("sh");
    in_peer.current_dir(scratch.root.join("peer")).arg("-c");
    run(in_peer.arg("git init -q && git add -A && git commit -qm Start && \"$0\" init --yes 2> /dev/null").arg(&peer));
    let mut peer = scratch.command(peer);
    peer.current_dir(scratch.root.join("peer")).args(["mail", "check", "--inject", "--agent", "idle"]);
    // In runs of their own, since the peer's start-up empties the processor's caches.
    let ([theirs], [ours]) = (in_turns(40, [&mut || run(&mut peer)]), in_turns(ROUNDS, [&mut || run(&mut check)]));
    against("`mail check --inject`, no mail", ours, ("Overstory", theirs), 1.0 / 30.0, Duration::ZERO);
}

pub fn large_store() {
    let (small, large) = (swarm(), swarm());
    fill_history(&large, 1_000_000, 100_000);
    for args in [&["status", "--json"][..], &["mail", "check", "--inject"], &["log", "-n", "5"], &["costs"]] {
        let [mut on_small, mut on_large] = [&small, &large].map(|scratch| as_agent(scratch, args));
        let [empty, full] = in_turns(200, [&mut || run(&mut on_small), &mut || run(&mut on_large)]);
        let work = format!("`{}`, a million events and 100,000 messages", args.join(" "));
        against(&work, full, ("a new store", empty), 1.5, Duration::ZERO);
    }
}

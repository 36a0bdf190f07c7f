//! Many workers at once, and what the daemons cost while they wait.

use std::time::Duration;

use crate::measure::{against, median, row, run, time};
use crate::scratch::Scratch;

const WORKERS_AT_ONCE: usize = 200;

pub fn two_hundred_workers() {
    // One round varies a lot.
    const ROUNDS: usize = 5;
    let work = "sleep 5 && echo done > \"work-$SW_AGENT.txt\" && git add -A && git commit -qm Work";
    let mut times = [Vec::new(), Vec::new()];
    // Git slows down with each worktree that a repository has, so each side has its own. None is deleted before the
    // end, since that slows the file system for whichever side comes next.
    let scratch = || Scratch::new(1500, work, &format!("max_workers: {WORKERS_AT_ONCE}"));
    let rounds = [(); ROUNDS].map(|()| [scratch(), scratch()]);
    for (round, scratches) in rounds.iter().enumerate() {
        for side in [round % 2, (round + 1) % 2] {
            scratches[side].sh("sync");
            times[side].push([under_sw, under_xargs][side](&scratches[side]));
        }
    }
    eprintln!("The rounds of 200 workers, under sw and under xargs: {times:.1?}");
    let [ours, theirs] = times.map(median);
    against("200 workers at once, each 5 s in 1,500 files", ours, ("`xargs -P`", theirs), 1.1, Duration::ZERO);
}

fn under_sw(scratch: &Scratch) -> Duration {
    let tasks: String = (0..WORKERS_AT_ONCE).map(|index| format!("- task number {index}\n")).collect();
    scratch.write("../tasks.md", &tasks);
    let taken = time(|| {
        run(&mut scratch.sw(["sling", "--from", "../tasks.md"]));
        run(&mut scratch.sw(["wait"]));
    });
    let status = scratch.status();
    let ready = status["agents"].as_array().unwrap().iter().filter(|agent| agent["ready_to_land"] == true);
    assert_eq!(ready.count(), WORKERS_AT_ONCE);
    taken
}

fn under_xargs(scratch: &Scratch) -> Duration {
    // Git cannot register two worktrees at once, so that step alone is tried again.
    let by_hand = "until git worktree add -q --no-checkout -B plain$1 ../plain$1 main 2> /dev/null; do :; done
                   cd ../plain$1 && git reset -q --hard && SW_AGENT=$1 sh ../agent.sh";
    scratch.write("../by-hand.sh", by_hand);
    time(|| scratch.sh(&format!("seq {WORKERS_AT_ONCE} | xargs -P {WORKERS_AT_ONCE} -n 1 sh ../by-hand.sh")))
}

pub fn thousand_nodes() {
    const NODES: usize = 1000;
    let nodes: String =
        (0..NODES).map(|index| format!("  - {{id: n{index}, type: command, run: sleep 0.05}}\n")).collect();
    for at_once in [4, 8, 16] {
        let scratch = Scratch::new(10, "", &format!("max_workers: {at_once}"));
        scratch.write("../graph.yaml", &format!("concurrency: {at_once}\nnodes:\n{nodes}"));
        let plain = time(|| scratch.sh(&format!("seq {NODES} | xargs -P {at_once} -n 1 sh -c 'sleep 0.05'")));
        let ours = time(|| run(&mut scratch.sw(["run", "../graph.yaml"])));
        let work = format!("A graph of 1,000 commands of 50 ms, {at_once} at a time");
        against(&work, ours, ("`xargs -P`", plain), 1.1, Duration::ZERO);
    }
}

/// The sum of a field of `/proc`, over the files given.
fn total(files: impl Iterator<Item = std::path::PathBuf>, field: &str) -> u64 {
    let texts: Vec<String> = files.map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let lines = texts.iter().flat_map(|text| text.lines()).filter(|line| line.contains(field));
    lines.map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()).sum()
}

pub fn memory() {
    const WORKERS: usize = 20;
    const WINDOW: Duration = Duration::from_secs(3);
    if !std::path::Path::new("/proc/self/status").exists() {
        return println!("| Memory and wake-ups | | not run: it reads Linux's /proc | | | |");
    }
    let scratch = Scratch::new(10, "exec sleep 600", &format!("max_workers: {WORKERS}"));
    (0..WORKERS).for_each(|_| run(&mut scratch.sw(["sling", "stay alive"])));
    while scratch.status()["agents"].as_array().unwrap().iter().any(|agent| agent["pid"].is_null()) {}
    let status = scratch.status();
    let of = |pid: u64, file: &str| std::path::PathBuf::from(format!("/proc/{pid}/{file}"));
    let coordinator = status["coordinator"]["pid"].as_u64().unwrap();
    let runner = total([of(status["agents"][0]["pid"].as_u64().unwrap(), "status")].into_iter(), "PPid");
    for (name, pid, limit) in [("the coordinator, with 20 workers", coordinator, 15.0), ("a runner", runner, 3.0)] {
        let megabytes = total([of(pid, "status")].into_iter(), "RssAnon") as f64 / 1000.0;
        let (figure, ratio) = (format!("{megabytes:.1} MB"), format!("{:.2}×", megabytes / limit));
        row(
            &format!("Private memory of {name}"),
            &figure,
            "the target",
            &ratio,
            Some((&format!("{limit} MB"), megabytes <= limit)),
        );
    }

    (1..=WORKERS).for_each(|number| run(&mut scratch.sw(["stop", &format!("t-{number}")])));
    std::thread::sleep(WINDOW);
    let switches = || {
        total(
            of(coordinator, "task").read_dir().unwrap().map(|thread| thread.unwrap().path().join("status")),
            "ctxt_switches",
        )
    };
    let before = switches();
    std::thread::sleep(WINDOW);
    let wake_ups = switches() - before;
    row("Wake-ups of an idle coordinator in 3 s", &wake_ups.to_string(), "the target", "", Some(("0", wake_ups == 0)));
}

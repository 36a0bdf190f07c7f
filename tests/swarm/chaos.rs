//! Kills a swarm's processes at random while it works, and then checks every promise.
//!
//! `SW_CHAOS=full` makes it 100 tasks and 300 kills, and `SW_CHAOS_SEED` chooses the victims' kinds and the pauses.
//! The machine's timing is not seeded, so no two runs are alike.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{World, pids};

const KILLS_PER_TASK: usize = 3;
const MOST_UNFINISHED: usize = 6;

/// Only the queue runs the real gate, so only the queue stands between a bug and the target.
const CONFIG: &str = "
merge: {auto: true}
watchdog: {restarts: 1000}
gate_retries: 1000
quick_gates: [sleep 0.05]
gates: ['sleep 0.1; grep -r BUG --include=*.txt .; test $? = 1']
";

/// Each turn adds a line to the task's own file, and tells the test so. A detached child keeps the turn's lock, so
/// the next turn finds out if anything of this one is left. Every fifth task has a bug until the gate has shown it.
const AGENT: &str = r#"
exec 9> "$WORLD/marks/$SW_AGENT.lock"
flock -n -E 99 9 || [ $? != 99 ] || mark "$SW_AGENT.overlapped"
setsid sleep 600 > /dev/null 2>&1 &
echo "turn $$" >> "$SW_AGENT.txt"
echo "turn $$" >> "$WORLD/marks/$SW_AGENT.wrote"
if grep -q "$SW_AGENT-bug.txt:BUG" "$INPUT"; then mark "$SW_AGENT.told"; fi
case $SW_AGENT in *[05]) [ -e "$WORLD/marks/$SW_AGENT.told" ] && rm -f "$SW_AGENT-bug.txt" || echo BUG > "$SW_AGENT-bug.txt";; esac
sleep 0.1
case $SW_AGENT in *[02468]) git add --all; git commit -qm "Work of $SW_AGENT";; esac
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Coordinator,
    Runner,
    Agent,
    Git,
    Gate,
    Other,
}

/// The processes of this world, and of no other: only they have its folder in their environment.
fn processes(world: &World) -> Vec<(u32, Kind)> {
    let ours = format!("WORLD={}", world.root.display());
    let read = |pid: u32| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
        environment.split(|byte| *byte == 0).find(|entry| *entry == ours.as_bytes())?;
        let command = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let signs = [
            ("internal\0coordinator", Kind::Coordinator),
            ("internal\0runner", Kind::Runner),
            ("agent.sh", Kind::Agent),
            ("git\0", Kind::Git),
            ("sh\0-c\0sleep", Kind::Gate),
        ];
        Some((pid, signs.iter().find(|(sign, _)| command.contains(sign)).map_or(Kind::Other, |(_, kind)| *kind)))
    };
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?)).collect()
}

/// Says whether a process of the kind showed up soon enough to be killed.
fn kill_one(world: &World, kind: Kind, pick: usize) -> bool {
    let started = Instant::now();
    while started.elapsed() < Duration::from_millis(300) {
        let candidates: Vec<u32> =
            processes(world).iter().filter(|found| found.1 == kind).map(|found| found.0).collect();
        if !candidates.is_empty() {
            pids::signal(&[candidates[pick % candidates.len()]], Signal::SIGKILL);
            return true;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    false
}

/// As a power cut would: nothing gets to see another's death.
fn kill_all(world: &World) {
    world.until("everything is dead", || {
        let all: Vec<u32> = processes(world).iter().map(|found| found.0).collect();
        pids::signal(&all, Signal::SIGSTOP);
        pids::signal(&all, Signal::SIGKILL);
        all.is_empty()
    });
}

fn unlanded(world: &World) -> usize {
    let status = world.status();
    assert_eq!(status["needs_you"], serde_json::json!([]));
    status["tasks"].as_array().unwrap().iter().filter(|task| task["state"] != "landed").count()
}

#[test]
fn every_change_lands_once_whatever_is_killed() {
    let tasks = match std::env::var("SW_CHAOS").as_deref() {
        Ok("full") => 100,
        Ok(other) => panic!("SW_CHAOS is `{other}`, and can only be `full`"),
        Err(_) => 10,
    };
    let seed: u64 = std::env::var("SW_CHAOS_SEED").map_or(1, |seed| seed.parse().expect("the seed is a number"));
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let world = World::new();
    world.config(CONFIG).script("any", AGENT);

    let names: Vec<String> = (1..=tasks).map(|number| format!("w{number}")).collect();
    let mut kills: BTreeMap<String, usize> = BTreeMap::new();
    for (index, name) in names.iter().enumerate() {
        world.sw(["sling", &format!("the task of {name}"), "--name", name]).ok();
        while kills.values().sum::<usize>() < (index + 1) * KILLS_PER_TASK {
            std::thread::sleep(Duration::from_millis(random.random_range(0..150)));
            let victims = [
                Kind::Coordinator,
                Kind::Runner,
                Kind::Runner,
                Kind::Agent,
                Kind::Agent,
                Kind::Git,
                Kind::Git,
                Kind::Git,
                Kind::Gate,
                Kind::Gate,
            ];
            let (victim, pick) = (victims.get(random.random_range(0..=victims.len())), random.random_range(0..1000));
            match victim {
                Some(kind) if !kill_one(&world, *kind, pick) => continue,
                Some(_) => {}
                None => kill_all(&world),
            }
            *kills.entry(victim.map_or("All".to_owned(), |kind| format!("{kind:?}"))).or_default() += 1;
            world.sw(["coordinator", "start"]).ok();
        }
        world.until("the swarm catches up", || unlanded(&world) < MOST_UNFINISHED);
    }
    println!("seed {seed}: {tasks} tasks, kills {kills:?}");
    world.wait(0);

    assert_eq!(unlanded(&world), 0);
    names.iter().for_each(|name| require_landed_once(&world, name));
    for commit in world.git(["rev-list", "--walk-reflogs", "trunk"]).lines() {
        world.run(world.command("git").args(["grep", "BUG", commit])).exits(1);
    }
    assert_eq!(world.git(["status", "--porcelain"]), "?? .sw/");
    world.until("only the coordinator is left", || matches!(processes(&world)[..], [(_, Kind::Coordinator)]));
    world.sw(["clean", "--all"]).ok();
    world.sw(["coordinator", "stop"]).ok();
    world.until("nothing is left", || processes(&world).is_empty());
    require_sound(&world);
}

fn require_landed_once(world: &World, name: &str) {
    let file = format!("{name}.txt");
    assert!(!world.root.join(format!("marks/{name}.overlapped")).exists(), "{name} ran twice at once");
    let landings = world.git(["log", "--first-parent", "--format=%h", "trunk", "--", &file]);
    assert_eq!(landings.lines().count(), 1, "{name}: {landings}\n{}", world.sw(["log", "--task", name]).stdout);
    let landed = world.read(&file);
    for line in world.read(format!("../marks/{name}.wrote")).lines() {
        assert_eq!(landed.lines().filter(|found| *found == line).count(), 1, "{name} wrote `{line}`:\n{landed}");
    }
}

fn require_sound(world: &World) {
    world.git(["fsck", "--no-dangling"]);
    assert_eq!(world.git(["worktree", "list"]).lines().count(), 1);
    let store = rusqlite::Connection::open(world.repo.join(".git/sw/store.db")).unwrap();
    let ask = |sql: &str| store.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(ask("PRAGMA integrity_check"), "ok");
    for rows in [
        "pragma_foreign_key_check",
        "turns WHERE NOT judged",
        "slots WHERE state NOT IN ('free', 'queue')",
        "(SELECT 1 FROM landings WHERE state = 'landed' GROUP BY task HAVING count(*) > 1)",
    ] {
        assert_eq!(ask(&format!("SELECT '' || count(*) FROM {rows}")), "0", "{rows}");
    }
}

//! Prints the speed table. Each figure stands beside a baseline from the same run.
#![allow(clippy::disallowed_methods, reason = "the benchmark starts sw, and is not part of it")]

mod commands;
mod hooks;
mod landing;
mod latency;
mod measure;
mod notes;
mod scale;
mod scratch;
mod swarm;
mod views;

type Group = (&'static str, fn());

const GROUPS: &[Group] = &[
    ("hooks", hooks::hook_path),
    ("history", hooks::large_store),
    ("wake", latency::wake_and_kill),
    ("sling", latency::sling),
    ("notes", notes::choosing),
    ("landing", landing::fifty_branches),
    ("graph", scale::thousand_nodes),
    ("memory", scale::memory),
    ("workers", scale::two_hundred_workers),
    ("commands", commands::small_and_large),
];

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let names: Vec<&str> = GROUPS.iter().map(|(name, _)| *name).collect();
    assert!(chosen.iter().all(|name| names.contains(&name.as_str())), "the groups are: {}", names.join(", "));
    println!("| Work | sw | Baseline | Ratio | Target | Met |\n|---|--:|---|--:|---|---|");
    for (_, group) in GROUPS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name))
    {
        group();
    }
}

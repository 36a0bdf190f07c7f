//! Fifty clean branches through the merge queue.

use std::time::Duration;

use crate::measure::{against, median, run, time};
use crate::scratch::Scratch;

const BRANCHES: usize = 50;
const ROUNDS: usize = 5;

pub fn fifty_branches() {
    let scratch = Scratch::new(1500, "", "gates: ['echo >> \"$HOME/gate-runs\"']");
    let names: Vec<String> = (0..BRANCHES).map(|index| format!("change{index}")).collect();
    let (mut plain, mut queued) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        // Each round has changes of its own, so that no gate result is cached.
        for (index, name) in names.iter().enumerate() {
            let files: Vec<String> = (0..3).map(|nth| Scratch::file(index * 3 + nth)).collect();
            let edit = format!("for file in {}; do echo round {round} >> $file; done", files.join(" "));
            scratch.sh(&format!("git checkout -qB {name} main && {edit} && git commit -qam {name}"));
        }
        scratch.sh("git checkout -qB plain main");
        let merge = |name: &String| run(scratch.command("git").args(["merge", "-q", "--no-ff", "--no-edit", name]));
        plain.push(time(|| names.iter().for_each(merge)));
        scratch.sh("git checkout -q main");
        let branches = names.iter().flat_map(|name| ["--branch", name]);
        queued.push(time(|| run(&mut scratch.sw(std::iter::once("merge").chain(branches)))));
        scratch.sh("git diff --quiet main plain");
    }
    assert_eq!(std::fs::read(scratch.root.join("gate-runs")).unwrap().len(), ROUNDS, "one gate run for each batch");
    let plain = ("50 × `git merge`", median(plain));
    against("The first landing, which makes the gates' worktree", queued[0], plain, 1.0 / 3.0, Duration::ZERO);
    against("50 branches landed on 1,500 files, with one gate run", median(queued), plain, 1.0 / 3.0, Duration::ZERO);
}

//! The line for a free slot, over a real store.

use std::path::Path;

use super::{WINDOW, commit, decide, gather};
use crate::model::config::Config;
use crate::model::ids::TaskId;
use crate::model::task::TaskState;
use crate::report::testing::Swarm;
use crate::schedule::{Dispatch, Limits};
use crate::store::Store;

fn sling(swarm: &Swarm, name: &str) -> TaskId {
    let task = swarm.agent(name, TaskState::Pending);
    swarm.store().write(|tx| tx.update(task, |agent| agent.start_afresh())).unwrap();
    task
}

/// Steps until nothing is left to decide, and returns the tasks that have started.
fn advance(store: &Store, max_workers: usize) -> Vec<TaskId> {
    let (limits, mut started) = (Limits { max_workers, ..Limits::from(&Config::default()) }, Vec::new());
    loop {
        let plan = decide(&gather(store, |_| limits).unwrap(), Dispatch::Allowed);
        if plan.is_empty() {
            return started;
        }
        let turns = store.write(|tx| commit(tx, Path::new("/"), plan)).unwrap().turns;
        started.extend(turns.iter().map(|turn| turn.task));
    }
}

#[test]
fn a_new_task_does_not_overtake_the_line_however_many_slots_come_free() {
    let swarm = Swarm::new();
    let mut tasks: Vec<TaskId> = (0..3 * WINDOW).map(|number| sling(&swarm, &format!("a{number}"))).collect();
    assert_eq!(advance(swarm.store(), 1), tasks[..1]);

    tasks.push(sling(&swarm, "newer"));
    assert_eq!(advance(swarm.store(), 2 * WINDOW), tasks[1..2 * WINDOW]);
    tasks.push(sling(&swarm, "newest"));
    assert_eq!(advance(swarm.store(), 4 * WINDOW), tasks[2 * WINDOW..]);
}

use super::status::{self, Extent, Unlisted};
use super::testing::Swarm;
use super::{attention, board, chart, digest, inspect};
use crate::model::ids::{Branch, TaskId};
use crate::model::landing::{Landing, Request, Tier};
use crate::model::task::{NewTask, TaskState};
use crate::model::time::Moment;
use crate::model::turn::SharedCause;
use crate::ui::act;

#[test]
fn children_follow_their_parent_and_what_is_over_sinks() {
    let swarm = Swarm::new();
    swarm.agent("over", TaskState::Stopped);
    let lead = swarm.agent("lead", TaskState::Waiting);
    swarm.agent("other", TaskState::Running);
    let first = swarm.agent_for(NewTask { parent: Some(lead), ..NewTask::default() }, "first", TaskState::Running);
    swarm.agent_for(
        NewTask { parent: Some(lead), after: vec![first], ..NewTask::default() },
        "second",
        TaskState::Pending,
    );
    let rows = board::board(&swarm.project()).unwrap().rows;
    let tree: Vec<_> = rows.iter().map(|row| format!("{}{}", "-".repeat(row.depth), row.name())).collect();
    assert_eq!(tree, ["lead", "-first", "-second", "other", "over"]);

    let places: Vec<_> =
        chart::task_graph(&rows).nodes.iter().map(|node| (node.task.0, node.column, node.row)).collect();
    assert_eq!(places, [(2, 0, 0), (4, 1, 0), (5, 2, 0), (3, 0, 1), (1, 1, 1)]);
}

#[test]
fn a_long_backlog_hides_neither_what_needs_a_person_nor_what_is_ready() {
    let swarm = Swarm::new();
    swarm.store().write(|tx| (0..1000).try_for_each(|_| tx.add_task(&NewTask::default()).map(drop))).unwrap();
    let stuck = swarm.agent("stuck", TaskState::NeedsYou);
    let (ready, _) = swarm.finished("ready", "a", "1", "2");
    let board = board::board(&swarm.project()).unwrap();
    assert_eq!((board.inbox[0].task, &board.review), (Some(stuck), &vec![ready]));
    assert_eq!((board.rows.len(), board.hidden), (400, 602));
}

#[test]
fn a_status_that_is_cut_short_counts_the_ready_work_that_it_leaves_out() {
    let swarm = Swarm::new();
    swarm.agent("over", TaskState::Landed);
    for name in ["ada", "bo", "cy"] {
        swarm.finished(name, name, "1", "2");
    }
    let status = status::within(&swarm.project(), Extent::Foremost { open: 1, ended: 0 }).unwrap();
    assert_eq!(status.unlisted, Unlisted { unfinished: 0, ready_to_land: 2, finished: 1 });
}

#[test]
fn tasks_that_one_cause_holds_up_are_one_need() {
    let swarm = Swarm::new();
    let red = |target| Some(SharedCause::RedBase { target: Branch::new(target) });
    let day = || Some(SharedCause::DayBudget);
    for (number, cause) in [red("trunk"), red("next"), day(), None, None, red("trunk"), day()].into_iter().enumerate() {
        let task = swarm.agent(&format!("a{number}"), TaskState::NeedsYou);
        swarm.store().write(|tx| tx.update(task, |agent| agent.progress.held_up_by = cause)).unwrap();
    }
    let groups = || -> Vec<Vec<i64>> {
        let needs = attention::all(&swarm.project()).unwrap();
        needs.iter().map(|need| need.task.iter().chain(&need.also).map(|task| task.0).collect()).collect()
    };
    assert_eq!(groups(), [vec![1, 6], vec![2], vec![3, 7], vec![4], vec![5]]);

    swarm.store().write(|tx| tx.update(TaskId(7), |agent| agent.halt(TaskState::NeedsYou, "something else"))).unwrap();
    assert_eq!(groups()[2..], [[3], [4], [5], [7]]);
}

#[test]
fn a_landing_with_no_coordinator_is_stalled_and_a_models_part_in_it_is_a_caution() {
    let swarm = Swarm::new();
    let (project, (task, _)) = (swarm.project(), swarm.finished("ada", "a", "1", "2"));
    let stalled = || [status::status(&project).unwrap().is_stalled, board::board(&project).unwrap().is_stalled];
    assert_eq!(stalled(), [false; 2]);

    let queued = swarm.store().write(|tx| {
        let id = tx.add_landing(&Request::for_agent(&tx.agent(task)?, false).unwrap())?;
        tx.save_landing(&Landing { tier: Some(Tier::Reimplement), ..tx.landing(id)? })
    });
    queued.unwrap();
    assert_eq!(stalled(), [true; 2]);
    assert_eq!(inspect::inspect(&project, task).unwrap().cautions, ["A model did the task again, for a conflict."]);
}

#[test]
fn the_digest_tells_of_each_result_once() {
    let swarm = Swarm::new();
    let store = swarm.store();
    let done = swarm.agent("ada", TaskState::Done);
    swarm.agent("bo", TaskState::Failed);
    assert_eq!(digest::digest(store).unwrap().unwrap().to_string(), "So far: 1 task finished, 1 failed.");

    act::catch_up(store).unwrap();
    let looked = Moment::now();
    while Moment::now() == looked {}
    store.write(|tx| tx.update(TaskId(2), |agent| agent.slot = None)).unwrap();
    assert!(digest::digest(store).unwrap().is_none());
    store.write(|tx| tx.update(done, |agent| agent.enter(TaskState::Landed, None))).unwrap();
    assert!(digest::digest(store).unwrap().unwrap().to_string().ends_with("): 1 task landed."));
}

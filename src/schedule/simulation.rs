//! Runs the scheduler against random graphs, with turns ending in any order and in any way.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::agent::Orders;
use crate::model::config::Checkout;
use crate::model::ids::{AgentName, Branch, Capability, CommitId, Token};
use crate::model::role::Access;
use crate::model::scope::Scope;
use crate::model::task::TaskState;
use crate::model::turn::Outcome;

const LIMITS: Limits =
    Limits { max_workers_overall: None, max_workers: 3, restarts: 2, gate_retries: 2, auto_merge: false };

struct World {
    agents: Vec<Agent>,
    after: Vec<Vec<usize>>,
    turns: Vec<Turn>,
    pauses: Vec<Pause>,
    now: Moment,
    turns_started: i64,
}

fn new_agent(index: usize, file: Option<u8>) -> Agent {
    let files: Vec<String> = file.iter().map(u8::to_string).collect();
    let engine = Engine { runtime: RuntimeName::new("any"), model: None };
    let checkout = Checkout { path: "/".into(), configured: false };
    let mut orders = Orders::new(Capability::new("builder"), Access::Write, engine, Branch::new("trunk"), checkout);
    orders.files = Scope::new(&files).unwrap();
    Agent {
        settled: false,
        ..Agent::new(TaskId(index as i64), AgentName::new(format!("a{index}")), String::new(), orders)
    }
}

impl World {
    fn snapshot(&self) -> Snapshot {
        let entry = |agent: &Agent| Entry {
            agent: agent.clone(),
            limits: LIMITS,
            turn: self.turns.iter().find(|turn| turn.task == agent.task).cloned(),
            unmet: (self.after[agent.task.0 as usize].iter().map(|index| &self.agents[*index]))
                .filter(|before| !before.state.is_success())
                .map(|before| Dependency { task: before.task, state: before.state, is_slung: true, run: None })
                .collect(),
            waits_for_parents: false,
            has_waking_mail: false,
            unfinished_children: Vec::new(),
            lands_after: Vec::new(),
            reports_to: None,
        };
        let entries = self.agents.iter().filter(|agent| agent.state.is_open() || !agent.settled).map(entry).collect();
        Snapshot { entries, pauses: self.pauses.clone(), ..Snapshot::default() }
    }

    /// Decides and applies until nothing is left to decide, and returns the deadline.
    fn advance(&mut self) -> Option<Moment> {
        for _ in 0..10 {
            let plan = decide(&self.snapshot(), self.now, Dispatch::Allowed);
            if plan.is_empty() {
                return plan.deadline;
            }
            for agent in plan.changed {
                let index = agent.task.0 as usize;
                self.agents[index] = agent;
            }
            plan.actions.into_iter().for_each(|action| self.apply(action));
        }
        panic!("the scheduler does not come to rest");
    }

    fn apply(&mut self, action: Action) {
        match action {
            Action::CloseTurn(id) => self.turns.retain(|turn| turn.id != id),
            Action::Pause(pause) => self.pauses = vec![pause],
            Action::Unpause(_) => self.pauses.clear(),
            Action::StartTurn { task, engine } => self.start(task, engine),
            _ => {}
        }
    }

    fn start(&mut self, task: TaskId, engine: Engine) {
        let index = task.0 as usize;
        let files_of = |task: TaskId| &self.agents[task.0 as usize].orders.files;
        assert!(self.turns.iter().all(|turn| turn.task != task), "two turns of one task");
        assert!(self.turns.iter().all(|turn| !files_of(turn.task).overlaps(files_of(task))), "overlapping files");
        assert!(self.turns.len() < LIMITS.max_workers, "too many workers");
        assert!(self.pauses.is_empty(), "a start on a paused runtime");
        assert!(self.after[index].iter().all(|before| self.agents[*before].state.is_success()), "an early start");
        self.turns_started += 1;
        let progress = &mut self.agents[index].progress;
        progress.base = Some(CommitId::new("base"));
        self.turns.push(Turn {
            id: TurnId(self.turns_started),
            task,
            token: Token::new(""),
            cause: progress.next.take().expect("a turn has a cause"),
            engine,
            pid: None,
            tmux: None,
            started_at: self.now,
            ended_at: None,
            interrupt: None,
            outcome: None,
        });
    }

    fn outcome(&self, choice: u8) -> Outcome {
        let why = String::new();
        match choice {
            0 => Outcome::Died { why },
            1 => Outcome::Lost,
            2 => Outcome::Stalled { why },
            3 => Outcome::Rejected { feedback: why },
            4 => Outcome::Rested,
            5 => Outcome::Unavailable { why, until: Some(self.now + Duration::from_secs(60)) },
            6 => Outcome::Failed { why },
            _ => Outcome::Passed { work: None },
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn no_task_starts_early_or_twice_and_every_swarm_comes_to_rest(
        tasks in prop::collection::vec((prop::collection::vec(any::<prop::sample::Index>(), 0..3), prop::option::of(0..3_u8)), 1..12),
        endings in prop::collection::vec((any::<prop::sample::Index>(), 0..12_u8), 0..80),
    ) {
        let earlier = |own: usize, picks: &[prop::sample::Index]| picks.iter().filter(|_| own > 0).map(|pick| pick.index(own)).collect();
        let mut world = World {
            agents: tasks.iter().enumerate().map(|(index, (_, file))| new_agent(index, *file)).collect(),
            after: tasks.iter().enumerate().map(|(index, (picks, _))| earlier(index, picks)).collect(),
            turns: Vec::new(),
            pauses: Vec::new(),
            now: Moment(0),
            turns_started: 0,
        };
        let mut endings = endings.into_iter();
        loop {
            let deadline = world.advance();
            let is_moving = !outlook::moving_tasks(&world.snapshot(), Vec::new()).is_empty();
            prop_assert_eq!(is_moving, deadline.is_some() || !world.turns.is_empty());
            prop_assert!(world.turns_started < 200);
            if !world.turns.is_empty() {
                let (which, choice) = endings.next().map_or((0, u8::MAX), |(pick, choice)| (pick.index(world.turns.len()), choice));
                world.turns[which].outcome = Some(world.outcome(choice));
            } else if let Some(deadline) = deadline {
                world.now = deadline;
            } else {
                break;
            }
        }
        for (agent, after) in world.agents.iter().zip(&world.after) {
            let is_blocked = after.iter().any(|before| !world.agents[*before].state.is_success());
            prop_assert_eq!(agent.state == TaskState::Pending, is_blocked);
            prop_assert!(agent.state.is_success() || agent.reason.is_some());
        }
    }
}

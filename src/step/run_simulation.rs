//! Runs random graphs through the scheduler and a real store, with results, crashes and a person's verbs in any order.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{commit, gather};
use crate::graph::Capability;
use crate::graph::load::{Search, load_text};
use crate::mail::send;
use crate::model::agent::{Agent, Cause, Work};
use crate::model::config::{Checkout, Config, Route};
use crate::model::graph::{self, Graph, Node};
use crate::model::ids::{Branch, CommitId, TaskId};
use crate::model::landing::LandingState;
use crate::model::run::{Kind, Miss, Pass, Report, Run, Terms};
use crate::model::task::TaskState;
use crate::model::time::Moment;
use crate::model::turn::{Outcome, Turn};
use crate::model::usage::Usage;
use crate::run::nodes::{self, NodeSource};
use crate::run::orders::NodeOrders;
use crate::run::rounds;
use crate::schedule::{self, Dispatch, Limits, Snapshot, outlook};
use crate::store::{Store, Tx};

const LIMITS: Limits =
    Limits { max_workers_overall: None, max_workers: 3, restarts: 2, gate_retries: 2, auto_merge: true };
const ITEMS: &str = "```json\n[{\"id\": \"a\", \"with\": {\"task\": \"x\", \"guidance\": \"y\"}}]\n```";

struct World {
    store: Store,
    run: Run,
    now: Moment,
    /// Each attempt that has passed, as its task and round.
    passed: HashSet<(TaskId, u32)>,
    turns_started: u32,
}

/// One to three nodes, of which the last is `n{at}`.
fn yaml_of(at: usize, shape: u8, parents: &[Index]) -> String {
    let parents: Vec<String> = parents.iter().filter(|_| at > 0).map(|pick| format!("n{}", pick.index(at))).collect();
    let after = format!("depends_on: [{}]", parents.join(", "));
    let (last, command) = (format!("- {{id: n{at}"), "type: command, run: x");
    match shape {
        0 => format!("{last}, {after}, {command}, retry: {{max: 2, on: [nonzero_exit]}}}}\n"),
        1 => format!("{last}, {after}, {command}, optional: true}}\n"),
        2 => format!("{last}, {after}, type: gate}}\n"),
        3 => format!("{last}, {after}, land: true, stack: true}}\n"),
        4 => format!(
            "- {{id: a{at}, {after}}}\n{last}, depends_on: [a{at}], {command}, feedback: {{rerun: a{at}, max: 2}}}}\n"
        ),
        5 => format!(
            "- {{id: a{at}, {after}, worktree: w{at}}}\n- {{id: g{at}, type: gate, depends_on: [a{at}]}}\n\
             {last}, type: land, depends_on: [g{at}]}}\n"
        ),
        6 => format!("{last}, {after}, expand: {{use: item, max: 2}}}}\n"),
        _ => format!("{last}, {after}}}\n"),
    }
}

fn load(text: &str) -> Graph {
    let folder = tempfile::tempdir().unwrap();
    let item = "fragment: item\ndescription: x\nsubstitutions: [task, guidance]\nnode: {prompt: '{{ with.task }}{{ with.guidance }}'}";
    std::fs::create_dir(folder.path().join("fragments")).unwrap();
    std::fs::write(folder.path().join("fragments/item.yaml"), item).unwrap();
    let search = Search { folders: vec![folder.path().to_owned()], capabilities: Vec::<Capability>::new() };
    load_text("graph", text, &search).unwrap().graph
}

fn with_source<T>(terms: &Terms, work: impl FnOnce(NodeSource) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let config = Config::default();
    let mut node_orders = NodeOrders::new(&config, terms);
    work(NodeSource { orders: &mut |node: &Node| node_orders.orders(node), taken: HashSet::new() })
}

impl World {
    fn new(mut graph: Graph) -> Self {
        let nodes = std::mem::take(&mut graph.nodes);
        let terms = Terms {
            name: String::new(),
            graph,
            inputs: BTreeMap::new(),
            dir: "/".into(),
            head: None,
            target: Branch::new("trunk"),
            checkout: Checkout { path: "/".into(), configured: false },
            route: Route::default(),
            verify: None,
            lands_unasked: false,
            pulls: None,
            is_planning: false,
        };
        let store = Store::empty().unwrap();
        let run = store.write(|tx| {
            let run = tx.add_run(terms)?;
            with_source(&run.terms, |source| nodes::store(tx, &run, &nodes, &HashMap::new(), source))
                .map(|()| run.clone())
        });
        Self { run: run.unwrap(), store, now: Moment(0), passed: HashSet::new(), turns_started: 0 }
    }

    fn write<T>(&self, change: impl FnOnce(&Tx) -> anyhow::Result<T>) -> T {
        self.store.write(change).unwrap()
    }

    fn snapshot(&self) -> Snapshot {
        gather(&self.store, |_| LIMITS).unwrap()
    }

    fn nodes(&self) -> Vec<Agent> {
        self.store.nodes(self.run.id).unwrap()
    }

    /// Works from the graph and the states alone, and not from the counts that the store keeps.
    fn is_free_to_start(&self, task: TaskId) -> bool {
        let node = self.store.spec(task).unwrap().node;
        node.depends_on.iter().all(|parent| {
            let parent = self.store.node(self.run.id, parent).unwrap().unwrap();
            parent.state.is_success() && (node.stack || !parent.is_ready_to_land())
        })
    }

    /// Decides and commits until nothing is left to decide, and returns the deadline.
    fn advance(&mut self) -> Option<Moment> {
        for _ in 0..20 {
            let plan = schedule::decide(&self.snapshot(), self.now, Dispatch::Allowed);
            if plan.is_empty() {
                return plan.deadline;
            }
            let asked: Vec<TaskId> =
                plan.sequels.iter().filter(|it| it.0 == schedule::Sequel::Ask).map(|it| it.1).collect();
            // The store refuses a second open turn of one task.
            let turns = self.write(|tx| commit(tx, Path::new("/"), plan)).turns;
            for task in turns.iter().map(|turn| turn.task).chain(asked) {
                assert!(self.is_free_to_start(task), "{task} started early");
                let round = self.store.agent(task).unwrap().node.unwrap().round;
                assert!(!self.passed.contains(&(task, round)), "{task} started again after it had passed");
            }
            if !turns.is_empty() {
                let allowance = self.store.allowance(self.run.id).unwrap();
                let open = self.store.open_turns().unwrap().len();
                assert!(open <= LIMITS.max_workers.min(allowance.concurrency as usize), "too many at once");
                assert!(allowance.cap_usd.is_none_or(|cap| allowance.spent_usd < cap), "a start over the budget");
            }
            self.turns_started += turns.len() as u32;
        }
        panic!("the scheduler does not come to rest");
    }

    fn end(&mut self, turn: &Turn, choice: u8) {
        let agent = self.store.agent(turn.task).unwrap();
        let member = agent.node.as_deref().unwrap();
        let checked = |result| Outcome::Checked(Box::new(Report { output: String::new(), result }));
        let outcome = match choice {
            0 => Outcome::Lost,
            1 => Outcome::Failed { why: "it cannot be run".to_owned() },
            2 => checked(Err(Miss::new(graph::Cause::Timeout, "late"))),
            3 | 4 => {
                checked(Err(Miss { feedback: Some(String::new()), ..Miss::new(graph::Cause::NonzeroExit, "red") }))
            }
            _ => {
                if self.store.spec(turn.task).unwrap().node.expand.is_some() {
                    self.write(|tx| {
                        with_source(&self.run.terms, |source| nodes::expand(tx, &self.run, &agent, ITEMS, source))
                    })
                    .unwrap();
                }
                if turn.interrupt.is_none() {
                    self.passed.insert((turn.task, member.round));
                }
                let work =
                    Work { tip: CommitId::new(turn.id.to_string()), files: Vec::new(), outside_scope: Vec::new() };
                checked(Ok(Pass { evidence: String::new(), work: member.landing.map(|_| work) }))
            }
        };
        self.write(|tx| {
            tx.spend(turn, "day", "model", Usage { usd: Some(1.0), ..Usage::default() })?;
            tx.end_turn(turn.id, &outcome)
        });
    }

    /// Does one of the things that can happen next, and says whether there was any.
    fn happen(&mut self, pick: impl Fn(usize) -> usize, choice: u8) -> bool {
        let mut turns = self.store.open_turns().unwrap();
        turns.retain(|turn| turn.outcome.is_none());
        let mut gates = self.nodes();
        gates.retain(|node| node.kind() == Some(Kind::Gate) && node.state == TaskState::NeedsYou);
        let queue = self.store.queue().unwrap();
        let count = turns.len() + gates.len() + queue.len();
        if count == 0 {
            return false;
        }
        let at = pick(count);
        if let Some(turn) = turns.get(at) {
            self.end(turn, choice);
        } else if let Some(gate) = gates.get(at - turns.len()) {
            let decide = |gate: &mut Agent| {
                gate.node.as_mut().unwrap().course.is_rejected = choice == 0;
                gate.enter(if choice == 0 { TaskState::Failed } else { TaskState::Done }, None);
            };
            self.write(|tx| tx.update(gate.task, decide));
        } else {
            let mut landing = queue[at - turns.len() - gates.len()].clone();
            landing.state = if choice < 4 { LandingState::Refused } else { LandingState::Landed };
            self.write(|tx| {
                tx.save_landing(&landing)?;
                tx.update(landing.request.task.unwrap(), |agent| match choice {
                    0..4 => agent.send_back(String::new(), LIMITS.gate_retries),
                    _ => agent.enter(TaskState::Landed, None),
                })
            });
        }
        true
    }

    /// Rewinds a node, or wakes it as mail does.
    fn meddle(&self, pick: Index, wakes: bool) {
        let node = pick.get(&self.nodes()).clone();
        if !wakes {
            // It is refused where something has landed.
            let _ = self.store.write(|tx| rounds::rewind(tx, &[node], None));
        } else if node.state == TaskState::Done && send::require_mailbox(&self.store, &node).is_ok() {
            self.write(|tx| tx.update(node.task, |agent| agent.reopen(Cause::Mail)));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_node_starts_early_or_twice_and_every_run_ends(
        shapes in prop::collection::vec((0..9_u8, prop::collection::vec(any::<Index>(), 0..3)), 1..8),
        (halts, concurrency, budget) in (any::<bool>(), 1..5_u32, prop::option::weighted(0.2, 1..12_u32)),
        events in prop::collection::vec((any::<Index>(), 0..14_u8, prop::bool::weighted(0.3)), 0..60),
    ) {
        let nodes: String = shapes.iter().enumerate().map(|(at, (shape, parents))| yaml_of(at, *shape, parents)).collect();
        let on_fail = if halts { "halt" } else { "continue" };
        let graph = load(&format!("on_fail: {on_fail}\nconcurrency: {concurrency}\nnodes:\n{nodes}"));
        let mut world = World::new(Graph { budget_usd: budget.map(f64::from), ..graph });
        let mut events = events.into_iter();
        loop {
            let event = events.next();
            // While the coordinator is down, things happen with no step in between.
            let is_down = event.is_some_and(|(.., is_down)| is_down);
            let deadline = if is_down { None } else { world.advance() };
            prop_assert!(world.turns_started < 500);
            let has_happened = match event {
                Some((pick, choice @ 12.., _)) => (world.meddle(pick, choice == 12), true).1,
                Some((pick, choice, _)) => world.happen(|count| pick.index(count), choice),
                None => world.happen(|_| 0, u8::MAX),
            };
            match deadline {
                Some(deadline) if !has_happened => world.now = deadline,
                None if !has_happened && event.is_none() => break,
                _ => {}
            }
        }

        prop_assert!(outlook::moving_tasks(&world.snapshot(), Vec::new()).is_empty());
        let nodes = world.nodes();
        let lacks_money = nodes.iter().any(Agent::awaits_approval);
        for node in &nodes {
            let is_stuck = node.state == TaskState::Pending && (lacks_money || !world.is_free_to_start(node.task));
            prop_assert!(!node.state.is_open() || node.awaits_approval() || is_stuck, "{node:?}");
        }
        if !lacks_money && nodes.iter().all(|node| !node.state.is_abandoned()) {
            prop_assert!(nodes.iter().all(|node| node.state.is_success() && !node.is_ready_to_land()));
        }
    }
}

#[test]
fn a_step_sees_only_a_few_of_many_pending_and_finished_nodes() {
    let nodes: String = (0..300).map(|at| yaml_of(at, u8::MAX, &[])).collect();
    let mut world = World::new(load(&format!("concurrency: 3\nnodes:\n{nodes}")));
    for _ in 0..150 {
        world.advance();
        assert!(world.snapshot().entries.len() <= 6);
        world.end(&world.store.open_turns().unwrap()[0], u8::MAX);
    }
    let finished = world.nodes().iter().map(|node| node.state == TaskState::Done).collect::<Vec<_>>();
    assert_eq!(finished.iter().position(|is_done| !is_done), Some(149));
}

//! The first screen of both views: what needs a person, what there is to review, and who is doing what.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::activity::{self, Programs};
use super::inbox::{self, Item};
use super::offers;
use super::stage::Stage;
use super::{attention, digest, overview, prose, timeline};
use crate::model::action::{Action, Offer};
use crate::model::agent::Agent;
use crate::model::event::Event;
use crate::model::ids::{AgentName, Capability, TaskId};
use crate::model::landing::{Landing, QueueEntry};
use crate::model::task::TaskState;
use crate::model::text::one_line;
use crate::model::time::Moment;
use crate::project::Project;
use crate::store::Steps;

const OPEN_SHOWN: u32 = 400;
const ENDED_SHOWN: u32 = 50;
/// Work that has landed, or was undone, stays in the review for this long, or until the user has looked.
const REVIEWED_FOR: Duration = Duration::from_secs(12 * 60 * 60);

#[derive(Debug, Serialize)]
pub struct Board {
    pub project: String,
    /// There is work to do, and no coordinator to do it.
    pub is_stalled: bool,
    /// What has happened since the user last looked.
    pub digest: Option<String>,
    pub inbox: Vec<Item>,
    /// The rows to step through in the review, oldest first.
    pub review: Vec<TaskId>,
    /// Each parent is followed by its children.
    pub rows: Vec<Row>,
    /// How many tasks have no row.
    pub hidden: u32,
    pub running: u32,
    pub queue: Vec<QueueEntry>,
    pub usd_today: f64,
    /// The latest, newest first, without the agents' words and tool calls.
    pub events: Vec<Event>,
    /// The other repositories in use.
    pub others: Vec<overview::Glance>,
    /// What is on offer everywhere.
    pub sling: Offer,
    pub catch_up: Offer,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub task: TaskId,
    pub agent: Option<AgentName>,
    pub capability: Option<Capability>,
    pub title: String,
    pub stage: Stage,
    pub parent: Option<TaskId>,
    pub after: Vec<TaskId>,
    pub depth: usize,
    /// What it is doing, or why it is not.
    pub now: String,
    /// With its children's. `None` if nothing with a price has been spent.
    pub usd: Option<f64>,
    pub updated_at: Moment,
    #[serde(skip)]
    pub offers: Vec<Offer>,
}

impl Row {
    /// The agent's name, or else the task's id.
    pub fn name(&self) -> String {
        self.agent.as_ref().map_or_else(|| self.task.to_string(), AgentName::to_string)
    }
}

impl Board {
    pub fn row(&self, task: TaskId) -> Option<&Row> {
        self.rows.iter().find(|row| row.task == task)
    }

    /// How many tasks wait for a verdict.
    pub fn to_review(&self) -> usize {
        self.rows.iter().filter(|row| row.stage == Stage::Ready && self.review.contains(&row.task)).count()
    }
}

pub fn board(project: &Project) -> Result<Board> {
    let store = &project.store;
    store.read(|| {
        let queue = store.queue()?;
        let (rows, agents) = rows_with_agents(project, &queue)?;
        let counts = store.task_counts()?;
        let count = |wanted: fn(TaskState) -> bool| counts.iter().filter(|n| wanted(n.0)).map(|n| n.1).sum::<u32>();
        let digest = digest::digest(store)?;
        Ok(Board {
            project: project.name(),
            is_stalled: attention::is_stalled(project)?,
            inbox: inbox::inbox(project, &agents, &rows)?,
            review: review(&rows, &agents, digest.as_ref().map_or(&[], |digest| &digest.landed)),
            digest: digest.map(|digest| digest.to_string()),
            hidden: count(|_| true) - rows.len() as u32,
            running: count(|state| state == TaskState::Running),
            rows,
            queue: queue.into_iter().take(OPEN_SHOWN as usize).map(QueueEntry::from).collect(),
            usd_today: store.spent_on(&Moment::now().day())?,
            events: timeline::milestones(store)?,
            others: overview::glances(project)?,
            sling: Action::Sling.into(),
            catch_up: Action::CatchUp.into(),
        })
    })
}

pub fn rows(project: &Project) -> Result<Vec<Row>> {
    project.store.read(|| Ok(rows_with_agents(project, &project.store.queue()?)?.0))
}

fn rows_with_agents(project: &Project, queue: &[Landing]) -> Result<(Vec<Row>, Vec<Agent>)> {
    let store = &project.store;
    let landings: HashMap<_, _> = queue.iter().filter_map(|landing| Some((landing.request.task?, landing))).collect();
    let (mut rows, mut agents, mut programs) = (Vec::new(), Vec::new(), Programs::default());
    for id in store.foremost_tasks(OPEN_SHOWN, ENDED_SHOWN, Steps::Listed)? {
        let (task, agent, landing) = (store.task(id)?, store.agent_if_slung(id)?, landings.get(&id).copied());
        let stage = Stage::of(&task, agent.as_ref(), landing);
        let now = match (&agent, landing) {
            (_, Some(landing)) => landing.reason.clone().unwrap_or_else(|| landing.state.to_string()),
            (Some(agent), _) if stage == Stage::Running => activity::now(project, agent, &mut programs)?,
            (Some(agent), _) if task.state.is_success() => {
                prose::gist(agent.progress.summary.as_deref().unwrap_or_default())
            }
            (Some(agent), _) if stage == Stage::NeedsYou && agent.progress.listening => {
                "waits for an answer".to_owned()
            }
            _ => task.reason.clone().unwrap_or_default(),
        };
        rows.push(Row {
            offers: offers::for_task(&task, agent.as_ref(), stage),
            task: id,
            capability: agent.as_ref().map(|agent| agent.orders.capability.clone()),
            agent: task.agent,
            title: task.title,
            stage,
            parent: task.parent,
            after: task.after,
            depth: 0,
            now: one_line(&now, 200),
            usd: Some(store.spent_by(id)?.usd).filter(|usd| *usd > 0.0),
            updated_at: task.updated_at,
        });
        agents.extend(agent);
    }
    Ok((as_tree(rows), agents))
}

/// What is over sinks below its siblings, latest first. The rest keep their places, so that the list holds still.
fn as_tree(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by_key(|row| if row.stage.is_over() { (1, -row.task.0) } else { (0, row.task.0) });
    let shown: HashSet<TaskId> = rows.iter().map(|row| row.task).collect();
    let mut children: HashMap<Option<TaskId>, Vec<Row>> = HashMap::new();
    for row in rows.into_iter().rev() {
        children.entry(row.parent.filter(|parent| shown.contains(parent))).or_default().push(row);
    }
    let (mut tree, mut stack) = (Vec::new(), children.remove(&None).unwrap_or_default());
    while let Some(row) = stack.pop() {
        let below = children.remove(&Some(row.task)).unwrap_or_default();
        stack.extend(below.into_iter().map(|child| Row { depth: row.depth + 1, ..child }));
        tree.push(row);
    }
    tree
}

/// A lead's children are left out, since their work is reviewed as the lead's.
fn review(rows: &[Row], agents: &[Agent], newly_landed: &[TaskId]) -> Vec<TaskId> {
    let branches: HashSet<_> = agents.iter().map(Agent::branch).collect();
    let is_own = |agent: &&Agent| agent.progress.work.is_some() && !branches.contains(&agent.orders.target);
    let with_work: HashSet<TaskId> = agents.iter().filter(is_own).map(|agent| agent.task).collect();
    let recently = Moment::now() - REVIEWED_FOR;
    let is_due = |row: &&Row| match row.stage {
        Stage::Landed | Stage::Stopped => row.updated_at > recently || newly_landed.contains(&row.task),
        stage => matches!(stage, Stage::Ready | Stage::Landing | Stage::Held),
    };
    let mut tasks: Vec<_> =
        rows.iter().filter(is_due).map(|row| row.task).filter(|id| with_work.contains(id)).collect();
    tasks.sort();
    tasks
}

//! A person's review: starting a panel, and sending its findings back to the author.

use anyhow::Result;

use super::findings::Severity;
use super::report::{Report, Verdict};
use super::subject::{Subject, Target};
use super::{CHAIR, Lens, pack};
use crate::mail::send::{self, Sent};
use crate::model::agent::Agent;
use crate::model::config::Route;
use crate::model::failure::failure;
use crate::model::graph::{Graph, Lane, Node, NodeId, Place};
use crate::model::message::{Letter, MessageType};
use crate::model::run::Run;
use crate::model::task::TaskState;
use crate::project::{Project, caller, config};
use crate::run::start::{self, Options, Started};

/// The input that names the reviewed task, so that a review which is taken up again still knows it.
const AUTHOR: &str = "author";

/// What is fixed when a panel starts.
#[derive(Default, PartialEq)]
pub struct Terms {
    /// With none, all of them look.
    pub lenses: Vec<Lens>,
    pub question: Option<String>,
    pub domain: Option<String>,
    pub purpose: Option<String>,
    pub fail_on: Option<Severity>,
    pub route: Route,
}

/// `name` is what the person called the target. The caller starts the coordinator.
pub fn start(project: &mut Project, name: &str, target: Target, terms: Terms, is_gate: bool) -> Result<Started> {
    let Target { subject, purpose, author } = target;
    if terms.question.is_some() && terms.lenses.len() > 1 {
        return Err(failure("a question goes to one lens", "name only one with --lens"));
    }
    if let Some(Agent { task, state, .. }) = author.as_ref().filter(|author| is_gate && author.state != TaskState::Done)
    {
        return Err(failure(format!("{task} is {state}, and only work that is done can be gated"), "leave out --gate"));
    }
    let checkout = project.checkout()?;
    let domain = terms.domain.or(config::load(&checkout)?.domain);
    domain.iter().try_for_each(|domain| pack::established(&checkout, domain).map(drop))?;
    let mut graph = crate::run::load_named("panel", &checkout)?.graph;
    keep_lenses(&mut graph, &terms.lenses);
    let head = if let Subject::Change { tip, .. } = &subject { Some(tip.clone()) } else { None };
    if head.is_some() {
        share_a_lane(&mut graph);
    }
    let inputs = [
        ("task", Some(format!("Review of {name}\n\n{}", terms.purpose.unwrap_or(purpose).trim()))),
        ("subject", Some(serde_json::to_string(&subject)?)),
        (AUTHOR, author.map(|author| author.task.to_string())),
        ("domain", domain),
        ("question", terms.question),
        ("fail_on", Some(terms.fail_on.unwrap_or_default().to_string())),
    ];
    let inputs = inputs.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    start::start(project, graph, Options { inputs, head, route: terms.route, ..Options::default() })
}

/// Mails the report to the reviewed task's agent, if it asks for changes.
pub fn send_back(project: &mut Project, run: &Run, report: &Report) -> Result<Option<Sent>> {
    let Some(task) = run.terms.inputs.get(AUTHOR).filter(|_| report.verdict == Verdict::ChangesNeeded) else {
        return Ok(None);
    };
    let author = project.store.find_agent(task)?;
    // One that is not done has had the findings already, or has moved on.
    if author.state != TaskState::Done {
        return Ok(None);
    }
    let body = format!("Fix each finding, or say in your summary why it is mistaken.\n\n{}", report.markdown()?);
    let letter = Letter::new(caller::name()?, MessageType::Assign, "The review panel asks for changes", body);
    send::send(project, author.name.as_str(), &letter).map(Some)
}

/// Leaves the chosen lenses, or all if none is. A single lens needs no chair.
fn keep_lenses(graph: &mut Graph, chosen: &[Lens]) {
    if chosen.is_empty() {
        return;
    }
    let is_alone = chosen.iter().all(|lens| *lens == chosen[0]);
    let is_unwanted = |node: &&Node| {
        let is_chair = node.agent().is_some_and(|agent| agent.capability.as_deref() == Some(CHAIR));
        let lens = node.id.as_str().split('/').find_map(|segment| segment.parse::<Lens>().ok());
        (is_chair && is_alone) || lens.is_some_and(|lens| !chosen.contains(&lens))
    };
    while let Some(Node { id, depends_on, .. }) = graph.nodes.iter().find(is_unwanted).cloned() {
        graph.nodes.retain(|node| node.id != id);
        for node in graph.nodes.iter_mut().filter(|node| node.depends_on.contains(&id)) {
            let inherited: Vec<NodeId> =
                depends_on.iter().filter(|id| !node.depends_on.contains(id)).cloned().collect();
            node.depends_on.retain(|parent| *parent != id);
            node.depends_on.extend(inherited);
        }
    }
}

/// Has every node work in one worktree, for a subject that is not what the user has checked out.
fn share_a_lane(graph: &mut Graph) {
    graph.nodes.iter_mut().for_each(|node| node.place = Place::Lane(Lane::Named("subject".to_owned())));
}

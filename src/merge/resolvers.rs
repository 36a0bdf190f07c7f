//! The tiers that need a model. A merger, or a builder that does the task again, is an ordinary task.

use anyhow::{Context, Result};

use super::brief::{BRIEF_LIMIT, brief};
use super::chain::structural_note;
use super::{Queue, by_hand, staged, verdict};
use crate::control::ending;
use crate::model::agent::Agent;
use crate::model::config::MergeConfig;
use crate::model::failure::describe;
use crate::model::ids::Capability;
use crate::model::landing::{Conflict, Hold, Landing, LandingState, Resolution, Tier};
use crate::model::task::{NewTask, TaskState};
use crate::model::template::render;
use crate::model::text::{list, one_line, tail};
use crate::model::turn::Interrupt;
use crate::project::{Project, config};
use crate::sling::{self, Subject, Wishes};
use crate::store::{SlotState, Store};
use crate::sys::latch::Latch;

/// A target that keeps moving in the same files would otherwise keep a model busy for ever.
const MAX_ROUNDS: u32 = 3;

/// The tier for a conflict that `failed` has left.
pub fn tier_after(failed: Tier, config: &MergeConfig, landing: &Landing, conflict: &Conflict) -> Tier {
    let may_use_model = config.ai && landing.course.rounds < MAX_ROUNDS;
    match failed {
        Tier::Clean | Tier::Structural
            if may_use_model && !conflict.disputes.iter().any(|dispute| dispute.needs_person) =>
        {
            Tier::Ai
        }
        Tier::Ai if may_use_model && config.reimplement && landing.request.author().is_some() => Tier::Reimplement,
        _ => Tier::Human,
    }
}

/// Gives a conflict with the target to the first tier that may try it.
pub fn take_on(queue: Queue, landing: &Landing, conflict: Conflict) -> Result<()> {
    let store = &queue.project.store;
    let tier = tier_after(Tier::Structural, &queue.config.merge, landing, &conflict);
    let is_in_same_files = |other: &Landing| {
        let theirs = other
            .course
            .conflict
            .as_ref()
            .filter(|_| other.resolver.is_some() && other.request.target == landing.request.target);
        theirs.is_some_and(|theirs| theirs.paths().iter().any(|path| conflict.paths().contains(path)))
    };
    if let Some(ahead) = store.queue()?.into_iter().find(is_in_same_files).filter(|_| tier == Tier::Ai) {
        let why = format!("waits for {}, whose conflict is in the same files", ahead.request.branch);
        return store.write(|tx| {
            verdict::change(tx, landing.id, |landing| {
                landing.enter(LandingState::Resolving, Some(why));
                landing.course.behind = Some(ahead.id);
                Ok(())
            })
        });
    }
    let text = format!("conflicts with {} in {}", landing.request.target, list(&conflict.disputes));
    store.write_quietly(|tx| verdict::log(tx, landing, &text))?;
    start(queue, landing, &conflict, tier, None)
}

/// `failure` is what went wrong in the tier before.
fn start(queue: Queue, landing: &Landing, conflict: &Conflict, tier: Tier, failure: Option<&str>) -> Result<()> {
    // A task that is done again would lose what other people have pushed to its pull request.
    let pull = landing.request.author().map(|task| queue.project.store.pull(task)).transpose()?.flatten();
    if tier == Tier::Human || (tier == Tier::Reimplement && pull.is_some_and(|pull| pull.kept.is_some())) {
        return by_hand::hand_over(queue, landing, conflict, failure);
    }
    let Err(error) = sling_resolver(queue, landing, conflict, tier) else { return Ok(()) };
    let failure = format!("the {tier} tier could not start: {}", describe(&error));
    queue.project.store.write_quietly(|tx| verdict::log(tx, landing, &failure))?;
    start(queue, landing, conflict, tier_after(tier, &queue.config.merge, landing, conflict), Some(&failure))
}

fn sling_resolver(queue: Queue, landing: &Landing, conflict: &Conflict, tier: Tier) -> Result<()> {
    let (project, request) = (queue.project, &landing.request);
    let mut wishes = Wishes {
        capability: Some(Capability::new("merger")),
        into: Some(request.target.clone()),
        checkout: Some(request.checkout.clone()),
        resolves: Some(landing.id),
        ..Wishes::default()
    };
    let author = request.author().map(|task| project.store.agent(task)).transpose()?;
    let (title, template) = match author.as_ref().filter(|_| tier == Tier::Reimplement) {
        None => (
            format!("Resolve the conflict of {} with {}", request.branch, request.target),
            include_str!("../../templates/merger.md"),
        ),
        Some(Agent { orders, title, .. }) => {
            // A lead's work is done again by one builder.
            wishes.capability = orders.access.writes().then(|| orders.capability.clone());
            (wishes.route, wishes.complexity) = (orders.asked.clone(), orders.complexity);
            (title.clone(), include_str!("../../templates/reimplement.md"))
        }
    };
    let body = render(template, &brief(queue, landing, conflict, author.as_ref())?)?;
    let (prepared, subject) =
        (sling::prepare(project, wishes)?, Subject::New(NewTask { title, body, ..NewTask::default() }));
    project.store.write(|tx| {
        verdict::change(tx, landing.id, |landing| {
            let slung = prepared.commit(project, tx, &subject)?;
            let why = format!("{} ({}) is resolving {}", slung.agent, slung.task, list(&conflict.paths()));
            verdict::log(tx, landing, &format!("{tier}: {why}"))?;
            landing.enter(LandingState::Resolving, Some(why));
            (landing.tier, landing.resolver, landing.course.conflict) =
                (Some(tier), Some(slung.task), Some(conflict.clone()));
            landing.course.rounds += 1;
            Ok(())
        })
    })
}

/// Takes further each entry whose agent has finished, for better or worse.
pub fn review(project: &Project, latch: &Latch) -> Result<()> {
    let store = &project.store;
    for landing in store.landings_with_resolvers()? {
        let resolver = store.agent(landing.resolver.context("the entry has no resolver")?)?;
        if landing.state != LandingState::Resolving {
            dismiss(project, &landing, &resolver, "its conflict has left the queue")?;
            continue;
        }
        let failure = match failure_of(store, &resolver)? {
            Some(failure) => failure,
            None if resolver.state != TaskState::Done => continue,
            None => match accept(project, &landing, &resolver) {
                Ok(()) => continue,
                Err(error) => describe(&error),
            },
        };
        if let Err(error) = escalate(project, latch, &landing, &resolver, &failure) {
            verdict::hold_for_error(project, latch, &[landing.id], &error.context("passing its conflict on"))?;
        }
    }
    for landing in store.queue()? {
        let Some(ahead) = landing.course.behind else { continue };
        if store.landing(ahead)?.resolver.is_none() {
            store.write(|tx| verdict::mark(tx, landing.id, LandingState::Queued, None))?;
        }
    }
    Ok(())
}

/// A resolver that needs a person has failed too: that person is better asked about the conflict itself.
fn failure_of(store: &Store, resolver: &Agent) -> Result<Option<String>> {
    let pauses = store.pauses()?;
    let lasting_pause = |runtime: &_| pauses.iter().find(|pause| pause.runtime == *runtime && pause.until.is_none());
    Ok(match resolver.state {
        TaskState::Done => {
            resolver.progress.work.is_none().then(|| "it left nothing of the branch's change".to_owned())
        }
        TaskState::Running => None,
        TaskState::Waiting if resolver.progress.expects_mail => Some("it stopped to wait for mail".to_owned()),
        TaskState::Pending | TaskState::Waiting => {
            let is_stranded = resolver.available_engine(|runtime| lasting_pause(runtime).is_some()).is_none();
            lasting_pause(&resolver.orders.engine.runtime).filter(|_| is_stranded).map(|pause| pause.reason.clone())
        }
        _ => {
            // Advice on what to type is for a task that is about to be dropped.
            let clauses = resolver.reason.as_deref().unwrap_or("it ended").split("; ").enumerate();
            let facts = clauses.filter(|(place, clause)| *place == 0 || !clause.contains("`sw "));
            Some(facts.map(|(_, clause)| clause).collect::<Vec<_>>().join("; "))
        }
    })
}

fn dismiss(project: &Project, landing: &Landing, resolver: &Agent, why: &str) -> Result<()> {
    ending::interrupt(project, &[resolver.task], &Interrupt::Drop { why: why.to_owned() })?;
    project.store.write(|tx| {
        tx.save_landing(&Landing { resolver: None, ..tx.landing(landing.id)? })?;
        if landing.state == LandingState::Resolving {
            verdict::mark(tx, landing.id, LandingState::Queued, None)
        } else {
            Ok(())
        }
    })
}

fn escalate(project: &Project, latch: &Latch, landing: &Landing, resolver: &Agent, failure: &str) -> Result<()> {
    let tier = landing.tier.unwrap_or(Tier::Ai);
    let failure = format!("the {tier} tier failed ({}): {}", resolver.name, one_line(failure, 400));
    project.store.write_quietly(|tx| verdict::log(tx, landing, &failure))?;
    dismiss(project, landing, resolver, &failure)?;
    let (config, conflict) =
        (config::load(&landing.request.checkout)?, landing.course.conflict.as_ref().context("it has no conflict")?);
    let was_called_off = matches!(resolver.state, TaskState::Stopped | TaskState::Dropped);
    let next = if was_called_off { Tier::Human } else { tier_after(tier, &config.merge, landing, conflict) };
    start(Queue { project, config: &config, latch }, landing, conflict, next, Some(&failure))
}

fn accept(project: &Project, landing: &Landing, resolver: &Agent) -> Result<()> {
    let (request, tier) = (&landing.request, landing.tier.unwrap_or(Tier::Ai));
    let config = config::load(&request.checkout)?;
    let (work, conflict) =
        resolver.progress.work.as_ref().zip(landing.course.conflict.as_ref()).context("it has no result")?;
    let resolution = Resolution { tip: work.tip.clone(), base: resolver.progress.base.clone(), tier };
    let author = request.author().map(|task| project.store.agent(task)).transpose()?;
    author.iter().try_for_each(|author| staged::move_branch(project, &config, author, &request.tip, &work.tip))?;

    let paths = list(&conflict.paths());
    let deed = if tier == Tier::Ai {
        format!("resolved {paths}")
    } else {
        format!("did the task again, for a conflict in {paths}")
    };
    let summary = tail(resolver.progress.summary.as_deref().unwrap_or_default(), BRIEF_LIMIT);
    let note = format!("{tier}: {} {deed}\n{summary}", resolver.name).trim_end().to_owned();
    let is_automatic =
        request.automatic || config.merge.auto || author.as_ref().is_some_and(|author| author.orders.land);
    project.store.write(|tx| {
        verdict::change(tx, landing.id, |landing| {
            let notes = structural_note(conflict).filter(|_| tier == Tier::Ai).into_iter().chain([note]);
            verdict::adopt(tx, landing, resolution, notes.collect())?;
            landing.enter(LandingState::Queued, None);
            (landing.resolver, landing.request.automatic) = (None, is_automatic);
            // The work is now the entry's, and must not land a second time as the resolver's.
            let mut resolver = tx.agent(resolver.task)?;
            (resolver.progress.work, resolver.reason) =
                (None, Some(format!("its result lands with {}", request.branch)));
            resolver.slot.take().into_iter().try_for_each(|slot| tx.set_slot_state(slot, SlotState::Returned))?;
            tx.save(&resolver)
        })?;
        if is_automatic {
            return Ok(());
        }
        let look = tx.landing(landing.id)?.diff_command();
        let why =
            format!("a model ({}) {deed}; read `{look}`, then approve with `{}`", resolver.name, request.command());
        verdict::hold(tx, landing.id, Hold::Approval, &why)
    })
}

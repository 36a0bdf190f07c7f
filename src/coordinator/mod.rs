//! The coordinator: a daemon that reads the store, decides, commits and performs, and then sleeps until it is rung.
//! Every effect can be repeated, so starting up and recovering from a crash are the same path.

mod announce;
mod background;
mod janitor;
mod runners;
pub mod stop;

use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;

use self::background::Service;
use self::runners::Runners;
use crate::control::{self, Exit};
use crate::mail::relay;
use crate::model::event::EventKind;
use crate::model::time::Moment;
use crate::project::Project;
use crate::projects;
use crate::schedule::Dispatch;
use crate::step::{self, awaited};
use crate::store::{Bell, SlotState};
use crate::sys::awake::KeepAwake;
use crate::sys::doorbell::Listener;
use crate::sys::files;
use crate::sys::latch::Latch;
use crate::sys::lock::Lock;

/// How soon a step that failed, say on a full disk, is tried again.
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// The wait's clock stops while the machine sleeps, so a far deadline is checked against the wall clock this often.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

struct Coordinator {
    project: Project,
    latch: Latch,
    bell: Listener,
    runners: Runners,
    janitor: Service,
    /// The day on which the janitor was last woken for old records.
    day: String,
    queue: JoinHandle<()>,
    forge: Service,
    tracker: Service,
    awake: Option<KeepAwake>,
    has_worked: bool,
}

/// Runs until it is stopped. `lock` is the coordinator's lock, and `ready` is called once it is listening.
pub fn run(project: Project, lock: Lock, exit_when_done: bool, ready: impl FnOnce()) -> Result<()> {
    let latch = Latch::listen(&control::latch_path(&project))?;
    let bell = project.store.listen(Bell::Work)?;
    project.state_folder("turns")?;
    if control::running(&project).is_none() {
        // Whoever started it was killed before it could write this.
        std::fs::write(control::lock_path(&project), std::process::id().to_string())?;
    }
    projects::register(&project)?;
    project.store.write(|tx| {
        tx.lift_open_ended_pauses()?;
        tx.log(None, EventKind::Coordinator, "started")
    })?;
    let (waker, watched_latch) = (bell.waker(), latch.clone());
    std::thread::spawn(move || (watched_latch.wait(None, None), waker.wake()));
    let janitor = Service::start(&project, &latch, janitor::serve);
    let queue = background::spawn(&project, &latch, crate::merge::serve);
    let forge = Service::start(&project, &latch, |project, latch, calls| crate::forge::serve(&project, latch, calls));
    let tracker =
        Service::start(&project, &latch, |project, latch, calls| crate::tracker::serve(&project, latch, calls));
    let runners = Runners::new(&project, bell.waker())?;
    let mut coordinator = Coordinator {
        project: project.relaxed()?,
        latch,
        bell,
        runners,
        janitor,
        day: Moment::now().day(),
        queue,
        forge,
        tracker,
        awake: None,
        has_worked: false,
    };
    ready();

    while !coordinator.latch.is_set() {
        if !crate::store::Store::exists(coordinator.project.state_dir()) {
            return coordinator.runners.abandon();
        }
        let limit = coordinator.step().unwrap_or_else(|error| {
            tracing::error!("{error:#}");
            Some(RETRY_AFTER)
        });
        if exit_when_done && coordinator.has_worked && coordinator.is_finished()? {
            // Whoever stores more work from now on waits for this lock, and then finds no coordinator.
            let _no_starts = control::start_lock(&coordinator.project)?;
            if coordinator.is_finished()? {
                coordinator.shut_down(Exit::AllWorkDone)?;
                drop(lock);
                return Ok(());
            }
        }
        coordinator.bell.wait(limit);
    }
    coordinator.shut_down(Exit::Stopped)
}

impl Coordinator {
    /// Returns how long it may sleep.
    fn step(&mut self) -> Result<Option<Duration>> {
        let project = &self.project;
        relay::carry_waiting(project)?;
        let awaited = awaited::look(project)?;
        let has_room = project.full_disk().is_none();
        let dispatch = if has_room { Dispatch::Allowed } else { Dispatch::Withheld };
        let rest = step::advance(project, dispatch, |turn, lock| self.runners.start(&turn, lock))?;
        self.runners.watch(rest.snapshot.entries.iter().filter_map(|entry| entry.turn.as_ref()));
        if !rest.snapshot.tidying.is_empty() || janitor::is_new_day(&mut self.day) {
            self.janitor.wake();
        }
        self.bell.overhear(projects::bells_that_matter(project, &rest.snapshot, &awaited)?);
        if project.store.has_pulls()? {
            self.forge.wake();
        }
        if !project.store.due_tickets()?.is_empty() {
            self.tracker.wake();
        }
        announce::needs_you(project, &rest.snapshot)?;
        announce::trouble_to_monitor(project)?;
        if rest.is_busy() {
            self.has_worked = true;
            self.awake.get_or_insert_with(KeepAwake::start);
        } else {
            self.awake = None;
        }
        // Nothing tells of a disk that has room again.
        if !has_room && !rest.snapshot.entries.is_empty() {
            return Ok(Some(RETRY_AFTER));
        }
        files::keep_spare_room(project.state_dir())?;
        Ok(rest.deadline.map(|deadline| deadline.since(Moment::now()).min(LONGEST_WAIT)))
    }

    fn is_finished(&self) -> Result<bool> {
        let store = &self.project.store;
        store.read(|| {
            let snapshot = step::snapshot(&self.project)?;
            Ok(!store.queue_is_moving()?
                && snapshot.landing.is_empty()
                && snapshot.entries.iter().all(|entry| !entry.agent.state.is_open())
                && step::is_at_rest(&snapshot)
                && store.slots_in(SlotState::Returned)?.is_empty())
        })
    }

    fn shut_down(self, exit: Exit) -> Result<()> {
        Latch::set_at(&control::latch_path(&self.project));
        control::record_exit(&self.project, exit)?;
        background::join(self.queue);
        self.forge.finish();
        self.tracker.finish();
        stop::suspend_workers(&self.project)?;
        self.janitor.finish();
        Ok(())
    }
}

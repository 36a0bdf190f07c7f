//! What crashes and changes made by hand have left behind, and how to put it right.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;

use crate::control::{self, ending};
use crate::model::config::Config;
use crate::model::ids::{SlotId, TaskId, TurnId};
use crate::model::turn::Outcome;
use crate::project::Project;
use crate::step;
use crate::store::SlotState;
use crate::worktree::Worktree;

pub enum Leftover {
    /// A turn whose runner has died unseen, so that its agent may still be running.
    Turn(TurnId, TaskId),
    /// Work that waits for a coordinator which has crashed.
    NoCoordinator,
    /// Git's record of an idle worktree whose folder has been deleted.
    Record(SlotId, PathBuf),
    Unsaved(PathBuf),
    Orphaned(PathBuf),
}

pub fn find(project: &Project) -> Result<Vec<Leftover>> {
    let (store, mut found) = (&project.store, Vec::new());
    if control::running(project).is_none() {
        let turns = store.open_turns()?.into_iter();
        let dead = turns.filter(|turn| turn.outcome.is_none() && !project.has_runner(turn.id));
        found.extend(dead.map(|turn| Leftover::Turn(turn.id, turn.task)));
        let has_work = store.live_agents()?.iter().any(|agent| agent.wants_turn())
            || !store.open_turns()?.is_empty()
            || !store.runs_with_ready_nodes()?.is_empty();
        found.extend((has_work && control::last_exit(project)?.is_none()).then_some(Leftover::NoCoordinator));
    }
    let Some(home) = project.existing_home()? else { return Ok(found) };
    let recorded = project.worktree_folders();
    for (slot, _) in store.slots_in(SlotState::Free)? {
        let path = project.worktree_path(slot)?;
        found.extend((recorded.contains(&path) && !path.exists()).then_some(Leftover::Record(slot, path)));
    }
    for (slot, _) in store.slots_in(SlotState::Stuck)? {
        found.push(Leftover::Unsaved(project.worktree_path(slot)?));
    }
    let folders = home.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    found.extend(folders.filter(|folder| !recorded.contains(folder)).map(Leftover::Orphaned));
    Ok(found)
}

impl Leftover {
    /// Says whether it could be put right. Nothing that may hold work is touched.
    pub fn fix(&self, project: &Project) -> Result<bool> {
        match self {
            Self::Turn(turn, _) => {
                ending::bury(project, *turn, &Outcome::Lost).and_then(|()| step::keep_books(project))?
            }
            Self::NoCoordinator => control::ensure_running(project)?,
            Self::Record(slot, _) => Worktree::new(project, &Config::default(), *slot)?.remove()?,
            Self::Unsaved(_) | Self::Orphaned(_) => return Ok(false),
        }
        Ok(true)
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Turn(..) | Self::NoCoordinator | Self::Record(..) => "`sw doctor --fix` puts it right",
            Self::Unsaved(_) => "take what you need from it, then run `sw clean`",
            Self::Orphaned(_) => "take what you need from it, then delete it",
        }
    }
}

impl fmt::Display for Leftover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Turn(_, task) => write!(f, "the runner of {task} has died, and may have left processes"),
            Self::NoCoordinator => f.write_str("there is work to do, and the coordinator has crashed"),
            Self::Record(_, path) => write!(f, "git still lists the deleted worktree {}", path.display()),
            Self::Unsaved(path) => write!(f, "the worktree {} could not be saved", path.display()),
            Self::Orphaned(path) => write!(f, "git no longer knows the worktree {}", path.display()),
        }
    }
}

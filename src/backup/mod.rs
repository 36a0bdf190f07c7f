//! Copies of the store, the notes and the domain packs, and putting one back.

mod rewind;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::failure::failure;
use crate::model::note::Owner;
use crate::model::time::Moment;
use crate::project::{Project, caller, pack_folder};
use crate::store::{NoteBook, Store, copy_database};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::sys::process::Cmd;
use crate::{control, notes};

const MANIFEST: &str = "manifest.json";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Part {
    Store,
    Notes,
    Packs,
    UserNotes,
    UserPacks,
}

impl Part {
    /// The user's own parts serve other projects too, so they are restored only when they are named.
    pub const OF_PROJECT: [Self; 3] = [Self::Store, Self::Notes, Self::Packs];

    fn owner(self) -> Owner {
        if Self::OF_PROJECT.contains(&self) { Owner::Project } else { Owner::User }
    }

    fn is_folder(self) -> bool {
        matches!(self, Self::Packs | Self::UserPacks)
    }

    fn live(self, project: &Project) -> Result<PathBuf> {
        match self {
            Self::Store => Ok(Store::file_in(project.state_dir())),
            Self::Notes | Self::UserNotes => notes::path(project, self.owner()),
            Self::Packs | Self::UserPacks => pack_folder(&project.checkout()?, self.owner()),
        }
    }

    fn inside(self, backup: &Path) -> PathBuf {
        match self {
            Self::Store => Store::file_in(backup),
            Self::Notes | Self::UserNotes => backup.join(format!("{self}.db")),
            Self::Packs | Self::UserPacks => backup.join(self.to_string()),
        }
    }

    fn copy(self, from: &Path, to: &Path) -> Result<()> {
        if !self.is_folder() {
            return copy_database(from, to);
        }
        std::fs::create_dir_all(to)?;
        Cmd::new("cp").arg("-RL").arg(from.join(".")).arg(to).run().map(drop)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub made_at: Moment,
    pub reason: String,
    /// Those that existed.
    pub parts: Vec<Part>,
}

#[derive(Debug, Serialize)]
pub struct Backup {
    pub id: String,
    pub path: PathBuf,
    #[serde(flatten)]
    pub manifest: Manifest,
}

#[derive(Debug, Serialize)]
pub struct Restored {
    pub parts: Vec<Part>,
    /// The state just before.
    pub saved: Backup,
    /// The worktrees with work that the restored store does not know of, at their new paths.
    pub moved_aside: Vec<PathBuf>,
}

fn folder(project: &Project) -> PathBuf {
    project.state_dir().join("backups")
}

fn read(path: &Path) -> Result<Backup> {
    let file = path.join(MANIFEST);
    let manifest = serde_json::from_str(&files::read_text(&file)?).with_context(|| file.display().to_string())?;
    let id = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Backup { id, path: path.to_owned(), manifest })
}

/// Oldest first.
pub fn list(project: &Project) -> Result<Vec<Backup>> {
    let paths = folder(project).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut backups =
        paths.filter(|path| path.join(MANIFEST).exists()).map(|path| read(&path)).collect::<Result<Vec<_>>>()?;
    backups.sort_by_key(|backup| backup.manifest.made_at);
    Ok(backups)
}

/// Makes a new folder in `within`, or else among the project's backups.
pub fn create(project: &Project, within: Option<&Path>, reason: &str) -> Result<Backup> {
    let within = within.map_or_else(|| Ok(folder(project)), std::path::absolute)?;
    files::create_private_dir(&within)?;
    let made_at = Moment::now();
    let stamp = made_at.local().strftime("%Y%m%d-%H%M%S-").to_string();
    let unfinished = tempfile::Builder::new().prefix(&stamp).rand_bytes(4).tempdir_in(&within)?;
    std::fs::set_permissions(&unfinished, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let mut parts = Vec::new();
    for &part in <Part as strum::VariantArray>::VARIANTS {
        let live = part.live(project)?;
        if live.exists() {
            part.copy(&live, &part.inside(unfinished.path()))?;
            parts.push(part);
        }
    }
    // Last, because it is what makes the folder a backup.
    let manifest = serde_json::to_string_pretty(&Manifest { made_at, reason: reason.to_owned(), parts })?;
    files::write_atomically(&unfinished.path().join(MANIFEST), manifest)?;
    read(&unfinished.keep())
}

/// `name` is a backup's id or its folder. A part that the backup lacks is restored as empty.
pub fn restore(project: &Project, name: &Path, parts: &[Part]) -> Result<Restored> {
    caller::require_person("backup restore")?;
    let path = [folder(project).join(name), name.to_owned()].into_iter().find(|path| path.join(MANIFEST).exists());
    let unknown = || failure(format!("there is no backup {}", name.display()), "`sw backup list` shows them");
    let backup = read(&std::path::absolute(path.ok_or_else(unknown)?)?)?;
    files::create_private_dir(project.state_dir())?;
    let _no_swarm = parts.contains(&Part::Store).then(|| keep_swarm_out(project)).transpose()?;

    let stage = tempfile::tempdir_in(project.state_dir())?;
    for &part in parts {
        stage_part(&backup, part, stage.path()).context("nothing was restored")?;
    }
    let saved = create(project, None, &format!("before restoring {}", backup.id))?;
    let mut moved_aside = Vec::new();
    let mut put_back = |part: Part| {
        let live = part.live(project)?;
        if part == Part::Store {
            moved_aside = rewind::fit_to_present(project, &Store::open(stage.path())?, &saved.id)?;
        } else if part.is_folder() {
            // The folder itself may be a link of the user's.
            live.read_dir().into_iter().flatten().try_for_each(|entry| files::remove(&entry?.path()))?;
        }
        if backup.manifest.parts.contains(&part) || live.exists() {
            part.copy(&part.inside(stage.path()), &live)?;
        }
        anyhow::Ok(())
    };
    let undo = || format!("the restore is unfinished, and the state before it is the backup {}", saved.id);
    parts.iter().try_for_each(|part| put_back(*part)).with_context(undo)?;
    Ok(Restored { parts: parts.to_vec(), saved, moved_aside })
}

fn keep_swarm_out(project: &Project) -> Result<Lock> {
    if control::running(project).is_none() && project.store.intent()?.is_some() {
        return Err(failure("a landing was cut short", "`sw coordinator start` puts it right; then stop it again"));
    }
    let has_workers = project.store.open_turns()?.iter().any(|turn| project.has_runner(turn.id));
    Lock::try_acquire(&control::lock_path(project))?.filter(|_| !has_workers).ok_or_else(|| {
        failure(
            "the store cannot be restored while the swarm runs",
            "`sw coordinator stop` stops it, and keeps its work",
        )
    })
}

/// Opens a copy, so that a damaged or newer part is refused before anything changes, and the backup stays as it is.
fn stage_part(backup: &Backup, part: Part, stage: &Path) -> Result<()> {
    let (source, staged) = (part.inside(&backup.path), part.inside(stage));
    if backup.manifest.parts.contains(&part) {
        anyhow::ensure!(source.exists(), "{} is missing", source.display());
        part.copy(&source, &staged)?;
    }
    let damage = match part {
        Part::Store => Store::open(stage)?.damage()?,
        Part::Notes | Part::UserNotes => NoteBook::open(&staged, part.owner())?.damage()?,
        Part::Packs | Part::UserPacks => std::fs::create_dir_all(&staged).map(|()| None)?,
    };
    damage.map_or(Ok(()), |damage| Err(anyhow::anyhow!("{} is damaged: {damage}", source.display())))
}

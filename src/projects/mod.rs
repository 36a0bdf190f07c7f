//! Several repositories. Each keeps its own store and coordinator, and they find each other by their folders in the
//! user's data folder, so there is no second database and no daemon above them.

pub mod after;
pub mod limits;

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::model::failure::{failure, unknown};
use crate::model::text::list;
use crate::project::{Project, folder_name, in_safe_characters, state_dir_of, stem_of_home, user_data_dir};
use crate::schedule::Snapshot;
use crate::store::{Bell, Store};
use crate::sys::files;

/// In a repository's home: the path of its git common dir.
const POINTER: &str = "repository";

/// A repository in use.
#[derive(Clone, Debug)]
pub struct Known {
    /// The name of its folder, with the suffix of its home if another has that name too.
    pub name: String,
    pub common_dir: PathBuf,
    /// The name of its home, which is always unique.
    home: String,
}

impl Known {
    pub fn open(&self) -> Result<Project> {
        Project::find(Some(&self.common_dir)).with_context(|| format!("cannot open the repository {}", self.name))
    }

    fn stem(&self) -> &str {
        stem_of_home(&self.home)
    }
}

pub fn register(project: &Project) -> Result<()> {
    let home = project.home()?;
    // A repository that was made again at the same path has a new home.
    for old in
        homes()?.into_iter().filter(|known| known.common_dir == project.common_dir() && !home.ends_with(&known.home))
    {
        files::remove(&user_data_dir()?.join(old.home).join(POINTER))?;
    }
    files::write_atomically(&home.join(POINTER), project.common_dir().as_os_str().as_bytes())
}

fn homes() -> Result<Vec<Known>> {
    let read = |entry: std::fs::DirEntry| {
        let common_dir = PathBuf::from(std::ffi::OsStr::from_bytes(&std::fs::read(entry.path().join(POINTER)).ok()?));
        let home = entry.file_name().into_string().ok()?;
        Some(Known { name: home.clone(), common_dir, home })
    };
    Ok(user_data_dir()?.read_dir().into_iter().flatten().flatten().filter_map(read).collect())
}

/// Every repository that a coordinator has run in and that is still there, by name. No store is opened.
pub fn all() -> Result<Vec<Known>> {
    let mut homes = homes()?;
    homes.retain(|known| Store::exists(&state_dir_of(&known.common_dir)));
    homes.sort_by(|a, b| a.home.cmp(&b.home));
    let named = |known: &Known| {
        let is_unique = homes.iter().filter(|other| other.stem() == known.stem()).count() == 1;
        Known { name: if is_unique { known.stem() } else { &known.home }.to_owned(), ..known.clone() }
    };
    Ok(homes.iter().map(named).collect())
}

pub fn others(project: &Project) -> Result<Vec<Known>> {
    Ok(all()?.into_iter().filter(|known| known.common_dir != project.common_dir()).collect())
}

/// The bells of the repositories where a change may let a task of this one start.
pub fn bells_that_matter(project: &Project, snapshot: &Snapshot, awaited: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut bells = if limits::applies(snapshot) { bells_of_others(project, Bell::Work)? } else { Vec::new() };
    bells.extend(awaited.iter().map(|common_dir| Bell::Work.path(&state_dir_of(common_dir))));
    Ok(bells)
}

pub fn bells_of_others(project: &Project, bell: Bell) -> Result<Vec<PathBuf>> {
    Ok(others(project)?.iter().map(|known| bell.path(&state_dir_of(&known.common_dir))).collect())
}

pub fn name_of(project: &Project) -> Result<String> {
    let own = all()?.into_iter().find(|known| known.common_dir == project.common_dir());
    Ok(own.map_or_else(|| project.name(), |known| known.name))
}

/// A folder named `my.app` is found by that name as well as by `my-app`.
pub fn find(name: &str) -> Result<Known> {
    let (all, wanted) = (all()?, in_safe_characters(name));
    let mut matches: Vec<&Known> =
        all.iter().filter(|known| [known.stem(), &known.home].contains(&wanted.as_str())).collect();
    if matches.is_empty() {
        // A home has only the start of a long name, and keeps its name when the folder is renamed.
        matches.extend(all.iter().filter(|known| folder_name(&known.common_dir) == wanted));
    }
    match matches.as_slice() {
        [one] => Ok((*one).clone()),
        [] => {
            let error = unknown("repository", name, all.iter().map(|known| known.name.as_str()));
            let known =
                crate::model::failure::hint_of(&error).filter(|_| !all.is_empty()).map(|hint| format!(" ({hint})"));
            Err(failure(
                error.to_string(),
                format!("`sw coordinator start` in it makes it known{}", known.unwrap_or_default()),
            ))
        }
        several => {
            let names: Vec<String> =
                several.iter().map(|it| format!("{} ({})", it.name, it.common_dir.display())).collect();
            Err(failure(format!("several repositories are named `{name}`"), format!("use one of: {}", list(&names))))
        }
    }
}

//! Follows a repository that has been moved or renamed, so that its tasks keep their worktrees and their config.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Project;
use crate::model::config::Checkout;
use crate::store::{Setting, Store};
use crate::sys::git;

/// A copy, whose original is still there, takes nothing over.
pub(super) fn follow(project: &Project) -> Result<()> {
    let store = &project.store;
    let owner = store.setting(Setting::HomeOwner)?.map(PathBuf::from);
    let Some(former) = owner.filter(|owner| *owner != project.state_dir && !Store::exists(owner)) else {
        return Ok(());
    };
    let Some(home) = store.setting(Setting::Home)?.map(PathBuf::from).filter(|home| home.is_dir()) else {
        return Ok(());
    };
    let (from, to) = without_common_end(&former, &project.state_dir);
    let move_along = |checkout: &mut Checkout| {
        let moved = checkout.path.strip_prefix(from).ok().map(|rest| to.iter().chain(rest).collect::<PathBuf>());
        moved.filter(|moved| moved.exists() && !checkout.path.exists()).map(|moved| checkout.path = moved).is_some()
    };
    store.write_quietly(|tx| {
        for linked in git::linked_worktrees(project.common_dir()).filter(|linked| linked.folder.starts_with(&home)) {
            linked.reconnect()?;
        }
        for mut agent in tx.agents()? {
            if move_along(&mut agent.orders.checkout) {
                tx.save(&agent)?;
            }
        }
        for mut landing in tx.queue()? {
            if move_along(&mut landing.request.checkout) {
                tx.save_landing(&landing)?;
            }
        }
        project.own_home(tx)
    })
}

/// The folder that was moved, before and after.
fn without_common_end<'a>(before: &'a Path, after: &'a Path) -> (&'a Path, &'a Path) {
    let mut pairs = before.ancestors().zip(after.ancestors());
    pairs.find(|(before, after)| before.file_name() != after.file_name()).unwrap_or((before, after))
}

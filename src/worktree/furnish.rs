//! What a checkout needs before work can start in it, and what is taken down afterwards.

use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use super::{Worktree, from_top};
use crate::model::config::{Checkout, WorktreeConfig};
use crate::sys::files;
use crate::sys::latch::Latch;
use crate::sys::process::Cmd;

impl Worktree<'_> {
    pub fn needs_no_furnishing(&self) -> bool {
        let WorktreeConfig { setup, copy, keep, teardown: _ } = &self.config.worktree;
        setup.is_none() && copy.is_empty() && keep.is_empty() && !self.declares_submodules()
    }

    /// Gets a fresh checkout ready for work: submodules, `worktree.copy` and `worktree.setup`.
    pub fn furnish(&self, checkout: &Checkout, latch: &Latch) -> Result<()> {
        let settings = &self.config.worktree;
        self.fill_submodules()?;
        let mut excluded: Vec<String> = settings.keep.iter().chain(&settings.copy).map(|path| from_top(path)).collect();
        self.exclude(&excluded)?;
        for path in &settings.copy {
            // A tracked file comes from the branch: the user's edits to it would otherwise be committed.
            if checkout.path.join(path).exists() && !self.git().tracks(path)? {
                let copy = self.path.join(path);
                files::remove(&copy)?;
                std::fs::create_dir_all(copy.parent().unwrap_or(&self.path))?;
                Cmd::new("cp").arg("-RLp").arg(checkout.path.join(path)).arg(copy).run()?;
            }
        }
        if let Some(setup) = &settings.setup {
            let untracked = || self.git().cmd(["ls-files", "-z", "--others", "--exclude-standard"]).records();
            let before = untracked()?;
            let ran = self.shell(setup, latch).run();
            excluded
                .extend(untracked()?.iter().filter(|path| !before.contains(path)).map(|path| literal_pattern(path)));
            self.exclude(&excluded)?;
            ran.context("the worktree's set-up failed")?;
        }
        Ok(())
    }

    /// The file's time also tells what the set-up wrote from what came later.
    fn exclude(&self, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() && self.config.worktree.setup.is_none() {
            return files::remove(&self.excludes);
        }
        // This file takes the place of the user's own, so it starts with a copy of that.
        let users = match self.project.git().cmd(["config", "--path", "--get", "core.excludesFile"]).answer()? {
            Some(path) => PathBuf::from(path),
            None => etcetera::choose_base_strategy()?.config_dir().join("git/ignore"),
        };
        self.project.state_folder("excludes")?;
        let ours = format!("\n{}\n", patterns.join("\n"));
        files::write_atomically(&self.excludes, [std::fs::read(users).unwrap_or_default(), ours.into_bytes()].concat())
    }

    /// A teardown that fails is logged, and holds nothing up.
    pub fn tear_down(&self, latch: &Latch) -> Result<()> {
        let Some(Err(error)) = self.config.worktree.teardown.as_ref().map(|script| self.shell(script, latch).run())
        else {
            return Ok(());
        };
        let text = format!("the worktree's teardown failed: {error:#}");
        self.warn(&text)
    }
}

/// An ignore pattern that matches this one path.
fn literal_pattern(path: &str) -> String {
    let escaped =
        path.chars().flat_map(|c| ["\\*?[ ".contains(c).then_some('\\'), Some(if c == '\n' { '?' } else { c })]);
    std::iter::once('/').chain(escaped.flatten()).collect()
}

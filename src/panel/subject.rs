//! What is under review, and which places in it can be cited.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::NodeCall;
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::CommitId;
use crate::model::text::count;
use crate::project::{Project, config, target};
use crate::report::diff;
use crate::run::values;
use crate::sys::files;
use crate::sys::git::Git;

/// A longer diff is not quoted in a prompt, but given as a file.
const QUOTED_BYTES: usize = 40_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The panel works in a worktree at `tip`.
    Change { base: CommitId, tip: CommitId },
    /// It may or may not have been applied to the checkout.
    Diff(String),
    /// From the top of the checkout.
    Path(PathBuf),
}

/// A subject as a person named it.
pub struct Target {
    pub subject: Subject,
    /// For when the person gives none.
    pub purpose: String,
    pub author: Option<Agent>,
}

const UNSTATED: &str =
    "It is not stated. Work it out from the subject and the project's documents, and say what you took it to be.";

impl Target {
    pub fn diff(text: String) -> Result<Self> {
        if hunks(&text).is_empty() {
            return Err(failure("the diff has no changed line", "give a unified diff, such as `git diff` prints"));
        }
        Ok(Self { subject: Subject::Diff(text), purpose: UNSTATED.to_owned(), author: None })
    }

    /// A task, a branch or a range of commits, or else a path, taken from `dir`.
    pub fn find(project: &Project, name: &str, dir: &Path) -> Result<Self> {
        if let Ok(author) = project.store.find_agent(name) {
            let (base, tip) = diff::range(project, &author)?;
            let purpose = format!("{}\n\n{}", author.title, project.store.task_body(author.task)?);
            return Ok(Self { subject: change(project, name, base, tip)?, purpose, author: Some(author) });
        }
        let git = Git::at(project.here());
        let (from, to) =
            name.split_once("..").map_or((None, name), |(from, to)| (Some(from), to.trim_start_matches('.')));
        // Git would take `..` and `../x` for ranges.
        let is_revision = !name.starts_with(['.', '-', '/']) && !to.starts_with('/');
        if let Some(tip) =
            is_revision.then(|| git.resolve(if to.is_empty() { "HEAD" } else { to })).transpose()?.flatten()
        {
            let onto = match from {
                Some(from) => git.resolve(from)?.with_context(|| format!("there is no commit `{from}`"))?,
                None => {
                    let checkout = project.checkout()?;
                    git.tip(&target::default_target(project, &config::load(&checkout)?, &checkout)?)?
                }
            };
            let base =
                git.merge_base(&onto, &tip)?.with_context(|| format!("{name} shares no history with its base"))?;
            let log =
                git.cmd(["log", "--no-show-signature", "--format=%B", "-30", &format!("{base}..{tip}")]).text()?;
            let purpose = format!("What the commits of {name} say that they do:\n\n{log}");
            return Ok(Self { subject: change(project, name, base, tip)?, purpose, author: None });
        }
        let (path, top) = (dir.join(name).canonicalize().ok(), project.here().canonicalize()?);
        let inside = path.as_ref().and_then(|path| path.strip_prefix(&top).ok()).ok_or_else(|| {
            let message = format!("`{name}` is not a task, a branch, a range of commits or a path in this checkout");
            failure(message, "`sw task list` shows the tasks, and `-` reads a diff from stdin")
        })?;
        Ok(Self { subject: Subject::Path(Path::new(".").join(inside)), purpose: UNSTATED.to_owned(), author: None })
    }
}

fn change(project: &Project, name: &str, base: CommitId, tip: CommitId) -> Result<Subject> {
    if project.git().changed_paths(&base, &tip)?.is_empty() {
        let hint = "name what to compare it with, as in `main..BRANCH`, or give a path";
        return Err(failure(format!("{name} has no changes to review"), hint));
    }
    Ok(Subject::Change { base, tip })
}

impl Subject {
    /// The run's input `subject`, or else the work in the node's lane, or else all that is where it works.
    pub fn at(call: &NodeCall) -> Result<Self> {
        if let Some(given) = call.input("subject") {
            return serde_json::from_str(given).context("the input `subject` is for `sw review` to set");
        }
        Ok(match call.agent.progress.base.clone() {
            Some(base) => Self::Change { base, tip: Git::at(&call.folder).head()? },
            None => Self::Path(".".into()),
        })
    }

    pub fn describe(&self, call: &NodeCall) -> Result<String> {
        let (opening, diff) = match self {
            Self::Path(path) => return Ok(format!("The subject is all of `{}`, as it is now.", path.display())),
            Self::Diff(text) => ("The subject is a diff, which the files may or may not have yet.", text.clone()),
            Self::Change { base, tip } => {
                let diff = call.project.git().cmd(["diff", "--no-ext-diff", "--no-color"]).args([base, tip]).arg("--");
                ("The subject is a change, which the files already have.", diff.text()?)
            }
        };
        let scope = "Read what is around it too, but report only what it causes or leaves undone. Lines are numbered as after it.";
        if diff.len() <= QUOTED_BYTES {
            return Ok(format!("{opening} {scope}\n\n<diff>\n{}\n</diff>", diff.trim_end()));
        }
        let path = values::folder(call.project.state_dir(), call.run.id)?.join("subject.diff");
        files::write_atomically(&path, diff)?;
        Ok(format!("{opening} {scope} The diff is long, and is in {}.", path.display()))
    }

    /// A file that the subject deletes can be cited by its old lines.
    pub fn require_place(&self, folder: &Path, file: &str, line: usize) -> Result<()> {
        let Err(absent) = require_line(folder, file, line) else { return Ok(()) };
        let is_in_subject = match self {
            Self::Path(_) => false,
            Self::Diff(text) => hunks(text)
                .get(file.trim_start_matches("./"))
                .is_some_and(|all| all.iter().any(|one| one.contains(&line))),
            Self::Change { base, .. } => {
                let old = Git::at(folder).cmd(["cat-file", "blob", &format!("{base}:{file}")]).output()?;
                let lines = old.stdout.split_inclusive(|byte| *byte == b'\n').count();
                !folder.join(file).exists() && old.succeeded() && (1..=lines).contains(&line)
            }
        };
        if is_in_subject { Ok(()) } else { Err(absent) }
    }
}

/// An empty file has a line 1.
pub fn require_line(folder: &Path, file: &str, line: usize) -> Result<()> {
    let is_below = Path::new(file).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(is_below, "`{file}` is not a path from the top of {}", folder.display());
    let path = folder.join(file);
    ensure!(path.is_file(), "there is no file `{file}`");
    ensure!(line > 0, "lines are numbered from 1");
    let lines = BufReader::new(std::fs::File::open(path)?).split(b'\n').take(line).count();
    ensure!(line <= lines.max(1), "`{file}` has only {}", count(lines, "line"));
    Ok(())
}

/// The lines that a unified diff shows of each file: the new ones, or the old ones of a file that it deletes.
fn hunks(diff: &str) -> HashMap<&str, Vec<Range<usize>>> {
    fn name(header: &str) -> &str {
        header.split('\t').next().unwrap_or(header)
    }
    let (mut hunks, mut previous, mut file) = (HashMap::<_, Vec<_>>::new(), "", None);
    for line in diff.lines() {
        if let Some((old, new)) = previous.strip_prefix("--- ").map(name).zip(line.strip_prefix("+++ ").map(name)) {
            let (path, prefix, sign) = if new == "/dev/null" { (old, "a/", '-') } else { (new, "b/", '+') };
            file = Some((path.strip_prefix(prefix).unwrap_or(path), sign));
        } else if let Some(((path, sign), header)) = file.zip(line.strip_prefix("@@ ")) {
            let span = header.split(' ').find_map(|side| side.strip_prefix(sign)).unwrap_or_default();
            let (start, length) = span.split_once(',').unwrap_or((span, "1"));
            if let (Ok(start), Ok(length)) = (start.parse::<usize>(), length.parse::<usize>()) {
                hunks.entry(path).or_default().push(start.max(1)..start.saturating_add(length));
            }
        }
        previous = line;
    }
    hunks
}

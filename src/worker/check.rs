//! Checks a claim of `sw done`: the work is committed, there is some, and it passes the gates.

use anyhow::Result;

use super::prepare;
use super::runner::Shift;
use crate::merge::staged;
use crate::model::agent::{Agent, Claim, Work};
use crate::model::event::EventKind;
use crate::model::ids::CommitId;
use crate::model::text::list;
use crate::model::turn::Outcome;
use crate::sys::environment;
use crate::sys::git::{NO_HOOKS, SIGNING_PATIENCE};
use crate::sys::process::Exit;
use crate::worktree::gates::{Gates, Red};
use crate::worktree::saved;

pub fn claim(shift: &Shift) -> Result<Outcome> {
    let agent = shift.agent()?;
    let rejected = |feedback: String| Ok(Outcome::Rejected { feedback: environment::redact(&feedback).into_owned() });
    if !shift.worktree.exists() {
        return Ok(Outcome::Died { why: "the worktree was deleted during the turn".to_owned() });
    }
    if let Some(feedback) = return_to_branch(shift, &agent)? {
        return rejected(feedback);
    }
    if let Some(feedback) = staged::check(shift.project, &agent, &shift.worktree)? {
        return rejected(feedback);
    }
    if !agent.orders.access.writes() {
        set_aside_changes(shift, &agent, "changes by a role that may make none")?;
    } else if let Some(feedback) = commit_leftovers(shift, &agent)? {
        return rejected(feedback);
    }
    if !agent.orders.access.lands() {
        return Ok(Outcome::Passed { work: None });
    }

    let git = shift.worktree.git();
    let base = current_base(shift, &agent)?;
    let tip = without_copied_files(shift, &agent, &base)?;
    let files = git.changed_paths(&base, &tip)?;
    if files.is_empty() {
        let children = shift.project.store.children(agent.task)?;
        let owes_changes = agent.orders.access.writes()
            || children.iter().any(|child| child.orders.access.writes() && child.state.is_abandoned());
        if owes_changes && agent.progress.claim != Some(Claim::Done { no_changes: true }) {
            return rejected("Nothing was changed. Do the task; or, if it needs no change, say why with `sw done --no-changes --summary TEXT`.".to_owned());
        }
        if let Some(url) = shift.project.store.pull(agent.task)?.and_then(|pull| pull.url) {
            // Checking it again would change nothing, so the agent gets a turn when the task is taken up.
            shift.update(|agent| agent.progress.next = None)?;
            let why = format!("its agent has taken back all its changes; close {url}, which still has them");
            return Ok(Outcome::Failed { why });
        }
        return Ok(Outcome::Passed { work: None });
    }
    if files.iter().any(|path| shift.worktree.path.join(path).is_dir()) {
        let mut links = saved::dangling_links(&shift.worktree)?;
        links.retain(|link| files.contains(link));
        if !links.is_empty() {
            return rejected(format!(
                "These were committed as links to repositories that nobody else has, so their files would not land: {}. For each, run `git rm --cached PATH`, remove its .git folder, and `git add` it again.",
                list(&links)
            ));
        }
    }
    saved::keep_submodule_commits(&shift.worktree, &agent.name)?;
    if let Some(outcome) = gate(shift, &agent, &base)? {
        return Ok(outcome);
    }
    let outside_scope = agent.orders.files.outside(&files);
    if !outside_scope.is_empty() {
        shift.note(EventKind::Warning, &format!("changed files outside its scope: {}", list(&outside_scope)))?;
    }
    Ok(Outcome::Passed { work: Some(Work { tip, files, outside_scope }) })
}

/// Puts the work on the task's branch if that loses nothing, and otherwise says what the agent must do.
fn return_to_branch(shift: &Shift, agent: &Agent) -> Result<Option<String>> {
    let (git, branch) = (shift.worktree.git(), agent.branch());
    shift.worktree.clear_stale_locks(Some(&branch))?;

    if shift.worktree.is_rebasing() {
        return Ok(Some("A rebase is still under way. Finish it with `git rebase --continue`, or undo it with `git rebase --abort`.".to_owned()));
    }
    if git.resolve("HEAD")?.is_none() {
        prepare::mend_deleted_branch(shift, agent)?;
    }
    if git.current_branch()?.as_ref() == Some(&branch) {
        return Ok(None);
    }
    let head = git.head()?;
    if git.find_branch(&branch)?.map_or(Ok(true), |tip| git.is_ancestor(&tip, &head))? {
        git.cmd(NO_HOOKS).args(["checkout", "--quiet", "-B", branch.as_str()]).run()?;
        return Ok(None);
    }
    Ok(Some(format!(
        "Your worktree is not on your branch. Go back with `git checkout {branch}`, and bring your work with you."
    )))
}

/// Saves whatever is not committed, and then takes it out of the worktree.
fn set_aside_changes(shift: &Shift, agent: &Agent, what: &str) -> Result<()> {
    let git = shift.worktree.git();
    let dirty = git.dirty_paths()?;
    if !dirty.is_empty() && saved::nested_work(&shift.worktree)?.is_empty() {
        saved::save(
            shift.project,
            agent,
            Some(&shift.worktree),
            &format!("{}{what} ({})", saved::SET_ASIDE, list(&dirty)),
        )?;
        git.cmd(["reset", "--quiet", "--hard"]).run()?;
        git.cmd(["clean", "-qfd"]).run()?;
    }
    Ok(())
}

fn commit_leftovers(shift: &Shift, agent: &Agent) -> Result<Option<String>> {
    let git = shift.worktree.git();
    let is_merging = shift.worktree.is_merging();
    let dirty = git.dirty_paths()?;
    if dirty.is_empty() && !is_merging {
        return Ok(None);
    }
    let nested = if dirty.iter().any(|path| shift.worktree.path.join(path).is_dir()) {
        saved::nested_work(&shift.worktree)?
    } else {
        Vec::new()
    };
    if !nested.is_empty() {
        let paths = list(&nested);
        return Ok(Some(format!(
            "These are repositories of their own, so their files cannot be committed here: {paths}. Commit inside a submodule; for any other, remove its .git folder."
        )));
    }
    let unmerged = git.cmd(["diff", "--name-only", "-z", "--diff-filter=U"]).records()?;
    if !unmerged.is_empty() {
        return Ok(Some(format!(
            "These files still have merge conflicts: {}. Resolve them, and `git add` them.",
            list(&unmerged)
        )));
    }
    git.cmd(["add", "--all", "--sparse"]).run()?;
    if !is_merging && git.cmd(["diff", "--cached", "--quiet"]).answer()?.is_some() {
        return Ok(None);
    }
    let keep = || saved::save(shift.project, agent, Some(&shift.worktree), "work that could not be committed");
    if let Err(error) = try_signing(shift) {
        keep()?;
        return Err(error.context("signing a commit failed, so the work is kept uncommitted; mend the signing"));
    }
    let commit =
        git.cmd(["commit", "--quiet", "--file=-"]).input(agent.title.as_str()).cancel_on(shift.latch).output()?;
    match commit.exit {
        Exit::Code(0) => Ok(None),
        Exit::Code(_) => {
            keep()?;
            Ok(Some(format!(
                "Your changes could not be committed; a git hook may have refused them:\n{}",
                commit.complaint()
            )))
        }
        _ => Err(commit.into_error()),
    }
}

/// A failed `git commit` does not say whether a hook or the signer was at fault, and an agent can mend only the first.
fn try_signing(shift: &Shift) -> Result<()> {
    let git = shift.worktree.git();
    if git.signs_commits()? {
        git.cmd(["commit-tree", "-S", "-m", "probe", "HEAD^{tree}"])
            .timeout(SIGNING_PATIENCE)
            .cancel_on(shift.latch)
            .run()?;
    }
    Ok(())
}

/// Moves the base forward if the branch has taken in more of the target, which is then not the task's own change.
fn current_base(shift: &Shift, agent: &Agent) -> Result<CommitId> {
    let base = prepare::base_now(&shift.worktree.git(), agent, &shift.worktree.git().head()?)?;
    if agent.progress.base.as_ref() != Some(&base) {
        shift.update(|agent| agent.progress.base = Some(base.clone()))?;
    }
    Ok(base)
}

/// Returns the branch's tip. If a copied file such as `.env` was forced into a commit, the history is replaced by one
/// commit without it.
fn without_copied_files(shift: &Shift, agent: &Agent, base: &CommitId) -> Result<CommitId> {
    let (git, copied) = (shift.worktree.git(), &shift.config.worktree.copy);
    if copied.is_empty() {
        return git.head();
    }
    let added = git.cmd([
        "log",
        "-z",
        "--format=",
        "--name-only",
        "--no-renames",
        "--diff-filter=A",
        &format!("{base}..HEAD"),
        "--",
    ]);
    let leaked: Vec<String> = added
        .args(copied)
        .records()?
        .into_iter()
        .filter(|path| agent.orders.checkout.path.join(path).exists())
        .collect();
    if !leaked.is_empty() {
        git.cmd(["--literal-pathspecs", "rm", "--quiet", "--cached", "--ignore-unmatch", "--"]).args(&leaked).run()?;
        let tree = crate::model::ids::TreeId::new(git.cmd(["write-tree"]).text()?);
        git.cmd(["reset", "--quiet", "--soft"]).arg(git.commit_for_history(&tree, &[base], &agent.title)?).run()?;
        shift.note(
            EventKind::Warning,
            &format!("squashed the branch to keep copied files out of it: {}", list(&leaked)),
        )?;
    }
    git.head()
}

/// `None` if the gates pass. Before the agent is blamed, a red gate is run again, and then tried on the base.
fn gate(shift: &Shift, agent: &Agent, base: &CommitId) -> Result<Option<Outcome>> {
    let Shift { project, config, latch, worktree, .. } = shift;
    let commands = config.workers_gates();
    if commands.is_empty() {
        return Ok(None);
    }
    let gates = Gates { project, config, checkout: &agent.orders.checkout, commands, task: Some(agent.task), latch };
    let run = || -> Result<Option<Red>> {
        let red = gates.run_in(worktree)?;
        set_aside_changes(shift, agent, "files that the gates wrote")?;
        Ok(red)
    };
    let Some(first) = run()? else { return Ok(None) };
    let Some(red) = run()? else { return gates.log_flake(&first).map(|()| None) };
    shift.note(EventKind::Gate, "red twice, so the gates are tried on the base")?;
    if let Err(at_base) = gates.on_commit(base)? {
        let target = &agent.orders.target;
        // If the target has been mended since, the branch only needs to catch up.
        let tip = project.git().tip(target)?;
        shift.update(|agent| agent.progress.behind_target = true)?;
        if !project.git().is_ancestor(&tip, base)? && gates.on_commit(&tip)?.is_ok() {
            return Ok(Some(Outcome::Rejected {
                feedback: format!(
                    "{target} was red when you started, and is green now. Check your work against it.\n{red}"
                ),
            }));
        }
        return Ok(Some(Outcome::Blocked {
            why: format!("the base is already red, without this task's changes: {at_base}\nmend {target} or the gate"),
        }));
    }
    Ok(Some(Outcome::Rejected { feedback: red.to_string() }))
}

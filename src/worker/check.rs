//! Checks a claim of `sw done`: the work is committed, there is some, and it passes the gates.

use std::path::Path;

use anyhow::Result;

use super::prepare;
use super::runner::TurnContext;
use crate::guard::GateSandbox;
use crate::merge::staged;
use crate::model::agent::{Agent, Claim, Work};
use crate::model::event::EventKind;
use crate::model::failure::describe;
use crate::model::ids::CommitId;
use crate::model::text::list;
use crate::model::turn::{Blockage, Outcome, SharedCause};
use crate::sling;
use crate::sys::environment;
use crate::sys::git::{NO_HOOKS, SIGNING_PATIENCE};
use crate::sys::process::Exit;
use crate::worktree::gates::{Gates, Red};
use crate::worktree::saved;

pub fn claim(context: &TurnContext) -> Result<Outcome> {
    let agent = context.agent()?;
    let rejected = |feedback: String| Ok(Outcome::Rejected { feedback: environment::redact(&feedback).into_owned() });
    if !context.worktree.exists() {
        return Ok(Outcome::Died { why: "the worktree was deleted during the turn".to_owned() });
    }
    // `sw done` refuses this too, but a clean exit may be the claim.
    if let Some(refusal) = sling::members_without_agent(&context.project.store, &agent)? {
        return rejected(describe(&refusal));
    }
    if let Some(feedback) = return_to_branch(context, &agent)? {
        return rejected(feedback);
    }
    if let Some(feedback) = follow_submodules(context, &agent)? {
        return rejected(feedback);
    }
    if let Some(feedback) = staged::check(context.project, &agent, &context.worktree)? {
        return rejected(feedback);
    }
    if !agent.orders.access.writes() {
        set_aside_changes(context, &agent, "changes by a role that may make none")?;
    } else if let Some(feedback) = commit_leftovers(context, &agent)? {
        return rejected(feedback);
    }
    if !agent.orders.access.lands() {
        return Ok(Outcome::Passed { work: None });
    }

    let git = context.worktree.git();
    let base = current_base(context, &agent)?;
    let tip = without_copied_files(context, &agent, &base)?;
    let files = git.changed_paths(&base, &tip)?;
    if files.is_empty() {
        let children = context.project.store.children(agent.task)?;
        let owes_changes = agent.orders.access.writes()
            || children.iter().any(|child| child.orders.access.writes() && child.state.is_abandoned());
        if owes_changes && agent.progress.claim != Some(Claim::Done { no_changes: true }) {
            return rejected("Nothing was changed. Do the task; or, if it needs no change, say why with `sw done --no-changes --summary TEXT`.".to_owned());
        }
        if let Some(url) = context.project.store.pull(agent.task)?.and_then(|pull| pull.url) {
            // Checking it again would change nothing, so the agent gets a turn when the task is taken up.
            context.update(|agent| agent.progress.next = None)?;
            let why = format!("its agent has taken back all its changes; close {url}, which still has them");
            return Ok(Outcome::Failed { why });
        }
        return Ok(Outcome::Passed { work: None });
    }
    if files.iter().any(|path| context.worktree.path.join(path).is_dir()) {
        let mut links = context.worktree.dangling_links()?;
        links.retain(|link| files.iter().any(|file| Path::new(link).starts_with(file)));
        if !links.is_empty() {
            return rejected(about_nested(&links));
        }
    }
    context.worktree.keep_submodule_commits(&agent.name)?;
    if let Some(outcome) = gate(context, &agent, &base)? {
        return Ok(outcome);
    }
    let outside_scope = agent.orders.files.outside(&files);
    if !outside_scope.is_empty() {
        context.note(EventKind::Warning, &format!("changed files outside its scope: {}", list(&outside_scope)))?;
    }
    Ok(Outcome::Passed { work: Some(Work { tip, files, outside_scope }) })
}

/// Puts the work on the task's branch if that loses nothing, and otherwise says what the agent must do.
fn return_to_branch(context: &TurnContext, agent: &Agent) -> Result<Option<String>> {
    let (git, branch) = (context.worktree.git(), agent.branch());
    context.worktree.clear_stale_locks(Some(&branch))?;

    if context.worktree.is_rebasing() {
        return Ok(Some("A rebase is still under way. Finish it with `git rebase --continue`, or undo it with `git rebase --abort`.".to_owned()));
    }
    if git.resolve("HEAD")?.is_none() {
        prepare::mend_deleted_branch(context, agent)?;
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

fn about_nested(paths: &[String]) -> String {
    format!(
        "These are repositories of their own, and the work in them would not land: {}.\n\
         In a submodule, commit your work and delete the rest. If you have, use `sw mail ask` to have the user fetch that \
         submodule. For any other, remove its .git folder, run `git rm --cached --ignore-unmatch PATH`, and `git add` it.",
        list(paths)
    )
}

/// Keeps a branch that has taken in more of the target from undoing what that did to a submodule.
fn follow_submodules(context: &TurnContext, agent: &Agent) -> Result<Option<String>> {
    let (worktree, git) = (&context.worktree, context.worktree.git());
    let Some(base) = agent.progress.base.as_ref().filter(|_| worktree.has_own_clones()) else { return Ok(None) };
    prepare::follow_children(context, agent)?;
    let blocked = if worktree.is_merging() {
        worktree.follow_merge()?
    } else {
        worktree.follow_links(base, &prepare::base_now(&git, agent, &git.head()?)?)?
    };
    let target = &agent.orders.target;
    Ok(blocked.first().map(|(path, commit)| match commit {
        Some(commit) => format!(
            "{target} has moved the submodule {path} to {commit}, and your work would undo that. In {path}, commit your changes, fetch that commit from origin and merge it."
        ),
        None => format!(
            "{target} has removed the submodule {path}. Move what you need out of that folder, delete it, and run `git rm --cached --ignore-unmatch {path}`."
        ),
    }))
}

/// Saves whatever is not committed, and then takes it out of the worktree.
fn set_aside_changes(context: &TurnContext, agent: &Agent, what: &str) -> Result<()> {
    let git = context.worktree.git();
    let dirty = git.dirty_paths()?;
    if !dirty.is_empty() && context.worktree.unsavable(&dirty)?.is_empty() {
        saved::save(
            context.project,
            agent,
            Some(&context.worktree),
            &format!("{}{what} ({})", saved::SET_ASIDE, list(&dirty)),
        )?;
        git.cmd(["reset", "--quiet", "--hard", "--no-recurse-submodules"]).run()?;
        git.cmd(["clean", "-qfd"]).run()?;
        context.worktree.set_aside_in_submodules(&agent.name, &dirty)?;
    }
    Ok(())
}

fn commit_leftovers(context: &TurnContext, agent: &Agent) -> Result<Option<String>> {
    let git = context.worktree.git();
    let is_merging = context.worktree.is_merging();
    let dirty = git.dirty_paths()?;
    if dirty.is_empty() && !is_merging {
        return Ok(None);
    }
    let nested = if dirty.iter().any(|path| context.worktree.path.join(path).is_dir()) {
        context.worktree.nested_work(&dirty)?
    } else {
        Vec::new()
    };
    if !nested.is_empty() {
        return Ok(Some(about_nested(&nested)));
    }
    let unmerged = git.cmd(["diff", "--name-only", "-z", "--diff-filter=U"]).records()?;
    if !unmerged.is_empty() {
        return Ok(Some(format!(
            "These files still have merge conflicts: {}. Resolve them, and `git add` them.",
            list(&unmerged)
        )));
    }
    git.cmd(["add", "--all", "--sparse"]).run()?;
    if !is_merging && !git.has_staged_changes()? {
        return Ok(None);
    }
    let keep = || saved::save(context.project, agent, Some(&context.worktree), "work that could not be committed");
    let signs = git.signs_commits()?;
    if signs && let Err(error) = try_signing(context) {
        keep()?;
        return Err(error.context("signing a commit failed, so the work is kept uncommitted; mend the signing"));
    }
    // A hook may run the agent's tests. A signer, which git starts too, needs to write the user's keyring.
    let sandbox = if signs { GateSandbox::default() } else { context.gate_sandbox(agent)? };
    let commit = git.cmd(["commit", "--quiet", "--file=-"]).input(agent.title.as_str()).cancel_on(context.latch);
    let commit = sandbox.confine(commit).output()?;
    match commit.exit {
        Exit::Code(0) => Ok(None),
        Exit::Code(_) => {
            keep()?;
            Ok(Some(format!(
                "Your changes could not be committed; a git hook may have refused them:\n{}",
                sandbox.explain(&commit.complaint())
            )))
        }
        _ => Err(commit.into_error()),
    }
}

/// A failed `git commit` does not say whether a hook or the signer was at fault, and an agent can mend only the first.
fn try_signing(context: &TurnContext) -> Result<()> {
    let probe = context.worktree.git().cmd(["commit-tree", "-S", "-m", "probe", "HEAD^{tree}"]);
    probe.timeout(SIGNING_PATIENCE).cancel_on(context.latch).run().map(drop)
}

/// Moves the base forward if the branch has taken in more of the target, which is then not the task's own change.
fn current_base(context: &TurnContext, agent: &Agent) -> Result<CommitId> {
    let base = prepare::base_now(&context.worktree.git(), agent, &context.worktree.git().head()?)?;
    if agent.progress.base.as_ref() != Some(&base) {
        context.update(|agent| agent.progress.base = Some(base.clone()))?;
    }
    Ok(base)
}

/// Returns the branch's tip. If a copied file such as `.env` was forced into a commit, the history is replaced by one
/// commit without it.
fn without_copied_files(context: &TurnContext, agent: &Agent, base: &CommitId) -> Result<CommitId> {
    let (git, copied) = (context.worktree.git(), &context.config.worktree.copy);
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
        context.note(
            EventKind::Warning,
            &format!("squashed the branch to keep copied files out of it: {}", list(&leaked)),
        )?;
    }
    git.head()
}

/// `None` if the gates pass. Before the agent is blamed, a red gate is run again, and then tried on the base.
fn gate(context: &TurnContext, agent: &Agent, base: &CommitId) -> Result<Option<Outcome>> {
    let TurnContext { project, config, latch, worktree, .. } = context;
    let commands = config.workers_gates();
    if commands.is_empty() {
        return Ok(None);
    }
    let gates = Gates { project, config, checkout: &agent.orders.checkout, commands, task: Some(agent.task), latch };
    let run = || -> Result<Option<Red>> {
        let red = gates.run_in(worktree)?;
        set_aside_changes(context, agent, "files that the gates wrote")?;
        Ok(red)
    };
    let Some(first) = run()? else { return Ok(None) };
    let Some(red) = run()? else { return gates.log_flake(&first).map(|()| None) };
    context.note(EventKind::Gate, "red twice, so the gates are tried on the base")?;
    if let Err(at_base) = gates.on_commit(base)? {
        let target = &agent.orders.target;
        // If the target has been mended since, the branch only needs to catch up.
        let tip = project.git().tip(target)?;
        context.update(|agent| agent.progress.behind_target = true)?;
        if !project.git().is_ancestor(&tip, base)? && gates.on_commit(&tip)?.is_ok() {
            return Ok(Some(Outcome::Rejected {
                feedback: format!(
                    "{target} was red when you started, and is green now. Check your work against it.\n{red}"
                ),
            }));
        }
        let why = format!("the base is already red, without this task's changes: {at_base}\nmend {target} or the gate");
        return Ok(Some(Outcome::Blocked(Blockage::shared(why, SharedCause::RedBase { target: target.clone() }))));
    }
    Ok(Some(Outcome::Rejected { feedback: red.to_string() }))
}

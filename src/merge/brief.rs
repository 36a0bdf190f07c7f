//! What an agent that is given a conflict needs to know of both sides.

use anyhow::{Context, Result};
use serde_json::json;

use super::{Queue, lock_files};
use crate::model::agent::Agent;
use crate::model::landing::{Conflict, Landing};
use crate::model::text::{one_line, tail};

/// How much of a task's text, or of its summary, is passed on.
pub const BRIEF_LIMIT: usize = 8000;

/// The values for the templates of both tiers.
pub fn brief(
    queue: Queue,
    landing: &Landing,
    conflict: &Conflict,
    author: Option<&Agent>,
) -> Result<serde_json::Value> {
    let (store, git, request) = (&queue.project.store, queue.project.git(), &landing.request);
    let tip = landing.incoming().0;
    let base = git.merge_base(&conflict.other, tip)?.context("the two sides have no commit in common")?;
    let account = |agent: &Agent| -> Result<serde_json::Value> {
        let body: String = store.task_body(agent.task)?.chars().take(BRIEF_LIMIT).collect();
        let summary = tail(agent.progress.summary.as_deref().unwrap_or_default(), BRIEF_LIMIT);
        Ok(json!({"id": agent.task, "title": agent.title, "body": body, "summary": summary}))
    };
    let log = [
        "--literal-pathspecs",
        "log",
        "--first-parent",
        "--max-count=10",
        "--format=%h %s%x00%(trailers:key=Sw-Task,valueonly,separator=)",
    ];
    let log = git
        .cmd(log)
        .arg(format!("{base}..{}", request.target.full_ref()))
        .arg("--")
        .args(conflict.paths().iter().take(200))
        .text()?;
    let (mut commits, mut others) = (Vec::new(), Vec::new());
    for (commit, task) in log.lines().filter_map(|line| line.split_once('\0')) {
        commits.push(one_line(commit, 200));
        let agent = task.parse().ok().map(|task| store.agent_if_slung(task)).transpose()?.flatten();
        others.extend(agent.filter(|_| others.len() < 3).as_ref().map(account).transpose()?);
    }
    let files = conflict.disputes.iter().map(|dispute| {
        json!({"path": dispute.path, "why": dispute.why, "command": lock_files::command_for(&queue.config.merge, &dispute.path)})
    });
    Ok(json!({
        "branch": request.branch, "target": request.target, "title": request.title, "is_undo": request.undoes.is_some(),
        "base": base, "tip": tip, "other": conflict.other, "files": files.collect::<Vec<_>>(),
        "task": author.map(account).transpose()?, "commits": commits, "others": others,
    }))
}

//! Making tasks.

use anyhow::Result;

use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::task::NewTask;
use crate::model::text::{list_item, one_line};
use crate::project::Project;
use crate::store::Store;

pub const BODY_LIMIT: usize = 1 << 20;
const TITLE_WIDTH: usize = 100;

/// A task from its text. The title is the first line, and the body holds all that the title cannot.
pub fn from_text(text: &str, more: Option<&str>) -> Result<NewTask> {
    let text = text.trim();
    let title = one_line(text.lines().next().unwrap_or_default(), TITLE_WIDTH);
    if title.is_empty() {
        return Err(failure("the task is empty", "say what is to be done"));
    }
    let parts: Vec<&str> = (title != text).then_some(text).into_iter().chain(more).collect();
    let body = parts.join("\n\n");
    if body.len() > BODY_LIMIT {
        return Err(failure(
            "the task is over the limit of 1 MiB",
            "commit the text as a file, and name that in the task",
        ));
    }
    Ok(NewTask { title, body, ..NewTask::default() })
}

/// The top-level items of a Markdown list, each with the lines indented under it. Ticked items are left out.
pub fn items_of_list(markdown: &str) -> Vec<String> {
    // A list that was piped from another program may be in colour.
    let markdown = &anstream::adapter::strip_str(markdown).to_string();
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    let top = markdown.lines().find(|line| list_item(line).is_some()).map_or(0, indent_of);
    let mut items: Vec<String> = Vec::new();
    let (mut is_in_item, mut is_in_fence, mut follows_blank) = (false, false, false);
    for line in markdown.lines() {
        let (is_blank, is_outer) = (line.trim().is_empty(), indent_of(line) <= top);
        is_in_fence ^= line.trim_start().starts_with("```");
        if let Some(text) = list_item(line).filter(|_| is_outer && !is_in_fence) {
            items.push(text.strip_prefix("[ ]").unwrap_or(text).trim().to_owned());
            is_in_item = true;
        } else if is_outer && !is_blank && (follows_blank || line.trim_start().starts_with('#')) {
            is_in_item = false;
        } else if let Some(item) = items.last_mut().filter(|_| is_in_item) {
            item.extend(["\n", line.trim_end()]);
        }
        follows_blank = is_blank;
    }
    items.retain(|item| !item.trim().is_empty() && !item.starts_with("[x]") && !item.starts_with("[X]"));
    items.iter().map(|item| item.trim_end().to_owned()).collect()
}

pub fn resolve_all(store: &Store, references: &[String]) -> Result<Vec<TaskId>> {
    references.iter().map(|reference| Ok(store.find_task(reference)?.id)).collect()
}

/// Stores a task that does not start until it is slung.
pub fn add(project: &mut Project, task: NewTask) -> Result<TaskId> {
    require_no_cycle(&project.store, task.parent, &task.after)?;
    task.parent
        .iter()
        .try_for_each(|parent| crate::projects::after::require_no_cycle(project, *parent, &task.awaits))?;
    project.create()?;
    project.store.write(|tx| tx.add_task(&task))
}

/// `waiter` would wait for `after`, as a dependent or as a parent does, so none of those may be waiting for it.
pub(super) fn require_no_cycle(store: &Store, waiter: Option<TaskId>, after: &[TaskId]) -> Result<()> {
    let Some(waiter) = waiter else { return Ok(()) };
    for before in after {
        if *before == waiter || store.unlanded_dependencies(*before)?.contains(&waiter) {
            return Err(failure(
                format!("{waiter} and {before} would each wait for the other"),
                "leave out that --after",
            ));
        }
    }
    require_no_cycle(store, store.task(waiter)?.parent, after)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_one_task_for_each_open_top_level_item() {
        let markdown = "# Plan\r\n\r\n- [ ] one\r\n  - detail\r\n\r\n* [x] ticked\r\n2.\ttwo\r\nwrapped\r\n\r\nProse.\r\n```\r\n- code\r\n```\r\n";
        assert_eq!(items_of_list(markdown), ["one\n  - detail", "two\nwrapped"]);
        assert_eq!(items_of_list("\x1b[32m- één\x1b[0m\n- \x1b[1mtwo\x1b[0m\0\n•\u{a0}three"), ["één", "two", "three"]);
    }
}

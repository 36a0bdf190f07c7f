//! The rules between a parent and its children. They run inside a transaction, so they hold under races.

use anyhow::Result;

use super::task::require_no_cycle;
use crate::model::agent::Agent;
use crate::model::failure::failure;
use crate::model::ids::TaskId;
use crate::model::role::Access;
use crate::model::task::TaskState;
use crate::model::text::list;
use crate::store::{Store, Tx};

/// Makes room for one more unfinished child. A parent that had said it was done must say so again.
pub(super) fn admit_child(tx: &Tx, parent: Option<TaskId>, max_children: u32) -> Result<()> {
    let Some(mut parent) = tx.parent_agent(parent)? else {
        return Ok(());
    };
    let name = &parent.name;
    if !parent.state.is_open() && parent.orders.access != Access::Resident {
        let take_up =
            if parent.state == TaskState::Done { format!("sw nudge {name} TEXT") } else { format!("sw sling {name}") };
        return Err(failure(
            format!("its parent {name} has ended ({})", parent.state),
            format!("take that up first with `{take_up}`, or sling a new task on its own"),
        ));
    }
    if tx.children(parent.task)?.iter().filter(|child| child.is_unfinished()).count() >= max_children as usize {
        let message =
            format!("{name} already has {max_children} unfinished children, which is the limit (max_children)");
        return Err(failure(message, "wait until one has finished"));
    }
    parent.progress.claim = None;
    tx.save(&parent)
}

/// For a task that was added earlier, and so may have members and dependencies of its own.
pub(super) fn require_placeable(store: &Store, task: TaskId, parent: Option<TaskId>, access: Access) -> Result<()> {
    let mut above = parent;
    while let Some(ancestor) = above {
        if ancestor == task {
            return Err(failure(format!("{task} would be its own ancestor"), "leave out --parent"));
        }
        above = store.task(ancestor)?.parent;
    }
    let members: Vec<_> = store.child_tasks(task)?.iter().map(|member| member.id).collect();
    if !members.is_empty() && access != Access::Lead {
        return Err(failure(
            format!("{task} is a group"),
            format!("sling its members ({}), or give it to a lead with `--capability lead`", list(&members)),
        ));
    }
    require_no_cycle(store, parent, &store.task(task)?.after)
}

/// The refusal of a lead's claim, if some of its children were only added. It cannot wait for those: none would wake it.
pub fn members_without_agent(store: &Store, agent: &Agent) -> Result<Option<anyhow::Error>> {
    if agent.orders.access != Access::Lead {
        return Ok(None);
    }
    let mut members = store.child_tasks(agent.task)?;
    members.retain(|member| member.agent.is_none() && member.state.is_open());
    let members: Vec<_> = members.iter().map(|member| member.id).collect();
    let remedy = "start each with `sw sling TASK`, or have a person `sw drop` it (`sw mail ask --to human`)";
    Ok((!members.is_empty()).then(|| failure(format!("these children have no agent yet: {}", list(&members)), remedy)))
}

/// Children that were stopped along with their parent sent it no report, so it is told when it is taken up again.
pub(super) fn stopped_children(store: &Store, parent: TaskId) -> Result<Option<String>> {
    let children = store.children(parent)?;
    let stopped: Vec<_> =
        children.iter().filter(|child| child.state == TaskState::Stopped).map(|child| &child.name).collect();
    Ok((!stopped.is_empty())
        .then(|| format!("these children stay stopped until you `sw sling` them: {}; ", list(&stopped))))
}

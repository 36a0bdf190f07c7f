//! Expansion: a node lists items, and each becomes one use of a fragment that the graph's author chose.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use super::MAX_NODES;
use super::check::check;
use super::words::{SEGMENT_RULE, is_segment, printable, quoted};
use crate::model::graph::{Expand, Graph, Lane, Node, NodeId, Part, Place, Placeholder, Step};

const MAX_LIST_BYTES: usize = 1 << 20;
const MAX_FAULTS: usize = 20;

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Item {
    id: String,
    #[serde(default)]
    with: BTreeMap<String, String>,
    #[serde(default)]
    depends_on: Vec<String>,
}

/// Why a list was refused, in words for the model that wrote it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the list of items is not valid: {}", .0.join("; "))]
pub struct BadList(pub Vec<String>);

#[derive(Debug, PartialEq)]
pub struct Expanded {
    /// The checked graph with the added nodes, for which the expanding node's dependents now wait too.
    pub graph: Graph,
    /// For each item, its id and the node whose artifact is the item's.
    pub exits: Vec<(String, NodeId)>,
}

/// The text to append to the prompt of a node that expands.
pub fn instructions(expand: &Expand) -> String {
    let Expand { description, max, fields, .. } = expand;
    let with: BTreeMap<_, _> = fields.iter().map(|field| (field, "...")).collect();
    let with = serde_json::json!(with);
    format!(
        "\n\nEnd your answer with a list of items, as a JSON array in a fenced code block. Each item starts this work: \
         {description}\n\n\
         ```json\n[{{\"id\": \"short-name\", \"with\": {with}, \"depends_on\": []}}]\n```\n\n\
         - List at most {max} items. An empty array means that there is nothing to do.\n\
         - `id` is unique in the list: {SEGMENT_RULE}.\n\
         - `with` has exactly the keys shown, each with a string. Whoever takes an item may see nothing else of your \
         answer, so make it complete.\n\
         - `depends_on` holds the ids of the items that must finish first."
    )
}

/// Adds the items that end `reply` to `graph`, in place of any that `node` added in an earlier round.
///
/// # Panics
/// If `node` is not a node of `graph` that expands.
pub fn expand(graph: &Graph, node: &NodeId, reply: &str) -> Result<Expanded, BadList> {
    let expand = graph.nodes.iter().find(|known| known.id == *node).and_then(|node| node.expand.as_ref());
    let expand = expand.expect("the node expands");
    let items = parse(reply).map_err(|fault| refuse([fault]))?;
    let earlier: HashSet<_> = graph.nodes.iter().filter(|n| n.added_by.as_ref() == Some(node)).map(|n| &n.id).collect();
    let room = MAX_NODES.saturating_sub(graph.nodes.len() - earlier.len()) / expand.nodes.len();
    check_items(&items, expand, room.min(expand.max as usize))?;

    let stand_in = node.child(Expand::ITEM);
    let instance = |item| Instance { expanding: node, stand_in: &stand_in, item, expand };
    let mut added: Vec<_> = items.iter().flat_map(|item| instance(item).nodes()).collect();
    let inner_parents: HashSet<_> = expand.nodes.iter().flat_map(|node| &node.depends_on).collect();
    let last = expand.nodes.iter().map(|node| &node.id).filter(|id| !inner_parents.contains(id) || **id == expand.exit);
    let last: Vec<_> =
        items.iter().flat_map(|item| last.clone().map(|id| instance(item).rename(id, &item.id))).collect();

    let mut enlarged = graph.clone();
    for mut kept in std::mem::take(&mut enlarged.nodes).into_iter().filter(|old| !earlier.contains(&old.id)) {
        if kept.depends_on.contains(node) {
            kept.depends_on.retain(|parent| !earlier.contains(parent));
            kept.depends_on.extend(last.iter().cloned());
        }
        let is_expanding = kept.id == *node;
        enlarged.nodes.push(kept);
        if is_expanding {
            enlarged.nodes.append(&mut added);
        }
    }
    let errors = check(&mut enlarged).errors;
    if !errors.is_empty() {
        return Err(refuse(errors.iter().map(|error| format!("{}: {}", enlarged.nodes[error.node].id, error.message))));
    }
    let exits = items.iter().map(|item| (item.id.clone(), instance(item).rename(&expand.exit, &item.id))).collect();
    Ok(Expanded { graph: enlarged, exits })
}

fn refuse(faults: impl IntoIterator<Item = String>) -> BadList {
    BadList(
        faults.into_iter().take(MAX_FAULTS).map(|fault| printable(&fault[..fault.floor_char_boundary(1000)])).collect(),
    )
}

/// A JSON string holds no line break, so no line inside a block of JSON can be a fence.
pub fn last_fenced_block(reply: &str) -> Option<String> {
    let is_fence = |line: &&str| line.trim_start().starts_with("```");
    let mut above_the_end = reply.lines().rev().skip_while(|line| !is_fence(line)).skip(1);
    let length = above_the_end.clone().position(|line| is_fence(&line))?;
    let mut lines: Vec<_> = above_the_end.by_ref().take(length).collect();
    lines.reverse();
    Some(lines.join("\n"))
}

fn parse(reply: &str) -> Result<Vec<Item>, String> {
    let block = last_fenced_block(reply).ok_or("the answer must end with a JSON array in a fenced code block")?;
    if block.len() > MAX_LIST_BYTES {
        return Err("the last fenced block is over 1 MiB".to_owned());
    }
    serde_json::from_str(&block).map_err(|error| format!("the last fenced block is not a JSON array of items: {error}"))
}

fn check_items(items: &[Item], expand: &Expand, most: usize) -> Result<(), BadList> {
    if items.len() > most {
        return Err(refuse([format!("it has {} items, and the most is {most}", items.len())]));
    }
    let (mut ids, mut faults) = (HashSet::new(), Vec::new());
    for Item { id, .. } in items {
        if !is_segment(id) {
            faults.push(format!("{} is not a valid id: {SEGMENT_RULE}", quoted(id)));
        } else if !ids.insert(id) {
            faults.push(format!("two items have the id {}", quoted(id)));
        }
    }
    for Item { id, with, depends_on } in items {
        let lacking =
            expand.fields.iter().filter(|field| !with.contains_key(*field)).map(|field| ("lacks the key", field));
        let extra = with.keys().filter(|key| !expand.fields.contains(key)).map(|key| ("cannot set the key", key));
        let unknown =
            depends_on.iter().filter(|other| !ids.contains(other)).map(|other| ("depends on the unknown item", other));
        let found = lacking.chain(extra).chain(unknown).take(MAX_FAULTS);
        faults.extend(found.map(|(fault, name)| format!("{} {fault} {}", quoted(id), quoted(name))));
    }
    if faults.is_empty() { Ok(()) } else { Err(refuse(faults)) }
}

/// The fragment, fitted to one item.
struct Instance<'a> {
    expanding: &'a NodeId,
    stand_in: &'a NodeId,
    item: &'a Item,
    expand: &'a Expand,
}

impl Instance<'_> {
    fn nodes(&self) -> Vec<Node> {
        self.expand.nodes.iter().map(|node| self.node(node.clone())).collect()
    }

    /// `id` with the stand-in item replaced by `item`. An id from outside the fragment stays as it is.
    fn rename(&self, id: &NodeId, item: &str) -> NodeId {
        match id.as_str().strip_prefix(self.stand_in.as_str()) {
            Some(inner) => self.expanding.child(&format!("{item}{inner}")),
            None => id.clone(),
        }
    }

    fn node(&self, mut node: Node) -> Node {
        let rename = |id: &mut NodeId| *id = self.rename(id, &self.item.id);
        rename(&mut node.id);
        node.depends_on.iter_mut().for_each(rename);
        if node.depends_on.contains(self.expanding) {
            let mut seen = HashSet::new();
            let others = self.item.depends_on.iter().filter(|other| seen.insert(*other));
            node.depends_on.extend(others.map(|other| self.rename(&self.expand.exit, other)));
        }
        if let Step::Gate { author: Some(id), .. } | Step::Land { author: Some(id), .. } = &mut node.step {
            rename(id);
        }
        if let Place::Lane(Lane::Own(id)) = &mut node.place {
            rename(id);
        }
        if let Some(feedback) = &mut node.feedback {
            rename(&mut feedback.rerun);
        }
        for part in node.parts_mut() {
            match part {
                Part::Value(
                    Placeholder::ArtifactPath(id) | Placeholder::ArtifactText(id) | Placeholder::Feedback(id),
                ) => rename(id),
                Part::Value(Placeholder::ItemField(name)) => {
                    *part = Part::Text(self.item.with.get(name).cloned().unwrap_or_default());
                }
                Part::Value(Placeholder::Input(_)) | Part::Text(_) => {}
            }
        }
        node
    }
}

#[cfg(test)]
mod tests;

//! A fragment file, checked on its own, and the rules for ids that hold in every file.

use std::collections::HashSet;

use super::decode::{Decode, Segment, Text};
use super::report::{Report, Site};
use super::spec::FragmentSpec;
use super::tokens::{self, Token};
use super::tree::{Kind, Value};
use crate::graph::words::quoted;

pub struct Fragment {
    pub name: String,
    pub description: String,
    pub substitutions: Vec<String>,
    pub body: Body,
}

pub enum Body {
    Node(Value),
    Nodes { nodes: Vec<Value>, ids: HashSet<String>, exit: String },
}

/// Absent after any error, since using a broken fragment would only repeat it.
pub fn read(name: &str, root: &Value, report: &mut Report) -> Option<Fragment> {
    let errors_before = report.error_count();
    let FragmentSpec { fragment, description, substitutions, node, nodes, exit } =
        FragmentSpec::decode(root, "fragment file", report)?;
    if let Some(Text(stated)) = fragment.filter(|stated| stated.0 != name) {
        let message = format!("`fragment` is {}, but must be the file's name, `{name}`", quoted(&stated));
        report.error(root.site_of("fragment"), message);
    }
    let description = description.map(|text| text.0.trim().to_owned());
    if description.as_deref() == Some("") {
        report.error(root.site_of("description"), "`description` is blank");
    }
    let substitutions: Vec<_> = substitutions.into_iter().flatten().map(|name| name.0).collect();

    let nodes: Option<Vec<_>> = nodes.map(|nodes| nodes.into_iter().map(|node| node.value).collect());
    let body = match (node, nodes, exit) {
        (Some(node), None, None) => single(node.value, report),
        (None, Some(nodes), Some(Text(exit))) => group(nodes, exit, root.site_of("exit"), report),
        _ => {
            report.error(root.site, "a fragment has either `node`, or `nodes` and `exit`");
            return None;
        }
    };
    let written = root.get("node").or(root.get("nodes"))?;
    if written.uses_alias {
        report.error(written.site, "a fragment's nodes cannot use YAML aliases");
    }
    let mut used = HashSet::new();
    check_substitutions(written, &substitutions.iter().map(String::as_str).collect(), &mut used, report);
    for unused in substitutions.iter().filter(|name| !used.contains(name.as_str())) {
        report.warn(root.site_of("substitutions"), format!("the substitution {} is never used", quoted(unused)));
    }
    let fragment = Fragment { name: name.to_owned(), description: description?, substitutions, body };
    (report.error_count() == errors_before).then_some(fragment)
}

/// Checks the ids that a node of any file spells: only fragments make ids with `/`.
pub fn check_ids(node: &Value, report: &mut Report) {
    report.about(node.text_of("id"));
    if let Some(id) = node.get("id") {
        Segment::decode(id, "id", report);
    }
    let rerun = node.get("feedback").and_then(|feedback| feedback.get("rerun"));
    let references = node.get("depends_on").map_or(&[][..], Value::items).iter().chain(rerun).chain(node.get("author"));
    let keys = references.filter_map(|value| Some((value.site, value.text().filter(|id| id.contains('/'))?)));
    let reaches_in = |token: Token| token.node().is_some_and(|id| id.contains('/'));
    for (site, spelled) in keys.chain(tokens::find(node, &reaches_in)) {
        report.error(site, format!("{} reaches inside a fragment; name the node that uses it", quoted(spelled)));
    }
    report.about(None);
}

fn single(node: Value, report: &mut Report) -> Body {
    if !matches!(node.kind, Kind::Map(_)) {
        report.error(node.site, format!("`node` must be a mapping, not {}", node.describe()));
    }
    leave_to_user(&node, &["id", "depends_on", "feedback", "cwd", "worktree"], report);
    check_ids(&node, report);
    Body::Node(node)
}

fn group(nodes: Vec<Value>, exit: String, exit_site: Site, report: &mut Report) -> Body {
    let mut ids = HashSet::new();
    for node in &nodes {
        check_ids(node, report);
        leave_to_user(node, &["cwd", "worktree"], report);
        match node.text_of("id") {
            None => report.error(node.site, "each of `nodes` must be a mapping with an `id`"),
            Some(id) if !ids.insert(id.to_owned()) => {
                report.error(node.site_of("id"), format!("duplicate id {}", quoted(id)))
            }
            Some(_) => {}
        }
        if node.entry("depends_on").is_some_and(|parents| parents.value.items().is_empty()) {
            let message = "`depends_on` must list nodes of the fragment; leave it out to take the using node's";
            report.error(node.site_of("depends_on"), message);
        }
    }
    if !ids.contains(&exit) {
        report.error(exit_site, format!("`exit` names {}, which is not one of `nodes`", quoted(&exit)));
    }
    Body::Nodes { nodes, ids, exit }
}

fn leave_to_user(node: &Value, keys: &[&str], report: &mut Report) {
    for entry in keys.iter().filter_map(|key| node.entry(key)) {
        report.error(entry.site, format!("a fragment cannot set `{}` here; the node that uses it does", entry.key));
    }
}

fn check_substitutions<'a>(
    value: &'a Value,
    declared: &HashSet<&str>,
    used: &mut HashSet<&'a str>,
    report: &mut Report,
) {
    let text = value.text().unwrap_or_default();
    for (range, token) in tokens::scan(text) {
        let fault = match token {
            Token::With(name) if declared.contains(name) => {
                used.insert(name);
                continue;
            }
            Token::With(_) => "is not one of the fragment's `substitutions`",
            Token::BadWith => "must be written `{{ with.NAME }}`, in lower case and with no filter",
            _ => continue,
        };
        report.error(value.site, format!("{} {fault}", quoted(&text[range])));
    }
    value.children().for_each(|child| check_substitutions(child, declared, used, report));
}

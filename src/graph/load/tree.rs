//! YAML as a tree in which every value knows its line. Aliases share what they name, so a bomb is weighed, not built.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{Event, Parser, options};

use super::report::{Report, Site};
use crate::graph::MAX_NODES;
use crate::graph::words::quoted;
use crate::model::text::odd_space_note;

/// The most that a graph may weigh with its aliases and fragments written out.
pub const MAX_WEIGHT: usize = 64 << 20;
pub const TOO_HEAVY: &str = "the graph is too large: with its aliases and fragments written out it passes 64 MiB";
/// What a value weighs beside its text.
const VALUE_WEIGHT: usize = 16;
const MAX_DEPTH: u8 = 64;

#[derive(Clone, Debug)]
pub struct Value {
    pub site: Site,
    pub kind: Kind,
    pub weight: usize,
    depth: u8,
    has_anchor: bool,
    /// Whether it is an alias or holds one.
    pub uses_alias: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    /// A scalar without quotes, which may be a number or a boolean.
    Plain(Rc<str>),
    Quoted(Rc<str>),
    List(Rc<[Value]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Rc<str>,
    pub site: Site,
    pub value: Value,
}

impl Value {
    pub fn new(site: Site, kind: Kind) -> Self {
        let mut value = Self { site, kind, weight: 0, depth: 0, has_anchor: false, uses_alias: false };
        let keys: usize = value.entries().iter().map(|entry| entry.key.len()).sum();
        let own = VALUE_WEIGHT + keys + value.text().map_or(0, str::len);
        (value.weight, value.depth, value.uses_alias) = value.children().fold((own, 0, false), |sum, child| {
            (sum.0.saturating_add(child.weight), sum.1.max(child.depth.saturating_add(1)), sum.2 || child.uses_alias)
        });
        value
    }

    /// Other content in the same place.
    pub fn replaced(&self, kind: Kind) -> Self {
        Self { has_anchor: self.has_anchor, ..Self::new(self.site, kind) }
    }

    pub fn string(site: Site, text: &str) -> Self {
        Self::new(site, Kind::Quoted(text.into()))
    }

    pub fn map(site: Site, entries: impl IntoIterator<Item = Entry>) -> Self {
        Self::new(site, Kind::Map(entries.into_iter().collect()))
    }

    /// The text of any scalar, so a number counts as a string.
    pub fn text(&self) -> Option<&str> {
        if let Kind::Plain(text) | Kind::Quoted(text) = &self.kind { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Value] {
        if let Kind::List(items) = &self.kind { items } else { &[] }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Kind::Map(entries) = &self.kind { entries } else { &[] }
    }

    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.items().iter().chain(self.entries().iter().map(|entry| &entry.value))
    }

    /// Null and the empty string both mean "not set".
    pub fn is_set(&self) -> bool {
        !matches!(self.kind, Kind::Null) && self.text() != Some("")
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    /// The value of `key`, if it is set.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entry(key).map(|entry| &entry.value).filter(|value| value.is_set())
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// This mapping without `keys`.
    pub fn without(&self, keys: &[&str]) -> Self {
        Self::map(self.site, self.entries().iter().filter(|entry| !keys.contains(&&*entry.key)).cloned())
    }

    /// This mapping with `key` set to `value`.
    pub fn with(&self, key: &str, value: Value) -> Self {
        let entry = Entry { key: key.into(), site: value.site, value };
        Self::map(self.site, [entry].into_iter().chain(self.entries().iter().filter(|old| &*old.key != key).cloned()))
    }

    /// The line of the dotted `path`, or of as much of it as exists.
    pub fn site_of(&self, path: &str) -> Site {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        match self.entry(key) {
            Some(entry) if entry.value.entry(rest.split('.').next().unwrap_or(rest)).is_some() => {
                entry.value.site_of(rest)
            }
            Some(entry) => entry.site,
            None => self.site,
        }
    }

    /// Whether it is there only to be named by aliases.
    pub fn only_holds_anchors(&self) -> bool {
        self.has_anchor || (self.children().next().is_some() && self.children().all(Self::only_holds_anchors))
    }

    pub fn describe(&self) -> String {
        match &self.kind {
            Kind::Null => "nothing".to_owned(),
            Kind::Plain(text) => quoted(text),
            Kind::Quoted(text) => format!("the string {}", quoted(text)),
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "a mapping".to_owned(),
        }
    }
}

/// Parses the one document of `text`. An empty file is null.
pub fn parse(text: &str, file: Site, report: &mut Report) -> Option<Value> {
    build(text, file, report).map_err(|(site, message)| report.error(site, message)).ok()
}

/// A list or mapping whose end has not been read.
struct Open {
    site: Site,
    anchor: usize,
    children: Vec<Value>,
}

fn build(text: &str, file: Site, report: &mut Report) -> Result<Value, (Site, String)> {
    let (mut open, mut anchors) = (Vec::<Open>::new(), HashMap::<usize, Value>::new());
    let (mut root, mut weight) = (None, 0usize);
    for event in Parser::new_from_str_with_options(text, options! { emit_comments: false }) {
        let (event, span) = event.map_err(|error| {
            (file.at_line(error.marker().line()), format!("invalid YAML: {}{}", error.info(), odd_space_note(text)))
        })?;
        let site = file.at_line(span.start.line());
        let (mut value, anchor) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(Open { site, anchor: anchor_id, children: Vec::new() });
                weight += VALUE_WEIGHT;
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { site, anchor, children } = open.pop().expect("the parser pairs each end with a start");
                let is_list = matches!(event, Event::SequenceEnd { .. });
                (
                    if is_list {
                        Value::new(site, Kind::List(children.into()))
                    } else {
                        mapping(site, children, report)
                    },
                    anchor,
                )
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = style.is_plain() && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                weight += VALUE_WEIGHT + value.len();
                let kind = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if is_plain => Kind::Null,
                    text if is_plain => Kind::Plain(text.into()),
                    text => Kind::Quoted(text.into()),
                };
                (Value::new(site, kind), anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let named = anchors.get(&anchor_id).ok_or((site, "an alias names a value that holds it".to_owned()))?;
                weight += named.weight;
                (Value { site, has_anchor: false, uses_alias: true, ..named.clone() }, 0)
            }
            _ => continue,
        };
        if weight > MAX_WEIGHT {
            return Err((site, TOO_HEAVY.to_owned()));
        }
        if value.depth > MAX_DEPTH {
            return Err((site, format!("values are nested more than {MAX_DEPTH} deep")));
        }
        if anchor != 0 {
            value.has_anchor = true;
            anchors.insert(anchor, value.clone());
        }
        match (open.last_mut(), &root) {
            (Some(parent), _) if parent.children.len() == MAX_NODES => {
                let limit = format!("the limit is {MAX_NODES} nodes, and as many values in any list or mapping");
                return Err((parent.site, format!("the graph is too large: {limit}")));
            }
            (Some(parent), _) => parent.children.push(value),
            (None, None) => root = Some(value),
            (None, Some(_)) if value.is_set() => return Err((value.site, "a file holds one YAML document".to_owned())),
            (None, Some(_)) => {}
        }
    }
    Ok(root.unwrap_or_else(|| Value::new(file, Kind::Null)))
}

/// Pairs up keys and values, and applies `<<`: the mapping's own keys win, and then the earlier merge.
fn mapping(site: Site, children: Vec<Value>, report: &mut Report) -> Value {
    let (mut entries, mut merged, mut seen) = (Vec::with_capacity(children.len() / 2), Vec::new(), HashSet::new());
    let uses_alias = children.iter().any(|child| child.uses_alias);
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match key.kind {
            Kind::Plain(text) if &*text == "<<" => match &value.kind {
                Kind::List(sources) => merged.extend(sources.iter().cloned()),
                _ => merged.push(value),
            },
            Kind::Plain(text) | Kind::Quoted(text) if seen.insert(text.clone()) => {
                entries.push(Entry { key: text, site: key.site, value });
            }
            Kind::Plain(text) | Kind::Quoted(text) => {
                report.error(key.site, format!("duplicate key {}", quoted(&text)))
            }
            _ => report.error(key.site, "a key must be a string; put quotes around a value that starts with `{{`"),
        }
    }
    for source in merged {
        if !matches!(source.kind, Kind::Map(_)) {
            report.error(source.site, format!("`<<` merges mappings, and this is {}", source.describe()));
        }
        entries.extend(source.entries().iter().filter(|entry| seen.insert(entry.key.clone())).cloned());
    }
    Value { uses_alias, ..Value::map(site, entries) }
}

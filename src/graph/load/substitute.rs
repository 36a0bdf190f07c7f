//! Fits a fragment's node to one use: its ids are prefixed and its substitutions are filled, in one pass.

use std::collections::{HashMap, HashSet};

use super::report::{Report, Site};
use super::tokens::{self, Token};
use super::tree::{Entry, Kind, MAX_WEIGHT, TOO_HEAVY, Value};
use crate::graph::words::quoted;

/// The use of a `nodes` fragment within which ids are read.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub prefix: &'a str,
    pub ids: &'a HashSet<String>,
}

/// How much the graph weighs so far. Growth is paid for before it is built.
pub struct Weight(pub usize);

impl Weight {
    pub fn add(&mut self, more: usize, site: Site, report: &mut Report) -> Option<()> {
        if !self.is_over() && self.0 + more > MAX_WEIGHT {
            report.error(site, TOO_HEAVY);
        }
        self.0 = self.0.saturating_add(more).min(MAX_WEIGHT + 1);
        (!self.is_over()).then_some(())
    }

    pub fn is_over(&self) -> bool {
        self.0 > MAX_WEIGHT
    }
}

pub struct Substitution<'a> {
    pub scope: Option<Scope<'a>>,
    pub bindings: &'a HashMap<&'a str, &'a Value>,
    pub weight: &'a mut Weight,
    pub report: &'a mut Report,
}

/// What a value is, by where it stands in a node.
#[derive(Clone, Copy)]
enum Role {
    Node,
    Feedback,
    Expand,
    NodeIds,
    FragmentName,
    Other,
}

impl Role {
    fn of(self, key: &str) -> Self {
        match (self, key) {
            (Self::Node, "id" | "depends_on" | "author") | (Self::Feedback, "rerun") => Self::NodeIds,
            (Self::Node | Self::Expand, "use") => Self::FragmentName,
            (Self::Node, "feedback") => Self::Feedback,
            (Self::Node, "expand") => Self::Expand,
            _ => Self::Other,
        }
    }
}

impl Substitution<'_> {
    /// Absent only when the graph has become too large.
    pub fn apply(&mut self, node: &Value) -> Option<Value> {
        self.weight.add(node.weight, node.site, self.report)?;
        self.value(node, Role::Node)
    }

    fn value(&mut self, value: &Value, role: Role) -> Option<Value> {
        let kind = match (&value.kind, role) {
            (Kind::Null, _) | (_, Role::FragmentName) => return Some(value.clone()),
            (Kind::Plain(id) | Kind::Quoted(id), Role::NodeIds) if self.scope.is_some() => {
                Kind::Quoted(self.scoped(id, value.site)?.into())
            }
            (Kind::Plain(text) | Kind::Quoted(text), _) => return self.scalar(value, text),
            (Kind::List(items), _) => {
                Kind::List(items.iter().map(|item| self.value(item, role)).collect::<Option<_>>()?)
            }
            (Kind::Map(entries), _) => {
                let fitted = |entry: &Entry| {
                    Some(Entry { value: self.value(&entry.value, role.of(&entry.key))?, ..entry.clone() })
                };
                Kind::Map(entries.iter().map(fitted).collect::<Option<_>>()?)
            }
        };
        Some(value.replaced(kind))
    }

    fn scalar(&mut self, value: &Value, text: &str) -> Option<Value> {
        let (mut out, mut done) = (String::new(), 0);
        for (range, token) in tokens::scan(text) {
            out += &text[done..range.start];
            done = range.end;
            let filter = |inline| if inline { " | inline" } else { "" };
            match token {
                Token::With(name) => {
                    let bound = self.bindings[name];
                    self.weight.add(bound.weight, value.site, self.report)?;
                    if range.len() == text.len() {
                        return Some(bound.clone());
                    }
                    if matches!(bound.kind, Kind::List(_) | Kind::Map(_)) {
                        let message =
                            format!("`{name}` is used inside a longer text, so it cannot be {}", bound.describe());
                        self.report.error(bound.site, message);
                    }
                    out += bound.text().unwrap_or_default();
                }
                Token::Artifact { id, inline } => {
                    out += &format!("{{{{ artifacts.{}{} }}}}", self.scoped(id, value.site)?, filter(inline));
                }
                Token::Feedback { id, inline } => {
                    out += &format!("{{{{ feedback.{}{} }}}}", self.scoped(id, value.site)?, filter(inline));
                }
                Token::Input(_) | Token::BadWith | Token::Malformed => out += &text[range],
            }
        }
        Some(if done == 0 { value.clone() } else { value.replaced(Kind::Quoted((out + &text[done..]).into())) })
    }

    fn scoped(&mut self, id: &str, site: Site) -> Option<String> {
        let Some(Scope { prefix, ids }) = self.scope else { return Some(id.to_owned()) };
        if !ids.contains(id) {
            self.report
                .error(site, format!("{} is not a node of this fragment, which can name only its own", quoted(id)));
        }
        self.weight.add(prefix.len(), site, self.report)?;
        Some(format!("{prefix}/{id}"))
    }
}

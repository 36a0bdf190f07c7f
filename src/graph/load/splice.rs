//! Replaces each `use` with the nodes of its fragment.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::decode::{Decode, Segment, expect, is_extra};
use super::fragment::{self, Body, Fragment};
use super::report::{Report, Site};
use super::source;
use super::substitute::{Scope, Substitution, Weight};
use super::tokens::{self, Token};
use super::tree::{self, Entry, Kind, Value};
use crate::graph::MAX_NODES;
use crate::graph::words::{choose_from, listed, quoted};
use crate::model::graph::{Expand, NodeId};

const MAX_FRAGMENT_DEPTH: usize = 3;

#[derive(Default)]
pub struct Spliced {
    /// An expanding node is followed by the nodes of its stand-in item.
    pub nodes: Vec<Written>,
    /// Each use of a `nodes` fragment, by its id.
    pub groups: HashMap<NodeId, Group>,
}

/// A node with no `use` left in it.
pub struct Written {
    pub value: Value,
    pub added_by: Option<NodeId>,
    /// The fragment that it expands into, and the substitutions that are left for each item.
    pub expands: Option<(Rc<Fragment>, Vec<String>)>,
}

pub struct Group {
    pub site: Site,
    pub exit: NodeId,
}

impl Spliced {
    /// The node that `id` means: itself, or the exit of its fragment through any nesting.
    pub fn resolve<'a>(&'a self, mut id: &'a NodeId) -> &'a NodeId {
        while let Some(group) = self.groups.get(id) {
            id = &group.exit;
        }
        id
    }
}

/// Absent when the graph is too large. `weight` is that of the file which holds `nodes`.
pub fn splice(nodes: Vec<Value>, weight: usize, folders: &[PathBuf], report: &mut Report) -> Option<Spliced> {
    let mut splicer = Splicer {
        folders,
        report,
        fragments: HashMap::new(),
        chain: Vec::new(),
        weight: Weight(weight),
        expanding: None,
        out: Spliced::default(),
    };
    nodes.into_iter().for_each(|node| splicer.place(&node, None));
    (!splicer.is_over()).then_some(splicer.out)
}

struct Splicer<'a> {
    folders: &'a [PathBuf],
    report: &'a mut Report,
    /// A fragment that failed to load is kept as `None`, so that it is reported once.
    fragments: HashMap<String, Option<Rc<Fragment>>>,
    /// The fragments being spliced, outermost first.
    chain: Vec<String>,
    weight: Weight,
    expanding: Option<NodeId>,
    out: Spliced,
}

impl Splicer<'_> {
    fn is_over(&self) -> bool {
        self.weight.is_over() || self.out.nodes.len() > MAX_NODES
    }

    fn place(&mut self, node: &Value, scope: Option<Scope>) {
        if self.is_over() {
            return;
        }
        self.report.about(node.text_of("id"));
        let depth = self.chain.len();
        if self.resolve(node.clone(), scope, depth).is_none() {
            // A stub keeps the nodes that name this one from failing too.
            let kept = node
                .entries()
                .iter()
                .filter(|entry| matches!(&*entry.key, "id" | "depends_on" | "worktree" | "feedback"));
            self.push(Value::map(node.site, kept.cloned()), scope);
        }
        self.chain.truncate(depth);
    }

    fn resolve(&mut self, node: Value, scope: Option<Scope>, depth: usize) -> Option<()> {
        let Some(name) = node.get("use") else {
            if node.get("with").is_some() {
                self.report.error(node.site_of("with"), "`with` needs `use`");
            }
            self.push(node, scope);
            return Some(());
        };
        if node.entry("prompt").is_some() {
            self.report.error(node.site_of("prompt"), "`prompt` cannot stand beside `use`; pass text in `with`");
        }
        let fragment = self.fragment(name)?;
        self.enter(&fragment, name.site)?;
        let bindings = self.bindings(&node, &fragment)?;
        match &fragment.body {
            Body::Node(body) => {
                let body = self.substitution(scope, &bindings).apply(body)?;
                let own = node.without(&["use", "with", "prompt"]);
                let overridden: HashSet<_> = own.entries().iter().map(|entry| &entry.key).collect();
                let inherited = body.entries().iter().filter(|entry| !overridden.contains(&entry.key));
                self.resolve(Value::map(node.site, own.entries().iter().chain(inherited).cloned()), scope, depth)
            }
            Body::Nodes { .. } if self.chain.len() > depth + 1 => {
                self.report
                    .error(name.site, format!("a `node` fragment cannot use `{}`, which has `nodes`", fragment.name));
                None
            }
            Body::Nodes { nodes, ids, exit } => {
                let scope = Scope { prefix: node.text_of("id")?, ids };
                self.start_group(&node, NodeId::new(scope.prefix), exit)?;
                for inner in nodes {
                    let inner = self.substitution(Some(scope), &bindings).apply(inner)?;
                    let inner = self.inherit(inner, &node)?;
                    self.place(&inner, Some(scope));
                }
                Some(())
            }
        }
    }

    fn substitution<'a>(
        &'a mut self,
        scope: Option<Scope<'a>>,
        bindings: &'a HashMap<&str, &Value>,
    ) -> Substitution<'a> {
        Substitution { scope, bindings, weight: &mut self.weight, report: self.report }
    }

    fn fragment(&mut self, name: &Value) -> Option<Rc<Fragment>> {
        let (site, Segment(name)) = (name.site, Segment::decode(name, "use", self.report)?);
        if let Some(known) = self.fragments.get(&name) {
            return known.clone();
        }
        let source = source::fragment(&name, self.folders).map_err(|why| self.report.error(site, why)).ok()?;
        let user = self.report.about(None);
        let root = tree::parse(&source.text, self.report.add_file(&source.label), self.report);
        let root = root.filter(|root| self.weight.add(root.weight, site, self.report).is_some());
        let fragment = root.and_then(|root| fragment::read(&name, &root, self.report)).map(Rc::new);
        self.report.about(user.as_deref());
        self.fragments.insert(name, fragment.clone());
        fragment
    }

    fn enter(&mut self, fragment: &Fragment, site: Site) -> Option<()> {
        let is_cycle = self.chain.contains(&fragment.name);
        self.chain.push(fragment.name.clone());
        let fault = match self.chain.len() {
            _ if is_cycle => "fragments use one another in a cycle".to_owned(),
            ..=MAX_FRAGMENT_DEPTH => return Some(()),
            _ => format!("fragments are nested more than {MAX_FRAGMENT_DEPTH} deep"),
        };
        self.report.error(site, format!("{fault}: {}", self.chain.join(" → ")));
        None
    }

    /// The values of `with`, if it binds every substitution.
    fn bindings<'a>(&mut self, node: &'a Value, fragment: &Fragment) -> Option<HashMap<&'a str, &'a Value>> {
        let entries = match node.get("with") {
            Some(with) => expect(
                matches!(with.kind, Kind::Map(_)).then(|| with.entries()),
                "a mapping",
                with,
                "with",
                self.report,
            )?,
            None => &[],
        };
        let names: Vec<&str> = fragment.substitutions.iter().map(String::as_str).collect();
        self.weight.add(names.iter().map(|name| name.len()).sum(), node.site, self.report)?;
        let declared: HashSet<_> = names.iter().collect();
        for entry in entries.iter().filter(|entry| !declared.contains(&&*entry.key)) {
            let hint = if self.report.is_full() { break } else { choose_from(&entry.key, &names) };
            self.report
                .error(entry.site, format!("`{}` has no substitution {}{hint}", fragment.name, quoted(&entry.key)));
        }
        let bindings: HashMap<_, _> = entries.iter().map(|entry| (&*entry.key, &entry.value)).collect();
        let unbound: Vec<_> = names.iter().filter(|name| !bindings.contains_key(*name)).collect();
        if !unbound.is_empty() {
            let message = format!(
                "`{}` needs a value in `with` for {}",
                fragment.name,
                listed(unbound.into_iter().map(|name| quoted(name)), 20)
            );
            self.report.error(node.site_of("use"), message);
            return None;
        }
        Some(bindings)
    }

    fn start_group(&mut self, node: &Value, id: NodeId, exit: &str) -> Option<()> {
        const KEYS: [&str; 7] = ["id", "use", "with", "depends_on", "cwd", "worktree", "prompt"];
        for entry in node.entries().iter().filter(|entry| !KEYS.contains(&&*entry.key) && !is_extra(entry)) {
            let allowed = "only `id`, `use`, `with`, `depends_on`, `cwd` and `worktree` can be";
            self.report.error(
                entry.site,
                format!("{} cannot be set on a use of several nodes; {allowed}", quoted(&entry.key)),
            );
        }
        let is_own = |token: Token| matches!(token, Token::Artifact { id: named, .. } if named == id.as_str());
        if let Some((site, token)) = node.get("with").and_then(|with| tokens::find(with, &is_own)) {
            self.report.error(site, format!("{} is this node's own artifact, which comes last", quoted(token)));
        }
        if self.out.groups.contains_key(&id) {
            // The stub that takes this node's place is reported as the duplicate.
            return None;
        }
        self.out.groups.insert(id.clone(), Group { site: node.site_of("id"), exit: id.child(exit) });
        Some(())
    }

    fn inherit(&mut self, mut inner: Value, user: &Value) -> Option<Value> {
        for key in ["depends_on", "cwd", "worktree"] {
            if let (None, Some(value)) = (inner.entry(key), user.get(key)) {
                self.weight.add(value.weight, value.site, self.report)?;
                inner = inner.with(key, value.clone());
            }
        }
        Some(inner)
    }

    fn push(&mut self, value: Value, scope: Option<Scope>) {
        let at = self.out.nodes.len();
        if at == MAX_NODES {
            self.report.error(value.site, format!("the graph is too large: the limit is {MAX_NODES} nodes"));
        }
        let value = if self.expanding.is_some() { self.keep_items_to_prompts(&value) } else { value };
        self.out.nodes.push(Written { value: value.clone(), added_by: self.expanding.clone(), expands: None });
        if let (Some(expand), Some(id)) = (value.get("expand"), value.get("id")) {
            self.out.nodes[at].expands = self.stand_in_item(id, expand, scope);
        }
    }

    /// A model supplies an item's values, so they may reach nothing but prompts.
    fn keep_items_to_prompts(&mut self, node: &Value) -> Value {
        let sound = node.entries().iter().filter(|entry| {
            let fault = match (&*entry.key, tokens::find(&entry.value, &|token| matches!(token, Token::With(_)))) {
                ("expand", _) => "a node that an expansion adds cannot expand".to_owned(),
                ("prompt", _) | (_, None) => return true,
                (key, Some((_, token))) => {
                    format!(
                        "an item binds only text for prompts, and {} is in {}; bind it in `expand.with`",
                        quoted(token),
                        quoted(key)
                    )
                }
            };
            self.report.error(entry.site, fault);
            false
        });
        Value::map(node.site, sound.cloned())
    }

    /// Uses the fragment of `expand` once, with each open substitution bound to its own token.
    fn stand_in_item(
        &mut self,
        id: &Value,
        expand: &Value,
        scope: Option<Scope>,
    ) -> Option<(Rc<Fragment>, Vec<String>)> {
        let (site, name, expanding) = (expand.site, expand.get("use")?, NodeId::new(id.text()?));
        let fragment = self.fragment(name)?;
        let fixed = expand.get("with").map_or(&[][..], Value::entries);
        let fixed_names: HashSet<&str> = fixed.iter().map(|entry| &*entry.key).collect();
        let fields: Vec<_> =
            fragment.substitutions.iter().filter(|name| !fixed_names.contains(name.as_str())).cloned().collect();
        let open = fields.iter().map(|name| Entry {
            key: name.as_str().into(),
            site,
            value: Value::string(site, &format!("{{{{ with.{name} }}}}")),
        });
        let item = Value::map(site, [])
            .with("id", Value::string(site, expanding.child(Expand::ITEM).as_str()))
            .with("depends_on", Value::new(site, Kind::List([id.clone()].into())))
            .with("use", name.clone())
            .with("with", Value::map(site, fixed.iter().cloned().chain(open)));

        let chain = std::mem::take(&mut self.chain);
        self.expanding = Some(expanding);
        self.place(&item, scope);
        (self.chain, self.expanding) = (chain, None);
        Some((fragment, fields))
    }
}

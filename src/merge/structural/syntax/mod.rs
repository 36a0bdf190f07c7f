//! Languages with a tree-sitter grammar. Each says which nodes are lists and what their entries are.

mod build;
mod data;
mod go;
mod node;
mod python;
mod rust;
mod script;

use std::ops::Range;

use tree_sitter::{Language, Parser, Tree};

use super::Declined;
use super::outline::{Body, Order, Role, Separator};
use node::Node;

pub use data::{JSON, TOML, YAML};
pub use go::GO;
pub use python::PYTHON;
pub use rust::RUST;
pub use script::{JAVASCRIPT, TSX, TYPESCRIPT};

const MAX_TREE_DEPTH: usize = 300;
/// Counted before parsing, and so in strings and comments too, which is why it is generous.
const MAX_OPEN_BRACKETS: usize = 2_000;
const MAX_INDENT_LEVELS: usize = 60;

pub struct Grammar {
    /// Whether the names that it defines are used elsewhere in the file.
    pub is_code: bool,
    indentation_matters: bool,
    language: fn() -> Language,
    /// The list that this node is or holds directly.
    list: for<'t> fn(Node<'t>) -> Option<Shape<'t>>,
    role: fn(Node, &Shape) -> Role,
    /// Rules of the language that the grammar does not enforce, given the root.
    is_valid: fn(Node) -> bool,
}

/// A list as a grammar sees it.
struct Shape<'t> {
    kind: &'t str,
    frame: Frame<'t>,
    /// The entries and their separators, without comments.
    nodes: Vec<Node<'t>>,
    separator: Separator,
}

#[derive(Clone, Copy)]
enum Frame<'t> {
    Brackets(Node<'t>, Node<'t>),
    File,
    /// The lines after a header.
    After(Node<'t>),
    Indented,
    /// Part of a line, which gains brackets when it grows.
    Bare,
}

impl<'t> Shape<'t> {
    fn new(kind: &'t str, frame: Frame<'t>, nodes: Vec<Node<'t>>) -> Self {
        Self { kind, frame, nodes, separator: Separator::Space }
    }

    fn of_children(node: Node<'t>, frame: Frame<'t>) -> Option<Self> {
        Some(Self::new(node.kind(), frame, node.children().collect()))
    }

    /// The children of `node` from its first opening bracket to the closing one that ends it.
    fn bracketed(node: Node<'t>) -> Option<Self> {
        let mut nodes = node.children().skip_while(|child| !matches!(child.kind(), "{" | "[" | "("));
        let open = nodes.next()?;
        let mut nodes: Vec<_> = nodes.collect();
        let close = nodes.pop().filter(|close| matches!(close.kind(), "}" | "]" | ")"))?;
        Some(Self::new(node.kind(), Frame::Brackets(open, close), nodes))
    }

    fn comma_separated(node: Node<'t>) -> Option<Self> {
        Self::bracketed(node).map(Self::with_commas)
    }

    fn with_commas(self) -> Self {
        Self { separator: Separator::Comma, ..self }
    }
}

pub struct Parsed<'a> {
    grammar: &'static Grammar,
    text: &'a str,
    tree: Tree,
    comments: Vec<Range<usize>>,
    tokens: Vec<&'a str>,
    token_starts: Vec<usize>,
}

impl<'a> Parsed<'a> {
    pub fn new(grammar: &'static Grammar, text: &'a str) -> Result<Self, Declined> {
        if open_brackets(text) > MAX_OPEN_BRACKETS {
            return Err(Declined::TooDeep);
        }
        // These scanners keep their indentation stack in a small fixed buffer, so it is measured first.
        if grammar.indentation_matters && indent_levels(text) > MAX_INDENT_LEVELS {
            return Err(Declined::TooDeep);
        }
        let mut parser = Parser::new();
        parser.set_language(&(grammar.language)()).expect("the grammars are built for this tree-sitter");
        let tree = parser.parse(text, None).expect("a parser with a language and no deadline gives a tree");
        let mut parsed = Self {
            grammar,
            text,
            tree: tree.clone(),
            comments: Vec::new(),
            tokens: Vec::new(),
            token_starts: Vec::new(),
        };
        parsed.scan(&tree)?;
        Ok(parsed)
    }

    pub fn is_well_formed(&self) -> bool {
        !self.tree.root_node().has_error() && (self.grammar.is_valid)(self.root())
    }

    pub fn outline(&self) -> Body<'_> {
        build::outline(self)
    }

    fn root(&self) -> Node<'_> {
        Node::new(self.tree.root_node(), self.text)
    }

    /// Collects comments and tokens without recursion, since the depth is not known yet.
    fn scan(&mut self, tree: &Tree) -> Result<(), Declined> {
        let mut cursor = tree.walk();
        let (mut depth, mut done) = (0, 0);
        loop {
            let node = Node::new(cursor.node(), self.text);
            let is_literal =
                node.is_comment() || ["string", "jsx_element"].iter().any(|kind| node.kind().contains(kind));
            if node.is_comment() {
                self.comments.push(node.start()..node.start() + node.text().trim_ascii_end().len());
            }
            let descended = !node.is_comment() && cursor.goto_first_child();
            if (is_literal || !descended) && node.start() >= done {
                // Text that no node covers counts as a token too.
                let text = self.text;
                for (start, token) in
                    [(done, text[done..node.start()].trim()), (node.start(), &text[node.start()..node.end()])]
                {
                    if !token.trim().is_empty() {
                        self.tokens.push(token);
                        self.token_starts.push(start);
                    }
                }
                done = node.end();
            }
            depth += usize::from(descended);
            if depth > MAX_TREE_DEPTH {
                return Err(Declined::TooDeep);
            }
            while !descended && !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Ok(());
                }
                depth -= 1;
            }
        }
    }
}

fn open_brackets(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([{".contains(&byte))).saturating_sub(usize::from(b")]}".contains(&byte)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The greatest depth of indentation, in which each `- `, `? ` or `: ` that opens a line is a level too.
fn indent_levels(text: &str) -> usize {
    let mut stack: Vec<usize> = Vec::new();
    let mut deepest = 0;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        stack.truncate(stack.partition_point(|&open| open < indent));
        let markers = line.split_whitespace().take_while(|word| matches!(*word, "-" | "?" | ":")).count();
        stack.extend((0..=markers).map(|marker| indent + 2 * marker));
        deepest = deepest.max(stack.len());
    }
    deepest
}

/// A value in an array. A string is its own identity, up to any version or value that it sets.
fn element(node: Node) -> Role {
    let text = node.text();
    let is_string = node.kind().contains("string") || node.kind().ends_with("scalar");
    let value = text.trim_matches(['"', '\'']);
    if !is_string || !value.starts_with(|c: char| c.is_alphabetic() || "_@./".contains(c)) {
        return Role::free();
    }
    let name_end = value.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(value.len());
    let sets_value = value[name_end..].trim_start().starts_with(['=', '<', '>', '~', '!']);
    Role::named(format!("\"{}\"", if sets_value { &value[..name_end] } else { value })).ordered(Order::Sortable)
}

/// A record in an array, known by its `id` or `name` if it has one.
fn record<'t>(fields: impl Iterator<Item = (Node<'t>, Node<'t>)>) -> Role {
    let fields: Vec<_> = fields.collect();
    let field = |name| fields.iter().find(|(key, _)| key.unquoted().eq_ignore_ascii_case(name));
    let identity = field("id").or_else(|| field("name"));
    identity.map_or_else(Role::free, |(key, value)| Role::named(format!("{}: {}", key.unquoted(), value.unquoted())))
}

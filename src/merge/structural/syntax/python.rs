//! Python.

use super::super::outline::{Order, Rank, Role};
use super::node::Node;
use super::{Frame, Grammar, Shape, element, record};

pub static PYTHON: Grammar = Grammar {
    is_code: true,
    indentation_matters: true,
    language: || tree_sitter_python::LANGUAGE.into(),
    list,
    role,
    is_valid: blocks_are_sound,
};

const IMPORTED: &str = "imported";

fn list(node: Node<'_>) -> Option<Shape<'_>> {
    match node.kind() {
        "module" => Shape::of_children(node, Frame::File),
        "block" => {
            let owner = node.parent()?;
            let is_enum = owner.field_text("superclasses").is_some_and(|bases| bases.contains("Enum"));
            let kind = match owner.field_text("name") {
                Some("__init__") => "constructor",
                _ if is_enum => "enum",
                _ => owner.kind(),
            };
            Some(Shape::new(kind, Frame::Indented, node.children().collect()))
        }
        "list" | "set" | "dictionary" => Shape::comma_separated(node),
        "argument_list" if node.named_children().all(|argument| argument.kind() == "keyword_argument") => {
            Shape::comma_separated(node)
        }
        // Any other tuple is more often a record than a list.
        "tuple"
            if node.parent()?.field_text("left").is_some_and(is_constant_name)
                && node.named_children().all(|n| n.kind() == "string") =>
        {
            Shape::comma_separated(node).filter(|shape| shape.nodes.len() != 1)
        }
        "import_from_statement" | "future_import_statement" => {
            let names = || node.children().skip_while(|child| child.kind() != "import").skip(1).collect();
            let shape = Shape::bracketed(node).unwrap_or_else(|| Shape::new(IMPORTED, Frame::Bare, names()));
            Some(Shape { kind: IMPORTED, ..shape.with_commas() })
        }
        _ => None,
    }
}

fn is_constant_name(name: &str) -> bool {
    name.starts_with("__") || !name.contains(char::is_lowercase)
}

fn role(node: Node, list: &Shape) -> Role {
    let bound = || node.fields("name").into_iter().map(bound_name).collect();
    match (list.kind, node.kind()) {
        (IMPORTED, _) => Role::import(node.text(), vec![bound_name(node)]),
        ("dictionary", _) => node
            .field("key")
            .map_or_else(Role::default, |key| Role::named(format!("{}:", key.unquoted())).ordered(Order::Sortable)),
        ("list" | "set" | "tuple", "dictionary") => record(node.pairs()),
        ("list" | "set" | "tuple", _) => element(node),
        (_, "keyword_argument") => Role::named(format!("{}=", node.field_text("name").unwrap_or_default())),
        (_, "future_import_statement") => Role::import("__future__", bound()).ranked(Rank::Header),
        // Sorted imports put the plain form before the `from` form.
        (_, "import_statement") => Role::import(format!(" {}", node.text()), bound()),
        (_, "import_from_statement") => Role::import(node.field_text("module_name").unwrap_or_default(), bound()),
        (_, "function_definition" | "class_definition" | "decorated_definition") => definition(node),
        (_, "case_clause") => case(node).unwrap_or_default(),
        (_, "if_statement") if node.text().starts_with("if __name__") => Role::named("if __name__").ranked(Rank::Last),
        (_, "expression_statement") => statement(node, list).unwrap_or_default(),
        _ => Role::default(),
    }
}

fn bound_name(import: Node) -> String {
    import.field_text("alias").unwrap_or(import.text()).to_owned()
}

fn definition(node: Node) -> Role {
    let name = node.field("definition").unwrap_or(node).field_text("name").unwrap_or_default();
    let accessor =
        node.children().find(|child| child.kind() == "decorator" && child.text().starts_with(&format!("@{name}.")));
    match accessor {
        Some(decorator) => Role::named(decorator.text().trim_end()),
        None if name == "_" => Role::free(),
        None => Role::named(name),
    }
}

fn case(node: Node) -> Option<Role> {
    let pattern = node.child("case_pattern")?.text();
    let role = Role::named(format!("case {pattern}")).ranked(if pattern == "_" { Rank::Last } else { Rank::Normal });
    node.field("guard").is_none().then_some(role)
}

fn statement(node: Node, list: &Shape) -> Option<Role> {
    let inner = node.children().next()?;
    if inner.kind() == "string" {
        return Some(Role::header());
    }
    let name = inner.field_text("left").filter(|_| inner.kind() == "assignment")?;
    let value = inner.field("right");
    match list.kind {
        "enum" => Some(
            Role::named(name).also_defining(value.filter(|v| v.kind() != "call").map(|v| format!("= {}", v.text()))),
        ),
        "constructor" if name.starts_with("self.") => Some(Role::named(name)),
        // In a data class, a field without a default cannot follow one that has it.
        "module" | "class_definition" => {
            Some(Role::named(name).ranked(if value.is_none() { Rank::Early } else { Rank::Normal }))
        }
        _ => Some(Role { key: Some(name.to_owned()), ..Role::default() }),
    }
}

/// The grammar lets empty blocks and stray indentation pass.
fn blocks_are_sound(node: Node) -> bool {
    if matches!(node.kind(), "module" | "block") {
        let statements: Vec<_> = node.named_children().filter(|child| child.kind() != "line_continuation").collect();
        let Some(first) = statements.first() else { return node.kind() == "module" };
        let column = if node.kind() == "module" { 0 } else { first.column() };
        let aligned = |pair: &[Node]| pair[1].column() == column || pair[1].lines().0 == pair[0].lines().1;
        if first.column() != column || !statements.windows(2).all(aligned) {
            return false;
        }
    }
    node.children().all(blocks_are_sound)
}

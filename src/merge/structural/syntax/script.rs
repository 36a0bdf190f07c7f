//! JavaScript and TypeScript, whose grammars share their node names.

use super::super::outline::{Order, Rank, Role, Separator};
use super::node::Node;
use super::{Frame, Grammar, Shape, element, record};

pub static JAVASCRIPT: Grammar = grammar(|| tree_sitter_javascript::LANGUAGE.into());
pub static TYPESCRIPT: Grammar = grammar(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
pub static TSX: Grammar = grammar(|| tree_sitter_typescript::LANGUAGE_TSX.into());

const fn grammar(language: fn() -> tree_sitter::Language) -> Grammar {
    Grammar { is_code: true, indentation_matters: false, language, list, role, is_valid: |_| true }
}

fn list(node: Node<'_>) -> Option<Shape<'_>> {
    match node.kind() {
        "program" => Shape::of_children(node, Frame::File),
        "statement_block" if node.parent()?.field_text("name") == Some("constructor") => {
            Some(Shape { kind: "constructor", ..Shape::bracketed(node)? })
        }
        "statement_block" | "class_body" | "switch_body" | "interface_body" | "object_type" => Shape::bracketed(node),
        "switch_case" | "switch_default" => {
            Some(Shape::new("statement_block", Frame::After(node.child(":")?), node.fields("body")))
        }
        "object" | "object_pattern" | "array" | "named_imports" | "export_clause" | "enum_body" => {
            Shape::comma_separated(node)
        }
        "union_type" if !["//", "/*"].iter().any(|comment| node.text().contains(comment)) => {
            Some(Shape { separator: Separator::Bar, ..Shape::new(node.kind(), Frame::Bare, alternatives(node)) })
        }
        _ => None,
    }
}

fn alternatives(node: Node<'_>) -> Vec<Node<'_>> {
    if node.kind() == "union_type" { node.named_children().flat_map(alternatives).collect() } else { vec![node] }
}

fn role(node: Node, list: &Shape) -> Role {
    match (list.kind, node.kind()) {
        ("named_imports" | "export_clause", _) => Role::import(node.text(), bound_names(node)),
        ("array", "object") => record(node.pairs()),
        ("array", _) => element(node),
        ("union_type", "object_type") => Role::free(),
        ("union_type", _) => Role::named(format!("| {}", node.text())),
        (_, "spread_element") => Role::default(),
        (_, "rest_pattern") => Role::named("...").ranked(Rank::Last),
        ("object", _) => member(node).ordered(Order::Sortable),
        ("enum_body", _) => member(node).also_defining(node.field_text("value").map(|value| format!("= {value}"))),
        ("object_pattern" | "class_body" | "interface_body" | "object_type", _) => member(node),
        (_, "switch_default") => Role::named("default:").ranked(Rank::Last),
        (_, "switch_case") => case(node),
        (_, "hash_bang_line") => Role::header(),
        (_, "import_statement") => {
            Role::import(node.field("source").map_or(node.text(), Node::unquoted), bound_names(node))
        }
        (_, "export_statement") => export(node, list),
        (_, "expression_statement") => {
            node.children().next().and_then(|inner| expression(inner, list)).unwrap_or_default()
        }
        _ => declaration(node, list),
    }
}

fn member(node: Node) -> Role {
    let name = ["name", "key", "property", "left"].iter().find_map(|field| node.field(field));
    let Some(name) = name.or_else(|| node.kind().contains("identifier").then_some(node)) else {
        return Role::default();
    };
    let modifiers = node.children().map(Node::kind).filter(|kind| matches!(*kind, "static" | "get" | "set"));
    Role::named(modifiers.chain([name.unquoted()]).collect::<Vec<_>>().join(" ") + ":")
}

fn case(node: Node) -> Role {
    let role = Role::named(format!("case {}", node.field("value").map_or("", Node::unquoted)));
    // A case with no statements falls through to whichever comes next.
    if node.field("body").is_some() { role } else { role.ordered(Order::Fixed) }
}

fn export(node: Node, list: &Shape) -> Role {
    if node.child("default").is_some() {
        let declared = node.field("declaration").map(|inner| declaration(inner, list).names);
        return Role::named("export default").ranked(Rank::Last).also_defining(declared.unwrap_or_default());
    }
    if let Some(inner) = node.field("declaration") {
        return declaration(inner, list);
    }
    let names = bound_names(node).into_iter().map(|name| format!("export {name}")).collect();
    Role::import(format!("export {}", node.field("source").map_or("", Node::unquoted)), names).ranked(Rank::Normal)
}

fn declaration(node: Node, list: &Shape) -> Role {
    if !matches!(node.kind(), "lexical_declaration" | "variable_declaration") {
        return node.field_text("name").map_or_else(Role::default, Role::named);
    }
    let names = node.named_children().filter_map(|variable| variable.field("name")).flat_map(bound_names).collect();
    let value = node.named_children().next().and_then(|variable| variable.field("value"));
    match value {
        Some(value) if value.field_text("function") == Some("require") => Role::import(value.text(), names),
        _ if list.kind == "program" => Role::defining(names),
        _ => Role::defining(names).ordered(Order::Fixed),
    }
}

fn bound_names(node: Node) -> Vec<String> {
    match node.kind() {
        "identifier" | "shorthand_property_identifier_pattern" => vec![node.text().to_owned()],
        _ => match ["alias", "name", "left", "value"].iter().find_map(|field| node.field(field)) {
            Some(inner) => bound_names(inner),
            None => node.named_children().flat_map(bound_names).collect(),
        },
    }
}

fn expression(node: Node, list: &Shape) -> Option<Role> {
    match node.kind() {
        "string" => Some(Role::header()),
        "internal_module" => node.field_text("name").map(Role::named),
        "assignment_expression" if list.kind == "program" => {
            let target = node.field_text("left")?;
            Some(Role::named(target).ranked(if target == "module.exports" { Rank::Last } else { Rank::Normal }))
        }
        "assignment_expression" if list.kind == "constructor" => {
            node.field_text("left").filter(|target| target.starts_with("this.")).map(Role::named)
        }
        // A title and a function: a test, a suite or a route.
        "call_expression" => {
            let arguments: Vec<_> = node.field("arguments")?.named_children().collect();
            let title = arguments.first().filter(|title| title.kind().contains("string"))?;
            arguments.iter().find(|argument| argument.kind().contains("function"))?;
            Some(Role::named(format!("{}({})", node.field_text("function")?, title.unquoted())))
        }
        _ => None,
    }
}

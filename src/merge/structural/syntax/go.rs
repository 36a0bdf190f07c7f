//! Go.

use super::super::outline::{Order, Rank, Role};
use super::node::Node;
use super::{Frame, Grammar, Shape, element, record};

pub static GO: Grammar = Grammar {
    is_code: true,
    indentation_matters: false,
    language: || tree_sitter_go::LANGUAGE.into(),
    list,
    role,
    is_valid: is_imports_then_declarations,
};

fn list(node: Node<'_>) -> Option<Shape<'_>> {
    match node.kind() {
        "source_file" => Shape::of_children(node, Frame::File),
        "block" => {
            let statements = node.child("statement_list").into_iter().flat_map(Node::children).collect();
            Some(Shape { nodes: statements, ..Shape::bracketed(node)? })
        }
        "expression_case" | "type_case" | "default_case" | "communication_case" => {
            let statements = node.child("statement_list").into_iter().flat_map(Node::children).collect();
            Some(Shape::new("block", Frame::After(node.child(":")?), statements))
        }
        "import_spec_list"
        | "const_declaration"
        | "var_spec_list"
        | "type_declaration"
        | "field_declaration_list"
        | "interface_type"
        | "expression_switch_statement"
        | "type_switch_statement"
        | "select_statement" => Shape::bracketed(node),
        "import_declaration" => Some(Shape::new("import_spec_list", Frame::Bare, vec![node.child("import_spec")?])),
        "literal_value" => Shape::comma_separated(node),
        _ => None,
    }
}

fn role(node: Node, list: &Shape) -> Role {
    match node.kind() {
        "package_clause" => Role::named("package").ranked(Rank::Header),
        "import_declaration" => {
            Role { shared: node.child("import_spec_list").is_some(), ..Role::import("import", declared(node)) }
        }
        "import_spec" => Role::import(node.field_text("path").unwrap_or_default(), declared(node)),
        "function_declaration" if node.field_text("name") == Some("init") => {
            Role { key: Some("init".into()), ..Role::default() }
        }
        "method_declaration" => method(node).unwrap_or_default(),
        "field_declaration" | "type_elem" if node.field("name").is_none() => Role::named(node.text()),
        "const_declaration" | "var_declaration" | "short_var_declaration" if list.kind == "block" => {
            Role::defining(declared(node)).ordered(Order::Fixed)
        }
        "const_declaration" | "var_declaration" | "type_declaration" if is_group(node) => {
            Role::free().also_defining(declared(node))
        }
        "function_declaration"
        | "const_declaration"
        | "var_declaration"
        | "type_declaration"
        | "const_spec"
        | "var_spec"
        | "type_spec"
        | "type_alias"
        | "field_declaration"
        | "method_elem" => Role::defining(declared(node)),
        "keyed_element" => node
            .field_text("key")
            .map_or_else(Role::default, |key| Role::named(format!("{key}:")).ordered(Order::Sortable)),
        "literal_element" => node.children().next().map_or_else(Role::default, literal),
        "expression_case" => case(node.field("value").into_iter().flat_map(Node::named_children).collect()),
        "type_case" => case(node.fields("type")),
        "default_case" => Role::named("default:").ranked(Rank::Last),
        "expression_statement" => subtest(node).unwrap_or_default(),
        _ => Role::default(),
    }
}

fn is_group(declaration: Node) -> bool {
    declaration.child("(").or_else(|| declaration.child("var_spec_list")).is_some()
}

fn declared(node: Node) -> Vec<String> {
    let names = match node.kind() {
        "import_spec" => return vec![package_name(node).to_owned()],
        "import_declaration" | "import_spec_list" | "const_declaration" | "var_declaration" | "var_spec_list"
        | "type_declaration" => return node.named_children().flat_map(declared).collect(),
        // With several names on the left, some may be assigned and not declared.
        "short_var_declaration" => node.field("left").filter(|left| !left.text().contains(',')).into_iter().collect(),
        _ => node.fields("name"),
    };
    names.into_iter().map(Node::text).filter(|name| *name != "_").map(str::to_owned).collect()
}

fn package_name(import: Node<'_>) -> &str {
    let path = import.field("path").map_or("", Node::unquoted);
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    match import.field_text("name") {
        Some("_" | ".") => path,
        Some(alias) => alias,
        None => path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path),
    }
}

fn method(node: Node) -> Option<Role> {
    let receiver = node.field("receiver")?.named_children().next()?.field_text("type")?;
    Some(Role::named(format!("{}.{}", receiver.trim_start_matches('*'), node.field_text("name")?)))
}

fn literal(value: Node) -> Role {
    let fields = value.field("body").unwrap_or(value);
    if fields.kind() == "literal_value" { record(fields.pairs()) } else { element(value) }
}

fn case(values: Vec<Node>) -> Role {
    // Conditions can overlap, and then the first one wins.
    let overlaps =
        values.iter().any(|value| matches!(value.kind(), "binary_expression" | "unary_expression" | "call_expression"));
    let role = Role::defining(values.iter().map(|value| format!("case {}", value.text())).collect());
    role.ordered(if overlaps { Order::Fixed } else { Order::Free })
}

fn subtest(statement: Node) -> Option<Role> {
    let call = statement.children().next()?;
    let name = call.field("arguments")?.named_children().next().filter(|name| name.kind().contains("string"))?;
    call.field_text("function")?.ends_with(".Run").then(|| Role::named(format!("Run({})", name.text())))
}

/// The grammar takes imports anywhere, and statements outside functions.
fn is_imports_then_declarations(root: Node) -> bool {
    let is_preamble = |kind: &&str| matches!(*kind, "package_clause" | "import_declaration");
    let mut rest = root.named_children().map(Node::kind).skip_while(is_preamble);
    rest.all(|kind| kind.ends_with("_declaration") && !is_preamble(&kind))
}

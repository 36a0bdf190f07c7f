//! JSON, TOML and YAML.

use super::super::outline::{Order, Rank, Role};
use super::node::Node;
use super::{Frame, Grammar, Shape, element, record};

pub static JSON: Grammar = Grammar {
    is_code: false,
    indentation_matters: false,
    language: || tree_sitter_json::LANGUAGE.into(),
    list: |node| matches!(node.kind(), "object" | "array").then(|| Shape::comma_separated(node))?,
    role: |node, _| {
        keyed(node).unwrap_or_else(|| if node.kind() == "object" { record(node.pairs()) } else { element(node) })
    },
    is_valid: |root| root.children().count() == 1,
};

pub static TOML: Grammar = Grammar {
    is_code: false,
    indentation_matters: false,
    language: || tree_sitter_toml_ng::LANGUAGE.into(),
    list: toml_list,
    role: toml_role,
    // Dotted keys and tables can define one value twice in ways that only a full reading shows.
    is_valid: |root| toml::de::DeTable::parse(root.text()).is_ok(),
};

pub static YAML: Grammar = Grammar {
    is_code: false,
    indentation_matters: true,
    language: || tree_sitter_yaml::LANGUAGE.into(),
    list: yaml_list,
    role: yaml_role,
    is_valid: |_| true,
};

fn keyed(pair: Node) -> Option<Role> {
    pair.field("key").map(key)
}

fn key(name: Node) -> Role {
    Role::named(name.unquoted()).ordered(Order::Sortable)
}

fn toml_list(node: Node<'_>) -> Option<Shape<'_>> {
    match node.kind() {
        "document" => Shape::of_children(node, Frame::File),
        "table" | "table_array_element" => {
            let header = node.child("]").or_else(|| node.child("]]"))?;
            Some(Shape::new("table", Frame::After(header), node.children().filter(|n| n.kind() == "pair").collect()))
        }
        "array" | "inline_table" => Shape::comma_separated(node),
        _ => None,
    }
}

fn toml_role(node: Node, _: &Shape) -> Role {
    let pairs =
        || node.children().filter(|n| n.kind() == "pair").filter_map(|n| n.children().next().zip(n.children().last()));
    let name = node.named_children().next();
    let header = name.map_or("", Node::text);
    match node.kind() {
        "pair" => name.map_or_else(Role::default, key),
        "table" => Role { shared: true, ..Role::named(format!("[{header}]")).ranked(Rank::Section(0)) },
        "table_array_element" => {
            let role = record(pairs()).key.map_or_else(Role::free, |key| Role::named(format!("[[{header}]] {key}")));
            role.ranked(Rank::Section(0))
        }
        "inline_table" => record(pairs()),
        _ => element(node),
    }
}

fn yaml_list(node: Node<'_>) -> Option<Shape<'_>> {
    match node.kind() {
        "block_mapping" | "block_sequence" => Shape::of_children(node, Frame::Indented),
        "flow_mapping" | "flow_sequence" => Shape::comma_separated(node),
        _ => None,
    }
}

fn yaml_role(node: Node, list: &Shape) -> Role {
    if list.kind.ends_with("mapping") {
        return keyed(node).unwrap_or_default();
    }
    let mut value = node;
    while let ("block_sequence_item" | "block_node" | "flow_node", Some(inner)) =
        (value.kind(), value.named_children().last())
    {
        value = inner;
    }
    if value.kind().ends_with("mapping") { record(value.pairs()) } else { element(value) }
}

//! Rust.

use super::super::outline::{Order, Rank, Role};
use super::node::Node;
use super::{Frame, Grammar, Shape, element};

pub static RUST: Grammar = Grammar {
    is_code: true,
    indentation_matters: false,
    language: || tree_sitter_rust::LANGUAGE.into(),
    list,
    role,
    is_valid: |_| true,
};

fn list(node: Node<'_>) -> Option<Shape<'_>> {
    match node.kind() {
        "source_file" => Shape::of_children(node, Frame::File),
        "declaration_list" | "block" | "match_block" => Shape::bracketed(node),
        "use_list" | "field_declaration_list" | "enum_variant_list" | "field_initializer_list" | "array_expression" => {
            Shape::comma_separated(node)
        }
        // `use a::b` is `use a::{b}`, so that each side can make a list of it.
        "scoped_identifier" if matches!(node.parent()?.kind(), "use_declaration" | "use_list") => {
            Some(Shape::new("use_list", Frame::Bare, vec![node.field("name")?]).with_commas())
        }
        "token_tree" if matches!(node.parent()?.children().next()?.text(), "vec" | "derive") => {
            Shape::comma_separated(node)
        }
        _ => None,
    }
}

fn role(node: Node, list: &Shape) -> Role {
    let name = node.field_text("name");
    match (list.kind, node.kind()) {
        ("use_list", _) => import(node, node).ranked(if node.kind() == "self" { Rank::Header } else { Rank::Import }),
        ("token_tree" | "array_expression", _) => element(node),
        (_, "use_declaration") => node.field("argument").map_or_else(Role::default, |path| import(node, path)),
        (_, "inner_attribute_item") => Role::header().ordered(Order::Free),
        (_, "mod_item") => module(node),
        (_, "impl_item") => implementation(node).unwrap_or_default(),
        (_, "match_arm") => node.field("pattern").map_or_else(Role::default, arm),
        (_, "field_initializer") => node.field_text("field").map_or_else(Role::default, Role::named),
        (_, "shorthand_field_initializer") => Role::named(node.text()),
        (_, "base_field_initializer") => Role::named("..").ranked(Rank::Last),
        (_, "enum_variant") => Role::named(name.unwrap_or_default())
            .also_defining(node.field_text("value").map(|value| format!("= {value}"))),
        // Shadowing is allowed, so a variable is known by its name but does not claim it.
        (_, "let_declaration") => {
            Role { key: node.field_text("pattern").map(|name| format!("let {name}")), ..Role::default() }
        }
        _ => name
            .filter(|name| *name != "_" && !node.kind().contains("expression"))
            .map_or_else(Role::default, Role::named),
    }
}

fn import(whole: Node, path: Node) -> Role {
    let last = path.field("list").or_else(|| path.field("name"));
    let mut names = Vec::new();
    bound_names(path, "self", &mut names);
    Role::import(last.map_or(whole.text(), |last| whole.text_before(last)), names)
}

fn bound_names(path: Node, parent: &str, names: &mut Vec<String>) {
    match path.kind() {
        "use_list" => path.named_children().for_each(|child| bound_names(child, parent, names)),
        "scoped_use_list" => {
            let parent = path.field("path").map_or(parent, |path| path.field_text("name").unwrap_or(path.text()));
            path.field("list").into_iter().for_each(|list| bound_names(list, parent, names));
        }
        "self" => names.push(parent.to_owned()),
        _ => {
            let name = path.field_text("alias").or_else(|| path.field_text("name")).filter(|name| *name != "_");
            names.push(name.unwrap_or(path.text()).to_owned());
        }
    }
}

fn module(node: Node) -> Role {
    let name = format!("mod {}", node.field_text("name").unwrap_or_default());
    match node.field("body") {
        None => Role::import(name.clone(), vec![name]).ranked(Rank::Header),
        Some(_) if name == "mod tests" => Role { shared: true, ..Role::named(name).ranked(Rank::Last) },
        Some(_) => Role::named(name),
    }
}

fn implementation(node: Node) -> Option<Role> {
    let (body, target) = (node.field("body")?, node.field_text("type")?);
    let header = node.text_before(body).trim_end();
    if node.field("trait").is_some() {
        return Some(Role::named(header));
    }
    // A type may have many blocks of its own, but each method only once among them.
    let methods = body.children().filter_map(|item| item.field_text("name")).map(|name| format!("{target}::{name}"));
    Some(Role { key: Some(header.to_owned()), names: methods.collect(), shared: true, ..Role::free() })
}

fn arm(pattern: Node) -> Role {
    let text = pattern.text();
    let role = Role { key: Some(text.to_owned()), ..Role::default() };
    if pattern.field("condition").is_some() || text.contains("..=") {
        return role;
    }
    let catches_all = text.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let alternatives = text.split('|').map(|alternative| format!("{} =>", alternative.trim()));
    role.ordered(Order::Free).ranked(if catches_all { Rank::Last } else { Rank::Normal }).also_defining(alternatives)
}

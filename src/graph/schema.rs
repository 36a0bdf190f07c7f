//! JSON Schemas for editors, generated from the types that the loader reads files into.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use super::load::spec::{FragmentSpec, GraphSpec};

pub fn graph() -> serde_json::Value {
    schema::<GraphSpec>("sw graph")
}

/// It leaves the nodes open, since any of their values may be a substitution.
pub fn fragment() -> serde_json::Value {
    schema::<FragmentSpec>("sw graph fragment")
}

/// Draft 7 is the one that editors support most widely.
fn schema<T: JsonSchema>(title: &str) -> serde_json::Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    schema.insert("title".to_owned(), title.into());
    schema.to_value()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_schema_has_the_keys_and_words_of_the_format() {
        let schema = graph();
        let node = &schema["definitions"]["NodeSpec"];
        assert_eq!(schema["properties"]["nodes"]["items"], json!({"$ref": "#/definitions/NodeSpec"}));
        assert_eq!((&node["required"], &node["additionalProperties"]), (&json!(["id"]), &json!(false)));
        assert!(node["properties"]["type"].to_string().contains("claude-run"));
        assert_eq!(node["properties"]["complexity"]["maximum"], 3);
        assert!(schema["definitions"]["PermissionMode"].to_string().contains("acceptEdits"));
        assert_eq!(fragment()["required"], json!(["fragment", "description"]));
    }

    #[test]
    fn the_reference_names_every_key() {
        let reference = include_str!("../../docs/graph-format.md");
        let (graph, fragment) = (graph(), fragment());
        let types = graph["definitions"].as_object().unwrap().values().chain([&graph, &fragment]);
        let keys: Vec<_> =
            types.filter_map(|schema| schema["properties"].as_object()).flat_map(|keys| keys.keys()).collect();
        assert!(keys.len() > 50);
        for key in keys {
            assert!(reference.contains(&format!("`{key}`")) || reference.contains(&format!(".{key}`")), "{key}");
        }
    }
}

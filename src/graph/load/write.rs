//! Writes a tree back as YAML.

use serde::{Serialize, Serializer};

use super::tree::{Kind, Value};

pub fn yaml(root: &Value) -> Result<String, impl std::error::Error> {
    serde_saphyr::to_string(&Keyed("", root))
}

/// A value with the key that it stands under.
struct Keyed<'a>(&'a str, &'a Value);

impl Serialize for Keyed<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(key, value) = *self;
        match &value.kind {
            Kind::Null => out.serialize_unit(),
            // Elsewhere a number may be a name, such as the id `1.10`, whose spelling must survive.
            Kind::Plain(text) => match (text.parse::<i64>(), text.parse::<f64>(), text.parse::<bool>()) {
                (Ok(whole), _, _) if whole.to_string() == **text => out.serialize_i64(whole),
                (_, Ok(dollars), _) if key == "budget_usd" => out.serialize_f64(dollars),
                (_, _, Ok(switch)) => out.serialize_bool(switch),
                _ => out.serialize_str(text),
            },
            Kind::Quoted(text) => out.serialize_str(text),
            Kind::List(items) => out.collect_seq(items.iter().map(|item| Keyed(key, item))),
            Kind::Map(entries) => {
                out.collect_map(entries.iter().map(|entry| (&*entry.key, Keyed(&entry.key, &entry.value))))
            }
        }
    }
}

//! Adds to and removes from a JSON document by cutting its text, so that every other byte stays as it was.

use std::ops::Range;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::ser::{PrettyFormatter, Serializer};

/// The text must be valid JSON. A path is a JSON pointer whose keys need no escapes, such as `/hooks/Stop/0`.
pub struct Document(pub String);

/// A member of an object, or an element of an array, whose key is then its index.
struct Item {
    key: String,
    start: usize,
    value: Range<usize>,
}

impl Document {
    /// Puts the value last in the object or array at `path`. An object needs a `key`.
    pub fn append(&mut self, path: &str, key: Option<&str>, value: &impl Serialize) -> Result<()> {
        let container = self.find(path)?;
        let newline = if self.0.contains("\r\n") { "\r\n" } else { "\n" };
        let first = self.items(&self.find("")?)?.first().map(|item| self.indent_at(item.start));
        let step = first.filter(|indent| !indent.is_empty()).unwrap_or("  ");
        let outer = format!("{newline}{}", self.indent_at(container.start));
        let inner = format!("{outer}{step}");

        let mut pretty = Vec::new();
        value.serialize(&mut Serializer::with_formatter(&mut pretty, PrettyFormatter::with_indent(step.as_bytes())))?;
        let label = key.map(|key| format!("\"{key}\": ")).unwrap_or_default();
        let item = format!("{inner}{label}{}", String::from_utf8(pretty)?.replace('\n', &inner));
        match self.items(&container)?.last() {
            Some(last) => self.0.insert_str(last.value.end, &format!(",{item}")),
            None => self.0.replace_range(inside(&container), &format!("{item}{outer}")),
        }
        Ok(())
    }

    /// Undoes `append`.
    pub fn remove(&mut self, path: &str) -> Result<()> {
        let (parent, key) = path.rsplit_once('/').context("the whole document cannot be removed")?;
        let container = self.find(parent)?;
        let items = self.items(&container)?;
        let index = items.iter().rposition(|item| item.key == key).with_context(|| format!("there is no {path}"))?;
        let cut = match (index.checked_sub(1), items.get(index + 1)) {
            (Some(before), _) => items[before].value.end..items[index].value.end,
            (None, Some(next)) => items[index].start..next.start,
            (None, None) => inside(&container),
        };
        self.0.replace_range(cut, "");
        Ok(())
    }

    pub fn replace(&mut self, path: &str, value: &impl Serialize) -> Result<()> {
        self.0.replace_range(self.find(path)?, &serde_json::to_string(value)?);
        Ok(())
    }

    /// Of two members with one key the last counts, as it does for every parser.
    fn find(&self, path: &str) -> Result<Range<usize>> {
        path.split('/').skip(1).try_fold(self.value_from::<IgnoredAny>(0)?.1, |container, key| {
            let item = self.items(&container)?.into_iter().rfind(|item| item.key == key);
            Ok(item.with_context(|| format!("there is no {path}"))?.value)
        })
    }

    fn items(&self, container: &Range<usize>) -> Result<Vec<Item>> {
        let is_object = self.0[container.start..].starts_with('{');
        let (mut items, mut at) = (Vec::new(), container.start + 1);
        while self.skip_separators(at) < container.end - 1 {
            let start = self.skip_separators(at);
            let (key, before) = if is_object { self.value_from(start)? } else { (items.len().to_string(), at..at) };
            let (IgnoredAny, value) = self.value_from(before.end)?;
            at = value.end;
            items.push(Item { key, start, value });
        }
        Ok(items)
    }

    fn value_from<T: DeserializeOwned>(&self, at: usize) -> Result<(T, Range<usize>)> {
        let start = self.skip_separators(at);
        let mut values = serde_json::Deserializer::from_str(&self.0[start..]).into_iter();
        let value = values.next().context("the JSON ends too soon")??;
        Ok((value, start..start + values.byte_offset()))
    }

    fn skip_separators(&self, at: usize) -> usize {
        self.0.len() - self.0[at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']).len()
    }

    fn indent_at(&self, at: usize) -> &str {
        let line = self.0[..at].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }
}

fn inside(container: &Range<usize>) -> Range<usize> {
    container.start + 1..container.end - 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![any::<i32>().prop_map(Value::from), r#"[é"\\,:{}\]\n ]{0,6}"#.prop_map(Value::from)];
        leaf.prop_recursive(3, 12, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec(("[a-c\"]{0,2}", inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

        #[test]
        fn removing_what_was_appended_restores_every_byte(
            other in values(), list in prop::collection::vec(values(), 0..3), added in values(), is_pretty: bool,
        ) {
            let mut value = json!({ "a": other, "list": list, "z": 1 });
            let text = if is_pretty { format!("{value:#}\n").replace('\n', "\r\n") } else { value.to_string() };
            let mut document = Document(text.clone());
            document.append("/list", None, &added).unwrap();
            document.append("", Some("new"), &added).unwrap();

            value["list"].as_array_mut().unwrap().push(added.clone());
            value["new"] = added;
            prop_assert_eq!(serde_json::from_str::<Value>(&document.0).unwrap(), value);
            document.remove(&format!("/list/{}", list.len())).unwrap();
            document.remove("/new").unwrap();
            prop_assert_eq!(document.0, text);
        }
    }
}

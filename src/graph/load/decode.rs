//! Turns the tree into typed values. Unlike serde it goes on after an error, so that one load finds them all.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use strum::VariantNames;

use super::duration;
use super::report::Report;
use super::tree::{Entry, Kind, Value};
use crate::graph::words::{SEGMENT_RULE, choose_from, is_segment, quoted};
use crate::model::graph::{Cause, Handoff, OnFail, PermissionMode, Via};

pub trait Decode: Sized {
    /// Reads the `value` of `key`. It is absent only after an error was reported.
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self>;
}

/// Passes `found` on, and reports what was expected if it is absent.
pub fn expect<T>(found: Option<T>, expected: &str, value: &Value, key: &str, report: &mut Report) -> Option<T> {
    if found.is_none() {
        report.error(value.site, format!("{} must be {expected}, not {}", quoted(key), value.describe()));
    }
    found
}

/// Whether the key is there for other tools or for aliases, and so means nothing here.
pub fn is_extra(entry: &Entry) -> bool {
    entry.key.starts_with("x-") || entry.value.only_holds_anchors()
}

/// Checks that `value` is a mapping that has the `required` keys and only `known` ones.
pub fn check_keys(value: &Value, key: &str, known: &[&str], required: &[&str], report: &mut Report) -> Option<()> {
    expect(matches!(value.kind, Kind::Map(_)).then_some(()), "a mapping", value, key, report)?;
    for entry in value.entries().iter().filter(|entry| !known.contains(&&*entry.key)) {
        if !report.is_full() && (report.refuses_extra_keys || !is_extra(entry)) {
            report.error(entry.site, format!("unknown field {}{}", quoted(&entry.key), choose_from(&entry.key, known)));
        }
    }
    for missing in required.iter().filter(|name| value.get(name).is_none()) {
        report.error(value.site, format!("`{key}` needs `{missing}`"));
    }
    Some(())
}

/// Declares a mapping of the format once, for the loader, the schema and the planner's table.
macro_rules! record {
    ($($(#[$doc:meta])* $name:ident requires [$($required:literal),*] { $($(#[$about:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(schemars::JsonSchema)]
        #[schemars(deny_unknown_fields, extend("patternProperties" = {"^x-": true}, "required" = [$($required),*]))]
        pub struct $name {
            $($(#[$about])* pub $field: Option<$type>,)*
        }

        impl Decode for $name {
            fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
                use $crate::graph::load::decode::{check_keys, field, key_of};
                check_keys(value, key, &const { [$(key_of(stringify!($field))),*] }, &[$($required),*], report)?;
                Some(Self { $($field: field(value, const { key_of(stringify!($field)) }, report),)* })
            }
        }
    )*};
}
pub(super) use record;

/// The key of a field, which is its name without `r#`.
pub const fn key_of(field: &'static str) -> &'static str {
    if let [b'r', b'#', ..] = field.as_bytes() { field.split_at(2).1 } else { field }
}

pub fn field<T: Decode>(mapping: &Value, key: &str, report: &mut Report) -> Option<T> {
    T::decode(mapping.get(key)?, key, report)
}

/// Implements the schema of a type that is written in place.
macro_rules! inline_schema {
    ($type:ty, $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

/// Any scalar, as it was written.
pub struct Text(pub String);
inline_schema!(Text, {"type": ["string", "number", "boolean"]});

impl Decode for Text {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        expect(value.text(), "a string", value, key, report).map(|text| Self(text.to_owned()))
    }
}

pub struct Segment(pub String);
inline_schema!(Segment, {"type": ["string", "number"], "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$"});

impl Decode for Segment {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        let Text(name) = Text::decode(value, key, report)?;
        if !is_segment(&name) {
            report.error(value.site, format!("{} is not a valid `{key}`: {SEGMENT_RULE}", quoted(&name)));
            return None;
        }
        Some(Self(name))
    }
}

pub struct Timeout(pub Duration);
inline_schema!(Timeout, {"type": "string", "pattern": r"^\+?([0-9.]+(ns|us|µs|μs|ms|s|m|h))*$"});

impl Decode for Timeout {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        let expected = "a positive duration such as `90s` or `1h30m`";
        expect(value.text().and_then(duration::parse), expected, value, key, report).map(Self)
    }
}

/// A whole number from `LEAST` to `MOST`.
#[derive(Clone, Copy, JsonSchema)]
#[schemars(inline, extend("minimum" = LEAST, "maximum" = MOST))]
pub struct Count<const LEAST: u32, const MOST: u32 = { u32::MAX }>(pub u32);

impl<const LEAST: u32, const MOST: u32> Decode for Count<LEAST, MOST> {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        let count = integer(value).and_then(|n| u32::try_from(n).ok()).filter(|n| (LEAST..=MOST).contains(n));
        let range = if MOST == u32::MAX { format!("of {LEAST} or more") } else { format!("from {LEAST} to {MOST}") };
        expect(count, &format!("a whole number {range}"), value, key, report).map(Self)
    }
}

fn number(value: &Value) -> Option<f64> {
    let Kind::Plain(text) = &value.kind else { return None };
    let digits = text.replace('_', "");
    let in_base = |(prefix, base)| u32::from_str_radix(digits.strip_prefix(prefix)?, base).ok().map(f64::from);
    [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(in_base).or(digits.parse().ok()).filter(|n| n.is_finite())
}

pub fn integer(value: &Value) -> Option<i64> {
    number(value).filter(|n| n.fract() == 0.0).map(|n| n as i64)
}

pub fn boolean(value: &Value) -> Option<bool> {
    match value.text()?.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" => Some(true),
        "false" | "no" | "off" | "n" => Some(false),
        _ => None,
    }
}

impl Decode for i32 {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        expect(integer(value).and_then(|n| n.try_into().ok()), "a whole number", value, key, report)
    }
}

impl Decode for f64 {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        expect(number(value), "a number", value, key, report)
    }
}

impl Decode for bool {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        expect(boolean(value), "`true` or `false`", value, key, report)
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        expect(matches!(value.kind, Kind::List(_)).then_some(()), "a list", value, key, report)?;
        Some(value.items().iter().filter_map(|item| T::decode(item, key, report)).collect())
    }
}

impl<T: Decode> Decode for BTreeMap<String, T> {
    fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
        expect(matches!(value.kind, Kind::Map(_)).then_some(()), "a mapping", value, key, report)?;
        let decoded = |entry: &Entry| Some((entry.key.to_string(), T::decode(&entry.value, &entry.key, report)?));
        Some(value.entries().iter().filter_map(decoded).collect())
    }
}

/// A value that is decoded later, once fragments are resolved. `Shape` is its schema.
pub struct Raw<Shape = serde_json::Value> {
    pub value: Value,
    shape: PhantomData<Shape>,
}

impl<Shape: JsonSchema> JsonSchema for Raw<Shape> {
    fn schema_name() -> Cow<'static, str> {
        Shape::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Shape>()
    }
}

impl<Shape> Decode for Raw<Shape> {
    fn decode(value: &Value, _: &str, _: &mut Report) -> Option<Self> {
        Some(Self { value: value.clone(), shape: PhantomData })
    }
}

pub fn keyword<T: std::str::FromStr + VariantNames>(value: &Value, key: &str, report: &mut Report) -> Option<T> {
    let Text(word) = Text::decode(value, key, report)?;
    let parsed = word.parse().ok();
    if parsed.is_none() {
        report.error(value.site, format!("`{key}` cannot be {}{}", quoted(&word), choose_from(&word, T::VARIANTS)));
    }
    parsed
}

macro_rules! decode_keywords {
    ($($type:ty),*) => {$(
        impl Decode for $type {
            fn decode(value: &Value, key: &str, report: &mut Report) -> Option<Self> {
                keyword(value, key, report)
            }
        }
    )*};
}
decode_keywords!(Cause, Handoff, OnFail, PermissionMode, Via);

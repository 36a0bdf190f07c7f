//! Names, and how they appear in messages.

use std::fmt::Display;

use crate::model::failure::nearest;
use crate::model::text::reorders;

const MAX_SEGMENT: usize = 200;
pub const SEGMENT_RULE: &str = "use at most 200 letters, digits, `.`, `_` and `-`, starting with a letter or digit";

/// Whether `name` can be an id, a lane, or the name of a graph or fragment.
pub fn is_segment(name: &str) -> bool {
    name.len() <= MAX_SEGMENT
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
}

/// `text` on one line, with whatever could steer a terminal or reorder the line written as an escape.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders(c) || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// The start of `text`, printable and in backticks.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("`{}…`", printable(&text[..end])),
        None => format!("`{}`", printable(text)),
    }
}

/// The first `most` of `items`, and a count of the rest.
pub fn listed<T: Display>(items: impl ExactSizeIterator<Item = T>, most: usize) -> String {
    let rest = items.len().saturating_sub(most);
    let shown = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if rest == 0 { shown } else { format!("{shown} and {rest} more") }
}

/// The end of a message about the unknown `name`: the nearest of `known`, or nothing if none is near.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    if name.len() > MAX_SEGMENT {
        return String::new();
    }
    nearest(name, known).map(|near| format!("; did you mean {}?", quoted(near))).unwrap_or_default()
}

/// Like [`did_you_mean`] for a short fixed set, which is listed when none of it is near.
pub fn choose_from(name: &str, known: &[&str]) -> String {
    let nearest = did_you_mean(name, known.iter().copied().take(100));
    if nearest.is_empty() && !known.is_empty() {
        format!("; choose from {}", listed(known.iter(), 40))
    } else {
        nearest
    }
}

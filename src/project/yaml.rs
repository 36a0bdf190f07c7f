//! Reads the YAML that users write, with errors that give the file and the line.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::model::failure::failure;
use crate::model::text::{odd_space_note, with_line_feeds};

/// No config or role comes near this.
const SIZE_LIMIT: usize = 1 << 20;

/// What other tools call some of the keys.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("canonical_branch", "target"),
    ("concurrency", "max_workers"),
    ("max_agents", "max_workers"),
    ("max_agents_per_lead", "max_children"),
    ("max_concurrent", "max_workers"),
    ("max_parallel", "max_workers"),
    ("quality_gates", "gates"),
    ("workers", "max_workers"),
];

/// `None` for a file with nothing but comments.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<Option<T>> {
    let file = path.display();
    if text.len() > SIZE_LIMIT {
        return Err(failure(format!("{file} is larger than 1 MiB"), "is it the right file?"));
    }
    let text = &with_line_feeds(text);
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| match error.original_error() {
        serde_saphyr::Error::SerdeUnknownField { field, expected, location } => failure(
            format!("{file}, line {}: unknown key `{field}`{}", location.line(), odd_space_note(text)),
            match likeliest_key(field, expected) {
                Some(key) => format!("did you mean `{key}`?"),
                None => format!("the keys here are: {}", expected.join(", ")),
            },
        ),
        cause => {
            let line =
                error.location().and_then(|at| text.lines().nth(usize::try_from(at.line()).ok()?.checked_sub(1)?));
            let hint = line.map_or_else(|| "correct the file".to_owned(), |line| format!("correct `{}`", line.trim()));
            let what = match cause {
                serde_saphyr::Error::InvalidScalar { ty, location } if ty.starts_with('u') => {
                    format!("line {} needs a whole number, with no sign or quotes", location.line())
                }
                _ => error.to_string(),
            };
            failure(format!("{file}: {what}{}", odd_space_note(text)), hint)
        }
    })
}

/// Many keys start alike, so they are compared by the edits between them, and a shared start counts for nothing more.
fn likeliest_key<'a>(given: &str, keys: &[&'a str]) -> Option<&'a str> {
    let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let others = OTHER_NAMES.iter().copied().filter(|(_, key)| keys.contains(key));
    let names = keys.iter().map(|key| (*key, *key)).chain(others);
    names
        .map(|(name, key)| (strsim::normalized_damerau_levenshtein(&letters(given), &letters(name)), key))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, key)| key)
}

//! Reads the YAML that users write, with errors that give the file and the line.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::model::failure::{failure, nearest};

/// No config or role comes near this.
const SIZE_LIMIT: usize = 1 << 20;

/// `None` for a file with nothing but comments.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<Option<T>> {
    let file = path.display();
    if text.len() > SIZE_LIMIT {
        return Err(failure(format!("{file} is larger than 1 MiB"), "is it the right file?"));
    }
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| match error.original_error() {
        serde_saphyr::Error::SerdeUnknownField { field, expected, location } => failure(
            format!("{file}, line {}: unknown key `{field}`", location.line()),
            match nearest(field, expected.iter().copied()) {
                Some(key) => format!("did you mean `{key}`?"),
                None => format!("the keys here are: {}", expected.join(", ")),
            },
        ),
        _ => {
            let line =
                error.location().and_then(|at| text.lines().nth(usize::try_from(at.line()).ok()?.checked_sub(1)?));
            let hint = line.map_or_else(|| "correct the file".to_owned(), |line| format!("correct `{}`", line.trim()));
            failure(format!("{file}: {error}"), hint)
        }
    })
}

//! Three-way merge of one file that resolves independent edits and declines everything else.
//!
//! A merge by lines comes first. Where that conflicts, each version is read as an [`outline`] of lists and entries,
//! and the outlines are merged. Either result must then pass the [`checks`].

mod align;
mod checks;
mod combine;
mod encoding;
mod file_kind;
mod layout;
mod lines;
mod markdown;
mod order;
mod outline;
mod reader;
mod requirements;
mod scope;
mod syntax;
#[cfg(test)]
mod tests;
mod versions;

use encoding::Encoding;
use file_kind::{FileKind, Language};
use lines::Overlap;
use reader::Document;
use versions::Versions;

pub use file_kind::is_lock_file;

const MAX_MEBIBYTES: usize = 2;
const MAX_LINES: usize = 100_000;

/// Why a file was not merged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    #[error("a lock file is regenerated, not merged")]
    LockFile,
    #[error("the file is binary")]
    Binary,
    #[error("the file is larger than {MAX_MEBIBYTES} MiB or {MAX_LINES} lines")]
    TooLarge,
    #[error("the file is nested too deeply")]
    TooDeep,
    #[error("both sides changed the same lines")]
    SameLines,
    #[error("both sides changed the same lines, and one version does not parse")]
    InputDoesNotParse,
    #[error("both sides changed `{0}`")]
    BothChanged(String),
    #[error("one side removed `{0}` and the other changed it")]
    RemovedAndChanged(String),
    #[error("one side removed `{0}` and the other uses it")]
    RemovedAndUsed(String),
    #[error("both sides reworked the file, and their edits meet")]
    BothReworked,
    #[error("both sides define `{0}`")]
    DefinedTwice(String),
    #[error("the edits leave the place of `{0}` unclear")]
    UnclearOrder(String),
    #[error("the merged file would not parse")]
    ResultDoesNotParse,
}

/// Merges two edits of `base`, which is empty for a file that both sides added. `path` only selects the rules.
pub fn merge(path: &str, base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>, Declined> {
    if ours != theirs && is_lock_file(path) {
        return Err(Declined::LockFile);
    }
    let files = Versions { base, ours, theirs };
    if let Some(file) = files.pick() {
        return Ok(file.to_vec());
    }
    files.try_map(admit)?;
    let (encoding, texts) = Encoding::strip(files);
    let merged = merge_text(FileKind::of(path), texts.as_ref().map(Vec::as_slice))?;
    Ok(encoding.apply(&merged))
}

/// Whether `text` is well formed, or `None` if it cannot be told: no parser for the language, or past the limits.
pub fn parses(path: &str, text: &[u8]) -> Option<bool> {
    let FileKind::Source(language) = FileKind::of(path) else { return None };
    if admit(text) == Err(Declined::TooLarge) {
        return None;
    }
    let text = encoding::normalize(text);
    Some(Document::read(language, &String::from_utf8_lossy(&text)).ok()?.is_well_formed())
}

fn admit(file: &[u8]) -> Result<(), Declined> {
    if file.len() > MAX_MEBIBYTES << 20 || lines::split(file).count() > MAX_LINES {
        Err(Declined::TooLarge)
    } else if file.contains(&0) {
        Err(Declined::Binary)
    } else {
        Ok(())
    }
}

fn merge_text(kind: FileKind, texts: Versions<&[u8]>) -> Result<Vec<u8>, Declined> {
    let by_lines = |overlap| lines::merge(texts, overlap).ok_or(Declined::SameLines);
    match kind {
        FileKind::Source(language) => merge_source(language, texts),
        FileKind::Changelog => merge_source(Language::Changelog, texts).or_else(|_| by_lines(Overlap::KeepBlocks)),
        FileKind::Records => by_lines(Overlap::KeepLines),
        FileKind::Requirements => requirements::merge(texts),
        FileKind::Other => by_lines(Overlap::KeepFuller),
    }
}

fn merge_source(language: Language, bytes: Versions<&[u8]>) -> Result<Vec<u8>, Declined> {
    let texts = bytes.map(String::from_utf8_lossy);
    let documents = texts.as_ref().try_map(|text| Document::read(language, text))?;
    let inputs = checks::Inputs::new(language, documents.as_ref());

    let by_lines = lines::merge(bytes, Overlap::Conflict)
        .map(|merged| inputs.check_line_merge(&String::from_utf8_lossy(&merged)).map(|()| merged));
    let by_outline = || {
        // An outline holds decoded text, so it cannot give back bytes that are not UTF-8.
        bytes.try_map(str::from_utf8).map_err(|_| Declined::SameLines)?;
        let merged = combine::merge(inputs.outlines()?)?;
        inputs.check_outline_merge(&merged).map(|()| merged.into_bytes())
    };
    match by_lines {
        Some(checked) => checked.or_else(|reason| by_outline().map_err(|_| reason)),
        None => by_outline(),
    }
}

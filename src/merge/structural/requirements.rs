//! pip's requirements files, in which each line names one package.

use std::collections::HashMap;

use super::Declined;
use super::lines::{self, Overlap};
use super::versions::Versions;

pub fn merge(texts: Versions<&[u8]>) -> Result<Vec<u8>, Declined> {
    // Indented hashes and comments belong to the line above them, and mean that a tool has compiled the file.
    let is_compiled = |text| lines::split(text).any(|line| line.starts_with(b" ") && !line.trim_ascii().is_empty());
    let overlap =
        if [texts.ours, texts.theirs].into_iter().any(is_compiled) { Overlap::KeepFuller } else { Overlap::KeepLines };
    let merged = lines::merge(texts, overlap).ok_or(Declined::SameLines)?;
    let sides = [texts.ours, texts.theirs].map(mentions);
    let is_doubled =
        |(name, times): &(String, usize)| sides.iter().all(|side| side.get(name).is_none_or(|known| known < times));
    mentions(&merged)
        .into_iter()
        .filter(is_doubled)
        .min()
        .map_or(Ok(merged), |(name, _)| Err(Declined::DefinedTwice(name)))
}

/// How many lines name each package, however they spell it.
fn mentions(text: &[u8]) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for line in String::from_utf8_lossy(text).lines().filter(|line| line.starts_with(char::is_alphanumeric)) {
        let (name, rest) =
            line.split_at(line.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(line.len()));
        let is_url = rest.starts_with(['+', ':', '/']);
        let name = if is_url { line.to_owned() } else { name.to_lowercase().replace(['_', '.'], "-") };
        *counts.entry(name).or_default() += 1;
    }
    counts
}

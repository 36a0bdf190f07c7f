//! Byte order mark, line endings and final newline: taken off before a merge and put back after it.

use super::versions::Versions;

const BOM: &[u8] = b"\xEF\xBB\xBF";

pub struct Encoding {
    bom: bool,
    crlf: bool,
    final_newline: bool,
}

impl Encoding {
    /// The encoding that the result should have, and the three texts without theirs.
    pub fn strip(files: Versions<&[u8]>) -> (Self, Versions<Vec<u8>>) {
        // Mixed endings could not be put back, so they stay in the text.
        let uniform = files.all(|file| line_endings(file).is_some());
        let encoding = Self {
            bom: vote(files, |file| (!file.is_empty()).then(|| file.starts_with(BOM))),
            crlf: uniform && vote(files, |file| line_endings(file).filter(|_| file.contains(&b'\n'))),
            final_newline: vote(files, |file| file.last().map(|&last| last == b'\n')),
        };
        (encoding, files.map(if uniform { normalize } else { terminated }))
    }

    pub fn apply(&self, text: &[u8]) -> Vec<u8> {
        let text = if self.final_newline { text } else { without_ending(text) };
        let newline: &[u8] = if self.crlf { b"\r\n" } else { b"\n" };
        let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').collect();
        [if self.bom { BOM } else { b"" }, &lines.join(newline)].concat()
    }
}

/// The text with no byte order mark and with every line ended by LF.
pub fn normalize(file: &[u8]) -> Vec<u8> {
    let text = terminated(file);
    let pieces: Vec<&[u8]> = super::lines::split(&text).flat_map(|line| [without_ending(line), b"\n"]).collect();
    pieces.concat()
}

fn terminated(file: &[u8]) -> Vec<u8> {
    let text = file.strip_prefix(BOM).unwrap_or(file);
    [text, if text.is_empty() || text.ends_with(b"\n") { b"" } else { b"\n" }].concat()
}

fn without_ending(text: &[u8]) -> &[u8] {
    text.strip_suffix(b"\r\n").or_else(|| text.strip_suffix(b"\n")).unwrap_or(text)
}

/// Whether the lines end in CRLF, or `None` if only some do.
fn line_endings(file: &[u8]) -> Option<bool> {
    let mut endings =
        super::lines::split(file).filter(|line| line.ends_with(b"\n")).map(|line| line.ends_with(b"\r\n"));
    let first = endings.next().unwrap_or(false);
    endings.all(|crlf| crlf == first).then_some(first)
}

/// Merges a property on which a version may have no opinion.
fn vote(files: Versions<&[u8]>, opinion: impl Fn(&[u8]) -> Option<bool>) -> bool {
    let Versions { base, ours, theirs } = files.map(opinion);
    Versions { base, ours: ours.or(base), theirs: theirs.or(base) }.pick_or_ours().unwrap_or(false)
}

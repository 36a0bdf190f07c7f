//! Follows a file to which an agent CLI appends one record to a line.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

/// Yields each whole line once. `None` means only that there is no more yet, and the file need not exist yet.
pub struct GrowingFile {
    path: PathBuf,
    file: Option<BufReader<File>>,
    /// A line that is still being written.
    unfinished: Vec<u8>,
}

impl GrowingFile {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), file: None, unfinished: Vec::new() }
    }

    /// Leaves out what the file holds already.
    pub fn from_now_on(path: PathBuf) -> Self {
        let at_end = File::open(&path).and_then(|mut file| file.seek(SeekFrom::End(0)).map(|_| file));
        Self { file: at_end.ok().map(BufReader::new), ..Self::new(path) }
    }
}

impl Iterator for GrowingFile {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        if self.file.is_none() {
            self.file = File::open(&self.path).ok().map(BufReader::new);
        }
        self.file.as_mut()?.read_until(b'\n', &mut self.unfinished).ok()?;
        self.unfinished.pop_if(|byte| *byte == b'\n')?;
        Some(String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_line_comes_once_and_only_when_it_is_whole() {
        let dir = tempfile::tempdir().unwrap();
        let mut lines = GrowingFile::new(dir.path().join("record"));
        assert_eq!(lines.next(), None);
        let mut file = File::create(dir.path().join("record")).unwrap();
        file.write_all(b"one\ncaf\xc3").unwrap();
        assert_eq!(Vec::from_iter(&mut lines), ["one"]);
        file.write_all(b"\xa9\n").unwrap();
        assert_eq!(Vec::from_iter(&mut lines), ["caf\u{e9}"]);
    }
}

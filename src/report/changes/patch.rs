//! Reads the output of `git diff-tree -z --raw --patch`.

use serde::Serialize;

use crate::model::text::{head, printable};

const LINE_LIMIT: usize = 2000;

#[derive(Debug, Serialize)]
pub struct File {
    pub path: String,
    pub renamed_from: Option<String>,
    pub status: FileStatus,
    /// What the lines cannot show, such as a new mode.
    pub note: Option<String>,
    pub added: usize,
    pub removed: usize,
    pub lines: Vec<Line>,
    /// How many more lines there are than are shown.
    pub omitted: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileStatus {
    Added,
    Deleted,
    Renamed,
    Changed,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub kind: LineKind,
    /// In the old file for a removed line, and otherwise in the new.
    pub number: u32,
    pub text: String,
    /// If the line was edited: its text in pieces, of which every second one differs from its counterpart's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pieces: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    /// Starts a hunk, and names the function that it is in.
    Hunk,
    Same,
    Added,
    Removed,
}

pub fn parse(output: &str) -> Vec<File> {
    let (records, patch) = output.split_once("\0\0").unwrap_or((output, ""));
    let mut files = list_files(records);
    let mut remaining = files.iter_mut();
    let (mut current, mut header, mut numbers) = (None, "", None);
    for line in patch.lines() {
        if line.starts_with("diff --git ") {
            // A file that changes its type comes as a deletion and an addition, under the same header.
            if std::mem::replace(&mut header, line) != line {
                current = remaining.next();
            }
            numbers = None;
        } else if let Some(file) = &mut current {
            file.take(line, &mut numbers);
        }
    }
    files
}

fn list_files(records: &str) -> Vec<File> {
    let mut fields = records.split('\0');
    let next_file = || {
        let record: Vec<&str> = fields.next()?.strip_prefix(':')?.split(' ').collect();
        let status = match record.get(4)?.chars().next()? {
            'A' => FileStatus::Added,
            'D' => FileStatus::Deleted,
            'R' => FileStatus::Renamed,
            _ => FileStatus::Changed,
        };
        let mut path = || fields.next().map(|path| visible(&path.replace('\n', "\\n")));
        let renamed_from = if status == FileStatus::Renamed { path() } else { None };
        let changes_mode = record[0] != record[1] && !record[..2].contains(&"000000");
        let note = changes_mode.then(|| format!("mode {} → {}", record[0], record[1]));
        Some(File { path: path()?, renamed_from, status, note, added: 0, removed: 0, lines: Vec::new(), omitted: 0 })
    };
    std::iter::from_fn(next_file).collect()
}

fn visible(text: &str) -> String {
    printable(&head(text, LINE_LIMIT)).into_owned()
}

impl File {
    /// `numbers` are those of the next old and new lines, once a hunk has begun.
    fn take(&mut self, line: &str, numbers: &mut Option<(u32, u32)>) {
        let mut push =
            |kind, number, text: &str| self.lines.push(Line { kind, number, text: visible(text), pieces: Vec::new() });
        if let Some((ranges, function)) = line.strip_prefix("@@ -").and_then(|rest| rest.split_once(" @@")) {
            let mut starts = ranges.split(" +").map(|range| range.split(',').next()?.parse().ok());
            *numbers = starts.next().flatten().zip(starts.next().flatten());
            return push(LineKind::Hunk, numbers.map_or(0, |(_, new)| new), function.trim());
        }
        let Some((old, new)) = numbers else {
            if line.starts_with("Binary files ") {
                self.note = Some("binary".to_owned());
            }
            return;
        };
        match line.split_at_checked(1).unwrap_or((" ", "")) {
            ("+", text) => {
                push(LineKind::Added, *new, text);
                (*new, self.added) = (*new + 1, self.added + 1);
            }
            ("-", text) => {
                push(LineKind::Removed, *old, text);
                (*old, self.removed) = (*old + 1, self.removed + 1);
            }
            (" ", text) => {
                push(LineKind::Same, *new, text);
                (*old, *new) = (*old + 1, *new + 1);
            }
            _ => {}
        }
    }

    /// Keeps the first `limit` lines, and marks what differs within those that were edited.
    pub(super) fn show_only(&mut self, limit: usize) {
        self.omitted = self.lines.len().saturating_sub(limit);
        self.lines.truncate(limit);
        super::edits::mark(&mut self.lines);
    }
}

//! Collects every problem of a load, so that all are reported together.

use std::fmt;

use serde::Serialize;

use crate::graph::words::printable;

/// The most errors, and the most warnings, that are listed.
pub const MAX_LISTED: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub file: String,
    /// From 1. It is absent when the fault is with the file as a whole.
    pub line: Option<u32>,
    pub node: Option<String>,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let node = self.node.as_ref().map(|node| format!("node {node}: ")).unwrap_or_default();
        f.write_str(&printable(&format!("{}{line}: {node}{}", self.file, self.message)))
    }
}

/// A line of one of the files that were read.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    file: u32,
    line: u32,
}

impl Site {
    pub fn at_line(self, line: usize) -> Self {
        Self { line: line as u32, ..self }
    }
}

#[derive(Default)]
pub struct Report {
    files: Vec<String>,
    errors: Vec<Problem>,
    error_count: usize,
    warnings: Vec<Problem>,
    /// The node that new problems belong to.
    node: Option<String>,
    /// Whether `x-` keys and keys that hold anchors are errors too.
    pub refuses_extra_keys: bool,
}

impl Report {
    /// The site of the file as a whole.
    pub fn add_file(&mut self, name: &str) -> Site {
        self.files.push(name.to_owned());
        Site { file: self.files.len() as u32 - 1, line: 0 }
    }

    /// Says which node the next problems belong to, and returns the one before.
    pub fn about(&mut self, node: Option<&str>) -> Option<String> {
        std::mem::replace(&mut self.node, node.map(|id| id[..id.floor_char_boundary(1000)].to_owned()))
    }

    pub fn error(&mut self, site: Site, message: impl Into<String>) {
        self.error_count += 1;
        if !self.is_full() {
            self.errors.push(self.problem(site, message.into()));
        }
    }

    pub fn warn(&mut self, site: Site, message: impl Into<String>) {
        if self.warnings.len() < MAX_LISTED {
            self.warnings.push(self.problem(site, message.into()));
        }
    }

    /// Counts the errors that are not listed too.
    pub fn error_count(&self) -> usize {
        self.error_count
    }

    pub fn is_full(&self) -> bool {
        self.errors.len() == MAX_LISTED
    }

    /// The value with the warnings or, if there are any, the errors. `value` is absent only after an error.
    pub fn finish<T>(self, value: Option<T>) -> Result<(T, Vec<Problem>), Vec<Problem>> {
        let sorted = |mut problems: Vec<Problem>| {
            let is_cut_short = problems.len() == MAX_LISTED;
            problems.sort();
            problems.dedup();
            if is_cut_short {
                let message = format!("only the first {MAX_LISTED} problems are listed");
                problems.push(Problem { file: self.files[0].clone(), line: None, node: None, message });
            }
            problems
        };
        match value {
            Some(value) if self.errors.is_empty() => Ok((value, sorted(self.warnings))),
            _ => Err(sorted(self.errors)),
        }
    }

    fn problem(&self, site: Site, message: String) -> Problem {
        let file = self.files[site.file as usize].clone();
        Problem { file, line: (site.line > 0).then_some(site.line), node: self.node.clone(), message }
    }
}

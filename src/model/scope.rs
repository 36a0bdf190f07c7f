//! The files that a task is meant to change.

use std::path::Path;

use globset::{Glob, GlobBuilder};
use serde::{Deserialize, Serialize};

use super::failure::failure;

/// Paths, folders and globs, from the top of the repository. An empty scope sets no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope(Vec<String>);

fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).literal_separator(true).build()
}

/// What comes before a pattern's first wildcard and after its last, if it has any.
fn fixed_ends(pattern: &str) -> Option<(&str, &str)> {
    Some((
        &pattern[..pattern.find(['*', '?', '[', '{'])?],
        &pattern[pattern.rfind(['*', '?', ']', '}']).map_or(0, |at| at + 1)..],
    ))
}

fn covers(pattern: &str, path: &str) -> bool {
    let matches = |glob: Glob| {
        let matcher = glob.compile_matcher();
        Path::new(path).ancestors().any(|part| matcher.is_match(part))
    };
    Path::new(path).starts_with(pattern) || (fixed_ends(pattern).is_some() && glob(pattern).is_ok_and(matches))
}

/// Errs towards yes, since the cost of that is only a wait.
fn may_share_a_file(a: &str, b: &str) -> bool {
    match (fixed_ends(a), fixed_ends(b)) {
        (None, None) => covers(a, b) || covers(b, a),
        (Some((a_start, a_end)), Some((b_start, b_end))) => {
            (a_start.starts_with(b_start) || b_start.starts_with(a_start))
                && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
        }
        (Some((start, _)), None) => {
            let may_be_folder_below = a.contains("**") && b.starts_with(start) && Path::new(b).extension().is_none();
            covers(a, b) || Path::new(start).starts_with(b) || may_be_folder_below
        }
        (None, Some(_)) => may_share_a_file(b, a),
    }
}

impl Scope {
    pub fn new(patterns: &[String]) -> anyhow::Result<Self> {
        let mut scope = Vec::new();
        for given in patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty()) {
            if given.starts_with('/') || given.split('/').any(|part| part == "..") {
                return Err(failure(
                    format!("`{given}` is outside the repository"),
                    "give --files from the top of the repository",
                ));
            }
            glob(given)?;
            let parts: Vec<&str> = given.split('/').filter(|part| !["", "."].contains(part)).collect();
            scope.push(if parts.is_empty() { "**".to_owned() } else { parts.join("/") });
        }
        Ok(Self(scope))
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    pub fn outside(&self, paths: &[String]) -> Vec<String> {
        let is_inside = |path: &str| self.0.is_empty() || self.0.iter().any(|pattern| covers(pattern, path));
        paths.iter().filter(|path| !is_inside(path)).cloned().collect()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|a| other.0.iter().any(|b| may_share_a_file(a, b)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(pattern: &str) -> Scope {
        Scope::new(&[pattern.to_owned()]).unwrap()
    }

    #[test]
    fn scopes_overlap_when_they_may_share_a_file() {
        let cases = [
            ("src/", "./src/a.rs", true),
            ("src/a", "src/ab", false),
            ("src/*.rs", "src/a.rs", true),
            ("src/*.rs", "src/a.md", false),
            ("src/**", "src/*.rs", true),
            ("src/*.rs", "src", true),
            ("**/*.rs", "src/cli", true),
            ("*.md", "*.rs", false),
            ("docs/**", "src/**", false),
            (".", "a.txt", true),
        ];
        for (a, b, expected) in cases {
            assert_eq!(
                (scope(a).overlaps(&scope(b)), scope(b).overlaps(&scope(a))),
                (expected, expected),
                "{a} and {b}"
            );
        }
    }

    #[test]
    fn a_folder_or_a_glob_covers_what_is_below_it() {
        let paths = ["src/a/b.rs", "src2/c.rs", "app/[id]/page.tsx"].map(str::to_owned);
        assert_eq!(scope("src").outside(&paths), paths[1..]);
        assert_eq!(scope("src*/*").outside(&paths), paths[2..]);
        assert_eq!(scope("app/[id]").outside(&paths), paths[..2]);
    }
}

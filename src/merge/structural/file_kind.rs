//! Which rules a path gets.

use super::syntax::{self, Grammar};

const LOCK_FILES: &[&str] = &[
    "go.sum",
    "go.work.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.resolved",
    "packages.lock.json",
    "pnpm-lock.yaml",
    "pylock.toml",
];
const LOCK_SUFFIXES: &[&str] = &[".lock", ".lockb", ".lockfile", ".lock.hcl"];
const CHANGELOG_STEMS: &[&str] =
    &["changelog", "changes", "history", "news", "releases", "release-notes", "release_notes", "releasenotes"];

#[derive(Clone, Copy)]
pub enum Language {
    Syntax(&'static Grammar),
    Markdown,
    /// Markdown, or prose near enough to it, in which whatever either side adds is kept.
    Changelog,
}

#[derive(Clone, Copy)]
pub enum FileKind {
    Source(Language),
    Changelog,
    /// One independent record per line.
    Records,
    Requirements,
    Other,
}

impl FileKind {
    pub fn of(path: &str) -> Self {
        let name = file_name(path);
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        let syntax = |grammar| Self::Source(Language::Syntax(grammar));
        match extension {
            "" | "md" | "markdown" | "rst" | "txt" if CHANGELOG_STEMS.contains(&stem) => Self::Changelog,
            "txt" | "in" if lists_requirements(path, stem) => Self::Requirements,
            "md" | "markdown" => Self::Source(Language::Markdown),
            "rs" => syntax(&syntax::RUST),
            "go" => syntax(&syntax::GO),
            "py" | "pyi" => syntax(&syntax::PYTHON),
            "js" | "jsx" | "mjs" | "cjs" => syntax(&syntax::JAVASCRIPT),
            "ts" | "mts" | "cts" => syntax(&syntax::TYPESCRIPT),
            "tsx" => syntax(&syntax::TSX),
            "json" | "jsonc" => syntax(&syntax::JSON),
            "toml" => syntax(&syntax::TOML),
            "yaml" | "yml" => syntax(&syntax::YAML),
            "jsonl" | "ndjson" => Self::Records,
            _ if extension.ends_with("ignore") => Self::Records,
            _ => Self::Other,
        }
    }
}

/// Whether a package manager writes this file, so that it must be regenerated and never merged.
pub fn is_lock_file(path: &str) -> bool {
    let name = file_name(path);
    LOCK_FILES.contains(&name.as_str()) || LOCK_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

fn lists_requirements(path: &str, stem: &str) -> bool {
    let mut words = stem.split(['-', '_', '.']).chain(path.rsplit('/').nth(1));
    words.any(|word| ["requirements", "constraints"].contains(&word))
}

fn file_name(path: &str) -> String {
    path.rsplit_once('/').map_or(path, |(_, name)| name).to_ascii_lowercase()
}

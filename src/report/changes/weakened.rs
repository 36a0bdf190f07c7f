//! Finds the tests that a diff deletes, skips or weakens: the ways to turn a gate green without mending anything.
//!
//! It goes by the idioms of common test frameworks, and does not parse. It says where to look, and proves nothing.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::patch::{File, FileStatus, Line, LineKind};
use crate::model::text::one_line;

const LIMIT: usize = 200;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub path: String,
    /// The place in `Changes::files`, and in that file's lines.
    pub file: usize,
    pub line: usize,
    /// The test's name, or the line.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    #[strum(to_string = "Test deleted")]
    Deleted,
    #[strum(to_string = "Test skipped")]
    Skipped,
    #[strum(to_string = "Check removed")]
    Weakened,
    #[strum(to_string = "Check changed")]
    Changed,
}

macro_rules! patterns {
    ($($name:ident = $pattern:expr;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));)*
    };
}

patterns! {
    TEST_PATH = r"(^|[/_.-])([Tt]ests?|specs?)([/_.-]|$)|[a-z](Tests?|Spec)\.\w+$|\.bats$";
    DECLARATION = r#"(?x)^\s*(?:
        (?:async\s+)?def\s+(test\w*) | func\s+((?:Test|Fuzz|test)\w*) | (?:public\s+)?(?:function\s+)?(test\w+)\s*\(\)\s*[{:]
        | (?:x?it|x?test|@test)(?:\.\w+)?[\s(]+["'`](.+?)["'`]\s*(?:[,{]|do\b) | TEST(?:_F|_P|_CASE)?\((.+)\) )"#;
    TEST_ATTRIBUTE = r"^\s*(#\[(\w+::)*(rs)?test\b|@(Parameterized)?Test\b|\[(Fact|Theory|Test|TestMethod)\b)";
    FUNCTION = r"\b(?:fn|fun|func|void|Task)\s+(\w+)";
    SKIP = r"(?x)\#\[ignore\b | \bpytest\.(mark\.)?(skip|skipif|xfail)\b | @(unittest\.)?(skip|expectedFailure) | \.skipTest\(
        | \b(it|test|describe|suite)\.(skip|only|todo|fixme)\b | ^\s*(xit|xtest|xdescribe|fit|fdescribe)\s*\(?\s*[\x22'`]
        | \b[tb]\.Skip(f|Now)?\( | @(Disabled|Ignore)\b | \bGTEST_SKIP\b | \bXCTSkip | \bskip:\s*(true|[\x22'])
        | ^\s*skip(\s+[\x22']|\s*$)";
    ASSERTION = r"(?x)\b(assert|prop_assert|XCTAssert|ASSERT_|EXPECT_)\w* | \bAssert\. | (^|[^.\w])expect\w*[\s(] | \.should\b
        | \bt\.(Error|Fatal|Fail) | \brequire\.[A-Z] | \bpytest\.raises\b";
    COMMENT = r"^\s*(//|/\*|\*\s|#($|[^\[])|(import|from|use)\s)";
}

fn is_code(line: &Line) -> bool {
    line.kind != LineKind::Hunk && !COMMENT.is_match(&line.text)
}

/// Rust keeps tests beside the code.
fn may_hold_tests(file: &File) -> bool {
    !file.path.ends_with(".md") && (is_test_file(file) || file.path.ends_with(".rs"))
}

fn is_test_file(file: &File) -> bool {
    TEST_PATH.is_match(file.renamed_from.as_ref().unwrap_or(&file.path))
}

/// The tests that one side of the diff declares, by the line's index. `side` is `Removed` for the old file.
fn declarations(lines: &[Line], side: LineKind) -> Vec<(usize, &str)> {
    let mut follows_attribute = false;
    let on_side = lines.iter().enumerate().filter(|(_, line)| line.kind == side || line.kind == LineKind::Same);
    let declared = on_side.filter(|(_, line)| is_code(line)).filter_map(|(index, line)| {
        follows_attribute |= TEST_ATTRIBUTE.is_match(&line.text);
        let function = follows_attribute.then(|| FUNCTION.captures(&line.text)).flatten();
        let name = function.or_else(|| DECLARATION.captures(&line.text))?.iter().skip(1).flatten().next()?;
        follows_attribute = false;
        Some((index, name.as_str()))
    });
    declared.collect()
}

fn without_spaces(line: &Line) -> String {
    line.text.split_whitespace().collect()
}

/// All that one side of the diff has, so that what only moved is not taken for new or lost.
fn texts<'a>(files: impl Iterator<Item = &'a File>, side: LineKind) -> HashSet<String> {
    files.flat_map(|file| &file.lines).filter(|line| line.kind == side).map(without_spaces).collect()
}

pub fn find(files: &[File]) -> Vec<Finding> {
    let suspects = || files.iter().enumerate().filter(|(_, file)| may_hold_tests(file));
    let kept = suspects().flat_map(|(_, file)| declarations(&file.lines, LineKind::Added)).map(|(_, name)| name);
    let added = Additions { tests: kept.collect(), lines: texts(suspects().map(|(_, file)| file), LineKind::Added) };
    let mut findings = Vec::new();
    for (index, file) in suspects() {
        findings.extend(in_file(file, &added).into_iter().map(|(kind, line, text)| Finding {
            kind,
            path: file.path.clone(),
            file: index,
            line,
            text: one_line(&text, 200),
        }));
    }
    findings.sort_by_key(|finding| (finding.kind, finding.file, finding.line));
    findings.truncate(LIMIT);
    findings
}

struct Additions<'a> {
    tests: HashSet<&'a str>,
    lines: HashSet<String>,
}

fn in_file(file: &File, added: &Additions) -> Vec<(FindingKind, usize, String)> {
    let lines = &file.lines;
    let (old, new) = (declarations(lines, LineKind::Removed), declarations(lines, LineKind::Added));
    let new_places: HashSet<usize> = new.iter().map(|(index, _)| *index).collect();
    let is_renamed = |index: usize| new_places.contains(&(index + 1)) && lines[index + 1].kind == LineKind::Added;
    let deleted = old.iter().filter(|(index, name)| !added.tests.contains(name) && !is_renamed(*index));
    let mut found: Vec<_> = deleted.map(|(index, name)| (FindingKind::Deleted, *index, name.to_string())).collect();
    if !found.is_empty() && file.status == FileStatus::Deleted {
        return found;
    }
    if is_test_file(file) && file.status == FileStatus::Deleted && old.is_empty() {
        return vec![(FindingKind::Deleted, 0, "the whole file".to_owned())];
    }
    if is_test_file(file) && !TEST_PATH.is_match(&file.path) {
        found.push((FindingKind::Deleted, 0, "the file no longer has a test's name".to_owned()));
    }
    let deleted_at: HashSet<usize> = found.iter().map(|(_, index, _)| *index).collect();
    let removed = texts(std::iter::once(file), LineKind::Removed);
    let mut start = 0;
    for hunk in lines.chunk_by(|_, next| next.kind != LineKind::Hunk) {
        let (mut lost, mut gained, mut in_deleted_test) = (Vec::new(), Vec::new(), false);
        for (index, line) in (start..).zip(hunk) {
            in_deleted_test = deleted_at.contains(&index) || (in_deleted_test && line.kind == LineKind::Removed);
            let is_new = || is_code(line) && !removed.contains(&without_spaces(line));
            let is_lost = || is_code(line) && !in_deleted_test && !added.lines.contains(&without_spaces(line));
            match line.kind {
                LineKind::Added if SKIP.is_match(&line.text) && is_new() => {
                    found.push((FindingKind::Skipped, index, line.text.clone()));
                }
                LineKind::Added if ASSERTION.is_match(&line.text) && is_new() => gained.push(line.text.trim()),
                LineKind::Removed if ASSERTION.is_match(&line.text) && is_lost() => lost.push(index),
                _ => {}
            }
        }
        found.extend(lost.iter().enumerate().map(|(place, &index)| match gained.len().cmp(&lost.len()) {
            Ordering::Less => (FindingKind::Weakened, index, lines[index].text.clone()),
            Ordering::Equal => (FindingKind::Changed, index, format!("{} → {}", lines[index].text, gained[place])),
            Ordering::Greater => (FindingKind::Changed, index, lines[index].text.clone()),
        }));
        start += hunk.len();
    }
    found
}

//! Finds secrets that can be told by their shape, or by what stands around them.

use std::ops::Range;

use memchr::memmem;

/// A prefix, and the least that must follow it.
const KEY_PREFIXES: [(&str, usize); 22] = [
    ("sk-ant-", 8),
    ("sk-proj-", 16),
    ("sk_live_", 16),
    ("ghp_", 20),
    ("gho_", 20),
    ("ghu_", 20),
    ("ghs_", 20),
    ("ghr_", 20),
    ("github_pat_", 20),
    ("glpat-", 20),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("GOCSPX-", 20),
    ("xoxa-", 10),
    ("xoxb-", 10),
    ("xoxe-", 10),
    ("xoxp-", 10),
    ("xoxr-", 10),
    ("xoxs-", 10),
    ("xapp-1-", 10),
    ("pypi-AgE", 20),
];
/// These also start ordinary names, so what follows must look random.
const COMMON_PREFIXES: [&str; 3] = ["sk-", "npm_", "hf_"];
/// Names of secrets that have no shape of their own.
const LABELS: [&str; 4] = ["aws_secret_access_key", "aws_session_token", "SecretAccessKey", "SessionToken"];
const MIN_RANDOM_BYTES: usize = 20;
const MIN_CREDENTIAL_BYTES: usize = 12;
const MIN_PEM_LINE_BYTES: usize = 40;

/// The spans may overlap, and come in no order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for word in runs(text, is_word_byte) {
        if spans.last().is_none_or(|last: &Range<usize>| last.end <= word.start) {
            spans.extend(secret_at(text, without_escape(text, word)));
        }
    }
    spans.extend(memmem::find_iter(text.as_bytes(), "://").filter_map(|at| url_password(text, at + 3)));
    spans.extend(memmem::find_iter(text.as_bytes(), "-----BEGIN ").filter_map(|at| private_key(text, at + 11)));
    spans
}

pub fn is_label(word: &str) -> bool {
    LABELS.iter().any(|label| label.eq_ignore_ascii_case(word))
}

/// The secret that this word is, starts or announces.
fn secret_at(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let word = &text[span.clone()];
    let is_basic = || {
        let before = text[..span.start].trim_end_matches([' ', ':', '"', '\'']);
        word == "Basic" && before.ends_with("uthorization")
    };
    if is_key(word) {
        Some(span)
    } else if word.starts_with("eyJ") {
        let part = |at| text[at..].starts_with('.').then(|| end_of_run(text, at + 1, is_word_byte));
        Some(span.start..part(part(span.end)?)?).filter(|token| token.len() >= 2 * MIN_RANDOM_BYTES)
    } else if word.eq_ignore_ascii_case("bearer") || is_basic() || is_label(word) {
        let separators: &[u8] = if is_label(word) { b" =:\"'\\" } else { b" " };
        let start = end_of_run(text, span.end, |byte| separators.contains(&byte));
        if start == span.end {
            return None;
        }
        let end = end_of_run(text, start, |byte| is_word_byte(byte) || is_base64_byte(byte) || b".~".contains(&byte));
        let value = &text[start..end];
        let is_prose = !value.contains(|c: char| c.is_ascii_digit() || c == '=') && !looks_random(value);
        (value.len() >= MIN_CREDENTIAL_BYTES && !is_prose).then_some(start..end)
    } else {
        None
    }
}

fn is_key(word: &str) -> bool {
    word.len() >= MIN_CREDENTIAL_BYTES
        && (KEY_PREFIXES
            .iter()
            .any(|(prefix, least)| word.strip_prefix(prefix).is_some_and(|rest| rest.len() >= *least))
            || COMMON_PREFIXES.iter().any(|prefix| word.strip_prefix(prefix).is_some_and(looks_random)))
}

/// Names are short words joined by dashes, dots or underscores; keys have a long stretch without one.
fn looks_random(text: &str) -> bool {
    text.split(['-', '_', '.', '/']).any(|stretch| stretch.len() >= MIN_RANDOM_BYTES)
}

/// Leaves out the end of a `\n` or of a terminal colour, which would hide the start of a word.
fn without_escape(text: &str, word: Range<usize>) -> Range<usize> {
    let (before, rest) = (&text[..word.start], &text[word.clone()]);
    let after_escape = match before.as_bytes().last() {
        Some(b'\\') => rest.strip_prefix(['n', 'r', 't']),
        Some(b'[' | b';') => rest.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['m', 'K']),
        _ => None,
    };
    word.end - after_escape.unwrap_or(rest).len()..word.end
}

fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    let end = end_of_run(text, start, |byte| byte.is_ascii_graphic() && !b"/?#\"'\\<>[".contains(&byte));
    let (user, password) = text[start..end].rsplit_once('@')?.0.split_once(':')?;
    let from = start + user.len() + 1;
    (!password.is_empty() && !password.starts_with(['$', '{'])).then_some(from..from + password.len())
}

/// The body of a PEM block, from its first long line. Code that only names the header has no such line.
fn private_key(text: &str, kind_start: usize) -> Option<Range<usize>> {
    let (kind, rest) = text[kind_start..].split_once("-----")?;
    let start = text.len() - rest.len();
    let (body, after) = rest.split_once("-----").unwrap_or((rest, ""));
    let mut lines = runs(body, is_base64_byte).filter(|line| line.len() >= MIN_PEM_LINE_BYTES);
    let first = lines.next().filter(|_| kind.contains("PRIVATE KEY"))?;
    let end =
        if after.starts_with("END") { body.trim_end().len() } else { lines.last().map_or(first.end, |line| line.end) };
    Some(start + first.start..start + end)
}

fn runs(text: &str, wanted: impl Fn(u8) -> bool + Copy) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end_of_run(text, end, |byte| !wanted(byte));
        end = end_of_run(text, start, wanted);
        (start < end).then_some(start..end)
    })
}

fn end_of_run(text: &str, start: usize, wanted: impl Fn(u8) -> bool) -> usize {
    start + text.as_bytes()[start..].iter().take_while(|&&byte| wanted(byte)).count()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_base64_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

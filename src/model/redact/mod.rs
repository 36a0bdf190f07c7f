//! Removes keys and tokens from text before it is stored.

mod shapes;

use std::borrow::Cow;
use std::ffi::OsString;
use std::ops::Range;

use memchr::{memchr, memchr2, memmem};
use serde::de::IgnoredAny;

const MARK: &str = "[redacted]";
const MIN_SECRET_BYTES: usize = 8;
/// A lower-case word below this length, such as `postgres`, is too common to hide.
const MIN_SECRET_WORD_BYTES: usize = 12;
/// How far JSON inside the strings of JSON is decoded.
const MAX_JSON_DEPTH: usize = 3;

/// Knows the secrets of one environment, and the shapes of well-known keys. It has no `Debug`, which would print them.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<memmem::Finder<'static>>,
}

impl Redactor {
    /// Takes the values of the variables whose names look secret.
    pub fn from_env(vars: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let mut forms = Vec::new();
        for (_, value) in vars.into_iter().filter(|(name, _)| is_secret_name(&name.to_string_lossy())) {
            let value = value.to_string_lossy();
            let value = value.trim();
            let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
            if value.len() >= if is_word { MIN_SECRET_WORD_BYTES } else { MIN_SECRET_BYTES } {
                let literal = json_literal(value);
                forms.extend([value.to_owned(), literal[1..literal.len() - 1].to_owned()]);
            }
        }
        forms.sort();
        forms.dedup();
        Self { secrets: forms.iter().map(|form| memmem::Finder::new(form).into_owned()).collect() }
    }

    /// Replaces each secret with `[redacted]`. Valid JSON stays valid: only its strings change.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_at(text, 0)
    }

    fn redact_at<'a>(&self, text: &'a str, depth: usize) -> Cow<'a, str> {
        if depth < MAX_JSON_DEPTH && text.trim_start().starts_with(['{', '[', '"']) && is_json(text) {
            self.redact_json(text, depth)
        } else {
            self.redact_plain(text)
        }
    }

    fn redact_plain<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut spans = shapes::find(text);
        for secret in &self.secrets {
            spans.extend(secret.find_iter(text.as_bytes()).map(|start| start..start + secret.needle().len()));
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        replace(text, spans.into_iter().map(|span| (span, MARK.into())))
    }

    fn redact_json<'a>(&self, json: &'a str, depth: usize) -> Cow<'a, str> {
        let mut is_labelled = false;
        let edits = string_literals(json).filter_map(|span| {
            let literal = &json[span.clone()];
            let redacted = if is_labelled { Some(json_literal(MARK)) } else { self.redact_literal(literal, depth) };
            let value = json[span.end..].trim_start().strip_prefix(':').map(str::trim_start);
            is_labelled =
                shapes::is_label(literal.trim_matches('"')) && value.is_some_and(|value| value.starts_with('"'));
            Some((span, redacted?))
        });
        replace(json, edits)
    }

    /// The literal to put in the place of one that holds a secret.
    fn redact_literal(&self, literal: &str, depth: usize) -> Option<String> {
        let raw = &literal[1..literal.len() - 1];
        let decoded = if raw.contains('\\') { serde_json::from_str(literal).map(Cow::Owned) } else { Ok(raw.into()) };
        match decoded {
            Ok(text) => changed(self.redact_at(&text, depth + 1)).map(|text| json_literal(&text)),
            // Half a surrogate pair, as JavaScript leaves when it shortens a string, is JSON that Rust cannot decode.
            Err(_) => changed(self.redact_plain(raw))
                .map(|raw| Some(format!("\"{raw}\"")).filter(|literal| is_json(literal)).unwrap_or(json_literal(MARK))),
        }
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut parts = name.split(['_', '-']);
    let only_locates = ["_FILE", "_PATH", "_DIR", "_SOCK"].iter().any(|ending| name.ends_with(ending));
    let endings = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"];
    !only_locates
        && !name.starts_with("GIT_CONFIG_KEY_")
        && parts.any(|part| {
            matches!(part, "KEY" | "PASS" | "PAT" | "AUTH" | "COOKIE")
                || endings.iter().any(|ending| part.ends_with(ending))
        })
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn json_literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn changed(text: Cow<'_, str>) -> Option<String> {
    match text {
        Cow::Owned(text) => Some(text),
        Cow::Borrowed(_) => None,
    }
}

/// Where the strings of valid JSON are, with their quotes.
fn string_literals(json: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = at + memchr(b'"', &bytes[at..])?;
        at = start + 1;
        loop {
            at += memchr2(b'"', b'\\', &bytes[at..])? + 1;
            if bytes[at - 1] == b'"' {
                return Some(start..at);
            }
            at += 1;
        }
    })
}

/// Applies edits that are in order and do not overlap.
fn replace(text: &str, edits: impl Iterator<Item = (Range<usize>, String)>) -> Cow<'_, str> {
    let (mut result, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        result.extend([&text[copied..span.start], &replacement]);
        copied = span.end;
    }
    if copied == 0 { text.into() } else { (result + &text[copied..]).into() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn knowing(vars: &[(&str, &str)]) -> Redactor {
        Redactor::from_env(vars.iter().map(|&(name, value)| (name.into(), value.into())))
    }

    /// Keys are put together here so that no secret scanner takes this file for a leak.
    fn key(prefix: &str, length: usize) -> String {
        prefix.chars().chain("A1B2C3".chars().cycle().take(length)).collect()
    }

    #[test]
    fn well_known_keys_are_removed_wherever_they_stand() {
        let jwt = [key("eyJ", 20), key("eyJ", 30), key("", 43)].join(".");
        let prefixes = ["sk-ant-api03-", "sk-proj-", "sk-", "ghp_", "github_pat_", "AIza", "xoxb-", "npm_"];
        for key in prefixes.map(|prefix| key(prefix, 36)).into_iter().chain([key("AKIA", 16), jwt]) {
            for context in ["@", "KEY=@ é", "'@'", r"cut off: \n@\n", "\x1b[01;31m@\x1b[0m", r#"{"a":"x\n@\""}"#] {
                assert_eq!(knowing(&[]).redact(&context.replace('@', &key)), context.replace('@', MARK));
            }
        }
    }

    #[test]
    fn secrets_are_found_by_what_stands_around_them() {
        let pem = |edge: &str| format!("-----{edge} RSA PRIVATE KEY-----");
        for (context, secret) in [
            ("curl -H 'Authorization: Bearer §' x", key("", 24)),
            ("authorization: Basic §", key("", 10) + "=="),
            ("postgres://app:§@db:5432/x", "p@ss:w0rd".into()),
            ("aws_secret_access_key = §\n", key("a/", 38)),
            (r#"{"SecretAccessKey": "§", "b": "c"}"#, key("a/", 38)),
            (&format!("{}\n§\n{}\nafter", pem("BEGIN"), pem("END")), format!("{0}\n{0}\nAB==", key("", 64))),
            (&format!("{}\n§\n(cut off)", pem("BEGIN")), format!("{0}\n{0}", key("", 64))),
        ] {
            assert_eq!(knowing(&[]).redact(&context.replace('§', &secret)), context.replace('§', MARK));
        }
    }

    #[test]
    fn ordinary_text_is_untouched() {
        let redactor = knowing(&[
            ("PWD", "/home/u/project"),
            ("SSH_AUTH_SOCK", "/run/agent.sock"),
            ("GIT_AUTHOR_NAME", "Test Author"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("MAX_THINKING_TOKENS", "10000000"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("SHORT_TOKEN", "a1"),
        ]);
        for text in [
            "task-12 task-1234567890ABCDEF1234567890 4975472c0ffee4975472c0ffee4975472c0ffee12 a1",
            "/home/u/project /run/agent.sock Test Author safe.directory 10000000 postgres",
            "sk-learn-pipeline-refactor-for-version-2 npm_config_registry_for_the_whole_project_1 ASIAN",
            "Bearer authentication/authorization, Bearer $TOKEN, Basic arithmetic1",
            "http://localhost:8080/@me ssh://git@host:22/x https://u:${PASSWORD}@host",
            r#"starts_with("-----BEGIN PRIVATE KEY-----") && ends_with("-----END PRIVATE KEY-----")"#,
            r#"{"url": "http://host:80", "mail": "a@b", "n": 1.0e3, "s": "\u00e9"}"#,
        ] {
            assert!(matches!(redactor.redact(text), Cow::Borrowed(_)), "{}", redactor.redact(text));
        }
    }

    #[test]
    fn values_from_the_environment_are_found_in_any_escaped_form() {
        let redactor = knowing(&[("PGPASSWORD", "pä\"ss/\\word\n"), ("A_KEY", "12345678"), ("b_token", "5678-abcd")]);
        assert_eq!(redactor.redact("x pä\"ss/\\word 12345678-abcd"), "x [redacted] [redacted]");
        assert_eq!(redactor.redact(r#"log: {"a":"pä\"ss/\\word"#), r#"log: {"a":"[redacted]"#);
        assert_eq!(redactor.redact(r#"["p\u00e4\"ss\/\\word",12345678]"#), r#"["[redacted]",12345678]"#);
        assert_eq!(redactor.redact(r#"["12345678 \ud83d"]"#), r#"["[redacted] \ud83d"]"#);
        assert_eq!(redactor.redact(r#"["\u12345678 \ud83d"]"#), r#"["[redacted]"]"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn json_stays_valid_and_loses_the_secret(secret in r#"S[n"\\é,:{}\n1]{7,12}S"#, around in r#"[n"\\ é:/@]{0,8}"#) {
            let text = format!("{around}{secret}{around}");
            let line = json!({"text": text, "inner": json!([text]).to_string(), "n": 1}).to_string();
            let redacted = knowing(&[("API_KEY", &secret)]).redact(&line).into_owned();
            prop_assert!(!redacted.contains('S'), "{redacted}");
            prop_assert_eq!(&serde_json::from_str::<Value>(&redacted).unwrap()["n"], 1);
        }

        #[test]
        fn redacting_twice_changes_nothing_more(text in r"(://|:|@|Bearer |sk-|eyJ|\.|\\n|é| |A1B2C3D4E5F6G7H8){0,20}") {
            let once = knowing(&[]).redact(&text).into_owned();
            prop_assert_eq!(knowing(&[]).redact(&once), once.as_str());
        }
    }
}

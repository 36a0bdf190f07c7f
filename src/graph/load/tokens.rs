//! Finds `{{ … }}` in the text of a file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::report::Site;
use super::tree::Value;
use crate::model::graph::{NodeId, Part, Placeholder, Template};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Input(&'a str),
    Artifact {
        id: &'a str,
        inline: bool,
    },
    Feedback {
        id: &'a str,
        inline: bool,
    },
    With(&'a str),
    /// It starts like `{{ with.NAME }}` but is filtered or wrongly cased.
    BadWith,
    /// It resembles a placeholder, and stays as it is.
    Malformed,
}

impl<'a> Token<'a> {
    pub fn node(self) -> Option<&'a str> {
        if let Self::Artifact { id, .. } | Self::Feedback { id, .. } = self { Some(id) } else { None }
    }
}

pub fn scan(text: &str) -> impl Iterator<Item = (Range<usize>, Token<'_>)> {
    static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{(?i-u:\s*(inputs?|artifacts?|feedback|with)\b)[^{}]*\}\}").expect("the regex is valid")
    });
    CANDIDATE.find_iter(text).map(|found| (found.range(), classify(&text[found.start() + 2..found.end() - 2])))
}

/// The first token anywhere in `value` that is `wanted`, as it was written.
pub fn find<'a>(value: &'a Value, wanted: &impl Fn(Token<'_>) -> bool) -> Option<(Site, &'a str)> {
    match value.text() {
        Some(text) => scan(text).find(|(_, token)| wanted(*token)).map(|(range, _)| (value.site, &text[range])),
        None => value.children().find_map(|child| find(child, wanted)),
    }
}

/// Splits `text` at its placeholders. `{{ with.NAME }}` is one only in the fragment of an expansion.
pub fn template(text: &str, in_expansion: bool) -> Template {
    let (mut parts, mut done) = (Vec::new(), 0);
    for (range, token) in scan(text) {
        let placeholder = match token {
            Token::Input(name) => Placeholder::Input(name.to_owned()),
            Token::Artifact { id, inline: false } => Placeholder::ArtifactPath(NodeId::new(id)),
            Token::Artifact { id, inline: true } => Placeholder::ArtifactText(NodeId::new(id)),
            Token::Feedback { id, .. } => Placeholder::Feedback(NodeId::new(id)),
            Token::With(name) if in_expansion => Placeholder::ItemField(name.to_owned()),
            Token::With(_) | Token::BadWith | Token::Malformed => continue,
        };
        parts.extend([Part::Text(text[done..range.start].to_owned()), Part::Value(placeholder)]);
        done = range.end;
    }
    parts.push(Part::Text(text[done..].to_owned()));
    parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
    Template(parts)
}

fn classify(inside: &str) -> Token<'_> {
    let (reference, filter) = match inside.split_once('|') {
        Some((reference, filter)) => (reference, Some(filter.trim_ascii())),
        None => (inside, None),
    };
    let Some((kind, name)) = reference.trim_ascii().split_once('.') else { return Token::Malformed };
    let is_name = !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._/-".contains(&b));
    let (is_sound, inline) = (is_name && matches!(filter, None | Some("inline")), filter.is_some());
    match kind {
        "inputs" if is_sound => Token::Input(name),
        "artifacts" if is_sound => Token::Artifact { id: name, inline },
        "feedback" if is_sound => Token::Feedback { id: name, inline },
        "with" if is_sound && !inline => Token::With(name),
        _ if kind.eq_ignore_ascii_case("with") => Token::BadWith,
        _ => Token::Malformed,
    }
}

//! A note: one thing that was learnt, for the agents that come later.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::failure::failure;
use super::ids::AgentName;
use super::time::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Project,
    User,
}

/// Written `n-12` for a project's note, and `u-12` for the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "String")]
pub struct NoteId {
    pub owner: Owner,
    pub number: i64,
}

impl fmt::Display for NoteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{}", if self.owner == Owner::User { 'u' } else { 'n' }, self.number))
    }
}

impl FromStr for NoteId {
    type Err = anyhow::Error;
    fn from_str(text: &str) -> anyhow::Result<Self> {
        let with = |prefix, owner| Some(Self { owner, number: text.strip_prefix(prefix)?.parse::<u32>().ok()?.into() });
        with("n-", Owner::Project)
            .or(with("u-", Owner::User))
            .ok_or_else(|| anyhow::anyhow!("`{text}` is not a note's id, such as n-12 or u-3"))
    }
}

impl From<NoteId> for String {
    fn from(id: NoteId) -> Self {
        id.to_string()
    }
}

/// From the least binding to the most.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NoteKind {
    #[default]
    Insight,
    Convention,
    Guardrail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NoteState {
    Active,
    /// A note of the user's has taken its place.
    Promoted,
    Retired,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    pub kind: NoteKind,
    /// With any, no other role is given the note.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub roles: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub domains: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<String>,
}

/// What an active note can be looked up by, besides its words.
#[derive(Clone, Copy, Debug)]
pub enum Key<'a> {
    /// A rule that names no role, domain or file.
    Everyone,
    Role(&'a str),
    Domain(&'a str),
    Path(&'a str),
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everyone => f.write_str("everyone"),
            Self::Role(role) => write!(f, "role:{role}"),
            Self::Domain(domain) => write!(f, "domain:{domain}"),
            Self::Path(path) => write!(f, "path:{path}"),
        }
    }
}

/// The whole path components that come before a pattern's first wildcard.
pub fn fixed_part(pattern: &str) -> &str {
    pattern.find(['*', '?', '[', '{']).map_or(pattern, |at| pattern[..at].rsplit_once('/').map_or("", |(dir, _)| dir))
}

impl Labels {
    pub fn keys(&self) -> Vec<Key<'_>> {
        let mut keys: Vec<Key> = self.roles.iter().map(|role| Key::Role(role)).collect();
        keys.extend(self.domains.iter().map(|domain| Key::Domain(domain)));
        keys.extend(self.files.iter().map(|pattern| Key::Path(fixed_part(pattern))));
        if keys.is_empty() && self.kind != NoteKind::Insight {
            keys.push(Key::Everyone);
        }
        keys
    }

    /// No role that was given one of the two notes is kept from the merged one.
    pub fn merge(&mut self, other: &Self) {
        self.kind = self.kind.max(other.kind);
        let is_for_all = self.roles.is_empty() || other.roles.is_empty();
        self.roles = if is_for_all { BTreeSet::new() } else { &self.roles | &other.roles };
        self.domains = &self.domains | &other.domains;
        self.files = &self.files | &other.files;
        self.tags = &self.tags | &other.tags;
    }
}

/// A note's text and labels, checked.
#[derive(Clone, Debug, PartialEq)]
pub struct NewNote {
    pub text: String,
    pub labels: Labels,
}

impl NewNote {
    pub const MAX_CHARS: usize = 500;
    const MAX_LABELS: usize = 16;

    pub fn new(text: &str, mut labels: Labels) -> anyhow::Result<Self> {
        let text = super::text::one_line(text, Self::MAX_CHARS + 1);
        if gist(&text).is_empty() {
            return Err(failure("the note is empty", "say what was learnt, in a sentence or two"));
        }
        if text.chars().count() > Self::MAX_CHARS {
            let message = format!("the note is over the limit of {} characters", Self::MAX_CHARS);
            return Err(failure(message, "keep to one claim, and put the rest in another note"));
        }
        let names = || labels.roles.iter().chain(&labels.domains).chain(&labels.tags);
        let is_name = |name: &str| {
            (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        if let Some(name) = names().find(|name| !is_name(name)) {
            return Err(failure(
                format!("`{name}` cannot be a label"),
                "use up to 64 letters, digits, `-`, `_` and `.`",
            ));
        }
        if names().count() + labels.files.len() > Self::MAX_LABELS {
            return Err(failure(format!("the note has over {} labels", Self::MAX_LABELS), "keep those that matter"));
        }
        labels.files = super::scope::Scope::new(&Vec::from_iter(labels.files))?.patterns().iter().cloned().collect();
        Ok(Self { text, labels })
    }
}

/// Notes with the same gist are duplicates.
pub fn gist(text: &str) -> String {
    text.trim_end_matches(['.', '!', ' ']).replace('`', "").to_lowercase()
}

#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub id: NoteId,
    pub text: String,
    #[serde(flatten)]
    pub labels: Labels,
    pub state: NoteState,
    pub author: AgentName,
    /// How often it has been recorded.
    pub times: u32,
    pub created_at: Moment,
}

/// Somebody's word that a note did harm.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    pub author: AgentName,
    pub reason: String,
}

/// One agent may be mistaken, so it takes two of them, or a person.
pub fn is_withheld(marks: &[Mark]) -> bool {
    marks.len() >= 2 || marks.iter().any(|mark| mark.author.is_human())
}

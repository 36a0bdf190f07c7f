//! A file as nested lists of entries, whatever its language. Joined in order, the pieces give the text back.

use std::ops::Range;
use std::rc::Rc;

/// Text in which some stretches are lists.
#[derive(Clone, Default)]
pub struct Body<'a> {
    pub text: &'a str,
    /// Each list, with its place in `text`.
    pub lists: Vec<(Range<usize>, Rc<List<'a>>)>,
    /// Given only where the space between tokens has no meaning.
    pub tokens: Option<&'a [&'a str]>,
}

impl<'a> Body<'a> {
    pub fn plain(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }

    /// The text before list `index`, or after the last list.
    pub fn before(&self, index: usize) -> &'a str {
        let start = index.checked_sub(1).map_or(0, |previous| self.lists[previous].0.end);
        &self.text[start..self.lists.get(index).map_or(self.text.len(), |(place, _)| place.start)]
    }

    pub fn means_the_same(&self, other: &Self) -> bool {
        self.text == other.text || (self.tokens.is_some() && self.tokens == other.tokens)
    }

    /// Calls `visit` on every list, at any depth.
    pub fn each_list<'s>(&'s self, visit: &mut impl FnMut(&'s List<'a>)) {
        for (_, list) in &self.lists {
            visit(list);
            list.entries.iter().for_each(|entry| entry.body.each_list(visit));
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Separator {
    #[default]
    Space,
    Comma,
    /// The `|` of a union, which is part of each lead.
    Bar,
}

#[derive(Clone, Default)]
pub struct List<'a> {
    /// Only lists of one kind are merged with each other.
    pub kind: &'a str,
    pub open: &'a str,
    pub entries: Vec<Entry<'a>>,
    /// The space after the last entry.
    pub tail: &'a str,
    pub close: &'a str,
    pub separator: Separator,
    /// The column of the entries, where indentation is what holds them together.
    pub column: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Entry<'a> {
    pub kind: &'a str,
    /// The space before the entry.
    pub lead: &'a str,
    /// The comments and attributes above it, with the space after them.
    pub intro: Body<'a>,
    pub body: Body<'a>,
    pub comma: bool,
    /// The comment that ends its last line, with the space before it.
    pub remark: &'a str,
    pub role: Role,
}

impl Entry<'_> {
    pub const COMMENT: &'static str = "comment";

    pub fn is_comment(&self) -> bool {
        self.kind == Self::COMMENT
    }

    pub fn means_the_same(&self, other: &Self) -> bool {
        self.body.means_the_same(&other.body)
            && self.intro.means_the_same(&other.intro)
            && self.remark.trim() == other.remark.trim()
    }

    pub fn follows_blank_line(&self) -> bool {
        self.lead.matches('\n').count() > 1
    }

    /// What tells the entry from its neighbours.
    pub fn identity(&self) -> &str {
        self.role.names.first().map_or(self.body.text, String::as_str)
    }

    pub fn label(&self) -> String {
        excerpt(self.body.text)
    }
}

/// What an entry is to its list.
#[derive(Clone, Default)]
pub struct Role {
    /// Finds the entry again in another version, however it was edited or moved.
    pub key: Option<String>,
    /// What it defines. No merge may define one of them again in the same list.
    pub names: Vec<String>,
    pub order: Order,
    pub rank: Rank,
    /// If both sides add it, their contents are merged, as for a section that either could have opened.
    pub shared: bool,
    /// Entries of its kind are written line under line.
    pub compact: bool,
}

impl Role {
    /// An entry with no name that is independent of its neighbours.
    pub fn free() -> Self {
        Self { order: Order::Free, ..Self::default() }
    }

    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { key: Some(name.clone()), names: vec![name], ..Self::free() }
    }

    pub fn defining(names: Vec<String>) -> Self {
        Self { key: names.first().cloned(), names, ..Self::free() }
    }

    pub fn import(source: impl Into<String>, names: Vec<String>) -> Self {
        Self { key: Some(source.into()), names, order: Order::Import, rank: Rank::Import, ..Self::default() }
    }

    pub fn header() -> Self {
        Self::default().ranked(Rank::Header)
    }

    pub fn ranked(self, rank: Rank) -> Self {
        Self { rank, ..self }
    }

    pub fn ordered(self, order: Order) -> Self {
        Self { order, ..self }
    }

    pub fn also_defining(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.names.extend(names);
        self
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    /// Its place has meaning, as a statement's has.
    #[default]
    Fixed,
    /// It may come before or after what the other side added.
    Free,
    /// Free, and people keep such entries sorted if they start out so.
    Sortable,
    /// Sortable, and independent even of a statement.
    Import,
}

/// Of two entries added at one place, the lower rank goes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Header,
    Import,
    Early,
    #[default]
    Normal,
    /// It would capture whatever followed it. A higher section captures more.
    Section(u8),
    Last,
}

/// A few words that let a person find `text`, and that are safe to print.
pub fn excerpt(text: &str) -> String {
    text.lines().next().unwrap_or_default().chars().filter(|c| !c.is_control()).take(60).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The offset of `at` in its line.
pub fn column(text: &str, at: usize) -> usize {
    at - text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

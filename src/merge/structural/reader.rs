//! One front for the parsers.

use super::Declined;
use super::file_kind::Language;
use super::markdown::Prose;
use super::outline::Body;
use super::syntax::Parsed;

pub enum Document<'a> {
    Code(Parsed<'a>),
    Prose(Prose<'a>),
}

impl<'a> Document<'a> {
    /// Fails only past the nesting limit: text with syntax errors is read as far as possible.
    pub fn read(language: Language, text: &'a str) -> Result<Self, Declined> {
        match language {
            Language::Syntax(grammar) => Parsed::new(grammar, text).map(Self::Code),
            Language::Markdown => Prose::new(text, false).map(Self::Prose),
            Language::Changelog => Prose::new(text, true).map(Self::Prose),
        }
    }

    pub fn is_well_formed(&self) -> bool {
        match self {
            Self::Code(parsed) => parsed.is_well_formed(),
            Self::Prose(_) => true,
        }
    }

    pub fn outline(&self) -> Body<'_> {
        match self {
            Self::Code(parsed) => parsed.outline(),
            Self::Prose(prose) => prose.outline(),
        }
    }
}

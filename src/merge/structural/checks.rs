//! What a merged file must satisfy, however it was made.

use std::collections::{BTreeMap, HashSet};

use super::Declined;
use super::file_kind::Language;
use super::outline::{Body, excerpt, words};
use super::reader::Document;
use super::versions::Versions;

pub struct Inputs<'a> {
    language: Language,
    outlines: Versions<Body<'a>>,
    well_formed: Versions<bool>,
}

impl<'a> Inputs<'a> {
    pub fn new(language: Language, documents: Versions<&'a Document<'a>>) -> Self {
        Self {
            language,
            outlines: documents.map(Document::outline),
            well_formed: documents.map(Document::is_well_formed),
        }
    }

    /// The outlines, if all three can be trusted.
    pub fn outlines(&self) -> Result<Versions<&Body<'a>>, Declined> {
        let base = self.well_formed.base || self.outlines.base.text.trim().is_empty();
        let trusted = Versions { base, ..self.well_formed }.all(|well_formed| well_formed);
        trusted.then(|| self.outlines.as_ref()).ok_or(Declined::InputDoesNotParse)
    }

    pub fn check_line_merge(&self, merged: &str) -> Result<(), Declined> {
        self.check(merged, |_| Ok(()))
    }

    pub fn check_outline_merge(&self, merged: &str) -> Result<(), Declined> {
        self.check(merged, |outline| self.check_uses(outline))
    }

    fn check(&self, merged: &str, also: impl Fn(&Body) -> Result<(), Declined>) -> Result<(), Declined> {
        let document = Document::read(self.language, merged)?;
        let outline = document.outline();
        self.check_definitions(&outline)?;
        if self.well_formed.ours && self.well_formed.theirs && !document.is_well_formed() {
            return Err(Declined::ResultDoesNotParse);
        }
        self.check_removals(&outline)?;
        also(&outline)
    }

    /// Among look-alike entries a diff can take a removal for an edit, and the other side's edit then undoes it.
    fn check_removals(&self, merged: &Body) -> Result<(), Declined> {
        let Ok(outlines) = self.outlines() else { return Ok(()) };
        let inputs = outlines.map(definitions);
        let is_removed = |name: &&str| {
            let Versions { base, ours, theirs } = inputs.as_ref().map(|counts| *counts.get(name).unwrap_or(&0));
            base == 1 && ours + theirs == 1
        };
        let revived = definitions(merged).into_keys().find(is_removed);
        revived.map_or(Ok(()), |name| Err(Declined::RemovedAndChanged(excerpt(name))))
    }

    /// Overloads and conditional definitions repeat a name on purpose, so only repeats that the merge made count.
    fn check_definitions(&self, merged: &Body) -> Result<(), Declined> {
        let inputs = self.outlines.as_ref().map(repeats);
        for (name, count) in repeats(merged) {
            let Versions { base, ours, theirs } = inputs.as_ref().map(|repeats| *repeats.get(name).unwrap_or(&0));
            if count > ours.max(theirs).max((ours + theirs).saturating_sub(base)) {
                return Err(Declined::DefinedTwice(excerpt(name)));
            }
        }
        Ok(())
    }

    /// One side may have removed an import or a definition just as the other began to use it.
    fn check_uses(&self, merged: &Body) -> Result<(), Declined> {
        if !matches!(self.language, Language::Syntax(grammar) if grammar.is_code) {
            return Ok(());
        }
        let kept = definitions(merged);
        let mut removed = definitions(&self.outlines.base);
        removed.retain(|name, _| !kept.contains_key(name));
        let uses = |body: &Body<'_>| tally(words(body.text).filter_map(|word| Some(*removed.get_key_value(word)?.0)));
        let merged_uses = uses(merged);
        for side in [&self.outlines.ours, &self.outlines.theirs] {
            let (defined, side_uses) = (definitions(side), uses(side));
            let dangles = |name: &&str| !defined.contains_key(name) && merged_uses.get(name) > side_uses.get(name);
            if let Some(name) = merged_uses.keys().copied().find(dangles) {
                return Err(Declined::RemovedAndUsed(name.to_owned()));
            }
        }
        Ok(())
    }
}

/// How often each name is defined, at any depth.
fn definitions<'a>(body: &'a Body) -> BTreeMap<&'a str, usize> {
    let mut names = Vec::new();
    body.each_list(&mut |list| names.extend(list.entries.iter().flat_map(|e| &e.role.names).map(String::as_str)));
    tally(names.into_iter())
}

/// How often each name is defined again within one list.
fn repeats<'a>(body: &'a Body) -> BTreeMap<&'a str, usize> {
    let mut repeated = Vec::new();
    body.each_list(&mut |list| {
        let mut seen = HashSet::new();
        let names = list.entries.iter().flat_map(|entry| &entry.role.names);
        repeated.extend(names.map(String::as_str).filter(|name| !seen.insert(*name)));
    });
    tally(repeated.into_iter())
}

fn tally<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

//! How far the two edits reach. Entries that are separate in syntax still depend on each other in meaning, and the
//! more a side reworked, the less a conflict can be settled by syntax alone.

use std::collections::HashSet;

use super::outline::{Body, Order, words};
use super::versions::Versions;
use super::{Declined, lines};

const MAX_FOCUSED_PLACES: usize = 4;
const MAX_LIGHTLY_REWRITTEN_LINES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Each side changed a few places or only added, or the edits meet only where both add imports.
    Focused,
    /// A side reworked the file, so what the other adds beside its changes may be out of date.
    Sweeping,
}

impl Scope {
    pub fn of(files: Versions<&Body>) -> Result<Self, Declined> {
        let Versions { base, ours, theirs } = files.map(|file| content(file.text));
        let edits = |side: &[Vec<&'_ str>]| -> HashSet<_> {
            let hunks = lines::diff(base.iter(), side.iter());
            hunks.into_iter().map(|hunk| (hunk.old, side[hunk.new].concat().join(" "))).collect()
        };
        let (ours, theirs) = (edits(&ours), edits(&theirs));
        let reaches = [ours.difference(&theirs), theirs.difference(&ours)]
            .map(|own| Reach { places: own.clone().count(), rewritten_lines: own.map(|(old, _)| old.len()).sum() });
        if reaches.iter().all(Reach::is_focused) || meet_only_in_new_imports(files) {
            Ok(Self::Focused)
        } else if reaches.iter().any(|reach| reach.rewritten_lines <= MAX_LIGHTLY_REWRITTEN_LINES) {
            Ok(Self::Sweeping)
        } else {
            Err(Declined::BothReworked)
        }
    }
}

/// What one side changed and the other did not.
struct Reach {
    places: usize,
    rewritten_lines: usize,
}

impl Reach {
    fn is_focused(&self) -> bool {
        self.places <= MAX_FOCUSED_PLACES || self.rewritten_lines == 0
    }
}

/// The words of each line, since commas and alignment change on the lines around an addition.
fn content(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| words(line).collect::<Vec<_>>()).filter(|words| !words.is_empty()).collect()
}

fn meet_only_in_new_imports(files: Versions<&Body>) -> bool {
    let parts = files.map(|file| {
        let entries = file.lists.iter().flat_map(|(_, list)| &list.entries);
        entries.partition::<Vec<_>, _>(|entry| entry.role.order == Order::Import)
    });
    let imported =
        parts.as_ref().map(|(imports, _)| imports.iter().flat_map(|e| &e.role.names).collect::<HashSet<_>>());
    let rest = parts.as_ref().map(|(_, rest)| {
        rest.iter().flat_map(|entry| [entry.intro.text, entry.body.text, entry.remark, "\n\n"]).collect::<String>()
    });
    [&imported.ours, &imported.theirs]
        .iter()
        .all(|side| side.len() > imported.base.len() && side.is_superset(&imported.base))
        && lines::merge_str(rest.as_ref().map(String::as_str)).is_some()
}

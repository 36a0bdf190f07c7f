//! A summary of the notes, and which of them a person should look at.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Entry;
use crate::model::note::{NoteId, NoteState, Owner};

type Counts = BTreeMap<String, usize>;

/// All but `states` count only the active notes.
#[derive(Debug, Default, Serialize)]
pub struct Health {
    pub states: Counts,
    pub owners: Counts,
    pub kinds: Counts,
    pub roles: Counts,
    pub domains: Counts,
    /// Marked harmful, and still given to workers.
    pub doubted: Vec<NoteId>,
    pub withheld: Vec<NoteId>,
    /// The project's notes that were recorded more than once, and that nobody has marked.
    pub worth_promoting: Vec<NoteId>,
}

pub fn of(entries: &[Entry]) -> Health {
    let mut health = Health::default();
    let count = |counts: &mut Counts, key: &str| *counts.entry(key.to_owned()).or_default() += 1;
    for Entry { note, marks, is_withheld } in entries {
        count(&mut health.states, &note.state.to_string());
        if note.state != NoteState::Active {
            continue;
        }
        let is_projects = note.id.owner == Owner::Project;
        count(&mut health.owners, if is_projects { "project" } else { "user" });
        count(&mut health.kinds, &note.labels.kind.to_string());
        note.labels.roles.iter().for_each(|role| count(&mut health.roles, role));
        note.labels.domains.iter().for_each(|domain| count(&mut health.domains, domain));
        if *is_withheld {
            health.withheld.push(note.id);
        } else if !marks.is_empty() {
            health.doubted.push(note.id);
        } else if is_projects && note.times > 1 {
            health.worth_promoting.push(note.id);
        }
    }
    health
}

//! Chooses the notes for a new worker's prompt, with a bounded number of index look-ups however many notes there are.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::model::note::{Key, Labels, Note, NoteKind, Owner, fixed_part, gist, is_withheld};
use crate::model::scope::Scope;
use crate::model::template::render;
use crate::model::time::Moment;
use crate::project::Project;
use crate::store::NoteBook;

/// The most that the notes' lines add to a prompt.
pub const SIZE_CAP: usize = 4000;
/// How much of a task is read for words and paths, and how many of each are looked up.
const TASK_BYTES: usize = 8000;
const WORDS: usize = 24;
const PATHS: usize = 12;
/// How many notes one look-up gives, and how many of all those are read from one book.
const HITS: usize = 32;
const CANDIDATES: usize = 96;

/// What a label is worth. A word is worth about 1 if every note has it, and 7 if one in a thousand does.
const PATH_SCORE: f64 = 10.0;
const LABEL_SCORE: f64 = 5.0;

const STOP_WORDS: &str = "about add all also and any are because been before but can could does each for from has have \
    how into its just make more must new not now only other our out should some task than that the their them then \
    there these they this use was were what when where which while who why will with would you your";

/// The work that notes are wanted for.
pub struct Occasion<'a> {
    pub role: &'a str,
    pub domain: Option<&'a str>,
    pub files: &'a Scope,
    pub task: &'a str,
    /// Later notes are left out.
    pub as_of: Option<Moment>,
}

impl Occasion<'_> {
    fn opening(&self) -> &str {
        &self.task[..self.task.floor_char_boundary(TASK_BYTES)]
    }

    fn words(&self) -> Vec<String> {
        let mut seen: HashSet<String> = STOP_WORDS.split_whitespace().map(str::to_owned).collect();
        let words = self.opening().split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2);
        words.map(str::to_lowercase).filter(|word| seen.insert(word.clone())).take(WORDS).collect()
    }

    /// The task's scope, and whatever looks like a path in its text.
    fn places(&self) -> Vec<Scope> {
        let named = self.opening().split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c));
        let named = named.map(|word| word.trim_end_matches('.')).filter(|word| word.contains(['/', '.']));
        let patterns = self.files.patterns().iter().map(String::as_str).chain(named);
        patterns.filter_map(|pattern| Scope::new(&[pattern.to_owned()]).ok()).take(PATHS).collect()
    }

    /// What the labels add to a note's score, or `None` if they say that it is for other work.
    fn fit(&self, labels: &Labels, places: &[Scope]) -> Option<f64> {
        let has_role = labels.roles.contains(self.role);
        let has_domain = self.domain.is_some_and(|domain| labels.domains.contains(domain));
        if !(has_role || labels.roles.is_empty()) || !(has_domain || labels.domains.is_empty() || self.domain.is_none())
        {
            return None;
        }
        let files = Scope::new(&Vec::from_iter(labels.files.iter().cloned())).ok()?;
        let has_path = places.iter().any(|place| place.overlaps(&files));
        let is_for_everyone = matches!(labels.keys()[..], [Key::Everyone]);
        let matches = [has_role, has_domain, is_for_everyone].into_iter().filter(|holds| *holds);
        Some(matches.map(|_| LABEL_SCORE).sum::<f64>() + if has_path { PATH_SCORE } else { 0.0 })
    }
}

/// A rare word says more. How many notes have a common one is estimated from how close together its newest hits are.
fn rarity(hits: &[i64], total: i64) -> f64 {
    let span = hits.last().filter(|_| hits.len() == HITS).map_or(total, |oldest| total - oldest + 1);
    (1.0 + span as f64 / hits.len().max(1) as f64).ln()
}

fn scored(book: &NoteBook, occasion: &Occasion, words: &[String], places: &[Scope]) -> Result<Vec<(f64, Note)>> {
    let total = book.last_number()?;
    let mut by_words: HashMap<i64, f64> = HashMap::new();
    for word in words {
        let hits = book.newest_with_word(word, HITS)?;
        let worth = rarity(&hits, total);
        hits.into_iter().for_each(|number| *by_words.entry(number).or_default() += worth);
    }
    let mut promise = by_words.clone();
    let mut credit = |hits: Vec<i64>, worth| hits.into_iter().for_each(|hit| *promise.entry(hit).or_default() += worth);
    for key in [Key::Everyone, Key::Role(occasion.role)].into_iter().chain(occasion.domain.map(Key::Domain)) {
        credit(book.newest_with_key(key, HITS)?, LABEL_SCORE);
    }
    let paths: BTreeSet<&str> = places.iter().flat_map(Scope::patterns).map(|pattern| fixed_part(pattern)).collect();
    let above = paths.iter().flat_map(|path| Path::new(*path).ancestors().take(PATHS)).filter_map(Path::to_str);
    for path in above.collect::<BTreeSet<_>>() {
        credit(book.newest_with_key(Key::Path(path), HITS)?, PATH_SCORE);
    }
    for path in paths {
        credit(book.about_files_in(path, HITS)?, PATH_SCORE);
    }

    let mut candidates = Vec::from_iter(promise);
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    let mut notes = Vec::new();
    for (number, _) in candidates.into_iter().take(CANDIDATES) {
        let is_in_time = |note: &Note| occasion.as_of.is_none_or(|moment| note.created_at <= moment);
        let Some(note) = book.note(number)?.filter(is_in_time) else { continue };
        let Some(fit) = occasion.fit(&note.labels, places) else { continue };
        let weight = if note.labels.kind == NoteKind::Guardrail { 1.5 } else { 1.0 };
        let score = weight * (fit + by_words.get(&number).unwrap_or(&0.0));
        notes.extend((score > 0.0).then_some((score, note)));
    }
    Ok(notes)
}

/// The part of a prompt that holds the relevant notes, if there are any.
pub fn for_prompt(project: &Project, occasion: &Occasion) -> Result<Option<String>> {
    let (own, users) = (super::existing_book(project, Owner::Project)?, super::existing_book(project, Owner::User)?);
    if own.is_none() && users.is_none() {
        return Ok(None);
    }
    let (words, places, mut notes) = (occasion.words(), occasion.places(), Vec::new());
    for book in own.iter().chain(&users) {
        notes.extend(book.read(|| scored(book, occasion, &words, &places))?);
    }
    notes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut lines, mut seen) = (String::new(), HashSet::new());
    for (_, note) in notes {
        let line = format!("- {} ({}, from {}): {}\n", note.id, note.labels.kind, note.author, note.text);
        if lines.len() + line.len() > SIZE_CAP || !seen.insert(gist(&note.text)) {
            continue;
        }
        if !own.as_ref().map(|own| own.marks(note.id)).transpose()?.is_some_and(|marks| is_withheld(&marks)) {
            lines += &line;
        }
    }
    (!lines.is_empty())
        .then(|| render(include_str!("../../templates/notes.md"), &json!({ "lines": lines })))
        .transpose()
}

//! What the swarm has learnt: short notes in two books, the project's and the user's.

pub mod choose;
pub(crate) mod health;
pub(crate) mod markdown;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::model::failure::failure;
use crate::model::ids::AgentName;
use crate::model::note::{Labels, Mark, NewNote, Note, NoteId, NoteState, Owner, is_withheld};
use crate::model::text::one_line;
use crate::project::{Project, caller, user_data_dir};
use crate::store::{NoteBook, NoteTx};
use crate::sys::environment;

pub fn path(project: &Project, owner: Owner) -> Result<PathBuf> {
    Ok(if owner == Owner::User { user_data_dir()? } else { project.state_dir().to_owned() }.join("notes.db"))
}

/// Only writing a note makes a book.
pub fn existing_book(project: &Project, owner: Owner) -> Result<Option<NoteBook>> {
    let path = path(project, owner)?;
    path.exists().then(|| NoteBook::open(&path, owner)).transpose()
}

fn book(project: &Project, owner: Owner) -> Result<NoteBook> {
    NoteBook::open(&path(project, owner)?, owner)
}

#[derive(Debug, Serialize)]
pub struct Recorded {
    #[serde(flatten)]
    pub note: Note,
    pub is_duplicate: bool,
}

/// A note with what has been said against it in this project.
#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub note: Note,
    pub marks: Vec<Mark>,
    pub is_withheld: bool,
}

pub fn checked(text: &str, labels: Labels) -> Result<NewNote> {
    NewNote::new(&environment::redact(text), labels)
}

/// Stores all of the notes or none.
pub fn add(project: &Project, owner: Owner, notes: Vec<NewNote>) -> Result<Vec<Recorded>> {
    if owner == Owner::User {
        caller::require_person("notes --user")?;
    }
    let author = caller::name()?;
    book(project, owner)?.write(|tx| notes.into_iter().map(|new| record(tx, new, &author)).collect())
}

/// A duplicate of a retired note leaves it retired, so that no agent can undo a person's decision.
fn record(tx: &NoteTx, new: NewNote, author: &AgentName) -> Result<Recorded> {
    match tx.0.duplicate_of(&new.text)? {
        Some(known) => merge(tx, known, &new.labels),
        None => Ok(Recorded { note: tx.insert(new, author)?, is_duplicate: false }),
    }
}

fn merge(tx: &NoteTx, known: Note, labels: &Labels) -> Result<Recorded> {
    let note = tx.update(known, |note| {
        note.labels.merge(labels);
        note.times += 1;
    })?;
    Ok(Recorded { note, is_duplicate: true })
}

fn no_such(id: NoteId) -> anyhow::Error {
    failure(format!("there is no note {id}"), "`sw notes list --all` shows them")
}

fn note_in(book: &NoteBook, id: NoteId) -> Result<Note> {
    book.note(id.number)?.ok_or_else(|| no_such(id))
}

fn book_with(project: &Project, id: NoteId) -> Result<NoteBook> {
    existing_book(project, id.owner)?.ok_or_else(|| no_such(id))
}

/// What `select` takes from each book, the project's first.
fn entries(project: &Project, select: impl Fn(&NoteBook) -> Result<Vec<Note>>) -> Result<Vec<Entry>> {
    let (own, users) = (existing_book(project, Owner::Project)?, existing_book(project, Owner::User)?);
    let notes = own.iter().chain(&users).map(select).collect::<Result<Vec<_>>>()?;
    let with_marks = |note: Note| {
        let marks = own.as_ref().map(|own| own.marks(note.id)).transpose()?.unwrap_or_default();
        Ok(Entry { note, is_withheld: is_withheld(&marks), marks })
    };
    let gather = || notes.into_iter().flatten().map(with_marks).collect();
    match &own {
        Some(own) => own.read(gather),
        None => gather(),
    }
}

pub fn all(project: &Project) -> Result<Vec<Entry>> {
    entries(project, NoteBook::notes)
}

/// At most `limit` from each book.
pub fn search(project: &Project, text: &str, limit: u32) -> Result<Vec<Entry>> {
    let words: Vec<&str> = text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).collect();
    if words.is_empty() {
        return Err(failure("there is no word to search for", "give one or more"));
    }
    entries(project, |book| book.search(&words, limit))
}

/// Makes a project's note the user's, merged with its duplicate there or with `into`.
pub fn promote(project: &Project, id: NoteId, into: Option<NoteId>) -> Result<Recorded> {
    caller::require_person("notes promote")?;
    if id.owner == Owner::User || into.is_some_and(|into| into.owner == Owner::Project) {
        return Err(failure(
            "a note is promoted from a project to the user",
            "write `promote n-1` or `n-1 --into u-2`",
        ));
    }
    // The user's copy is committed first, so a crash can leave two and never none.
    book_with(project, id)?.write(|own| {
        let note = note_in(own.0, id)?;
        if note.state != NoteState::Active {
            return Err(failure(format!("{id} is {}", note.state), format!("`sw notes keep {id}` makes it active")));
        }
        let promoted = book(project, Owner::User)?.write(|users| {
            let promoted = match into {
                Some(into) => merge(users, note_in(users.0, into)?, &note.labels)?,
                None => record(users, NewNote { text: note.text.clone(), labels: note.labels.clone() }, &note.author)?,
            };
            Ok(Recorded { note: users.update(promoted.note, |note| note.state = NoteState::Active)?, ..promoted })
        })?;
        own.update(note, |note| note.state = NoteState::Promoted)?;
        Ok(promoted)
    })
}

/// Says whether the note is now kept out of this project's prompts.
pub fn mark_harmful(project: &Project, id: NoteId, reason: &str) -> Result<bool> {
    note_in(&book_with(project, id)?, id)?;
    let mark = Mark { author: caller::name()?, reason: one_line(&environment::redact(reason), NewNote::MAX_CHARS) };
    book(project, Owner::Project)?.write(|tx| {
        tx.mark(id, &mark)?;
        Ok(is_withheld(&tx.0.marks(id)?))
    })
}

fn set_state(project: &Project, id: NoteId, state: NoteState) -> Result<Note> {
    book_with(project, id)?.write(|tx| tx.update(note_in(tx.0, id)?, |note| note.state = state))
}

pub fn retire(project: &Project, id: NoteId) -> Result<Note> {
    caller::require_person("notes retire")?;
    set_state(project, id, NoteState::Retired)
}

/// Makes the note active, and only later marks count.
pub fn keep(project: &Project, id: NoteId) -> Result<Note> {
    caller::require_person("notes keep")?;
    let note = set_state(project, id, NoteState::Active)?;
    existing_book(project, Owner::Project)?.map(|own| own.write(|tx| tx.clear_marks(id))).transpose()?;
    Ok(note)
}

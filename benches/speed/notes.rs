//! What choosing notes adds to a sling, in a large book where most notes have the task's words.

use std::time::Duration;

use sw::model::ids::AgentName;
use sw::model::note::{Labels, NewNote, Owner};
use sw::model::scope::Scope;
use sw::notes::choose::{self, Occasion};
use sw::store::NoteBook;

use crate::measure::{median, time, within};
use crate::scratch::Scratch;

const NOTES: usize = 100_000;
const COMMON: &str = "parser test build error config cache file module function value request server client index \
    query table string buffer thread lock queue branch commit merge";

pub fn choosing() {
    let scratch = Scratch::new(1, "", "");
    let words: Vec<&str> = COMMON.split_whitespace().collect();
    let note = |number: usize| {
        // Each word is in half of the notes.
        let picks = number.wrapping_mul(2_654_435_761) >> 7;
        let text: Vec<&str> = (0..words.len()).filter(|at| picks >> at & 1 == 1).map(|at| words[at]).collect();
        let labels = Labels {
            roles: number.is_multiple_of(3).then(|| "builder".to_owned()).into_iter().collect(),
            files: [Scratch::file(number % 1500)].into(),
            ..Labels::default()
        };
        NewNote::new(&format!("{} case{number}", text.join(" ")), labels).unwrap()
    };
    let book = NoteBook::open(&scratch.state("notes.db"), Owner::Project).unwrap();
    // In many transactions, so that the index is in several segments, as one that has grown is.
    for batch in Vec::from_iter(0..NOTES).chunks(700) {
        book.write(|pen| batch.iter().try_for_each(|at| pen.insert(note(*at), &AgentName::human()).map(drop))).unwrap();
    }
    let (project, files) = (scratch.project(), Scope::new(&["src/part7".to_owned()]).unwrap());
    let occasion = Occasion { role: "builder", domain: None, files: &files, task: COMMON, as_of: None };
    // Each call opens the book afresh, as a runner does.
    let once = |_| time(|| assert!(choose::for_prompt(&project, &occasion).unwrap().is_some()));
    let work = "Choosing notes among 100,000, by 24 words that half of them have";
    within(work, median((0..31).map(once).collect()), Duration::from_millis(10));
}

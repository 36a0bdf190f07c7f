//! `sw notes`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::output::{Cell, Page};
use super::{Global, input};
use crate::model::ids::Capability;
use crate::model::note::{Labels, NoteId, NoteKind, NoteState, Owner};
use crate::model::text::{count, list};
use crate::notes::health::{self, Health};
use crate::notes::{self, Entry, Recorded, markdown};
use crate::project::roles;

const IMPORT_LIMIT: usize = 64 << 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record one thing that later workers should know
    Add {
        /// Up to 500 characters; - reads stdin
        text: String,
        /// A convention or a guardrail with no role, domain or files is for every worker
        #[arg(long, default_value = "insight", value_parser = input::one_of::<NoteKind>())]
        kind: NoteKind,
        /// The paths, folders or globs that it is about
        #[arg(long, value_delimiter = ',', value_name = "PATHS")]
        files: Vec<String>,
        #[command(flatten)]
        topics: Topics,
        #[command(flatten)]
        book: Book,
    },
    /// List the notes that have all of the given labels
    List {
        /// Retired and promoted ones too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        topics: Topics,
    },
    /// Find the notes that have all of the words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// The most to show of the project's, and of yours
        #[arg(long, default_value_t = 20)]
        limit: u32,
    },
    /// Make a project's note your own, for every project; a duplicate there is merged with it
    Promote {
        note: NoteId,
        /// A note of yours that says the same in other words
        #[arg(long, value_name = "NOTE")]
        into: Option<NoteId>,
    },
    /// Say that a note misled; a person's word, or two agents', keeps it out of prompts
    Harmful {
        note: NoteId,
        /// What happened
        reason: Option<String>,
    },
    /// Stop giving a note to anyone; its text is kept
    Retire { note: NoteId },
    /// Make a note active again, and forget its marks
    Keep { note: NoteId },
    /// Count the notes, and name those that need a decision
    Health,
    /// Print the notes that are in use as Markdown
    Export(Book),
    /// Record each item of a Markdown list
    Import {
        /// A file, or - for stdin
        file: PathBuf,
        #[command(flatten)]
        book: Book,
    },
}

#[derive(Args)]
pub struct Topics {
    /// The only roles that it is for
    #[arg(long, value_delimiter = ',')]
    role: Vec<String>,
    /// The domains that it belongs to
    #[arg(long, value_delimiter = ',')]
    domain: Vec<String>,
    /// Other words to find it by
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
}

#[derive(Args)]
pub struct Book {
    /// Your own notes, which every project is given, in place of this project's
    #[arg(long)]
    user: bool,
}

impl Topics {
    fn labels(self) -> Labels {
        let [roles, domains, tags] = [self.role, self.domain, self.tag].map(|names| names.into_iter().collect());
        Labels { roles, domains, tags, ..Labels::default() }
    }
}

impl Book {
    fn owner(&self) -> Owner {
        if self.user { Owner::User } else { Owner::Project }
    }
}

pub fn run(global: &Global, command: Command) -> Result<()> {
    let project = &global.project()?;
    match command {
        Command::Add { text, kind, files, topics, book } => {
            let labels = Labels { kind, files: files.into_iter().collect(), ..topics.labels() };
            for role in &labels.roles {
                roles::load(&project.checkout()?, &Capability::new(role))?;
            }
            let new = notes::checked(&input::text(text)?, labels)?;
            report(global, &notes::add(project, book.owner(), vec![new])?[0])
        }
        Command::List { all, topics } => {
            let (wanted, mut entries) = (topics.labels(), notes::all(project)?);
            entries.retain(|Entry { note, .. }| {
                (all || note.state == NoteState::Active)
                    && wanted.roles.is_subset(&note.labels.roles)
                    && wanted.domains.is_subset(&note.labels.domains)
                    && wanted.tags.is_subset(&note.labels.tags)
            });
            show(global, &entries)
        }
        Command::Search { words, limit } => show(global, &notes::search(project, &words.join(" "), limit)?),
        Command::Promote { note, into } => report(global, &notes::promote(project, note, into)?),
        Command::Harmful { note, reason } => {
            let is_withheld = notes::mark_harmful(project, note, &reason.unwrap_or_default())?;
            let effect = if is_withheld { ", and is kept out of this project's prompts" } else { "" };
            global.say(&json!({ "id": note, "is_withheld": is_withheld }), format!("{note} is marked{effect}."))
        }
        Command::Retire { note } => global.say(&notes::retire(project, note)?, format!("{note} is retired.")),
        Command::Keep { note } => global.say(&notes::keep(project, note)?, format!("{note} is active.")),
        Command::Health => {
            let health = health::of(&notes::all(project)?);
            global.print(&health, |page| describe(page, &health))
        }
        Command::Export(book) => {
            let mut entries = notes::all(project)?;
            entries.retain(|Entry { note, is_withheld, .. }| {
                note.id.owner == book.owner() && note.state == NoteState::Active && !is_withheld
            });
            let text = markdown::write(entries.iter().map(|entry| (entry.note.text.as_str(), &entry.note.labels)))?;
            global.say(&json!({ "notes": entries }), text.trim_end())
        }
        Command::Import { file, book } => {
            let new = markdown::read(&input::file_within(&file, IMPORT_LIMIT)?)
                .with_context(|| format!("nothing was imported from {}", file.display()))?;
            let recorded = notes::add(project, book.owner(), new)?;
            let merged = recorded.iter().filter(|one| one.is_duplicate).count();
            let added = recorded.len() - merged;
            let line = format!("Added {}, and merged {}.", count(added, "note"), count(merged, "duplicate"));
            global.say(&json!({ "added": added, "merged": merged }), line)
        }
    }
}

fn report(global: &Global, recorded: &Recorded) -> Result<()> {
    let Recorded { note, is_duplicate } = recorded;
    let merged = if *is_duplicate { format!(" says this already, and is {}", note.state) } else { String::new() };
    global.say(recorded, format!("{}{merged}", note.id))
}

fn show(global: &Global, entries: &[Entry]) -> Result<()> {
    let row = |Entry { note, marks, is_withheld }: &Entry| -> Vec<Cell> {
        let Labels { kind, roles, domains, files, tags } = &note.labels;
        let labels = roles.iter().chain(domains).chain(files).chain(tags).map(|label| format!(" [{label}]"));
        let marks = marks.iter().map(|mark| format!(" (harmful, says {}: {})", mark.author, mark.reason));
        let standing = match note.state {
            NoteState::Active if *is_withheld => "withheld".to_owned(),
            NoteState::Active => kind.to_string(),
            state => state.to_string(),
        };
        vec![note.id.into(), standing.into(), (note.text.clone() + &labels.chain(marks).collect::<String>()).into()]
    };
    global.print(&json!({ "notes": entries }), |page| _ = page.table("", entries.iter().map(row)))
}

fn describe(page: &mut Page, health: &Health) {
    let Health { states, owners, kinds, roles, domains, doubted, withheld, worth_promoting } = health;
    if states.is_empty() {
        page.line("There are no notes. `sw notes add TEXT` records one.");
    }
    let groups = [("state", states), ("owner", owners), ("kind", kinds), ("role", roles), ("domain", domains)];
    let rows = groups.into_iter().filter(|(_, counts)| !counts.is_empty()).map(|(name, counts)| {
        vec![name.into(), counts.iter().map(|(key, n)| format!("{n} {key}")).collect::<Vec<_>>().join(", ").into()]
    });
    page.table("", rows);
    let decisions = [
        ("Withheld as harmful; `sw notes retire` or `keep` each", withheld),
        ("Marked harmful by one agent", doubted),
        ("Recorded more than once; `sw notes promote` shares one", worth_promoting),
    ];
    for (heading, ids) in decisions.into_iter().filter(|(_, ids)| !ids.is_empty()) {
        page.heading(heading).indented(&list(ids));
    }
}

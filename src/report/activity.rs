//! What an agent is doing: its events or, for a program whose output makes none, its transcript file.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::prose::{self, Prose};
use crate::model::agent::Agent;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{RuntimeName, TaskId};
use crate::model::text::one_line;
use crate::model::time::Moment;
use crate::project::{Project, config, transcript};
use crate::runtime::{self, Memory};
use crate::store::{EventFilter, Store};

const EVENTS_SHOWN: u32 = 300;
const OUTPUT_SHOWN: u64 = 16 << 10;

#[derive(Debug, Serialize)]
pub struct Entry {
    /// `None` for a program's output.
    pub at: Option<Moment>,
    pub kind: EventKind,
    pub text: Prose,
}

/// Tells which agents are plain programs, and reads each config once to do so.
#[derive(Default)]
pub struct Programs(HashMap<(PathBuf, RuntimeName), bool>);

impl Programs {
    pub fn includes(&mut self, agent: &Agent) -> bool {
        let (checkout, name) = (&agent.orders.checkout, &agent.orders.engine.runtime);
        *self.0.entry((checkout.path.clone(), name.clone())).or_insert_with(|| {
            let adapter = config::load(checkout).and_then(|config| runtime::adapter_of(&config, name));
            adapter.is_ok_and(|adapter| adapter.features().memory == Memory::Program)
        })
    }
}

pub fn last_events(store: &Store, task: TaskId, count: u32) -> Result<Vec<Event>> {
    store.events(&EventFilter { task: Some(task), last: Some(count), ..EventFilter::default() })
}

/// One line on what a running agent is doing.
pub fn now(project: &Project, agent: &Agent, programs: &mut Programs) -> Result<String> {
    let Some(event) = last_events(&project.store, agent.task, 1)?.pop() else { return Ok(String::new()) };
    let text = match event.kind {
        EventKind::State => "setting up".to_owned(),
        EventKind::Claim => "its work is being checked".to_owned(),
        EventKind::Said => prose::gist(&event.text),
        _ if event.kind != EventKind::Gate && programs.includes(agent) => {
            let output = transcript::tail(project, &agent.name, 1000)?;
            output.lines().rfind(|line| !line.trim().is_empty()).map_or(event.text, str::to_owned)
        }
        _ => event.text,
    };
    Ok(one_line(&text, 200))
}

/// Oldest first. A program's output has no times, and follows its last start.
pub fn transcript(project: &Project, agent: &Agent) -> Result<Vec<Entry>> {
    let entry = |event: Event| {
        let text = if event.kind == EventKind::Said { prose::parse(&event.text) } else { prose::verbatim(&event.text) };
        Entry { at: Some(event.at), kind: event.kind, text }
    };
    let mut entries: Vec<Entry> =
        last_events(&project.store, agent.task, EVENTS_SHOWN)?.into_iter().map(entry).collect();
    if Programs::default().includes(agent) {
        let output = transcript::tail(project, &agent.name, OUTPUT_SHOWN)?;
        if !output.trim().is_empty() {
            let place = entries.iter().rposition(|entry| entry.kind == EventKind::Started).map_or(0, |start| start + 1);
            entries.insert(place, Entry { at: None, kind: EventKind::Said, text: prose::verbatim(&output) });
        }
    }
    Ok(entries)
}

/// The transcripts that can grow with no word to the store, or their folders while they do not exist.
pub fn growing_transcripts(project: &Project) -> Result<Vec<PathBuf>> {
    let (mut programs, mut paths) = (Programs::default(), Vec::new());
    for turn in project.store.open_turns()? {
        let agent = project.store.agent(turn.task)?;
        if programs.includes(&agent) {
            let folder = project.agent_dir(&agent.name)?;
            paths.push(Some(folder.join(transcript::TRANSCRIPT)).filter(|file| file.exists()).unwrap_or(folder));
        }
    }
    Ok(paths)
}

//! What the ontology graph cannot say itself: checking facts, folding the rounds together, and knowing when to stop.
//!
//! Nothing is kept but the explorers' replies, so a step that is run twice gives the same answer.

pub mod formats;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::agent::Agent;
use crate::model::text::{count, list, one_line};
use crate::panel::subject::require_line;
use crate::panel::{Lens, NodeCall, data_in};
use crate::run::values;
use crate::sys::files;
use crate::sys::git::Git;

/// How many levels of folders below the source are modules of their own.
const MODULE_DEPTH: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Structure,
    Behaviour,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Entity,
    Enum,
    Relation,
    Property,
    State,
    Command,
    Query,
    Policy,
    Flow,
}

impl Kind {
    fn stage(self) -> Stage {
        match self {
            Self::Entity | Self::Enum | Self::Relation | Self::Property => Stage::Structure,
            Self::State | Self::Command | Self::Query | Self::Policy | Self::Flow => Stage::Behaviour,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Certainty {
    Observed,
    RationaleAbsent,
    Inferred,
    Ambiguous,
    NotInSource,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub file: String,
    pub line: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub id: String,
    pub kind: Kind,
    pub statement: String,
    pub certainty: Certainty,
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// An explorer's reply.
#[derive(Deserialize)]
struct Round {
    facts: Vec<Fact>,
    #[serde(default)]
    barren: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Coverage {
    pub rounds: usize,
    pub converged: bool,
    pub added_in_last_round: usize,
    /// The modules that the explorer says hold nothing for this stage.
    pub barren: BTreeSet<String>,
    pub unexplored: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Ontology {
    pub source: PathBuf,
    pub modules: BTreeSet<String>,
    pub stages: BTreeMap<Stage, Coverage>,
    /// By id.
    pub facts: Vec<Fact>,
}

fn without_dots(path: &str) -> PathBuf {
    Path::new(path).iter().filter(|part| *part != ".").collect()
}

/// `None` for a file outside the source, or in a hidden folder.
fn module_of(source: &Path, file: &str) -> Option<String> {
    let file = without_dots(file);
    let folders = file.strip_prefix(source).ok()?.parent().into_iter().flatten().take(MODULE_DEPTH);
    let is_hidden = folders.clone().any(|folder| folder.as_encoded_bytes().starts_with(b"."));
    let module = source.iter().chain(folders).collect::<PathBuf>().to_string_lossy().into_owned();
    (!is_hidden).then(|| if module.is_empty() { ".".to_owned() } else { module })
}

/// The graph names each stage's nodes after it.
fn nodes_in(call: &NodeCall, stage: Stage) -> Result<Vec<Agent>> {
    let mut nodes = call.project.store.nodes(call.run.id)?;
    nodes.retain(|node| node.node.as_ref().is_some_and(|it| it.id.as_str().starts_with(&format!("{stage}/"))));
    Ok(nodes)
}

impl Ontology {
    /// The modules come from git, so that an explorer cannot cover them all by overlooking some.
    pub fn so_far(call: &NodeCall) -> Result<Self> {
        let source = without_dots(call.input("source").unwrap_or("."));
        let listed = Git::at(&call.folder).cmd(["ls-files", "-z"]).records()?;
        let modules: BTreeSet<String> = listed.iter().filter_map(|file| module_of(&source, file)).collect();
        ensure!(!modules.is_empty(), "git tracks no file in the source `{}`", source.display());
        let (mut facts, mut stages) = (BTreeMap::new(), BTreeMap::new());
        for stage in [Stage::Structure, Stage::Behaviour] {
            let (mut rounds, mut added, mut barren) = (0, 0, BTreeSet::new());
            for explorer in nodes_in(call, stage)?.iter().filter(|node| node.orders.capability.as_str() == "explorer") {
                for document in call.project.store.documents(explorer.task)?.iter().filter(|it| it.passed) {
                    let (round, before): (Round, _) = (data_in(&document.text)?, facts.len());
                    facts.extend(round.facts.into_iter().map(|fact| (fact.id.clone(), fact)));
                    barren.extend(round.barren);
                    (rounds, added) = (rounds + 1, facts.len() - before);
                }
            }
            let of_stage = facts.values().filter(|fact| fact.kind.stage() == stage);
            let covered: BTreeSet<String> = of_stage.filter_map(|fact| module_of(&source, &fact.source.file)).collect();
            let barren = &barren - &covered;
            let unexplored = Vec::from_iter(&(&modules - &covered) - &barren);
            let converged = unexplored.is_empty() && added == 0;
            stages.insert(stage, Coverage { rounds, converged, added_in_last_round: added, barren, unexplored });
        }
        Ok(Self { source: Path::new(".").join(source), modules, stages, facts: facts.into_values().collect() })
    }

    /// Names every fault of an explorer's reply.
    pub fn check(&self, call: &NodeCall, stage: Stage, reply: &str) -> Result<()> {
        let round: Round = data_in(reply)?;
        let known: BTreeMap<&str, Kind> = self.facts.iter().map(|fact| (fact.id.as_str(), fact.kind)).collect();
        let new: BTreeSet<&str> = round.facts.iter().map(|fact| fact.id.as_str()).collect();
        let check = |Fact { id, kind, statement, source, of, to, .. }: &Fact| {
            ensure!(crate::model::text::is_kebab_case(id), "an id is lower-case words joined by `-`");
            let stage_due = known.get(id.as_str()).map_or(stage, |old| old.stage());
            ensure!(kind.stage() == stage_due, "`{kind}` is not a kind of {stage_due}");
            ensure!(!statement.trim().is_empty(), "its statement is empty");
            ensure!(*kind != Kind::Relation || (of.is_some() && to.is_some()), "a relation needs `of` and `to`");
            for other in of.iter().chain(to) {
                ensure!(
                    known.contains_key(other.as_str()) || new.contains(other.as_str()),
                    "there is no fact `{other}`"
                );
            }
            require_line(&call.folder, &source.file, source.line)
        };
        let bad_facts = round.facts.iter().filter_map(|fact| Some(format!("{}: {:#}", fact.id, check(fact).err()?)));
        let strangers = round.barren.iter().filter(|module| !self.modules.contains(*module));
        let faults: Vec<String> =
            bad_facts.chain(strangers.map(|name| format!("there is no module `{name}`"))).collect();
        ensure!(faults.is_empty(), "the reply is refused:\n{}", faults.join("\n"));
        Ok(())
    }

    /// Fails, with the reason, if the stage needs another round.
    pub fn settle(&self, stage: Stage) -> Result<()> {
        let Coverage { converged, added_in_last_round, unexplored, .. } = &self.stages[&stage];
        let left = if unexplored.is_empty() { "none".to_owned() } else { list(unexplored) };
        ensure!(*converged, "the last round added {}; unexplored modules: {left}", count(*added_in_last_round, "fact"));
        Ok(())
    }

    /// Where the draft is, what it has yet to cover, and what the lenses said of it last.
    pub fn brief(&self, call: &NodeCall, stage: Stage) -> Result<String> {
        let path = values::folder(call.project.state_dir(), call.run.id)?.join("ontology.yaml");
        files::write_atomically(&path, formats::yaml(self)?)?;
        let (source, path) = (self.source.display(), path.display());
        let mut text = format!(
            "The source is `{source}`. Read the draft first: {path}\n\nA module is a folder, with those below it that \
             are not modules themselves. Each of these still needs a fact, or to be called barren: {}\n",
            serde_json::to_string(&self.stages[&stage].unexplored)?
        );
        for node in nodes_in(call, stage)? {
            if let Some((lens, said)) = Lens::of(&node).zip(call.project.store.last_document(node.task, true)?) {
                text += &format!("\nThe {lens} lens says: {}", one_line(&said.text, 3000));
            }
        }
        Ok(text)
    }

    /// Overwrites nothing.
    pub fn write(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        for (extension, text) in formats::all(self)? {
            let path = folder.join(format!("ontology.{extension}"));
            let is_free = !path.exists() || files::read_text(&path)? == text;
            ensure!(is_free, "{} exists; move it, and rewind this node", path.display());
            files::write_atomically(&path, text)?;
        }
        Ok(())
    }
}

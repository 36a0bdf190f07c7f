//! Loads roles. A file in `.sw/agents/` hides one in the user's config folder, which hides a built-in one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{user_config_dir, yaml};
use crate::model::config::Checkout;
use crate::model::failure::{failure, unknown};
use crate::model::ids::{AgentName, Capability};
use crate::model::role::{Access, Role};
use crate::model::text::with_line_feeds;
use crate::sys::files;

const BUILT_IN: &[(&str, &str)] = &[
    ("builder", include_str!("../../agents/builder.md")),
    ("chair", include_str!("../../agents/chair.md")),
    ("coordinator", include_str!("../../agents/coordinator.md")),
    ("explorer", include_str!("../../agents/explorer.md")),
    ("lead", include_str!("../../agents/lead.md")),
    ("lens-conciseness", include_str!("../../agents/lens-conciseness.md")),
    ("lens-coverage", include_str!("../../agents/lens-coverage.md")),
    ("lens-dependencies", include_str!("../../agents/lens-dependencies.md")),
    ("lens-evolution", include_str!("../../agents/lens-evolution.md")),
    ("lens-logic", include_str!("../../agents/lens-logic.md")),
    ("lens-pragmatics", include_str!("../../agents/lens-pragmatics.md")),
    ("lens-semantics", include_str!("../../agents/lens-semantics.md")),
    ("lens-structure", include_str!("../../agents/lens-structure.md")),
    ("merger", include_str!("../../agents/merger.md")),
    ("monitor", include_str!("../../agents/monitor.md")),
    ("orchestrator", include_str!("../../agents/orchestrator.md")),
    ("reviewer", include_str!("../../agents/reviewer.md")),
    ("scout", include_str!("../../agents/scout.md")),
];

/// A key that is left out keeps the value of the role that the file hides.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FrontMatter {
    capability: Option<Capability>,
    description: Option<String>,
    access: Option<Access>,
    spawns: Option<Vec<Capability>>,
}

fn folders(checkout: &Checkout) -> Result<[PathBuf; 2]> {
    Ok([user_config_dir()?.join("agents"), checkout.path.join(".sw/agents")])
}

pub fn names(checkout: &Checkout) -> Result<BTreeSet<String>> {
    let mut names: BTreeSet<String> = BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).collect();
    for entry in folders(checkout)?.iter().filter_map(|folder| folder.read_dir().ok()).flatten() {
        let file_name = entry?.file_name();
        let name = file_name.to_str().and_then(|name| name.strip_suffix(".md"));
        // A capability becomes part of an agent's name.
        names.extend(name.filter(|name| name.parse::<AgentName>().is_ok()).map(str::to_owned));
    }
    Ok(names)
}

pub fn load(checkout: &Checkout, capability: &Capability) -> Result<Role> {
    let names = names(checkout)?;
    let built_in = BUILT_IN.iter().find(|(name, _)| *name == capability.as_str());
    let mut role = built_in.map(|(name, text)| parse(Path::new(name), text, capability, None)).transpose()?;
    if names.contains(capability.as_str()) {
        for path in folders(checkout)?.map(|folder| folder.join(format!("{capability}.md"))) {
            if path.exists() {
                role = Some(parse(&path, &files::read_text(&path)?, capability, role)?);
            }
        }
    }
    role.ok_or_else(|| unknown("capability", capability.as_str(), names.iter().map(String::as_str)))
}

fn parse(path: &Path, text: &str, capability: &Capability, hidden: Option<Role>) -> Result<Role> {
    let file = path.display();
    let text = with_line_feeds(text);
    let lines: Vec<&str> = text.lines().collect();
    let is_fence = |line: &&str| line.trim() == "---";
    let first = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(0);
    let (front, prompt) = if lines.get(first).is_some_and(is_fence) {
        let length = lines[first + 1..].iter().position(is_fence);
        let end = first
            + 1
            + length.ok_or_else(|| failure(format!("{file}: the front matter never ends"), "close it with `---`"))?;
        // Blank lines stand in for what comes before, so that errors give the file's own line numbers.
        let source = "\n".repeat(first + 1) + &lines[first + 1..end].join("\n");
        (yaml::parse::<FrontMatter>(path, &source)?.unwrap_or_default(), &lines[end + 1..])
    } else {
        (FrontMatter::default(), &lines[..])
    };
    if let Some(named) = front.capability.filter(|named| named != capability) {
        return Err(failure(
            format!("{file} says that its capability is `{named}`"),
            format!("name the file {named}.md"),
        ));
    }
    let prompt = Some(prompt.join("\n").trim().to_owned()).filter(|prompt| !prompt.is_empty());
    let missing = |what: &str, hint: &str| failure(format!("{file} has no {what}"), hint);
    let hidden = hidden.as_ref();
    Ok(Role {
        capability: capability.clone(),
        description: front.description.or(hidden.map(|role| role.description.clone())).unwrap_or_default(),
        access: front.access.or(hidden.map(|role| role.access)).ok_or_else(|| {
            missing("`access`", "start it with the lines `---`, `access: write` (or `read-only`) and `---`")
        })?,
        spawns: front.spawns.or(hidden.map(|role| role.spawns.clone())).unwrap_or_default(),
        prompt: prompt
            .or(hidden.map(|role| role.prompt.clone()))
            .ok_or_else(|| missing("prompt", "write the role's instructions below the front matter"))?,
    })
}

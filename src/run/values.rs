//! What a run's placeholders stand for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::graph::interpolate::{self, ShellCommand};
use crate::model::agent::Agent;
use crate::model::graph::{Cause, NodeId, Placeholder, Template};
use crate::model::run::{Kind, Miss, Run, RunId};
use crate::store::Store;
use crate::sys::files;

pub struct Values<'a> {
    pub store: &'a Store,
    pub state_dir: &'a Path,
    pub run: &'a Run,
}

/// Holds the files of a run. It is made on first use.
pub fn folder(state_dir: &Path, run: RunId) -> Result<PathBuf> {
    let folder = state_dir.join(format!("runs/{run}"));
    files::create_private_dir(&folder).map(|()| folder)
}

impl Values<'_> {
    /// A placeholder with no value is a `Miss`.
    pub fn text(&self, template: &Template) -> Result<String> {
        let values = self.for_all(template)?;
        interpolate::text(template, |placeholder| values.get(placeholder)?.clone()).map_err(unfilled)
    }

    pub fn shell(&self, command: &Template) -> Result<ShellCommand> {
        let values = self.for_all(command)?;
        interpolate::shell(command, |placeholder| values.get(placeholder)?.clone()).map_err(unfilled)
    }

    pub fn artifact(&self, id: &NodeId) -> Result<Option<String>> {
        Ok(self.with_artifact(id)?.map(|(_, text)| text))
    }

    fn for_all<'t>(&self, template: &'t Template) -> Result<HashMap<&'t Placeholder, Option<String>>> {
        template.placeholders().map(|placeholder| Ok((placeholder, self.value(placeholder)?))).collect()
    }

    fn value(&self, placeholder: &Placeholder) -> Result<Option<String>> {
        Ok(match placeholder {
            Placeholder::Input(name) => self.run.terms.inputs.get(name).cloned(),
            Placeholder::ArtifactText(id) => self.with_artifact(id)?.map(|(node, text)| match node.kind() {
                // As in the shell's `$( )`.
                Some(Kind::Command) => text.trim_end_matches('\n').to_owned(),
                _ => text,
            }),
            // The store has the artifact. The file is made for each reader, so a crash cannot leave it stale.
            Placeholder::ArtifactPath(id) => {
                let Some((node, text)) = self.with_artifact(id)? else { return Ok(None) };
                let path = folder(self.state_dir, self.run.id)?.join(format!("{}.out", node.name));
                files::write_atomically(&path, text)?;
                Some(path.to_string_lossy().into_owned())
            }
            Placeholder::Feedback(id) => self.store.node(self.run.id, id)?.and_then(|node| node.node?.feedback),
            Placeholder::ItemField(_) => None,
        })
    }

    /// That of a node which has expanded includes those of its finished items.
    fn with_artifact(&self, id: &NodeId) -> Result<Option<(Agent, String)>> {
        let Some(node) = self.store.node(self.run.id, id)? else { return Ok(None) };
        let Some(mut text) = self.store.last_document(node.task, true)?.map(|document| document.text) else {
            return Ok(None);
        };
        for (item, exit) in node.node.iter().flat_map(|member| &member.course.exits) {
            text.extend(self.artifact(exit)?.map(|artifact| format!("\n\n## {item}\n\n{}", artifact.trim_end())));
        }
        Ok(Some((node, text)))
    }
}

fn unfilled(error: interpolate::Error) -> anyhow::Error {
    Miss::new(Cause::RunError, error.to_string()).into()
}

//! What placeholders name, and where they stand.

use std::collections::HashSet;

use super::Checker;
use super::loops::Loops;
use crate::graph::interpolate;
use crate::graph::words::quoted;
use crate::model::graph::{Graph, NodeId, Placeholder, Template};

impl Checker<'_> {
    pub(super) fn placeholders(&mut self, graph: &Graph, loops: &Loops) {
        let declared: HashSet<&String> = graph.inputs.iter().chain(graph.defaults.keys()).collect();
        let (mut artifacts, mut artifact_keys, mut quoted_loops) = (Vec::new(), Vec::new(), HashSet::new());
        for (at, node) in self.nodes.iter().enumerate() {
            for (key, template) in node.templates() {
                if matches!(key, "run" | "success_check.verify.command") {
                    self.command(at, key, template);
                }
                for placeholder in template.placeholders() {
                    match placeholder {
                        Placeholder::Input(name) if graph.planned => {
                            self.error(
                                at,
                                key,
                                format!("a planned graph has no inputs, so {} has no value", quoted(name)),
                            );
                        }
                        Placeholder::Input(name) if !declared.contains(name) => {
                            self.warn(at, key, format!("the input {} is not declared in `inputs`", quoted(name)));
                        }
                        Placeholder::ArtifactPath(id) | Placeholder::ArtifactText(id) => {
                            if let Some(source) = self.find(at, key, id) {
                                artifacts.push((source, at));
                                artifact_keys.push(key);
                            }
                        }
                        Placeholder::Feedback(id) => quoted_loops.extend(self.feedback(at, key, id, loops)),
                        Placeholder::Input(_) | Placeholder::ItemField(_) => {}
                    }
                }
            }
        }

        let in_time = self.edges.are_ancestors(&artifacts);
        for ((&(source, at), key), in_time) in artifacts.iter().zip(artifact_keys).zip(in_time) {
            if !in_time && self.has_sound_ancestry(at) {
                let source = self.name(source);
                self.warn(at, key, format!("{source} is not an ancestor, so its artifact may not exist yet"));
            }
        }
        for &declarer in loops.bodies.keys().filter(|declarer| !quoted_loops.contains(*declarer)) {
            let placeholder = Placeholder::Feedback(self.nodes[declarer].id.clone());
            let message =
                format!("nothing in this loop quotes `{placeholder}`, so a new round is not told what failed");
            if graph.planned {
                self.error(declarer, "feedback", message)
            } else {
                self.warn(declarer, "feedback", message)
            }
        }
    }

    /// The declarer that `{{ feedback.ID }}` names.
    fn feedback(&mut self, at: usize, key: &'static str, id: &NodeId, loops: &Loops) -> Option<usize> {
        let declarer = self.find(at, key, id)?;
        let placeholder = Placeholder::Feedback(id.clone());
        if self.nodes[declarer].feedback.is_none() {
            self.error(at, key, format!("`{placeholder}` names a node that has no `feedback`"));
        } else if loops.bodies.contains_key(&declarer) && loops.declarer_of[at] != Some(declarer) {
            self.error(at, key, format!("`{placeholder}` can be used only inside that node's loop"));
        }
        Some(declarer)
    }

    fn command(&mut self, at: usize, key: &'static str, command: &Template) {
        if let Err(error) = interpolate::check_shell(command) {
            self.error(at, key, error.to_string());
        } else if interpolate::hands_value_to_a_shell(command) {
            let advice = "which may run it as code; pass it as an argument, as in `sh -c 'use \"$1\"' sh VALUE`";
            self.warn(at, key, format!("`{key}` hands a value to `eval` or another shell, {advice}"));
        }
    }
}

//! onton's JSON gameplans. Each patch becomes a builder that lands, and unknown keys are ignored as onton does.

mod prompt;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::check_graph;
use super::decode::{expect, integer};
use super::report::Report;
use super::substitute::Weight;
use super::tree::{Kind, Value};
use crate::graph::edges::Edges;
use crate::graph::words::{choose_from, is_segment, quoted};
use crate::model::config::Complexity;
use crate::model::graph::{Agent, Graph, Landing, Lane, Node, NodeId, OnFail, Patch, Place, Step};

const RESOURCE_KINDS: [&str; 6] = [
    "existing-implementation",
    "contract",
    "predecessor",
    "reference-doc",
    "test-or-static-check",
    "external-reference",
];

/// A patch, with the parts of the plan that point at it.
struct PlannedPatch<'a> {
    id: NodeId,
    patch: &'a Value,
    /// Its last entry in `dependencyGraph`.
    edges: Option<&'a Value>,
    changes: Vec<&'a Value>,
    resources: Vec<&'a Value>,
    traces: Vec<&'a Value>,
}

struct Reader<'a, 'r> {
    plan: &'a Value,
    patches: Vec<PlannedPatch<'a>>,
    positions: HashMap<NodeId, usize>,
    report: &'r mut Report,
}

pub fn read(plan: &Value, report: &mut Report) -> Option<Graph> {
    let mut reader = Reader { plan, patches: Vec::new(), positions: HashMap::new(), report };
    let name = reader.required_text(plan, "projectName");
    for question in reader.list(plan, "openQuestions") {
        reader
            .report
            .error(question.site, format!("the plan is not ready, since a question is open: {}", question.describe()));
    }
    reader.read_patches()?;
    reader.edges();
    let owners = reader.changes();
    reader.traces(&owners);
    reader.resources();

    let Reader { patches, report, .. } = reader;
    let mut graph = Graph {
        name: name.map(str::to_owned),
        inputs: Vec::new(),
        defaults: BTreeMap::new(),
        // A gameplan has no such key, so only the project's limit applies.
        concurrency: patches.len().max(1) as u32,
        on_fail: OnFail::Continue,
        budget_usd: None,
        planned: false,
        nodes: patches.iter().map(node).collect(),
    };
    check_graph(&mut graph, report, |finding| match &patches[finding.node] {
        PlannedPatch { edges: Some(edges), .. } if finding.key == "depends_on" => edges.site_of("dependsOn"),
        planned => planned.patch.site_of("number"),
    });

    let (edges, summary, mut weight) = (Edges::new(&graph.nodes), prompt::summary(plan), Weight(0));
    let prompts = patches.iter().enumerate().map(|(at, planned)| {
        let ancestors = prompt::nearest_ancestors(&edges, at).into_iter().map(|at| &patches[at].id);
        let resources: usize = planned.resources.iter().map(|resource| resource.weight).sum();
        weight.add(summary.len() + resources, plan.site, report)?;
        Some(prompt::for_patch(&summary, planned, ancestors))
    });
    let prompts: Vec<_> = prompts.collect::<Option<_>>()?;
    for (node, prompt) in graph.nodes.iter_mut().zip(prompts) {
        if let Step::Agent(agent) = &mut node.step {
            agent.prompt = prompt;
        }
    }
    Some(graph)
}

fn node(PlannedPatch { id, patch, edges, .. }: &PlannedPatch) -> Node {
    let agent = Agent {
        capability: Some("builder".to_owned()),
        writes: true,
        complexity: patch
            .get("complexity")
            .and_then(integer)
            .and_then(|level| Complexity::from_repr(level.try_into().ok()?)),
        land: Some(Landing::default()),
        patch: Some(Patch { title: patch.text_of("title").unwrap_or_default().to_owned() }),
        ..Agent::default()
    };
    let mut seen = HashSet::new();
    let parents = edges.iter().flat_map(|edges| items(edges, "dependsOn")).filter_map(patch_id);
    Node {
        depends_on: parents.filter(|parent| seen.insert(parent.clone())).collect(),
        place: Place::Lane(Lane::Own(id.clone())),
        stack: true,
        ..Node::new(id.clone(), Step::Agent(agent))
    }
}

/// The node of the patch that `number` names, if it is a whole number or a string of letters and digits.
fn patch_id(number: &Value) -> Option<NodeId> {
    let is_valid = match &number.kind {
        Kind::Plain(text) => text.bytes().all(|b| b.is_ascii_digit()),
        Kind::Quoted(text) => is_segment(text) && text.bytes().all(|b| b.is_ascii_alphanumeric()),
        _ => false,
    };
    number.text().filter(|_| is_valid).map(|number| NodeId::new(format!("patch-{number}")))
}

/// The list under `key`, where anything else counts as an empty one.
fn items<'a>(mapping: &'a Value, key: &str) -> &'a [Value] {
    mapping.get(key).map_or(&[], Value::items)
}

impl<'a> Reader<'a, '_> {
    fn list(&mut self, mapping: &'a Value, key: &str) -> &'a [Value] {
        if let Some(value) = mapping.get(key) {
            expect(matches!(value.kind, Kind::List(_)).then_some(()), "a list", value, key, self.report);
        }
        items(mapping, key)
    }

    fn required(&mut self, mapping: &'a Value, key: &str) -> Option<&'a Value> {
        let value = mapping.entry(key).map(|entry| &entry.value);
        if value.is_none() {
            self.report.error(mapping.site, format!("`{key}` is missing"));
        }
        value
    }

    fn required_text(&mut self, mapping: &'a Value, key: &str) -> Option<&'a str> {
        let value = self.required(mapping, key)?;
        expect(value.text(), "a string", value, key, self.report)
    }

    fn id(&mut self, number: &Value, key: &str) -> Option<NodeId> {
        expect(patch_id(number), "a whole number, or a string of letters and digits", number, key, self.report)
    }

    fn position(&mut self, number: &Value, key: &str) -> Option<usize> {
        let id = self.id(number, key)?;
        let position = self.positions.get(&id).copied();
        if position.is_none() {
            self.report.error(number.site, format!("`{key}` names the unknown patch {}", quoted(number.text()?)));
        }
        position
    }

    fn patch_named_by(&mut self, mapping: &'a Value, key: &str) -> Option<usize> {
        let number = self.required(mapping, key)?;
        self.position(number, key)
    }

    /// The `id` of an entry, if it is neither blank nor already `seen`.
    fn unique_id(&mut self, entry: &'a Value, seen: &mut HashSet<&'a str>) -> Option<&'a str> {
        let id = self.required_text(entry, "id")?.trim();
        if id.is_empty() || !seen.insert(id) {
            self.report.error(entry.site_of("id"), format!("the id {} is blank or is used twice", quoted(id)));
            return None;
        }
        Some(id)
    }

    fn read_patches(&mut self) -> Option<()> {
        let list = self.required(self.plan, "patches")?;
        expect(matches!(list.kind, Kind::List(_)).then_some(()), "a list", list, "patches", self.report)?;
        for patch in list.items() {
            self.required_text(patch, "title");
            let Some(id) = self.required(patch, "number").and_then(|number| self.id(number, "number")) else {
                continue;
            };
            self.positions.entry(id.clone()).or_insert(self.patches.len());
            self.patches.push(PlannedPatch {
                id,
                patch,
                edges: None,
                changes: Vec::new(),
                resources: Vec::new(),
                traces: Vec::new(),
            });
        }
        Some(())
    }

    /// onton drops what it cannot read here, and a lost edge starts a patch too early, so that draws a warning.
    fn edges(&mut self) {
        let is_unread = |list: &&Value| !matches!(list.kind, Kind::List(_));
        let mut dropped = Vec::from_iter(self.plan.get("dependencyGraph").filter(is_unread));
        for entry in items(self.plan, "dependencyGraph") {
            if let Some(at) = self.patch_named_by(entry, "patch") {
                self.patches[at].edges = Some(entry);
            }
            dropped.extend(entry.get("dependsOn").filter(is_unread));
            dropped.extend(items(entry, "dependsOn").iter().filter(|parent| patch_id(parent).is_none()));
        }
        for value in dropped {
            self.report
                .warn(value.site, format!("{} is not in the form of a dependency, and is ignored", value.describe()));
        }
    }

    /// Returns the owner of each functional change.
    fn changes(&mut self) -> HashMap<&'a str, Option<usize>> {
        let (mut owners, mut seen) = (HashMap::new(), HashSet::new());
        for change in self.list(self.plan, "functionalChanges") {
            self.required_text(change, "description");
            let owner = self.patch_named_by(change, "ownedBy");
            owners.extend(self.unique_id(change, &mut seen).map(|id| (id, owner)));
            if let Some(owner) = owner {
                self.patches[owner].changes.push(change);
            }
        }
        owners
    }

    fn traces(&mut self, owners: &HashMap<&str, Option<usize>>) {
        for trace in self.list(self.plan, "reachabilityTraces") {
            self.required_text(trace, "observable");
            for step in self.list(trace, "path").iter().chain(self.list(trace, "testPath")) {
                self.required_text(step, "file");
                self.required_text(step, "status");
            }
            let Some(owner) = self.patch_named_by(trace, "ownedBy") else { continue };
            self.patches[owner].traces.push(trace);
            if let Some(change) =
                trace.text_of("tracesTo").filter(|change| owners.get(change.trim()) != Some(&Some(owner)))
            {
                let message =
                    format!("`tracesTo` names {}, which is not a functional change of the same patch", quoted(change));
                self.report.error(trace.site_of("tracesTo"), message);
            }
        }
    }

    /// Each use of a resource is stated twice, in `consumedBy` and in `requiredContext`, and the two must agree.
    fn resources(&mut self) {
        let (mut seen, mut consumed) = (HashSet::new(), HashMap::new());
        for resource in self.list(self.plan, "contextResources") {
            if let Some(kind) = self.required_text(resource, "kind").filter(|kind| !RESOURCE_KINDS.contains(kind)) {
                let message = format!("`kind` cannot be {}{}", quoted(kind), choose_from(kind, &RESOURCE_KINDS));
                self.report.error(resource.site_of("kind"), message);
            }
            let Some(id) = self.unique_id(resource, &mut seen) else { continue };
            for consumer in self.list(resource, "consumedBy") {
                if let Some(at) = self.position(consumer, "consumedBy")
                    && consumed.insert((at, id), consumer.site).is_none()
                {
                    self.patches[at].resources.push(resource);
                }
            }
        }
        let mut required = HashSet::new();
        for at in 0..self.patches.len() {
            for entry in self.list(self.patches[at].patch, "requiredContext") {
                let id = entry.text().unwrap_or_default();
                required.insert((at, id));
                if !consumed.contains_key(&(at, id)) {
                    let message = format!(
                        "`requiredContext` names {}, but no such resource has this patch in `consumedBy`",
                        quoted(id)
                    );
                    self.report.error(entry.site, message);
                }
            }
        }
        for (&(at, id), &site) in consumed.iter().filter(|(pair, _)| !required.contains(*pair)) {
            let patch = &self.patches[at].id;
            self.report
                .error(site, format!("`consumedBy` names {patch}, whose `requiredContext` lacks {}", quoted(id)));
        }
    }
}

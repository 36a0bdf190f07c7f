//! Draws a graph for a terminal, or as Mermaid.

use super::edges::Edges;
use super::words::{listed, printable};
use crate::model::graph::{Graph, Lane, Node, Place, Step, Via};
use crate::model::usage::Dollars;

/// With more lines than this side by side, a list of parents is easier to read.
const MAX_RAILS: usize = 16;
/// One long id does not push every row aside.
const MAX_ID_WIDTH: usize = 40;

/// What a run knows of a node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotation {
    pub state: String,
    /// From 1. The first round is not shown.
    pub round: u32,
    pub cost_usd: Option<f64>,
    pub evidence: Option<String>,
}

impl Annotation {
    fn words(self) -> String {
        let round = (self.round > 1).then(|| format!("round {}", self.round));
        let cost = self.cost_usd.map(|cost| Dollars(Some(cost)).to_string());
        [Some(self.state), round, cost, self.evidence].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// One row for each node, parents first. `●` has dependents below it and `○` has none.
pub fn terminal(graph: &Graph, annotate: impl Fn(&Node) -> Option<Annotation>) -> String {
    let edges = Edges::new(&graph.nodes);
    let rails = rails(&edges);
    let rail_width = rails.iter().flatten().map(|row| row.chars().count()).max().unwrap_or(0);
    let id_width = graph.nodes.iter().map(|node| node.id.as_str().len()).max().unwrap_or(0).min(MAX_ID_WIDTH);
    let mut out = String::new();
    for (row, &at) in edges.order.iter().enumerate() {
        let node = &graph.nodes[at];
        let mut words = traits(node);
        words.extend(node.feedback.as_ref().map(|feedback| format!("↺ {} ×{}", feedback.rerun, feedback.max)));
        if rails.is_none() && !node.depends_on.is_empty() {
            words.push(format!("after {}", listed(node.depends_on.iter(), 8)));
        }
        let rail = rails.as_ref().map_or(marker(&edges, at), |rails| &rails[row]);
        let note = annotate(node).map(|note| format!("  [{}]", note.words())).unwrap_or_default();
        out += &printable(&format!("{rail:rail_width$}  {:id_width$}  {}{note}", node.id, words.join(", ")));
        out.push('\n');
    }
    out
}

/// A Mermaid flowchart. Its nodes are named by position, so an id is only ever a label.
pub fn mermaid(graph: &Graph, annotate: impl Fn(&Node) -> Option<Annotation>) -> String {
    let edges = Edges::new(&graph.nodes);
    let mut out = "flowchart TD\n".to_owned();
    for (at, node) in graph.nodes.iter().enumerate() {
        let lines =
            [node.id.to_string(), traits(node).join(", ")].into_iter().chain(annotate(node).map(Annotation::words));
        let label = lines.map(|line| mermaid_text(&line)).collect::<Vec<_>>().join("<br/>");
        let (open, close) = match node.step {
            Step::Agent(_) => ("(", ")"),
            Step::Command { .. } => ("[", "]"),
            Step::Gate { .. } => ("{{", "}}"),
            Step::Land { .. } => ("[[", "]]"),
        };
        out += &format!("    n{at}{open}\"{label}\"{close}\n");
    }
    for (at, node) in graph.nodes.iter().enumerate() {
        out.extend(edges.parents[at].iter().map(|parent| format!("    n{parent} --> n{at}\n")));
        if let Some(feedback) = &node.feedback
            && let Some(rerun) = edges.position(&feedback.rerun)
        {
            out += &format!("    n{at} -. \"feedback, at most {}\" .-> n{rerun}\n", feedback.max);
        }
    }
    out
}

/// Everything that Mermaid, Markdown or HTML could read as markup becomes a numeric entity.
fn mermaid_text(text: &str) -> String {
    let is_inert = |c: char| c.is_ascii_alphanumeric() || " ,./-".contains(c);
    printable(text).chars().map(|c| if is_inert(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}

fn traits(node: &Node) -> Vec<String> {
    let kind = node.agent().and_then(|agent| agent.capability.clone()).unwrap_or_else(|| node.node_type().to_string());
    let lane = if let Place::Lane(Lane::Named(name)) = &node.place { Some(format!("in {name}")) } else { None };
    let lands = node.agent().and(node.landing()).map(|_| "lands".to_owned());
    let via = node.landing().and_then(|landing| landing.via).map(|via| match via {
        Via::Queue => "by the queue".to_owned(),
        Via::Pr => "by pull request".to_owned(),
    });
    let expands = node.expand.as_ref().map(|expand| format!("adds up to {} of {}", expand.max, expand.fragment));
    let optional = node.optional.then(|| "optional".to_owned());
    [Some(kind), lane, lands, via, expands, optional].into_iter().flatten().collect()
}

fn marker(edges: &Edges, at: usize) -> &'static str {
    if edges.children[at].is_empty() { "○" } else { "●" }
}

/// The lines to the left of each row, unless they would be too many. A node's line runs down to its last dependent.
fn rails(edges: &Edges) -> Option<Vec<String>> {
    let mut columns: [Option<usize>; MAX_RAILS] = [None; MAX_RAILS];
    let mut undrawn: Vec<usize> = edges.children.iter().map(Vec::len).collect();
    let rows = edges.order.iter().map(|&at| {
        let joins = columns.map(|owner| owner.is_some_and(|owner| edges.parents[at].contains(&owner)));
        edges.parents[at].iter().for_each(|&parent| undrawn[parent] -= 1);
        columns = columns.map(|owner| owner.filter(|&owner| undrawn[owner] > 0));
        let free = (0..MAX_RAILS).filter(|&column| columns[column].is_none());
        let own = free.min_by_key(|&column| !joins[column])?;
        let joined = (0..MAX_RAILS).filter(|&column| joins[column] || column == own);
        let (left, right) = (joined.clone().min()?, joined.max()?);

        let mut row = String::new();
        for column in 0..MAX_RAILS {
            let side = usize::from(column > left) + usize::from(column == right);
            let across = |crossed: bool| if crossed { "─" } else { " " };
            row += match (joins[column], columns[column].is_some()) {
                _ if column == own => marker(edges, at),
                (true, true) => ["├", "┼", "┤"][side],
                (true, false) => ["╰", "┴", "╯"][side],
                (false, true) => "│",
                (false, false) => across((left..right).contains(&column)),
            };
            row += across((left..right).contains(&column));
        }
        columns[own] = (undrawn[at] > 0).then_some(at);
        Some(row.trim_end().to_owned())
    });
    rows.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::graph::testing::{dags, graph, nodes_with, seeded};

    const DIAMOND: &str = "nodes:
        - {id: ship, type: land, depends_on: [join], author: fix}
        - {id: fix, capability: builder, worktree: w, prompt: '{{ feedback.join }}'}
        - {id: left, depends_on: [fix]}
        - {id: right, depends_on: [fix]}
        - {id: join, type: command, run: x, depends_on: [left, right], feedback: {rerun: fix, max: 2}}
        - {id: alone, type: gate}";

    #[test]
    fn draws_edges_loops_and_annotations() {
        let note = Annotation { state: "done".into(), round: 2, cost_usd: Some(0.5), evidence: None };
        let drawing = terminal(&graph(DIAMOND), |node| (node.id.as_str() == "fix").then(|| note.clone()));
        let expected = [
            "●    fix    builder, in w  [done, round 2, $0.50]",
            "├─●  left   agent",
            "● │  right  agent",
            "●─╯  join   command, ↺ fix ×2",
            "○    ship   land, in w",
            "○    alone  gate",
        ];
        assert_eq!(drawing.lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn mermaid_has_a_shape_for_each_type_and_dotted_loops() {
        let chart = mermaid(&graph(DIAMOND), |_| None);
        for line in [
            r#"n0[["ship<br/>land, in w"]]"#,
            r#"n5{{"alone<br/>gate"}}"#,
            "n1 --> n2",
            r#"n4 -. "feedback, at most 2" .-> n1"#,
        ] {
            assert!(chart.contains(line), "{line} in {chart}");
        }
    }

    #[test]
    fn a_wide_graph_lists_parents_in_place_of_lines() {
        let mut parents = vec![Vec::new(); 20];
        parents.push((0..20).collect());
        let drawing = terminal(&Graph { nodes: nodes_with(&parents), ..graph("") }, |_| None);
        assert!(drawing.ends_with("after n0, n1, n2, n3, n4, n5, n6, n7 and 12 more\n"), "{drawing}");
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn any_text_stays_text_on_its_own_row(parents in dags(25), state in r#"[\x00-\x7f\x9b\u{202e}]{0,30}"#) {
            let graph = Graph { nodes: nodes_with(&parents), ..graph("") };
            let note = |_: &Node| Some(Annotation { state: state.clone(), ..Annotation::default() });
            let drawing = terminal(&graph, note);
            prop_assert_eq!(drawing.lines().count(), parents.len());
            let steers = |c: char| c == '\u{202e}' || (c.is_control() && c != '\n');
            prop_assert!(!drawing.contains(steers));
            for line in mermaid(&graph, note).lines().skip(1).take(parents.len()) {
                let label = line.split_once("(\"").unwrap().1.strip_suffix("\")").unwrap().replace("<br/>", "");
                prop_assert!(label.chars().all(|c| c.is_ascii_alphanumeric() || " ,./-#;".contains(c)));
            }
        }
    }
}

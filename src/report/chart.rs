//! The task graph, laid out on a grid.

use std::collections::HashMap;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use petgraph::unionfind::UnionFind;
use serde::Serialize;

use super::board::Row;
use crate::model::ids::TaskId;

/// How many tasks with no edge stand side by side.
const LONE_COLUMNS: usize = 4;

#[derive(Debug, Serialize)]
pub struct TaskGraph {
    pub nodes: Vec<Place>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Serialize)]
pub struct Place {
    pub task: TaskId,
    pub column: usize,
    pub row: usize,
}

#[derive(Debug, Serialize)]
pub struct Edge {
    pub from: TaskId,
    pub to: TaskId,
    /// `to` is a child of `from`, rather than waiting for it.
    pub is_child: bool,
}

/// Edges point to the right. Each connected group of tasks has a band of rows to itself.
pub fn task_graph(rows: &[Row]) -> TaskGraph {
    let index: HashMap<TaskId, usize> = rows.iter().enumerate().map(|(index, row)| (row.task, index)).collect();
    let mut edges = Vec::new();
    for row in rows {
        let before = edges.len();
        let edge =
            |from: &TaskId, is_child| index.contains_key(from).then_some(Edge { from: *from, to: row.task, is_child });
        edges.extend(row.after.iter().filter_map(|from| edge(from, false)));
        // A child that follows a sibling is already tied to the parent.
        if edges[before..].iter().all(|edge| rows[index[&edge.from]].parent != row.parent) {
            edges.extend(row.parent.and_then(|parent| edge(&parent, true)));
        }
    }
    let (mut graph, mut groups) = (DiGraph::<usize, (), usize>::default(), UnionFind::new(rows.len()));
    (0..rows.len()).for_each(|_| _ = graph.add_node(0));
    for Edge { from, to, .. } in &edges {
        graph.add_edge(index[from].into(), index[to].into(), ());
        groups.union(index[from], index[to]);
    }
    for node in tarjan_scc(&graph).into_iter().rev().flatten() {
        let earlier = graph.neighbors_directed(node, petgraph::Incoming).map(|before| graph[before] + 1);
        graph[node] = earlier.max().unwrap_or(0);
    }
    let mut bands: HashMap<usize, Vec<usize>> = HashMap::new();
    (0..rows.len()).for_each(|node| bands.entry(groups.find(node)).or_default().push(node));
    let mut bands: Vec<Vec<usize>> = bands.into_values().collect();
    bands.sort();
    let (lone, bands): (Vec<_>, Vec<_>) = bands.into_iter().partition(|band| band.len() == 1);
    let (mut nodes, mut top) = (Vec::new(), 0);
    for mut band in bands {
        band.sort_by_key(|node| rows[*node].task);
        let mut heights: HashMap<usize, usize> = HashMap::new();
        for node in band {
            let column = graph[petgraph::graph::NodeIndex::new(node)];
            let height = heights.entry(column).or_default();
            nodes.push(Place { task: rows[node].task, column, row: top + *height });
            *height += 1;
        }
        top += heights.into_values().max().unwrap_or(0);
    }
    let place = |(n, band): (usize, &Vec<usize>)| Place {
        task: rows[band[0]].task,
        column: n % LONE_COLUMNS,
        row: top + n / LONE_COLUMNS,
    };
    nodes.extend(lone.iter().enumerate().map(place));
    TaskGraph { nodes, edges }
}

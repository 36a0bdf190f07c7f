//! The edges of a graph, by the nodes' positions in its list.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use petgraph::graph::DiGraph;

use crate::model::graph::{Node, NodeId};

pub struct Edges<'a> {
    positions: HashMap<&'a NodeId, usize>,
    pub parents: Vec<Vec<usize>>,
    pub children: Vec<Vec<usize>>,
    /// Parents first, and otherwise as declared. It lacks whatever a cycle or an unknown parent keeps from starting.
    pub order: Vec<usize>,
    /// Each node's place in `order`.
    pub rank: Vec<Option<usize>>,
}

impl<'a> Edges<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        // Reversed, so that the first of two nodes with one id keeps it.
        let positions: HashMap<_, _> = nodes.iter().enumerate().rev().map(|(at, node)| (&node.id, at)).collect();
        let known_parents = |node: &Node| node.depends_on.iter().filter_map(|id| positions.get(id).copied()).collect();
        let parents: Vec<Vec<usize>> = nodes.iter().map(known_parents).collect();
        let mut children = vec![Vec::new(); nodes.len()];
        for (child, parents) in parents.iter().enumerate() {
            parents.iter().for_each(|&parent| children[parent].push(child));
        }

        let mut unmet: Vec<usize> = nodes.iter().map(|node| node.depends_on.len()).collect();
        let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(|&at| unmet[at] == 0).map(Reverse).collect();
        let (mut order, mut rank) = (Vec::with_capacity(nodes.len()), vec![None; nodes.len()]);
        while let Some(Reverse(at)) = ready.pop() {
            rank[at] = Some(order.len());
            order.push(at);
            for &child in &children[at] {
                unmet[child] -= 1;
                if unmet[child] == 0 {
                    ready.push(Reverse(child));
                }
            }
        }
        Self { positions, parents, children, order, rank }
    }

    pub fn position(&self, id: &NodeId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// Each group of nodes that wait for one another, in declared order.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        if self.order.len() == self.parents.len() {
            return Vec::new();
        }
        let pairs =
            self.parents.iter().zip(0u32..).flat_map(|(parents, at)| parents.iter().map(move |&p| (at, p as u32)));
        // Kosaraju's algorithm, because petgraph's Tarjan recurses and a long chain would overflow the stack.
        let groups = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(pairs));
        let mut cycles: Vec<Vec<usize>> =
            groups.iter().map(|group| group.iter().map(|n| n.index()).collect()).collect();
        cycles.retain(|group| group.len() > 1 || self.parents[group[0]].contains(&group[0]));
        cycles.iter_mut().for_each(|group| group.sort_unstable());
        cycles.sort_unstable();
        cycles
    }

    /// For each `(earlier, later)`, whether `earlier` is a proper ancestor of `later`.
    ///
    /// One sweep answers for 128 ancestors and covers only the stretch of `order` that they are asked about in.
    pub fn are_ancestors(&self, pairs: &[(usize, usize)]) -> Vec<bool> {
        let mut answers = vec![false; pairs.len()];
        let ranked = |(question, &(earlier, later)): (usize, &(usize, usize))| {
            Some((self.rank[earlier]?, self.rank[later]?, question)).filter(|(earlier, later, _)| earlier < later)
        };
        let mut questions: Vec<_> = pairs.iter().enumerate().filter_map(ranked).collect();
        questions.sort_unstable();
        let by_ancestor: Vec<_> = questions.chunk_by(|a, b| a.0 == b.0).collect();

        let mut reached_from = vec![0u128; self.parents.len()];
        for batch in by_ancestor.chunks(u128::BITS as usize) {
            let last = batch.iter().flat_map(|asked| asked.iter().map(|question| question.1)).max().unwrap_or(0);
            let stretch = &self.order[batch[0][0].0..=last];
            for (bit, asked) in batch.iter().enumerate() {
                reached_from[self.order[asked[0].0]] = 1 << bit;
            }
            for &at in stretch {
                reached_from[at] = self.parents[at].iter().fold(reached_from[at], |bits, &p| bits | reached_from[p]);
            }
            for (bit, asked) in batch.iter().enumerate() {
                for &(_, later, question) in *asked {
                    answers[question] = reached_from[self.order[later]] >> bit & 1 == 1;
                }
            }
            stretch.iter().for_each(|&at| reached_from[at] = 0);
        }
        answers
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::graph::testing::{ancestors, dags, nodes_with, seeded};

    proptest! {
        #![proptest_config(seeded(24))]

        #[test]
        fn order_and_ancestry_agree_with_a_plain_search(parents in dags(200)) {
            let nodes = nodes_with(&parents);
            let edges = Edges::new(&nodes);
            prop_assert_eq!(edges.order.len(), nodes.len());
            let pairs: Vec<_> = (0..nodes.len()).flat_map(|a| (0..nodes.len()).map(move |b| (a, b))).collect();
            let expected: Vec<_> = (0..nodes.len()).map(|at| ancestors(&parents, at)).collect();
            for (&(earlier, later), answer) in pairs.iter().zip(edges.are_ancestors(&pairs)) {
                prop_assert_eq!(answer, expected[later].contains(&earlier));
                prop_assert!(!answer || edges.rank[earlier] < edges.rank[later]);
            }
        }
    }

    #[test]
    fn a_cycle_holds_its_members_and_not_what_follows_it() {
        let nodes = nodes_with(&[vec![2], vec![0], vec![1], vec![2], vec![4], vec![]]);
        assert_eq!(Edges::new(&nodes).cycles(), [vec![0, 1, 2], vec![4]]);
    }
}

//! Who answers for a gate or a landing.

use super::Checker;
use crate::model::graph::{Place, Step};

impl Checker<'_> {
    /// Each gate and `land` node that has an author, with that author.
    pub(super) fn authors(&mut self) -> Vec<(usize, usize)> {
        let nearest = self.nearest_agents();
        let (mut authors, mut named) = (Vec::new(), Vec::new());
        for (at, node) in self.nodes.iter().enumerate() {
            let (Step::Gate { author, .. } | Step::Land { author, .. }) = &node.step else { continue };
            match (author, nearest[at]) {
                (Some(id), _) => named.extend(self.find(at, "author", id).map(|author| (author, at))),
                (None, Some((_, author))) => authors.push((at, author)),
                (None, None) if node.landing().is_some() && self.has_sound_ancestry(at) => {
                    self.error(at, "type", "nothing to land: no agent comes before this node".to_owned());
                }
                (None, None) => {}
            }
        }
        for (&(author, at), is_ancestor) in named.iter().zip(self.edges.are_ancestors(&named)) {
            if self.nodes[author].agent().is_none() {
                self.error(at, "author", format!("`author` must name an agent, and {} is not one", self.name(author)));
            } else if is_ancestor {
                authors.push((at, author));
            } else if self.has_sound_ancestry(at) {
                self.error(
                    at,
                    "author",
                    format!("`author` must name an ancestor, and {} is not one", self.name(author)),
                );
            }
        }
        for &(at, author) in &authors {
            if self.nodes[at].landing().is_some() {
                self.landing_author(at, author);
            }
        }
        authors
    }

    /// For each node, the distance and position of its nearest agent ancestor: the first declared on a tie.
    fn nearest_agents(&self) -> Vec<Option<(usize, usize)>> {
        let mut nearest: Vec<Option<(usize, usize)>> = vec![None; self.nodes.len()];
        for &at in &self.edges.order {
            let through = |&parent: &usize| match self.nodes[parent].agent() {
                Some(_) => Some((1, parent)),
                None => nearest[parent].map(|(distance, agent)| (distance + 1, agent)),
            };
            nearest[at] = self.edges.parents[at].iter().filter_map(through).min();
        }
        nearest
    }

    /// A `land` node that names no lane takes its author's.
    fn landing_author(&mut self, at: usize, author: usize) {
        let writes = self.nodes[author].agent().is_some_and(|agent| agent.writes);
        let fault = match (&self.nodes[at].place, &self.nodes[author].place) {
            _ if !writes => "is read-only; name the node that makes the changes with `author`",
            (_, Place::Start | Place::Cwd(_)) => "has no lane; give both nodes the same `worktree`",
            (own @ Place::Lane(_), authors) if own != authors => "works in another; give both the same `worktree`",
            _ => return,
        };
        self.error(
            at,
            "author",
            format!("a landing's author must write in its lane, and {} {fault}", self.name(author)),
        );
    }
}

//! The rules of `feedback`.

use std::collections::{BTreeMap, HashSet};

use super::{Checker, resumes_session};
use crate::model::graph::Step;

/// Sound loops share no node, so finding them all is linear. A broken one can cost a walk of the whole graph.
const MAX_BROKEN_LOOPS: usize = 100;

pub struct Loops {
    /// The body of each declaring node, parents first.
    pub bodies: BTreeMap<usize, Vec<usize>>,
    /// For each node, the declarer of the loop that it lies in.
    pub declarer_of: Vec<Option<usize>>,
}

impl Checker<'_> {
    pub(super) fn loops(&mut self) -> Loops {
        let mut loops = Loops { bodies: BTreeMap::new(), declarer_of: vec![None; self.nodes.len()] };
        let mut broken = 0;
        for (declarer, node) in self.nodes.iter().enumerate() {
            let Some(feedback) = &node.feedback else { continue };
            let Some(rerun) = self.find(declarer, "feedback.rerun", &feedback.rerun) else { continue };
            if !self.has_sound_ancestry(declarer) || broken == MAX_BROKEN_LOOPS {
                continue;
            }
            let body = self.body(rerun, declarer);
            let faults = self.faults(rerun, declarer, &body, &loops);
            if faults.is_empty() {
                body.iter().for_each(|&member| loops.declarer_of[member] = Some(declarer));
                loops.bodies.insert(declarer, body);
            } else {
                broken += 1;
                faults.into_iter().for_each(|fault| self.error(declarer, "feedback", fault));
            }
        }
        loops
    }

    /// The nodes on a path from `rerun` to `declarer`, parents first.
    fn body(&self, rerun: usize, declarer: usize) -> Vec<usize> {
        let rank = &self.edges.rank;
        let below = reach(rerun, &self.edges.children, |at| rank[at].is_some() && rank[at] <= rank[declarer]);
        let mut body = Vec::from_iter(reach(declarer, &self.edges.parents, |at| below.contains(&at)));
        body.sort_unstable_by_key(|&at| rank[at]);
        body
    }

    fn faults(&self, rerun: usize, declarer: usize, body: &[usize], loops: &Loops) -> Vec<String> {
        if body.len() < 2 {
            return vec![format!("`feedback.rerun` must name an ancestor, and {} is not one", self.name(rerun))];
        }
        let inside: HashSet<usize> = body.iter().copied().collect();
        let outside = |neighbours: &[usize]| neighbours.iter().copied().find(|at| !inside.contains(at));
        let side_exit = body.iter().filter(|&&member| member != declarer).find_map(|&member| {
            let (reader, member) = (self.name(outside(&self.edges.children[member])?), self.name(member));
            let end = self.name(declarer);
            Some(format!("{reader} depends on {member} in the middle of this feedback loop; depend on its end, {end}"))
        });
        let unrepeatable = body.iter().find_map(|&member| {
            let what = match &self.nodes[member] {
                node if matches!(node.step, Step::Gate { .. }) => "a gate",
                node if node.landing().is_some() => "a landing",
                node if node.expand.is_some() => "an `expand`",
                _ => return None,
            };
            Some(format!("a feedback loop cannot contain {what}, and this one contains {}", self.name(member)))
        });
        let shared = body.iter().find_map(|&member| {
            let other = self.name(loops.declarer_of[member]?);
            Some(format!("this feedback loop shares {} with the loop of {other}", self.name(member)))
        });
        let stale_session = body.iter().filter(|&&member| resumes_session(&self.nodes[member])).find_map(|&member| {
            let (parent, member) = (self.name(outside(&self.edges.parents[member])?), self.name(member));
            Some(format!("{member} resumes the session of {parent}, which is outside this feedback loop"))
        });
        [side_exit, unrepeatable, shared, stale_session].into_iter().flatten().collect()
    }
}

/// All that `start` leads to through nodes that are `allowed`, with itself.
fn reach(start: usize, next: &[Vec<usize>], allowed: impl Fn(usize) -> bool) -> HashSet<usize> {
    let (mut seen, mut open) = (HashSet::new(), vec![start]);
    while let Some(at) = open.pop() {
        if allowed(at) && seen.insert(at) {
            open.extend(&next[at]);
        }
    }
    seen
}

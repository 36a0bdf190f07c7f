//! Finds which entry of the base each entry of a side came from.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;

use super::lines::{self, Hunk};
use super::outline::{Entry, Order, words};

/// The share of words that an edited entry must keep to count as the same entry.
const MIN_LIKENESS: f64 = 0.55;
/// A rewritten stretch with more possible pairs than this is read as removed and added.
const MAX_PAIRS: usize = 2_500;

/// One side's entries, traced to the base.
pub struct Side<'e, 'a> {
    pub entries: &'e [Entry<'a>],
    /// For each entry, its index in the base.
    pub origin: Vec<Option<usize>>,
    /// For each entry of the base, its index here.
    pub image: Vec<Option<usize>>,
    /// For each entry, the stretch of the base between its nearest neighbours that came from there.
    pub footprints: Vec<Range<usize>>,
}

#[derive(Hash, PartialEq, Eq)]
enum Mark<'a> {
    Paired(usize),
    Text(Vec<&'a str>),
}

impl<'e, 'a> Side<'e, 'a> {
    pub fn trace(base: &[Entry<'a>], entries: &'e [Entry<'a>]) -> Self {
        let mut side =
            Self { entries, origin: vec![None; entries.len()], image: vec![None; base.len()], footprints: Vec::new() };
        side.pair_unique(base, |entry| entry.role.key.clone());
        let hunks = side.pair_unchanged(base);
        side.pair_unique(base, |entry| Some(entry.body.text));
        side.pair_by_shared_name(base);
        side.pair_unique(base, |entry| entry.role.key.clone());
        side.pair_unique(base, opening_line);
        hunks.iter().for_each(|hunk| side.pair_alike(base, hunk));
        side.footprints = between_neighbours(&side.origin, base.len());
        side
    }

    pub fn first_moved(&self) -> Option<&'e Entry<'a>> {
        let index =
            (0..self.entries.len()).find(|&i| self.origin[i].is_some_and(|old| old >= self.footprints[i].end))?;
        Some(&self.entries[index])
    }

    /// The entries that the side added.
    pub fn added(&self) -> impl Iterator<Item = (usize, &'e Entry<'a>)> {
        unpaired(self.entries, &self.origin, 0..self.entries.len())
    }

    /// For each entry of the base, the stretch of this side that stands between its surviving neighbours.
    pub fn replacements(&self) -> Vec<Range<usize>> {
        between_neighbours(&self.image, self.origin.len())
    }

    fn pair(&mut self, old: usize, new: usize) {
        self.image[old] = Some(new);
        self.origin[new] = Some(old);
    }

    fn pair_unique<K: Hash + Eq>(&mut self, base: &[Entry<'a>], key: impl Fn(&Entry<'a>) -> Option<K>) {
        let index = |entries, links| unique(unpaired(entries, links, 0..links.len()), &key);
        let (old, new) = (index(base, &self.image), index(self.entries, &self.origin));
        for (key, old) in old {
            if let Some(&new) = new.get(&key) {
                self.pair(old, new);
            }
        }
    }

    /// A group of definitions, such as an `impl` block, is known by any name in it.
    fn pair_by_shared_name(&mut self, base: &[Entry<'a>]) {
        let names = |(index, entry): (usize, &Entry<'a>)| {
            entry.role.names.iter().map(|name| ((entry.role.key.clone(), name.clone()), index)).collect::<Vec<_>>()
        };
        let owners: HashMap<_, _> = unpaired(base, &self.image, 0..base.len()).flat_map(names).collect();
        for (name, new) in self.added().flat_map(names).collect::<Vec<_>>() {
            if let Some(&old) = owners.get(&name).filter(|&&old| self.image[old].or(self.origin[new]).is_none()) {
                self.pair(old, new);
            }
        }
    }

    /// Pairs the entries that a diff leaves alone, and returns the rest.
    fn pair_unchanged(&mut self, base: &[Entry<'a>]) -> Vec<Hunk> {
        let mark = |entry: &Entry<'a>, paired: Option<usize>| {
            paired.map_or_else(|| Mark::Text(entry.body.text.split_whitespace().collect()), Mark::Paired)
        };
        let hunks = lines::diff(
            base.iter().enumerate().map(|(old, entry)| mark(entry, self.image[old].map(|_| old))),
            self.entries.iter().zip(&self.origin).map(|(entry, origin)| mark(entry, *origin)),
        );
        let end = Hunk { old: base.len()..base.len(), new: self.entries.len()..self.entries.len() };
        let (mut old, mut new) = (0, 0);
        for hunk in hunks.iter().chain([&end]) {
            (old..hunk.old.start).zip(new..).for_each(|(old, new)| self.pair(old, new));
            (old, new) = (hunk.old.end, hunk.new.end);
        }
        hunks
    }

    /// Pairs edited entries within a hunk, the most alike first, and never across each other.
    fn pair_alike(&mut self, base: &[Entry<'a>], hunk: &Hunk) {
        // An entry under another key is another entry, however alike the two are.
        let candidates = |entries, links, range| -> Vec<(usize, &Entry<'a>, HashSet<&str>)> {
            unpaired(entries, links, range)
                .filter(|(_, entry)| entry.role.key.is_none())
                .map(|(index, entry)| (index, entry, words(entry.body.text).collect()))
                .collect()
        };
        let old = candidates(base, &self.image, hunk.old.clone());
        let new = candidates(self.entries, &self.origin, hunk.new.clone());
        if old.len() * new.len() > MAX_PAIRS {
            return;
        }
        let mut scored = Vec::new();
        for (old_index, old_entry, old_words) in &old {
            for (new_index, _, new_words) in new.iter().filter(|(_, entry, _)| entry.kind == old_entry.kind) {
                let common = old_words.intersection(new_words).count();
                let likeness = 2.0 * common as f64 / (old_words.len() + new_words.len()).max(1) as f64;
                if likeness >= MIN_LIKENESS {
                    scored.push((likeness, *old_index, *new_index));
                }
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        for (_, old, new) in scored {
            if pairs.iter().all(|&(o, n)| (o < old && n < new) || (o > old && n > new)) {
                pairs.push((old, new));
            }
        }
        pairs.into_iter().for_each(|(old, new)| self.pair(old, new));
    }
}

/// A statement with a block is known by its first line, however much the block grew.
fn opening_line<'a>(entry: &Entry<'a>) -> Option<&'a str> {
    let (line, _) = entry.body.text.split_once('\n')?;
    (entry.role.order == Order::Fixed && !entry.body.lists.is_empty()).then_some(line)
}

/// The index of each key that only one of the entries has.
pub fn unique<'e, 'a: 'e, K: Hash + Eq>(
    entries: impl Iterator<Item = (usize, &'e Entry<'a>)>,
    key: impl Fn(&'e Entry<'a>) -> Option<K>,
) -> HashMap<K, usize> {
    let mut found = HashMap::new();
    for (index, key) in entries.filter_map(|(index, entry)| Some((index, key(entry)?))) {
        found.entry(key).and_modify(|only| *only = None).or_insert(Some(index));
    }
    found.into_iter().filter_map(|(key, only)| Some((key, only?))).collect()
}

fn unpaired<'e, 'a>(
    entries: &'e [Entry<'a>],
    links: &[Option<usize>],
    range: Range<usize>,
) -> impl Iterator<Item = (usize, &'e Entry<'a>)> {
    range.filter(move |&index| links[index].is_none()).map(move |index| (index, &entries[index]))
}

/// For each link, the targets that lie between those of the nearest links before and after it.
fn between_neighbours(links: &[Option<usize>], targets: usize) -> Vec<Range<usize>> {
    let mut ranges = vec![0..targets; links.len()];
    for index in 1..links.len() {
        ranges[index].start = links[index - 1].map_or(ranges[index - 1].start, |target| target + 1);
    }
    for index in (1..links.len()).rev() {
        ranges[index - 1].end = links[index].unwrap_or(ranges[index].end);
    }
    ranges
}

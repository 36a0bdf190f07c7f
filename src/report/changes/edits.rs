//! Finds the lines that were edited rather than replaced, and the words in them that changed.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::patch::{Line, LineKind};

/// How many removed lines an added one is compared with.
const REACH: usize = 4;
const LONGEST_COMPARED: usize = 400;

pub fn mark(lines: &mut [Line]) {
    let mut runs = lines.chunk_by_mut(|a, b| a.kind == b.kind).peekable();
    while let Some(removed) = runs.next() {
        let replaces = |next: &&mut [Line]| (removed[0].kind, next[0].kind) == (LineKind::Removed, LineKind::Added);
        let Some(added) = runs.next_if(replaces) else { continue };
        let mut next = 0;
        for new in added {
            let mut candidates = removed.iter().enumerate().skip(next).take(REACH);
            if let Some((place, pieces)) =
                candidates.find_map(|(place, old)| Some((place, compare(&old.text, &new.text)?)))
            {
                [removed[place].pieces, new.pieces] = pieces;
                next = place + 1;
            }
        }
    }
}

/// Each word, and each other character.
fn tokens(text: &str) -> Vec<&str> {
    let is_sign = |c: char| !c.is_alphanumeric() && c != '_';
    let split = |part| -> [&str; 2] { str::split_at(part, str::rfind(part, is_sign).unwrap_or(str::len(part))).into() };
    text.split_inclusive(is_sign).flat_map(split).filter(|token| !token.is_empty()).collect()
}

/// `None` if the lines have so little in common that they read better whole.
fn compare(old: &str, new: &str) -> Option<[Vec<String>; 2]> {
    if old.len().max(new.len()) > LONGEST_COMPARED {
        return None;
    }
    let (before, after, mut input) = (tokens(old), tokens(new), InternedInput::default());
    input.update_before(before.iter().copied());
    input.update_after(after.iter().copied());
    let hunks: Vec<_> = Diff::compute(Algorithm::Myers, &input).hunks().collect();
    let both = [
        pieces(&before, hunks.iter().map(|it| it.before.clone())),
        pieces(&after, hunks.iter().map(|it| it.after.clone())),
    ];
    let ink = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
    let kept: usize = both[0].iter().step_by(2).map(|piece| ink(piece)).sum();
    (kept > 0 && 4 * kept >= ink(old) + ink(new)).then_some(both)
}

fn pieces(tokens: &[&str], changed: impl Iterator<Item = Range<u32>>) -> Vec<String> {
    let edges = changed.flat_map(|range| [range.start as usize, range.end as usize]);
    let edges: Vec<usize> = std::iter::once(0).chain(edges).chain([tokens.len()]).collect();
    edges.windows(2).map(|edge| tokens[edge[0]..edge[1]].concat()).collect()
}

//! Three-way merge by lines.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use super::versions::Versions;

const MAX_REPETITIVE_LENGTH: usize = 20_000;

/// What to do where both sides add lines at one place, or edit lines that touch.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    Conflict,
    /// Take the side that holds all that the other has, apart from blank lines and space at the end of a line.
    KeepFuller,
    /// Ours, then theirs, with the opening lines that they share given once.
    KeepBlocks,
    /// Ours, then those lines of theirs that ours lacks.
    KeepLines,
}

/// A stretch of the old sequence and the stretch of the new one that replaces it.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn diff<T: Hash + Eq>(old: impl Iterator<Item = T>, new: impl Iterator<Item = T>) -> Vec<Hunk> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(0) };
    input.update_before(old);
    input.update_after(new);
    // On a long stretch made of a few distinct lines the diff takes quadratic time, so that is taken as one change.
    let whole = differing_stretch(&input.before, &input.after);
    let length = whole.old.len().min(whole.new.len());
    if length > MAX_REPETITIVE_LENGTH && length > 50 * input.interner.num_tokens() as usize {
        return vec![whole];
    }
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Hunk { old: widen(hunk.before), new: widen(hunk.after) }).collect()
}

fn differing_stretch<T: PartialEq>(old: &[T], new: &[T]) -> Hunk {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    Hunk { old: start..old.len() - end, new: start..new.len() - end }
}

pub fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

struct Edit<'a> {
    ours: bool,
    old: Range<usize>,
    new: &'a [&'a [u8]],
}

pub fn merge_str(texts: Versions<&str>) -> Option<String> {
    match texts.pick() {
        Some(text) => Some(text.to_owned()),
        None => String::from_utf8(merge(texts.map(str::as_bytes), Overlap::Conflict)?).ok(),
    }
}

pub fn merge(texts: Versions<&[u8]>, overlap: Overlap) -> Option<Vec<u8>> {
    let Versions { base, ours, theirs } = texts.map(|text| split(text).collect::<Vec<_>>());
    let mut edits = Vec::new();
    for (side, ours) in [(&ours, true), (&theirs, false)] {
        let hunks = diff(base.iter(), side.iter());
        edits.extend(hunks.into_iter().map(|hunk| Edit { ours, old: hunk.old, new: &side[hunk.new] }));
    }
    edits.sort_by_key(|edit| (edit.old.start, edit.old.end));

    let mut merged: Vec<&[u8]> = Vec::new();
    let mut done = 0;
    let mut rest = edits.as_slice();
    while let Some(first) = rest.first() {
        let mut span = first.old.clone();
        let mut count = 1;
        while let Some(edit) = rest.get(count).filter(|edit| edit.old.start <= span.end) {
            span.end = span.end.max(edit.old.end);
            count += 1;
        }
        let (touching, later) = rest.split_at(count);
        merged.extend(&base[done..span.start]);
        merged.extend(resolve(&base, &span, touching, overlap)?);
        (done, rest) = (span.end, later);
    }
    merged.extend(&base[done..]);
    Some(merged.concat())
}

fn resolve<'a>(base: &[&'a [u8]], span: &Range<usize>, edits: &[Edit<'a>], overlap: Overlap) -> Option<Vec<&'a [u8]>> {
    let side = |ours| apply(base, span, edits.iter().filter(|edit| edit.ours == ours));
    let (ours, theirs) = (side(true)?, side(false)?);
    let old = &base[span.clone()];
    if let Some(lines) = (Versions { base: old, ours: &ours[..], theirs: &theirs[..] }).pick() {
        return Some(lines.to_vec());
    }
    match overlap {
        Overlap::Conflict => None,
        Overlap::KeepFuller => fuller(Versions { base: old, ours: &ours, theirs: &theirs }).map(<[_]>::to_vec),
        _ if old.is_empty() => Some(keep_both(&ours, &theirs, overlap)),
        _ => apply(base, span, edits.iter().filter(|edit| !is_repeat(edit, edits))).or_else(|| {
            // A side that edits the last lines and then appends makes one hunk of the two.
            let kept = Versions { base: old, ours: ours.get(..old.len())?, theirs: theirs.get(..old.len())? };
            let added = keep_both(&ours[old.len()..], &theirs[old.len()..], overlap);
            (kept.ours == kept.theirs).then(|| [kept.ours, &added].concat())
        }),
    }
}

/// Whether `edit` only adds lines that the other side's edit adds at the same place.
fn is_repeat(edit: &Edit, edits: &[Edit]) -> bool {
    let repeats = |other: &Edit| {
        (other.old.start == edit.old.start && other.new.starts_with(edit.new))
            || (other.old.end == edit.old.end && other.new.ends_with(edit.new))
    };
    edit.old.is_empty() && edits.iter().any(|other| other.ours != edit.ours && !other.old.is_empty() && repeats(other))
}

fn fuller<'l, 'a>(versions: Versions<&'l [&'a [u8]]>) -> Option<&'l [&'a [u8]]> {
    let content = |lines: &&[&'a [u8]]| -> Vec<&'a [u8]> {
        lines.iter().map(|line| line.trim_ascii_end()).filter(|line| !line.is_empty()).collect()
    };
    let Versions { base, ours, theirs } = versions.as_ref().map(content);
    let holds = |long: &[&[u8]], short: &[&[u8]]| base.is_empty() && (long.starts_with(short) || long.ends_with(short));
    versions
        .pick_by(content)
        .or_else(|| holds(&ours, &theirs).then_some(versions.ours))
        .or_else(|| holds(&theirs, &ours).then_some(versions.theirs))
}

/// The lines of `span` after `edits`, or `None` if two of them overlap.
fn apply<'a, 'e>(
    base: &[&'a [u8]],
    span: &Range<usize>,
    edits: impl Iterator<Item = &'e Edit<'a>>,
) -> Option<Vec<&'a [u8]>>
where
    'a: 'e,
{
    let mut lines = Vec::new();
    let mut done = span.start;
    for edit in edits {
        lines.extend(base.get(done..edit.old.start)?);
        lines.extend(edit.new);
        done = edit.old.end;
    }
    lines.extend(&base[done..span.end]);
    Some(lines)
}

fn keep_both<'a>(ours: &[&'a [u8]], theirs: &[&'a [u8]], overlap: Overlap) -> Vec<&'a [u8]> {
    let shared = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
    let present: HashSet<_> = ours.iter().collect();
    let is_present =
        |line: &&[u8]| overlap == Overlap::KeepLines && !line.trim_ascii().is_empty() && present.contains(line);
    ours.iter().chain(theirs[shared..].iter().filter(|line| !is_present(line))).copied().collect()
}

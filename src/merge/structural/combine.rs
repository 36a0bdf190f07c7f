//! Merges three outlines into text.

use std::borrow::Cow;
use std::collections::HashSet;

use super::align::unique;
use super::layout::{self, Piece};
use super::order::{self, Slot};
use super::outline::{Body, Entry, List, Order, Role, Separator};
use super::scope::Scope;
use super::versions::Versions;
use super::{Declined, lines};

pub fn merge(files: Versions<&Body>) -> Result<String, Declined> {
    merge_parts(files, Scope::of(files)?)
}

fn merge_body(bodies: Versions<&Body>, scope: Scope) -> Result<String, Declined> {
    let texts = bodies.map(|body| body.text);
    if let Some(text) = texts.pick() {
        return Ok(text.to_owned());
    }
    merge_parts(bodies, scope).or_else(|reason| {
        // A formatter realigns the neighbours of a new entry, which is no edit of theirs.
        let respaced = bodies.ours.tokens.and_then(|_| bodies.pick_by(|body| body.tokens));
        lines::merge_str(texts).or_else(|| Some(respaced?.text.to_owned())).ok_or(reason)
    })
}

/// Merges each list with its counterparts, and the text around the lists by lines.
fn merge_parts(bodies: Versions<&Body>, scope: Scope) -> Result<String, Declined> {
    let is_new = bodies.base.text.trim().is_empty();
    let kinds = |body: &Body| body.lists.iter().map(|(_, list)| list.kind.to_owned()).collect::<Vec<_>>();
    let shapes = bodies.map(kinds);
    if shapes.ours != shapes.theirs || (shapes.ours != shapes.base && !is_new) {
        return Err(Declined::SameLines);
    }
    let count = shapes.ours.len();
    let around = |index| {
        let base = if is_new { "" } else { bodies.base.before(index) };
        Versions { base, ours: bodies.ours.before(index), theirs: bodies.theirs.before(index) }
    };
    let frames: Vec<_> = (0..=count).map(around).collect();
    if !is_new && frames_clash(&frames, bodies.base.text) {
        return Err(Declined::SameLines);
    }

    let mut merged = String::new();
    for (index, &frame) in frames.iter().enumerate() {
        merged += &lines::merge_str(frame).ok_or(Declined::SameLines)?;
        if index < count {
            let (ours, theirs) = (&*bodies.ours.lists[index].1, &*bodies.theirs.lists[index].1);
            let empty = List { column: ours.column, ..List::default() };
            let base = if is_new { &empty } else { &*bodies.base.lists[index].1 };
            merged += &merge_list(Versions { base, ours, theirs }, scope)?;
        }
    }
    Ok(merged)
}

/// Whether the edits to the text around the lists are two edits of one thing, though they do not overlap.
fn frames_clash(frames: &[Versions<&str>], base: &str) -> bool {
    let same_line = !base.contains('\n')
        && frames.iter().any(|frame| frame.ours != frame.base)
        && frames.iter().any(|frame| frame.theirs != frame.base)
        && frames.iter().any(|frame| frame.ours != frame.theirs);
    // Each side that adds to `[u8; 2]` makes it `[u8; 3]`, and the sum is neither.
    let recounted = |frame: &Versions<&str>| {
        let rest = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        frame.ours == frame.theirs && frame.ours != frame.base && rest(frame.ours) == rest(frame.base)
    };
    same_line || frames.iter().any(recounted)
}

fn merge_list(lists: Versions<&List>, scope: Scope) -> Result<String, Declined> {
    if !lists.all(|list| list.column == lists.base.column) || is_one_value(lists) {
        return Err(Declined::SameLines);
    }
    let headings = headings(lists);
    let lists = lists.map(|list| detach(list, &headings));
    let lists = lists.as_ref().map(|list| &**list);
    let slots = order::arrange(lists.map(|list| list.entries.as_slice()), scope)?;
    let pieces = slots.into_iter().map(|slot| merge_entry(lists, slot, scope)).collect::<Result<Vec<_>, _>>()?;
    layout::join(lists, &pieces)
}

/// A row of plain values on one line, such as a version or a colour, of which each side changed a part.
fn is_one_value(lists: Versions<&List>) -> bool {
    let base = lists.base;
    let is_plain = |entry: &Entry| {
        !entry.lead.contains('\n') && entry.body.lists.is_empty() && (entry.role.key.is_none() || base.open == "[")
    };
    let parts = lists.map(|list| list.entries.iter().map(Entry::identity).collect::<Vec<_>>());
    base.separator == Separator::Comma
        && base.entries.iter().all(is_plain)
        && parts.as_ref().all(|side| side.len() == base.entries.len())
        && parts.as_ref().pick().is_none()
}

/// Comments that head a group and not one entry: a side put a new entry between them and the entry below.
fn headings<'a>(lists: Versions<&List<'a>>) -> HashSet<&'a str> {
    let intros = |list: &List<'a>| unique(list.entries.iter().enumerate(), |entry| Some(entry.intro.text));
    let old = intros(lists.base);
    let mut headings = HashSet::new();
    for side in [lists.ours, lists.theirs] {
        let bare: HashSet<_> =
            side.entries.iter().filter(|entry| entry.intro.text.is_empty()).map(Entry::identity).collect();
        headings.extend(intros(side).into_keys().filter(|intro| {
            let was_above = old.get(intro).map(|&index| lists.base.entries[index].identity());
            !intro.is_empty() && !intro.contains("#[") && was_above.is_some_and(|entry| bare.contains(&entry))
        }));
    }
    headings
}

/// Makes each of `headings` an entry of its own.
fn detach<'l, 'a>(list: &'l List<'a>, headings: &HashSet<&str>) -> Cow<'l, List<'a>> {
    if headings.is_empty() {
        return Cow::Borrowed(list);
    }
    let mut entries = Vec::new();
    for mut entry in list.entries.iter().cloned() {
        if headings.contains(entry.intro.text) {
            let intro = std::mem::take(&mut entry.intro).text;
            let (comment, space) = intro.split_at(intro.trim_end().len());
            let lead = std::mem::replace(&mut entry.lead, space);
            entries.push(Entry {
                kind: Entry::COMMENT,
                lead,
                body: Body::plain(comment),
                role: Role::free(),
                ..Entry::default()
            });
        }
        entries.push(entry);
    }
    Cow::Owned(List { entries, ..*list })
}

fn merge_entry<'e, 'a>(lists: Versions<&'e List<'a>>, slot: Slot, scope: Scope) -> Result<Piece<'e, 'a>, Declined> {
    let find = |list: &'e List<'a>, index: Option<usize>| index.map(|index| &list.entries[index]);
    let (ours, theirs) = match (find(lists.ours, slot.ours), find(lists.theirs, slot.theirs)) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (Some(only), None) | (None, Some(only)) => (only, only),
        (None, None) => unreachable!("every slot comes from a side"),
    };
    let nothing = Entry::default();
    let entries = Versions { base: find(lists.base, slot.base).unwrap_or(&nothing), ours, theirs };
    let can_differ = ours.role.shared || ours.role.order == Order::Import;
    let agree = ours.intro.means_the_same(&theirs.intro) && (can_differ || ours.body.means_the_same(&theirs.body));
    if slot.base.is_none() && !agree {
        return Err(Declined::DefinedTwice(ours.label()));
    }
    let name = |reason| if reason == Declined::SameLines { Declined::BothChanged(ours.label()) } else { reason };
    let text = merge_body(entries.map(|entry| &entry.intro), scope).map_err(name)?
        + &merge_body(entries.map(|entry| &entry.body), scope).map_err(name)?;
    let remarks = entries.map(|entry| entry.remark);
    let remark = remarks.pick().or_else(|| remarks.pick_by(|remark| remark.trim()));
    Ok(Piece { slot, entry: ours, text, remark: remark.ok_or_else(|| name(Declined::SameLines))? })
}

//! Writes a merged list with the brackets, commas and spacing that its authors used.

use std::borrow::Cow;

use super::Declined;
use super::order::Slot;
use super::outline::{Entry, List, Order, Rank, Separator};
use super::versions::Versions;

/// A merged entry.
pub struct Piece<'e, 'a> {
    pub slot: Slot,
    /// One side's version of it.
    pub entry: &'e Entry<'a>,
    pub text: String,
    pub remark: &'a str,
}

pub fn join(lists: Versions<&List>, pieces: &[Piece]) -> Result<String, Declined> {
    let layout = Layout::new(lists, pieces.len());
    let model = layout.model;
    let last = pieces.iter().rposition(|piece| !piece.entry.is_comment());
    let last_comma = layout.merged(|list| list.entries.iter().rfind(|entry| !entry.is_comment()).map(|e| e.comma));

    let mut text = model.open.to_owned();
    let mut previous: Option<&Piece> = None;
    for (index, piece) in pieces.iter().enumerate() {
        let lead = match previous {
            None => layout.merged(|list| list.entries.first().map(|entry| entry.lead)).unwrap_or_default().into(),
            Some(previous) => layout.space_between(previous, piece),
        };
        check_clear_of_comment(previous, &lead)?;
        text.extend([&lead, piece.text.as_str()]);
        let needs_comma = !piece.entry.is_comment() && (Some(index) != last || last_comma == Some(true));
        if model.separator == Separator::Comma && needs_comma {
            text.push(',');
        }
        text += piece.remark;
        previous = Some(piece);
    }
    let tail = layout.merged(|list| (!list.entries.is_empty()).then_some(list.tail)).unwrap_or(model.tail);
    if !model.close.is_empty() {
        check_clear_of_comment(previous, tail)?;
    }
    Ok(text + tail + model.close)
}

/// What follows a line comment on its line would become part of it.
fn check_clear_of_comment(previous: Option<&Piece>, space: &str) -> Result<(), Declined> {
    let Some(previous) = previous else { return Ok(()) };
    let comment = if previous.entry.is_comment() { &previous.text } else { previous.remark };
    if comment.is_empty() || comment.ends_with("*/") || space.contains('\n') {
        return Ok(());
    }
    Err(Declined::UnclearOrder(previous.entry.label()))
}

struct Layout<'l, 'a> {
    lists: Versions<&'l List<'a>>,
    /// The side whose form the result takes.
    model: &'l List<'a>,
    /// Whether each side has that form, so that its spacing can be used.
    fits: Versions<bool>,
}

impl<'l, 'a> Layout<'l, 'a> {
    fn new(lists: Versions<&'l List<'a>>, length: usize) -> Self {
        let breaks = |list: &List| list.tail.contains('\n') || list.entries.iter().any(|e| e.lead.contains('\n'));
        // Without brackets or commas, a list is on one line only for want of a second entry.
        let form = |list: &&List<'a>| {
            (list.open, (list.separator == Separator::Comma || !list.open.is_empty()) && breaks(list))
        };
        let sides = [lists.ours, lists.theirs].into_iter().filter(|list| !list.entries.is_empty());
        let fullest = sides.max_by_key(|list| (!list.open.is_empty(), breaks(list))).unwrap_or(lists.ours);
        let model = lists
            .pick_by(form)
            .filter(|list| !list.entries.is_empty() && (length < 2 || !list.open.is_empty() || fullest.open.is_empty()))
            .unwrap_or(fullest);
        Self { lists, model, fits: lists.map(|list| form(&list) == form(&model)) }
    }

    /// Merges a matter of style, among the sides that fit and have an opinion on it.
    fn merged<T: Copy + PartialEq>(&self, style: impl Fn(&List<'a>) -> Option<T>) -> Option<T> {
        self.vote(self.lists.map(style))
    }

    fn vote<T: Copy + PartialEq>(&self, opinions: Versions<Option<T>>) -> Option<T> {
        match (opinions.ours.filter(|_| self.fits.ours), opinions.theirs.filter(|_| self.fits.theirs)) {
            (Some(_), Some(_)) => opinions.pick_or_ours(),
            (ours, theirs) => ours.or(theirs),
        }
    }

    fn space_between(&self, previous: &Piece, next: &Piece) -> Cow<'a, str> {
        let lead = |list: &List<'a>, before: Option<usize>, after: Option<usize>| {
            after.filter(|&after| before.map(|before| before + 1) == Some(after)).map(|after| list.entries[after].lead)
        };
        let known = Versions {
            base: lead(self.lists.base, previous.slot.base, next.slot.base),
            ours: lead(self.lists.ours, previous.slot.ours, next.slot.ours),
            theirs: lead(self.lists.theirs, previous.slot.theirs, next.slot.theirs),
        };
        self.vote(known).map_or_else(|| self.space_between_strangers(previous, next), Cow::Borrowed)
    }

    /// No side has the two next to each other, so this goes by the neighbours that each had.
    fn space_between_strangers(&self, previous: &Piece, next: &Piece) -> Cow<'a, str> {
        let sides = [
            (self.lists.ours, self.fits.ours, previous.slot.ours, next.slot.ours),
            (self.lists.theirs, self.fits.theirs, previous.slot.theirs, next.slot.theirs),
        ];
        let sides = || sides.iter().filter(|side| side.1);
        let above = sides().filter_map(|&(list, _, _, index)| list.entries.get(index?.checked_sub(1)?..=index?));
        let below = sides().filter_map(|&(list, _, index, _)| list.entries.get(index?..index? + 2));
        let (before, after) = (previous.entry, next.entry);
        let pairs = above.chain(below).filter(|pair| !pair[1].is_comment() || after.is_comment());

        let is_compact =
            |entry: &Entry| entry.role.compact || matches!(entry.role.order, Order::Import | Order::Sortable);
        let is_line = |entry: &Entry| entry.intro.text.is_empty() && !entry.body.text.contains('\n');
        let compact = is_compact(before) && is_compact(after);
        // A blank line above the first entry of a group does not belong between two of its entries.
        let within_group = pairs
            .clone()
            .filter(|pair| pair[0].kind == before.kind && pair[1].kind == after.kind)
            .filter(|_| compact || (is_line(before) && is_line(after)))
            .map(|pair| pair[1].lead)
            .min_by_key(|lead| lead.matches('\n').count());
        let borrowed =
            pairs.map(|pair| &pair[1]).find(|entry| !compact || !entry.follows_blank_line()).map(|entry| entry.lead);
        within_group.or(borrowed).map_or_else(
            || self.usual_space(compact || (is_line(before) && is_line(after) && after.role.rank <= Rank::Normal)),
            Cow::Borrowed,
        )
    }

    fn usual_space(&self, compact: bool) -> Cow<'a, str> {
        let model = self.model;
        let indent = model.entries.iter().find_map(|entry| entry.lead.rsplit_once('\n')).map(|(_, indent)| indent);
        let indent = match (model.column, indent) {
            (Some(column), _) => " ".repeat(column),
            (None, Some(indent)) => indent.to_owned(),
            (None, None) if model.separator == Separator::Comma || !model.open.is_empty() => return " ".into(),
            (None, None) => String::new(),
        };
        format!("{}{indent}", if compact || model.separator == Separator::Comma { "\n" } else { "\n\n" }).into()
    }
}

//! Decides which entries a merged list has, and in what order.

use std::collections::HashSet;
use std::ops::Range;

use super::Declined;
use super::align::{Side, unique};
use super::lines;
use super::outline::{Entry, Order};
use super::scope::Scope;
use super::versions::Versions;

/// An entry of the result, as its index in each version that has it.
pub type Slot = Versions<Option<usize>>;

pub fn arrange(lists: Versions<&[Entry]>, scope: Scope) -> Result<Vec<Slot>, Declined> {
    let base = lists.base;
    let (ours, theirs) = (Side::trace(base, lists.ours), Side::trace(base, lists.theirs));
    if let Some(entry) = ours.first_moved().or_else(|| theirs.first_moved()) {
        return Err(Declined::UnclearOrder(entry.label()));
    }
    check_removals(base, &ours, &theirs)?;
    let mut slots_of_theirs: Vec<Slot> =
        theirs.origin.iter().enumerate().map(|(index, &base)| Slot { base, ours: None, theirs: Some(index) }).collect();
    let mut slots_of_ours = Vec::new();
    for (index, (&base, twin)) in ours.origin.iter().zip(twins(&ours, &theirs)).enumerate() {
        let slot = Slot { base, ours: Some(index), theirs: twin };
        twin.into_iter().for_each(|twin| slots_of_theirs[twin] = slot);
        slots_of_ours.push(slot);
    }

    // An entry that the sides added in different places stays where ours has it. The others that both have are anchors.
    let in_both = |slots: &[Slot]| -> Vec<Slot> { slots.iter().copied().filter(is_in_both).collect() };
    let (common_ours, common_theirs) = (in_both(&slots_of_ours), in_both(&slots_of_theirs));
    let hunks = lines::diff(common_ours.iter().map(|slot| slot.ours), common_theirs.iter().map(|slot| slot.ours));
    let strays: HashSet<_> = hunks.into_iter().flat_map(|hunk| &common_ours[hunk.old]).map(|slot| slot.ours).collect();
    let mut stray_entries = lists.ours.iter().enumerate().filter(|&(index, _)| strays.contains(&Some(index)));
    if let Some((_, entry)) = stray_entries.find(|(_, entry)| entry.role.order == Order::Fixed) {
        return Err(Declined::UnclearOrder(entry.label()));
    }
    slots_of_theirs.retain(|slot| !strays.contains(&slot.ours));
    let is_anchor = |slot: &Slot| is_in_both(slot) && !strays.contains(&slot.ours);

    let mut anchors = slots_of_ours.iter().copied().filter(is_anchor);
    let sorting = Sorting::of(lists);
    let mut result = Vec::new();
    for (gap_ours, gap_theirs) in slots_of_ours.split(is_anchor).zip(slots_of_theirs.split(is_anchor)) {
        let run_ours = run(gap_ours, |slot| slot.ours, &ours);
        let run_theirs = run(gap_theirs, |slot| slot.theirs, &theirs);
        if let Some(slots) = absorb(&run_ours, &run_theirs).or_else(|| absorb(&run_theirs, &run_ours)) {
            result.extend(slots);
        } else {
            check_independent(&run_ours, &run_theirs, scope)?;
            result.extend(interleave(&run_ours, &run_theirs, sorting));
        }
        result.extend(anchors.next());
    }
    for slot in &result {
        match (slot.ours, slot.theirs) {
            (Some(index), None) => check_neighbours(base, &ours, index, &theirs, scope)?,
            (None, Some(index)) => check_neighbours(base, &theirs, index, &ours, scope)?,
            _ => {}
        }
    }
    Ok(result)
}

/// An added entry may depend on its neighbours, which the other side may have changed.
fn check_neighbours(base: &[Entry], side: &Side, added: usize, other: &Side, scope: Scope) -> Result<(), Declined> {
    let (entry, footprint) = (&side.entries[added], &side.footprints[added]);
    let is_fixed = |entry: &Entry| entry.role.order == Order::Fixed;
    let unsettles = |old: usize| match other.image[old] {
        None => is_fixed(entry) || (scope == Scope::Sweeping && entry.role.order != Order::Import),
        Some(kept) => is_fixed(entry) && is_fixed(&base[old]) && !other.entries[kept].means_the_same(&base[old]),
    };
    let neighbours = [footprint.start.checked_sub(1), Some(footprint.end).filter(|&next| next < base.len())];
    if neighbours.into_iter().flatten().any(unsettles) { Err(Declined::UnclearOrder(entry.label())) } else { Ok(()) }
}

fn is_in_both(slot: &Slot) -> bool {
    slot.ours.is_some() && slot.theirs.is_some()
}

fn check_removals(base: &[Entry], ours: &Side, theirs: &Side) -> Result<(), Declined> {
    let (stretches_ours, stretches_theirs) = (ours.replacements(), theirs.replacements());
    let mut compared = None;
    for (index, entry) in base.iter().enumerate() {
        let survivor = match (ours.image[index], theirs.image[index]) {
            (Some(_), Some(_)) => continue,
            (Some(kept), None) => &ours.entries[kept],
            (None, Some(kept)) => &theirs.entries[kept],
            (None, None) => {
                let stretches = (&stretches_ours[index], &stretches_theirs[index]);
                if compared.replace(stretches) != Some(stretches) {
                    check_replacements(entry, &added_in(ours, stretches.0), &added_in(theirs, stretches.1))?;
                }
                continue;
            }
        };
        if !survivor.means_the_same(entry) {
            return Err(Declined::RemovedAndChanged(entry.label()));
        }
    }
    Ok(())
}

fn added_in<'a>(side: &Side<'_, 'a>, stretch: &Range<usize>) -> HashSet<&'a str> {
    side.entries[stretch.clone()].iter().map(|entry| entry.body.text).collect()
}

/// What took the place of an entry that neither side kept may be an edit of it, so the sides must agree on that.
fn check_replacements(gone: &Entry, ours: &HashSet<&str>, theirs: &HashSet<&str>) -> Result<(), Declined> {
    if ours.is_empty() != theirs.is_empty() {
        Err(Declined::RemovedAndChanged(gone.label()))
    } else if ours.is_subset(theirs) || theirs.is_subset(ours) {
        Ok(())
    } else {
        Err(Declined::BothChanged(gone.label()))
    }
}

/// For each entry of ours, the same entry in theirs: both kept it, or both added it under one key.
fn twins(ours: &Side, theirs: &Side) -> Vec<Option<usize>> {
    let mut twins: Vec<_> = ours.origin.iter().map(|origin| theirs.image[(*origin)?]).collect();
    let mut taken = HashSet::new();
    let identities: [fn(&Entry) -> Option<String>; 3] = [
        |entry| entry.role.key.as_ref().map(|_| [entry.intro.text, entry.body.text].concat()),
        |entry| entry.role.key.clone().filter(|_| entry.role.order != Order::Import),
        |entry| entry.role.key.clone(),
    ];
    for identity in identities {
        let added_theirs = unique(theirs.added().filter(|(index, _)| !taken.contains(index)), identity);
        for (key, index) in unique(ours.added().filter(|&(index, _)| twins[index].is_none()), identity) {
            let Some(&twin) = added_theirs.get(&key) else { continue };
            // Two imports from one module can stand side by side, unless they bring in the same name.
            let (a, b) = (&ours.entries[index], &theirs.entries[twin]);
            let overlap = || a.role.names.iter().any(|name| b.role.names.contains(name));
            if a.role.order != Order::Import || a.role.shared || b.role.shared || a.means_the_same(b) || overlap() {
                twins[index] = Some(twin);
                taken.insert(twin);
            }
        }
    }
    twins
}

/// An entry that one side put between two anchors.
struct Placed<'e, 'a> {
    slot: Slot,
    entry: &'e Entry<'a>,
    /// Twice the middle of the stretch of the base that it stands in.
    position: usize,
}

fn run<'e, 'a>(gap: &[Slot], index_of: fn(&Slot) -> Option<usize>, side: &Side<'e, 'a>) -> Vec<Placed<'e, 'a>> {
    let place = |&slot: &Slot| {
        let index = index_of(&slot)?;
        let footprint = &side.footprints[index];
        Some(Placed { slot, entry: &side.entries[index], position: footprint.start + footprint.end })
    };
    gap.iter().filter(|slot| slot.base.is_none() || is_in_both(slot)).filter_map(place).collect()
}

fn only_imports(run: &[Placed]) -> bool {
    run.iter().all(|placed| placed.entry.role.order == Order::Import)
}

/// Two runs at one place can both stay if their order does not matter and they have no entry in common.
fn check_independent(ours: &[Placed], theirs: &[Placed], scope: Scope) -> Result<(), Declined> {
    let mut all = ours.iter().chain(theirs).map(|placed| placed.entry);
    let texts: HashSet<_> = ours.iter().map(|placed| (placed.entry.intro.text, placed.entry.body.text)).collect();
    let repeated = all.clone().skip(ours.len()).find(|entry| texts.contains(&(entry.intro.text, entry.body.text)));
    let doubtful = all.find(|entry| entry.role.order == Order::Fixed || scope == Scope::Sweeping);
    match doubtful.filter(|_| !only_imports(ours) && !only_imports(theirs)).or(repeated) {
        Some(entry) => Err(Declined::UnclearOrder(entry.label())),
        None => Ok(()),
    }
}

fn interleave(ours: &[Placed], theirs: &[Placed], sorting: Sorting) -> Vec<Slot> {
    let sort =
        sorting == Sorting::Everything || (sorting == Sorting::Imports && only_imports(ours) && only_imports(theirs));
    // An import or key that continues the group above goes before one that starts a new group.
    let has_groups = ours.iter().chain(theirs).all(|placed| placed.entry.role.order != Order::Free);
    let starts_group = |run: &[Placed]| has_groups && run[0].entry.follows_blank_line();
    let precedence = |placed: &Placed, run: &[Placed]| {
        let position = if sort { 0 } else { placed.position };
        (placed.entry.role.rank, position, starts_group(run), sort.then(|| sort_key(placed.entry)))
    };
    let (mut rest_ours, mut rest_theirs) = (ours.iter().peekable(), theirs.iter().peekable());
    let next = || match (rest_ours.peek(), rest_theirs.peek()) {
        (Some(a), Some(b)) if precedence(b, theirs) < precedence(a, ours) => rest_theirs.next(),
        _ => rest_ours.next().or_else(|| rest_theirs.next()),
    };
    std::iter::from_fn(next).map(|placed| placed.slot).collect()
}

/// The longer run, if it holds all of the shorter one in order.
fn absorb(longer: &[Placed], shorter: &[Placed]) -> Option<Vec<Slot>> {
    let mut shorter = shorter.iter().peekable();
    let mut slots = Vec::new();
    for placed in longer {
        let twin =
            shorter.next_if(|twin| twin.entry.means_the_same(placed.entry)).map_or(placed.slot, |twin| twin.slot);
        slots.push(Slot {
            ours: placed.slot.ours.or(twin.ours),
            theirs: placed.slot.theirs.or(twin.theirs),
            ..placed.slot
        });
    }
    shorter.next().is_none().then_some(slots)
}

/// What the authors of a list keep in alphabetical order.
#[derive(Clone, Copy, PartialEq)]
enum Sorting {
    Everything,
    Imports,
    Nothing,
}

impl Sorting {
    fn of(lists: Versions<&[Entry]>) -> Self {
        let is_sorted = |entries: &[Entry]| {
            entries.iter().all(|entry| matches!(entry.role.order, Order::Sortable | Order::Import))
                && entries.iter().map(sort_key).is_sorted()
        };
        if lists.base.len() > 1 && is_sorted(lists.ours) && is_sorted(lists.theirs) {
            return Self::Everything;
        }
        let (ascending, descending): (Vec<_>, Vec<_>) = (lists.ours.windows(2).chain(lists.theirs.windows(2)))
            .filter(|pair| pair.iter().all(|entry| entry.role.order == Order::Import))
            .filter(|pair| pair[0].kind == pair[1].kind && !pair[1].follows_blank_line())
            .partition(|pair| sort_key(&pair[0]) <= sort_key(&pair[1]));
        // Each formatter has exceptions of its own, such as `self` first.
        if ascending.len() >= 4 * descending.len() { Self::Imports } else { Self::Nothing }
    }
}

fn sort_key(entry: &Entry) -> (String, String) {
    (entry.role.key.as_deref().unwrap_or_default().to_lowercase(), entry.body.text.to_lowercase())
}
